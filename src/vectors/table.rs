//! Coordinates as plain slices, and the definition of the distance between two rows.

#[derive(Clone, Copy)]
pub enum Values<'t> {
    F32(&'t [f32]),
    F64(&'t [f64]),
}

#[derive(Clone, Copy)]
pub struct Table<'t> {
    pub values: Values<'t>,
    pub dimensions: usize,
    pub len: u32,
}

impl<'t> Table<'t> {
    pub fn get(&self, id: u32, axis: usize) -> f64 {
        match self.row(id) {
            Values::F32(row) => row[axis].into(),
            Values::F64(row) => row[axis],
        }
    }

    fn row(&self, id: u32) -> Values<'t> {
        let span = id as usize * self.dimensions..(id as usize + 1) * self.dimensions;
        match self.values {
            Values::F32(values) => Values::F32(&values[span]),
            Values::F64(values) => Values::F64(&values[span]),
        }
    }

    pub fn distance(&self, id: u32, other: &Table, other_id: u32) -> f64 {
        fn between(a: &[impl Copy + Into<f64>], b: &[impl Copy + Into<f64>]) -> f64 {
            euclidean(a.iter().zip(b).map(|(&a, &b)| a.into() - b.into()))
        }
        match (self.row(id), other.row(other_id)) {
            (Values::F32(a), Values::F32(b)) => between(a, b),
            (Values::F32(a), Values::F64(b)) => between(a, b),
            (Values::F64(a), Values::F32(b)) => between(a, b),
            (Values::F64(a), Values::F64(b)) => between(a, b),
        }
    }
}

/// The definition of the Euclidean distance: in f64, summed in axis order, unfused.
pub fn euclidean(differences: impl Iterator<Item = f64>) -> f64 {
    differences.fold(0.0, |sum, difference| sum + difference * difference).sqrt()
}
