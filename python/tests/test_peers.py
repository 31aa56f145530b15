"""The measures against the libraries whose definitions they follow."""

import ase.build
import numpy as np
import oracle
import pytest
import scipy.sparse
import simjoin
from ase.collections import dcdft
from ase.neighborlist import neighbor_list as ase_neighbor_list
from rapidfuzz import distance, fuzz, process
from simjoin import InnerProduct, Sets, SparseCosine, SparseVectors, Strings
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity


@pytest.fixture(scope="module")
def names():
    rows = (oracle.ROOT / "data" / "towns.csv").read_text(encoding="utf-8").splitlines()[1::60]
    return [row.split(",")[0] for row in rows]


def matrix_of(join):
    return join.pairs(distances=True).to_sparse().toarray()


def scores(scorer, texts):
    return process.cdist(texts, texts, scorer=scorer, dtype=np.float64)


def test_swaps_are_rapidfuzzs(engine, names):
    found = matrix_of(engine.join(names, names, simjoin.Osa.within(1000)))
    np.testing.assert_array_equal(found, scores(distance.OSA.distance, names))
    found = matrix_of(engine.join(names, names, simjoin.Osa.at_least(1e-9)))
    np.testing.assert_allclose(found, scores(distance.OSA.normalized_similarity, names), atol=1e-14)


def test_jaro_winkler_is_rapidfuzzs_but_at_exactly_seven_tenths(engine, names):
    texts = [*names, *(" ".join(names[at : at + 12]) for at in range(30)), "", "Colón", "Colima"]
    found = matrix_of(engine.join(texts, texts, simjoin.JaroWinkler.at_least(1e-9)))
    is_at_the_step = np.abs(scores(distance.Jaro.similarity, texts) - 0.7) < 1e-12
    expected = np.where(is_at_the_step, 0.7, scores(distance.JaroWinkler.similarity, texts))
    np.testing.assert_allclose(found, expected, atol=1e-14)
    assert is_at_the_step[-1, -2]


def test_sorted_tokens_give_token_sort_ratio(engine, names):
    texts = [f"{a}  {b}" for a, b in zip(names[:150], names[::-1], strict=False)]
    join = engine.join(texts, Strings(texts, sort_tokens=True), simjoin.Indel.at_least(1e-9))
    np.testing.assert_allclose(100 * matrix_of(join), scores(fuzz.token_sort_ratio, texts))


@pytest.mark.parametrize("q", [None, 3])
def test_tfidf_is_scikit_learns(engine, names, q):
    texts = [f"{names[at % 40]} {names[at]} {names[at % 7]} {names[at % 5]}" for at in range(300)]
    left, right = texts[:100], texts[60:]
    cut = Sets.words if q is None else lambda it: Sets.qgrams(it, q)
    analyzer = (
        str.split if q is None else lambda it: [it[at : at + q] for at in range(len(it) - q + 1)]
    )
    fitted = TfidfVectorizer(analyzer=analyzer).fit(right)
    theirs = [fitted.transform(left), fitted.transform(right)]
    ours = [SparseVectors.tfidf(cut(left)), SparseVectors.tfidf(cut(right))]
    for sides in (ours, [ours[1].tokenize(left), ours[1]], theirs):
        found = matrix_of(engine.join(*sides, SparseCosine.at_least(1e-9)))
        np.testing.assert_allclose(found, cosine_similarity(*theirs), atol=1e-14)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dense"])
@pytest.mark.parametrize("dtype", [np.float32, np.int64, bool])
def test_every_sparse_format_and_type(engine, form, dtype):
    dense = (oracle.weights(40) * 3).astype(dtype)
    matrix = dense if form == "dense" else scipy.sparse.csr_array(dense).asformat(form)
    found = matrix_of(engine.join(matrix, matrix, SparseCosine.at_least(1e-9)))
    np.testing.assert_allclose(found, cosine_similarity(dense.astype(float)).clip(0), atol=1e-9)


def test_an_untidy_matrix_works_and_stays_as_it_was(engine):
    parts = ([1.0, 0.0, 2.0, -1.0, 4.0, 3.0], [2, 1, 0, 2, 0, 0], [0, 4, 6])
    matrix = scipy.sparse.csr_matrix(parts, shape=(2, 3))
    assert engine.self_join(matrix, SparseCosine.at_least(1)).count() == 1
    assert (matrix.data.tolist(), matrix.indices.tolist()) == parts[:2]


