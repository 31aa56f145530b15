"""What joins return. Ids are row numbers of the inputs.

The engine's ids have 32 bits. An attribute that ends in `_u32` is that very memory; the plain one
is an int64 copy, made when it is first read.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import widen
from ._tabular import Tabular


@dataclass(frozen=True)
class DeviceLoad:
    """What one GPU did of a join."""

    name: str
    batches: int
    seconds: float
    #: Why the other devices took over its work, if they did.
    failure: str | None


@dataclass(frozen=True, kw_only=True)
class Stats:
    """Counters and times of one join, as in the Rust library. A batch has the totals so far."""

    device: str
    algorithm: str
    plan: str
    fallback: str | None
    candidates: int
    refinements: int
    distance_evaluations: int | None
    rechecks: int
    batches: int
    gpu_batches: int
    retries: int
    block_pairs: int
    skipped_block_pairs: int
    peak_device_bytes: int
    gpu_queries: int
    cpu_queries: int
    redone_queries: int
    stage_seconds: dict[str, float]
    seconds: float
    load_balance: float
    _loads: list[tuple[str, int, float, str | None]] = field(repr=False)

    @property
    def device_loads(self) -> list[DeviceLoad]:
        """Each GPU that the join was given; none on the CPU."""
        return [DeviceLoad(*load) for load in self._loads]


@dataclass(frozen=True)
class Plan:
    """What a join will run. `str` gives the reasons, in words that may change between releases."""

    device: str
    uses_gpu: bool
    algorithm: str
    estimated_candidates: int
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


class Count(int):
    """The number of matching pairs: an `int` that also has the join's `stats`."""

    stats: Stats


@dataclass(frozen=True, eq=False)
class Totals:
    """The number of matching pairs at each of several thresholds."""

    values: NDArray[np.int64]
    stats: Stats


@dataclass(frozen=True, eq=False)
class Counts(Tabular):
    """The number of matches of each left item."""

    values_u32: NDArray[np.uint32]
    stats: Stats

    @cached_property
    def values(self) -> NDArray[np.int64]:
        return widen(self.values_u32)

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"row": np.arange(len(self.values)), "count": self.values}


@dataclass(frozen=True, eq=False)
class Groups(Tabular):
    """Connected components. An item's label is the lowest id in its group."""

    labels_u32: NDArray[np.uint32]
    stats: Stats

    @cached_property
    def labels(self) -> NDArray[np.int64]:
        return widen(self.labels_u32)

    @cached_property
    def count(self) -> int:
        """The number of groups, those of one item included."""
        ids = np.arange(len(self.labels_u32), dtype=np.uint32)
        return int(np.count_nonzero(self.labels_u32 == ids))

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"row": np.arange(len(self.labels)), "group": self.labels}


@dataclass(frozen=True, eq=False)
class Clusters(Tabular):
    """DBSCAN's clusters, with scikit-learn's labels: noise is −1."""

    labels: NDArray[np.int64]
    is_core: NDArray[np.bool_]
    count: int
    stats: Stats

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"row": np.arange(len(self.labels)), "cluster": self.labels, "is_core": self.is_core}


@dataclass(frozen=True, eq=False)
class IdColumns(Tabular):
    """A result that has a left and a right id in each row."""

    left_u32: NDArray[np.uint32]
    right_u32: NDArray[np.uint32]

    @cached_property
    def left(self) -> NDArray[np.int64]:
        return widen(self.left_u32)

    @cached_property
    def right(self) -> NDArray[np.int64]:
        return widen(self.right_u32)

    def __len__(self) -> int:
        return len(self.left_u32)


@dataclass(frozen=True, eq=False)
class Pairs(IdColumns):
    """Matching pairs, as columns."""

    #: None unless the join was asked for them.
    distances: NDArray[np.float64] | None
    #: The numbers of left and of right items.
    shape: tuple[int, int]
    stats: Stats
    _is_similarity: bool = field(default=False, repr=False)

    def to_sparse(self) -> Any:
        """A `scipy.sparse.coo_array` of the distances, zeros included, or else of True.

        It shares this result's memory.
        """
        from scipy.sparse import coo_array

        is_narrow = max(self.shape) < 1 << 31
        narrow = (self.left_u32.view(np.int32), self.right_u32.view(np.int32))
        places = narrow if is_narrow else (self.left, self.right)
        return coo_array((_entries(self.distances, len(self)), places), shape=self.shape)

    def _columns(self) -> dict[str, NDArray[Any]]:
        return _pair_columns(self, self.left, self.right)


@dataclass(frozen=True, eq=False)
class Neighbors(Tabular):
    """The matches of each left item, as compressed sparse rows."""

    #: The left ids whose rows are here: all of them, unless this is a streamed batch.
    rows: range
    #: Where each row starts in `ids`, and then where the last one ends.
    offsets: NDArray[np.int64]
    ids_u32: NDArray[np.uint32]
    #: None unless the join was asked for them.
    distances: NDArray[np.float64] | None
    #: The numbers of rows here, and of right items.
    shape: tuple[int, int]
    stats: Stats
    _is_similarity: bool = field(default=False, repr=False)

    @cached_property
    def ids(self) -> NDArray[np.int64]:
        return widen(self.ids_u32)

    def row(self, left: int) -> NDArray[np.int64]:
        """The right ids that match the left id `left`."""
        return self.ids_u32[self._span(left)].astype(np.int64)

    def row_distances(self, left: int) -> NDArray[np.float64] | None:
        """The distances that go with `row`, if the join was asked for them."""
        span = self._span(left)
        return None if self.distances is None else self.distances[span]

    def to_sparse(self) -> Any:
        """A `scipy.sparse.csr_array` of the distances, zeros included, or else of True.

        Rows keep their order.
        """
        from scipy.sparse import csr_array

        # SciPy sorts rows in place, so it gets arrays of its own.
        index = np.int32 if max(*self.shape, len(self.ids_u32)) < 1 << 31 else np.int64
        entries = _entries(self.distances, len(self.ids_u32))
        entries = entries.copy() if entries is self.distances else entries
        parts = (entries, self.ids_u32.astype(index), self.offsets.astype(index))
        return csr_array(parts, shape=self.shape)

    def _columns(self) -> dict[str, NDArray[Any]]:
        return _pair_columns(self, left_ids(self), self.ids)

    def _span(self, left: int) -> slice:
        if not self.rows.start <= left < self.rows.stop:
            raise IndexError(f"row {left} is outside {self.rows}")
        at = left - self.rows.start
        return slice(self.offsets[at], self.offsets[at + 1])


def _pair_columns(
    result: Pairs | Neighbors, left: NDArray[Any], right: NDArray[Any]
) -> dict[str, NDArray[Any]]:
    name = "similarity" if result._is_similarity else "distance"
    return {"left": left, "right": right} | (
        {} if result.distances is None else {name: result.distances}
    )


def _entries(distances: NDArray[np.float64] | None, count: int) -> NDArray[Any]:
    return np.ones(count, bool) if distances is None else distances


def left_ids(neighbors: Neighbors) -> NDArray[np.int64]:
    """The left id of each entry."""
    rows = np.arange(neighbors.rows.start, neighbors.rows.stop, dtype=np.int64)
    return np.repeat(rows, np.diff(neighbors.offsets))
