//! Runs one case of any similarity through every engine, algorithm, budget and output.

use simjoin::{Algorithm, AnyItems, AnyMeasure, Engine, Join, Predicate};

use crate::expected::Expected;
use crate::setups::table_setups;

pub struct Case {
    left: AnyItems<'static>,
    right: Option<AnyItems<'static>>,
    predicate: Predicate<AnyMeasure>,
    pub expected: Expected,
}

impl Case {
    /// `value_of` is the oracle: a pair's similarity, if that is within the predicate's threshold.
    pub fn new<T: Into<AnyItems<'static>>>(
        left: T,
        right: Option<T>,
        predicate: Predicate<AnyMeasure>,
        value_of: impl Fn(usize, usize) -> Option<f64>,
    ) -> Self {
        let (left, right) = (left.into(), right.map(T::into));
        let (right_len, mut rows, mut any_is_out) =
            (right.as_ref().unwrap_or(&left).len(), Vec::new(), false);
        for a in 0..left.len() {
            let others = (0..right_len).filter(|&b| a != b || right.is_some());
            let mut row: Vec<_> =
                others.clone().filter_map(|b| Some((b, value_of(a, b)?))).collect();
            any_is_out |= row.len() < others.count();
            if let Some(k) = predicate.k() {
                row.sort_by(|a, b| b.1.partial_cmp(&a.1).unwrap());
                row.truncate(k);
            }
            rows.extend(row.into_iter().map(|(b, value)| (a as u32, b as u32, value.to_bits())));
        }
        let (measure, least) = (predicate.measure(), predicate.threshold());
        let label =
            format!("{measure} ≥ {least}, k = {:?}, on {left:?} × {right:?}", predicate.k());
        let expected = match predicate.k() {
            Some(k) => Expected::nearest(label, left.len(), (k, any_is_out), rows),
            None => Expected::within(label, left.len(), right.is_none(), rows),
        };
        Self { left, right, predicate, expected }
    }

    pub fn join(&self, engine: &Engine) -> Join<'static> {
        match &self.right {
            Some(right) => engine.join(&self.left, right, self.predicate.clone()),
            None => engine.self_join(&self.left, self.predicate.clone()),
        }
    }

    /// Every output on the CPU, and the pairs under a GPU setup of each budget. Returns the matches.
    pub fn check_pairs_everywhere(&self, ways: &[(Algorithm, &str)]) -> Vec<(u32, u32, f64)> {
        self.run(ways, false)
    }

    pub fn check_everywhere(&self, ways: &[(Algorithm, &str)]) -> Vec<(u32, u32, f64)> {
        self.run(ways, true)
    }

    fn run(&self, ways: &[(Algorithm, &str)], every_output: bool) -> Vec<(u32, u32, f64)> {
        for setup in
            table_setups().into_iter().filter(|it| every_output || it.checks_every_output())
        {
            for (number, &(algorithm, tuning)) in ways.iter().enumerate() {
                let join =
                    self.join(&setup.engine).algorithm(algorithm).tuning(tuning.parse().unwrap());
                let stats = match setup.budget.is_none()
                    || (every_output && number == 0 && setup.checks_every_output())
                {
                    true => self.expected.check(setup, join),
                    false => self.expected.check_pairs(setup, join),
                };
                assert_eq!(stats.algorithm(), algorithm);
            }
            // The planner's own choice, through an index that has been saved.
            let (items, mut file) = (self.right.as_ref().unwrap_or(&self.left), Vec::new());
            setup
                .engine
                .index(items, self.predicate.clone())
                .wait()
                .unwrap()
                .write_to(&mut file)
                .unwrap();
            let index = setup.engine.read_index::<AnyMeasure>(&file[..]).wait().unwrap();
            let join =
                if self.right.is_some() { index.join(&self.left) } else { index.self_join() };
            self.expected.check_pairs(setup, join);
        }
        let pairs = self.join(&Engine::new()).distances().pairs().wait().unwrap();
        self.expected.assert_pairs(&[pairs], true, "automatic engine");
        self.expected.pairs.iter().map(|&(a, b, bits)| (a, b, f64::from_bits(bits))).collect()
    }

    /// Compares the groups of a self-join with the components of the oracle's pairs.
    pub fn check_groups(&self) {
        let mut labels: Vec<u32> = (0..self.left.len() as u32).collect();
        for &(a, b, _) in &self.expected.pairs {
            let ends = [labels[a as usize], labels[b as usize]];
            labels
                .iter_mut()
                .filter(|it| ends.contains(it))
                .for_each(|it| *it = ends[0].min(ends[1]));
        }
        for engine in crate::setups::engines() {
            assert_eq!(self.join(engine).groups().wait().unwrap().labels(), labels);
        }
    }
}
