//! Joins on packed records, written once over the measure.
//!
//! A [`Space`] is a measure on two inputs: it packs them, and compares records. A [`Method`] is an
//! algorithm: it orders a block, may index it, and names each query's candidates.

mod device;
mod host;
mod index;
mod method;
mod rounds;
mod sample;
mod shelf;
pub mod signatures;
mod space;
mod structures;
mod survey;

pub use crate::data::records::{Candidate, Chunk, MOST_STEPS, Quad, Records, Shape};
pub use device::{PackedUniform, queueing, upload};
pub use method::{
    Dealer, Feeding, Finder, Meeting, Method, MethodBytes, Packed, Search, Site, Stage, Tiles,
};
pub use rounds::Rankable;
pub use sample::Sample;
pub use shelf::Shelf;
pub use space::Space;
pub use structures::{MOST_PIVOTS, Recipe, Structures};
pub use survey::PackedSurvey;
