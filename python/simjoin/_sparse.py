"""Reads weighted sparse rows from a matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._checks import flat, numbers, unsigned
from ._containers import is_sparse


@dataclass(frozen=True)
class CompressedRows:
    """Row `i` has the columns and weights from `offsets[i]` up to `offsets[i + 1]`."""

    offsets: NDArray[np.uint64]
    columns: NDArray[np.uint32]
    weights: NDArray[np.float32] | NDArray[np.float64]
    width: int


def read_sparse(values: Any) -> CompressedRows:
    """Leaves the caller's matrix as it is, even if its columns are unsorted or repeat."""
    if isinstance(values, CompressedRows):
        return values
    matrix: Any = values if is_sparse(values) else _dense(values)
    if matrix.ndim != 2:
        raise ValueError(f"sparse vectors need the shape (rows, dimensions), not {matrix.shape}")
    if is_sparse(matrix):
        rows = matrix.tocsr()
        offsets, columns, weights = rows.indptr, rows.indices, rows.data
    else:
        places = matrix.nonzero()
        offsets = places[0].searchsorted(np.arange(len(matrix) + 1))
        columns, weights = places[1], matrix[places]
    _refuse_columns_outside(matrix.shape[1], columns, offsets)
    return CompressedRows(
        unsigned(offsets, "the offsets", np.uint64),
        unsigned(columns, "the columns", np.uint32),
        _exact_floats(weights),
        matrix.shape[1],
    )


def _dense(values: Any) -> NDArray[Any]:
    try:
        return numbers(values, "the sparse vectors")
    except TypeError as cause:
        raise TypeError(
            f"{cause}; weigh texts with SparseVectors.tfidf(Sets.words(texts))"
        ) from None


def _refuse_columns_outside(width: int, columns: NDArray[Any], offsets: NDArray[Any]) -> None:
    """The library checks those that 32 bits without a sign can hold."""
    if columns.min(initial=0) < 0 or (columns.itemsize > 4 and columns.max(initial=0) >= 1 << 32):
        at = np.argmax((columns < 0) | (columns >= min(width, 1 << 32)))
        row = offsets.searchsorted(at, side="right") - 1
        raise ValueError(f"row {row} holds the column {columns[at]}, and there are {width}")


def _exact_floats(weights: NDArray[Any]) -> NDArray[Any]:
    if weights.dtype.kind not in "biuf" or weights.itemsize > 8:
        raise TypeError(f"the weights must be real numbers of up to 64 bits, not {weights.dtype}")
    if weights.dtype.kind in "iu" and weights.size:
        for extreme in (int(weights.min()), int(weights.max())):
            if abs(extreme) > 1 << 53:
                raise ValueError(f"a weight is {extreme}, and f64 cannot hold integers beyond 2^53")
    return flat(weights, np.float32 if weights.dtype == np.float32 else np.float64)
