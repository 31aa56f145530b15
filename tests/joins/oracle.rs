//! Test inputs, and the answer by the definition. It shares no code with the library.

use fastrand::Rng;
use simjoin::Vectors;

#[derive(Clone, Debug)]
pub struct Points {
    pub values: Vec<f64>,
    pub dimensions: usize,
    /// Whether the library gets them as f32.
    pub single: bool,
}

impl Points {
    pub fn new(values: impl IntoIterator<Item = f64>, dimensions: usize) -> Self {
        Self { values: values.into_iter().collect(), dimensions, single: false }
    }

    /// Uniform in the unit cube.
    pub fn cloud(seed: u64, len: usize, dimensions: usize) -> Self {
        let mut random = Rng::with_seed(seed);
        Self::new((0..len * dimensions).map(|_| random.f64()), dimensions)
    }

    pub fn map(self, change: impl FnMut(f64) -> f64) -> Self {
        Self::new(self.values.into_iter().map(change), self.dimensions)
    }

    pub fn and(self, more: Self) -> Self {
        Self::new(self.values.into_iter().chain(more.values), self.dimensions)
    }

    pub fn into_f32(self) -> Self {
        Self { single: true, ..self.map(|value| f64::from(value as f32)) }
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.dimensions
    }

    pub fn row(&self, id: usize) -> &[f64] {
        &self.values[id * self.dimensions..][..self.dimensions]
    }

    pub fn vectors(&self) -> Vectors<'static> {
        let vectors = if self.single {
            Vectors::shared(
                self.values.iter().map(|&value| value as f32).collect::<Vec<_>>(),
                self.dimensions,
            )
        } else {
            Vectors::shared(self.values.clone(), self.dimensions)
        };
        vectors.unwrap()
    }
}

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    let mut sum = 0.0;
    for axis in 0..a.len() {
        sum += (a[axis] - b[axis]) * (a[axis] - b[axis]);
    }
    sum.sqrt()
}

fn similarity(a: &[f64], b: &[f64]) -> f64 {
    let dot = |a: &[f64], b: &[f64]| (0..a.len()).fold(0.0, |sum, axis| sum + a[axis] * b[axis]);
    (dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()).clamp(-1.0, 1.0)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metric {
    Euclidean,
    Manhattan,
    Chebyshev,
    CosineDistance,
    /// Its threshold is a least value.
    CosineSimilarity,
    /// One of the first three, in a periodic box.
    Boxed(&'static Metric, &'static [f64]),
    /// Of latitude and longitude.
    Haversine,
    /// Of right ascension and declination.
    Angular,
}

fn angle([latitude_a, latitude_b]: [f64; 2], [longitude_a, longitude_b]: [f64; 2]) -> f64 {
    let sine = |degrees: f64| libm::sin(degrees.to_radians());
    let mut around = (longitude_a - longitude_b).abs();
    while around > 180.0 {
        around -= 360.0;
    }
    let (north, east) = (sine((latitude_a - latitude_b) / 2.0), sine(around / 2.0));
    let parallels = sine(90.0 - latitude_a.abs()) * sine(90.0 - latitude_b.abs());
    2.0 * libm::asin((north * north + parallels * (east * east)).sqrt().min(1.0))
}

fn gap_in_box(a: f64, b: f64, length: f64) -> f64 {
    let wrap = |value: f64| {
        let wrapped = if value % length < 0.0 { value % length + length } else { value % length };
        if wrapped == length { 0.0 } else { wrapped }
    };
    if length == 0.0 {
        a - b
    } else {
        (wrap(a) - wrap(b)).abs().min(length - (wrap(a) - wrap(b)).abs())
    }
}

impl Metric {
    pub const ALL: [Self; 5] = [
        Self::Euclidean,
        Self::Manhattan,
        Self::Chebyshev,
        Self::CosineDistance,
        Self::CosineSimilarity,
    ];

    pub fn between(self, a: &[f64], b: &[f64]) -> f64 {
        let gaps = (0..a.len()).map(|axis| (a[axis] - b[axis]).abs());
        match self {
            Self::Euclidean => distance(a, b),
            Self::Manhattan => gaps.fold(0.0, |sum, gap| sum + gap),
            Self::Chebyshev => gaps.fold(0.0, f64::max),
            Self::CosineDistance => 1.0 - similarity(a, b),
            Self::CosineSimilarity => similarity(a, b),
            Self::Boxed(norm, lengths) => {
                let gaps: Vec<f64> =
                    (0..a.len()).map(|axis| gap_in_box(a[axis], b[axis], lengths[axis])).collect();
                norm.between(&gaps, &vec![0.0; a.len()])
            }
            Self::Haversine => 6371.0088 * angle([a[0], b[0]], [a[1], b[1]]),
            Self::Angular => angle([a[1], b[1]], [a[0], b[0]]).to_degrees(),
        }
    }

    pub fn unboxed(self) -> Self {
        if let Self::Boxed(norm, _) = self { *norm } else { self }
    }

    /// The very value between the first point and its neighbour of that `rank`.
    pub fn threshold_for(self, points: &Points, rank: usize) -> f64 {
        let mut values: Vec<f64> =
            (1..points.len()).map(|id| self.between(points.row(0), points.row(id))).collect();
        values.sort_by(f64::total_cmp);
        if self == Self::CosineSimilarity {
            values.reverse();
        }
        values[rank.min(values.len() - 1)]
    }

    pub fn no_threshold(self) -> f64 {
        if self == Self::CosineSimilarity { -1.0 } else { f64::INFINITY }
    }

    /// The next threshold that takes in less.
    pub fn tighter(self, threshold: f64) -> f64 {
        match self {
            Self::CosineSimilarity => threshold.next_up().min(1.0),
            _ => threshold.next_down().max(0.0),
        }
    }
}

/// Left id, right id and the bits of the distance.
pub type Match = (u32, u32, u64);

/// Every entry of every row, in order. Without `right`, a self-join's symmetric rows.
pub fn rows(metric: Metric, left: &Points, right: Option<&Points>, threshold: f64) -> Vec<Match> {
    let (others, mut matches) = (right.unwrap_or(left), Vec::new());
    for a in 0..left.len() {
        for b in 0..others.len() {
            let value = metric.between(left.row(a), others.row(b));
            let is_match = if metric == Metric::CosineSimilarity {
                value >= threshold
            } else {
                value <= threshold
            };
            if is_match && (a != b || right.is_some()) {
                matches.push((a as u32, b as u32, value.to_bits()));
            }
        }
    }
    matches
}

/// The first `k` of each of those rows, by (distance, id).
pub fn nearest(
    metric: Metric,
    left: &Points,
    right: Option<&Points>,
    k: usize,
    threshold: f64,
) -> Vec<Match> {
    let sign = if metric == Metric::CosineSimilarity { -1.0 } else { 1.0 };
    let rank = |&(_, id, bits): &Match| (sign * f64::from_bits(bits), id);
    let first = |row: &mut [Match]| {
        row.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap());
        row[..k.min(row.len())].to_vec()
    };
    rows(metric, left, right, threshold).chunk_by_mut(|a, b| a.0 == b.0).flat_map(first).collect()
}
