//! Runs every join, on a GPU or the CPU: blocks, batches, retries, progress and the budget.

mod blocks;
pub mod clustering;
mod cpu_lane;
mod crew;
mod device_output;
mod histogram;
mod job;
mod lane;
mod ledger;
mod nearest;
mod nearest_on_device;
mod nearest_rounds;
pub mod outputs;
mod pacer;
mod query;
mod ring;
mod run;
mod schedule;
mod share;
pub mod streams;
pub mod tile_costs;

pub use blocks::{Block, BlockPair, Keep, Partitions, Rows};
pub use cpu_lane::RunBuffer;
pub use device_output::DeviceRows;
pub use job::{
    Approach, BlockBytes, Chunk, CpuSearch, Deal, GpuSearch, ImageSearch, Job, Lists, Nearest,
    Rounds, Routes, Routing, Side, Stages,
};
pub use ledger::{Ledger, Span, WorkItem};
pub use query::{Bound, Copies, Outline, Query, Strategy, Survey, Workload};
pub use run::{Delivery, Driver, Placement};
