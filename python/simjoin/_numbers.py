"""Reads numbers from any container into one array, with nothing rounded or unmasked."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._axes import Axes
from ._containers import Frame, is_missing, opened
from ._native import ArrowColumn
from ._units import Unit, are_same, converted, hide_quantities, magnitude, unit_of
from ._warnings import warn

#: float64 holds every integer up to this magnitude.
EXACT_INTEGERS = 2**53
INTEGERS = (int, np.integer, np.bool_)
SCALARS = (*INTEGERS, float, np.floating)
# The names that pandas' index has after a trip through CSV, or through Parquet and Polars.
INDEX_NAMES = ("Unnamed: 0", "__index_level_0__")


class Meaning(Enum):
    """What a reading must preserve."""

    #: The value of each number.
    VALUES = auto()
    #: The bits of each integer. A `bytes` is then a row of them.
    BITS = auto()


@dataclass(frozen=True)
class Numbers:
    """An array of booleans, integers or floats, and what its container said of its columns."""

    values: NDArray[Any]
    axes: Axes = Axes()

    def in_unit(self, target: Unit, name: str) -> "Numbers":
        """Converts each column that has a unit. The others are taken to be in `target` already."""
        units, values = self.axes.units, self.values
        if len(units) == 1 and not are_same(units[0], target):
            values = converted(values, units[0], target, name)
        elif any(unit is not None and not are_same(unit, target) for unit in units):
            values = values.astype(np.float64)
            for axis, unit in enumerate(units):
                if unit is not None:
                    values[:, axis] = converted(values[:, axis], unit, target, name)
        return Numbers(values, replace(self.axes, units=(target,)))


class _BadRow(Exception):
    """Carries a fault outwards, so that the error names the caller's row and no inner one."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = int(row), problem


def read(values: object, name: str, meaning: Meaning = Meaning.VALUES) -> Numbers:
    """Borrows the caller's memory where it can. `name` says in errors what the numbers are."""
    try:
        return _read(values, name, meaning)
    except _BadRow as fault:
        raise ValueError(f"row {fault.row} of {name} {fault.problem}") from None


def refuse_masked(values: Any, name: str) -> None:
    """For callers that leave the reading to a library which would drop the mask."""
    if np.ma.is_masked(values):
        read(values, name)


def _read(values: Any, name: str, meaning: Meaning) -> Numbers:
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return Numbers(_of_known_type(values, name))
    if isinstance(values, Numbers):
        return values
    source = opened(values)
    if isinstance(source, Frame):
        return _of_frame(source, name, meaning)
    if isinstance(source, ArrowColumn):
        return Numbers(_of_arrow(source, name, meaning))
    if isinstance(source, list | tuple):
        return _of_rows(source, name, meaning)
    if np.ma.is_masked(source):
        raise _BadRow(_first_row(np.ma.getmask(source)), "has a masked value")
    if (unit := unit_of(source)) is not None:
        return Numbers(_read(magnitude(source), name, meaning).values, Axes(units=(unit,)))
    array = np.asarray(source)
    if array.dtype == object and array.ndim == 0:
        raise TypeError(f"{name} must be integers or floats, not {type(source).__name__}")
    if array.dtype == object:
        return (
            _of_rows(array.tolist(), name, meaning)
            if array.size
            else Numbers(np.empty(array.shape))
        )
    return Numbers(_of_known_type(array, name))


def _of_known_type(array: NDArray[Any], name: str) -> NDArray[Any]:
    dtype = array.dtype
    # bfloat16 and the other types of ml_dtypes are narrow enough for float32 to hold them exactly.
    if dtype.type.__module__ == "ml_dtypes" and np.can_cast(dtype, np.float32):
        return array.astype(np.float32)
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        found = "text" if dtype.kind in "SUT" else dtype
        raise TypeError(f"{name} must be integers or floats of up to 64 bits, not {found}")
    return array


