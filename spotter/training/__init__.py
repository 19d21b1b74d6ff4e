"""Training the network that describes handwriting, on rendered hands alone."""
