//! A join's devices and their leases, and the one place where it goes on without one of them.

use std::sync::Arc;

use super::pass::{Delivery, Pass, Processor};
use super::race::Rival;
use super::share::DeviceShare;
use crate::base::control::Control;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime;
use crate::base::stats::Meter;
use crate::gpu::Gpu;

/// Where a join runs.
#[derive(Clone)]
pub enum Placement {
    Cpu,
    /// The others finish what one fails to. A failure of the last is the caller's to see.
    Gpus(Vec<Arc<Gpu>>),
    /// The device begins. The CPU finishes whatever it fails to, and joins in or takes over if that
    /// proves faster.
    GpuFirst {
        gpu: Arc<Gpu>,
        rival: Rival,
    },
}

impl Placement {
    pub fn gpus(&self) -> &[Arc<Gpu>] {
        match self {
            Self::Cpu => &[],
            Self::Gpus(gpus) => gpus,
            Self::GpuFirst { gpu, .. } => std::slice::from_ref(gpu),
        }
    }
}

pub struct Roster<'r> {
    /// The devices that have not failed.
    pub gpus: Vec<Arc<Gpu>>,
    /// What the current pass has of them. With none, the pass runs on the CPU.
    shares: Vec<DeviceShare>,
    may_fall_back: bool,
    /// The CPU, while it may yet be raced against the device.
    pub rival: Option<Rival>,
    delivery: Delivery,
    reported: f64,
    meter: &'r Meter,
    pub control: &'r Control<'r>,
}

impl<'r> Roster<'r> {
    pub fn new(
        placement: Placement,
        delivery: Delivery,
        meter: &'r Meter,
        control: &'r Control,
    ) -> Self {
        let (gpus, shares) = (placement.gpus().to_vec(), Vec::new());
        let rival = match placement {
            Placement::GpuFirst { rival, .. } => Some(rival),
            Placement::Cpu | Placement::Gpus(_) => None,
        };
        Self {
            gpus,
            shares,
            may_fall_back: rival.is_some(),
            rival,
            delivery,
            reported: 0.0,
            meter,
            control,
        }
    }

    /// Leases each device's memory for `pass`, and returns the most items of a block. The devices
    /// work on the same blocks, which have to fit the smallest.
    pub async fn lease(&mut self, pass: &Pass<'_>) -> Result<u32> {
        self.release();
        let gpus = if pass.processor == Processor::Cpu { Vec::new() } else { self.gpus.clone() };
        for gpu in &gpus {
            match DeviceShare::lease(gpu.clone(), pass, self.delivery, gpus.len(), self.control)
                .await
            {
                Ok(share) => self.shares.push(share),
                Err(error)
                    if error.kind() == ErrorKind::BudgetTooSmall
                        && pass.processor == Processor::PlannedIfItFits => {}
                Err(error) => self.lose(gpu, error)?,
            }
        }
        let on_devices = self.shares.iter().map(|share| share.block_len).min();
        Ok(on_devices.unwrap_or_else(|| pass.candidates.host_block_len()))
    }

    pub fn release(&mut self) {
        self.shares.clear();
    }

    pub fn leased_gpus(&self) -> Vec<Arc<Gpu>> {
        self.shares.iter().map(|share| share.gpu.clone()).collect()
    }

    pub fn share_of(&self, gpu: &Gpu) -> Option<&DeviceShare> {
        self.shares.iter().find(|share| std::ptr::eq(&*share.gpu, gpu))
    }

    /// Goes on without a device that has failed: on the others, or else on the CPU if that is
    /// allowed. Otherwise, and if `error` is not the device's, it is returned.
    pub fn lose(&mut self, gpu: &Gpu, error: Error) -> Result<()> {
        let is_last = self.gpus.len() < 2;
        if !matches!(error.kind(), ErrorKind::DeviceFault | ErrorKind::BudgetTooSmall)
            || (is_last && !self.may_fall_back)
        {
            return Err(error);
        }
        tracing::warn!(%error, device = gpu.adapter.name(), "going on without a device");
        self.leave(gpu, &error.to_string());
        Ok(())
    }

    pub fn leave(&mut self, gpu: &Gpu, reason: &str) {
        self.gpus.retain(|other| !std::ptr::eq(&**other, gpu));
        self.shares.retain(|share| !std::ptr::eq(&*share.gpu, gpu));
        self.meter.update(|stats| match self.gpus.is_empty() {
            true => stats.fallback = Some(reason.into()),
            false => stats.note_failure(gpu.number, reason),
        });
    }

    /// Lets a stream's consumer take what is committed, and tells waiting joins that this one lives.
    pub async fn pause(&mut self) {
        if self.delivery == Delivery::Streamed {
            self.set_running(false);
            runtime::pause().await;
        }
        runtime::give_way().await;
        self.set_running(true);
    }

    pub fn set_running(&mut self, running: bool) {
        self.shares.iter_mut().for_each(|share| share.lease.set_running(running));
    }

    /// Only a join that has succeeded reports 1.
    pub fn report(&mut self, fraction: f64) {
        self.reported = self.reported.max(fraction.min(0.999));
        self.control.report(self.reported);
    }
}
