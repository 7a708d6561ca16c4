"""Bayes' rule for known densities, and scenarios in which to compare models with it."""