def _first_row(is_bad: Any) -> int:
    return int(np.argwhere(np.atleast_1d(is_bad))[0, 0])


def _of_frame(frame: Frame, name: str, meaning: Meaning) -> Numbers:
    names = tuple(map(str, frame.names))
    for index in set(INDEX_NAMES).intersection(names):
        warn(f"the column {index!r} looks like a saved index, but is read as data; drop it if so")
    if frame.block is not None:
        return Numbers(_of_known_type(frame.block, name), Axes(names))
    columns = [
        _of_column(it, label, name, meaning) for label, it in zip(names, frame.columns, strict=True)
    ]
    if not columns:
        return Numbers(np.empty((frame.rows, 0)))
    for label, column in zip(names, columns, strict=True):
        if column.values.ndim > 1 and len(columns) > 1:
            raise TypeError(
                f"the column {label!r} holds whole rows of {name}; pass that column alone"
            )
        if column.values.ndim > 1:
            return column
    units = tuple(column.axes.unit for column in columns)
    axes = Axes(names, units if any(unit is not None for unit in units) else ())
    stack = _stack_bits if meaning is Meaning.BITS else _stack_values
    return Numbers(stack([column.values for column in columns]), axes)


def _of_column(column: object, label: str, name: str, meaning: Meaning) -> Numbers:
    try:
        return _read(column, f"the column {label!r} of {name}", meaning)
    except _BadRow as fault:
        raise _BadRow(fault.row, f"{fault.problem}, in the column {label!r}") from None


def _stack_values(columns: list[NDArray[Any]]) -> NDArray[Any]:
    """NumPy's common type holds every value, except where it makes floats of 64-bit integers."""
    common = np.result_type(*{column.dtype for column in columns})
    for column in columns:
        if common.kind == "f" and column.dtype.kind in "iu" and column.itemsize == 8:
            is_too_large = (column > EXACT_INTEGERS) | (column < -EXACT_INTEGERS)
            if is_too_large.any():
                raise _inexact(_first_row(is_too_large))
    return np.stack(columns, axis=1, dtype=common)


def _stack_bits(columns: list[NDArray[Any]]) -> NDArray[Any]:
    """Widens integers as unsigned ones, since a sign would be copied into every new bit."""
    unsigned = [
        column.astype(f"u{column.itemsize}") if column.dtype.kind == "i" else column
        for column in columns
    ]
    return np.stack(unsigned, axis=1)


def _inexact(row: int) -> _BadRow:
    return _BadRow(row, "has an integer beyond 2^53, which a float would round")


def _ragged(row: int, shape: tuple[int, ...], first: tuple[int, ...]) -> _BadRow:
    if len(shape) == len(first) == 1:
        return _BadRow(row, f"has the length {shape[0]}, and the first row has {first[0]}")
    return _BadRow(row, f"mixes the shapes {shape} and {first}")


