"""The mathematics that two or more families share, on arrays alone."""
