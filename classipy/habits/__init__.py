"""Errors that turn the names of R, statsmodels and scikit-learn into ours. There are no aliases."""
