"""Hardware for the parts of a token network."""
