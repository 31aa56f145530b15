//! The threshold of a predicate, as its caller gave it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    /// The greatest distance that matches, which may be infinite.
    Within(f64),
    /// The least similarity that matches.
    AtLeast(f64),
    /// There is no threshold, and matches are ranked by their similarity.
    AnySimilarity,
}

impl Threshold {
    pub fn value(self) -> f64 {
        match self {
            Self::Within(value) | Self::AtLeast(value) => value,
            Self::AnySimilarity => 0.0,
        }
    }

    /// What turns a distance or a similarity into a rank, by which the best come first.
    pub fn sign(self) -> f64 {
        match self {
            Self::Within(_) => 1.0,
            Self::AtLeast(_) | Self::AnySimilarity => -1.0,
        }
    }
}
