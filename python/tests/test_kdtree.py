"""`KDTree` against SciPy's."""

import pickle

import numpy as np
import oracle
import pytest
import scipy.spatial
from oracle import assert_same
from simjoin import KDTree

DATA, OTHER = oracle.points(120), oracle.points(24, seed=1)


@pytest.fixture(params=[1, 2, np.inf])
def p(request):
    return request.param


@pytest.fixture(params=[None, 1.0, [1.0, 0.0, 1.25]])
def both(request):
    """Asks a question of our trees and of SciPy's, whose answers must have one type."""

    def ask(question):
        ours, theirs = (
            question(*(kind(it, boxsize=request.param) for it in (DATA, OTHER)))
            for kind in (KDTree, scipy.spatial.KDTree)
        )
        assert type(ours) is type(theirs)
        return ours, theirs

    return ask


@pytest.mark.parametrize("k", [1, 4, [1], [5, 2], 130])
def test_query(both, p, k):
    for x in (OTHER[0], OTHER * 3 - 1, OTHER.reshape(4, 6, 3), OTHER[:0]):
        for bound in (np.inf, 0.2, 0):
            ours, theirs = both(lambda tree, _, x=x, bound=bound: tree.query(x, k, 0, p, bound))
            assert_same(ours, theirs)
            assert np.asarray(ours[1]).dtype == np.intp


def test_the_bound_of_query_is_exclusive_and_ties_go_to_the_lower_index():
    tree = KDTree([[1], [-1], [0]])
    assert_same(tree.query([0], 3), ([0, 1, 1], [2, 0, 1]))
    assert_same(tree.query([0], 2, distance_upper_bound=1), ([0, np.inf], [2, 3]))
    assert tree.query([0], distance_upper_bound=0) == (np.inf, 3)


def test_query_ball_point(both, p):
    grid = OTHER.reshape(4, 6, 3)
    for x, r in [(OTHER[0], 0.4), (OTHER, 0.3), (grid, np.linspace(0, 0.6, 6)), (grid, np.inf)]:
        for options in ({"return_sorted": True}, {"return_length": True}):
            ours, theirs = both(
                lambda tree, _, x=x, r=r, it=options: tree.query_ball_point(x, r, p, **it)
            )
            assert np.shape(ours) == np.shape(theirs)
            assert np.asarray(ours).tolist() == np.asarray(theirs).tolist()


def test_query_ball_tree_and_query_pairs(both, p):
    ours, theirs = both(lambda tree, other: tree.query_ball_tree(other, 0.3, p))
    assert ours == [sorted(row) for row in theirs]
    ours, theirs = both(lambda tree, _: tree.query_pairs(0.2, p))
    assert ours == theirs != set()
    for r in (0.2, 0):
        ours, theirs = both(lambda tree, _, r=r: tree.query_pairs(r, p, output_type="ndarray"))
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert ours.tolist() == sorted(theirs.tolist())


def test_count_neighbors(both, p):
    # Sums of quarters are exact in any order.
    first, second = np.arange(len(DATA)) / 4, np.arange(len(OTHER)) / 4
    for r, cumulative in [(0.3, True), ([0.4, 0, 0.1, 0.4], True), ([0.1, 0.2, 0.5], False)]:
        for weights in (None, (first, second), (None, second)):
            arguments = (r, p, weights, cumulative)
            ours, theirs = both(lambda a, b, it=arguments: np.array(a.count_neighbors(b, *it)))
            assert ours.dtype == theirs.dtype and ours.tolist() == theirs.tolist()
    assert_same(*both(lambda tree, _: tree.count_neighbors(tree, [0, 0.2], p, first)))
    assert_same(*both(lambda tree, _: tree.count_neighbors(tree, [0, 0.2], p)))


