//! Manhattan, Chebyshev and cosine; and input in half precision or 8 bits.

use half::f16;
use simjoin::{Algorithm, Cosine, Engine, ErrorKind, Euclidean, Vectors};

use crate::bad_input::assert_error;
use crate::oracle::{Metric, Points};
use crate::setups::SETUPS;
use crate::table::Case;

#[test]
fn every_measure_at_a_pairs_very_value_and_just_short_of_it() {
    for metric in &Metric::ALL[1..] {
        let centred =
            |seed, len, dimensions| Points::cloud(seed, len, dimensions).map(|value| value - 0.4);
        let (low, high) = (centred(1, 400, 3).into_f32(), centred(2, 150, 37));
        let threshold = metric.threshold_for(&low, 8);
        let (at, short) = (threshold, metric.tighter(threshold));
        let cases = [at, short].map(|threshold| Case::under(*metric, &low, None, threshold));
        assert!(cases[0].pairs.len() > cases[1].pairs.len());
        let queries = centred(3, 40, 37);
        let two_sets = Case::under(*metric, &queries, Some(&high), metric.threshold_for(&high, 8));
        assert!(!two_sets.pairs.is_empty());
        cases.iter().chain([&two_sets]).for_each(|case| drop(case.check_everywhere()));
    }
}

#[test]
fn under_cosine_copies_are_at_zero_and_lengths_do_not_count() {
    let directions = Points::cloud(4, 60, 9).map(|value| value - 0.5);
    let scaled = |factor: f64| directions.clone().map(|value| value * factor);
    let points = [1.0, 1.0, 1e40, 3e-45, -7.0].map(scaled).into_iter().reduce(Points::and).unwrap();
    for (metric, threshold, least_pairs) in [
        (Metric::CosineDistance, 0.0, 60),
        (Metric::CosineDistance, 3e-16, 300),
        (Metric::CosineDistance, 2.0, 300 * 299 / 2),
        (Metric::CosineDistance, 2f64.next_down(), 44_000),
        (Metric::CosineSimilarity, 1.0, 60),
        (Metric::CosineSimilarity, -1.0, 300 * 299 / 2),
    ] {
        let case = Case::under(metric, &points, None, threshold);
        assert!(case.pairs.len() >= least_pairs);
        case.check_everywhere();
    }
}

/// So nearly parallel that the definition's own rounding decides, and f32 records lose nothing of it.
#[test]
fn under_cosine_rounding_alone_makes_pairs_match() {
    let mut direction = [0.3, 0.5, 0.7, 1.1, 1.3].into_iter().cycle();
    let points = Points::cloud(6, 120, 5).map(|value| direction.next().unwrap() + 1e-7 * value);
    for (metric, threshold) in [(Metric::CosineDistance, 0.0), (Metric::CosineSimilarity, 1.0)] {
        let case = Case::under(metric, &points, None, threshold);
        assert!((100..7000).contains(&case.pairs.len()), "{}", case.pairs.len());
        case.check_everywhere();
    }
}

#[test]
fn a_zero_vector_under_cosine_names_its_row() {
    let (engine, predicate) = (Engine::new(), Cosine.within(0.5));
    let good = Vectors::new(&[1.0, 2.0], 2).unwrap();
    let bad = Vectors::new(&[1.0, 0.0, 0.0, 1.0, 0.0, -0.0, 0.0, 0.0], 2).unwrap();
    for outcome in [
        engine.self_join(&bad, predicate.clone()).count().wait().map(drop),
        engine.join(&bad, &good, predicate.clone()).pairs().wait().map(drop),
        engine.join(&good, &bad, predicate.clone()).plan().map(drop),
        engine.index(&bad, Cosine.at_least(0.5)).wait().map(drop),
    ] {
        assert_eq!(assert_error(outcome, ErrorKind::InvalidInput, "only zeros").row(), Some(2));
    }
    for similarity in [1.1, -1.1, f64::NAN] {
        let outcome = engine.self_join(&good, Cosine.at_least(similarity)).count().wait();
        assert_error(outcome, ErrorKind::InvalidOption, "from -1 to 1");
    }
}

