//! The device budget and the host limit.

use simjoin::{Algorithm, Device, Engine, ErrorKind, Euclidean, Vectors};

use crate::bad_input::assert_error;
use crate::oracle::Points;
use crate::setups::TINY_BUDGET;
use crate::table::Case;

fn gpu_with(budget: u64) -> Engine {
    Engine::builder().device(Device::Gpu).device_budget(budget).build().unwrap()
}

#[test]
fn a_budget_too_small_to_work_in() {
    assert_error(
        Engine::builder().device_budget(1000).build(),
        ErrorKind::BudgetTooSmall,
        "the least is 1 MiB",
    );
    let wide = Vectors::shared(vec![0.0f32; 2 * 200_000], 200_000).unwrap();
    let join = gpu_with(TINY_BUDGET).self_join(&wide, Euclidean.within(1.0));
    assert_error(join.count().wait(), ErrorKind::BudgetTooSmall, "too small");
}

#[test]
fn the_host_limit_is_exact_and_a_larger_result_can_be_streamed() {
    let points = Points::cloud(1, 2000, 2);
    let case = Case::new(&points, None, 0.1);
    let pairs = case.pairs.len() as u64;
    for device in [Device::Cpu, Device::Gpu] {
        let within = |bytes| {
            case.join(&Engine::builder().device(device.clone()).host_limit(bytes).build().unwrap())
                .distances()
        };

        let (enough, short) = (within(16 * pairs), within(16 * pairs - 1));
        case.assert_pairs(&[enough.clone().pairs().wait().unwrap()], true, "sorted");
        case.assert_pairs(&[enough.unordered().pairs().wait().unwrap()], false, "unordered");
        assert_error(short.clone().pairs().wait(), ErrorKind::ResultTooLarge, "stream it");
        assert_error(
            short.clone().unordered().pairs().wait(),
            ErrorKind::ResultTooLarge,
            "stream it",
        );
        assert_error(short.neighbors().wait(), ErrorKind::ResultTooLarge, "stream it");

        let small = within(100_000);
        assert_eq!(small.clone().count().wait().unwrap().get(), pairs);
        case.assert_pairs(
            &small.clone().batches().collect::<Result<Vec<_>, _>>().unwrap(),
            false,
            "batches",
        );
        let batches: Vec<_> = small.neighbor_batches().map(Result::unwrap).collect();
        assert!(batches.len() > 10 && batches.iter().all(|rows| 12 * rows.ids().len() <= 100_000));
        case.assert_rows(&batches, true, "batches of rows");
    }
}

#[test]
fn a_hopeless_result_is_refused_long_before_it_is_counted() {
    let equal = Vectors::shared(vec![1.0f32; 2_000_000], 1).unwrap();
    for device in [Device::Cpu, Device::Gpu] {
        let engine = Engine::builder().device(device).host_limit(64 << 20).build().unwrap();
        let join = engine
            .self_join(&equal, Euclidean.within(1.0))
            .on_progress(|progress| assert!(progress.fraction() < 0.01));
        assert_error(join.clone().unordered().pairs().wait(), ErrorKind::ResultTooLarge, "64 MiB");
        assert_error(join.neighbors().wait(), ErrorKind::ResultTooLarge, "64 MiB");
    }
}

#[test]
fn concurrent_joins_share_one_budget() {
    let (budget, points) = (4 << 20, Points::cloud(2, 12_000, 3));
    let (engine, case) = (gpu_with(budget), Case::new(&points, None, 0.03));
    let index = engine.index(&points.vectors(), Euclidean.within(0.03)).wait().unwrap();
    std::thread::scope(|scope| {
        for thread in 0..6 {
            let join = if thread < 3 { case.join(&engine) } else { index.self_join() }.distances();
            let case = &case;
            scope.spawn(move || {
                let batches: Vec<_> = match thread % 2 {
                    0 => vec![join.unordered().pairs().wait().unwrap()],
                    _ => join.batches().map(Result::unwrap).collect(),
                };
                case.assert_pairs(&batches, false, "concurrent");
                assert!(
                    (1..=budget).contains(&batches[batches.len() - 1].stats().peak_device_bytes())
                );
            });
        }
    });
}

#[test]
fn a_suspended_stream_leaves_room_for_other_joins_or_says_why_not() {
    let points = Points::cloud(3, 9000, 2);
    let case = Case::new(&points, None, 0.02);
    for budget in [4 * TINY_BUDGET, TINY_BUDGET] {
        let join = case.join(&gpu_with(budget));
        let mut stream = join.clone().batches();
        stream.next().unwrap().unwrap();
        let meanwhile = join.clone().count().wait();
        if budget == TINY_BUDGET {
            assert_error(meanwhile, ErrorKind::BudgetTooSmall, "unfinished joins");
        } else {
            assert_eq!(meanwhile.unwrap().get(), case.pairs.len() as u64);
        }
        drop(stream);
        assert_eq!(join.count().wait().unwrap().get(), case.pairs.len() as u64);
    }
}

#[test]
fn an_index_stays_on_the_device_until_it_is_evicted() {
    let (engine, points) = (gpu_with(64 << 20), Points::cloud(4, 9000, 3));
    let case = Case::new(&points, None, 0.03);
    let index = engine.index(&points.vectors(), Euclidean.within(0.03)).wait().unwrap();
    let uploads = |radius| {
        let pairs = [index
            .with_predicate(Euclidean.within(radius))
            .self_join()
            .algorithm(Algorithm::Grid)
            .distances()
            .pairs()
            .wait()
            .unwrap()];
        Case::new(&points, None, radius).assert_pairs(&pairs, true, "index");
        pairs[0].stats().stage_seconds().any(|(stage, seconds)| stage == "upload" && seconds > 0.0)
    };
    assert!(!case.pairs.is_empty());
    assert_eq!([0.03, 0.02, 0.1, 0.03].map(uploads), [false, false, true, false]);
    assert!(engine.device_bytes() > 0);
    engine.trim();
    assert_eq!(engine.device_bytes(), 0);
    assert_eq!([0.03, 0.03].map(uploads), [true, false]);
}

#[test]
fn repeated_joins_reuse_their_buffers() {
    let (engine, points) = (gpu_with(64 << 20), Points::cloud(5, 500, 3).vectors());
    let held_after_join = |_| {
        engine.self_join(&points, Euclidean.within(0.1)).neighbors().wait().unwrap();
        engine.device_bytes()
    };
    let held: Vec<u64> = (0..20).map(held_after_join).collect();
    assert!(held[0] > 0 && held.iter().all(|&bytes| bytes == held[0]), "{held:?}");
}

#[test]
fn joins_started_from_rayon_workers_do_not_wait_for_themselves() {
    use rayon::prelude::*;
    let (engine, points) = (gpu_with(32 << 20), Points::cloud(6, 6000, 2));
    let case = Case::new(&points, None, 0.05);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    let pairs = |_| case.join(&engine).unordered().pairs().wait().unwrap().len();
    let lens: Vec<_> = pool.install(|| (0..12).into_par_iter().map(pairs).collect());
    assert_eq!(lens, [case.pairs.len(); 12]);
}
