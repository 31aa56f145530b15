"""Validated inputs, which any number of joins can share."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrow, _checks, _native

Kind = TypeVar("Kind", bound="Items")


class Items:
    _handle: _native.Items
    #: Makes the same items from copies of the arrays that these may borrow.
    _from_copies: Callable[[], _native.Items] | None = None

    def __init__(self, values: Any, /) -> None:
        raise NotImplementedError

    @classmethod
    def _wrap(cls: type[Kind], native: _native.Items) -> Kind:
        items = cls.__new__(cls)
        items._handle = native
        return items

    def _borrow(self: Kind, make: Callable[..., _native.Items], *arrays: NDArray[Any]) -> Kind:
        self._handle = make(*arrays)
        self._from_copies = lambda: make(*(array.copy() for array in arrays))
        return self

    @classmethod
    def _of(cls, values: object, *, copy: bool = False) -> _native.Items:
        """What a join reads of `values`, which may be validated already."""
        if isinstance(values, Items) and not isinstance(values, cls):
            raise TypeError(f"this measure compares {cls.__name__}, not {type(values).__name__}")
        items = values if isinstance(values, cls) else cls(values)
        return items._from_copies() if copy and items._from_copies else items._handle

    def __len__(self) -> int:
        return len(self._handle)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} rows>"


class Vectors(Items):
    """Points, as the rows of a two-dimensional array of floats or integers.

    A C-contiguous array of floats or bytes is borrowed: do not write to it while this object,
    or a join of it, is in use.
    """

    def __init__(self, values: ArrayLike, /) -> None:
        array = _checks.numbers(values, "vectors")
        if array.ndim != 2:
            raise ValueError(f"vectors need the shape (rows, dimensions), not {array.shape}")
        flat = _checks.flat(array, np.uint8 if array.dtype == bool else None)
        dimensions = array.shape[1]
        if flat.dtype == np.float16:
            self._borrow(lambda it: _native.Items.half_vectors(it, dimensions), flat.view("u2"))
        elif flat.dtype.kind == "f" or flat.itemsize == 1:
            self._borrow(lambda it: _native.Items.vectors(it, dimensions), flat)
        else:
            self._handle = _native.Items.vectors(flat, dimensions)

    @property
    def dimensions(self) -> int:
        """The number of coordinates of each point."""
        return self._handle.width()


class Bits(Items):
    """Bit strings: one integer each, rows of integers, or rows of booleans.

    Integers are borrowed, as for `Vectors`. Both sides of a join need one size of integer.
    """

    def __init__(self, values: ArrayLike, /) -> None:
        words = packed_words(values)
        self._borrow(lambda it: _native.Items.bits(it.reshape(-1), it.shape[1]), words)

    @property
    def width(self) -> int:
        """The bits of each, padding included."""
        return self._handle.width()


def packed_words(values: ArrayLike) -> NDArray[Any]:
    """Bit strings as contiguous rows of unsigned integers."""
    array = _checks.numbers(values, "bit strings")
    if array.dtype.kind == "f":
        raise TypeError(
            f"bit strings must be integers or booleans, not {array.dtype}; "
            "give hashes of 64 bits as a uint64 array"
        )
    if array.ndim not in (1, 2):
        raise ValueError(f"bit strings need the shape (rows,) or (rows, words), not {array.shape}")
    rows = array[:, None] if array.ndim == 1 else array
    rows = np.packbits(rows, axis=1) if rows.dtype == bool else rows
    return _checks.flat(rows).view(f"u{rows.itemsize}").reshape(rows.shape)


class Strings(Items):
    """Strings, from any iterable of `str` or an Arrow array. Only short `str` are copied.

    They are compared as given: nothing is normalised, and case counts.
    """

    def __init__(self, values: Iterable[str], /) -> None:
        self._handle = _native.Items.strings(_texts(values))

    def __getitem__(self, row: int) -> str:
        return self._handle.string(range(len(self))[row]) or ""


class Sets(Items):
    """Sets of tokens, from an iterable of collections or an Arrow array of lists.

    The tokens are all strings, or all integers from 0 below 2³². Repeated ones count once.
    """

    def __init__(self, values: Iterable[Iterable[int] | Iterable[str]], /) -> None:
        if hasattr(values, "tocsr"):
            raise TypeError(
                "give a CSR matrix of indicators as Sets.from_offsets(m.indices, m.indptr)"
            )
        column = _arrow.as_column(values)
        if column is None:
            rows = token_lists(values)
            tokens: Any = tuple(chain.from_iterable(rows))
            lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        else:
            tokens, lengths = _arrow.lists(column)
        self._handle = Sets.from_offsets(tokens, np.append(0, lengths.cumsum()))._handle

    @staticmethod
    def from_offsets(tokens: Iterable[int] | Iterable[str], offsets: ArrayLike) -> "Sets":
        """Set `i` is `tokens[offsets[i]:offsets[i + 1]]`, as in a CSR matrix.

        Tokens of 32 bits and offsets of 64 are borrowed, as for `Vectors`.
        """
        ends = _checks.unsigned(offsets, "offsets", np.uint64)
        values: Any = _arrow.as_column(tokens)
        if values is not None:
            are_strings = "string" in str(values.type)
        else:
            values = tokens if isinstance(tokens, np.ndarray) else tuple(tokens)
            are_strings = len(values) > 0 and isinstance(values[0], str)
        if are_strings:
            return Sets._wrap(_native.Items.string_sets(_texts(values), ends))
        numbered = _checks.unsigned(values, "tokens", np.uint32)
        return Sets.__new__(Sets)._borrow(_native.Items.integer_sets, numbered, ends)

    @staticmethod
    def words(texts: Iterable[str]) -> "Sets":
        """What lies between white space in each text."""
        return Sets._wrap(_native.Items.words(_texts(texts)))

    @staticmethod
    def qgrams(texts: Iterable[str], q: int) -> "Sets":
        """Each run of `q` characters, with no padding. A shorter text is one token."""
        return Sets._wrap(_native.Items.qgrams(_texts(texts), _checks.whole(q, "q", least=1)))

    def tokenize(self, texts: Iterable[str]) -> "Sets":
        """Cuts more texts as these sets were cut, by `words` or `qgrams`."""
        return Sets._wrap(self._handle.tokenize(_texts(texts)))


def token_lists(sets: Iterable[Iterable[object]]) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for row in sets:
        if isinstance(row, str | bytes):
            raise TypeError(
                f"item {len(rows)} is a text, not a set; cut it with Sets.words or Sets.qgrams"
            )
        rows.append(tuple(row))
    return rows


def _texts(values: Iterable[str]) -> _native.Texts:
    # A table would yield the names of its columns.
    if isinstance(values, str | bytes) or getattr(values, "ndim", 1) != 1:
        raise TypeError(f"strings must come in a flat collection, not a {type(values).__name__}")
    column = _arrow.as_column(values)
    if column is not None:
        return _arrow.texts(column)
    listed = values.tolist() if isinstance(values, np.ndarray) else values
    # A subclass may iterate in a way of its own.
    return _native.Texts.of_list(listed if type(listed) is list else list(listed))
