"""Reads the keys of a join."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._checks import flat
from ._containers import Frame, is_missing, opened
from ._native import ArrowColumn
from ._numbers import EXACT_INTEGERS, INTEGERS
from ._texts import read_texts


class Keys:
    """A key for each item: integers or texts, in any flat collection or column.

    `Join.by` takes those too. Build this object to sort them once for any number of joins.
    A missing key, such as None or NaN, matches nothing.
    """

    def __init__(self, values: object, /) -> None:
        self._handle = _native_keys(values)


def _native_keys(values: Any) -> _native.Keys:
    source = opened(values)
    if isinstance(source, Frame):
        if len(source.columns) != 1:
            raise TypeError(
                f"keys come in one column, not {len(source.columns)}; fuzzy_join takes several"
            )
        source = source.columns[0]
    if isinstance(source, ArrowColumn):
        if source.kind == "numbers":
            return _of_numbers(source.numbers(), source.null_rows())
        if source.kind != "texts" and len(source.null_rows()) < len(source):
            raise TypeError(f"keys must be integers or texts, not {source.type_name}")
        return _native.Keys.texts(read_texts(source))
    if (
        isinstance(source, str | bytes)
        or not hasattr(source, "__iter__")
        or getattr(source, "ndim", 1) != 1
    ):
        raise TypeError(f"keys must come in a flat collection, not as this {type(source).__name__}")
    if isinstance(source, np.ndarray) and source.dtype.kind in "biuf":
        return _of_numbers(np.ma.getdata(source), np.flatnonzero(np.ma.getmaskarray(source)))
    if isinstance(source, np.ndarray) and source.dtype.kind not in "OUT":
        raise TypeError(f"keys must be integers or texts, not {source.dtype}")
    return _of_objects(source.tolist() if isinstance(source, np.ndarray) else list(source))


def _of_objects(keys: list[Any]) -> _native.Keys:
    if isinstance(next((key for key in keys if not is_missing(key)), ""), str):
        try:
            return _native.Keys.texts(read_texts(keys))
        except TypeError as cause:
            raise TypeError(f"keys must be all texts or all integers: {cause}") from None
    integers, missing = [], []
    for row, key in enumerate(keys):
        if isinstance(key, INTEGERS) or (isinstance(key, float | np.floating) and _is_whole(key)):
            integers.append(int(key))
        elif is_missing(key):
            integers.append(0)
            missing.append(row)
        else:
            raise TypeError(f"keys must be all texts or all integers, and row {row} holds {key!r}")
    try:
        return _of_numbers(
            np.array(integers, np.int64 if min(integers) < 0 else np.uint64), np.array(missing)
        )
    except OverflowError:
        raise ValueError("keys must fit one integer type of 64 bits; pass them as texts") from None


def _is_whole(values: Any) -> Any:
    """A float beyond 2⁵³ may stand for several integers."""
    return (np.floor(values) == values) & (np.abs(values, dtype=np.float64) <= EXACT_INTEGERS)


def _of_numbers(values: NDArray[Any], missing: NDArray[Any]) -> _native.Keys:
    # pandas turns a column of integers into floats as soon as one is missing.
    if values.dtype.kind == "f":
        is_absent = np.isnan(values)
        is_absent[missing.astype(np.intp)] = True
        values, missing = np.where(is_absent, 0, values), np.flatnonzero(is_absent)
        if not (is_whole := _is_whole(values)).all():
            row = np.argmin(is_whole)
            raise TypeError(f"keys must be integers or texts, and row {row} holds {values[row]}")
    wide = np.uint64 if values.dtype.kind == "u" else np.int64
    return _native.Keys.integers(flat(values, wide), flat(missing, np.uintp))
