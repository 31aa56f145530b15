"""Reads the measure and the predicate at the start of an index file."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._items import Sets, Vectors
from ._measures import BY_NAME, Euclidean, Measure, Predicate

HEADER_BYTES = 24
HOWEVER_FAR = 2**32 - 1


class Reader:
    def __init__(self, file: NDArray[np.uint8]) -> None:
        self.rest = file[HEADER_BYTES:]

    def take(self, count: int, dtype: str) -> NDArray[Any]:
        size = count * np.dtype(dtype).itemsize
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken.view(dtype)

    def number(self) -> int:
        return int.from_bytes(self.take(8, "u1").tobytes(), "little")

    def real(self) -> float:
        return float(self.take(1, "<f8")[0])

    def array(self, dtype: str) -> NDArray[Any]:
        return self.take(self.number(), dtype)

    def optional_floats(self) -> NDArray[np.float64] | None:
        is_present, values = self.number(), self.array("<f8")
        return values.astype(np.float64) if is_present else None


def measure_of(file: NDArray[np.uint8]) -> Measure:
    """Any measure if the file names none, since the library then says what is wrong with it."""
    return BY_NAME.get(Reader(file).array("u1")[:40].tobytes().decode("latin-1"), Euclidean)


def predicate_of(file: NDArray[np.uint8]) -> Predicate:
    """Only for a file that the library has accepted."""
    reader, measure = Reader(file), measure_of(file)
    _name, k, _metadata = reader.array("u1"), reader.number() or None, reader.array("u1")
    if measure._items is Sets:
        return Predicate(measure, reader.real(), True, k)
    kind, threshold = reader.number(), reader.real()
    if measure._items is not Vectors:
        far = math.inf if threshold == HOWEVER_FAR else threshold
        return Predicate(measure, (far, threshold, -math.inf)[kind], kind > 0, k)
    if measure.name in ("haversine", "angular"):
        latitude_axis, radius = reader.number(), reader.real()
        measure = replace(measure, _latitude_first=latitude_axis == 0, _sphere_radius=radius)
    lengths, radii = reader.optional_floats(), reader.optional_floats()
    period = None if lengths is None else tuple(lengths.tolist())
    return Predicate(measure, threshold, kind > 0, k, period, radii)
