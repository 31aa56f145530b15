"""Reads Arrow arrays from their buffers. pyarrow is imported only for one of its own arrays."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native


def as_column(values: object) -> Any:
    """A pyarrow `ChunkedArray` without nulls, or None if `values` is not held by Arrow."""
    pa = sys.modules.get("pyarrow")
    if pa is None:
        return None
    # Only these of pandas' columns are Arrow's.
    if getattr(getattr(values, "dtype", None), "storage", None) == "pyarrow":
        values = pa.array(values)
    if isinstance(values, pa.Array):
        values = pa.chunked_array([values])
    if not isinstance(values, pa.ChunkedArray):
        return None
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if values.null_count:
        raise ValueError(f"item {np.argmax(values.is_null().to_numpy())} is null")
    return values


def texts(column: Any) -> _native.Texts:
    import pyarrow as pa

    if column.type == pa.string_view() or len(column) == 0:
        column = column.cast(pa.large_string())
    if column.type not in (pa.string(), pa.large_string()):
        raise TypeError(f"the Arrow array must hold strings, not {column.type}")
    width = np.dtype(np.int32 if column.type == pa.string() else np.int64)
    chunks = []
    for chunk in filter(len, column.chunks):
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, width, len(chunk) + 1, chunk.offset * width.itemsize)
        chunks.append((np.require(ends, np.int64, ["A"]), np.frombuffer(data or b"", np.uint8)))
    return _native.Texts.of_chunks(chunks)


def lists(column: Any) -> tuple[Any, NDArray[np.int64]]:
    """The values of a column of lists, end to end, and the length of each list."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        raise TypeError(f"the Arrow array must hold lists of tokens, not {column.type}")
    return as_column(pc.list_flatten(column)), pc.list_value_length(column).to_numpy()
