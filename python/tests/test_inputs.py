"""Every form of input gives one answer, and bad input says what is wrong."""

import gc
import pickle
import subprocess
import sys
import weakref

import numpy as np
import oracle
import pyarrow as pa
import pytest
import simjoin
from oracle import assert_alike
from simjoin import Bits, Euclidean, Hamming, Jaccard, Levenshtein, Sets, Strings, Vectors


def test_any_layout_and_number_type_works(engine):
    points = oracle.lattice(80).astype(float)
    unaligned = np.frombuffer(b"\0" + points.tobytes(), float, offset=1).reshape(points.shape)
    forms = [np.asfortranarray(points), points.repeat(2, axis=1)[:, ::2], unaligned]
    forms += [points[::-1].copy()[::-1], points.tolist(), Vectors(points)]
    types = ["f2", "f4", ">f8", ">f2", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "q"]
    assert_alike(engine, Euclidean.within(2), points, forms + [points.astype(it) for it in types])
    assert_alike(engine, Euclidean.within(1), (points > 5) * 1.0, [points > 5])


def test_an_array_is_borrowed_for_as_long_as_it_is_needed(engine):
    points = np.array([[0.0], [1.0]])
    alive, index = weakref.ref(points), engine.index(points, Euclidean.within(1), copy=False)
    del points
    gc.collect()
    assert alive() is not None and index.self_join().count() == 1
    del index
    # A reference that another thread dropped is released by the next native call.
    Vectors([[0]])
    assert alive() is None


def test_strings_come_from_lists_arrays_and_arrow(engine):
    words = oracle.words(80)
    forms = [tuple(words), iter(words), np.array(words), np.array(words, object), Strings(words)]
    for kind in (pa.string(), pa.large_string(), pa.string_view()):
        padded = pa.array([None, "é", *words, "z"], kind)
        forms += [padded[2:-1], pa.chunked_array([padded[2:30], padded[:0], padded[30:-1]])]
    assert_alike(
        engine, Levenshtein.within(1), words, [*forms, pa.array(words).dictionary_encode()]
    )


def test_strings_outlive_their_list():
    def spelt():
        # Lengths on both sides of what is copied, and enough of them for several pages.
        return ["", *(f"{'wö'[number % 2] * (number % 90)}{number}" for number in range(2000))]

    words = spelt()
    forms = [Strings(words), Strings(pa.array(words)), Strings(list(map(np.str_, words)))]
    words.clear()
    gc.collect()
    words += [it.upper() for it in spelt()]
    assert [list(it) for it in forms] == [spelt()] * 3


def test_a_subclass_of_list_is_iterated():
    class Backwards(list):
        def __iter__(self):
            return reversed(self)

    assert list(Strings(Backwards(["a", "b"]))) == ["b", "a"]


def test_sets_come_from_lists_offsets_texts_and_arrow(engine):
    baskets = oracle.baskets(80)
    named = [[f"t{token}" for token in basket] for basket in baskets]
    offsets = np.cumsum([0, *map(len, baskets)])
    forms = [named, map(set, baskets), map(np.array, baskets), Sets.words(map(" ".join, named))]
    forms += [Sets.from_offsets(np.array(sum(it, [])), offsets) for it in (baskets, named)]
    forms += [pa.array([it[0], *it])[1:] for it in (baskets, named)]
    forms += [pa.chunked_array([named[:9], named[9:]], pa.large_list(pa.large_string()))]
    forms += [Sets.qgrams(["".join(chr(97 + token) for token in it) for it in baskets], 1)]
    assert_alike(engine, Jaccard.at_least(0.5), baskets, forms)


def test_bits_come_from_integers_and_booleans(engine):
    hashes = oracle.hashes(80)
    forms = [
        hashes.view(np.int16).ravel(),
        np.unpackbits(hashes, axis=1).astype(bool),
        Bits(hashes),
    ]
    assert_alike(engine, Hamming.within(4), hashes, [*forms, np.asfortranarray(hashes)])
    assert (Bits(hashes).width, Vectors(hashes).dimensions) == (16, 2)


def test_empty_inputs_match_nothing(engine):
    for empty, other, predicate in [
        (np.empty((0, 2)), [[1, 2]], Euclidean.within(1)),
        ([], ["a"], Levenshtein.within(1)),
        (pa.array([]), ["a"], Levenshtein.within(1)),
        ([], [[1]], Jaccard.at_least(0.5)),
        ([], [["a"]], Jaccard.at_least(0.5)),
        ([[]], [["a"]], Jaccard.at_least(0.5)),
    ]:
        assert len(engine.self_join(empty, predicate).pairs().left) == 0
        assert engine.join(empty, other, predicate).count() == 0
        assert engine.join(other, empty, predicate).neighbors().offsets.tolist() == [0, 0]


def invalid_utf8():
    offsets = pa.py_buffer(np.array([0, 1, 2], np.int32))
    return pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer("é".encode())])


def falling_offsets():
    offsets = np.array([0, 1, 2, 3], np.int32)
    texts = pa.Array.from_buffers(pa.string(), 3, [None, *map(pa.py_buffer, [offsets, b"abc"])])
    offsets[1] = 99
    return texts


def near(engine, predicate=None):
    return engine.self_join(oracle.points(99), predicate or Euclidean.within(1))


