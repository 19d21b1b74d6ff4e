"""Recognised text: reading the textual images, indexing what was read, and searching it."""
