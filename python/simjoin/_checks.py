"""Turns arguments into the numbers and arrays that the native module takes."""

import operator
from numbers import Real
from typing import Any, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._numbers import Numbers, read
from ._units import unit_of


def whole(value: SupportsIndex, name: str, *, least: int = 0, bits: int = 63) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number < 1 << bits:
        raise ValueError(f"{name} must be at least {least} and below 2^{bits}, not {number}")
    return number


def real(value: SupportsFloat, name: str) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def numbers(values: object, name: str) -> NDArray[Any]:
    """An array of booleans, integers or floats, for a caller to whom a unit makes no difference."""
    return read(values, name).values


def floats(values: ArrayLike, name: str) -> Numbers:
    """A read-only copy of a list of numbers, and their unit if they have one."""
    given = read(values, name)
    array = np.array(given.values, dtype=np.float64)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one axis, not the shape {array.shape}")
    array.flags.writeable = False
    return Numbers(array, given.axes)


def scalar(value: Any, name: str) -> Numbers:
    """One number as an array of no axes, and its unit if it has one."""
    if unit_of(value) is None:
        return Numbers(np.array(real(value[()] if isinstance(value, np.ndarray) else value, name)))
    given = read(value, name)
    return Numbers(np.array(real(given.values[()], name)), given.axes)


def flat(array: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    """The values row after row, aligned and in this machine's byte order; copied only if needed."""
    return np.require(array, dtype or array.dtype.newbyteorder("="), ["C", "A"]).reshape(-1)


def unsigned(values: object, name: str, dtype: type[np.uint32 | np.uint64]) -> NDArray[Any]:
    array, limits = numbers(values, name), np.iinfo(dtype)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one axis, not the shape {array.shape}")
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers of up to {limits.bits} bits, not {array.dtype}")
    if array.size and array.dtype != dtype:
        for extreme in (array.min(), array.max()):
            whole(extreme, name, bits=limits.bits)
    if array.dtype.itemsize == limits.bits // 8:
        return flat(array).view(dtype)
    return flat(array, dtype)
