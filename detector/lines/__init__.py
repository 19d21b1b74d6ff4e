"""Visual words to text lines: by voting alone, or refined by a stronger network."""
