"""A missing text or set keeps its row number, and matches nothing."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import simjoin
from oracle import listed
from simjoin import Jaccard, Levenshtein, Sets, Strings

MARKS = [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"), np.ma.masked]
# The empty text is a text, and lies one edit from "a".
TEXTS = [None, "a", "", None, "ab"]
SETS = [None, [1, 2], [], None, [2]]


def marked(items, mark):
    return [mark if item is None else item for item in items]


def test_every_mark_of_a_missing_text_is_known(engine):
    forms = [marked(TEXTS, mark) for mark in MARKS] + [list(pa.array(TEXTS))[:1] + TEXTS[1:]]
    forms += [pd.Series(TEXTS, dtype=it) for it in (object, "str", "string[python]", "category")]
    forms += [pl.Series(TEXTS), pl.Series(TEXTS, dtype=pl.Categorical), pa.array(TEXTS)]
    forms += [pa.chunked_array([TEXTS[:2], TEXTS[2:]]), pa.array(["z", *TEXTS])[1:]]
    forms += [pa.array(TEXTS).dictionary_encode(it) for it in ("mask", "encode")]
    forms += [np.ma.masked_equal(marked(TEXTS, "b"), "b")]
    forms += [np.array(TEXTS, np.dtypes.StringDType(na_object=None))]
    for form in forms:
        assert list(Strings(form)) == TEXTS
        assert listed(engine.self_join(form, Levenshtein.within(1))) == [(1, 2, 1), (1, 4, 1)]


def test_every_mark_of_a_missing_set_is_known(engine):
    forms = [marked(SETS, mark) for mark in MARKS]
    forms += [pd.Series(SETS), pl.Series(SETS), pa.array(SETS)]
    # The null rows of these two lie over values, which must not count.
    are_null = pa.array([True, False, False, True, False])
    forms += [pa.ListArray.from_arrays([0, 1, 3, 3, 4, 5], [2, 1, 2, 2, 2], mask=are_null)]
    forms += [pa.FixedSizeListArray.from_arrays([2, 2, 1, 2, 7, 8] + [2] * 4, 2, mask=are_null)]
    forms += [
        Sets.words([None, "a b", "", np.nan, "b"]),
        Sets.qgrams(pl.Series(TEXTS[::-1])[::-1], 1),
    ]
    for form in forms:
        assert listed(engine.self_join(form, Jaccard.at_least(0.1))) == [(1, 4, 0.5)]


@pytest.mark.parametrize(
    "nothing",
    [[None] * 2, pd.Series([np.nan] * 2), pl.Series([None] * 2), pa.nulls(2), pa.nulls(2, "f8")],
)
def test_a_column_of_nothing_but_gaps_may_have_any_type(engine, nothing):
    for other, predicate in [([""], Levenshtein.nearest(1)), ([[1]], Jaccard.at_least(0.1))]:
        assert engine.join(nothing, other, predicate).counts().values.tolist() == [0, 0]
        assert engine.join(other, nothing, predicate).count() == 0


def test_a_polars_column_of_empty_sets_has_no_type_of_token(engine):
    join = engine.join(pl.Series([[], None]), [["a"]], Jaccard.at_least(0.1))
    assert join.counts().values.tolist() == [0, 0]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize(
    ("items", "predicate", "rows"),
    [
        (TEXTS, Levenshtein.within(1), [[], [2, 4], [1], [], [1]]),
        (SETS, Jaccard.at_least(0.5), [[], [4], [], [], [1]]),
    ],
)
def test_every_output_keeps_the_row_numbers(device, items, predicate, rows):
    join = simjoin.Engine(device).self_join(items, predicate)
    pairs = sum(map(len, rows)) // 2
    assert [join.neighbors().row(at).tolist() for at in range(5)] == rows
    assert [it.row(at).tolist() for it in join.neighbor_batches() for at in it.rows] == rows
    assert join.counts().values.tolist() == list(map(len, rows))
    assert join.count() == sum(map(len, join.batches())) == pairs
    assert join.count_at([predicate.threshold]).values.tolist() == [pairs]
    assert join.groups().labels.tolist() == [min([at, *row]) for at, row in enumerate(rows)]
    assert join.dbscan(2).labels.tolist() == [0 if row else -1 for row in rows]


def test_the_best_never_include_a_missing_text(engine):
    nearest = engine.join([None, ""], TEXTS, Levenshtein.nearest(9))
    assert listed(nearest) == [(1, 2, 0), (1, 1, 1), (1, 4, 2)]
    most_similar = engine.self_join(TEXTS, Levenshtein.most_similar(1))
    assert listed(most_similar) == [(1, 4, 0.5), (2, 1, 0), (4, 1, 0.5)]


def test_an_index_keeps_its_gaps_in_files_and_pickles(engine, tmp_path):
    index = engine.index(TEXTS, Levenshtein.within(1))
    index.save(tmp_path / "index")
    for copy in (index, engine.load_index(tmp_path / "index"), pickle.loads(pickle.dumps(index))):
        assert list(copy.items) == TEXTS and copy.predicate.threshold == 1
        assert listed(copy.join(["", None])) == [(0, 1, 1), (0, 2, 0)]


@pytest.mark.parametrize("form", [list, pa.array, pl.Series])
@pytest.mark.parametrize("token", [1, "a"])
def test_a_missing_token_is_refused_with_its_row(form, token):
    with pytest.raises(ValueError, match="row 2 has a missing token"):
        Sets(form([[token], [], [None, token]]))
