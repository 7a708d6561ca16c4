"""What can be asked of a likelihood fit after its summary, one question to a module."""