@pytest.mark.parametrize(
    ("call", "error", "detail"),
    [
        (lambda _: Vectors([[0.0], [np.nan]]), ValueError, "row 1"),
        (lambda _: Vectors([[2**53 + 1]]), ValueError, "row 0"),
        (lambda _: Vectors([1.0, 2.0]), ValueError, "shape"),
        (lambda _: Vectors(np.empty((3, 0))), ValueError, "dimensions"),
        (lambda _: Vectors([[1j]]), TypeError, "complex"),
        (lambda _: Vectors(np.ma.masked_equal([[1]], 1)), ValueError, "masked"),
        (lambda _: Bits([0.5]), TypeError, "integers"),
        (lambda _: Strings("text"), TypeError, "collection"),
        (lambda _: Strings(["a", 1.5]), TypeError, "item 1"),
        (lambda _: Strings(["\ud800"]), ValueError, "item 0"),
        (lambda _: Strings(falling_offsets()), ValueError, "Arrow column"),
        (lambda _: Strings(pa.array([1])), TypeError, "int64"),
        (lambda _: Strings(invalid_utf8()), ValueError, "UTF-8"),
        (lambda _: Sets(["a b"]), TypeError, "Sets.words"),
        (lambda _: Sets([[-1]]), ValueError, "-1"),
        (lambda _: Sets([[2**32]]), ValueError, "4294967296"),
        (lambda _: Sets([[1.5]]), TypeError, "integers"),
        (lambda _: Sets([["a", 1]]), TypeError, "int"),
        (lambda _: Sets([[1, "a"]]), TypeError, "integers"),
        (lambda _: Sets.from_offsets([1], [0, 2]), ValueError, "row 0"),
        (lambda _: Sets.from_offsets(["a"], [0, 2]), ValueError, "offsets"),
        (lambda _: Levenshtein.within(1.5), TypeError, "integer"),
        (lambda _: Euclidean.within("1"), TypeError, "number"),
        (lambda _: Euclidean.nearest(0), ValueError, "k must"),
        (lambda _: simjoin.Cosine.within(1).periodic([1]), ValueError, "periodic"),
        (lambda _: simjoin.Engine(device_budget=1), ValueError, "budget"),
        (lambda _: simjoin.Engine("no such adapter"), simjoin.DeviceError, "no such adapter"),
        (lambda _: near(simjoin.Engine("cpu", host_limit=99)).pairs(), MemoryError, "limit"),
        (lambda it: it.self_join([[0]], 0.5), TypeError, "predicate"),
        (lambda it: it.self_join(Strings(["a"]), Euclidean.within(1)), TypeError, "Vectors"),
        (lambda it: it.join([[0]], [[0, 0]], Euclidean.within(1)).count(), ValueError, "dimens"),
        (lambda it: near(it, Euclidean.within(-1)).count(), ValueError, "radius"),
        (lambda it: near(it, Euclidean.within_each([1])).count(), ValueError, "radi"),
        (lambda it: near(it, Euclidean.nearest(1)).groups(), ValueError, "no k"),
        (lambda it: near(it).algorithm("magic"), ValueError, "magic"),
        (lambda it: near(it).tuning("magic=1"), ValueError, "magic"),
        (lambda it: near(it).neighbors().row(99), IndexError, "99"),
    ],
)
def test_bad_input_names_its_cause(engine, call, error, detail):
    with pytest.raises(error, match=detail):
        call(engine)


def test_a_damaged_index_file_is_refused(engine, tmp_path):
    path = tmp_path / "index"
    engine.index(["a", "b"], Levenshtein.within(1)).save(path)
    whole = path.read_bytes()
    for damaged in (b"", whole[:30], whole[:-1], whole[:-9] + b"?" + whole[-8:], b"\xff" * 99):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="index"):
            engine.load_index(path)
    with pytest.raises(FileNotFoundError):
        engine.load_index(tmp_path / "missing")


def test_the_package_needs_only_numpy():
    code = (
        "import sys, simjoin; simjoin.Strings(['a']); simjoin.KDTree([[0]]).query([0]);"
        "simjoin.Strings([None]); simjoin.Sets([[1], None]); simjoin.Bits([b'a']);"
        "others = 'astropy dask ml_dtypes pandas pint polars pyarrow scipy sklearn torch'.split();"
        "assert not set(others) & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_index_copies_an_array_unless_told_not_to(engine):
    points = np.array([[0.0], [5.0]])
    index = engine.index(points, Euclidean.nearest(1))
    borrowing = engine.index(points, Euclidean.nearest(1), copy=False)
    points[0] = 1
    assert index.join([[0]]).pairs(distances=True).distances.tolist() == [0]
    assert borrowing.join([[0]]).pairs(distances=True).distances.tolist() == [1]


@pytest.mark.parametrize("form", [np.asarray, memoryview, Vectors])
@pytest.mark.parametrize("dtype", ["f8", "f4", "u1", "i4"])
def test_later_writes_do_not_reach_an_index_of_vectors(engine, form, dtype):
    points = np.array([[0], [5]], dtype)
    index = engine.index(form(points), Euclidean.within(1))
    points[1] = 9
    assert index.join([[5]]).pairs(distances=True).distances.tolist() == [0]


def test_later_writes_do_not_reach_an_index_of_bits_or_sets(engine):
    words, tokens = np.array([1, 2], np.uint64), np.array([1, 2], np.uint32)
    bits = engine.index(Bits(words), Hamming.within(0))
    sets = engine.index(Sets.from_offsets(tokens, [0, 1, 2]), Jaccard.at_least(1))
    words[1] = tokens[1] = 1
    assert pickle.loads(pickle.dumps(bits)).self_join().count() == 0
    assert pickle.loads(pickle.dumps(sets)).self_join().count() == 0


def test_tiny_values_are_ordinary_except_for_a_cosine(engine):
    assert engine.self_join([[0.0], [1e-200]], Euclidean.within(0)).count() == 1
    softmax = np.exp([[-150.0, 0, -149]] * 2)
    assert engine.self_join(softmax, simjoin.Cosine.at_least(1)).count() == 1
    with pytest.raises(ValueError, match="row 1"):
        engine.self_join([[1, 0], [1e-100, 0]], simjoin.Cosine.within(1)).count()
