"""Recognition: the text of a line, and which way it runs."""
