//! The definitions of the vector measures, and what a threshold on each means to a filter.

use crate::base::error::{Error, Result};
use crate::data::vectors::norm::{EVERYWHERE, LEAST_RADIUS, Norm, Radii};
use crate::data::vectors::periodic::PeriodicBox;
use crate::data::vectors::sphere::Sphere;
use crate::data::vectors::table::Table;
use crate::data::vectors::values::{Exact, with_slice};

/// A measure and its threshold.
#[derive(Clone, Copy, Debug)]
pub enum Criterion {
    Within(Norm, f64),
    CosineWithin(f64),
    CosineAtLeast(f64),
    /// A least inner product, for rows that were [lifted](crate::data::vectors::lift) by these lengths.
    Product(f64, Lengths),
    Arc(Sphere, f64),
    /// As `Within` in a periodic box, where filters see shifted or folded points.
    Blurred(Norm, f64, Blur),
}

#[derive(Clone, Copy, Debug)]
pub struct Blur {
    /// By how much the distance that filters see can differ from the defined one.
    pub length: f64,
    /// It can also be any amount less.
    pub is_folded: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Lengths {
    query: f64,
    band: f64,
}

impl Lengths {
    pub const UNIT: Self = Self { query: 1.0, band: 1.0 };

    /// Of a least and a greatest length for each, those under which the `least` product has the widest radius.
    pub fn loosest(least: f64, queries: [f64; 2], bands: [f64; 2]) -> Self {
        let end = usize::from(least > 0.0);
        Self { query: queries[end], band: bands[end] }
    }
}

impl Criterion {
    pub fn check(self) -> Result<()> {
        let message = match (self, self.threshold()) {
            (Self::CosineAtLeast(_), -1.0..=1.0) => return Ok(()),
            (Self::CosineAtLeast(_), least) => {
                format!("a cosine similarity lies from -1 to 1, and {least} does not")
            }
            (Self::Product(..), least) if least.is_nan() => "the least product is NaN".into(),
            (Self::Product(..), _) => return Ok(()),
            (Self::Arc(sphere, _), 0.0..) => return sphere.check(),
            (_, 0.0..) => return Ok(()),
            (_, radius) => format!("the radius must be 0 or more, not {radius}"),
        };
        Err(Error::invalid_option(message))
    }

    /// Cosines, products and arcs are filtered as the Euclidean distance of rows of length 1.
    pub fn norm(self) -> Norm {
        match self {
            Self::Within(norm, _) | Self::Blurred(norm, ..) => norm,
            Self::CosineWithin(_) | Self::CosineAtLeast(_) | Self::Product(..) | Self::Arc(..) => {
                Norm::Euclidean
            }
        }
    }

    pub fn threshold(self) -> f64 {
        let (Self::Within(_, value)
        | Self::CosineWithin(value)
        | Self::CosineAtLeast(value)
        | Self::Product(value, _)
        | Self::Arc(_, value)
        | Self::Blurred(_, value, _)) = self;
        value
    }

    /// What turns a value into a rank, by which the nearest come first, and back.
    pub fn sign(self) -> f64 {
        match self {
            Self::CosineAtLeast(_) | Self::Product(..) => -1.0,
            Self::Within(..) | Self::CosineWithin(_) | Self::Arc(..) | Self::Blurred(..) => 1.0,
        }
    }

    pub fn sphere(self) -> Option<Sphere> {
        if let Self::Arc(sphere, _) = self { Some(sphere) } else { None }
    }

    pub fn least_rank(self) -> f64 {
        if let Self::Product(..) = self { f64::NEG_INFINITY } else { self.sign().min(0.0) }
    }

    /// The same measure, with the value of `rank` as its threshold.
    pub fn at_rank(self, rank: f64) -> Self {
        match self {
            Self::Within(norm, _) => Self::Within(norm, rank),
            Self::CosineWithin(_) => Self::CosineWithin(rank),
            Self::CosineAtLeast(_) => Self::CosineAtLeast(-rank),
            Self::Product(_, lengths) => Self::Product(-rank, lengths),
            Self::Arc(sphere, _) => Self::Arc(sphere, rank),
            Self::Blurred(norm, _, blur) => Self::Blurred(norm, rank, blur),
        }
    }

    /// The same for a query that has a radius of its own. Under a product, its `own` number is its length,
    /// from which that radius follows.
    #[inline]
    pub fn for_query(self, own: f64) -> Self {
        match self {
            Self::Product(least, lengths) => {
                Self::Product(least, Lengths { query: own, ..lengths })
            }
            _ => self.at_rank(own),
        }
    }

    /// By how much a pair that the definition ranks first can be farther, as filters see the rows.
    pub fn rank_blur(self, dimensions: usize) -> f64 {
        let at_no_distance = match self {
            Self::Product(..) => Self::Product(1.0, Lengths::UNIT),
            _ => self.at_rank(self.least_rank()),
        };
        2.0 * at_no_distance.radii(dimensions).outer
    }

