//! An oracle's answer, and the comparison of every output with it.

use simjoin::interop::neighbors_on_device;
use simjoin::{Algorithm, Join, Neighbors, Pairs, Stats};

use crate::oracle::Match;
use crate::setups::Setup;
use crate::shaders::{App, READ_ROWS};

const MOST_K_ON_A_GPU: usize = 4000;

pub struct Expected {
    pub label: String,
    queries: usize,
    pub k: Option<usize>,
    has_threshold: bool,
    rows: Vec<Match>,
    pub pairs: Vec<Match>,
}

impl Expected {
    /// `rows` holds every entry of every row, in order.
    pub fn within(label: String, queries: usize, is_self_join: bool, rows: Vec<Match>) -> Self {
        let pairs = rows.iter().copied().filter(|(a, b, _)| a < b || !is_self_join).collect();
        Self { label, queries, k: None, has_threshold: true, rows, pairs }
    }

    pub fn nearest(
        label: String,
        queries: usize,
        (k, has_threshold): (usize, bool),
        rows: Vec<Match>,
    ) -> Self {
        Self { label, queries, k: Some(k), has_threshold, pairs: rows.clone(), rows }
    }

    pub fn check_pairs(&self, setup: &Setup, join: Join) -> Stats {
        let pairs = [join.distances().unordered().pairs().wait().unwrap()];
        let stats = pairs[0].stats();
        let label = format!("{}; {}: {}", self.label, setup.name, stats.plan());
        self.assert_pairs(&pairs, false, &label);
        self.assert_ran_on(setup, stats, &label);
        stats.clone()
    }

    /// Checks every output of one join.
    pub fn check(&self, setup: &Setup, join: Join) -> Stats {
        let plan = join.plan().unwrap();
        let label = |output: &str| format!("{output} of {}; {}: {plan}", self.label, setup.name);
        let ran = |stats: &Stats| self.assert_ran_on(setup, stats, &label("statistics"));
        if setup.budget.is_some() {
            self.check_on_device(setup, join.clone(), true);
        }
        let join = || join.clone().distances();

        let count = join().count().wait().unwrap();
        assert_eq!(count.get(), self.pairs.len() as u64, "{}", label("count"));
        // With no threshold, the nearest are counted without a search.
        let is_searched = self.k.is_none() || self.has_threshold;
        if is_searched {
            ran(count.stats());
        }

        let counts = join().counts().wait().unwrap();
        let mut expected = vec![0; self.queries];
        self.rows.iter().for_each(|&(left, ..)| expected[left as usize] += 1);
        assert_same(counts.as_slice(), &expected, &label("counts"));
        if is_searched {
            ran(counts.stats());
        }

        let sorted = [join().pairs().wait().unwrap()];
        self.assert_pairs(&sorted, true, &label("sorted pairs"));
        ran(sorted[0].stats());
        let unordered = [join().unordered().pairs().wait().unwrap()];
        self.assert_pairs(&unordered, false, &label("unordered pairs"));
        ran(unordered[0].stats());
        let mut stream = join().batches();
        let batches: Vec<_> = stream.by_ref().map(Result::unwrap).collect();
        self.assert_pairs(&batches, false, &label("batches"));
        ran(&stream.stats());

        let rows = [join().neighbors().wait().unwrap()];
        self.assert_rows(&rows, true, &label("sorted rows"));
        ran(rows[0].stats());
        let mut stream = join().unordered().neighbor_batches();
        let batches: Vec<_> = stream.by_ref().map(Result::unwrap).collect();
        self.assert_rows(&batches, false, &label("batches of unordered rows"));
        ran(&stream.stats());
        unordered[0].stats().clone()
    }

