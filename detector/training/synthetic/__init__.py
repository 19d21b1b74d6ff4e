"""Rendered text in many scripts, for training and for measuring coverage."""
