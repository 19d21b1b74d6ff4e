"""Names for the arrays that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Pixels: TypeAlias = Array
"""Height x width x 3 bytes, in RGB order."""
Quad: TypeAlias = Array
"""4 x 2 corners, clockwise from the text's top left."""
