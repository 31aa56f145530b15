"""Reads bit strings as rows of unsigned words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._checks import flat
from ._numbers import Meaning, Numbers, read
from ._warnings import warn


def packed_words(values: object) -> Numbers:
    """Bit strings as contiguous rows of unsigned integers.

    A matrix of the integers 0 and 1 stays as it is. Its distances are those of its booleans, and to
    pack it would misread the packed rows that happen to hold only those two values.
    """
    given = read(values, "the bit strings", Meaning.BITS)
    array = given.values
    if array.dtype.kind == "f":
        raise TypeError(
            f"bit strings must be integers or booleans, not {array.dtype}; give hashes of 64 bits "
            "as a uint64 array, and a matrix with an entry for each bit as `matrix > 0`"
        )
    if array.ndim not in (1, 2):
        raise ValueError(f"bit strings need the shape (rows,) or (rows, words), not {array.shape}")
    if array.ndim == 2 and _holds_signs(array):
        warn(
            f"the bit strings hold only −1 and 1, and each is read as the {8 * array.itemsize} "
            "bits of an integer; if each stands for one bit, pass `matrix > 0`"
        )
    rows = array[:, None] if array.ndim == 1 else array
    rows = np.packbits(rows, axis=1) if rows.dtype == bool else rows
    return Numbers(flat(rows).view(f"u{rows.itemsize}").reshape(rows.shape), given.axes)


def _holds_signs(matrix: NDArray[Any]) -> bool:
    """The first value clears ordinary hashes, so that they cost no pass over the whole."""
    if matrix.dtype.kind != "i" or matrix.size == 0 or matrix.item(0) not in (-1, 1):
        return False
    return bool(matrix.min() == -1 and matrix.max() <= 1 and matrix.all())
