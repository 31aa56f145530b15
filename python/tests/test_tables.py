"""Keys, representatives, and tables in and out."""

import datetime
from functools import partial

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import simjoin
from simjoin import Euclidean, Haversine, Jaccard, Keys, Levenshtein, Sets, fuzzy_join

WORDS = oracle.words(60)
KEYS = [None if row % 7 == 0 else row % 3 for row in range(60)]
TEXTS = [None if key is None else f"0{key}" for key in KEYS]


@pytest.mark.parametrize(
    "keys",
    [
        KEYS,
        TEXTS,
        np.array(KEYS, float),
        np.ma.masked_equal([9 if key is None else key for key in KEYS], 9),
        pd.Series(KEYS, dtype="Int8"),
        pd.Series(TEXTS, dtype="category"),
        pl.Series(KEYS, dtype=pl.UInt64),
        pl.Series(TEXTS, dtype=pl.Categorical),
        pa.chunked_array([KEYS[:9], KEYS[9:]]),
        pa.array(KEYS).dictionary_encode(),
        pd.DataFrame({"key": TEXTS}),
        Keys(iter(TEXTS)),
    ],
)
def test_keys_of_any_container(engine, keys):
    values, numbers = oracle.edits(WORDS, WORDS), np.array(KEYS, float)
    values[numbers[:, None] != numbers] = np.nan
    predicate = Levenshtein.nearest(2)
    index = engine.index(WORDS, predicate)
    for join, is_self_join in [
        (index.self_join().by(keys), True),
        (index.join(WORDS).by(keys, keys), False),
    ]:
        expected = oracle.matches(values, predicate, is_self_join)
        oracle.assert_same(oracle.columns(join.pairs(distances=True)), expected)


@pytest.mark.parametrize(
    ("keys", "kind", "words"),
    [
        ([[1], [1, 2]], ValueError, "1 keys for 2 left items"),
        ([[1, 2]], ValueError, "the keys of each"),
        ([[1, 2], ["1", "2"]], ValueError, "integers, and those of the other texts"),
        ([[1, "2"], [1, 2]], TypeError, "row 1 holds '2'"),
        ([["1", 2], [1, 2]], TypeError, "all texts or all integers"),
        ([np.array([1, 2.5]), [1, 2]], TypeError, "row 1 holds 2.5"),
        ([[-1, 2**63], [1, 2]], ValueError, "64 bits"),
        (["ab", [1, 2]], TypeError, "flat collection"),
        ([pa.array([datetime.date.min] * 2), [1, 2]], TypeError, "integers or texts"),
    ],
)
def test_bad_keys_name_their_cause(engine, keys, kind, words):
    with pytest.raises(kind, match=words):
        engine.join(["a", "b"], ["a", "b"], Levenshtein.within(1)).by(*keys).count()


def test_representatives_by_falling_counts_are_rdkits_butina_clusters(engine):
    from rdkit.ML.Cluster.Butina import ClusterData

    random = np.random.default_rng(0)
    bits = (random.random((12, 64)) < 0.3)[random.integers(0, 12, 300)] ^ (
        random.random((300, 64)) < 0.06
    )
    packed = np.packbits(bits, axis=1)
    distances = 1 - np.nan_to_num(oracle.tanimoto(packed, packed))
    expected = np.empty(300, int)
    for cluster in ClusterData(distances[np.tril_indices(300, -1)], 300, 0.375, isDistData=True):
        expected[list(cluster)] = cluster[0]
    join = engine.self_join(packed, simjoin.Tanimoto.at_least(0.625))
    found = join.representatives(np.argsort(join.counts().values, kind="stable")[::-1])
    np.testing.assert_array_equal(found.labels, expected)
    assert 12 < found.count < 200
    for order, words in [([0] * 300, "holds 0 twice"), ([-1], "at least 0"), ([[0]], "one axis")]:
        with pytest.raises(ValueError, match=words):
            join.representatives(order)


OURS = {
    "first": ["Anna", "Jon", None, "Anna", "Anna"],
    "last": ["Berg", "Lie", None, "Berg", None],
    "zip": ["0150", "5003", "0150", None, "0150"],
    "born": [datetime.date(1990, 1, 2)] * 5,
    "floor": [1.0, 2.0, 1.0, 1.0, None],
}
THEIRS = {
    "name": ["Anna Bergh", "Anna Berg", "Anna Berg", "Anna", ""],
    "zip": ["0150", "0150", "5003", "0150", "0150"],
    "born": [datetime.date(1990, 1, 2)] * 5,
    "floor": [1, 1, 1, 1, 1],
}
FRAMES = {
    "pandas": lambda columns: pd.DataFrame(columns, index=[9] * len(next(iter(columns.values())))),
    "polars": pl.DataFrame,
    "arrow": lambda columns: pa.table(pl.DataFrame(columns)),
}


def cells(frame, *names):
    table = pa.Table.from_pandas(frame) if isinstance(frame, pd.DataFrame) else pa.table(frame)
    return list(zip(*(table[name].to_pylist() for name in names), strict=True))