    pub fn check_on_device(&self, setup: &Setup, join: Join, in_order: bool) {
        let (result, app) = (neighbors_on_device(join).wait().unwrap(), App::of(&setup.engine));
        let label = format!("rows on the device, {}; {}", self.label, setup.name);
        self.assert_ran_on(setup, result.stats(), &label);
        assert_eq!(
            (result.row_count(), result.entry_count()),
            (self.queries, self.rows.len() as u64),
            "{label}"
        );
        let reader = setup.row_reader.get_or_init(|| app.reader(result.accessors(), READ_ROWS));
        let rows = app.rows((reader, result.accessors()), self.queries + 1);
        assert!(rows.iter().all(|row| !row.short), "{label}");
        let mut found: Vec<_> = (0..)
            .zip(rows)
            .flat_map(|(left, row)| row.ids.into_iter().map(move |id| (left, id)))
            .collect();
        if !in_order && self.k.is_none() {
            found.sort_unstable();
        }
        assert_same(
            &found,
            &self.rows.iter().map(|&(left, id, _)| (left, id)).collect::<Vec<_>>(),
            &label,
        );
    }

    fn assert_ran_on(&self, setup: &Setup, stats: &Stats, label: &str) {
        assert_eq!(stats.fallback(), None, "{label}");
        assert!(stats.batches() > 0 || self.pairs.is_empty(), "{label}");
        if stats.cpu_queries() + stats.redone_queries() == 0 || setup.budget.is_none() {
            assert_eq!(stats.gpu_batches(), setup.budget.map_or(0, |_| stats.batches()), "{label}");
        } else {
            let may_split =
                stats.algorithm() == Algorithm::Hybrid || self.k > Some(MOST_K_ON_A_GPU);
            assert!(stats.cpu_queries() == 0 || may_split, "{label}");
            assert_eq!(stats.gpu_batches() > 0, stats.gpu_queries() > 0, "{label}");
        }
        assert_eq!(stats.device() == "cpu", setup.budget.is_none(), "{label}");
        assert!(stats.peak_device_bytes() <= setup.budget.unwrap_or(0), "{label}");
        assert!(stats.peak_device_bytes() > 0 || stats.gpu_batches() == 0, "{label}");
    }

    /// The nearest come in order within a row, whatever the output.
    fn put_in_order(&self, found: &mut [Match]) {
        found.sort_by_key(|&(left, right, _)| (left, self.k.is_none().then_some(right)));
    }

    pub fn assert_pairs(&self, batches: &[Pairs], in_order: bool, label: &str) {
        let mut found = Vec::new();
        for pairs in batches {
            assert_eq!(pairs.distances().unwrap().len(), pairs.len());
            found.extend(
                pairs
                    .iter()
                    .zip(pairs.distances().unwrap())
                    .map(|((a, b), distance)| (a, b, distance.to_bits())),
            );
        }
        if !in_order {
            self.put_in_order(&mut found);
        }
        assert_same(&found, &self.pairs, label);
    }

    pub fn assert_rows(&self, batches: &[Neighbors], in_order: bool, label: &str) {
        let (mut found, mut lefts) = (Vec::new(), Vec::new());
        for rows in batches {
            for (left, ids) in rows.iter() {
                let entries = ids.iter().zip(rows.row_distances(left).unwrap());
                found.extend(entries.map(|(&id, distance)| (left, id, distance.to_bits())));
                lefts.push(left);
            }
        }
        if !in_order {
            self.put_in_order(&mut found);
        }
        assert_same(&lefts, &(0..self.queries as u32).collect::<Vec<_>>(), label);
        assert_same(&found, &self.rows, label);
    }
}

/// Shows the first difference, and not millions of entries.
fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T], label: &str) {
    if let Some(at) =
        (0..found.len().max(expected.len())).find(|&at| found.get(at) != expected.get(at))
    {
        let (len, expected_len) = (found.len(), expected.len());
        panic!(
            "{label}: entry {at} of {len} is {:?}; expected {:?} of {expected_len}",
            found.get(at),
            expected.get(at)
        );
    }
}
