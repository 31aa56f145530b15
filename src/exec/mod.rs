//! Runs a pass into a sink, on GPUs or the CPU: blocks, batches, retries, progress and the budget.

mod blocks;
mod candidates;
mod cpu_lane;
mod executor;
mod lane;
mod ledger;
mod pacer;
mod pass;
mod race;
mod ring;
mod roster;
mod schedule;
mod share;
pub mod sink;
mod sweep;
pub mod tile_costs;

pub use blocks::{Block, BlockPair, Keep, Partitions, Queries, QuerySegment, Rows, Shifts, Side};
pub use candidates::{
    Assignment, BlockBytes, Candidates, CpuSearch, Division, Feed, GpuSearch, Routes, Routing,
    RunBuffer, Sharing, Stages, Traits,
};
pub use executor::Executor;
pub use ledger::{Ledger, Span, WorkItem};
pub use pass::{Delivery, Pass, Processor, between};
pub use race::{Price, Rival};
pub use roster::Placement;
