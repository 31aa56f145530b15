"""Reads sets from rows of tokens, or from a matrix with a column for each token."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._checks import numbers, unsigned
from ._containers import Frame, is_missing, is_sparse, opened
from ._native import ArrowColumn, Texts
from ._texts import read_texts
from ._warnings import warn

PLAIN_ROWS = frozenset([list, tuple, set, frozenset])


@dataclass(frozen=True)
class TokenRows:
    """Sets that lie end to end: set `i` is `tokens[offsets[i]:offsets[i + 1]]`."""

    tokens: Texts | NDArray[np.uint32]
    offsets: NDArray[np.uint64]


def read_sets(values: Any) -> TokenRows:
    """A missing set becomes an empty one, which matches nothing."""
    if isinstance(values, TokenRows):
        return values
    source = opened(values)
    if is_sparse(source):
        return _of_sparse(source)
    if isinstance(source, Frame):
        return _of_frame(source)
    if isinstance(source, ArrowColumn):
        return _of_arrow(source)
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind not in "OSUT":
        return _of_matrix(numbers(source, "the sets"))
    return _of_collections(source)


def read_tokens(tokens: Any) -> Texts | NDArray[np.uint32]:
    """The tokens of all sets, end to end. An array of 32-bit integers is borrowed."""
    source = opened(tokens)
    if isinstance(source, ArrowColumn):
        are_texts = source.kind == "texts"
        source = source if len(source) else ()
    else:
        source = source if isinstance(source, np.ndarray) else tuple(source)
        are_texts = len(source) > 0 and isinstance(source[0], str)
    if are_texts:
        texts = read_texts(source)
        if missing := texts.missing_rows():
            raise ValueError(f"token {missing[0]} is missing; only a whole set may be")
        return texts
    return unsigned(source, "the tokens", np.uint32)


def _offsets(lengths: NDArray[Any]) -> NDArray[np.uint64]:
    return np.append(0, lengths.cumsum(dtype=np.int64)).view(np.uint64)


def _of_collections(sets: Iterable[Any]) -> TokenRows:
    rows: list[Any] = []
    for row in sets:
        if type(row) in PLAIN_ROWS:
            rows.append(tuple(row))
        elif isinstance(row, str | bytes):
            raise TypeError(
                f"item {len(rows)} is a text, not a set; cut it with Sets.words or Sets.qgrams"
            )
        elif is_missing(row):
            rows.append(())
        elif hasattr(row, "tolist") and getattr(row, "ndim", None) == 1:
            rows.append(row.tolist())
        elif isinstance(row, Iterable) or hasattr(row, "__getitem__") and not np.isscalar(row):
            rows.append(tuple(row))
        else:
            raise TypeError(f"item {len(rows)} is a {type(row).__name__}, not a set of tokens")
    tokens = tuple(chain.from_iterable(rows))
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    try:
        if tokens and not isinstance(tokens[0], str):
            return _of_numbers(numbers(tokens, "the tokens"), lengths)
        return TokenRows(read_tokens(tokens), _offsets(lengths))
    except (TypeError, ValueError):
        _refuse_missing_tokens([at for at, it in enumerate(tokens) if is_missing(it)], lengths)
        raise


def _of_arrow(column: ArrowColumn) -> TokenRows:
    if column.kind != "lists":
        # The type of a column with no values is only its library's guess.
        if len(column.null_rows()) == len(column):
            return _of_collections([()] * len(column))
        remedy = "; cut texts with Sets.words or Sets.qgrams" if column.kind == "texts" else ""
        raise TypeError(f"the column must hold lists of tokens, not {column.type_name}{remedy}")
    tokens, lengths = column.flatten()
    _refuse_missing_tokens(tokens.null_rows(), lengths)
    if tokens.kind == "numbers":
        return _of_numbers(tokens.numbers(), lengths)
    return TokenRows(read_tokens(tokens), _offsets(lengths))


def _refuse_missing_tokens(places: Sequence[int] | NDArray[Any], lengths: NDArray[Any]) -> None:
    if len(places):
        row = lengths.cumsum().searchsorted(int(places[0]), side="right")
        raise ValueError(
            f"row {row} has a missing token; only a whole set may be missing"
        ) from None


def _of_numbers(values: NDArray[Any], lengths: NDArray[np.int64]) -> TokenRows:
    """Rows of numbers, which may be the rows of an indicator matrix if they have one length."""
    width = int(lengths.max(initial=0))
    if values.ndim == 1 and width and _is_binary(values):
        if values.dtype.kind in "bf" and np.all((lengths == width) | (lengths == 0)):
            members = values.reshape(-1, width).astype(bool)
            sizes = np.zeros_like(lengths)
            sizes[lengths > 0] = members.sum(axis=1)
            return TokenRows(members.nonzero()[1].astype(np.uint32), _offsets(sizes))
        # Three entries from 0 and 1 must repeat a token, which a list of tokens seldom does.
        if width > 2 and np.all((lengths == width) | (lengths == 0)):
            _warn_of_indicators()
    return TokenRows(unsigned(values, "the tokens", np.uint32), _offsets(lengths))


def _of_matrix(matrix: NDArray[Any]) -> TokenRows:
    # Rows of two tokens are common as lists, but as an array they may well be indicators.
    if matrix.shape[1] == 2 and matrix.size and matrix.dtype.kind in "iu" and _is_binary(matrix):
        _warn_of_indicators()
    # Only `Sets.from_offsets` borrows an array that its owner can write to.
    values = matrix.flatten() if matrix.dtype.kind in "iu" else matrix.ravel()
    return _of_numbers(values, np.full(len(matrix), matrix.shape[1], np.int64))


def _is_binary(values: NDArray[Any]) -> bool:
    """The first values clear ordinary tokens, so that they cost no pass over the whole."""
    if values.dtype == bool:
        return True
    return all(np.all((part == 0) | (part == 1)) for part in (values[:64], values))


def _warn_of_indicators() -> None:
    """Integers stay tokens, since a reading that changed with the values would differ by batch."""
    warn(
        "these rows hold only 0 and 1, and are read as lists of the tokens 0 and 1; if they are "
        "an indicator matrix, with a column for each token, pass it as booleans: "
        "`np.asarray(matrix, bool)`"
    )


def _of_sparse(matrix: Any) -> TokenRows:
    if matrix.ndim != 2:
        raise ValueError(f"a sparse matrix of sets needs two axes, not the shape {matrix.shape}")
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if np.isnan(rows.data).any():
        row = rows.indptr.searchsorted(np.isnan(rows.data).argmax(), side="right") - 1
        raise ValueError(f"row {row} of the sets has a NaN")
    if not _is_binary(rows.data):
        warn(
            "the sparse matrix holds values other than 0 and 1, and sets have no weights, so each "
            "is read as 1; pass `matrix != 0` if that is meant"
        )
    return TokenRows(unsigned(rows.indices, "the tokens", np.uint32), rows.indptr.astype(np.uint64))


def _of_frame(frame: Frame) -> TokenRows:
    """The tokens of an indicator frame are its columns' names, so two frames need not align."""
    if len(frame.columns) == 1 and not _holds_numbers(frame.columns[0]):
        return read_sets(frame.columns[0])
    remedy = "pass the one column that holds the sets, or `to_numpy()` if each cell is a token"
    try:
        matrix = numbers(frame, "the sets")
    except TypeError as cause:
        raise TypeError(f"a table of sets must hold only 0 and 1; {remedy}") from cause
    if not _is_binary(matrix):
        row = np.argwhere((matrix != 0) & (matrix != 1))[0, 0]
        raise ValueError(
            f"a table of sets must hold only 0 and 1, and row {row} does not; {remedy}"
        )
    names = _as_tokens(frame.names)
    tokens = names[matrix.nonzero()[1]]
    return TokenRows(read_tokens(tokens), _offsets(np.count_nonzero(matrix, axis=1)))


def _holds_numbers(column: Any) -> bool:
    if isinstance(column, ArrowColumn):
        return column.kind == "numbers"
    return isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf"


def _as_tokens(names: Sequence[Hashable]) -> NDArray[Any]:
    if all(isinstance(name, int) and 0 <= name < 2**32 for name in names):
        return np.array(names, np.uint32)
    return np.array([str(name) for name in names], object)
