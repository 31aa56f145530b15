"""A quantity is converted or refused, and never read as its bare number in silence."""

import pickle

import astropy.units as u
import numpy as np
import pint
import pytest
from astropy.table import QTable, Table
from oracle import listed
from pytest import approx
from simjoin import Angular, Cosine, Euclidean, Haversine, KDTree, Levenshtein, Vectors

PINT = pint.UnitRegistry()
# The second star is half an arcsecond from the first, and the third is two arcseconds from it.
STARS = np.array([[15, 0], [15, 0.5 / 3600], [15, -2 / 3600]])
CLOSE_STARS = [(0, 1, approx(0.5 / 3600))]
# These two are 111.195 km apart.
PLACES = np.array([[0, 0], [1, 0]])


@pytest.fixture(params=[u, PINT], ids=["astropy", "pint"])
def units(request):
    return request.param


def test_angular_thresholds_are_converted(engine, units):
    sky = Angular.ra_dec()
    assert listed(engine.self_join(STARS, sky.within(1 * units.arcsec))) == CLOSE_STARS
    for radii in (
        np.ones(3) * units.arcsec,
        [1 * units.arcsec, 0.02 * units.arcmin, 0 * units.deg],
    ):
        assert engine.self_join(STARS, sky.within_each(radii)).counts().values.tolist() == [1, 1, 0]
    totals = engine.self_join(STARS, sky.within(1)).count_at(np.array([1, 3]) * units.arcsec)
    assert totals.values.tolist() == [1, 3]


def test_coordinates_are_converted_to_degrees(engine, units):
    predicate = Angular.ra_dec().within(1 / 3600)
    radians = np.radians(STARS) * units.rad
    for form in (
        STARS * units.deg,
        STARS * 3600 * units.arcsec,
        radians,
        Vectors(radians),
        list(radians),
    ):
        assert listed(engine.self_join(form, predicate)) == CLOSE_STARS
        assert engine.index(STARS, predicate).join(form).counts().values.tolist() == [2, 2, 1]


@pytest.mark.parametrize("table", [Table, QTable])
def test_each_column_of_a_table_has_its_own_unit(engine, table):
    stars = table({"ra": [1, 1, 1] * u.hourangle, "dec": [0, 0.5, -2] * u.arcsec})
    predicate = Angular.ra_dec().within(1 * u.arcsec)
    assert listed(engine.join(stars, STARS[:1], predicate))[1] == (1, 0, approx(0.5 / 3600))
    points = table({"x": [0, 3] * u.km, "y": [0, 4000] * u.m})
    assert listed(engine.self_join(points, Euclidean.within(9))) == [(0, 1, 5)]
    assert listed(engine.join(points[1:], [[3, 4]], Cosine.within(0))) == [(0, 0, 0)]


def test_quantities_in_nested_lists_are_converted(engine, units):
    stars = [[900 * units.arcmin, 0 * units.deg], [15 * units.deg, 0.5 * units.arcsec]]
    assert listed(engine.self_join(stars, Angular.ra_dec().within(1))) == CLOSE_STARS


@pytest.mark.parametrize(("ours", "theirs"), [(u, PINT), (PINT, u)], ids=["astropy", "pint"])
def test_the_two_libraries_can_be_mixed(engine, ours, theirs):
    join = engine.self_join(np.array([[0], [1], [3]]) * ours.km, Euclidean.within(1500 * theirs.m))
    assert listed(join) == [(0, 1, 1)]


def test_the_pole_in_single_precision_radians_is_joined(engine):
    places = np.float32([[np.pi / 2, 0], [np.pi / 2, 1]]) * u.rad
    assert listed(engine.self_join(places, Haversine.lat_lon().within(0))) == [(0, 1, 0)]


def test_lengths_on_a_sphere_are_converted_to_the_unit_of_its_radius(engine, units):
    earth = Haversine.lat_lon()
    in_metres = earth.sphere_radius(6_371_008.8 * units.m)
    for sphere, distance in [(earth, 111.195), (in_metres, 111_195)]:
        for enough in (112_000 * units.m, 112 * units.km, 1.01 * units.deg):
            found = listed(engine.self_join(PLACES, sphere.within(enough)))
            assert found == [(0, 1, approx(distance, rel=1e-5))]
        for too_short in (111_000 * units.m, 111 * units.km, 0.99 * units.deg):
            assert engine.self_join(PLACES, sphere.within(too_short)).count() == 0
    with pytest.warns(UserWarning, match="give sphere_radius a quantity"):
        assert earth.sphere_radius(6_371_000).within(5 * units.m).threshold == 5


