"""A first look at data: principal components and panels of figures."""
