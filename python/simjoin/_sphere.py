"""Coordinates on a sphere: their unit, and the order of their columns."""

import re
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._axes import Axes
from ._numbers import Numbers
from ._units import are_same, converted
from ._warnings import warn


class Coordinate(Enum):
    LATITUDE = "latitude or declination"
    LONGITUDE = "longitude or right ascension"


#: The greatest magnitude that a join takes, in degrees.
LIMITS = {Coordinate.LATITUDE: 90.0, Coordinate.LONGITUDE: 360.0}

# Catalogues append an epoch, a frame or a unit to a name, as in RAJ2000, DE_ICRS and raMean.
_SUFFIX = "(s|j|b|icrs|deg|dd|rad|mean|stack)?"
# Each pattern matches a name's words, in lower case and with a space between them.
SPELLINGS = {
    Coordinate.LATITUDE: re.compile(
        rf"latitud|lat{_SUFFIX}\b|\b(dec|decl|declination){_SUFFIX}\b|^(de|delta){_SUFFIX}\b|^b$"
    ),
    Coordinate.LONGITUDE: re.compile(
        rf"longitud|(lon|long|lng){_SUFFIX}\b|\bra{_SUFFIX}\b|ascension|^alpha{_SUFFIX}\b|^l$"
    ),
}
# Maps have x along the longitude, but not every table that uses these letters follows them.
MAP_AXES = {"x": Coordinate.LONGITUDE, "y": Coordinate.LATITUDE}


def check_order(axes: Axes, order: tuple[Coordinate, Coordinate]) -> None:
    """Refuses two names that both contradict the measure's `order`, and warns of weaker signs."""
    if len(axes.names) != 2:
        return
    swapped = order[::-1]
    named = tuple(map(_coordinate_called, axes.names))
    message = (
        f"the columns are {axes.names[0]!r} and {axes.names[1]!r}, but the measure takes the "
        f"{order[0].value} first; swap the columns or use the measure's other order, or pass a "
        "plain array if the names mislead"
    )
    if named == swapped:
        raise ValueError(message)
    # "a" and "b" are no coordinates, so a single letter counts only beside its partner, above.
    one_is_swapped = any(
        coordinate is wrong and len(name) > 1
        for name, coordinate, wrong in zip(axes.names, named, swapped, strict=True)
    )
    if one_is_swapped or tuple(MAP_AXES.get(name.lower()) for name in axes.names) == swapped:
        warn(message)


def _coordinate_called(name: str) -> Coordinate | None:
    words = " ".join(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    found = [coordinate for coordinate, pattern in SPELLINGS.items() if pattern.search(words)]
    return found[0] if len(found) == 1 else None


def in_degrees(places: Numbers, order: tuple[Coordinate, Coordinate]) -> NDArray[Any]:
    """Converts each column that has a unit. The others are in degrees already."""
    given, units = places.values, places.axes.units
    if given.shape[1] != 2 or all(unit is None or are_same(unit, "deg") for unit in units):
        return given
    degrees = given.astype(np.float64, order="C")
    for axis, unit in enumerate(units * 2 if len(units) == 1 else units):
        if unit is not None:
            degrees[:, axis] = converted(given[:, axis], unit, "deg", "the coordinates")
    return without_overshoot(degrees, given, order)


def without_overshoot(
    degrees: NDArray[np.float64], given: NDArray[Any], order: tuple[Coordinate, Coordinate]
) -> NDArray[np.float64]:
    """Moves onto its limit each of `degrees` that only the rounding of `given` has put past it.

    No float is π/2, and the nearest float32 lies above it, so a pole in radians is past 90°.
    """
    if degrees.shape[1] != 2:
        return degrees
    limits = np.array([LIMITS[coordinate] for coordinate in order])
    rows, axes = np.nonzero(abs(degrees) > limits)
    past, source = degrees[rows, axes], given[rows, axes]
    # A float32 is still known by its value after a table has widened it.
    with np.errstate(over="ignore"):
        is_single = source.astype(np.float32) == source
    epsilon = np.where(is_single, np.finfo(np.float32).eps, np.finfo(np.float64).eps)
    if given.dtype == np.float16:
        epsilon = np.full(len(past), np.finfo(np.float16).eps, np.float64)
    # One rounding made the value, and another converted it to its unit.
    is_rounding = abs(past) <= limits[axes] * (1 + 2 * epsilon)
    degrees[rows, axes] = np.where(is_rounding, np.copysign(limits[axes], past), past)
    return degrees
