//! The planner. A survey samples a join and lists its strategies with their work; `choice` prices them.

mod choice;
pub mod keys;
pub mod packed;
mod profile;
mod rates;
#[cfg(test)]
mod tests;
pub mod vectors;

pub use choice::{
    Choice, Plan, choose_on_cpu, choose_on_gpu, credit_once_open, repays_opening,
    repays_regrouping, repays_sparing, rival, saving,
};
pub use profile::{GpuProfile, Slowdown};
pub use rates::{Host, TRIAL_TURN, matrix_pair_seconds};
