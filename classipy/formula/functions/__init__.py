"""The functions that a formula may call, and their evaluation on columns."""