@pytest.mark.parametrize("right_kind", FRAMES)
@pytest.mark.parametrize("kind", FRAMES)
def test_a_fuzzy_join_gives_the_callers_kind_in_left_order(kind, right_kind):
    ours, theirs = FRAMES[kind](OURS), FRAMES[right_kind](THEIRS)
    join = partial(fuzzy_join, ours, theirs, Levenshtein.within(1), ["first", "last"], "name")
    found = join(by="zip", how="left")
    assert type(found) is type(ours)
    names = found.column_names if kind == "arrow" else list(found.columns)
    assert names == [*OURS, "name", "zip_right", "born_right", "floor_right", "distance"]
    assert cells(found, "first", "name", "distance") == [
        ("Anna", "Anna Bergh", 1),
        ("Anna", "Anna Berg", 0),
        ("Jon", None, None),
        (None, None, None),
        ("Anna", None, None),
        ("Anna", "Anna", 0),
    ]
    assert cells(join(by=["zip", "floor"]), "name") == [("Anna Bergh",), ("Anna Berg",)]
    assert len(join()) == 7
    assert (
        len(fuzzy_join(ours[:0], theirs, Levenshtein.within(1), "first", "name", how="left")) == 0
    )
    assert (
        len(fuzzy_join(ours, theirs[:0], Levenshtein.within(1), "first", "name", how="left")) == 5
    )
    if kind == right_kind:
        assert len(join(by="born")) == 7


@pytest.mark.parametrize("kind", FRAMES)
def test_a_fuzzy_join_takes_any_predicate(kind):
    table = FRAMES[kind](
        {
            "lat": [60.0, 60.001, 10.0],
            "lon": [5.0, 5.0, 5.0],
            "vector": [[0.0, 1.0], [0.0, 1.1], [9.0, 0.0]],
            "title": ["black camera", "camera black", "phone"],
            "tags": [["a", "b"], ["b", "a"], ["c"]],
            "hash": [1, 3, 248],
        }
    )
    for predicate, on, tokenize in [
        (Haversine.lat_lon().within(1), ["lat", "lon"], None),
        (Euclidean.within(1), "vector", None),
        (Jaccard.at_least(1), "title", None),
        (Jaccard.at_least(1), "tags", None),
        (simjoin.SparseCosine.most_similar(2), "title", None),
        (simjoin.SparseCosine.at_least(0.5), "title", partial(Sets.qgrams, q=3)),
        (simjoin.Indel.at_least(1), "title", partial(simjoin.Strings, sort_tokens=True)),
        (simjoin.Hamming.within(1), "hash", None),
    ]:
        found = fuzzy_join(table, table, predicate, on=on, tokenize=tokenize)
        value = "similarity" if predicate.is_similarity else "distance"
        pairs = sorted(it[:2] for it in cells(found, "hash", "hash_right", value))
        assert pairs == [(1, 1), (1, 3), (3, 1), (3, 3), (248, 248)]


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        ({"on": "nome"}, ValueError, "left table has no column 'nome'"),
        ({"right_on": "first"}, ValueError, "right table has no column 'first'"),
        ({"by": "zip", "right_by": "floor"}, TypeError, "cast one side"),
        ({"by": ["zip", "floor"], "right_by": "zip"}, ValueError, "equally many"),
        ({"right_by": "zip"}, ValueError, "needs by"),
        ({"how": "outer"}, ValueError, "'inner' or 'left'"),
        ({"on": ["first", "born"]}, TypeError, "must hold texts"),
        ({"left": pl.LazyFrame(OURS)}, TypeError, "collect"),
    ],
)
def test_a_bad_fuzzy_join_names_its_cause(arguments, kind, words):
    usual = {
        "left": pl.DataFrame(OURS),
        "right": pl.DataFrame(THEIRS),
        "on": "first",
        "right_on": "name",
    }
    with pytest.raises(kind, match=words):
        fuzzy_join(predicate=Levenshtein.within(1), **usual | arguments)


def test_results_convert_to_tables(engine):
    join = engine.self_join(["ab", "abc", "x"], Levenshtein.at_least(0.5))
    pairs = {"left": [0], "right": [1], "similarity": [2 / 3]}
    atoms = {
        "left": [0, 0],
        "right": [0, 0],
        "shift_a": [-1, 1],
        "shift_b": [0, 0],
        "shift_c": [0, 0],
    }
    for result, expected in [
        (join.pairs(distances=True), pairs),
        (join.neighbors(), {"left": [0, 1], "right": [1, 0]}),
        (join.counts(), {"row": [0, 1, 2], "count": [1, 1, 0]}),
        (join.groups(), {"row": [0, 1, 2], "group": [0, 0, 2]}),
        (join.dbscan(2), {"row": [0, 1, 2], "cluster": [0, 0, -1], "is_core": [True, True, False]}),
        (simjoin.neighbor_list([[0, 0, 0]], 1, [1, 5, 5]), atoms | {"distance": [1, 1]}),
    ]:
        assert result.to_arrow().to_pydict() == pa.table(result).to_pydict() == expected
        assert result.to_pandas().to_dict("list") == expected
        assert result.to_polars().to_dict(as_series=False) == expected


def test_a_progress_bar_ends_full_at_each_run(engine, capsys):
    join = engine.self_join(WORDS, Levenshtein.within(1)).progress_bar(desc="words")
    assert join.count() == len(join.pairs())
    assert capsys.readouterr().err.count("words: 100%") >= 2
