//! A join's options and outputs.

mod batches;
mod calibration;
mod clustering;
mod copies;
mod counting;
mod execution;
mod keyed;
mod lookup;
mod options;
mod outputs;
mod representatives;
pub mod task;

pub use batches::{BatchStream, Batches};
pub use options::Join;
pub use task::{Task, TaskFuture};
