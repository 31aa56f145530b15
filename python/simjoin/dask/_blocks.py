"""Stages each partition as a file, from which any worker can read it any number of times."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .. import _arrow
from .._engine import Options, shared_engine
from .._items import Bits, Sets, Strings, Vectors, packed_words, token_lists
from .._measures import Predicate
from ._bounds import Box, vector_features

Tokenize = Callable[[list[str]], Sets]
SET_BITS = np.array([byte.bit_count() for byte in range(256)], np.uint8)


@dataclass(frozen=True)
class Block:
    path: Path
    rows: int
    #: None if it can match nothing.
    box: Box | None = None
    #: What the engine needs to be the same in both blocks of a join.
    layout: str = ""
    first_id: int = 0

    def read(self, tokenize: Tokenize | None) -> object:
        if self.path.suffix == ".npy":
            return np.load(self.path)
        with pa.OSFile(str(self.path)) as file:
            column = pa.ipc.open_file(file).read_all().column(0)
        return tokenize(column.to_pylist()) if tokenize else column


@contextmanager
def replacing(path: Path, scratch: Path) -> Iterator[Path]:
    """A draft that becomes `path` once whole, so a task may die or run twice at any time."""
    draft = scratch / f"draft-{uuid.uuid4().hex}{path.suffix}"
    yield draft
    os.replace(draft, path)


def stage(partition: Any, path: Path, predicate: Predicate, tokenize: Tokenize | None) -> Block:
    """Validates a partition, so that skipping it can hide no error, and writes it to `path`."""
    partition = partition if hasattr(partition, "__len__") else list(partition)
    if len(partition) == 0:
        return Block(path, 0)
    kind, cpu = predicate.measure._items, shared_engine(Options("cpu"))
    try:
        if kind is Sets and not tokenize and _arrow.as_column(partition) is None:
            partition = token_lists(partition)
        items = (Strings if tokenize else kind)(partition)
        if tokenize:
            items = tokenize(_listed_texts(partition))
        cpu.self_join(items, predicate).plan()
        if len(items) != len(partition):
            raise ValueError(f"its {len(partition)} rows became {len(items)} items")
    except (TypeError, ValueError) as error:
        raised = TypeError if isinstance(error, TypeError) else ValueError
        raise raised(f"in partition {path.name}: {error}") from error
    if kind is Vectors:
        points = np.asarray(partition)
        features = vector_features(points, predicate)
        return _stage_array(points, path, features, f"{points.shape[1]} dimensions")
    if kind is Bits:
        words = packed_words(partition)
        layout = f"{words.shape[1]} words of {words.dtype}"
        return _stage_array(words, path, SET_BITS[words.view(np.uint8)].sum(axis=1), layout)
    return _stage_column(partition, path, kind is Strings, tokenize is not None)


def _listed_texts(partition: Any) -> list[str]:
    column = _arrow.as_column(partition)
    return list(partition if column is None else column.to_pylist())


def _stage_array(array: NDArray[Any], path: Path, features: NDArray[Any], layout: str) -> Block:
    path = path.with_suffix(".npy")
    with replacing(path, path.parent) as draft:
        np.save(draft, np.ascontiguousarray(array))
    return Block(path, len(array), Box.around(features), layout)


def _stage_column(partition: Any, path: Path, are_strings: bool, is_tokenized: bool) -> Block:
    column, layout = _arrow.as_column(partition), ""
    if column is None:
        column = pa.array(list(partition))
    if are_strings:
        sizes = pc.utf8_length(column.cast(pa.large_string())).to_numpy()
    elif is_tokenized:
        sizes = np.array([1, np.inf])
    else:
        sizes = np.array([len(set(tokens)) for tokens in column.to_pylist() if tokens])
        layout = "string tokens" if "string" in str(column.type) else "integer tokens"
    path, table = path.with_suffix(".arrow"), pa.table([column], ["items"])
    with replacing(path, path.parent) as draft, pa.ipc.new_file(str(draft), table.schema) as file:
        file.write_table(table)
    return Block(path, len(column), Box.around(sizes) if len(sizes) else None, layout)
