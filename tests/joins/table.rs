//! Runs one case through every engine, algorithm, budget, set of limits and output.

use simjoin::{
    Algorithm, Angular, AnyMeasure, Engine, Filter, Join, Predicate, Stats, Tuning, Vectors,
};

use crate::expected::Expected;
use crate::oracle::{self, Match, Metric, Points};
use crate::setups::{SETUPS, Setup, table_setups};
use crate::shaders::App;

pub struct Case<'c> {
    left: &'c Points,
    right: Option<&'c Points>,
    metric: Metric,
    radius: f64,
    own_radii: Option<&'c [f64]>,
    expected: Expected,
}

impl std::ops::Deref for Case<'_> {
    type Target = Expected;

    fn deref(&self) -> &Expected {
        &self.expected
    }
}

fn label(metric: Metric, radius: f64, left: &Points) -> String {
    format!("{metric:?} {radius:e} on {} × {}", left.len(), left.dimensions)
}

/// Checks a self-join everywhere, and returns its pairs.
pub fn check_self(points: &Points, radius: f64) -> Vec<Match> {
    let case = Case::new(points, None, radius);
    case.check_everywhere();
    case.expected.pairs
}

pub fn check_join(left: &Points, right: &Points, radius: f64) -> Vec<Match> {
    let case = Case::new(left, Some(right), radius);
    case.check_everywhere();
    case.expected.pairs
}

impl<'c> Case<'c> {
    pub fn new(left: &'c Points, right: Option<&'c Points>, radius: f64) -> Self {
        Self::under(Metric::Euclidean, left, right, radius)
    }

    pub fn under(metric: Metric, left: &'c Points, right: Option<&'c Points>, radius: f64) -> Self {
        let rows = oracle::rows(metric, left, right, radius);
        let expected =
            Expected::within(label(metric, radius, left), left.len(), right.is_none(), rows);
        Self { left, right, metric, radius, own_radii: None, expected }
    }

    pub fn nearest(
        metric: Metric,
        left: &'c Points,
        right: Option<&'c Points>,
        k: usize,
        radius: f64,
    ) -> Self {
        let rows = oracle::nearest(metric, left, right, k, radius);
        let wanted = (k, radius != metric.no_threshold());
        let expected = Expected::nearest(label(metric, radius, left), left.len(), wanted, rows);
        Self { left, right, metric, radius, own_radii: None, expected }
    }

    /// With a radius for each query, and perhaps a k.
    pub fn each(
        metric: Metric,
        (left, right): (&'c Points, Option<&'c Points>),
        radii: &'c [f64],
        k: Option<usize>,
    ) -> Self {
        let mut rows = match k {
            Some(k) => oracle::nearest(metric, left, right, k, f64::INFINITY),
            None => oracle::rows(metric, left, right, f64::INFINITY),
        };
        rows.retain(|&(id, _, bits)| f64::from_bits(bits) <= radii[id as usize]);
        let label = format!("{metric:?} with own radii on {}", left.len());
        let expected = match k {
            Some(k) => Expected::nearest(label, left.len(), (k, true), rows),
            None => Expected::within(label, left.len(), false, rows),
        };
        Self { left, right, metric, radius: f64::NAN, own_radii: Some(radii), expected }
    }

    /// Checks the pairs under the planner's choice and under each engine's walk, and an index's rows.
    pub fn check_briefly(&self) {
        for setup in &SETUPS[..2] {
            let join = self.join(&setup.engine);
            self.check_pairs(setup, join.clone());
            self.check_pairs(setup, join.tuning(Tuning::new().filter(Filter::PerQuery)));
            let rows =
                self.join_through_index(&setup.engine).distances().neighbors().wait().unwrap();
            self.assert_rows(&[rows], true, &format!("{}; {}, index", self.label, setup.name));
        }
    }

