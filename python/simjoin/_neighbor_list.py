"""Neighbour lists for simulation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import flat, scalar, unsigned
from ._engine import Engine, Options, shared_engine
from ._numbers import read
from ._operands import lengths_in
from ._results import IdColumns, Stats


@dataclass(frozen=True, eq=False)
class NeighborList(IdColumns):
    """The neighbours of each atom, sorted by left id, then by right id, and then by shift."""

    #: For each entry, how many times each of the cell's vectors is added to the right atom.
    shifts: NDArray[np.int32]
    distances: NDArray[np.float64]
    stats: Stats

    def _columns(self) -> dict[str, NDArray[Any]]:
        shifts = {f"shift_{name}": self.shifts[:, axis] for axis, name in enumerate("abc")}
        return {"left": self.left, "right": self.right, **shifts, "distance": self.distances}


@dataclass(frozen=True)
class Atoms:
    """Flat arrays for the native module. Without `systems` there is one cell."""

    positions: NDArray[np.float64]
    systems: NDArray[np.uint32] | None
    cells: NDArray[np.float64]
    periodic: NDArray[np.bool_]


def neighbor_list(
    positions: ArrayLike,
    cutoff: float,
    cell: ArrayLike | None = None,
    pbc: ArrayLike | None = None,
    batch: ArrayLike | None = None,
    *,
    engine: Engine | None = None,
) -> NeighborList:
    """Every image of an atom that lies within `cutoff` of another, in both directions.

    An entry has ‖positions[right] − positions[left] + shift @ cell‖ ≤ cutoff. An atom's own images
    count, but for the unshifted one. That is ASE's list, which however leaves out a pair at exactly
    the cutoff.

    Args:
        positions: Three coordinates for each atom. They may lie outside the cell.
        cell: Three vectors as rows, or the three lengths of a rectangular box; or an array of shape
            (systems, 3, 3). The vector of an open axis plays no part.
        pbc: Whether the atoms repeat: for all axes, for each, or for each axis of each system.
            Unless given, all axes of a cell are periodic.
        batch: The number of each atom's system, in any order. Systems do not see each other.
        engine: Unless given, one that the process shares.
    """
    given = read(positions, "the positions")
    unit = given.axes.unit
    points = given.values if unit is None else given.in_unit(unit, "the positions").values
    if points.shape != (0,) and (points.ndim != 2 or points.shape[1] != 3):
        raise ValueError(f"the positions need the shape (atoms, 3), not {points.shape}")
    reach = float(lengths_in(unit, scalar(cutoff, "the cutoff"), "the cutoff"))
    periodic = _periodic(cell is not None if pbc is None else pbc)
    if cell is None and periodic.any():
        raise ValueError("pbc makes an axis periodic, and there is no cell")
    cells = (
        np.zeros((3, 3)) if cell is None else lengths_in(unit, read(cell, "the cell"), "the cell")
    )
    atoms = _atoms(points, _vectors(cells), periodic, batch)
    native = (engine or shared_engine(Options()))._handle
    (left, right, shifts, distances), stats = native.neighbor_list(atoms, reach)
    return NeighborList(left, right, shifts.reshape(-1, 3), distances, Stats(**stats))


def _vectors(cell: NDArray[Any]) -> NDArray[Any]:
    if cell.shape == (3,):
        return np.diag(cell)
    if cell.ndim > 3 or cell.shape[-2:] != (3, 3):
        raise ValueError(
            f"the cell needs the shape (3,), (3, 3) or (systems, 3, 3), not {cell.shape}"
        )
    return cell


def _periodic(pbc: object) -> NDArray[np.bool_]:
    flags = read(pbc, "pbc").values
    if flags.ndim > 2 or flags.shape[-1:] not in [(), (3,)]:
        raise ValueError(f"pbc needs the shape (), (3,) or (systems, 3), not {flags.shape}")
    if ((flags != 0) & (flags != 1)).any():
        raise ValueError("pbc must hold only True and False")
    return np.broadcast_to(flags.astype(bool), flags.shape or 3)


def _atoms(
    points: NDArray[Any], cells: NDArray[Any], periodic: NDArray[np.bool_], batch: object
) -> Atoms:
    counts = {*cells.shape[:-2], *periodic.shape[:-1]}
    if len(counts) > 1:
        raise ValueError(f"there are {len(cells)} cells, and pbc is for {len(periodic)} systems")
    systems = None if batch is None else unsigned(batch, "the batch", np.uint32)
    if systems is None and counts - {1}:
        raise ValueError(
            f"there are {max(counts)} systems, and no batch says which atom is in which"
        )
    if systems is not None and not counts:
        # All systems have one kind of cell, so their numbers are only labels.
        labels, places = np.unique(systems, return_inverse=True)
        systems, counts = places.astype(np.uint32), {len(labels)}
    count = max(counts, default=1)
    return Atoms(
        flat(points, np.float64),
        systems,
        flat(np.broadcast_to(cells, (count, 3, 3)), np.float64),
        flat(np.broadcast_to(periodic, (count, 3))),
    )
