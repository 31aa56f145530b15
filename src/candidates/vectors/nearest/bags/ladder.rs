//! The rungs in which a query meets the points, and how far each lets it lower its bound.
//!
//! The points come in a shuffled order. Once a query has seen a share f of them, about kf of its k
//! nearest are among those. So its bound can be an entry whose rank is only a little above kf, and
//! far fewer pairs pass the filter than under the k-th. The last selection finds out if that was too bold.

use std::ops::Range;

use crate::candidates::vectors::panel::PANEL;

/// Chernoff's bound on the chance that one rung's bound is too low is e to the minus this, or 10⁻⁴.
/// The true chance is about a tenth of that.
const SURPRISE: f64 = 9.2;

#[derive(Clone, Copy, PartialEq)]
pub enum Bounds {
    /// Right for all but a few queries in a hundred thousand.
    Likely,
    /// Right in any order of the points.
    Certain,
}

#[derive(Clone)]
pub struct Rung {
    pub candidates: Range<u32>,
    /// After the rung, a bag is bounded by its entry of this rank, counted from 1.
    pub rank: u32,
    /// About how many entries the rung adds to a bag.
    pub arrivals: u32,
}

pub struct Ladder {
    pub rungs: Vec<Rung>,
    /// A bag of this many entries hardly ever overflows, unless margins or ties add to them.
    pub capacity: u32,
}

impl Ladder {
    /// The most rungs over 2³² points.
    pub const MOST_RUNGS: usize = 28;

    pub fn new(queries: u32, points: u32, k: u32, bounds: Bounds) -> Self {
        // Each rung takes the points seen to this many times as many. A steep ladder has fewer
        // dispatches and more entries, which suits few queries.
        let growth = match (bounds, queries) {
            (Bounds::Certain, _) | (_, 32_768..) => 2,
            (_, 256..) => 4,
            (_, 16..) => 16,
            _ => 64,
        };
        let rank_at = |share: f64| match bounds {
            Bounds::Likely => likely_rank(k, share),
            Bounds::Certain => k,
        };
        // The entries under a bound of rank j have a negative binomial distribution.
        let (rank, factor) = (f64::from(rank_at(1.0 / f64::from(growth))), f64::from(growth));
        let capacity = factor * (rank + 4.3 * (rank - rank / factor).sqrt() + 6.0);
        let capacity = (capacity as u32).max(PANEL as u32).min(points);

        // The first rung has no bound yet, so all of it has to fit a bag.
        let below = |&end: &u32| {
            (end > capacity).then(|| end.div_ceil(growth).next_multiple_of(PANEL as u32))
        };
        let ends: Vec<u32> = std::iter::successors(Some(points), below).collect();
        let mut rungs: Vec<Rung> = Vec::new();
        for &end in ends.iter().rev() {
            let (start, arrivals) =
                rungs.last().map_or((0, end), |it| (it.candidates.end, it.rank * (growth - 1)));
            let rank = rank_at(f64::from(end) / f64::from(points));
            rungs.push(Rung { candidates: start..end, rank, arrivals: arrivals.min(end - start) });
        }
        Self { rungs, capacity }
    }
}

/// The least j for which a `share` of the points is unlikely to hold j of the k − 1 nearest.
fn likely_rank(k: u32, share: f64) -> u32 {
    let trials = f64::from(k - 1);
    let is_unlikely = |&rank: &u32| {
        let (hits, misses) = (f64::from(rank), trials - f64::from(rank));
        let part = |count: f64, chance: f64| match count > 0.0 {
            true => count * (count / (trials * chance)).ln(),
            false => 0.0,
        };
        part(hits, share) + part(misses, 1.0 - share) >= SURPRISE
    };
    ((trials * share) as u32 + 1..k).find(is_unlikely).unwrap_or(k)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rungs_cover_the_points_and_end_at_rank_k() {
        for points in [1, 31, 33, 1000, 1_000_000, u32::MAX] {
            for (queries, k) in [(1, 1), (1, 4000), (300, 10), (1 << 20, 1), (1 << 20, 100)] {
                for bounds in [Bounds::Likely, Bounds::Certain] {
                    let Ladder { rungs, capacity } = Ladder::new(queries, points, k, bounds);
                    let (first, last) = (&rungs[0], &rungs[rungs.len() - 1]);
                    assert!(first.candidates.start == 0 && first.candidates.end <= capacity);
                    assert_eq!((last.candidates.end, last.rank), (points, k));
                    assert!(rungs.len() <= Ladder::MOST_RUNGS && capacity >= k.min(points));
                    assert!(rungs.iter().all(|rung| !rung.candidates.is_empty()));
                    assert!(rungs.is_sorted_by(|a, b| a.candidates.end == b.candidates.start));
                }
            }
        }
    }

    #[test]
    fn a_likely_rank_is_rarely_reached_and_far_below_k() {
        let mut random = fastrand::Rng::with_seed(1);
        for (k, share, most) in [(10, 0.001, 3), (100, 0.125, 30), (100, 0.5, 72)] {
            let rank = likely_rank(k, share);
            let mut seen = || (1..k).filter(|_| random.f64() < share).count() as u32;
            assert!(rank <= most && (0..20_000).filter(|_| seen() >= rank).count() <= 2);
        }
    }
}
