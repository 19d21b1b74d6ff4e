"""Recognised text: reading the textual images, and searching what was read."""
