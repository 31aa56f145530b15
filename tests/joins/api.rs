//! Async use, progress, cancellation, plans, indexes and thread pools.

use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::task::{Context, Waker};

use futures::StreamExt;
use simjoin::*;

use crate::bad_input::assert_error;
use crate::oracle::Points;
use crate::setups::{SETUPS, engines};
use crate::table::Case;

#[test]
fn handles_and_results_cross_threads() {
    fn shared<T: Send + Sync + 'static>() {}
    fn sent<T: Send + 'static>() {}
    shared::<(Engine, Index<Euclidean>, Vectors<'static>, Join<'static>, Plan, Error)>();
    shared::<(Count, Counts, Pairs, Neighbors, Stats, Cancellation)>();
    sent::<(Task<'static, Pairs>, Batches<'static, Pairs>, BatchStream<Neighbors>)>();
}

#[test]
fn futures_and_streams_give_the_same_results() {
    let points = Points::cloud(1, 3000, 2);
    let case = Case::new(&points, None, 0.05);
    for setup in &SETUPS[..3] {
        pollster::block_on(async {
            let index =
                setup.engine.index(&points.vectors(), Euclidean.within(0.05)).await.unwrap();
            let join = || index.self_join().distances();
            assert_eq!(join().count().await.unwrap().get(), case.pairs.len() as u64);
            case.assert_pairs(&[join().pairs().await.unwrap()], true, setup.name);
            let batches: Vec<_> =
                join().batches().into_stream().map(Result::unwrap).collect().await;
            case.assert_pairs(&batches, false, setup.name);
            let batches: Vec<_> =
                join().neighbor_batches().into_stream().map(Result::unwrap).collect().await;
            case.assert_rows(&batches, true, setup.name);
        });
    }
}

#[test]
fn polling_does_not_block_and_dropping_the_future_cancels() {
    let points = Points::cloud(2, 20_000, 2).vectors();
    for engine in engines() {
        let ((report, reports), (release, gate)) = (channel(), channel::<()>());
        let gate = Mutex::new(gate);
        let join = engine.self_join(&points, Euclidean.within(0.05)).on_progress(move |progress| {
            report.send(progress.fraction()).unwrap();
            _ = gate.lock().unwrap().recv();
        });
        let mut future = join.neighbors().into_future();
        assert!(
            std::pin::Pin::new(&mut future)
                .poll(&mut Context::from_waker(Waker::noop()))
                .is_pending()
        );
        assert!(reports.recv().unwrap() < 1.0);
        drop(future);
        drop(release);
        assert_eq!(reports.iter().count(), 0, "the join went on");
    }
}

#[test]
fn progress_rises_to_one() {
    let points = Points::cloud(3, 20_000, 2).vectors();
    for setup in &SETUPS[..3] {
        let fractions = Mutex::new(Vec::new());
        let join = setup.engine.self_join(&points, Euclidean.within(0.01));
        join.on_progress(|progress| fractions.lock().unwrap().push(progress.fraction()))
            .pairs()
            .wait()
            .unwrap();
        let fractions = fractions.into_inner().unwrap();
        assert!(
            fractions.len() > 3 && fractions.is_sorted() && fractions[0] >= 0.0,
            "{fractions:?}"
        );
        assert_eq!(
            fractions.iter().position(|&fraction| fraction == 1.0),
            Some(fractions.len() - 1)
        );
    }
}

#[test]
fn cancelling_ends_the_join_and_leaves_the_engine_usable() {
    let points = Points::cloud(4, 12_000, 2);
    let case = Case::new(&points, None, 0.02);
    for setup in &SETUPS[..3] {
        let (join, token) = (case.join(&setup.engine), Cancellation::new());
        let cancelling = join.clone().cancel_on(&token).on_progress(|_| token.cancel());
        let mut outcomes: Vec<_> = cancelling.clone().batches().collect();
        assert_error(outcomes.pop().unwrap(), ErrorKind::Cancelled, "cancelled");
        assert!(outcomes.iter().all(Result::is_ok));
        assert_error(cancelling.pairs().wait(), ErrorKind::Cancelled, "cancelled");
        assert_eq!(join.count().wait().unwrap().get(), case.pairs.len() as u64);
    }
}

