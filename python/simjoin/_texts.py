"""Reads texts from any container, and keeps the row of each missing one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._containers import Frame, is_missing, opened
from ._native import ArrowColumn, Texts
from ._warnings import warn


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    strip_punctuation: bool
    sort_tokens: bool


def read_texts(values: Any) -> Texts:
    if type(values) is list:
        return Texts.of_list(values, is_missing)
    if isinstance(values, Texts):
        return values
    source = opened(values)
    if isinstance(source, Frame):
        if len(source.columns) != 1:
            raise TypeError(
                f"strings must come in a flat collection, not a table of {len(source.columns)} "
                "columns; pass the one column to compare"
            )
        source = source.columns[0]
    if isinstance(source, ArrowColumn):
        return _of_arrow(source)
    if isinstance(source, str | bytes):
        raise TypeError(
            f"strings must come in a collection, not as one {type(source).__name__}; "
            "put it in a list"
        )
    if getattr(source, "ndim", 1) != 1:
        raise TypeError(f"strings must come in a flat collection, not a {type(source).__name__}")
    if isinstance(source, Mapping):
        warn("the strings are the keys of this mapping; pass its keys(), its values() or one entry")
    listed = source.tolist() if isinstance(source, np.ndarray) else source
    # A subclass may iterate in a way of its own.
    return Texts.of_list(listed if type(listed) is list else list(listed), is_missing)


def _of_arrow(column: ArrowColumn) -> Texts:
    if column.kind == "texts":
        return Texts.of_column(column)
    # The type of a column with no values is only its library's guess.
    if len(column.null_rows()) == len(column):
        return Texts.of_list([None] * len(column), is_missing)
    raise TypeError(f"the column must hold strings, not {column.type_name}")
