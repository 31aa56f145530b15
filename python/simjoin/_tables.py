"""The data frames of a fuzzy join, through narwhals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ._items import Sets, SparseVectors, Strings
from ._measures import Measure
from ._results import Pairs

TEXTS = (nw.String, nw.Categorical, nw.Enum)
# No text holds the unit separator.
KEY_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Side:
    frame: nw.DataFrame[Any]
    name: str

    @staticmethod
    def of(table: Any, name: str) -> "Side":
        frame = nw.from_native(table, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            raise TypeError(
                f"{name} must be a table of pandas, Polars or Arrow, not {type(table).__name__}; "
                "collect a lazy one first"
            )
        if frame.implementation.is_pyarrow():
            frame = nw.from_native(_without_views(table), eager_only=True)
        return Side(nw.maybe_reset_index(frame), name)

    def items(
        self,
        columns: str | Sequence[str],
        measure: Measure,
        tokenize: Callable[[Any], object] | None,
    ) -> object:
        """What the `measure` compares of these columns."""
        names = self._known(columns)
        if measure._items not in (Strings, Sets, SparseVectors):
            if tokenize is not None:
                raise ValueError(f"the measure {measure.name} compares no texts to tokenize")
            return self.frame[:, names].to_native()
        column = self.frame.get_column(names[0]) if len(names) == 1 else self._joined_texts(names)
        if tokenize is None and measure._items is not Strings:
            tokenize = Sets.words if _holds_texts(column) else Sets
        items = column.to_native() if tokenize is None else tokenize(column.to_native())
        is_unweighted = measure._items is SparseVectors and isinstance(items, Sets)
        return SparseVectors.tfidf(items) if is_unweighted else items

    def keys_with(
        self, columns: str | Sequence[str], other: "Side", other_columns: str | Sequence[str]
    ) -> list[object]:
        """The keys of this side and of the `other`."""
        sides = [
            [side.frame.get_column(name) for name in side._known(names)]
            for side, names in [(self, columns), (other, other_columns)]
        ]
        if len(sides[0]) != len(sides[1]):
            raise ValueError("by and right_by need equally many columns")
        for ours, theirs in zip(*sides, strict=True):
            if len({_kind(ours), _kind(theirs)} - {None}) > 1:
                raise TypeError(
                    f"the keys {ours.name!r} are of the type {ours.dtype}, and the right's "
                    f"{theirs.name!r} of {theirs.dtype}; cast one side"
                )
        is_plain = all(len(side) == 1 and _kind(side[0]) in ("texts", "numbers") for side in sides)
        return [(side[0] if is_plain else _combined_keys(side)).to_native() for side in sides]

    def _known(self, columns: str | Sequence[str]) -> list[str]:
        names = list(columns) if isinstance(columns, list | tuple) else [columns]
        if not names:
            raise ValueError(f"name at least one column of the {self.name} table")
        for name in names:
            if name not in self.frame.columns:
                raise ValueError(
                    f"the {self.name} table has no column {name!r}; it has {self.frame.columns}"
                )
        return names  # type: ignore[return-value]

    def _joined_texts(self, names: list[str]) -> nw.Series[Any]:
        """Leaves out the cells that are missing. A row of nothing else is missing."""
        for column in map(self.frame.get_column, names):
            if _kind(column) not in ("texts", None) and not column.dtype.is_integer():
                raise TypeError(f"the column {column.name!r} must hold texts, not {column.dtype}")
        texts = nw.concat_str([nw.col(name) for name in names], separator=" ", ignore_nulls=True)
        is_missing = nw.all_horizontal([nw.col(it).is_null() for it in names], ignore_nulls=False)
        return self.frame.select(texts=nw.when(~is_missing).then(texts)).get_column("texts")


def _without_views(table: Any) -> Any:
    """pyarrow cannot gather the rows of views, in which Polars exports texts and bytes."""
    import pyarrow as pa

    plain_types = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}

    def plain(field: Any) -> Any:
        kind = field.type
        if pa.types.is_struct(kind):
            kind = pa.struct(map(plain, kind))
        elif pa.types.is_large_list(kind):
            kind = pa.large_list(plain(kind.value_field))
        elif pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
            kind = pa.list_(plain(kind.value_field), getattr(kind, "list_size", -1))
        elif pa.types.is_dictionary(kind):
            values = plain_types.get(kind.value_type, kind.value_type)
            kind = pa.dictionary(kind.index_type, values, kind.ordered)
        return field.with_type(next((to for of, to in plain_types.items() if of == kind), kind))

    return table.cast(pa.schema(map(plain, table.schema), table.schema.metadata))


def _holds_texts(column: nw.Series[Any]) -> bool:
    return _kind(column) in ("texts", None)


def _kind(column: nw.Series[Any]) -> object:
    """Equal for columns that can be compared. The type of one with no values is only a guess."""
    if column.null_count() == len(column):
        return None
    if column.dtype.is_numeric() and not column.dtype.is_decimal():
        return "numbers"
    if column.dtype in TEXTS:
        return "texts" if isinstance(column.drop_nulls()[0], str) else "numbers"
    return str(column.dtype)


def _combined_keys(columns: list[nw.Series[Any]]) -> nw.Series[Any]:
    """A text for each row, which is missing if any of its cells is."""
    cells = {f"key {number}": column for number, column in enumerate(columns)}
    parts, gaps = [], []
    for name, column in cells.items():
        if column.dtype.is_nested():
            raise TypeError(f"the keys {column.name!r} hold {column.dtype}, and a key is one value")
        part = nw.col(name)
        if column.dtype.is_float():
            cells[name] = column = column.fill_nan(None)
            if (column.drop_nulls() != column.drop_nulls().round()).any():
                raise TypeError(
                    f"the keys {column.name!r} hold fractions; round them, or cast them"
                )
            part = part.fill_null(0).cast(nw.Int64)
        parts.append(part)
        gaps.append(nw.col(name).is_null())
    is_missing = nw.any_horizontal(gaps, ignore_nulls=False)
    key = nw.when(~is_missing).then(nw.concat_str(parts, separator=KEY_SEPARATOR))
    return nw.from_dict(cells, backend=columns[0].implementation).select(key=key).get_column("key")


def joined_table(left: Side, right: Side, pairs: Pairs, *, keeps_unmatched: bool) -> object:
    """The rows of both sides for each of the sorted `pairs`."""
    assert pairs.distances is not None
    ours, theirs, backend = left.frame, right.frame, left.frame.implementation
    if theirs.implementation != backend:
        theirs = nw.from_arrow(theirs.to_arrow(), backend=backend)
    values_name = "similarity" if pairs._is_similarity else "distance"
    taken = [*ours.columns, *theirs.columns]
    renamed = {it: _unused(it, taken) for it in theirs.columns if it in ours.columns}
    values = nw.from_dict({_unused(values_name, taken, "_match"): pairs.distances}, backend=backend)
    theirs, left_ids, right_ids = theirs.rename(renamed), pairs.left, pairs.right
    is_unmatched = np.full(len(ours), keeps_unmatched)
    is_unmatched[left_ids] = False
    if is_unmatched.any():
        unmatched = np.flatnonzero(is_unmatched)
        places = left_ids.searchsorted(unmatched)
        values = _with_row_of_nulls(values)[np.insert(np.arange(len(values)), places, len(values))]
        left_ids = np.insert(left_ids, places, unmatched)
        right_ids = np.insert(right_ids, places, len(theirs))
        theirs = _with_row_of_nulls(theirs)
    parts = [nw.maybe_reset_index(it) for it in (ours[left_ids], theirs[right_ids], values)]
    return nw.concat(parts, how="horizontal").to_native()


def _unused(name: str, taken: list[str], suffix: str = "_right") -> str:
    """A name that is not `taken` yet, and then is."""
    while name in taken:
        name = f"{name}{suffix}"
    taken.append(name)
    return name


def _with_row_of_nulls(frame: nw.DataFrame[Any]) -> nw.DataFrame[Any]:
    spare = _unused("row", list(frame.columns))
    row = nw.from_dict({spare: [0]}, backend=frame.implementation)
    return nw.concat([frame, row], how="diagonal").drop(spare)
