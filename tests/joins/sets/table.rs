//! Runs one case on sets through every engine, algorithm, kernel, budget and output.

use simjoin::{Algorithm, AnyItems, AnyMeasure, Engine, Join, Predicate, Sets};

use super::oracle::{self, Wanted};
use crate::expected::Expected;
use crate::setups::table_setups;

/// Each filter of the pipeline has another of its kernels.
pub const WAYS: [(Algorithm, &str); 6] = [
    (Algorithm::Signatures, "signature-bits=64"),
    (Algorithm::Prefixes, ""),
    (Algorithm::PpJoin, "verify-kernel=per-candidate"),
    (Algorithm::Signatures, "signature-bits=256"),
    (Algorithm::AllPairs, "verify-kernel=per-query"),
    (Algorithm::GroupJoin, "verify-kernel=path,verify-threads-per-query=8"),
];

pub fn join(
    engine: &Engine,
    sides: (&Sets<'static>, Option<&Sets<'static>>),
    wanted: Wanted,
    k: Option<usize>,
    indexed: bool,
) -> Join<'static> {
    let ratio = |p, q| f64::from(p) / f64::from(q);
    let (name, least) = match wanted {
        Wanted::Jaccard(p, q) => ("jaccard", ratio(p, q)),
        Wanted::Dice(p, q) => ("dice", ratio(p, q)),
        Wanted::Cosine(p, q) => ("set-cosine", ratio(p, q)),
        Wanted::Overlap(tokens) => ("overlap", tokens.into()),
    };
    let measure: AnyMeasure = name.parse().unwrap();
    let predicate = match k {
        Some(k) if least == 0.0 => measure.most_similar(k),
        _ => k.into_iter().fold(measure.at_least(least), Predicate::nearest),
    };
    let (left, right) = (&sides.0.clone().into(), sides.1.cloned().map(AnyItems::from));
    let right = right.as_ref();
    let index =
        indexed.then(|| engine.index(right.unwrap_or(left), predicate.clone()).wait().unwrap());
    match (index, right) {
        (Some(index), Some(_)) => index.join(left),
        (Some(index), None) => index.self_join(),
        (None, Some(right)) => engine.join(left, right, predicate.clone()),
        (None, None) => engine.self_join(left, predicate.clone()),
    }
}

pub struct Case {
    left: Sets<'static>,
    right: Option<Sets<'static>>,
    wanted: Wanted,
    pub expected: Expected,
}

impl Case {
    pub fn new(
        left: &[Vec<u32>],
        right: Option<&[Vec<u32>]>,
        wanted: Wanted,
        k: Option<usize>,
    ) -> Self {
        let (expected, sets) =
            (oracle::expected(left, right, wanted, k), |sets| Sets::new(sets).unwrap());
        Self { left: sets(left), right: right.map(sets), wanted, expected }
    }

    pub fn join(&self, engine: &Engine, (algorithm, tuning): (Algorithm, &str)) -> Join<'static> {
        let join =
            join(engine, (&self.left, self.right.as_ref()), self.wanted, self.expected.k, false);
        join.algorithm(algorithm).tuning(tuning.parse().unwrap())
    }

    /// Every output on the CPU, and the pairs under a GPU setup of each budget. Returns the matches.
    pub fn check_pairs_everywhere(&self) -> Vec<(u32, u32, f64)> {
        self.run(false)
    }

    pub fn check_everywhere(&self) -> Vec<(u32, u32, f64)> {
        self.run(true)
    }

    fn run(&self, every_output: bool) -> Vec<(u32, u32, f64)> {
        let sides = (&self.left, self.right.as_ref());
        for setup in
            table_setups().into_iter().filter(|setup| every_output || setup.checks_every_output())
        {
            for (number, way) in WAYS.into_iter().enumerate() {
                let join = self.join(&setup.engine, way);
                // The queue and the chunks are each one for all, so one way of each tries their other outputs.
                let is_chosen =
                    every_output && setup.checks_every_output() && [1, 2].contains(&number);
                let stats = if setup.budget.is_none() || is_chosen {
                    self.expected.check(setup, join)
                } else {
                    self.expected.check_pairs(setup, join)
                };
                assert_eq!(stats.algorithm(), way.0);
            }
            // The planner's own choice, through an index.
            self.expected
                .check_pairs(setup, join(&setup.engine, sides, self.wanted, self.expected.k, true));
        }
        let pairs =
            self.join(&Engine::new(), (Algorithm::Auto, "")).distances().pairs().wait().unwrap();
        self.expected.assert_pairs(&[pairs], true, "automatic engine");
        self.expected.pairs.iter().map(|&(a, b, bits)| (a, b, f64::from_bits(bits))).collect()
    }
}
