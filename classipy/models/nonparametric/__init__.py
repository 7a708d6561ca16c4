"""Naive Bayes, nearest neighbours and kernel densities."""
