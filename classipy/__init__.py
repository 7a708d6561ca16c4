"""R-style classification: a formula and a data frame in, R's numbers and printouts out."""
