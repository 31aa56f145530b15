//! An open device: its limits, its queue, and whether it still answers.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::adapter::Adapter;
use super::compose::GROUP_SIZE;
use super::guard::{self, unpanicked};
use super::hardware::{Compiler, Hardware, Vendor, default_budget, memory_of};
use super::kernel_cache::KernelCache;
use super::matrices::MatrixUnits;
use super::pipeline::Kernels;
use super::pool::Pool;
use crate::base::budget::Budget;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime::{self, Stopwatch};

/// Submissions aim at 30 ms, so one that takes this long will never end.
const HANG_SECONDS: f64 = 300.0;

/// The smallest binding that leaves room for a result slot.
const LEAST_BINDING: u64 = 1 << 16;

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub(super) kernels: Kernels,
    pub(super) cache: Option<KernelCache>,
    /// Why it is of no more use.
    loss: OnceLock<Error>,
    /// The next submission's. Tickets start at random, so that no stale data passes for one.
    next_ticket: AtomicU64,
    /// The longest that one poll waits.
    poll_timeout: Duration,
    pub(super) pool: Arc<Pool>,
    pub adapter: Adapter,
    /// Its place among the engine's devices.
    pub number: usize,
    pub budget: Arc<Budget>,
    pub(super) compiler: Compiler,
    pub matrix_units: Option<MatrixUnits>,
    /// Whether `dot4I8Packed` is one instruction.
    pub has_byte_products: bool,
    /// The largest buffer that a kernel can bind.
    pub binding_limit: u64,
    /// What the offset of a storage binding has to be a multiple of.
    pub binding_alignment: u64,
    #[cfg(test)]
    pub faults: super::faults::Faults,
}

/// Why the kernels cannot run on a device, if they cannot.
fn unfitness(backend: wgpu::Backend, limits: &wgpu::Limits) -> Option<String> {
    if backend == wgpu::Backend::Gl {
        let reason = "wgpu's GL back end has one context behind a lock that panics after a short wait, so a join cannot share it";
        return Some(reason.into());
    }
    macro_rules! needs {
        ($($limit:ident >= $least:expr,)*) => { [$((stringify!($limit), u64::from(limits.$limit), u64::from($least)),)*] };
    }
    let needs = needs![
        max_storage_buffers_per_shader_stage >= 8u32,
        max_uniform_buffers_per_shader_stage >= 4u32,
        max_compute_invocations_per_workgroup >= GROUP_SIZE,
        max_compute_workgroup_size_x >= GROUP_SIZE,
        max_compute_workgroup_storage_size >= 13u32 << 10,
        max_compute_workgroups_per_dimension >= 65_535u32,
        max_storage_buffer_binding_size >= LEAST_BINDING,
        max_buffer_size >= LEAST_BINDING,
    ];
    let (name, has, least) = needs.into_iter().find(|(_, has, least)| has < least)?;
    Some(format!("its {name} is {has}, and the kernels need {least}"))
}

