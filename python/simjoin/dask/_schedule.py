"""Runs a distributed join from the client, which holds only a summary of each block."""

import os
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import dask
import pyarrow.parquet as pq
from distributed import Client, LocalCluster, Worker

from .. import _native
from .._axes import Axes, check_same_order
from .._items import Sets, Strings
from .._measures import Predicate, checked
from .._operands import Terms
from .._warnings import collecting, warn
from ._blocks import Block, Tokenize, stage
from ._tasks import Job, Outcome, join_nearest, join_within, merge_nearest


@dataclass(frozen=True, kw_only=True)
class Result:
    """A finished join."""

    #: The folder of Parquet files.
    path: Path
    #: The rows of all of them.
    count: int
    #: Pairs of blocks that were joined.
    block_pairs: int
    #: Pairs of blocks that lay too far apart to hold a match.
    skipped_block_pairs: int
    #: The names of the adapters that ran a block, and `cpu`.
    devices: frozenset[str]


def self_join(
    items: object,
    predicate: Predicate,
    out: str | os.PathLike[str],
    *,
    distances: bool = False,
    tokenize: Tokenize | None = None,
    client: Client | None = None,
    device: str | Sequence[str] = "auto",
) -> Result:
    """Joins a partitioned collection with itself. The arguments are those of `join`."""
    return _run([items], predicate, Path(out), distances, tokenize, client, device)


def join(
    left: object,
    right: object,
    predicate: Predicate,
    out: str | os.PathLike[str],
    *,
    distances: bool = False,
    tokenize: Tokenize | None = None,
    client: Client | None = None,
    device: str | Sequence[str] = "auto",
) -> Result:
    """Joins each of `left` with each of `right`. An id counts the rows of all earlier partitions.

    Args:
        left, right: A Dask array, bag, series or data frame, or a list of partitions, each of
            which may be delayed or a future. Sparse vectors come as a list of matrices.
        predicate: Any but one with a radius for each query.
        out: A new folder that all workers can reach. It appears whole or not at all.
        distances: Whether to add the column `distance` or `similarity` to `left` and `right`.
        tokenize: Cuts a list of texts into sets, as `Sets.words` does; or makes `Strings` of
            them, with options.
        client: Unless given, a `LocalCluster` runs for as long as the join.
        device: That of every worker; or several, which are dealt to the workers of each host.
    """
    return _run([left, right], predicate, Path(out), distances, tokenize, client, device)


def _run(
    sides: list[object],
    predicate: Predicate,
    out: Path,
    distances: bool,
    tokenize: Tokenize | None,
    client: Client | None,
    device: str | Sequence[str],
) -> Result:
    if checked(predicate).radii is not None:
        raise ValueError("a distributed join cannot have a radius for each query")
    if tokenize is not None and predicate.measure._items not in (Sets, Strings):
        name = predicate.measure.name
        raise ValueError(f"tokenize makes sets or strings, which {name} does not compare")
    devices = [device] if isinstance(device, str) else list(device)
    if not devices:
        raise ValueError("the list of devices is empty")
    partitions, out = [_partitions(side) for side in sides], out.resolve()
    with _scratch_for(out) as scratch, ExitStack() as owned:
        if client is None:
            cluster = owned.enter_context(_local_cluster(len(devices)))
            client = owned.enter_context(Client(cluster, set_as_default=False))
        job = Job(predicate, distances, tokenize, scratch, _deal(client, devices), devices[0])
        schedule = _Schedule(client, job, partitions)
        outcomes = schedule.join_nearest() if predicate.k else schedule.join_within()
        pairs = sum(outcome.pairs for outcome in outcomes)
        if pairs == 0:
            pq.write_table(job.schema.empty_table(), schedule.parts / "part-empty.parquet")
        if out.exists():
            out.rmdir()
        schedule.parts.rename(out)
    joined = sum(1 for outcome in outcomes if outcome.devices)
    return Result(
        path=out,
        count=pairs,
        block_pairs=joined,
        skipped_block_pairs=schedule.possible_block_pairs - joined,
        devices=frozenset().union(*(outcome.devices for outcome in outcomes)),
    )


def _local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers,
        # One engine fills a GPU or all cores; the second thread reads and writes meanwhile.
        threads_per_worker=2,
        # Dask's status pages would otherwise listen on every interface.
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def _partitions(collection: Any) -> list[object]:
    if isinstance(collection, list | tuple):
        return list(collection)
    if not hasattr(collection, "to_delayed"):
        kind = type(collection).__name__
        raise TypeError(f"expected a Dask collection or a list of partitions, not {kind}")
    if hasattr(collection, "rechunk"):
        whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
        return list(whole_rows.to_delayed().ravel())
    return list(collection.to_delayed())


@contextmanager
def _scratch_for(out: Path) -> Iterator[Path]:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise FileExistsError(f"{out} exists, and is not an empty folder")
    out.parent.mkdir(parents=True, exist_ok=True)
    scratch = out.with_name(f".{out.name}-{uuid.uuid4().hex}")
    scratch.mkdir()
    try:
        yield scratch
    finally:
        # After a failure some tasks may still run; under another name it gets no more files.
        shutil.rmtree(scratch.rename(f"{scratch}-done"), ignore_errors=True)


def _identify(dask_worker: Worker) -> tuple[str, Hashable]:
    return dask_worker.ip, dask_worker.name


