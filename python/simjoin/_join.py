"""A join's options and outputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _checks, _native
from ._errors import CancelledError
from ._keys import Keys
from ._operands import Terms
from ._progress import Progress, ProgressBar
from ._results import Clusters, Count, Counts, Groups, Neighbors, Pairs, Plan, Stats, Totals

Batch = TypeVar("Batch")


Report = Callable[[float], object]


@dataclass(frozen=True, repr=False, eq=False)
class Join:
    """A join that has not started. Each output runs it, without the GIL and until Ctrl-C.

    In a self-join, `count`, `pairs` and `batches` see each pair once, with left < right; `counts`
    and `neighbors` are symmetric, and leave out the item itself. A join for the nearest is
    directed, and has each row in the order of (distance, id).

    The options return a new join, and leave this one as it is.
    """

    _handle: _native.Join
    _shape: tuple[int, int]
    _terms: Terms
    _progress: Report | None = None

    def by(self, keys: object, right_keys: object = None, /) -> "Join":
        """Lets only items with equal keys match, in place of any earlier keys.

        A self-join takes the `keys` of its items, and any other join those of its left and of its
        right side: `Keys`, or what that takes. The k best are those within a query's key.
        """
        left = keys if isinstance(keys, Keys) else Keys(keys)
        right = right_keys if isinstance(right_keys, Keys | None) else Keys(right_keys)
        return replace(
            self, _handle=self._handle.by(left._handle, None if right is None else right._handle)
        )

    def algorithm(self, name: str, /) -> "Join":
        """Forces an algorithm, such as `grid` or `nested-loop`. The result stays the same."""
        return replace(self, _handle=self._handle.algorithm(name))

    def tuning(self, parameters: str, /) -> "Join":
        """Forces parameters, as in `grid-axes=2,sort-cells=no`, in place of any earlier ones."""
        return replace(self, _handle=self._handle.tuning(parameters))

    def cancel_on(self, token: _native.Cancellation, /) -> "Join":
        """Ends the join with `CancelledError` once `token` is cancelled."""
        return replace(self, _handle=self._handle.cancel_on(token))

    def on_progress(self, callback: Callable[[Progress], object], /) -> "Join":
        """Calls `callback` now and then, on the thread that waits for the join.

        An exception from it ends the join.
        """
        if not callable(callback):
            raise TypeError(f"the callback must be callable, not {callback!r}")
        return replace(self, _progress=lambda fraction: callback(Progress(fraction)))

    def progress_bar(self, **options: Any) -> "Join":
        """Shows a bar, in place of any callback. It needs tqdm, which gets the `options`."""
        return replace(self, _progress=ProgressBar(options))

    def plan(self) -> Plan:
        """What will run, and why."""
        return Plan(*self._handle.plan())

    def count(self) -> Count:
        """The number of matching pairs. It takes no memory for them."""
        total, stats = self._handle.count(self._progress)
        count = Count(total)
        count.stats = Stats(**stats)
        return count

    def count_at(self, thresholds: ArrayLike) -> Totals:
        """The number of pairs at each threshold, in one pass. None may be wider than the join's."""
        listed = self._terms.thresholds(_checks.floats(thresholds, "the thresholds"))
        totals, stats = self._handle.count_at(listed, self._progress)
        return Totals(totals.view(np.int64), Stats(**stats))

    def counts(self) -> Counts:
        """The number of matches of each left item."""
        counts, stats = self._handle.counts(self._progress)
        return Counts(counts, Stats(**stats))

    def pairs(self, *, distances: bool = False, unordered: bool = False) -> Pairs:
        """All matching pairs, sorted by id unless `unordered`, which is faster."""
        return self._pairs(*self._formatted(distances, unordered).pairs(self._progress))

    def neighbors(self, *, distances: bool = False, unordered: bool = False) -> Neighbors:
        """The matches of each left item, each row sorted by id unless `unordered`."""
        return self._neighbors(*self._formatted(distances, unordered).neighbors(self._progress))

    def batches(self, *, distances: bool = False) -> "Batches[Pairs]":
        """Streams the pairs in bounded memory: each once, in no set order."""
        return Batches(self._formatted(distances, False).batches(), self._pairs, self._progress)

    def neighbor_batches(
        self, *, distances: bool = False, unordered: bool = False
    ) -> "Batches[Neighbors]":
        """Streams the rows of `neighbors`, each whole and once."""
        stream = self._formatted(distances, unordered).neighbor_batches()
        return Batches(stream, self._neighbors, self._progress)

    def groups(self) -> Groups:
        """The connected components of a self-join under one threshold."""
        labels, stats = self._handle.groups(self._progress)
        return Groups(labels, Stats(**stats))

    def representatives(self, order: ArrayLike | None = None) -> Groups:
        """Deduplicates a self-join under one threshold greedily.

        Items are visited by id, or in the `order` of these ids. One is kept unless a kept item
        before it matches it. Its label is then the first such item's id, and a kept item's label is
        its own. By falling `counts`, with ties to the higher id, that is RDKit's Butina clustering.
        """
        ids = None if order is None else _checks.unsigned(order, "the order", np.uint32).copy()
        labels, stats = self._handle.representatives(ids, self._progress)
        return Groups(labels, Stats(**stats))

    def dbscan(self, min_points: int) -> Clusters:
        """DBSCAN on a self-join under one threshold. `min_points` includes the item itself."""
        least = _checks.whole(min_points, "min_points", least=1)
        (labels, is_core, count), stats = self._handle.dbscan(least, self._progress)
        return Clusters(labels, is_core, count, Stats(**stats))

    def prepare(self) -> None:
        """Builds what the right side needs, which an index keeps and saves."""
        self._handle.prepare(self._progress)

    def calibrate_hybrid(self) -> str:
        """Measures the `tuning` that suits the algorithm `hybrid` on this data and GPU."""
        return self._handle.calibrate_hybrid()

    def _formatted(self, distances: bool, unordered: bool) -> _native.Join:
        return self._handle.with_format(distances, unordered)

    def _pairs(self, columns: tuple[Any, ...], stats: dict[str, Any]) -> Pairs:
        left, right, distances = columns
        return Pairs(
            left, right, distances, self._shape, Stats(**stats), self._terms.predicate.is_similarity
        )

    def _neighbors(self, columns: tuple[Any, ...], stats: dict[str, Any]) -> Neighbors:
        first, offsets, ids, distances = columns
        rows = range(first, first + len(offsets) - 1)
        shape = (len(rows), self._shape[1])
        return Neighbors(
            rows,
            offsets.view(np.int64),
            ids,
            distances,
            shape,
            Stats(**stats),
            self._terms.predicate.is_similarity,
        )


class Batches(Iterator[Batch]):
    """An iterator over a join's result, which advances only inside `next`.

    It holds a share of the device budget until it ends, is closed or is dropped; `with` closes it.
    """

    def __init__(
        self, native: _native.Batches, convert: Callable[..., Batch], progress: Report | None
    ) -> None:
        self._handle, self._convert, self._progress = native, convert, progress
        self._has_failed = False

    def __next__(self) -> Batch:
        # An interruption may have lost a batch, so the stream must not seem to end well.
        if self._has_failed:
            raise CancelledError("the stream was interrupted, or failed")
        try:
            output = self._handle.next(self._progress)
        except BaseException:
            self.close()
            self._has_failed = True
            raise
        if output is None:
            raise StopIteration
        return self._convert(*output)

    @property
    def stats(self) -> Stats:
        """What the join has done so far."""
        return Stats(**self._handle.stats())

    def close(self) -> None:
        """Ends the join, and frees what it holds."""
        self._handle.close()

    def __enter__(self) -> "Batches[Batch]":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
