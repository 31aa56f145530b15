"""Validated inputs, which any number of joins can share."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks, _native
from ._axes import Axes
from ._bits import packed_words
from ._numbers import Numbers, read
from ._sparse import read_sparse
from ._texts import TextOptions, read_texts
from ._tokens import TokenRows, read_sets, read_tokens

Kind = TypeVar("Kind", bound="Items")


class Items:
    _handle: _native.Items
    #: Makes the same items from copies of the arrays that these may borrow.
    _from_copies: Callable[[], _native.Items] | None = None
    _axes: Axes = Axes()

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
    def _of(cls: type[Kind], values: object) -> Kind:
        """Validates `values`, unless they are validated already."""
        if isinstance(values, Items) and not isinstance(values, cls):
            raise TypeError(f"this measure compares {cls.__name__}, not {type(values).__name__}")
        return values if isinstance(values, cls) else cls(values)

    def _copied(self) -> _native.Items:
        """The same items, which no later write to the caller's arrays can reach."""
        return self._from_copies() if self._from_copies else self._handle

    def __len__(self) -> int:
        return len(self._handle)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} rows>"


class Vectors(Items):
    """Points, as the rows of a matrix or a frame, or as a column of arrays or lists.

    A C-contiguous array of floats or bytes is borrowed: do not write to it while this object,
    or a join of it, is in use.
    """

    #: The values as given, if they have a unit, since each join may need them in another.
    _quantities: Numbers | None = None

    def __init__(self, values: object, /) -> None:
        given = read(values, "the vectors")
        array, self._axes = given.values, given.axes
        if array.ndim != 2:
            raise ValueError(f"vectors need the shape (rows, dimensions), not {array.shape}")
        if given.axes.unit is not None:
            self._quantities = given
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
    """Bit strings: one integer or `bytes` each, rows of integers, or rows of booleans.

    Integers are borrowed, as for `Vectors`. Both sides of a join need one size of integer.
    """

    def __init__(self, values: object, /) -> None:
        words = packed_words(values)
        self._axes = words.axes
        self._borrow(lambda it: _native.Items.bits(it.reshape(-1), it.shape[1]), words.values)

    @property
    def width(self) -> int:
        """The bits of each, padding included."""
        return self._handle.width()


class Strings(Items):
    """Strings, from any iterable of `str` or any column of text. Only short `str` are copied.

    Nothing is normalised, and case counts. A missing one, such as None or NaN, keeps its row and
    matches nothing. The options of a join's right side, or of an index, apply to its queries too.

    Args:
        strip_punctuation: Whether each run of punctuation, symbols and white space becomes one
            space, and none at either end.
        sort_tokens: Whether the words are sorted, with one space between them. Under `Indel`, that
            gives RapidFuzz's `token_sort_ratio`.
    """

    def __init__(
        self, values: object, /, *, strip_punctuation: bool = False, sort_tokens: bool = False
    ) -> None:
        options = TextOptions(strip_punctuation=strip_punctuation, sort_tokens=sort_tokens)
        self._handle = _native.Items.strings(read_texts(values), options)

    def __getitem__(self, row: int) -> str | None:
        """The string of that row, or None if it is missing."""
        return self._handle.string(range(len(self))[row])


class Sets(Items):
    """Sets of tokens, from an iterable or a column of collections, or from an indicator matrix.

    The tokens are all strings, or all integers from 0 below 2³². Repeated ones count once. A
    missing set is an empty one, and matches nothing.
    """

    def __init__(self, values: object, /) -> None:
        rows = read_sets(values)
        if isinstance(rows.tokens, _native.Texts):
            self._handle = _native.Items.string_sets(rows.tokens, rows.offsets)
        else:
            self._borrow(_native.Items.integer_sets, rows.tokens, rows.offsets)

    @staticmethod
    def from_offsets(tokens: Iterable[int] | Iterable[str], offsets: ArrayLike) -> "Sets":
        """Set `i` is `tokens[offsets[i]:offsets[i + 1]]`, as in a CSR matrix.

        Tokens of 32 bits and offsets of 64 are borrowed, as for `Vectors`.
        """
        ends = _checks.unsigned(offsets, "the offsets", np.uint64)
        return Sets(TokenRows(read_tokens(tokens), ends))

    @staticmethod
    def words(texts: Iterable[str | None], *, strip_punctuation: bool = False) -> "Sets":
        """What lies between white space in each text. The option is as for `Strings`."""
        options = TextOptions(strip_punctuation=strip_punctuation, sort_tokens=False)
        return Sets._wrap(_native.Items.words(read_texts(texts), options))

    @staticmethod
    def qgrams(
        texts: Iterable[str | None],
        q: int,
        *,
        strip_punctuation: bool = False,
        sort_tokens: bool = False,
    ) -> "Sets":
        """Each run of `q` characters, with no padding. A shorter text is one token.

        The options are as for `Strings`.
        """
        options = TextOptions(strip_punctuation=strip_punctuation, sort_tokens=sort_tokens)
        length = _checks.whole(q, "q", least=1)
        return Sets._wrap(_native.Items.qgrams(read_texts(texts), length, options))

    def tokenize(self, texts: Iterable[str | None]) -> "Sets":
        """Cuts more texts as these sets were cut, by `words` or `qgrams`."""
        return Sets._wrap(self._handle.tokenize(read_texts(texts)))


class SparseVectors(Items):
    """Weighted sparse rows, from any sparse matrix of SciPy's, or a dense one. They are copied.

    A row's columns may be unsorted, and the weights of a repeated one are added up. An empty row
    matches nothing.
    """

    def __init__(self, values: object, /) -> None:
        rows = read_sparse(values)
        self._handle = _native.Items.sparse(rows.offsets, rows.columns, rows.weights, rows.width)

    @staticmethod
    def tfidf(sets: object) -> "SparseVectors":
        """The TF-IDF weights of `Sets`, or of what that takes, with scikit-learn's defaults.

        Repeated tokens count. A join weighs its queries anew by the weights of its right side, and
        drops their other tokens. An index keeps its vocabulary and weights.
        """
        return SparseVectors._wrap(Sets._of(sets)._handle.tfidf())

    def tokenize(self, texts: Iterable[str | None]) -> "SparseVectors":
        """Cuts and weighs more texts, as was done for the `tfidf` of words or q-grams."""
        return SparseVectors._wrap(self._handle.tokenize(read_texts(texts)))

    @property
    def dimensions(self) -> int:
        """The number of columns."""
        return self._handle.width()
