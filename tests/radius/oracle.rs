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

/// Left id, right id and the bits of the distance.
pub type Match = (u32, u32, u64);

/// Every entry of every row, in order. Without `right`, a self-join's symmetric rows.
pub fn rows(left: &Points, right: Option<&Points>, radius: f64) -> Vec<Match> {
    let (others, mut matches) = (right.unwrap_or(left), Vec::new());
    for a in 0..left.len() {
        for b in 0..others.len() {
            let distance = distance(left.row(a), others.row(b));
            if distance <= radius && (a != b || right.is_some()) {
                matches.push((a as u32, b as u32, distance.to_bits()));
            }
        }
    }
    matches
}