    pub fn accepts_all(self) -> bool {
        match self {
            Self::Within(_, radius) | Self::Blurred(_, radius, _) => radius >= EVERYWHERE,
            Self::CosineWithin(distance) => distance >= 2.0,
            Self::CosineAtLeast(least) => least <= -1.0,
            Self::Product(least, _) => least == f64::NEG_INFINITY,
            Self::Arc(sphere, distance) => distance >= sphere.beyond_all(),
        }
    }

    pub fn is_cosine(self) -> bool {
        matches!(self, Self::CosineWithin(_) | Self::CosineAtLeast(_))
    }

    /// Whether the definition sums the products of coordinates.
    pub fn multiplies(self) -> bool {
        self.is_cosine() || matches!(self, Self::Product(..))
    }

    /// This criterion for a search of points that are shifted or folded in `period`.
    pub fn blurred_in(self, period: &PeriodicBox) -> Self {
        let blur = Blur { length: period.rounding(self.norm()), is_folded: period.has_folds() };
        Self::Blurred(self.norm(), self.threshold(), blur)
    }

    /// Whether a pair can be much farther apart than filters see it.
    pub fn is_folded(self) -> bool {
        matches!(self, Self::Blurred(.., Blur { is_folded: true, .. }))
    }

    pub fn radii(self, dimensions: usize) -> Radii {
        let distance = match self {
            Self::Within(_, radius) => {
                let radius = radius.abs().clamp(LEAST_RADIUS, EVERYWHERE);
                return Radii { inner: radius, outer: radius };
            }
            Self::Blurred(_, radius, Blur { length, is_folded }) => {
                let radius = radius.abs().clamp(LEAST_RADIUS, EVERYWHERE);
                let inner = if is_folded { 0.0 } else { (radius - length).max(0.0) };
                return Radii { inner, outer: radius + length };
            }
            Self::Arc(sphere, distance) => return sphere.chords(distance),
            Self::CosineWithin(distance) => distance.min(3.0),
            Self::CosineAtLeast(least) => 1.0 - least,
            Self::Product(least, Lengths { query, band }) => {
                (1.0 - least / (query * band)).clamp(-1.0, 3.0)
            }
        };
        // Bounds the definition's rounding, and also that of scaling two rows.
        let error = (dimensions + 8) as f64 * 2.0 * f64::EPSILON;
        // Lifted rows are also rounded to f32.
        let moved =
            error + if let Self::Product(..) = self { 2.0 * f64::from(f32::EPSILON) } else { 0.0 };
        let chord = |distance: f64| (2.0 * distance.max(0.0)).sqrt();
        Radii {
            inner: (chord(distance - error) - moved).max(0.0),
            outer: chord(distance + error) + moved,
        }
    }

    /// As [`value_of_rows`](Self::value_of_rows), in open space.
    #[inline]
    pub fn value(self, a: &[impl Exact], b: &[impl Exact]) -> f64 {
        match self {
            Self::CosineWithin(_) | Self::CosineAtLeast(_) => {
                let (product, squares) = product_and_squares(a, b);
                self.of_product(product, squares)
            }
            Self::Product(..) => a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a.wide() * b.wide()),
            Self::Within(..) | Self::Arc(..) | Self::Blurred(..) => {
                self.norm().of(a.iter().zip(b).map(|(a, b)| a.wide() - b.wide()))
            }
        }
    }

    /// The last steps of the definition under cosine.
    #[inline]
    pub fn of_product(self, product: f64, [a_square, b_square]: [f64; 2]) -> f64 {
        let cosine = (product / (a_square * b_square).sqrt()).clamp(-1.0, 1.0);
        if matches!(self, Self::CosineWithin(_)) { 1.0 - cosine } else { cosine }
    }

    pub fn is_in_open_space(self, table: &Table) -> bool {
        !matches!(self, Self::Arc(..)) && table.period.is_none()
    }

    /// The defined distance of two rows; or their similarity, if the threshold is one.
    pub fn value_of_rows(self, left: &Table, a: u32, right: &Table, b: u32) -> f64 {
        match (self, left.period) {
            (Self::Arc(sphere, _), _) => sphere.distance(&left.given, a, &right.given, b),
            (_, Some(period)) => period.distance(self.norm(), &left.given, a, &right.given, b),
            _ => {
                let (left, right) = (left.given, right.given);
                let (a, b) = (left.span(a), right.span(b));
                with_slice!(left.values, left => with_slice!(right.values, right => self.value(&left[a], &right[b])))
            }
        }
    }

    pub fn accepts(self, value: f64) -> bool {
        self.sign() * value <= self.sign() * self.threshold()
    }
}

/// The sums of the cosine's definition: in f64, in axis order, unfused.
fn product_and_squares(a: &[impl Exact], b: &[impl Exact]) -> (f64, [f64; 2]) {
    let (mut product, mut a_square, mut b_square) = (0.0, 0.0, 0.0);
    for (a, b) in a.iter().zip(b).map(|(a, b)| (a.wide(), b.wide())) {
        (product, a_square, b_square) = (product + a * b, a_square + a * a, b_square + b * b);
    }
    (product, [a_square, b_square])
}
