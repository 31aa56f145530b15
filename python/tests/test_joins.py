"""Every measure through every output, against the oracle."""

import pickle
from functools import partial

import numpy as np
import oracle
import pytest
import simjoin
from oracle import assert_same, columns
from simjoin import (
    Angular,
    Chebyshev,
    Cosine,
    Dice,
    Euclidean,
    Hamming,
    Haversine,
    Indel,
    InnerProduct,
    Jaccard,
    JaroWinkler,
    Levenshtein,
    Manhattan,
    Osa,
    Overlap,
    SetCosine,
    SparseCosine,
    Tanimoto,
)
from sklearn.cluster import DBSCAN

ROWS, BOX = 90, [0.7, 0.0, 1.0]
CASES = {
    "euclidean": (Euclidean.within(0.3), oracle.points, oracle.norm),
    "manhattan": (Manhattan.within(3), oracle.lattice, partial(oracle.norm, p=1)),
    "chebyshev": (Chebyshev.nearest(4), oracle.lattice, partial(oracle.norm, p=np.inf)),
    "short rows": (Euclidean.within(1).nearest(3), oracle.lattice, oracle.norm),
    "box": (Euclidean.within(0.3).periodic(BOX), oracle.points, partial(oracle.norm, period=BOX)),
    "own radii": (Euclidean.within_each(np.linspace(0, 0.5, ROWS)), oracle.points, oracle.norm),
    "cosine": (Cosine.within(0.02), oracle.points, lambda a, b: 1 - oracle.cosine(a, b)),
    "cosine similarity": (Cosine.at_least(0.98), oracle.points, oracle.cosine),
    "edits": (Levenshtein.within(1), oracle.words, oracle.edits),
    "nearest words": (Levenshtein.nearest(3), oracle.words, oracle.edits),
    "similar words": (Levenshtein.at_least(0.75), oracle.words, oracle.edit_similarity),
    "most similar": (Levenshtein.most_similar(2), oracle.words, oracle.edit_similarity),
    "indels": (Indel.within(2), oracle.words, oracle.indels),
    "ratio": (Indel.at_least(0.75), oracle.words, oracle.indel_similarity),
    "best ratios": (Indel.most_similar(2), oracle.words, oracle.indel_similarity),
    "swaps": (Osa.within(1), oracle.words, oracle.edits_with_swaps),
    "jaro-winkler": (JaroWinkler.at_least(0.875), oracle.words, oracle.jaro_winkler),
    "best by jaro-winkler": (JaroWinkler.most_similar(2), oracle.words, oracle.jaro_winkler),
    "products": (InnerProduct.at_least(20), oracle.lattice, oracle.product),
    "best products": (InnerProduct.most_similar(3), oracle.lattice, oracle.product),
    "sparse": (SparseCosine.at_least(0.5), oracle.weights, oracle.sparse_cosine),
    "best sparse": (SparseCosine.most_similar(30), oracle.weights, oracle.sparse_cosine),
    "best sets": (Jaccard.most_similar(30), oracle.baskets, oracle.jaccard),
    "tanimoto": (Tanimoto.at_least(0.625), oracle.hashes, oracle.tanimoto),
    "best by tanimoto": (Tanimoto.most_similar(3), oracle.hashes, oracle.tanimoto),
    "hamming": (Hamming.within(4), oracle.hashes, oracle.differing_bits),
    "jaccard": (Jaccard.at_least(0.5), oracle.baskets, oracle.jaccard),
    "dice": (Dice.at_least(0.5), oracle.baskets, oracle.of_sets(lambda o, a, b: 2 * o / (a + b))),
    "set cosine": (
        SetCosine.at_least(0.625),
        oracle.baskets,
        oracle.of_sets(lambda o, a, b: o / np.sqrt(a * b)),
    ),
    "overlap": (Overlap.at_least(3).nearest(2), oracle.baskets, oracle.of_sets(lambda o, a, b: o)),
}


def fields(predicate):
    radii = None if predicate.radii is None else predicate.radii.tolist()
    return vars(predicate) | {"radii": radii}


