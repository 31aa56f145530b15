//! The seam through which tests make a device fail. It is not compiled into the library.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::compose::Variant;
use crate::base::runtime::lock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// A buffer cannot be created.
    Allocation,
    /// The device is destroyed just before a submission.
    Loss,
    /// A dispatch runs only half of its workgroups.
    EarlyEnd,
    /// A submission is reported as done, and none of it has run.
    Dropped,
    /// So is that one and every later one, until [`Faults::has_struck`] is asked.
    AllDropped,
}

#[derive(Default)]
pub struct Faults {
    /// The fault, and how many of its occasions are to pass first.
    armed: Mutex<Option<(Fault, usize)>>,
    drops_all: AtomicBool,
    pub submissions: std::sync::atomic::AtomicUsize,
    pub created_bytes: AtomicU64,
    /// Each kernel that was used, and whether its compilation had begun by then.
    pub used: Mutex<HashMap<Variant, bool>>,
}

impl Faults {
    pub fn arm(&self, fault: Fault, occasions_to_pass: usize) {
        *lock(&self.armed) = Some((fault, occasions_to_pass));
    }

    /// Whether the armed fault has struck. If not, it no longer will.
    pub fn has_struck(&self) -> bool {
        self.drops_all.store(false, Ordering::Relaxed);
        lock(&self.armed).take().is_none()
    }

    pub fn suspended<T>(&self, work: impl FnOnce() -> T) -> T {
        let armed = lock(&self.armed).take();
        let output = work();
        *lock(&self.armed) = armed;
        output
    }

    pub(super) fn note_use(&self, variant: &Variant, was_expected: bool) {
        lock(&self.used).entry(variant.clone()).or_insert(was_expected);
    }

    pub(super) fn strikes(&self, occasion: Fault) -> bool {
        let is_due = |(fault, to_pass): &mut (Fault, usize)| {
            *fault == occasion && std::mem::replace(to_pass, to_pass.saturating_sub(1)) == 0
        };
        lock(&self.armed).take_if(is_due).is_some()
    }

    pub(super) fn drops_submission(&self) -> bool {
        self.submissions.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        self.drops_all.fetch_or(self.strikes(Fault::AllDropped), Ordering::Relaxed);
        self.drops_all.load(Ordering::Relaxed) || self.strikes(Fault::Dropped)
    }

    pub(super) fn dispatched(&self, groups: u32) -> u32 {
        if groups > 0 && self.strikes(Fault::EarlyEnd) { groups / 2 } else { groups }
    }
}
