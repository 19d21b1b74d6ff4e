"""Word spotting in handwriting, by example and by string."""
