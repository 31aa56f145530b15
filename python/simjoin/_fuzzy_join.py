"""Joins two data frames. narwhals is imported only when that is asked for."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar, cast

from ._engine import Engine, Options, shared_engine
from ._measures import Predicate, checked

Table = TypeVar("Table")
Columns = str | Sequence[str]


def fuzzy_join(
    left: Table,
    right: object,
    predicate: Predicate,
    on: Columns,
    right_on: Columns | None = None,
    *,
    by: Columns | None = None,
    right_by: Columns | None = None,
    how: Literal["inner", "left"] = "inner",
    tokenize: Callable[[Any], object] | None = None,
    progress: bool = False,
    engine: Engine | None = None,
) -> Table:
    """Joins two tables of pandas, Polars or Arrow where the columns `on` match under `predicate`.

    The result is of `left`'s kind, and in its order. It has the left's columns, the right's, with
    `_right` where a name is taken, and `distance` or `similarity`.

    Args:
        on: Columns of text, which are joined with a space; coordinates; or one column of vectors,
            bits or lists of tokens.
        right_on: The same for `right`, where they differ.
        by: Columns in which two rows have to be equal. A missing value there matches nothing.
        right_by: The same for `right`, where they differ.
        how: With `left`, each left row that has no match is there too, with nulls on the right.
        tokenize: What to make of a column of texts, such as `functools.partial(Sets.qgrams, q=3)`
            or `partial(Strings, sort_tokens=True)`. Unless given, measures on sets compare words.
            `SparseCosine` takes the TF-IDF weights of those sets.
        progress: Whether to show a progress bar.
        engine: Unless given, one that the process shares.
    """
    try:
        from ._tables import Side, joined_table
    except ImportError as cause:
        raise ImportError("fuzzy_join needs narwhals: pip install 'simjoin[tables]'") from cause
    measure = checked(predicate).measure
    if how not in ("inner", "left"):
        raise ValueError(f"how must be 'inner' or 'left', not {how!r}")
    if by is None and right_by is not None:
        raise ValueError("right_by needs by")
    ours, theirs = Side.of(left, "left"), Side.of(right, "right")
    queries = ours.items(on, measure, tokenize)
    items = theirs.items(on if right_on is None else right_on, measure, tokenize)
    join = (engine or shared_engine(Options())).join(queries, items, predicate)
    if by is not None:
        join = join.by(*ours.keys_with(by, theirs, by if right_by is None else right_by))
    pairs = (join.progress_bar() if progress else join).pairs(distances=True)
    return cast(Table, joined_table(ours, theirs, pairs, keeps_unmatched=how == "left"))
