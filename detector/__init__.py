"""Pixels to visual words to text lines; the models and their training."""
