"""What must match R draw for draw: its random stream, its packages' folds and its collation."""
