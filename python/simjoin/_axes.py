"""What an input says of its columns, and whether two inputs agree on them."""

from dataclasses import dataclass

from ._units import Unit
from ._warnings import warn


@dataclass(frozen=True)
class Axes:
    """The names and units of the columns of vectors or bits. A plain array has neither."""

    names: tuple[str, ...] = ()
    #: One for all columns, or one for each, where None stands for a column of plain numbers.
    units: tuple[Unit | None, ...] = ()

    @property
    def unit(self) -> Unit | None:
        """The first unit that any column has."""
        return next((unit for unit in self.units if unit is not None), None)


def check_same_order(left: Axes, right: Axes) -> None:
    """Two sides meet column by column, so a name must not stand at two different places."""
    ours, theirs = ([name.casefold() for name in side.names] for side in (left, right))
    # Sides of different widths are refused for that, when the join runs.
    if ours == theirs or len(ours) != len(theirs):
        return
    both = f"{_listed(left.names)} on one side and {_listed(right.names)} on the other"
    remedy = "select them in one order, or pass plain arrays if that pairing is meant"
    if sorted(ours) == sorted(theirs):
        raise ValueError(f"the same columns come in another order, {both}; {remedy}")
    shared = set(ours) & set(theirs)
    if any(a != b and a in shared for a, b in zip(ours, theirs, strict=True)):
        warn(f"columns are compared by position, and they are {both}; {remedy}")


def _listed(names: tuple[str, ...], most: int = 8) -> str:
    return f"({', '.join(names[:most])}{', …' if len(names) > most else ''})"
