"""Regressions with coefficients, a covariance and a deviance."""
