"""Joins over two workers on loopback, against the same join in one process."""

import os
import signal
from dataclasses import replace
from functools import partial

import astropy.units as u
import dask
import dask.array
import dask.bag
import numpy as np
import oracle
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import simjoin
import simjoin.dask
from distributed import Client, LocalCluster
from oracle import assert_same, columns
from simjoin import (
    Cosine,
    Euclidean,
    Hamming,
    Haversine,
    Jaccard,
    Levenshtein,
    Manhattan,
    Sets,
    _native,
)
from simjoin.dask import _blocks, _tasks


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def by(key, items):
    return (
        items[np.argsort(key(items))] if isinstance(items, np.ndarray) else sorted(items, key=key)
    )


def first_axis(points):
    return points[:, 0]


POINTS, LATTICE = by(first_axis, oracle.points(300)), by(first_axis, oracle.lattice(300))
DIRECTIONS = by(lambda it: np.arctan2(*it.T), oracle.points(300, 2) - 0.5)
TOWNS = by(lambda it: it[:, 1], oracle.towns(3000)[::10])
WORDS = by(len, oracle.words(300, longest=12))
BASKETS = by(lambda it: len(set(it)), oracle.baskets(300))
HASHES = by(lambda it: np.bitwise_count(it).sum(axis=1), oracle.hashes(300))
BANDED = scipy.sparse.diags_array([1.0, -2.0, 3.0], offsets=[0, 1, 2], shape=(300, 302)).tocsr()
CASES = {
    "radius": (POINTS, Euclidean.within(0.1)),
    "box": (POINTS * 1.2, Manhattan.within(0.2).periodic([1.2, 1, 0])),
    "nearest": (LATTICE, Euclidean.nearest(5)),
    "short rows": (LATTICE, simjoin.Chebyshev.within(1).nearest(20)),
    "cosine": (DIRECTIONS, Cosine.at_least(0.99)),
    "nearest by cosine": (DIRECTIONS, Cosine.nearest(3)),
    "haversine": (TOWNS, Haversine.lat_lon().within(200)),
    "angular": (TOWNS[:, ::-1], simjoin.Angular.ra_dec().nearest(2)),
    "edits": (WORDS, Levenshtein.within(2)),
    "similar words": (WORDS, Levenshtein.at_least(0.7).nearest(3)),
    "ratio": (WORDS, simjoin.Indel.at_least(0.8)),
    "best ratios": (WORDS, simjoin.Indel.most_similar(2)),
    "swaps": (WORDS, simjoin.Osa.within(1)),
    "jaro-winkler": (WORDS, simjoin.JaroWinkler.at_least(0.95)),
    "products": (DIRECTIONS, simjoin.InnerProduct.at_least(0.2)),
    "best products": (DIRECTIONS, simjoin.InnerProduct.at_least(0.1).nearest(3)),
    "sparse": (BANDED, simjoin.SparseCosine.most_similar(3)),
    "tanimoto": (HASHES, simjoin.Tanimoto.at_least(0.8)),
    "hamming": (HASHES, Hamming.within(2)),
    "jaccard": (BASKETS, Jaccard.at_least(0.6)),
    "dice": ([[f"t{token}" for token in it] for it in BASKETS], simjoin.Dice.at_least(0.7)),
    "set cosine": (BASKETS, simjoin.SetCosine.at_least(0.7).nearest(2)),
    "overlap": (BASKETS, simjoin.Overlap.at_least(7)),
}


def cut(items):
    return [items[:70], items[:0], items[70:72], items[72:150], items[150:220], items[220:]]


def assert_written(result, pairs, is_nearest=False):
    table = pq.read_table(result.path)
    found = [column.to_numpy() for column in table.columns]
    assert found[0].dtype == found[1].dtype == np.int64
    order = np.arange(len(table)) if is_nearest else np.lexsort(found[1::-1])
    assert_same([it[order] for it in found], [it for it in columns(pairs) if it is not None])
    assert result.count == len(pairs)
    assert list(result.path.parent.iterdir()) == [result.path]


@pytest.mark.parametrize("case", CASES)
def test_a_self_join_equals_one_process_and_skips_blocks(client, engine, tmp_path, case):
    items, predicate = CASES[case]
    out = tmp_path / "out"
    result = simjoin.dask.self_join(cut(items), predicate, out, distances=True, client=client)
    assert_written(result, engine.self_join(items, predicate).pairs(distances=True), predicate.k)
    assert result.count > 0 and result.skipped_block_pairs > 0


@pytest.mark.parametrize("case", CASES)
def test_no_pair_costs_less_than_its_blocks_bound(engine, tmp_path, case):
    items, predicate = CASES[case]
    loosest = replace(predicate, k=None, threshold=1e-9 if predicate.is_similarity else np.inf)
    loosest = replace(loosest, threshold=1) if case == "overlap" else loosest
    parts = [items[at : at + size] for at in range(0, 300, 37) for size in (1, 12)]
    extents = [_blocks.stage(part, tmp_path / "block", loosest, None).extent for part in parts]
    sign = -1 if predicate.is_similarity else 1
    for left, extent in zip(parts, extents, strict=True):
        for right, best in zip(parts, _native.best_between(loosest, extent, extents), strict=True):
            values = engine.join(left, right, loosest).pairs(distances=True).distances
            assert len(values) == 0 if best is None else np.all(sign * values >= sign * best)