def _of_arrow(column: ArrowColumn, name: str, meaning: Meaning) -> NDArray[Any]:
    nulls = column.null_rows()
    if len(nulls):
        raise _BadRow(nulls[0], "has a missing value")
    if column.kind == "numbers":
        return column.numbers()
    if column.kind != "lists" and (column.kind != "bytes" or meaning is not Meaning.BITS):
        raise TypeError(f"{name} must be integers or floats, not {column.type_name}")
    values, width = _equal_rows(column)
    try:
        flat = _of_arrow(values, name, meaning)
    except _BadRow as fault:
        raise _BadRow(fault.row // width, fault.problem) from None
    if column.metadata("ARROW:extension:name") == "arrow.fixed_shape_tensor":
        order = json.loads(column.metadata("ARROW:extension:metadata") or "{}").get("permutation")
        if order and order != sorted(order):
            raise ValueError(f"the axes of {name} are permuted; pass them as a NumPy array of rows")
    return flat.reshape(len(column), width, *flat.shape[1:])


def _equal_rows(column: ArrowColumn) -> tuple[ArrowColumn, int]:
    """The values of a column of lists or bytes, end to end, and the one length of its rows."""
    values, lengths = column.flatten()
    width = int(lengths[0]) if len(lengths) else column.fixed_length or 0
    if np.any(lengths != width):
        row = _first_row(lengths != width)
        raise _ragged(row, (lengths[row],), (width,))
    return values, width


def _of_rows(rows: Sequence[Any], name: str, meaning: Meaning) -> Numbers:
    """Lets NumPy read all rows at once, unless a row may hold something that it would drop."""
    kinds = set(map(type, rows))
    are_plain = all(it in (list, tuple, np.ndarray) or issubclass(it, SCALARS) for it in kinds)
    if not are_plain or (kinds & {list, tuple} and hide_quantities(rows)):
        return _row_by_row(rows, name, meaning)
    try:
        array = np.asarray(rows)
    except (TypeError, ValueError):
        return _row_by_row(rows, name, meaning)
    if array.dtype == object:
        return Numbers(_of_cells(array, name))
    # NumPy makes floats of integers that stand beside floats, or that no one integer type holds.
    if (
        array.dtype == np.float64
        and array.size
        and max(array.max(), -array.min()) >= EXACT_INTEGERS
    ):
        return Numbers(_of_cells(np.array(rows, object), name))
    return Numbers(_of_known_type(array, name))


def _row_by_row(rows: Sequence[Any], name: str, meaning: Meaning) -> Numbers:
    parts: list[Numbers] = []
    for at, row in enumerate(rows):
        if is_missing(row):
            raise _BadRow(at, "has a missing value")
        is_packed = meaning is Meaning.BITS and isinstance(row, bytes | bytearray)
        try:
            parts.append(_read(np.frombuffer(row, np.uint8) if is_packed else row, name, meaning))
        except _BadRow as fault:
            raise _BadRow(at, fault.problem) from None
        shape, first = parts[-1].values.shape, parts[0].values.shape
        if shape != first:
            raise _ragged(at, shape, first)
    units = [part.axes.unit for part in parts]
    if all(unit is None for unit in units):
        return _of_rows([part.values[()] for part in parts], name, meaning)
    if any(unit is None for unit in units):
        row = _first_row([(unit is None) != (units[0] is None) for unit in units])
        raise _BadRow(row, "mixes quantities with plain numbers; give every value its unit")
    alike = [part.in_unit(units[0], name).values for part in parts]
    return Numbers(np.stack(alike), Axes(units=(units[0],)))


def _of_cells(cells: NDArray[np.object_], name: str) -> NDArray[Any]:
    """Python's numbers in a type that holds them all exactly."""
    kinds = set(map(type, cells.flat))
    if not all(issubclass(kind, SCALARS) for kind in kinds):
        place = next(at for at, cell in np.ndenumerate(cells) if not isinstance(cell, SCALARS))
        if is_missing(cells[place]):
            raise _BadRow(place[0], "has a missing value")
        found = type(cells[place]).__name__
        raise TypeError(f"{name} must be integers or floats, and row {place[0]} has a {found}")
    if not any(issubclass(kind, INTEGERS) for kind in kinds):
        return cells.astype(np.float64)
    is_integer = np.vectorize(lambda cell: isinstance(cell, INTEGERS), [bool])(cells)
    integers = np.vectorize(int, [object])(np.where(is_integer, cells, 0))
    if is_integer.all():
        for limits in (np.iinfo(np.int64), np.iinfo(np.uint64)):
            if limits.min <= integers.min() and integers.max() <= limits.max:
                return np.asarray(integers, limits.dtype)
        row = _first_row((integers < -(2**63)) | (integers >= 2**63))
        raise _BadRow(row, "has an integer that shares no type of 64 bits with the others")
    if np.any(abs(integers) > EXACT_INTEGERS):
        raise _inexact(_first_row(abs(integers) > EXACT_INTEGERS))
    return cells.astype(np.float64)
