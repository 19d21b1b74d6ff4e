"""numba for the few hot loops, compiled once and free of the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    """The cache lies beside the source or, for a read-only install, in the user's cache folder."""
    # These flags let a maximum be vectorised, and leave the order of sums alone.
    fast: Loop = numba.njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})(loop)
    return fast