#[test]
fn the_items_of_a_cosine_index_keep_their_lengths() {
    let (engine, points) = (Engine::new(), Vectors::new(&[1.0, 0.0, 9.0, 0.0], 2).unwrap());
    let index = engine.index(&points, Cosine.within(0.1)).wait().unwrap();
    assert_eq!(index.self_join().count().wait().unwrap().get(), 1);
    assert_eq!(
        engine.self_join(index.items(), Euclidean.within(1.0)).count().wait().unwrap().get(),
        0
    );
}

fn as_halves(points: &Points) -> Vectors<'static> {
    let bits: Vec<u16> =
        points.values.iter().map(|&value| f16::from_f64(value).to_bits()).collect();
    Vectors::shared_f16_bits(bits, points.dimensions).unwrap()
}

fn as_bytes(points: &Points) -> Vectors<'static> {
    let bytes: Vec<u8> = points.values.iter().map(|&value| value as u8).collect();
    Vectors::shared(bytes, points.dimensions).unwrap()
}

fn as_signed_bytes(points: &Points) -> Vectors<'static> {
    let bytes: Vec<i8> = points.values.iter().map(|&value| value as i8).collect();
    Vectors::shared(bytes, points.dimensions).unwrap()
}

#[test]
fn halves_and_bytes_alone_and_against_wider_types() {
    let cloud = Points::cloud(5, 300, 11);
    let halves =
        |scale: f64| cloud.clone().map(|value| f16::from_f64((value - 0.3) * scale).into());
    let inputs = [
        (halves(9e4), as_halves as fn(&Points) -> Vectors<'static>),
        (halves(1e-4), as_halves),
        (cloud.clone().map(|value| (value * 256.0).floor()), as_bytes),
        (cloud.clone().map(|value| (value * 256.0).floor() - 128.0), as_signed_bytes),
    ];
    for ((points, narrow), metric) in inputs.iter().zip([0, 4, 1, 3].map(|at| Metric::ALL[at])) {
        let (threshold, wide) = (metric.threshold_for(points, 9), points.clone());
        let vectors =
            |side: &Points| if std::ptr::eq(side, points) { narrow(side) } else { side.vectors() };
        for right in [None, Some(&wide)] {
            let case = Case::under(metric, points, right, threshold);
            for setup in &SETUPS[..3] {
                for algorithm in [Algorithm::NestedLoop, Algorithm::Grid, Algorithm::Directory] {
                    case.check_pairs(
                        setup,
                        case.join_of(&setup.engine, &vectors).algorithm(algorithm),
                    );
                }
            }
        }
    }
    let error = Vectors::from_f16_bits(&[0, 0x3c00, 0x7bff, 0xfc00], 2).unwrap_err();
    assert_eq!(error.row(), Some(1));
}

#[test]
fn the_cpu_widens_a_large_input_of_bytes_a_block_at_a_time() {
    let (len, dimensions) = (4400, 4000);
    // Rows 2k and 2k + 1 differ by 1 on one axis; any others differ by much more.
    let value = |at: usize| {
        let (row, axis) = (at / dimensions, at % dimensions);
        (fastrand::Rng::with_seed((row / 2 * dimensions + axis) as u64).u8(..200))
            + u8::from(row % 2 == 1 && axis == 77)
    };
    let points =
        Vectors::shared((0..len * dimensions).map(value).collect::<Vec<_>>(), dimensions).unwrap();
    let pairs = SETUPS[0].engine.self_join(&points, Euclidean.within(1.0)).pairs().wait().unwrap();
    assert!(pairs.iter().eq((0..len as u32 / 2).map(|pair| (2 * pair, 2 * pair + 1))));
    assert!(pairs.stats().block_pairs() + pairs.stats().skipped_block_pairs() > 2);
}