    pub fn join(&self, engine: &Engine) -> Join<'static> {
        self.join_of(engine, &Points::vectors)
    }

    pub fn join_of(
        &self,
        engine: &Engine,
        vectors: &dyn Fn(&'c Points) -> Vectors<'static>,
    ) -> Join<'static> {
        let left = vectors(self.left).into();
        match self.right {
            Some(right) => engine.join(&left, &vectors(right).into(), self.predicate()),
            None => engine.self_join(&left, self.predicate()),
        }
    }

    fn predicate(&self) -> Predicate<AnyMeasure> {
        let measure: AnyMeasure = match self.metric.unboxed() {
            Metric::Euclidean | Metric::Boxed(..) => "euclidean".parse().unwrap(),
            Metric::Manhattan => "manhattan".parse().unwrap(),
            Metric::Chebyshev => "chebyshev".parse().unwrap(),
            Metric::CosineDistance | Metric::CosineSimilarity => "cosine".parse().unwrap(),
            Metric::Haversine => "haversine".parse().unwrap(),
            Metric::Angular => Angular::ra_dec().within(0.0).into_any().measure(),
        };
        let mut predicate = match self.own_radii {
            Some(radii) => measure.within_each(radii),
            None if self.metric == Metric::CosineSimilarity => measure.at_least(self.radius),
            None => measure.within(self.radius),
        };
        if let Metric::Boxed(_, lengths) = self.metric {
            predicate = predicate.periodic(lengths);
        }
        self.k.into_iter().fold(predicate, Predicate::nearest)
    }

    fn join_through_index(&self, engine: &Engine) -> Join<'static> {
        let items = self.right.unwrap_or(self.left).vectors().into();
        let index = engine.index(&items, self.predicate()).wait().unwrap();
        if self.right.is_some() {
            index.join(&self.left.vectors().into())
        } else {
            index.self_join()
        }
    }

    /// Checks the pairs of each tile filter that `setup` has, under the algorithms in turn.
    pub fn check_filters(&self, setup: &Setup) -> Vec<Stats> {
        let has_products = ![Metric::Manhattan, Metric::Chebyshev].contains(&self.metric.unboxed());
        if self.k.is_some() {
            let filters = [Filter::Differences, Filter::Products, Filter::Matrices];
            let join = self.join(&setup.engine).algorithm(Algorithm::NestedLoop);
            let check = |&filter| {
                self.check_pairs(setup, join.clone().tuning(Tuning::new().filter(filter)))
            };
            // The wide margin of bytes may send rows to later passes, so only their pairs are checked.
            if has_products && self.left.dimensions > 8 {
                check(&Filter::Bytes);
            }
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
        // Bytes share the orders and the rotation with products, so each case tries one way.
        ways.extend(has_products.then_some(match self.left.dimensions {
            ..=64 if self.left.dimensions.is_multiple_of(2) => {
                (Algorithm::Directory, Filter::Bytes, true)
            }
            _ => (Algorithm::Grid, Filter::Bytes, false),
        }));
        let check = |(algorithm, filter, rotate)| {
            let tuning = Tuning::new().filter(filter).rotate_axes(rotate);
            self.check_pairs(setup, self.join(&setup.engine).algorithm(algorithm).tuning(tuning))
        };
        ways.into_iter().map(check).collect()
    }

    /// Checks the pairs of the searches that know only a metric. They share their outputs' code with strings.
    fn check_metric_indexes(&self, setup: &Setup) {
        let is_metric = ![Metric::CosineDistance, Metric::CosineSimilarity].contains(&self.metric);
        let algorithms =
            if is_metric { &[Algorithm::Lc, Algorithm::Sss][..] } else { &[Algorithm::NestedLoop] };
        for &algorithm in algorithms {
            let tuning = Tuning::new().filter(Filter::PerQuery).sss_max_pivots(6);
            let stats = self
                .check_pairs(setup, self.join(&setup.engine).algorithm(algorithm).tuning(tuning));
            assert_eq!(stats.algorithm(), algorithm);
        }
    }

    /// Returns the statistics of each run's unordered pairs.
    pub fn check_everywhere(&self) -> Vec<(&'static Setup, Stats)> {
        let mut all_stats = Vec::new();
        for setup in table_setups() {
            self.check_filters(setup);
            // A software adapter is slow to start a workgroup for each query.
            if self.k.is_none()
                && (setup.budget.is_none() || (setup.name == "gpu" && self.left.len() <= 200))
            {
                self.check_metric_indexes(setup);
            }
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
}