def test_sparse_distance_matrix(both, p):
    for pick in (lambda tree, other: other, lambda tree, other: tree):

        def ask(kind, pick=pick):
            return both(lambda a, b: a.sparse_distance_matrix(pick(a, b), 0.25, p, kind))

        for kind in ("dok_matrix", "coo_matrix"):
            ours, theirs = ask(kind)
            assert ours.nnz == theirs.nnz > 0
            assert_same([ours.toarray()], [theirs.toarray()])
        ours, theirs = ask("dict")
        assert ours == theirs
        ours, theirs = ask("ndarray")
        assert ours.dtype == theirs.dtype and ours.tolist() == sorted(theirs.tolist())


def test_one_tree_serves_changing_questions_and_pickles():
    ours, theirs = KDTree(DATA, boxsize=1), scipy.spatial.KDTree(DATA, boxsize=1)
    for r in (0.2, 0.15, 0.01, 0.6):
        assert ours.query_pairs(r) == theirs.query_pairs(r)
        assert_same(ours.query(OTHER, 3, 0, 2, r), theirs.query(OTHER, 3, 0, 2, r))
    ours = pickle.loads(pickle.dumps(ours))
    assert_same(ours.query(OTHER, workers=-1), theirs.query(OTHER))
    names = ["data", "n", "m", "mins", "maxes", "boxsize", "leafsize"]
    assert_same(*([getattr(tree, name) for name in names] for tree in (ours, theirs)))


@pytest.mark.parametrize(
    "call",
    [
        lambda tree: tree.query(OTHER, p=3),
        lambda tree: tree.query(OTHER, k=0),
        lambda tree: tree.query(OTHER, distance_upper_bound=np.nan),
        lambda tree: tree.query([0, 0]),
        lambda tree: tree.query_pairs(1, output_type="list"),
        lambda tree: tree.count_neighbors(tree, [2, 1], cumulative=False),
        lambda tree: tree.count_neighbors(KDTree(OTHER), 1, weights=np.ones(len(DATA))),
        lambda tree: tree.query_ball_tree(KDTree(OTHER, boxsize=1), 1),
        lambda _: KDTree(DATA, boxsize=0.5),
        lambda _: KDTree([[np.inf]]),
    ],
)
def test_what_it_lacks_is_refused(call):
    with pytest.raises(ValueError):
        call(KDTree(DATA))


@pytest.mark.parametrize("form", [np.asarray, list, tuple])
def test_one_point_at_a_time_with_changing_radii(both, p, form):
    def answers(tree, _):
        for radius, point in zip(np.linspace(0.01, 0.6, len(OTHER)), map(form, OTHER), strict=True):
            yield sorted(tree.query_ball_point(point, radius, p))
            yield tree.query_ball_point(point, radius, p, return_length=True)
            for k in (1, 5):
                yield from tree.query(point, k, p=p, distance_upper_bound=radius)

    for ours, theirs in zip(*both(lambda *trees: list(answers(*trees))), strict=True):
        assert type(ours) is type(theirs)
        np.testing.assert_allclose(ours, theirs)


def test_it_takes_what_scipy_takes():
    ours, theirs = (it(DATA, boxsize=[1, np.inf, 1]) for it in (KDTree, scipy.spatial.KDTree))
    radius = np.array(0.2)
    assert ours.query_pairs(radius) == theirs.query_pairs(radius)
    assert ours.query_ball_tree(ours, radius) == theirs.query_ball_tree(theirs, radius)
    # SciPy's own search for the nearest finds nothing in such a box.
    with_open_axis = scipy.spatial.KDTree(DATA, boxsize=[1, 0, 1])
    assert ours.query(OTHER[0], distance_upper_bound=radius)[1] == with_open_axis.query(OTHER[0])[1]
    ours, theirs = (it(DATA[:, :1]) for it in (KDTree, scipy.spatial.KDTree))
    assert ours.query(0.5) == theirs.query(0.5)
    assert type(ours.query(0.5)[1]) is type(theirs.query(0.5)[1])
