//! Joins on sets: the data, the defining measures, the prefix filter, and the pipeline of Bellas and
//! Gounaris.

mod data;
mod intersect;
pub mod limit;
mod lists;
pub mod pipeline;
pub mod prefixes;
mod query;
mod ranking;
pub mod space;
mod vocabulary;

pub use data::Sets;
pub use limit::{Kind, Threshold};
pub use query::{SetIndex, SetQuery};