def _deal(client: Client, devices: list[str]) -> dict[Hashable, str]:
    dealt: dict[Hashable, str] = {}
    if len(devices) > 1:
        client.wait_for_workers(1)
        seen: Counter[str] = Counter()
        for host, name in sorted(client.run(_identify).values(), key=str):
            dealt[name] = devices[seen[host] % len(devices)]
            seen[host] += 1
    return dealt


class _Schedule:
    def __init__(self, client: Client, job: Job, sides: list[list[object]]) -> None:
        self.client, self.job, self.parts = client, job, job.scratch / "parts"
        self.parts.mkdir()
        blocks = [self._stage(*side) for side in zip(sides, ("left", "right"), strict=False)]
        self.left, self.right = blocks[0], blocks[-1]
        layouts = sorted({block.layout for block in self.left + self.right})
        if len(layouts) > 1:
            raise ValueError(f"the partitions differ: they have {' and '.join(layouts)}")
        self._settle_terms()
        self.is_symmetric = len(sides) == 1 and job.predicate.k is None
        self.possible_block_pairs = sum(len(self._partners(at)) for at in range(len(self.left)))

    def join_within(self) -> list[Outcome]:
        near = [(i, j) for i in range(len(self.left)) for _, j in self._near(i)]
        return self._join(join_within, near, partial(_part, self.parts, ".parquet"))

    def join_nearest(self) -> list[Outcome]:
        """Joins each left block with its nearest, and then with those that may hold better."""
        part = partial(_part, self.job.scratch, ".npz")
        near = {i: blocks for i in range(len(self.left)) if (blocks := self._near(i))}
        first = [(i, blocks[0][1]) for i, blocks in near.items()]
        outcomes = self._join(join_nearest, first, part)
        others = {
            i: [j for cost, j in near[i][1:] if cost <= outcome.reach]
            for i, outcome in zip(near, outcomes, strict=True)
        }
        outcomes += self._join(join_nearest, [(i, j) for i in others for j in others[i]], part)
        merges = [
            ([part(i, j) for j in (nearest, *others[i])], _part(self.parts, ".parquet", i))
            for i, nearest in first
        ]
        return outcomes + self._compute(merge_nearest, merges)

    def _settle_terms(self) -> None:
        """Checks the blocks' columns against each other, and gives the predicate their unit."""
        blocks = self.right + self.left
        named = [block.axes for block in blocks if block.axes.names]
        for axes in {axes.names: axes for axes in named}.values():
            check_same_order(axes, named[0])
        # The workers have met the same doubts about the predicate, and `_stage` has issued those.
        with collecting():
            terms = Terms.of(self.job.predicate, blocks[0].axes if blocks else Axes())
        # The staged files hold plain numbers, so the tasks get a predicate of plain numbers too.
        plain = replace(terms.predicate, _unit=None, _period_unit=None)
        self.job = replace(self.job, predicate=plain)

    def _stage(self, partitions: list[object], side: str) -> list[Block]:
        """The blocks that can match, each with the id of its first row."""
        job, blocks, first_id = self.job, [], 0
        task = dask.delayed(partial(stage, predicate=job.predicate, tokenize=job.tokenize))
        # Dask would otherwise search each item of a plain list for tasks.
        tasks = [
            task(dask.delayed(it, traverse=False), job.scratch / f"{side}-{at}")
            for at, it in enumerate(partitions)
        ]
        for block in self._gather(self.client.compute(tasks)):
            blocks.append(replace(block, first_id=first_id))
            first_id += block.rows
        for message in dict.fromkeys(it for block in blocks for it in block.warnings):
            warn(message)
        return [block for block in blocks if block.extent]

    def _partners(self, i: int) -> range:
        return range(i if self.is_symmetric else 0, len(self.right))

    def _near(self, i: int) -> list[tuple[float, int]]:
        """The right blocks within the threshold of a left one, from the lowest cost up."""
        left, partners = self.left[i], self._partners(i)
        extents = [self.right[j].extent for j in partners]
        bounds = _native.best_between(self.job.predicate, left.extent, extents)
        bounded = zip(bounds, partners, strict=True)
        near = [(self.job.sign * best, j) for best, j in bounded if best is not None]
        # Of blocks that touch, a block's own is the likeliest to hold its nearest.
        return sorted(near, key=lambda it: (it[0], self.right[it[1]] is not left))

    def _join(
        self, task: Callable[..., Outcome], pairs: list[tuple[int, int]], part: Callable[..., Path]
    ) -> list[Outcome]:
        return self._compute(task, [(self.left[i], self.right[j], part(i, j)) for i, j in pairs])

    def _compute(
        self, task: Callable[..., Outcome], arguments: Sequence[tuple[object, ...]]
    ) -> list[Outcome]:
        if not arguments:
            return []
        columns = zip(*arguments, strict=True)
        return self._gather(self.client.map(partial(task, self.job), *columns, pure=False))

    def _gather(self, futures: list[Any]) -> list[Any]:
        try:
            return list(self.client.gather(futures))
        except BaseException:
            self.client.cancel(futures)
            raise


def _part(folder: Path, suffix: str, *blocks: int) -> Path:
    return folder / f"part-{'-'.join(f'{block:06}' for block in blocks)}{suffix}"
