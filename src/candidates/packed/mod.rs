//! Joins on packed records, written once over the measure.
//!
//! A [`Space`] is a measure on two inputs: it packs them, and compares records. A [`Method`] is an
//! algorithm: it orders a block, may index it, and names each query's candidates.

pub mod block;
mod device;
pub mod guesses;
pub mod host;
pub mod index;
pub mod layouts;
pub mod method;
mod right_bounds;
pub mod rounds;
mod schedule;
pub mod scout;
pub mod signatures;
pub mod space;
mod structures;

pub use block::{Packed, PackedPair};
pub use device::{PackedUniform, queueing, queueing_up_to, upload};
pub use layouts::LayoutCache;
pub use method::{
    BuildContext, Dealer, Feeding, Finder, Method, MethodBytes, Search, TableBuilder,
    ThresholdStage, Tiles,
};
pub use rounds::Rankable;
pub use space::{Signed, Space};
pub use structures::{MOST_PIVOTS, Recipe, Structures};
