"""What every fit shares, written once."""