def test_lengths_are_converted_to_the_unit_of_the_right_side(engine, units):
    points = np.array([[0.0], [0.5], [9.75]]) * units.km
    near = Euclidean.within(600 * units.m)
    assert listed(engine.self_join(points, near)) == [(0, 1, 0.5)]
    assert listed(engine.self_join(points, Euclidean.within(0.6))) == [(0, 1, 0.5)]
    in_box = engine.self_join(points, near.periodic(np.array([10_000]) * units.m))
    assert listed(in_box) == [(0, 1, 0.5), (0, 2, 0.25)]
    assert in_box.count_at(np.array([300, 550]) * units.m).values.tolist() == [1, 2]
    each = Euclidean.within_each(np.array([600, 1, 1]) * units.m)
    assert listed(engine.self_join(points, each)) == [(0, 1, 0.5)]

    query, index = np.array([[9500]]) * units.m, engine.index(points, near)
    for join in (engine.join(query, points, near), index.join(query)):
        assert listed(join) == [(0, 2, 0.25)]
    assert index.with_predicate(Euclidean.within(200 * units.m)).join(query).count() == 0


def test_a_pickled_index_keeps_its_unit_and_a_file_warns_that_it_has_none(engine, tmp_path):
    index = engine.index([[0], [2]] * u.km, Euclidean.nearest(1))
    assert listed(pickle.loads(pickle.dumps(index)).join([[500]] * u.m)) == [(0, 0, 0.5)]
    index.save(tmp_path / "index")
    with pytest.warns(UserWarning, match="vectors have no unit"):
        assert listed(engine.load_index(tmp_path / "index").join([[2]] * u.km)) == [(0, 1, 0)]


def test_a_unit_that_has_to_be_assumed_is_warned_of(engine):
    with pytest.warns(UserWarning, match="vectors have no unit"):
        assert engine.self_join([[0], [1]], Euclidean.within_each([1, 1] * u.m)).count() == 2
    with pytest.warns(UserWarning, match="radius has no unit, and is read in km"):
        assert engine.join([[500]] * u.m, [[0]] * u.km, Euclidean.within(1)).count() == 1
    with pytest.warns(UserWarning, match="only some columns"):
        assert engine.self_join(
            Table({"x": [0, 1] * u.m, "y": [0, 0]}), Euclidean.within(1)
        ).count()


def test_a_unit_of_another_kind_is_refused(engine, units):
    points, lengths = PLACES * units.m, np.ones(2) * units.m
    for call in [
        lambda: Angular.ra_dec().within(1 * units.km),
        lambda: Haversine.lat_lon().within(1 * units.s),
        lambda: Cosine.within(1 * units.deg),
        lambda: Cosine.within_each(lengths),
        lambda: engine.self_join(points, Haversine.lat_lon().within(1)),
        lambda: engine.self_join(points, Euclidean.within(1 * units.deg)),
        lambda: engine.join(PLACES * units.s, points, Euclidean.nearest(1)),
        lambda: engine.self_join(["a"], Levenshtein.within(1)).count_at(lengths),
    ]:
        with pytest.raises(ValueError, match="unit"):
            call()


def test_a_tree_converts_to_the_unit_of_its_data():
    tree = KDTree([[0], [0.5], [9.75]] * u.km, boxsize=10_000 * u.m)
    assert tree.query([400] * u.m, distance_upper_bound=200 * u.m) == (approx(0.1), 1)
    assert tree.query_ball_point([0] * u.m, 300 * u.m) == [0, 2]
    assert tree.query_pairs(300 * u.m) == {(0, 2)}
    assert tree.count_neighbors(tree, [300, 600] * u.m).tolist() == [5, 7]
    with pytest.raises(ValueError, match="one unit"):
        KDTree([[0]] * u.km).query_ball_tree(KDTree([[0]] * u.m), 1)
