"""Training the segmenter and the scout, which learn from the same labelled lines."""
