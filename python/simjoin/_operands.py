"""Brings the two sides of a join and its predicate to one order of columns, and to one unit."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _sphere
from ._axes import Axes, check_same_order
from ._items import Items, Vectors
from ._measures import Measure, Norm, Predicate, Spherical, VectorSimilarity
from ._numbers import Numbers
from ._units import Unit, are_same, converted
from ._warnings import warn


@dataclass(frozen=True)
class Terms:
    """What the right side of a join has settled, and its queries and thresholds must follow."""

    #: Its lengths are in the unit of the right side, if that has one.
    predicate: Predicate
    axes: Axes

    @staticmethod
    def of(predicate: Predicate, axes: Axes) -> "Terms":
        """`axes` are those of a right side that `in_terms_of` has returned."""
        given = [it for it in (predicate._unit, predicate._period_unit) if it is not None]
        if not given:
            return Terms(predicate, axes)
        if axes.unit is None:
            _warn_of_plain_vectors(given[0])
        return Terms(_in_unit(predicate, given[0] if axes.unit is None else axes.unit), axes)

    @property
    def unit(self) -> Unit | None:
        """The unit of a Euclidean, Manhattan or Chebyshev join's lengths, if any was given."""
        known = (self.axes.unit, self.predicate._unit, self.predicate._period_unit)
        return next((unit for unit in known if unit is not None), None)

    def queries(self, values: object) -> Items:
        """The left side, with its columns checked against the right's and in the right's unit."""
        items = self.predicate.measure._items._of(values)
        if not items._axes.names and not items._axes.units:
            return items
        check_same_order(items._axes, self.axes)
        left = in_terms_of(self.predicate.measure, items)
        if not isinstance(left, Vectors) or left._quantities is None:
            return left
        own = left._axes.unit
        if self.unit is None:
            _warn_of_plain_vectors(own)
        if self.unit is None or are_same(own, self.unit):
            return left
        converted_left = Vectors(left._quantities.in_unit(self.unit, "the queries"))
        if self.predicate._unit is None and 0 < self.predicate.threshold < math.inf:
            warn(
                f"the queries are in {own} and the other side is in {self.unit}; the radius has no "
                f"unit, and is read in {self.unit}; give it a unit"
            )
        return converted_left

    def thresholds(self, given: Numbers) -> list[float]:
        """More thresholds for the same join, in the unit of its distances."""
        found = self.predicate.measure._as_distances(given, "the thresholds")
        return list(lengths_in(self.unit, found, "the thresholds").tolist())


def lengths_in(unit: Unit | None, given: Numbers, name: str) -> NDArray[Any]:
    """Lengths as plain numbers in `unit`, which is that of the vectors if they have one."""
    if given.axes.unit is None:
        return given.values
    if unit is None:
        unit = given.axes.unit
        _warn_of_plain_vectors(unit)
    return given.in_unit(unit, name).values


def in_terms_of(measure: Measure, values: object) -> Items:
    """One side of a join as the measure reads it. It keeps a unit only if distances have it."""
    items = measure._items._of(values)
    if isinstance(measure, Spherical):
        _sphere.check_order(items._axes, measure._order)
    if not isinstance(items, Vectors) or items._quantities is None:
        return items
    found = vectors_in_terms_of(measure, items._quantities)
    return items if found is items._quantities else Vectors(found)


def vectors_in_terms_of(measure: Measure, vectors: Numbers) -> Numbers:
    """Coordinates on a sphere in degrees, and any others in the unit of their first column."""
    axes = vectors.axes
    if axes.unit is None:
        return vectors
    if isinstance(measure, Spherical):
        return Numbers(_sphere.in_degrees(vectors, measure._order), Axes(axes.names))
    if isinstance(measure, VectorSimilarity):
        raise ValueError(f"the vectors must have no unit under {measure.name}, not {axes.unit}")
    if any(unit is None for unit in axes.units):
        warn(f"only some columns have a unit, so the others are read in {axes.unit}; give them one")
    alike = vectors if len(axes.units) == 1 else vectors.in_unit(axes.unit, "a column")
    # A cosine is the same in every unit.
    return alike if isinstance(measure, Norm) else Numbers(alike.values, Axes(axes.names))


def _in_unit(predicate: Predicate, unit: Unit) -> Predicate:
    if predicate._unit is not None:
        threshold = converted(predicate.threshold, predicate._unit, unit, "the radius")
        radii = predicate.radii
        if radii is not None:
            radii = np.array(converted(radii, predicate._unit, unit, "the radii"))
            radii.flags.writeable = False
        predicate = replace(predicate, threshold=float(threshold), radii=radii, _unit=unit)
    if predicate._period_unit is not None and predicate.period is not None:
        lengths = converted(predicate.period, predicate._period_unit, unit, "the box's lengths")
        predicate = replace(predicate, period=tuple(lengths.tolist()), _period_unit=unit)
    return predicate


def _warn_of_plain_vectors(unit: Unit) -> None:
    warn(
        f"a length is given in {unit}, but the vectors have no unit, so they are read in {unit} "
        "too; give them their unit, or give plain numbers throughout"
    )
