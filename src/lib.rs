//! Exact similarity joins on any GPU, or on the CPU.
//!
//! ```
//! use simjoin::{Engine, Euclidean, Vectors};
//!
//! let coordinates = [0.0, 0.0, 3.0, 4.0, 9.0, 9.0];
//! let points = Vectors::new(&coordinates, 2)?;
//!
//! let pairs = Engine::new().self_join(&points, Euclidean.within(5.0)).pairs().wait()?;
//! assert_eq!(pairs.iter().collect::<Vec<_>>(), [(0, 1)]);
//! # Ok::<(), simjoin::Error>(())
//! ```
//!
//! Items are [`Vectors`], [`SparseVectors`], [`Strings`], [`Bits`] or [`Sets`], and each kind has its measures;
//! [`AnyMeasure`] is one that is chosen at run time.
//! An [`Engine`] makes a [`Join`], whose output is a [`Task`] to wait for or await, or [`Batches`]
//! to iterate. An [`Index`] keeps one side ready for many joins, and can be saved. [`interop`] puts all of it inside a wgpu
//! application.
//!
//! # The contract
//!
//! - One plain function defines each [`Measure`], and the result is the same on every device
//!   and under every [`Algorithm`]. A pair matches when its distance is at most the radius.
//! - Ids are row numbers. In a self-join, [`Count`] and [`Pairs`] see each pair once, with
//!   left < right; [`Counts`] and [`Neighbors`] are symmetric, and leave out the item itself.
//! - A join for the [nearest](Predicate::nearest) is directed, with each row in the order of
//!   (distance, id).
//! - Nothing is truncated. Bad input, a result above the host limit and a device fault are each an
//!   [`Error`] that names the cause.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

// Imports point down this list.
mod api;

mod outputs;

mod plan;

mod candidates;

mod measures;

mod data;

mod exec;

mod gpu;

mod base;

#[cfg(test)]
mod tests;

pub use api::engine::{Device, Engine, EngineBuilder};
pub use api::index::Index;
pub use api::interop;
pub use api::join::{BatchStream, Batches, Join, Task, TaskFuture};
pub use api::neighbor_list::{Atoms, Cell, NeighborList, NeighborListParts};
pub use api::selftest::SelfTest;
pub use base::algorithm::Algorithm;
pub use base::control::{Cancellation, Progress};
pub use base::error::{Error, ErrorKind, Result};
pub use base::labels::{ClusterParts, Clusters, Groups};
pub use base::results::{Count, Counts, NeighborParts, Neighbors, PairParts, Pairs, Totals};
pub use base::stats::{DeviceLoad, Stats};
pub use base::tuning::{Filter, Tuning, VerifyKernel};
pub use data::bits::{Bits, Word};
pub use data::items::{AnyItems, ItemKind};
pub use data::keys::{Key, Keys};
pub use data::sets::Sets;
pub use data::sparse::SparseVectors;
pub use data::strings::Strings;
pub use data::text_form::TextForm;
pub use data::vectors::items::Vectors;
pub use data::vectors::scalar::Scalar;
pub use gpu::adapter::{Adapter, AdapterKind, PowerPreference};
pub use gpu::adapters::adapters;
pub use measures::angular::Angular;
pub use measures::any::AnyMeasure;
pub use measures::chebyshev::Chebyshev;
pub use measures::common::typed::{Measure, Predicate};
pub use measures::cosine::Cosine;
pub use measures::dice::Dice;
pub use measures::euclidean::Euclidean;
pub use measures::hamming::Hamming;
pub use measures::haversine::Haversine;
pub use measures::indel::Indel;
pub use measures::inner_product::InnerProduct;
pub use measures::jaccard::Jaccard;
pub use measures::jaro_winkler::JaroWinkler;
pub use measures::levenshtein::Levenshtein;
pub use measures::manhattan::Manhattan;
pub use measures::osa::Osa;
pub use measures::overlap::Overlap;
pub use measures::set_cosine::SetCosine;
pub use measures::sparse_cosine::SparseCosine;
pub use measures::tanimoto::Tanimoto;
pub use plan::Plan;

/// Runs the manual's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/index-files.md")]
struct Manual;
