"""The lasso, ridge and the elastic net."""
