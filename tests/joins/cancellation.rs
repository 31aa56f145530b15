//! A join can be stopped inside its builds and its batches, and what it leaves behind is sound.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use simjoin::{AdapterKind, Algorithm, Cancellation, ErrorKind, Euclidean, Vectors};

use crate::oracle::Points;
use crate::setups::engines;

/// Cancels a token when the coordinates have been looked up so many more times.
#[derive(Default)]
struct Fuse {
    lookups_left: AtomicUsize,
    token: Mutex<Cancellation>,
}

struct Fused(Vec<f64>, Arc<Fuse>);

impl AsRef<[f64]> for Fused {
    fn as_ref(&self) -> &[f64] {
        if self.1.lookups_left.fetch_sub(1, Relaxed) == 1 {
            self.1.token.lock().unwrap().cancel();
        }
        &self.0
    }
}

#[test]
fn a_join_that_is_cancelled_at_any_stage_leaves_its_index_whole() {
    let (points, fuse) = (Points::cloud(1, 300, 8), Arc::new(Fuse::default()));
    let fused = Vectors::shared(Fused(points.values.clone(), fuse.clone()), 8).unwrap();
    for (predicate, algorithm) in [
        (Euclidean.nearest(3), Algorithm::Tree),
        (Euclidean.nearest(3), Algorithm::NestedLoop),
        (Euclidean.within(0.6), Algorithm::Grid),
        (Euclidean.within(0.6), Algorithm::NestedLoop),
    ] {
        for engine in engines() {
            let expected = engine.self_join(&fused, predicate.clone()).neighbors().wait().unwrap();
            for lookups in std::iter::successors(Some(1), |it| Some(it + it / 4 + 1)) {
                let index = engine.index(&fused, predicate.clone()).wait().unwrap();
                let (join, token) = (index.self_join().algorithm(algorithm), Cancellation::new());
                *fuse.token.lock().unwrap() = token.clone();
                fuse.lookups_left.store(lookups, Relaxed);
                let outcome = join.clone().cancel_on(&token).neighbors().wait();
                let was_cancelled = token.is_cancelled();
                match outcome {
                    Ok(rows) => assert_eq!(rows.ids(), expected.ids()),
                    Err(error) => assert_eq!(error.kind(), ErrorKind::Cancelled),
                }
                assert_eq!(join.neighbors().wait().unwrap().ids(), expected.ids());
                if !was_cancelled {
                    assert!(lookups > 1, "the fuse never burnt");
                    break;
                }
            }
        }
    }
}

#[test]
fn a_software_adapter_scans_for_the_nearest_in_short_batches() {
    let [queries, points] = [4, 9000].map(|len| Points::cloud(len as u64, len, 256).vectors());
    let [on_cpu, on_gpu] = engines().map(|engine| {
        let join = engine.join(&queries, &points, Euclidean.nearest(10));
        join.algorithm(Algorithm::NestedLoop).neighbors().wait().unwrap()
    });
    assert_eq!(on_gpu.ids(), on_cpu.ids());
    let is_used = |adapter: &&simjoin::Adapter| on_gpu.stats().device().contains(adapter.name());
    if simjoin::adapters().iter().find(is_used).unwrap().kind() == AdapterKind::Software {
        assert!(on_gpu.stats().block_pairs() > 1);
    }
}
