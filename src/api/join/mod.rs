//! A join's options and outputs.

mod batches;
mod calibration;
mod clustering;
mod counting;
mod execution;
mod options;
mod outputs;
pub mod task;

pub use batches::{BatchStream, Batches};
pub use options::Join;
pub use task::{Task, TaskFuture};
