//! What is refused, and what to do then.

use simjoin::{Algorithm, Cancellation, Device, Engine, ErrorKind, Euclidean, Tuning};

use super::case;
use crate::oracle::Points;
use crate::setups::engines;

#[test]
fn bad_options_are_errors() {
    let points = Points::cloud(1, 50, 2).vectors();
    for engine in engines() {
        let join = |predicate| engine.self_join(&points, predicate);
        let (nearest, hybrid) =
            (join(Euclidean.nearest(3)), join(Euclidean.nearest(3)).algorithm(Algorithm::Hybrid));
        for (join, words) in [
            (join(Euclidean.nearest(0)), "k must be 1 or more"),
            (join(Euclidean.within(-1.0).nearest(1)), "radius"),
            (join(Euclidean.within(1.0)).algorithm(Algorithm::Tree), "`tree`"),
            (nearest.algorithm(Algorithm::Directory), "`directory`"),
            (hybrid.clone().tuning(Tuning::new().hybrid_beta(f64::NAN)), "from 0 to 1"),
            (hybrid.tuning(Tuning::new().hybrid_threads_per_query(0)), "1 to 128"),
        ] {
            let error = join.pairs().wait().unwrap_err();
            assert!(
                error.kind() == ErrorKind::InvalidOption && error.to_string().contains(words),
                "{error}"
            );
        }
        assert!(engine.index(&points, Euclidean.nearest(0)).wait().is_err());
    }
}

#[test]
fn a_value_that_is_no_number_names_its_row() {
    let mut points = Points::cloud(2, 5000, 3);
    points.values[7 * 3 + 1] = f64::NAN;
    let vectors = simjoin::Vectors::new(&points.values, 3);
    let error = vectors
        .and_then(|it| engines()[1].self_join(&it, Euclidean.nearest(1)).pairs().wait())
        .unwrap_err();
    assert!(error.to_string().contains("row 7"), "{error}");
}

#[test]
fn a_result_too_large_to_hold_is_refused_and_can_be_streamed() {
    let points = Points::cloud(3, 2000, 2);
    let case = case(&points, None, 100);
    for device in [Device::Cpu, Device::Gpu] {
        let engine = Engine::builder().device(device).host_limit(200_000).build().unwrap();
        let join = case.join(&engine).distances();
        for error in
            [join.clone().neighbors().wait().unwrap_err(), join.clone().pairs().wait().unwrap_err()]
        {
            assert_eq!(error.kind(), ErrorKind::ResultTooLarge);
        }
        let batches: Vec<_> = join.neighbor_batches().map(Result::unwrap).collect();
        case.assert_rows(&batches, true, "streamed");
    }
    // 4 × 10¹² bytes, which nothing may try to allocate or to compute.
    let many = Points::cloud(4, 1_000_000, 1).vectors();
    let join = Engine::new().self_join(&many, Euclidean.nearest(1_000_000));
    assert_eq!(join.clone().neighbors().wait().unwrap_err().kind(), ErrorKind::ResultTooLarge);
    assert_eq!(join.clone().count().wait().unwrap().get(), 999_999_000_000);
    assert_eq!(join.neighbor_batches().next().unwrap().unwrap().row(0).len(), 999_999);
}

#[test]
fn progress_rises_to_one_and_a_cancelled_search_ends() {
    let points = Points::cloud(5, 20_000, 3).vectors();
    for engine in engines() {
        for algorithm in [Algorithm::Tree, Algorithm::Hybrid] {
            let join = engine.self_join(&points, Euclidean.nearest(5)).algorithm(algorithm);
            let (sender, seen) = std::sync::mpsc::channel();
            join.clone()
                .on_progress(move |done| sender.send(done.fraction()).unwrap())
                .pairs()
                .wait()
                .unwrap();
            let seen: Vec<f64> = seen.try_iter().collect();
            assert!(seen.len() > 1 && seen.is_sorted() && seen.last() == Some(&1.0), "{seen:?}");

            let token = Cancellation::new();
            let cancelled =
                join.cancel_on(&token).on_progress(move |_| token.cancel()).pairs().wait();
            assert_eq!(cancelled.unwrap_err().kind(), ErrorKind::Cancelled);
        }
    }
}
