"""Quantities of astropy and Pint. They are known by their methods, so neither is imported."""

import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

#: A unit of either library, or a name that both understand.
Unit: TypeAlias = Any


def unit_of(values: Any) -> Unit | None:
    """The unit of a quantity. Plain numbers and dimensionless quantities have none."""
    if _is_of_pint(values):
        unit = values.units
    elif _is_astropy_unit(getattr(values, "unit", None)):
        unit = values.unit
    else:
        return None
    return None if str(unit) in ("", "dimensionless") else unit


def hide_quantities(rows: Sequence[Any]) -> bool:
    """Whether rows hold angles of Pint, which NumPy would take for bare numbers with no error."""
    if "pint" not in sys.modules:
        return False
    cells = chain.from_iterable(row for row in rows if isinstance(row, list | tuple))
    return any(hasattr(kind, "m_as") for kind in set(map(type, cells)))


def magnitude(quantity: Any) -> Any:
    """The bare numbers of a quantity, in its own unit."""
    return quantity.magnitude if _is_of_pint(quantity) else np.asarray(quantity)


def are_same(a: Unit | None, b: Unit | None) -> bool:
    # The two libraries cannot compare each other's units.
    return a is b or (str(a) == str(b) and a is not None and b is not None)


def converted(values: ArrayLike, unit: Unit, target: Unit, name: str) -> NDArray[np.float64]:
    """Converts `values` from `unit` to `target` in float64, to round as little as it can."""
    wide = np.asarray(values, np.float64)
    if are_same(unit, target):
        return wide
    try:
        quantity = wide * unit
        # Each library knows the other's units only by their names.
        if _is_of_pint(quantity):
            found = quantity.m_as(str(target))
        else:
            found = quantity.to_value(target if _is_astropy_unit(target) else str(target))
    # Pint reports a unit that it does not know as a missing attribute.
    except (AttributeError, TypeError, ValueError) as cause:
        raise ValueError(
            f"the unit of {name} is {unit}, which does not convert to {target}"
        ) from cause
    return np.asarray(found, np.float64)


def is_angle(unit: Unit) -> bool:
    try:
        converted(1.0, unit, "rad", "an angle")
    except ValueError:
        return False
    return True


def _is_astropy_unit(unit: object) -> bool:
    return hasattr(type(unit), "is_equivalent")


def _is_of_pint(values: object) -> bool:
    return hasattr(type(values), "m_as")