def test_bad_sparse_input_names_its_cause(engine):
    def changed(field, value):
        matrix = scipy.sparse.csr_array(np.eye(3))
        getattr(matrix, field)[1] = value
        return matrix

    for values, kind, words in [
        (changed("data", np.nan), ValueError, "row 1 holds NaN"),
        (changed("indices", 3), ValueError, "row 1 holds the column 3"),
        (changed("indices", -1), ValueError, "row 1 holds the column -1"),
        (scipy.sparse.csr_array(np.eye(2, dtype=complex)), TypeError, "real numbers"),
        (["a title"], TypeError, "SparseVectors.tfidf"),
        (Sets.words(["a title"]), TypeError, "compares SparseVectors, not Sets"),
    ]:
        with pytest.raises(kind, match=words):
            engine.self_join(values, SparseCosine.most_similar(1))


def test_the_greatest_products_are_numpys(engine):
    random = np.random.default_rng(1)
    items = random.integers(-9, 10, (3000, 48)) * 2 ** random.integers(0, 9, (3000, 1))
    rows = engine.join(items[:50], items, InnerProduct.most_similar(7)).neighbors()
    expected = np.argsort(-(items[:50] @ items.T), kind="stable")[:, :7]
    np.testing.assert_array_equal(rows.ids.reshape(50, 7), expected)


def assert_lists_as_ase(found, atoms, cutoff, first=0):
    """Leaves out the pairs that rounding may put on either side of the cutoff."""
    left, right, shifts, distances = ase_neighbor_list("ijSd", atoms, cutoff)
    theirs = np.c_[left + first, right + first, shifts, distances][distances < cutoff - 1e-9]
    theirs = theirs[np.lexsort(theirs.T[4::-1])]
    is_own = (first <= found.left) & (found.left < first + len(atoms))
    ours = np.c_[found.left, found.right, found.shifts, found.distances]
    np.testing.assert_allclose(ours[is_own & (found.distances < cutoff - 1e-9)], theirs, atol=1e-12)


def test_the_reference_crystals_of_ase_one_by_one_and_in_one_call(engine):
    crystals = list(dcdft)
    batch = np.repeat(np.arange(71), [len(it) for it in crystals])
    positions = np.concatenate([it.positions for it in crystals])
    together = simjoin.neighbor_list(positions, 5, [it.cell for it in crystals], batch=batch)
    for number, atoms in enumerate(crystals):
        alone = simjoin.neighbor_list(atoms.positions, 5.0, atoms.cell, atoms.pbc, engine=engine)
        assert_lists_as_ase(alone, atoms, 5.0)
        assert_lists_as_ase(together, atoms, 5.0, batch.searchsorted(number))


def test_a_slab_a_tube_and_a_molecule_in_one_call():
    systems = [
        ase.build.fcc111("Pt", (2, 2, 3)),
        ase.build.nanotube(4, 1),
        ase.build.molecule("C6H6"),
    ]
    systems[0].translate([-31, 17, 5])
    batch = np.repeat(np.arange(3), [len(it) for it in systems])
    positions = np.concatenate([it.positions for it in systems])
    cells, pbc = [it.cell for it in systems], [it.pbc for it in systems]
    found = simjoin.neighbor_list(positions, 4.5, cells, pbc, batch)
    for number, atoms in enumerate(systems):
        assert_lists_as_ase(found, atoms, 4.5, batch.searchsorted(number))


def test_a_box_of_lengths_and_systems_with_any_labels():
    found = simjoin.neighbor_list(
        [[0, 0, 0], [9, 0, 0], [0, 0, 0]], 1, [10, 10, 10], batch=[9, 9, 4]
    )
    assert (found.left.tolist(), found.shifts.tolist()) == ([0, 1], [[-1, 0, 0], [1, 0, 0]])
    assert simjoin.neighbor_list([], 1).shifts.shape == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"positions": np.zeros((2, 2))}, r"shape \(atoms, 3\)"),
        ({"pbc": True}, "no cell"),
        ({"cell": np.ones((3, 3))}, "linearly dependent"),
        ({"cell": np.eye(2)}, "the cell needs the shape"),
        ({"cell": np.eye(3) * 1e-10}, "images of a cell"),
        ({"cell": np.eye(3), "pbc": [1, 1]}, "pbc needs the shape"),
        ({"cell": [np.eye(3)] * 2}, "no batch"),
        (
            {"cell": [np.eye(3), np.zeros((3, 3))], "batch": [0, 1]},
            "in system 1: the cell's vector 0",
        ),
        ({"cell": [np.eye(3)] * 2, "batch": [0, 2]}, "row 1 holds the system 2"),
        ({"batch": [0]}, "1 atoms have a system"),
        ({"cutoff": -1}, "the cutoff lies from 0"),
    ],
)
def test_bad_atoms_name_their_cause(arguments, words):
    with pytest.raises(ValueError, match=words):
        simjoin.neighbor_list(**{"positions": np.zeros((2, 3)), "cutoff": 1.0, **arguments})
