"""Input that can be read in two ways is read rightly, or the caller is told."""

import pickle

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from oracle import assert_alike, listed
from simjoin import Angular, Euclidean, Hamming, Haversine, Jaccard, KDTree, Sets, Strings, Vectors

INDICATORS = np.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1], [0, 1, 0, 0, 0]], "u1")


def test_an_indicator_matrix_gives_the_sets_of_its_columns(engine):
    flags = INDICATORS.astype(bool)
    forms = [flags, np.asfortranarray(flags), flags.tolist(), INDICATORS.astype("f4")]
    forms += [pd.DataFrame(INDICATORS), pd.DataFrame(flags, columns=list("abcde"))]
    forms += [pd.DataFrame(INDICATORS).astype(pd.SparseDtype("u1", 0)), pd.Series(list(flags))]
    forms += [pl.DataFrame(INDICATORS), pl.Series(flags), pa.array([*flags.tolist(), None])]
    forms += [
        getattr(scipy.sparse, it)(INDICATORS) for it in ("csr_array", "csc_matrix", "dok_array")
    ]
    # A stored zero is no member.
    rows, columns = INDICATORS.nonzero()
    forms += [scipy.sparse.coo_array(([1] * 6 + [0], ([*rows, 2], [*columns, 0])))]
    for form in forms:
        assert listed(engine.self_join(form, Jaccard.at_least(0.1))) == [(0, 3, 0.5)]


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pl.Series, lambda it: it[:, :2]])
def test_integers_stay_tokens_with_a_warning_at_the_callers_line(engine, form):
    with pytest.warns(UserWarning, match="indicator matrix.*booleans") as caught:
        join = engine.self_join(form(INDICATORS[[3, 3]]), Jaccard.at_least(1))
    assert listed(join) == [(0, 1, 1)] and caught[0].filename == __file__


def test_a_matrix_of_other_integers_is_rows_of_tokens(engine):
    tokens = np.array([[0, 1, 2], [2, 1, 7]], np.uint32)
    sets = Sets(tokens)
    tokens[1] = 9
    assert listed(engine.self_join(sets, Jaccard.at_least(0.1))) == [(0, 1, 0.5)]


def test_two_indicator_frames_meet_by_the_names_of_their_columns(engine):
    left, right = pd.get_dummies(["b", "c"]), pd.get_dummies(["a", "b"])
    assert listed(engine.join(left, right, Jaccard.at_least(1))) == [(0, 1, 1)]
    assert listed(engine.join([["b"]], right, Jaccard.at_least(1))) == [(0, 1, 1)]


def test_weights_are_not_dropped_in_silence(engine):
    with pytest.warns(UserWarning, match="no weights"):
        sets = Sets(scipy.sparse.csr_array(INDICATORS * 0.3))
    assert listed(engine.self_join(sets, Jaccard.at_least(0.1))) == [(0, 3, 0.5)]
    with pytest.raises(ValueError, match="row 0 does not.*to_numpy"):
        Sets(pl.DataFrame(INDICATORS * 2))


def test_a_matrix_of_0_and_1_has_the_distances_of_its_bits(engine):
    bits = np.unpackbits(oracle.hashes(60), axis=1)
    forms = [bits, bits.astype(np.int64), bits.tolist(), pd.DataFrame(bits).astype({0: bool})]
    assert_alike(engine, Hamming.within(5), oracle.hashes(60), forms)


def test_a_matrix_of_signs_is_not_taken_for_words_in_silence(engine):
    signs = np.array([[1, 1], [1, -1]], np.int8)
    with pytest.warns(UserWarning, match="matrix > 0"):
        assert listed(engine.self_join(signs, Hamming.within(9))) == [(0, 1, 7)]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("longitude", "latitude"),
    [
        ("lon", "lat"),
        ("Lng", "Lat"),
        ("pickup_longitude", "pickup_latitude"),
        ("decimalLongitude", "decimalLatitude"),
        ("LONG_DD", "LAT_DD"),
        ("INTPTLON", "INTPTLAT"),
        ("ra", "dec"),
        ("RAJ2000", "DEJ2000"),
        ("RA_ICRS", "DE_ICRS"),
        ("raMean", "decMean"),
        ("RAdeg", "DEdeg"),
        ("right_ascension", "declination"),
        ("ALPHA_J2000", "DELTA_J2000"),
        ("l", "b"),
    ],
)
def test_names_that_contradict_the_measures_order_are_refused(engine, frame, longitude, latitude):
    places = frame({longitude: [10, 11], latitude: [60, 60]})
    swapped = frame({latitude: [60, 60], longitude: [10, 11]})
    for along_first, along_last, distance in [
        (Angular.ra_dec(), Angular.dec_ra(), 0.499995),
        (Haversine.lon_lat(), Haversine.lat_lon(), 55.59701),
    ]:
        for given, right, wrong in [
            (places, along_first, along_last),
            (swapped, along_last, along_first),
        ]:
            found = listed(engine.self_join(given, right.within(200)))
            assert found == [(0, 1, pytest.approx(distance, rel=1e-6))]
            with pytest.raises(ValueError, match=f"{longitude}.*swap the columns"):
                engine.self_join(Vectors(given), wrong.within(200))
            with pytest.raises(ValueError, match="swap the columns"):
                engine.index([[0, 0]], wrong.within(200)).join(given)


def test_names_that_only_hint_at_the_other_order_give_a_warning(engine):
    def count(names):
        frame = pd.DataFrame([[0, 0], [0, 0]], columns=names)
        return engine.self_join(frame, Haversine.lat_lon().within(1)).count()

    for names in (["x", "y"], ["longitude", "north"]):
        with pytest.warns(UserWarning, match="swap the columns"):
            assert count(names) == 1
    assert count(["y", "x"]) == count(["a", "b"]) == count(["rate", "decade"]) == 1


@pytest.mark.parametrize("predicate", [Euclidean.within(0), Hamming.within(0)])
def test_the_same_columns_in_another_order_are_refused(engine, predicate):
    right = pd.DataFrame({"x": [1], "y": [2]})
    left = pl.DataFrame({"Y": [2], "X": [1]})
    index = pickle.loads(pickle.dumps(engine.index(right, predicate)))
    for join in (lambda it: engine.join(it, right, predicate), index.join):
        with pytest.raises(ValueError, match=r"another order, \(Y, X\).*\(x, y\)"):
            join(left)
        assert join(left["X", "Y"]).count() == join(pa.table({"a": [1], "b": [2]})).count() == 1
        with pytest.warns(UserWarning, match="by position"):
            assert join(pd.DataFrame({"y": [1], "z": [2]})).count() == 1


def test_a_tree_checks_the_order_of_columns_too():
    frame = pd.DataFrame({"x": [1], "y": [2]})
    with pytest.raises(ValueError, match="another order"):
        KDTree(frame).query(frame[["y", "x"]])
    with pytest.raises(ValueError, match="another order"):
        KDTree(frame).query_ball_tree(KDTree(frame[["y", "x"]]), 1)


@pytest.mark.parametrize("read", [Strings, Sets.words])
def test_a_table_or_one_text_is_not_iterated_for_strings(read):
    for frame in (pd.DataFrame, pl.DataFrame, pa.table):
        with pytest.raises(TypeError, match="table of 2 columns; pass the one column"):
            read(frame({"first": ["Ada"], "last": ["Byron"]}))
    with pytest.raises(TypeError, match="one str; put it in a list"):
        read("Ada")
    with pytest.warns(UserWarning, match="keys of this mapping"):
        assert len(read({"name": ["Ada", "Grace"]})) == 1
