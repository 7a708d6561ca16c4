"""The caller's data, from any frame library, as columns."""
