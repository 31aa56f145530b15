"""What workers run. Each task reads files and writes one, so it can be repeated."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import get_worker
from numpy.typing import NDArray

from .._engine import Options, shared_engine
from .._join import Join
from .._measures import Predicate
from .._results import Pairs
from ._blocks import Block, Tokenize, replacing


@dataclass(frozen=True)
class Job:
    predicate: Predicate
    distances: bool
    tokenize: Tokenize | None
    scratch: Path
    #: By the worker's name, which a restart keeps.
    devices: dict[Hashable, str]
    other_workers_device: str

    def join(self, left: Block, right: Block) -> Join:
        device = self.devices.get(get_worker().name, self.other_workers_device)
        engine, items = shared_engine(Options(device)), right.read(self.tokenize)
        if left.path == right.path:
            return engine.self_join(items, self.predicate)
        return engine.join(left.read(self.tokenize), items, self.predicate)

    @property
    def sign(self) -> float:
        """What turns a distance or a similarity into a cost, of which the lowest is the best."""
        return -1.0 if self.predicate.is_similarity else 1.0

    @property
    def schema(self) -> pa.Schema:
        ids = [("left", pa.int64()), ("right", pa.int64())]
        name = "similarity" if self.predicate.is_similarity else "distance"
        return pa.schema([*ids, (name, pa.float64())] if self.distances else ids)

    def write(self, tables: Iterable[pa.Table], path: Path) -> int:
        """Counts the rows, and leaves no file if there are none."""
        rows = 0
        with replacing(path, self.scratch) as draft, pq.ParquetWriter(draft, self.schema) as file:
            for table in filter(len, tables):
                file.write_table(table)
                rows += len(table)
        if rows == 0:
            path.unlink(missing_ok=True)
        return rows


@dataclass(frozen=True)
class Outcome:
    pairs: int
    devices: frozenset[str] = frozenset()
    #: No pair that costs more can be among the nearest of any of the left block's rows.
    reach: float = np.inf


def global_columns(pairs: Pairs, left: Block, right: Block) -> list[NDArray[np.generic]]:
    ids = [left.global_ids(pairs.left), right.global_ids(pairs.right)]
    return [*ids] if pairs.distances is None else [*ids, pairs.distances]


def join_within(job: Job, left: Block, right: Block, path: Path) -> Outcome:
    with job.join(left, right).batches(distances=job.distances) as batches:
        tables = (pa.table(global_columns(it, left, right), schema=job.schema) for it in batches)
        return Outcome(job.write(tables, path), frozenset([batches.stats.device]))


def join_nearest(job: Job, left: Block, right: Block, path: Path) -> Outcome:
    """Writes the best that `right` has for each row, to be merged."""
    pairs = job.join(left, right).pairs(distances=True)
    assert pairs.distances is not None and job.predicate.k is not None
    with replacing(path, job.scratch) as draft:
        np.savez(draft, *global_columns(pairs, left, right))
    are_rows_full = len(pairs) == (left.rows - left.missing_texts) * job.predicate.k
    reach = float((job.sign * pairs.distances).max()) if are_rows_full else np.inf
    return Outcome(0, frozenset([pairs.stats.device]), reach)


def merge_nearest(job: Job, parts: list[Path], path: Path) -> Outcome:
    """Keeps each row's k best by (cost, id), with one part in memory at a time."""
    assert job.predicate.k is not None
    best = [np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float64)]
    for part in parts:
        with np.load(part) as file:
            left, right, values = (np.append(it, file[f"arr_{at}"]) for at, it in enumerate(best))
        order = np.lexsort((right, job.sign * values, left))
        rows = left[order]
        kept = order[np.arange(len(rows)) - rows.searchsorted(rows) < job.predicate.k]
        best = [left[kept], right[kept], values[kept]]
    return Outcome(job.write([pa.table(best[: len(job.schema)], schema=job.schema)], path))
