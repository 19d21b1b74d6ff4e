"""The layout of the segmenter's output, shared by its training and its use."""

SUBCELLS = 4
CORE_STRIDE = 2
"""Each 8 px cell has 4 x 4 logits, which say where the core of a text line lies."""
CORE_SHARE, END_INSET = 0.5, 0.15
"""A core is this share of its line's height thick, and ends this many heights inside it."""

CORE = slice(0, 16)
LOG_HEIGHT = 16
DOUBLE_ANGLE = slice(17, 19)
GEOMETRY = slice(16, 19)
CHANNELS = 19
