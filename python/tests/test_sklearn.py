"""The transformers against scikit-learn's."""

import astropy.units as u
import numpy as np
import oracle
import pandas as pd
import pytest
import simjoin.sklearn
from oracle import assert_same
from simjoin.sklearn import KNeighborsTransformer, RadiusNeighborsTransformer
from sklearn import neighbors
from sklearn.cluster import DBSCAN
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

DATA, OTHER = oracle.points(200, 2), oracle.points(50, 2, seed=1)


@parametrize_with_checks([KNeighborsTransformer(), RadiusNeighborsTransformer()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize(
    "metric", ["minkowski", "l1", "chebyshev", "cosine", "haversine", "sqeuclidean"]
)
@pytest.mark.parametrize(
    ("name", "options"),
    [("KNeighborsTransformer", {}), ("RadiusNeighborsTransformer", {"radius": 0.1})],
)
def test_graphs_equal_scikit_learns(name, options, metric, mode):
    ours, theirs = (
        getattr(module, name)(mode=mode, metric=metric, algorithm="auto", n_jobs=2, **options)
        .fit(DATA)
        .transform(OTHER)
        for module in (simjoin.sklearn, neighbors)
    )
    assert type(ours) is type(theirs) and ours.shape == theirs.shape
    ours.sort_indices()
    theirs.sort_indices()
    assert_same([ours.indptr, ours.indices], [theirs.indptr, theirs.indices])
    # scikit-learn rounds these three by other formulas.
    tolerance = 1e-14 if metric in ("cosine", "haversine", "sqeuclidean") else 0
    np.testing.assert_allclose(ours.data, theirs.data, rtol=0, atol=tolerance)


@pytest.mark.filterwarnings("error")
def test_graphs_feed_precomputed_estimators():
    dbscan = DBSCAN(0.07, metric="precomputed")
    graph = RadiusNeighborsTransformer(radius=0.1).fit_transform(DATA)
    assert all(np.all(np.diff(row) >= 0) for row in np.split(graph.data, graph.indptr))
    assert_same([dbscan.fit_predict(graph)], [DBSCAN(0.07).fit_predict(DATA)])

    labels, classifier = np.arange(len(DATA)) % 3, neighbors.KNeighborsClassifier
    pipeline = make_pipeline(KNeighborsTransformer(), classifier(metric="precomputed"))
    assert_same(*([it.fit(DATA, labels).predict(OTHER)] for it in (pipeline, classifier())))


@pytest.mark.parametrize(
    "options", [{"p": 3}, {"metric": "dice"}, {"mode": "x"}, {"n_neighbors": 200}]
)
def test_what_they_lack_is_refused(options):
    with pytest.raises(ValueError):
        KNeighborsTransformer(**options).fit_transform(DATA)


def nearest_distances(fitted, queries, metric="haversine"):
    transformer = KNeighborsTransformer(n_neighbors=1, metric=metric).fit(fitted)
    return transformer.transform(queries).data.tolist()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_place_that_rounding_puts_past_a_limit_is_joined(dtype, sign):
    limits = np.array([np.pi / 2, 2 * np.pi], dtype)
    pole, turn = np.nextafter(limits, dtype(9)) if dtype != np.float32 else limits
    places = sign * np.array([[pole, 0], [0, turn]], dtype)
    forms = [places] if dtype == np.float16 else [places, places.astype(np.float64)]
    for form in forms:
        assert nearest_distances(form, form) == pytest.approx([0, np.pi / 2] * 2, abs=1e-15)


@pytest.mark.parametrize("latitude", [np.float32(1.5708), np.pi / 2 + 1e-9])
def test_a_latitude_that_is_truly_past_the_pole_is_refused(latitude):
    with pytest.raises(ValueError, match="row 1.*past 90"):
        KNeighborsTransformer(metric="haversine").fit(np.array([[0, 0], [latitude, 0]]))


def test_units_are_converted():
    places = [[0, 0], [0, 90]] * u.deg
    assert nearest_distances(places, [[0, 0]]) == pytest.approx([0, np.pi / 2])
    assert nearest_distances([[0], [3]] * u.km, [[1000]] * u.m, "euclidean") == [1, 2]


def test_masks_and_the_names_of_coordinates_are_heeded():
    with pytest.raises(ValueError, match="row 1 of X has a masked value"):
        KNeighborsTransformer().fit(np.ma.masked_equal([[0.0], [1.0]], 1))
    with pytest.raises(ValueError, match="latitude or declination first"):
        KNeighborsTransformer(metric="haversine").fit(pd.DataFrame(DATA, columns=["lon", "lat"]))
