//! Each mistake gets an error that names its cause.

use simjoin::{Device, Engine, Error, ErrorKind, Euclidean, Tuning, Vectors};

use crate::setups::engines;

#[track_caller]
pub fn assert_error<T>(outcome: Result<T, Error>, kind: ErrorKind, words: &str) -> Error {
    let error = outcome.err().expect("an error");
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
    error
}

#[test]
fn a_bad_value_names_its_row() {
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1.1e60, -1.1e60] {
        for (rows, row) in [(10, 7), (100_000, 77_777)] {
            let mut values = vec![1.0; rows * 3];
            (values[row * 3 + 2], values[rows * 3 - 1]) = (bad, bad);
            let error = assert_error(
                Vectors::new(&values, 3),
                ErrorKind::InvalidInput,
                &format!("row {row} "),
            );
            assert_eq!(error.row(), Some(row));
        }
    }
    assert_error(Vectors::new(&[0.0, f32::NAN], 1), ErrorKind::InvalidInput, "row 1 holds NaN");
    assert_error(
        Vectors::shared(vec![f32::INFINITY], 1),
        ErrorKind::InvalidInput,
        "row 0 holds inf",
    );
}

#[test]
fn integers_convert_exactly_or_are_refused() {
    assert_error(Vectors::new(&[0, (1u64 << 53) + 1], 1), ErrorKind::InvalidInput, "row 1 ");
    assert_error(Vectors::new(&[i64::MIN], 1), ErrorKind::InvalidInput, "2^53");
    for top in [1 << 24, (1 << 24) + 1, -(1 << 40), 1i64 << 53] {
        let values = [top, top - top.signum(), top - 3 * top.signum()];
        for engine in engines() {
            let join = engine.self_join(&Vectors::new(&values, 1).unwrap(), Euclidean.within(2.0));
            assert_eq!(join.distances().pairs().wait().unwrap().distances(), Some(&[1.0, 2.0][..]));
        }
    }
}

#[test]
fn bad_shapes() {
    assert_error(Vectors::new(&[1.0, 2.0], 0), ErrorKind::InvalidInput, "dimension");
    assert_error(
        Vectors::new(&[1.0, 2.0, 3.0], 2),
        ErrorKind::InvalidInput,
        "whole number of rows",
    );
    let (plane, space) = (Vectors::new(&[0.0; 6], 2).unwrap(), Vectors::new(&[0.0; 6], 3).unwrap());
    for engine in engines() {
        let join = engine.join(&plane, &space, Euclidean.within(1.0));
        assert_error(join.pairs().wait(), ErrorKind::InvalidInput, "2 dimensions, and the right 3");
    }
}

#[test]
fn a_bad_radius_fails_every_way_in() {
    let points = Vectors::new(&[0.0; 6], 2).unwrap();
    for (engine, radius) in engines().into_iter().zip([-1.0, f64::NAN]) {
        let join = engine.self_join(&points, Euclidean.within(radius));
        assert_error(join.plan(), ErrorKind::InvalidOption, "radius");
        assert_error(join.clone().count().wait(), ErrorKind::InvalidOption, "radius");
        assert_error(
            engine.index(&points, Euclidean.within(radius)).wait(),
            ErrorKind::InvalidOption,
            "radius",
        );
        let mut batches = join.batches();
        assert_error(batches.next().unwrap(), ErrorKind::InvalidOption, "radius");
        assert!(batches.next().is_none());
    }
}

#[test]
fn bad_options() {
    let join = Engine::new().self_join(&Vectors::new(&[0.0; 6], 2).unwrap(), Euclidean.within(1.0));
    for axes in [0, 3] {
        assert_error(
            join.clone().tuning(Tuning::new().grid_axes(axes)).plan(),
            ErrorKind::InvalidOption,
            "1 to 2 axes",
        );
    }
    assert_error("octree".parse::<simjoin::Algorithm>(), ErrorKind::InvalidOption, "nested-loop");
    assert_error(
        Engine::builder().device(Device::Named("no such".into())).build(),
        ErrorKind::NoDevice,
        "no such",
    );
}
