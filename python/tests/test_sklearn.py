"""The transformers against scikit-learn's."""

import numpy as np
import oracle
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
@pytest.mark.parametrize("metric", ["minkowski", "l1", "chebyshev", "cosine", "haversine"])
@pytest.mark.parametrize(
    ("name", "options"),
    [("KNeighborsTransformer", {}), ("RadiusNeighborsTransformer", {"radius": 0.1})],
)
def test_graphs_equal_scikit_learns(name, options, metric, mode):
    ours, theirs = (
        getattr(module, name)(mode=mode, metric=metric, **options).fit(DATA).transform(OTHER)
        for module in (simjoin.sklearn, neighbors)
    )
    assert type(ours) is type(theirs) and ours.shape == theirs.shape
    ours.sort_indices()
    theirs.sort_indices()
    assert_same([ours.indptr, ours.indices], [theirs.indptr, theirs.indices])
    # scikit-learn rounds these two by other formulas.
    tolerance = 1e-14 if metric in ("cosine", "haversine") else 0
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
