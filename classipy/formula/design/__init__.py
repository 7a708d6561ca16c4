"""From a formula and columns to a design, and the same again for new rows."""
