//! Turning wgpu's errors and panics into the library's errors.

use crate::base::error::{Error, Result};
use crate::base::runtime;

/// wgpu panics on some faults, such as polling a lost device.
pub fn unpanicked<T>(calls: impl FnOnce() -> T) -> Result<T> {
    runtime::catch(calls).map_err(|panic| {
        Error::device_fault(panic.downcast_ref::<String>().map_or("wgpu panicked", String::as_str))
    })
}

/// Runs wgpu calls, and returns their first error. Uncaptured, it would be a panic.
pub fn guarded<T>(device: &wgpu::Device, calls: impl FnOnce() -> T) -> Result<T> {
    use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    // A browser tells of errors only later. There the submission that met one lacks its receipt.
    if !runtime::CAN_BLOCK {
        return Ok(calls());
    }
    let scopes = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
    let output = unpanicked(calls);
    let errors: Vec<_> =
        scopes.into_iter().rev().filter_map(|scope| runtime::block_on(scope.pop())).collect();
    if let Some(error) = errors.first() {
        return Err(Error::device_fault(error));
    }
    output
}
