"""A stand-in for `scipy.spatial.KDTree`."""

import math
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._axes import Axes, check_same_order
from ._checks import numbers, real, scalar, whole
from ._engine import Engine, Options, shared_engine
from ._index import Index
from ._items import Vectors
from ._join import Join
from ._measures import Chebyshev, Euclidean, Manhattan, Norm, Predicate
from ._numbers import EXACT_INTEGERS, read
from ._operands import lengths_in, vectors_in_terms_of
from ._results import Neighbors, left_ids
from ._units import are_same

NORMS = {1.0: Manhattan, 2.0: Euclidean, math.inf: Chebyshev}
ENTRY = np.dtype([("i", np.intp), ("j", np.intp), ("v", np.float64)], align=True)
SPARSE_TYPES = ("dok_matrix", "coo_matrix", "dok_array", "coo_array")


class KDTree:
    """The arguments and results of `scipy.spatial.KDTree`, for p = 1, 2 and ∞.

    Answers are exact, which meets any `eps`, and ties go to the lower index. `leafsize`,
    `compact_nodes`, `balanced_tree` and `workers` only tune SciPy's speed; here the engine plans
    that itself. `engine` is the only argument that SciPy lacks.

    If `data` is a quantity, then points and lengths that are quantities are converted to its unit.
    """

    # A tree from an older pickle has no axes of its own.
    _axes = Axes()

    def __init__(
        self,
        data: ArrayLike,
        leafsize: int = 10,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: ArrayLike | None = None,
        *,
        engine: Engine | None = None,
    ) -> None:
        given = vectors_in_terms_of(Euclidean, read(data, "data"))
        self._axes = given.axes
        self.data = given.values.astype(np.float64, order="C", copy=bool(copy_data))
        self.leafsize = whole(leafsize, "leafsize", least=1)
        self._engine = engine or shared_engine(Options())
        self._points = Vectors(self.data)
        self._indexes: dict[str, Index] = {}
        self.n, self.m = self.data.shape
        self.mins = self.data.min(axis=0) if self.n else np.zeros(self.m)
        self.maxes = self.data.max(axis=0) if self.n else np.zeros(self.m)
        self.boxsize: NDArray[np.float64] | None = None
        if boxsize is not None:
            box = np.broadcast_to(self._lengths(boxsize, "boxsize"), self.m).astype(np.float64)
            if not np.all((box == 0) | ((self.mins >= 0) & (self.maxes < box))):
                raise ValueError("the data must lie in the periodic box, from 0 and below boxsize")
            self.boxsize = box

    def query(
        self,
        x: ArrayLike,
        k: int | ArrayLike = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = math.inf,
        workers: int = 1,
    ) -> tuple[Any, Any]:
        """The distances and indices of the nearest, below the bound; padded with ∞ and `n`."""
        if type(k) is int and 1 <= k <= self.n and _is_positive(distance_upper_bound):
            radius = _radius_below(distance_upper_bound)
            if row := self._look_up(x, radius, k, p, eps, workers):
                return self._padded(*row, k)
        points, shape = self._queries(x)
        norm, bound = (
            _norm(p, eps, workers),
            self._length(distance_upper_bound, "distance_upper_bound"),
        )
        wanted = numbers(k, "k")
        if wanted.ndim > 1 or wanted.size == 0 or np.any((wanted < 1) | (wanted % 1 != 0)):
            raise ValueError(f"k must be an integer from 1, or a list of them, not {k!r}")
        most = int(wanted.max())
        found = self._index(norm.within(_radius_below(bound)).nearest(most)).join(points)
        rows = found.neighbors(distances=True)
        assert rows.distances is not None
        if wanted.ndim == 0 and bound > 0 and len(rows.ids) == len(points) * most:
            distances, indices = rows.distances, rows.ids
        else:
            ranks = wanted.astype(np.int64) - 1 if wanted.ndim else np.arange(most)
            places = rows.offsets[:-1, None] + ranks
            places[(places >= rows.offsets[1:, None]) | (bound <= 0)] = -1
            distances = np.append(rows.distances, math.inf)[places]
            indices = np.append(rows.ids, self.n)[places]
        if wanted.ndim or most > 1:
            shape += (len(wanted) if wanted.ndim else most,)
        if not shape:
            return distances.item(), np.intp(indices.item())
        return distances.reshape(shape), indices.reshape(shape)

    def query_ball_point(
        self,
        x: ArrayLike,
        r: ArrayLike,
        p: float = 2.0,
        eps: float = 0.0,
        workers: int = 1,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> Any:
        """The indices within `r` of each point, as sorted lists; or how many they are."""
        if _is_positive(r) and (row := self._look_up(x, r, None, p, eps, workers)):
            return np.intp(len(row[0])) if return_length else row[0]
        points, shape = self._queries(x)
        norm, radii = _norm(p, eps, workers), self._lengths(r, "r")
        if radii.ndim == 0:
            predicate = norm.within(radii.item())
        else:
            predicate = norm.within_each(np.broadcast_to(radii, shape).reshape(-1))
        join = self._index(predicate).join(points)
        if return_length:
            return join.counts().values.reshape(shape)[()]
        lists = _lists(join.neighbors())
        return np.fromiter(lists, object, len(lists)).reshape(shape)[()]

    def query_ball_tree(
        self, other: "KDTree", r: float, p: float = 2.0, eps: float = 0.0
    ) -> list[list[int]]:
        """For each point of this tree, the indices of those of `other` within `r`."""
        return _lists(self._join(other, _norm(p, eps).within(self._length(r, "r"))).neighbors())

    def query_pairs(
        self, r: float, p: float = 2.0, eps: float = 0.0, output_type: str = "set"
    ) -> Any:
        """The pairs (i, j) within `r`, with i < j, as a `set` or an `ndarray`."""
        if output_type not in ("set", "ndarray"):
            raise ValueError(f"no output type is called {output_type!r}")
        pairs = self._index(_norm(p, eps).within(self._length(r, "r"))).self_join().pairs()
        if output_type == "set":
            return set(zip(pairs.left_u32.tolist(), pairs.right_u32.tolist(), strict=True))
        return np.stack([pairs.left_u32, pairs.right_u32], axis=1, dtype=np.intp)

    def count_neighbors(
        self,
        other: "KDTree",
        r: ArrayLike,
        p: float = 2.0,
        weights: ArrayLike | tuple[ArrayLike | None, ArrayLike | None] | None = None,
        cumulative: bool = True,
    ) -> Any:
        """The pairs within each radius, or between each and the last; or their total weight."""
        given = self._lengths(r, "r").astype(np.float64)
        radii = given.reshape(-1)
        if given.ndim > 1:
            raise ValueError(f"r must be one radius or a list of them, not the shape {given.shape}")
        if not cumulative and np.any(radii[1:] < radii[:-1]):
            raise ValueError("r must not fall unless the counts are cumulative")
        join = self._join(other, _norm(p).within(radii.max(initial=0.0)))
        if not isinstance(weights, tuple):
            if weights is not None and other is not self:
                raise ValueError("two different trees need a tuple of weights")
            weights = (weights, weights)
        totals: NDArray[Any]
        if all(side is None for side in weights):
            totals = join.count_at(radii).values
            totals = totals if cumulative else np.diff(totals, prepend=0)
        else:
            ours, theirs = weights
            order = np.argsort(radii, kind="stable")
            totals = _weigh(join, radii[order], self._weights(ours), other._weights(theirs))
            totals[order] = totals.cumsum() if cumulative else totals.copy()
        return totals if given.ndim else totals[0].item()

    def sparse_distance_matrix(
        self, other: "KDTree", max_distance: float, p: float = 2.0, output_type: str = "dok_matrix"
    ) -> Any:
        """The distances up to `max_distance`, as a sparse matrix, a `dict` or an `ndarray`."""
        if output_type not in (*SPARSE_TYPES, "dict", "ndarray"):
            raise ValueError(f"no output type is called {output_type!r}")
        radius = self._length(max_distance, "max_distance")
        pairs = self._join(other, _norm(p).within(radius)).pairs(distances=True)
        if output_type in SPARSE_TYPES:
            import scipy.sparse

            layout, interface = output_type.split("_")
            return getattr(scipy.sparse, f"coo_{interface}")(pairs.to_sparse()).asformat(layout)
        entries = np.empty(len(pairs), ENTRY)
        entries["i"], entries["j"], entries["v"] = pairs.left_u32, pairs.right_u32, pairs.distances
        return entries if output_type == "ndarray" else {(i, j): v for i, j, v in entries.tolist()}

    def __getstate__(self) -> dict[str, Any]:
        return {name: it for name, it in vars(self).items() if name not in ("_points", "_indexes")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _indexes={})

    @cached_property
    def _points(self) -> Vectors:
        """Made on first use after unpickling, which must not fail in a forked process."""
        return Vectors(self.data)

    def _index(self, predicate: Predicate) -> Index:
        """Keeps one index under each norm, which serves every radius and every k."""
        if self.boxsize is not None:
            predicate = predicate.periodic(np.nan_to_num(self.boxsize, posinf=0.0))
        index = self._indexes.get(predicate.measure.name)
        if index is None:
            index = self._engine.index(self._points, predicate, copy=False)
            self._indexes[predicate.measure.name] = index
        return index.with_predicate(predicate)

    def _look_up(
        self, x: Any, radius: Any, k: int | None, p: float, eps: float, workers: int
    ) -> tuple[list[int], list[float] | None] | None:
        """One plain point's matches, in a few microseconds; or else None, even for bad input."""
        if type(x) is np.ndarray and x.ndim == 1 and x.dtype.kind == "f" and x.itemsize <= 8:
            x = x.tolist()
        elif type(x) not in (list, tuple) or not all(map(_is_exact, x)):
            return None
        is_usual = type(p) in (int, float) and p in NORMS and type(workers) is int
        norm = NORMS[p] if is_usual and eps == 0 and workers in (1, -1) else _norm(p, eps, workers)
        index = self._indexes.get(norm.name)
        return None if index is None else index._handle.look_up(x, radius, k)

    def _padded(self, ids: list[int], distances: list[float] | None, k: int) -> tuple[Any, Any]:
        assert distances is not None
        if lacking := k - len(ids):
            ids, distances = ids + [self.n] * lacking, distances + [math.inf] * lacking
        if k == 1:
            return distances[0], np.intp(ids[0])
        return np.array(distances), np.array(ids, np.intp)

    def _join(self, other: "KDTree", predicate: Predicate) -> Join:
        if not isinstance(other, KDTree):
            raise TypeError(f"other must be a simjoin.KDTree, not {type(other)}")
        boxes = [
            [0.0] * it.m if it.boxsize is None else np.nan_to_num(it.boxsize, posinf=0.0).tolist()
            for it in (self, other)
        ]
        if boxes[0] != boxes[1]:
            raise ValueError("both trees need the same dimensions and boxsize")
        check_same_order(self._axes, other._axes)
        ours, theirs = self._axes.unit, other._axes.unit
        if ours is not None and theirs is not None and not are_same(ours, theirs):
            raise ValueError(f"one tree is in {ours} and one in {theirs}; build both in one unit")
        return other._index(predicate).join(self._points)

    def _length(self, value: float, name: str) -> float:
        return float(self._lengths(scalar(value, name), name))

    def _lengths(self, values: object, name: str) -> NDArray[Any]:
        """Coordinates or distances as plain numbers, in the unit of the data."""
        return lengths_in(self._axes.unit, read(values, name), name)

    def _queries(self, x: ArrayLike) -> tuple[NDArray[Any], tuple[int, ...]]:
        given = read(x, "x")
        check_same_order(given.axes, self._axes)
        points = np.atleast_1d(self._lengths(given, "x"))
        if points.shape[-1:] != (self.m,):
            raise ValueError(
                f"x must hold vectors of length {self.m}, and has shape {points.shape}"
            )
        return points.reshape(-1, self.m), points.shape[:-1]

    def _weights(self, weights: ArrayLike | None) -> NDArray[np.float64]:
        values = np.ones(self.n) if weights is None else numbers(weights, "weights")
        if values.shape != (self.n,):
            raise ValueError(f"{self.n} points need as many weights, not the shape {values.shape}")
        return values.astype(np.float64)


def _norm(p: float, eps: float = 0.0, workers: int = 1) -> Norm:
    if not real(eps, "eps") >= 0:
        raise ValueError(f"eps must be 0 or more, not {eps}")
    if whole(workers, "workers", least=-1) == 0:
        raise ValueError("workers must be -1, or 1 or more")
    if real(p, "p") not in NORMS:
        raise ValueError(f"p must be 1, 2 or infinity, not {p}")
    return NORMS[p]


def _is_exact(value: object) -> bool:
    """Whether it is a plain number that a float holds."""
    return isinstance(value, float) or (type(value) is int and abs(value) <= EXACT_INTEGERS)


def _is_positive(value: Any) -> bool:
    return _is_exact(value) and bool(value > 0)


def _radius_below(bound: float) -> float:
    return bound if bound == math.inf else math.nextafter(max(bound, 0.0), 0.0)


def _lists(rows: Neighbors) -> list[list[int]]:
    ids = rows.ids_u32.tolist()
    return [ids[start:end] for start, end in pairwise(rows.offsets.tolist())]


def _weigh(
    join: Join, radii: NDArray[np.float64], left: NDArray[np.float64], right: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The weight of the pairs between each of the rising radii and the last."""
    totals = np.zeros(len(radii) + 1)
    for rows in join.neighbor_batches(distances=True):
        assert rows.distances is not None
        products = left[left_ids(rows)] * right[rows.ids_u32]
        totals += np.bincount(radii.searchsorted(rows.distances), products, len(totals))
    return totals[:-1]
