"""Other libraries' data and estimators. Each library is imported only when it is used."""
