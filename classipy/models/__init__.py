"""A folder for each family of models, with its solvers, fits, inference and figures."""
