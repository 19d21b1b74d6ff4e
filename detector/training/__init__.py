"""Learning a model: labels, the vocabulary with its priors and geometry, and the network."""