@pytest.mark.parametrize("is_self_join", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_every_output_equals_the_oracle(engine, case, is_self_join):
    predicate, make, measure = CASES[case]
    queries = make(ROWS)
    items = queries if is_self_join else make(70, seed=1)
    index = engine.index(items, predicate)
    restored = pickle.loads(pickle.dumps(index))
    assert fields(restored.predicate) == fields(predicate)
    if is_self_join:
        joins = [engine.self_join(items, predicate), index.self_join(), restored.self_join()]
    else:
        joins = [
            engine.join(queries, items, predicate),
            index.join(queries),
            restored.join(queries),
        ]

    left, right, values = oracle.matches(measure(queries, items), predicate, is_self_join)
    is_halved = is_self_join and predicate.k is None and predicate.radii is None
    once = [it[left < right] if is_halved else it for it in (left, right, values)]
    counts = np.bincount(left, minlength=ROWS)
    assert len(once[0]) > 10
    for join in joins:
        assert join.count() == len(once[0])
        assert_same([join.counts().values], [counts])
        assert_same(columns(join.pairs(distances=True)), once)
        rows = join.neighbors(distances=True)
        assert_same([np.diff(rows.offsets), rows.ids, rows.distances], [counts, right, values])
        batches = join.batches(distances=True)
        streamed = [pair for it in batches for pair in zip(*columns(it), strict=True)]
        assert sorted(streamed) == sorted(zip(*once, strict=True))
        streamed = [it.row(row) for it in join.neighbor_batches() for row in it.rows]
        assert_same([np.concatenate(streamed)], [right])


@pytest.mark.parametrize(
    ("measure", "order", "radian"),
    [
        (Haversine.lat_lon(), 1, Haversine.EARTH_RADIUS_KM),
        (Haversine.lon_lat().sphere_radius(2), -1, 2),
        (Angular.dec_ra(), 1, 180 / np.pi),
        (Angular.ra_dec(), -1, 180 / np.pi),
    ],
)
def test_spheres_have_their_order_and_unit(engine, measure, order, radian):
    towns, predicate = oracle.towns(400), measure.within(0.01 * radian)
    left, right, arcs = oracle.matches(oracle.arcs(towns, towns) * radian, predicate, True)
    index = pickle.loads(pickle.dumps(engine.index(towns[:, ::order], predicate)))
    assert index.predicate.measure == measure
    rows = index.self_join().neighbors(distances=True)
    assert_same([rows.ids], [right])
    np.testing.assert_allclose(rows.distances, arcs, rtol=1e-9)


def test_a_forced_gpu_runs_the_join():
    engine, points = simjoin.Engine("gpu", device_budget=64 << 20), oracle.points(500)
    join = engine.self_join(points, Euclidean.within(0.1))
    rows = join.neighbors(distances=True)
    expected = oracle.matches(oracle.norm(points, points), Euclidean.within(0.1), True)
    assert_same([rows.ids, rows.distances], expected[1:])
    assert rows.stats.gpu_batches > 0 and join.plan().uses_gpu
    assert rows.stats.device in [adapter.name for adapter in simjoin.adapters()]
    assert 0 < rows.stats.peak_device_bytes <= 64 << 20
    held = engine.device_bytes
    engine.trim()
    assert engine.device_bytes < held


def test_dbscan_and_groups_equal_scikit_learn(engine):
    towns = oracle.towns(3000)
    join = engine.self_join(towns, Haversine.lat_lon().within(40))
    model = DBSCAN(40 / Haversine.EARTH_RADIUS_KM, metric="haversine").fit(np.radians(towns))
    clusters = join.dbscan(5)
    cores = np.flatnonzero(clusters.is_core)
    assert_same([clusters.labels, cores], [model.labels_, model.core_sample_indices_])
    assert clusters.count == model.labels_.max() + 1 > 5

    components = model.set_params(min_samples=1).fit_predict(np.radians(towns))
    lowest = np.unique(components, return_index=True)[1]
    assert_same([join.groups().labels, join.groups().count], [lowest[components], len(lowest)])


def test_count_at_gives_a_total_for_each_threshold(engine):
    points, radii = oracle.lattice(100), [2, 0, 5]
    distances = oracle.norm(points, points)[np.triu_indices(100, 1)]
    totals = engine.self_join(points, Euclidean.within(5)).count_at(radii).values
    assert totals.tolist() == [(distances <= radius).sum() for radius in radii]


def test_options_reach_the_engine():
    engine = simjoin.Engine("cpu", threads=1, power_preference="low-power")
    join = engine.self_join(oracle.points(300), Euclidean.within(0.1))
    plans = set()
    for axes in (1, 2):
        tuned = join.algorithm("grid").tuning(f"grid-axes={axes}")
        assert tuned.plan().algorithm == tuned.count().stats.algorithm == "grid"
        plans.add(str(tuned.plan()))
    assert len(plans) == 2
    assert join.algorithm("nested-loop").pairs(unordered=True).stats.algorithm == "nested-loop"
    with pytest.raises(simjoin.DeviceError):
        engine.self_join(oracle.points(300), Euclidean.nearest(2)).calibrate_hybrid()


def test_ids_are_widened_once_and_only_when_read(engine):
    pairs = engine.self_join(np.zeros((1500, 1)), Euclidean.within(0)).pairs()
    assert "left" not in vars(pairs) and pairs.distances is None
    assert pairs.left_u32.dtype == np.uint32 and not pairs.left_u32.flags.owndata
    assert pairs.left.dtype == np.int64 and pairs.left is pairs.left
    assert_same([pairs.left, pairs.right], np.triu_indices(1500, 1))


def test_sparse_output_keeps_zero_distances(engine):
    left, right = oracle.lattice(60), oracle.lattice(40, seed=1)
    distances, join = oracle.norm(left, right), engine.join(left, right, Euclidean.within(2))
    for output in (join.pairs, join.neighbors):
        matrix = output(distances=True).to_sparse()
        assert matrix.nnz == (distances <= 2).sum() > np.count_nonzero(matrix.data)
        assert_same([matrix.toarray()], [distances * (distances <= 2)])
        assert_same([output().to_sparse().toarray()], [distances <= 2])


def test_results_pickle(engine):
    join = engine.self_join(oracle.points(50), Euclidean.within(0.3))
    count, pairs = pickle.loads(pickle.dumps((join.count(), join.pairs())))
    assert count == len(pairs.left) and count.stats.device == "cpu"


def test_a_saved_index_keeps_its_metadata_and_tokeniser(engine, tmp_path):
    names = simjoin.Sets.qgrams(["Jane Smith", "John Smyth"], 2)
    engine.index(names, Jaccard.at_least(0.9)).with_metadata(b"ids").save(tmp_path / "names")
    index = engine.load_index(tmp_path / "names")
    typed = index.items.tokenize(["John Smith"])
    assert (index.metadata, len(index), index.join(typed).count()) == (b"ids", 2, 0)
    assert index.with_predicate(Jaccard.at_least(0.3)).join(typed).pairs().right.tolist() == [0, 1]


def test_a_prepared_structure_is_saved(engine):
    index = engine.index(oracle.words(200), Levenshtein.within(1))
    plain = len(pickle.dumps(index))
    index.self_join().algorithm("lc").prepare()
    assert len(pickle.dumps(index)) > plain and index.items[-1] == oracle.words(200)[-1]