@pytest.mark.parametrize("case", ["radius", "nearest", "edits", "jaccard"])
def test_two_collections_equal_one_process(client, engine, tmp_path, case):
    items, predicate = CASES[case]
    if isinstance(items, np.ndarray):
        left = dask.array.from_array(items[::3], chunks=(40, 1))
        right = [client.scatter(items[:100]), dask.delayed(np.copy)(items[100:])]
    else:
        left = dask.bag.from_sequence(items[::3], npartitions=2)
        right = [pa.array(items[:100]), pa.array(items)[100:]]
    result = simjoin.dask.join(left, right, predicate, tmp_path / "out", client=client)
    assert_written(result, engine.join(items[::3], items, predicate).pairs(), predicate.k)


def test_texts_get_their_options_on_the_workers(client, engine, tmp_path):
    texts = [f"{a}, {b}" for a, b in zip(WORDS[:100], WORDS[99::-1], strict=True)]
    in_form, predicate = (
        partial(simjoin.Strings, strip_punctuation=True, sort_tokens=True),
        Levenshtein.within(0),
    )
    parts = [texts[:50], texts[50:]]
    result = simjoin.dask.self_join(
        parts, predicate, tmp_path / "o", tokenize=in_form, client=client
    )
    assert_written(result, engine.self_join(in_form(texts), predicate).pairs())
    assert result.count >= 50


def test_texts_are_cut_into_sets_on_the_workers(client, engine, tmp_path):
    bigrams, predicate = partial(Sets.qgrams, q=2), Jaccard.at_least(0.6)
    parts = [WORDS[:150], pa.array(WORDS[150:])]
    result = simjoin.dask.self_join(
        parts, predicate, tmp_path / "o", tokenize=bigrams, client=client
    )
    assert_written(result, engine.self_join(bigrams(WORDS), predicate).pairs())


def test_partitions_are_any_columns_that_a_join_takes(client, engine, tmp_path):
    indicators = oracle.points(40, 6) < 0.5
    hashes = np.array([2**63 + 10, 2**63 + 26, 0, 1], np.uint64)
    cases = [
        (
            POINTS[:90],
            [pd.Series(list(POINTS[:30])), pl.Series(POINTS[30:60]), pl.DataFrame(POINTS[60:90])],
            Euclidean.within(0.2),
        ),
        (hashes, [pl.Series(hashes[:1]), pd.Series(hashes[1:], dtype="UInt64")], Hamming.within(1)),
        (indicators, [scipy.sparse.csr_array(indicators[:9]), indicators[9:]], Jaccard.at_least(1)),
    ]
    for at, (whole, parts, predicate) in enumerate(cases):
        result = simjoin.dask.self_join(parts, predicate, tmp_path / f"{at}/out", client=client)
        assert_written(result, engine.self_join(whole, predicate).pairs())
        assert result.count > 0


def split_at_commas(texts):
    """It makes a token even of the empty text."""
    return Sets([text.split(",") for text in texts])


@pytest.mark.parametrize(
    ("present", "predicate", "tokenize", "expected"),
    [
        ("", Levenshtein.within(1), None, [(1, 4), (1, 6), (4, 6)]),
        ("", Levenshtein.nearest(1), None, [(1, 4), (4, 1), (6, 1)]),
        ("", Jaccard.at_least(1), split_at_commas, [(1, 4), (1, 6), (4, 6)]),
        (["a"], Jaccard.at_least(1), None, [(1, 4), (1, 6), (4, 6)]),
    ],
)
def test_missing_items_keep_their_rows(client, tmp_path, present, predicate, tokenize, expected):
    parts = [[None, present], pa.nulls(2), pd.Series([present, np.nan, present])]
    out = tmp_path / "out"
    simjoin.dask.self_join(parts, predicate, out, tokenize=tokenize, client=client)
    assert sorted((it["left"], it["right"]) for it in pq.read_table(out).to_pylist()) == expected


def test_units_are_converted(client, engine, tmp_path):
    sky = simjoin.Angular.dec_ra()
    cases = [
        (POINTS, POINTS * u.km, Euclidean.within(0.1), Euclidean.within(100 * u.m)),
        (TOWNS, np.radians(TOWNS) * u.rad, sky.within(2), sky.within(120 * u.arcmin)),
    ]
    for at, (plain, given, expected, predicate) in enumerate(cases):
        result = simjoin.dask.self_join(cut(given), predicate, tmp_path / f"{at}/o", client=client)
        assert_written(result, engine.self_join(plain, expected).pairs())


