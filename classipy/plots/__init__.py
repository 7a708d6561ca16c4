"""Figures, drawn from plain values. matplotlib is imported on first use."""
