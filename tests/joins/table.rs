//! Runs one case through every engine, algorithm, budget, set of limits and output.

use simjoin::interop::neighbors_on_device;
use simjoin::{
    Algorithm, Chebyshev, Cosine, Engine, Euclidean, Filter, Join, Manhattan, Neighbors, Pairs,
    Stats, Tuning, Vectors,
};

use crate::oracle::{self, Match, Metric, Points};
use crate::setups::{Setup, table_setups};
use crate::shaders::{App, READ_ROWS};

const MOST_K_ON_A_GPU: usize = 4000;

/// Evaluates `$body` with the predicate of a case, whichever type that has.
macro_rules! with_predicate {
    ($case:expr, $predicate:ident => $body:expr) => {
        with_predicate!($case, $predicate, $body;
            Euclidean: Euclidean.within, Manhattan: Manhattan.within, Chebyshev: Chebyshev.within,
            CosineDistance: Cosine.within, CosineSimilarity: Cosine.at_least)
    };
    ($case:expr, $predicate:ident, $body:expr; $($metric:ident: $measure:ident.$method:ident),*) => {
        match $case.metric {
            $(Metric::$metric => {
                let within = $measure.$method($case.radius);
                let $predicate = $case.k.map_or(within, |k| within.nearest(k));
                $body
            })*
        }
    };
}

pub struct Case<'c> {
    left: &'c Points,
    right: Option<&'c Points>,
    metric: Metric,
    radius: f64,
    k: Option<usize>,
    rows: Vec<Match>,
    pub pairs: Vec<Match>,
}

/// Checks a self-join everywhere, and returns its pairs.
pub fn check_self(points: &Points, radius: f64) -> Vec<Match> {
    let case = Case::new(points, None, radius);
    case.check_everywhere();
    case.pairs
}

pub fn check_join(left: &Points, right: &Points, radius: f64) -> Vec<Match> {
    let case = Case::new(left, Some(right), radius);
    case.check_everywhere();
    case.pairs
}

impl<'c> Case<'c> {
    pub fn new(left: &'c Points, right: Option<&'c Points>, radius: f64) -> Self {
        Self::under(Metric::Euclidean, left, right, radius)
    }

    pub fn under(metric: Metric, left: &'c Points, right: Option<&'c Points>, radius: f64) -> Self {
        let rows = oracle::rows(metric, left, right, radius);
        let pairs = rows.iter().copied().filter(|(a, b, _)| a < b || right.is_some()).collect();
        Self { left, right, metric, radius, k: None, rows, pairs }
    }

    pub fn nearest(
        metric: Metric,
        left: &'c Points,
        right: Option<&'c Points>,
        k: usize,
        radius: f64,
    ) -> Self {
        let rows = oracle::nearest(metric, left, right, k, radius);
        Self { left, right, metric, radius, k: Some(k), pairs: rows.clone(), rows }
    }