def test_a_workers_warning_reaches_the_caller(client, tmp_path):
    with pytest.warns(UserWarning, match="indicator matrix"):
        parts = [np.eye(3, dtype=np.uint8)]
        simjoin.dask.self_join(parts, Jaccard.at_least(1), tmp_path / "out", client=client)


def test_each_draft_is_closed_before_it_is_renamed(monkeypatch, tmp_path):
    renamed, rename = [], os.replace

    def rename_as_windows_does(draft, path):
        assert os.path.realpath(draft) not in [it.path for it in psutil.Process().open_files()]
        renamed.append(path.suffix)
        rename(draft, path)

    monkeypatch.setattr(os, "replace", rename_as_windows_does)
    for items, predicate in (CASES["radius"], CASES["edits"], CASES["jaccard"]):
        _blocks.stage(items, tmp_path / "block", predicate, None)
    job = _tasks.Job(Euclidean.within(1), False, None, tmp_path, {}, "cpu")
    job.write([pa.table([[0], [1]], schema=job.schema)], tmp_path / "part.parquet")
    assert renamed == [".npy", ".arrow", ".arrow", ".parquet"]


def test_no_match_still_gives_a_table(client, engine, tmp_path):
    predicate = Euclidean.within(0)
    result = simjoin.dask.self_join(cut(POINTS), predicate, tmp_path / "out", client=client)
    assert_written(result, engine.self_join(POINTS, predicate).pairs())


def test_workers_of_one_host_get_different_devices(client, engine, tmp_path):
    predicate, parts = Euclidean.within(0.3), np.array_split(POINTS, 6)
    out, devices = tmp_path / "out", ["cpu", "gpu"]
    result = simjoin.dask.self_join(parts, predicate, out, client=client, device=devices)
    assert_written(result, engine.self_join(POINTS, predicate).pairs())
    assert len(result.devices) == 2 and "cpu" in result.devices


def test_ids_pass_32_bits(client, tmp_path):
    predicate = Euclidean.within(1)
    block = _blocks.stage(np.zeros((2, 1)), tmp_path / "block", predicate, None)
    block, job = (
        replace(block, first_id=2**40),
        _tasks.Job(predicate, False, None, tmp_path, {}, "cpu"),
    )
    client.submit(_tasks.join_within, job, block, block, tmp_path / "part").result()
    assert pq.read_table(tmp_path / "part").to_pylist() == [{"left": 2**40, "right": 2**40 + 1}]


@pytest.mark.parametrize(
    ("parts", "predicate", "detail"),
    [
        ([[[0.0]], [[1.0], [np.nan]]], Euclidean.within(1), "left-1: row 1"),
        ([[[1.0]], [[0.0]]], Cosine.within(1), "left-1: row 0"),
        ([[[0, 0]], [[91, 0]]], Haversine.lat_lon().within(1), "left-1: row 0"),
        ([[[0]], [[9, 9]]], Euclidean.within(1), "dimensions"),
        ([[[1]], [["a"]]], Jaccard.at_least(1), "tokens"),
        ([[[0]]], Euclidean.within_each([1]), "each query"),
        ([[[0]] * u.m, [[0]] * u.km], Euclidean.within(1), "in km and 1 dimensions in m"),
        ([pd.DataFrame({"lon": [0], "lat": [0]})], Haversine.lat_lon().within(1), "swap"),
        (
            [pd.DataFrame({"x": [0], "y": [1]}), pd.DataFrame({"y": [1], "x": [0]})],
            Euclidean.within(1),
            "another order",
        ),
    ],
)
def test_a_failure_leaves_nothing(client, tmp_path, parts, predicate, detail):
    with pytest.raises(ValueError, match=detail):
        simjoin.dask.self_join(parts, predicate, tmp_path / "out", client=client)
    assert list(tmp_path.iterdir()) == []


def test_a_folder_in_use_is_refused(tmp_path):
    (tmp_path / "precious").touch()
    with pytest.raises(FileExistsError):
        simjoin.dask.self_join([POINTS], Euclidean.within(1), tmp_path)


def test_a_worker_that_dies_mid_join_costs_no_pair_and_repeats_none(client, engine, tmp_path):
    marker = tmp_path / "killed"

    def die_once_in_the_third_file():
        write, writes = pq.ParquetWriter.write_table, []

        def write_and_die(self, table):
            write(self, table)
            writes.append(table)
            if len(writes) == 3:
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

        pq.ParquetWriter.write_table = write_and_die

    client.run(die_once_in_the_third_file)
    workers, predicate = set(client.run(os.getpid).values()), Euclidean.within(0.5)
    parts, out = np.array_split(POINTS, 7), tmp_path / "results/out"
    result = simjoin.dask.self_join(parts, predicate, out, distances=True, client=client)
    assert marker.exists() and len(workers - set(client.run(os.getpid).values())) == 1
    assert_written(result, engine.self_join(POINTS, predicate).pairs(distances=True))
