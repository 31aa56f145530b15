"""Stages each partition as a file, from which any worker can read it any number of times."""

import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import _native
from .._axes import Axes
from .._bits import packed_words
from .._containers import opened
from .._items import Bits, Sets, SparseVectors, Strings, Vectors
from .._measures import Predicate
from .._native import Texts
from .._numbers import Numbers, read
from .._operands import Terms, in_terms_of, vectors_in_terms_of
from .._sparse import CompressedRows, read_sparse
from .._texts import read_texts
from .._tokens import read_sets
from .._warnings import collecting

Tokenize = Callable[[list[str]], Sets | Strings]
#: The library's summary of a block, from which it bounds the pairs between two.
Extent = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Block:
    path: Path
    rows: int
    #: This is empty if the block can match nothing.
    extent: Extent = ()
    #: What the engine needs to be the same in both blocks of a join.
    layout: str = ""
    first_id: int = 0
    axes: Axes = Axes()
    #: The file holds only the texts that are present, so that no tokeniser sees a missing one.
    missing_texts: int = 0
    #: What the worker would have warned of, which only the client can show to the user.
    warnings: tuple[str, ...] = ()

    def read(self, tokenize: Tokenize | None) -> object:
        if self.path.suffix == ".npy":
            return np.load(self.path)
        if self.path.suffix == ".npz":
            with np.load(self.path) as parts:
                width = int(parts["width"])
                return CompressedRows(parts["offsets"], parts["columns"], parts["weights"], width)
        with pa.OSFile(str(self.path)) as file:
            column = pa.ipc.open_file(file).get_batch(0).column(0)
        if pa.types.is_large_list(column.type):
            return Sets.from_offsets(column.values, column.offsets)
        return tokenize(column.to_pylist()) if tokenize else column

    def global_ids(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """From the rows of what `read` returns to those of the whole collection."""
        if self.missing_texts:
            ids = np.asarray(np.load(_present_rows_path(self.path), mmap_mode="r")[ids])
        return ids + self.first_id


def _present_rows_path(path: Path) -> Path:
    return path.with_suffix(".rows.npy")


@contextmanager
def replacing(path: Path, scratch: Path) -> Iterator[Path]:
    """A draft that becomes `path` once whole, so a task may die or run twice at any time.

    The draft must be closed by then, because Windows does not rename an open file.
    """
    draft = scratch / f"draft-{uuid.uuid4().hex}{path.suffix}"
    yield draft
    os.replace(draft, path)


def stage(partition: Any, path: Path, predicate: Predicate, tokenize: Tokenize | None) -> Block:
    """Validates a partition, so that skipping it can hide no error, and writes it to `path`."""
    try:
        with collecting() as messages:
            block = _stage(opened(partition), path, predicate, tokenize)
    except (TypeError, ValueError) as error:
        raised = TypeError if isinstance(error, TypeError) else ValueError
        raise raised(f"in partition {path.name}: {error}") from error
    return replace(block, warnings=tuple(dict.fromkeys(messages)))


def _stage(partition: Any, path: Path, predicate: Predicate, tokenize: Tokenize | None) -> Block:
    partition = partition if hasattr(partition, "__len__") else list(partition)
    # A sparse matrix has a shape, but no length.
    if (partition.shape[0] if getattr(partition, "shape", ()) else len(partition)) == 0:
        return Block(path, 0)
    kind = predicate.measure._items
    if kind is Vectors:
        return _stage_vectors(partition, path, predicate)
    if kind is SparseVectors:
        return _stage_sparse(partition, path, predicate)
    if kind is Bits:
        return _stage_bits(partition, path, predicate)
    if kind is Sets and not tokenize:
        return _stage_sets(partition, path, predicate)
    return _stage_texts(partition, path, predicate, tokenize)


def _extent(items: object, predicate: Predicate) -> Extent:
    """Checks the items as a join would, and summarises them."""
    checked = in_terms_of(predicate.measure, items)
    return _native.extent(Terms.of(predicate, checked._axes).predicate, checked._handle)


def _stage_vectors(partition: Any, path: Path, predicate: Predicate) -> Block:
    given = read(partition, "the vectors")
    extent, points = _extent(given, predicate), vectors_in_terms_of(predicate.measure, given)
    unit = "" if points.axes.unit is None else f" in {points.axes.unit}"
    return _stage_array(points, path, extent, f"{points.values.shape[1]} dimensions{unit}")


def _stage_bits(partition: Any, path: Path, predicate: Predicate) -> Block:
    words = packed_words(partition)
    layout = f"{words.values.shape[1]} words of {words.values.dtype}"
    return _stage_array(words, path, _extent(words, predicate), layout)


def _stage_array(items: Numbers, path: Path, extent: Extent, layout: str) -> Block:
    path = path.with_suffix(".npy")
    _write_array(items.values, path)
    return Block(path, len(items.values), extent, layout, axes=items.axes)


def _stage_sparse(partition: Any, path: Path, predicate: Predicate) -> Block:
    rows, path = read_sparse(partition), path.with_suffix(".npz")
    extent = _extent(rows, predicate)
    with replacing(path, path.parent) as draft:
        np.savez(draft, **vars(rows))
    return Block(path, len(rows.offsets) - 1, extent, f"{rows.width} dimensions")


def _stage_sets(partition: Any, path: Path, predicate: Predicate) -> Block:
    rows, path = read_sets(partition), path.with_suffix(".arrow")
    extent = _extent(rows, predicate)
    if isinstance(rows.tokens, Texts):
        tokens, layout = pa.array(rows.tokens.to_list(), pa.large_string()), "string tokens"
    else:
        tokens, layout = pa.array(rows.tokens), "integer tokens"
    column = pa.LargeListArray.from_arrays(rows.offsets.view(np.int64), tokens)
    _write_column(column, path)
    return Block(path, len(column), extent, layout)


def _stage_texts(
    partition: Any, path: Path, predicate: Predicate, tokenize: Tokenize | None
) -> Block:
    texts, path = read_texts(partition), path.with_suffix(".arrow")
    present = np.delete(np.arange(len(texts), dtype=np.int64), texts.missing_rows())
    if len(present) == 0:
        return Block(path, len(texts))
    column = pa.array(texts.to_list(), pa.large_string())
    if len(present) < len(texts):
        column = column.take(present)
        _write_array(present, _present_rows_path(path))
    items = tokenize(column.to_pylist()) if tokenize else texts
    extent = _extent(items, predicate)
    if tokenize and len(items) != len(column):
        raise ValueError(f"its {len(column)} texts became {len(items)} items")
    _write_column(column, path)
    return Block(path, len(texts), extent, missing_texts=len(texts) - len(present))


def _write_array(array: NDArray[Any], path: Path) -> None:
    with replacing(path, path.parent) as draft:
        np.save(draft, np.ascontiguousarray(array))


def _write_column(column: pa.Array, path: Path) -> None:
    batch = pa.record_batch([column], ["items"])
    # Closing the writer does not close a file that it has opened by its name.
    with (
        replacing(path, path.parent) as draft,
        pa.OSFile(str(draft), "wb") as file,
        pa.ipc.new_file(file, batch.schema) as writer,
    ):
        writer.write_batch(batch)