#[test]
fn the_plan_is_what_runs() {
    let (sparse, dense) =
        (Points::cloud(5, 30_000, 3).vectors(), Points::cloud(6, 3000, 30).vectors());
    for engine in engines() {
        for (points, radius, algorithm) in
            [(&sparse, 0.02, Algorithm::Grid), (&dense, 1.3, Algorithm::NestedLoop)]
        {
            let join = engine.self_join(points, Euclidean.within(radius));
            let (plan, count) = (join.plan().unwrap(), join.count().wait().unwrap());
            assert_eq!(
                (plan.algorithm(), plan.device()),
                (algorithm, count.stats().device()),
                "{plan}"
            );
            assert_eq!(
                (count.stats().algorithm(), count.stats().gpu_batches() > 0),
                (algorithm, plan.uses_gpu())
            );
            let error = plan.estimated_candidates() as f64 / count.stats().candidates() as f64;
            assert!((0.3..3.0).contains(&error), "{plan}: {error}");
        }
    }
}

#[test]
fn an_index_outlives_borrowed_items_and_answers_any_radius() {
    let (items, queries) =
        (Points::cloud(7, 2000, 3), Points::cloud(8, 300, 3).map(|value| 3.0 * value - 1.0));
    for engine in engines() {
        let index = {
            let copy = items.values.clone();
            engine.index(&Vectors::new(&copy, 3).unwrap(), Euclidean.within(0.1)).wait().unwrap()
        };
        assert_eq!(index.items().len(), 2000);
        for radius in [0.0, 0.01, 0.05, 0.1, 0.1f64.next_up(), 0.6] {
            let index = index.with_predicate(Euclidean.within(radius));
            let rows = index
                .join(&Vectors::new(&queries.values, 3).unwrap())
                .distances()
                .neighbors()
                .wait()
                .unwrap();
            Case::new(&queries, Some(&items), radius).assert_rows(&[rows], true, "queries");
            let pairs = index.self_join().distances().pairs().wait().unwrap();
            Case::new(&items, None, radius).assert_pairs(&[pairs], true, "itself");
        }
    }
}

#[test]
fn joins_run_in_the_callers_pool() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .thread_name(|_| "theirs".into())
        .build()
        .unwrap();
    let engine = Engine::builder().thread_pool(move |work| pool.install(work)).build().unwrap();
    let points = Points::cloud(9, 2000, 2);
    let case = Case::new(&points, None, 0.05);
    let join = case
        .join(&engine)
        .distances()
        .on_progress(|_| assert_eq!(std::thread::current().name(), Some("theirs")));
    case.assert_pairs(&[join.clone().pairs().wait().unwrap()], true, "collected");
    case.assert_pairs(&join.batches().map(Result::unwrap).collect::<Vec<_>>(), false, "streamed");
}

#[test]
fn distances_are_absent_unless_asked_for() {
    let join =
        Engine::new().self_join(&Vectors::new(&[0u8, 1, 9], 1).unwrap(), Euclidean.within(1.0));
    let pairs = join.clone().pairs().wait().unwrap().into_parts();
    assert_eq!((pairs.left, pairs.right, pairs.distances), (vec![0], vec![1], None));
    let rows = join.clone().neighbors().wait().unwrap().into_parts();
    assert_eq!((rows.first_row, rows.offsets), (0, vec![0, 1, 2, 2]));
    assert_eq!((rows.ids, rows.distances), (vec![1, 0], None));
    assert_eq!(join.counts().wait().unwrap().into_vec(), [1, 1, 0]);
}
