//! A measure as a value.

use super::edits::EditMeasure;
use super::geometry::Geometry;
use super::overlap_limit::Formula;
use super::overlaps::OverlapMeasure;
use super::threshold::Threshold;
use super::token_overlap::token_counter;
use crate::data::items::ItemKind;

/// All that the rest of the crate knows of a measure.
pub struct Definition {
    /// Index files and the front ends call it this.
    pub name: &'static str,
    pub items: ItemKind,
    pub thresholds: Thresholds,
    pub comparison: Comparison,
}

impl Definition {
    pub const fn vector_distance(name: &'static str, geometry: Geometry) -> Self {
        let comparison = Comparison::Geometry(geometry);
        Self { name, items: ItemKind::Vectors, thresholds: Thresholds::DISTANCE, comparison }
    }

    pub const fn set_similarity(name: &'static str, formula: Formula) -> Self {
        let comparison = Comparison::Overlap(OverlapMeasure { formula, counter: token_counter });
        Self { name, items: ItemKind::Sets, thresholds: Thresholds::SIMILARITY, comparison }
    }
}

/// The kinds of threshold that a measure takes.
pub struct Thresholds {
    pub within: bool,
    pub at_least: bool,
    pub any_similarity: bool,
}

impl Thresholds {
    pub const DISTANCE: Self = Self { within: true, at_least: false, any_similarity: false };
    pub const SIMILARITY: Self = Self { within: false, at_least: true, any_similarity: true };
    pub const ALL: Self = Self { within: true, at_least: true, any_similarity: true };

    pub fn include(&self, threshold: Threshold) -> bool {
        match threshold {
            Threshold::Within(_) => self.within,
            Threshold::AtLeast(_) => self.at_least,
            Threshold::AnySimilarity => self.any_similarity,
        }
    }
}

/// How a measure compares two items. This decides which bounds hold, and so which algorithms serve it.
pub enum Comparison {
    /// It computes with the coordinates of two vectors.
    Geometry(Geometry),
    /// It counts the edits that turn one sequence into the other.
    Edits(EditMeasure),
    /// It is a formula of what two items share, and of their sizes.
    Overlap(OverlapMeasure),
    /// It pairs off the equal characters of two strings that lie near each other.
    Jaro,
    /// It multiplies the weights in the columns that two sparse rows share.
    Sparse,
}

impl std::fmt::Debug for Definition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
