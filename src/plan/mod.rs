//! The planner. A survey samples a join and lists its strategies with their work; `choice` prices them.

mod choice;
pub mod packed;
mod rates;
#[cfg(test)]
mod tests;
pub mod vectors;

pub use choice::{
    Choice, Plan, choose, choose_on_gpu, gpu_pays, repays_regrouping, repays_sparing,
};
pub use rates::{GpuProfile, Rates};
