//! Haversine and angular distances.

use fastrand::Rng;
use simjoin::{Angular, Engine, ErrorKind, Haversine, Vectors};

use crate::bad_input::assert_error;
use crate::oracle::{Metric, Points};
use crate::table::Case;

const ARCSECOND: f64 = 1.0 / 3600.0;

/// Latitudes and longitudes within `spread` of both poles, the date line and one plain place.
fn places(seed: u64, len: usize, spread: f64) -> Points {
    let mut random = Rng::with_seed(seed);
    let place = |at: usize| {
        let (north, east, around) =
            (spread * random.f64(), spread * (random.f64() - 0.5), 720.0 * random.f64() - 360.0);
        [
            [90.0 - north, around],
            [north - 90.0, around],
            [north, 180.0f64.copysign(east) - east],
            [north - 33.0, east],
        ][at % 4]
    };
    Points::new((0..len).flat_map(place), 2)
}

fn as_catalogue(mut places: Points) -> Points {
    places.values.chunks_mut(2).for_each(<[f64]>::reverse);
    places
}

#[test]
fn poles_and_the_date_line_on_every_engine_and_algorithm() {
    let points = places(1, 160, 2.0).into_f32();
    Case::under(Metric::Haversine, &points, None, Metric::Haversine.threshold_for(&points, 6))
        .check_everywhere();
}

#[test]
fn the_nearest_stars_on_every_engine_and_algorithm() {
    let (seen, known) = (as_catalogue(places(2, 40, 1.0)), as_catalogue(places(3, 200, 1.0)));
    Case::nearest(Metric::Angular, &seen, Some(&known), 4, f64::INFINITY).check_everywhere();
}

#[test]
fn fractions_of_an_arcsecond_at_a_pairs_very_angle() {
    for spread in [ARCSECOND, 1e-3 * ARCSECOND, 1e-13] {
        let stars = as_catalogue(places(4, 160, spread));
        let angle = Metric::Angular.threshold_for(&stars, 6);
        for radius in [angle, Metric::Angular.tighter(angle)] {
            Case::under(Metric::Angular, &stars, None, radius).check_briefly();
        }
        Case::nearest(Metric::Angular, &stars, None, 4, f64::INFINITY).check_briefly();
    }
}

#[test]
fn from_no_distance_to_the_antipodes() {
    let corners = [90.0, 0.0, 90.0, 123.0, 10.0, 180.0, 10.0, -180.0, -10.0, 0.0, -10.0, 360.0];
    let points = Points::new(corners, 2).and(places(5, 60, 1e-6));
    let half_way = Metric::Haversine.between(points.row(2), points.row(4));
    assert_eq!(Case::under(Metric::Haversine, &points, None, 0.0).pairs.len(), 3);
    for radius in [0.0, 15_000.0, half_way.next_down(), half_way, 1e5, f64::INFINITY] {
        Case::under(Metric::Haversine, &points, None, radius).check_briefly();
    }
}

#[test]
fn distances_have_these_bits_on_every_platform() {
    let engine = Engine::new();
    let between = |coordinates: [f64; 4], measure: Haversine| {
        let join = engine.self_join(&Vectors::shared(coordinates, 2).unwrap(), measure.within(1e9));
        join.distances().pairs().wait().unwrap().distances().unwrap()[0]
    };
    let found = [
        between([0.0, 179.9, 0.0, -179.9], Haversine::lat_lon()),
        between([52.52, 13.405, -33.8688, 151.2093], Haversine::lat_lon()),
        between([13.405, 52.52, 151.2093, -33.8688], Haversine::lon_lat().sphere_radius(1.0)),
    ];
    assert_eq!(found, [22.239016046705316, 16094.522180747987, 2.526212517670355]);
}

#[test]
fn bad_places() {
    let count = |coordinates: &[f64], dimensions, measure: Haversine| {
        Engine::new()
            .self_join(&Vectors::new(coordinates, dimensions).unwrap(), measure.within(1.0))
            .count()
            .wait()
    };
    let swapped = [13.4, 52.5, 151.2, -33.9];
    assert!(count(&swapped, 2, Haversine::lon_lat()).is_ok());
    assert_eq!(
        assert_error(count(&swapped, 2, Haversine::lat_lon()), ErrorKind::InvalidInput, "swapped")
            .row(),
        Some(1)
    );
    assert_error(
        count(&[0.0, 361.0], 2, Haversine::lat_lon()),
        ErrorKind::InvalidInput,
        "longitude 361",
    );
    assert_error(
        count(&[0.0; 3], 3, Haversine::lat_lon()),
        ErrorKind::InvalidInput,
        "not 3 coordinates",
    );
    assert_error(
        count(&[0.0; 2], 2, Haversine::lat_lon().sphere_radius(0.0)),
        ErrorKind::InvalidOption,
        "sphere",
    );
    let index = Engine::new()
        .index(&Vectors::shared(swapped, 2).unwrap(), Angular::dec_ra().within(1.0))
        .wait();
    assert_error(index, ErrorKind::InvalidInput, "latitude 151.2");
}
