"""The figures that fits of several families share, as values for `classipy.plots` to draw."""
