"""This family's mathematics, on arrays alone."""