    pub fn join(&self, engine: &Engine) -> Join<'static> {
        self.join_of(engine, &Points::vectors)
    }

    pub fn join_of(
        &self,
        engine: &Engine,
        vectors: &dyn Fn(&'c Points) -> Vectors<'static>,
    ) -> Join<'static> {
        with_predicate!(self, predicate => match self.right {
            Some(right) => engine.join(&vectors(self.left), &vectors(right), predicate),
            None => engine.self_join(&vectors(self.left), predicate),
        })
    }

    fn join_through_index(&self, engine: &Engine) -> Join<'static> {
        with_predicate!(self, predicate => {
            let index = engine.index(&self.right.unwrap_or(self.left).vectors(), predicate).wait().unwrap();
            if self.right.is_some() { index.join(&self.left.vectors()) } else { index.self_join() }
        })
    }

    /// Checks the pairs of each tile filter that `setup` has, under the algorithms in turn.
    pub fn check_filters(&self, setup: &Setup) -> Vec<Stats> {
        let has_products = ![Metric::Manhattan, Metric::Chebyshev].contains(&self.metric);
        if self.k.is_some() {
            let filters = [Filter::Differences, Filter::Products, Filter::Matrices];
            let join = self.join(&setup.engine).algorithm(Algorithm::NestedLoop);
            let check = |&filter| {
                self.check_pairs(setup, join.clone().tuning(Tuning::new().filter(filter)))
            };
            let len = if has_products { 2 + usize::from(setup.has_matrices()) } else { 1 };
            return filters[..len].iter().map(check).collect();
        }
        let mut ways = vec![
            (Algorithm::Directory, Filter::Differences, false),
            (Algorithm::Grid, Filter::Differences, false),
        ];
        for filter in [Filter::Products, Filter::Matrices] {
            if has_products && (filter == Filter::Products || setup.has_matrices()) {
                ways.push((Algorithm::Grid, filter, false));
                ways.extend((self.left.dimensions <= 4096).then_some((
                    Algorithm::Directory,
                    filter,
                    true,
                )));
            }
        }
        let check = |(algorithm, filter, rotate)| {
            let tuning = Tuning::new().filter(filter).rotate(rotate);
            self.check_pairs(setup, self.join(&setup.engine).algorithm(algorithm).tuning(tuning))
        };
        ways.into_iter().map(check).collect()
    }

    pub fn check_pairs(&self, setup: &Setup, join: Join) -> Stats {
        let pairs = [join.distances().unordered().pairs().wait().unwrap()];
        let (len, dimensions, stats) = (self.left.len(), self.left.dimensions, pairs[0].stats());
        let label = format!(
            "{:?} {:e} on {len} × {dimensions}; {}: {}",
            self.metric,
            self.radius,
            setup.name,
            stats.plan()
        );
        self.assert_pairs(&pairs, false, &label);
        self.assert_ran_on(setup, stats, &label);
        stats.clone()
    }

    /// Returns the statistics of each run's unordered pairs.
    pub fn check_everywhere(&self) -> Vec<(&'static Setup, Stats)> {
        let mut all_stats = Vec::new();
        for setup in table_setups() {
            self.check_filters(setup);
            let walking = Tuning::new().filter(Filter::PerQuery);
            let mut ways = vec![(Algorithm::NestedLoop, Tuning::new())];
            match self.k {
                Some(_) => {
                    ways.extend([Algorithm::Tree, Algorithm::Hybrid].map(|it| (it, Tuning::new())))
                }
                None => ways.push((Algorithm::Grid, walking)),
            }
            for (algorithm, tuning) in ways {
                let join = self.join(&setup.engine).algorithm(algorithm).tuning(tuning);
                let stats = if setup.checks_every_output() {
                    self.check(setup, join)
                } else {
                    self.check_pairs(setup, join)
                };
                assert_eq!(stats.algorithm(), algorithm);
                all_stats.push((setup, stats));
            }
            if setup.budget.is_some()
                && setup.checks_every_output()
                && self.left.single
                && self.right.is_none_or(|right| right.single)
            {
                let in_buffer = |points| App::of(&setup.engine).vectors(&setup.engine, points);
                let join = self.join_of(&setup.engine, &in_buffer);
                self.check_on_device(setup, join.clone(), true);
                self.check_on_device(setup, join.unordered(), false);
            }
            // The planner's own choice, through an index.
            let join = self.join_through_index(&setup.engine);
            self.assert_pairs(
                &[join.distances().pairs().wait().unwrap()],
                true,
                &format!("{}, index", setup.name),
            );
        }
        self.assert_pairs(
            &[self.join(&Engine::new()).distances().pairs().wait().unwrap()],
            true,
            "automatic engine",
        );
        all_stats
    }

    /// Checks every output of one join.
    pub fn check(&self, setup: &Setup, join: Join) -> Stats {
        let plan = join.plan().unwrap();
        let label = |output: &str| {
            format!(
                "{output} of {} × {}, r = {:e}; {}: {plan}",
                self.left.len(),
                self.left.dimensions,
                self.radius,
                setup.name
            )
        };
        let ran = |stats: &Stats| self.assert_ran_on(setup, stats, &label("statistics"));
        if setup.budget.is_some() {
            self.check_on_device(setup, join.clone(), true);
        }
        let join = || join.clone().distances();

        let count = join().count().wait().unwrap();
        assert_eq!(count.get(), self.pairs.len() as u64, "{}", label("count"));
        // With no threshold, the nearest are counted without a search.
        let is_searched = self.k.is_none() || self.radius != self.metric.no_threshold();
        if is_searched {
            ran(count.stats());
        }

        let counts = join().counts().wait().unwrap();
        let mut expected = vec![0; self.left.len()];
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

    fn check_on_device(&self, setup: &Setup, join: Join, in_order: bool) {
        let (result, app) = (neighbors_on_device(join).wait().unwrap(), App::of(&setup.engine));
        let label = format!("rows on the device, r = {:e}; {}", self.radius, setup.name);
        self.assert_ran_on(setup, result.stats(), &label);
        assert_eq!(
            (result.row_count(), result.entry_count()),
            (self.left.len(), self.rows.len() as u64),
            "{label}"
        );
        let reader = setup.row_reader.get_or_init(|| app.reader(result.accessors(), READ_ROWS));
        let rows = app.rows((reader, result.accessors()), self.left.len() + 1);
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
        let split = stats.split();
        if split.cpu_queries() + split.redone_queries() == 0 || setup.budget.is_none() {
            assert_eq!(stats.gpu_batches(), setup.budget.map_or(0, |_| stats.batches()), "{label}");
        } else {
            let may_split =
                stats.algorithm() == Algorithm::Hybrid || self.k > Some(MOST_K_ON_A_GPU);
            assert!(split.cpu_queries() == 0 || may_split, "{label}");
            assert_eq!(stats.gpu_batches() > 0, split.gpu_queries() > 0, "{label}");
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
        assert_same(&lefts, &(0..self.left.len() as u32).collect::<Vec<_>>(), label);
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
