//! Parallel building blocks. Each allocates its scratch up front, and then only records.
//!
//! They reduce and then scan in separate dispatches, because WebGPU does not promise that one
//! workgroup makes progress while another waits for it.

pub mod radix_sort;
pub mod scan;
#[cfg(test)]
mod tests;

pub use radix_sort::RadixSort;
pub use scan::PrefixSum;
