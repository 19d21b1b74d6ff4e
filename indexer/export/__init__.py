"""Export: the samples that a query chose, written in the shape that they came in."""
