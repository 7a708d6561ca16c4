"""`fit.save` and `load`: the file format that docs/saving.md describes."""
