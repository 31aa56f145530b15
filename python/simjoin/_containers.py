"""Opens the containers of other libraries, so that the readers have few kinds to know.

No library is imported here: an object of pandas or Polars proves that its module is loaded.
"""

import json
import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import ArrowColumn, check_resources


@dataclass(frozen=True)
class Frame:
    """A table of named columns, without the index that pandas gives it."""

    names: Sequence[Hashable]
    #: Each is as `opened` returns it.
    columns: Sequence[Any]
    rows: int
    #: All columns as one array, if the owner keeps them in one type of NumPy's.
    block: NDArray[Any] | None = None

    def __len__(self) -> int:
        return self.rows


def opened(values: Any) -> Any:
    """A `Frame`, an `ArrowColumn` or a NumPy array, if `values` is a container of such a kind.

    Anything else comes back as it is, and so does what has been opened already.
    """
    if isinstance(values, list | tuple):
        return values
    if isinstance(values, np.ndarray):
        return _frame_by_names(values, values.dtype.names) if values.dtype.names else values
    if _is_instance(values, "pandas", "DataFrame"):
        return _pandas_frame(values)
    if _is_instance(values, "pandas", "MultiIndex"):
        return values.tolist()
    if _is_instance(values, "pandas", "Series") or _is_instance(values, "pandas", "Index"):
        return _pandas_column(values.array)
    if _is_instance(values, "pandas.api.extensions", "ExtensionArray"):
        return _pandas_column(values)
    if _is_instance(values, "polars", "DataFrame"):
        return _frame_by_names(values, values.columns)
    if _is_instance(values, "polars", "Series") and not _polars_exports(values.dtype):
        return values.to_list()
    if _is_instance(values, "astropy.table", "Table"):
        return _frame_by_names(values, values.colnames)
    if _is_instance(values, "torch", "Tensor"):
        return _tensor(values)
    # An array of another library may export its labels to Arrow beside its values.
    if hasattr(values, "ndim") and hasattr(values, "__array__"):
        return values
    if hasattr(values, "__arrow_c_array__"):
        # pyarrow aborts if it cannot allocate the little that an export takes.
        check_resources()
        return _column_or_frame(ArrowColumn.of_array(*values.__arrow_c_array__()))
    if hasattr(values, "__arrow_c_stream__"):
        check_resources()
        return _column_or_frame(ArrowColumn.of_stream(values.__arrow_c_stream__()))
    return values


def is_missing(value: object) -> bool:
    """Whether a cell is one of the marks that Python's libraries use for "no value"."""
    if value is None or value is np.ma.masked:
        return True
    if isinstance(value, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(value != value)
    if _is_instance(value, "pyarrow", "Scalar"):
        return not getattr(value, "is_valid", True)
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def is_sparse(values: object) -> bool:
    """Whether `values` is one of SciPy's sparse matrices or arrays."""
    return hasattr(type(values), "tocsr")


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _frame_by_names(table: Any, names: Sequence[str]) -> Frame:
    return Frame(names, [opened(table[name]) for name in names], len(table))


def _pandas_frame(frame: Any) -> Frame:
    names, dtypes = frame.columns.tolist(), set(frame.dtypes)
    if len(dtypes) == 1 and all(isinstance(it, np.dtype) and it.kind in "biuf" for it in dtypes):
        block = frame.to_numpy()
        return Frame(names, list(block.T), len(frame), block)
    return Frame(names, [_pandas_column(it.array) for _, it in frame.items()], len(frame))


def _pandas_column(column: Any) -> Any:
    """Uses Arrow only where pandas does, since pandas needs pyarrow to export anything else."""
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return opened(column.__arrow_array__())
    array = np.asarray(column)
    # A nullable column of integers with a gap would come as floats, and so be misnamed in errors.
    if array.dtype.kind == "f" and getattr(column.dtype, "kind", "f") != "f":
        return np.asarray(column.astype(object)) if column.isna().any() else array
    return array


def _polars_exports(dtype: Any) -> bool:
    """Polars exports objects as their addresses, and its null type in a form that Arrow refuses."""
    if hasattr(dtype, "inner"):
        return _polars_exports(dtype.inner)
    return str(dtype) not in ("Object", "Null")


def _tensor(tensor: Any) -> Any:
    on_host = tensor.detach().cpu()
    # NumPy lacks bfloat16 and the floats of 8 bits, and float32 holds each of their values.
    if on_host.is_floating_point() and str(on_host.dtype).startswith(("torch.bf", "torch.float8")):
        on_host = on_host.float()
    return on_host.numpy()


def _column_or_frame(column: ArrowColumn) -> ArrowColumn | Frame:
    if column.kind != "table":
        return column
    # pandas stores its index as more columns, and lists them in the table's metadata.
    index = json.loads(column.metadata("pandas") or "{}").get("index_columns", [])
    kept = [it for it in column.columns() if it.name not in index]
    return Frame([it.name for it in kept], kept, len(column))