/// A waiting poll holds a lock that `present` and other threads need, so each wait is brief.
fn poll_timeout(backend: wgpu::Backend) -> Duration {
    // On DX12 wgpu rounds what is left of a wait down to whole milliseconds, and 0 would spin.
    Duration::from_micros(if backend == wgpu::Backend::Dx12 { 1900 } else { 500 })
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, budget: Option<u64>) -> Result<Self> {
        let adapter = Adapter::describe(device.adapter_info());
        if let Some(reason) = unfitness(device.adapter_info().backend, &device.limits()) {
            return Err(Error::new(
                ErrorKind::NoDevice,
                format!("cannot use {}: {reason}", adapter.name()),
            ));
        }
        let budget = budget.unwrap_or_else(|| default_budget(adapter.kind(), &device));
        let (limits, poll_timeout) = (device.limits(), poll_timeout(device.adapter_info().backend));
        Ok(Self {
            compiler: Compiler::of(device.adapter_info().backend, device.features()),
            device,
            queue,
            kernels: Kernels::default(),
            cache: None,
            loss: OnceLock::new(),
            next_ticket: RandomState::new().hash_one(()).into(),
            poll_timeout,
            pool: Pool::new(budget),
            adapter,
            number: 0,
            budget: Budget::new(budget),
            matrix_units: None,
            has_byte_products: false,
            binding_limit: limits
                .max_storage_buffer_binding_size
                .min(limits.max_buffer_size)
                .min(1 << 31)
                / 16
                * 16,
            binding_alignment: limits.min_storage_buffer_offset_alignment.into(),
            #[cfg(test)]
            faults: Default::default(),
        })
    }

    pub fn hardware(&self) -> Hardware<'_> {
        Hardware {
            name: self.adapter.name(),
            kind: self.adapter.kind(),
            vendor: Vendor::of(&self.device.adapter_info()),
            memory_bytes: memory_of(&self.device),
            compiler: self.compiler,
            has_matrices: self.matrix_units.is_some(),
            has_byte_products: self.has_byte_products,
        }
    }

    pub fn numbered(self, number: usize) -> Self {
        Self { number, ..self }
    }

    /// As [`guard::guarded`], on this device.
    pub fn guarded<T>(&self, calls: impl FnOnce() -> T) -> Result<T> {
        guard::guarded(&self.device, calls)
    }

    /// Polls the device until a callback has filled `signal`.
    pub(super) async fn wait_for<'s, T>(
        &self,
        signal: &'s OnceLock<T>,
        submission: Option<&wgpu::SubmissionIndex>,
        control: &Control<'_>,
    ) -> Result<&'s T> {
        let stopwatch = Stopwatch::start();
        loop {
            if let Some(value) = signal.get() {
                return Ok(value);
            }
            control.check()?;
            let (submission_index, timeout) = (submission.cloned(), Some(self.poll_timeout));
            let how = if runtime::CAN_BLOCK {
                wgpu::PollType::Wait { submission_index, timeout }
            } else {
                wgpu::PollType::Poll
            };
            runtime::wait_on_device(stopwatch, || self.poll(how, stopwatch)).await?;
        }
    }

    /// Fails if the answer that was `asked` for is overdue.
    pub(super) fn poll(&self, how: wgpu::PollType, asked: Stopwatch) -> Result<()> {
        // No error scope: it would capture the errors of the caller's callbacks, which run here.
        let polled = unpanicked(|| self.device.poll(how)).and_then(|polled| match polled {
            Ok(_) | Err(wgpu::PollError::Timeout) if asked.seconds() <= HANG_SECONDS => Ok(()),
            Ok(_) | Err(wgpu::PollError::Timeout) => {
                Err(Error::device_fault(format!("no answer in {HANG_SECONDS} s")))
            }
            Err(cause) => Err(Error::device_fault(cause)),
        });
        polled.inspect_err(|error| _ = self.loss.set(error.clone()))
    }

    /// Fails if the device was lost or has hung, so that no later join waits for it again.
    pub fn check_alive(&self) -> Result<()> {
        self.loss.get().cloned().map_or(Ok(()), Err)
    }

    pub(super) fn new_ticket(&self) -> [u32; 2] {
        bytemuck::cast(self.next_ticket.fetch_add(1, Ordering::Relaxed))
    }

    /// There is no index if the submission failed.
    #[allow(clippy::useless_conversion, reason = "wgpu 30 always returns an index")]
    pub(super) fn submit_raw(
        &self,
        commands: Option<wgpu::CommandBuffer>,
    ) -> Option<wgpu::SubmissionIndex> {
        #[cfg(test)]
        if self.faults.strikes(super::faults::Fault::Loss) {
            self.device.destroy();
        }
        #[cfg(test)]
        let commands = commands.filter(|_| !self.faults.drops_submission());
        self.queue.submit(commands).into()
    }

    /// Waits for all work submitted so far, after which wgpu frees the buffers that it used.
    pub(super) fn wait_until_idle(&self) -> Result<()> {
        // In a browser, the pool has destroyed those buffers.
        if !runtime::CAN_BLOCK {
            return Ok(());
        }
        let done = Arc::new(OnceLock::new());
        let signal = done.clone();
        let submission = self.guarded(|| {
            let submission = self.submit_raw(None);
            self.queue.on_submitted_work_done(move || _ = signal.set(()));
            submission
        })?;
        runtime::block_on(self.wait_for(&done, submission.as_ref(), &Control::default())).copied()
    }
}

#[cfg(test)]
mod tests {
    use wgpu::{Backend, Limits};

    use super::{poll_timeout, unfitness};

    #[test]
    fn default_limits_suffice_on_every_back_end_but_gl() {
        for backend in [Backend::Vulkan, Backend::Metal, Backend::Dx12] {
            assert_eq!(unfitness(backend, &Limits::default()), None);
        }
        assert!(unfitness(Backend::Gl, &Limits::default()).unwrap().contains("GL"));
    }

    #[test]
    fn a_wait_on_dx12_still_sleeps_when_it_is_rounded_down() {
        let spent_before_waiting = std::time::Duration::from_micros(500);
        assert_eq!((poll_timeout(Backend::Dx12) - spent_before_waiting).as_millis(), 1);
    }
}
