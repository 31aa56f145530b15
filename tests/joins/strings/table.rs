//! Runs one case on text or bits through every engine, algorithm, budget and output.

use simjoin::{
    Algorithm, AnyItems, AnyMeasure, Bits, Engine, Hamming, Join, Predicate, Strings, Tuning,
};

use super::oracle::{self, LEVENSHTEIN, TextMeasure, Wanted, edit_distance};
use crate::expected::Expected;
use crate::setups::table_setups;

pub struct Case {
    pub left: AnyItems<'static>,
    pub right: Option<AnyItems<'static>>,
    pub predicate: Predicate<AnyMeasure>,
    /// The algorithms that can serve it.
    pub ways: Vec<(Algorithm, Tuning)>,
    pub expected: Expected,
}

/// The algorithms for a measure that counts edits. Only its distance is a metric.
fn ways(wanted: Wanted) -> Vec<(Algorithm, Tuning)> {
    let mut ways = vec![(Algorithm::Signatures, Tuning::new())];
    ways.extend((1..=3).map(|count| (Algorithm::Segments, Tuning::new().segments_per_key(count))));
    ways.push((Algorithm::NestedLoop, Tuning::new()));
    if let Wanted::Within(_) = wanted {
        ways.push((Algorithm::Lc, Tuning::new().lc_bucket_size(12)));
        ways.push((Algorithm::Sss, Tuning::new().sss_max_pivots(6)));
    }
    ways
}

pub fn strings(texts: &[impl AsRef<str>]) -> Strings<'static> {
    Strings::shared(texts.iter().map(|text| text.as_ref().to_owned()).collect::<Vec<_>>()).unwrap()
}

impl Case {
    pub fn of_text<S: AsRef<str>>(
        left: &[S],
        right: Option<&[S]>,
        wanted: Wanted,
        k: Option<usize>,
    ) -> Self {
        Self::under(LEVENSHTEIN, left, right, wanted, k)
    }

    pub fn under<S: AsRef<str>>(
        TextMeasure { name, distance, scale }: TextMeasure,
        left: &[S],
        right: Option<&[S]>,
        wanted: Wanted,
        k: Option<usize>,
    ) -> Self {
        let chars = |texts: &[S]| {
            texts.iter().map(|it| it.as_ref().chars().collect()).collect::<Vec<Vec<_>>>()
        };
        let (a, b) = (chars(left), chars(right.unwrap_or(left)));
        let measure = |i: usize, j: usize| (distance(&a[i], &b[j]), scale(a[i].len(), b[j].len()));
        let expected = oracle::expected((left.len(), right.map(<[S]>::len)), (wanted, k), measure);
        let measure: AnyMeasure = name.parse().unwrap();
        let predicate = match wanted {
            Wanted::Within(edits) => measure.within(edits.into()),
            Wanted::ANY_SIMILARITY => measure.most_similar(k.unwrap()),
            Wanted::AtLeast(p, q) => measure.at_least(f64::from(p) / f64::from(q)),
        };
        Self {
            left: strings(left).into(),
            right: right.map(|right| strings(right).into()),
            predicate: k.into_iter().fold(predicate, Predicate::nearest),
            ways: ways(wanted),
            expected,
        }
    }

    /// A missing string stands in its row as an empty one, which would match many.
    pub fn of_optional_text(
        left: &[Option<String>],
        right: Option<&[Option<String>]>,
        wanted: Wanted,
        k: Option<usize>,
    ) -> Self {
        let chars = |text: &Option<String>| Some(text.as_ref()?.chars().collect::<Vec<_>>());
        let measure = |i: usize, j: usize| {
            let (a, b) = (chars(&left[i])?, chars(&right.unwrap_or(left)[j])?);
            Some((edit_distance(&a, &b), a.len().max(b.len())))
        };
        let with_missing = |texts: &[Option<String>]| {
            let filled: Vec<_> = texts.iter().map(|it| it.clone().unwrap_or_default()).collect();
            let missing = (0..).zip(texts).filter(|(_, text)| text.is_none());
            strings(&filled).with_missing(missing.map(|(id, _)| id)).unwrap().into()
        };
        Self {
            left: with_missing(left),
            right: right.map(with_missing),
            expected: oracle::expected_of_present(
                (left.len(), right.map(<[_]>::len)),
                (wanted, k),
                measure,
            ),
            ..Self::of_text(&[""], None, wanted, k)
        }
    }

    pub fn of_bits(
        left: &[u8],
        right: Option<&[u8]>,
        width: usize,
        radius: u32,
        k: Option<usize>,
    ) -> Self {
        let others = right.unwrap_or(left);
        let measure = |i: usize, j: usize| {
            let differing =
                |at: usize| (left[i * width + at] ^ others[j * width + at]).count_ones() as usize;
            ((0..width).map(differing).sum(), 8 * width)
        };
        let lens = (left.len() / width, right.map(|right| right.len() / width));
        let expected = oracle::expected(lens, (Wanted::Within(radius), k), measure);
        let bits = |bytes: &[u8]| Bits::shared(bytes.to_vec(), width).unwrap().into();
        let predicate =
            k.map_or(Hamming.within(radius), |k| Hamming.within(radius).nearest(k)).into_any();
        Self {
            left: bits(left),
            right: right.map(bits),
            predicate,
            ways: ways(Wanted::Within(radius)),
            expected,
        }
    }

    pub fn join(&self, engine: &Engine) -> Join<'static> {
        match &self.right {
            Some(right) => engine.join(&self.left, right, self.predicate.clone()),
            None => engine.self_join(&self.left, self.predicate.clone()),
        }
    }

    /// Every output on the CPU, and the pairs under a GPU setup of each budget.
    pub fn check_pairs_everywhere(self) -> Self {
        self.run(false)
    }

    pub fn check_everywhere(self) -> Self {
        self.run(true)
    }

    fn run(self, every_output: bool) -> Self {
        for setup in table_setups() {
            for (number, (algorithm, tuning)) in self.ways.iter().cloned().enumerate() {
                let join = self.join(&setup.engine).algorithm(algorithm).tuning(tuning);
                // The queue is one for all, and one way of each kind of tile tries its other outputs.
                let chosen =
                    if setup.name == "gpu" { [0, 5] } else { [2.min(self.ways.len() - 1); 2] };
                let is_chosen = chosen.contains(&number);
                let stats = match (setup.name, every_output, setup.checks_every_output()) {
                    ("cpu", ..) => self.expected.check(setup, join),
                    (_, true, true) if is_chosen => self.expected.check(setup, join),
                    (_, true, _) | (_, _, true) => self.expected.check_pairs(setup, join),
                    _ => continue,
                };
                assert_eq!(stats.algorithm(), algorithm);
            }
            // The planner's own choice, through an index.
            let index = setup
                .engine
                .index(self.right.as_ref().unwrap_or(&self.left), self.predicate.clone())
                .wait()
                .unwrap();
            let join =
                if self.right.is_some() { index.join(&self.left) } else { index.self_join() };
            self.expected.check_pairs(setup, join);
        }
        let pairs = self.join(&Engine::new()).distances().pairs().wait().unwrap();
        self.expected.assert_pairs(&[pairs], true, "automatic engine");
        self
    }

    pub fn matches(&self) -> Vec<(u32, u32, f64)> {
        self.expected.pairs.iter().map(|&(a, b, bits)| (a, b, f64::from_bits(bits))).collect()
    }
}
