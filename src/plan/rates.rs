//! Rough prices of work, from an H100 and its host's cores. They only have to rank strategies.

use crate::base::algorithm::Algorithm;
use crate::base::tuning::Filter;
use crate::candidates::vectors::host::byte_filter::Instruction;
use crate::candidates::{Strategy, Workload};

/// From so many entries on, a GPU builds tables of segments sooner than the host does.
pub const LEAST_DEVICE_ENTRIES: u64 = 1 << 18;

/// Seconds for each of something, and for each of its words on top.
#[derive(Clone, Copy)]
struct Rate {
    each: f64,
    word: f64,
}

/// What the planner knows of a GPU and its host.
#[derive(Clone, Copy)]
pub struct GpuProfile {
    pub threads: usize,
    pub has_matrices: bool,
    /// Whether four products of bytes take one instruction.
    pub has_byte_products: bool,
    /// The most that a strategy may have to bind at once.
    pub most_bytes: u64,
}

#[derive(Clone, Copy)]
pub struct Rates {
    /// Seconds for a nanosecond of one of the host's threads.
    host_nanosecond: f64,
    start: f64,
    /// Only a grid that each query walks is sorted by the engine itself.
    sorting: f64,
    sorted_item: f64,
    lookup: f64,
    scanned_word: f64,
    walked: Rate,
    /// With the nodes on the way. A GPU's threads diverge, and each reads memory of its own.
    in_a_tree: Rate,
    differences: Rate,
    products: Rate,
    matrices: Option<Rate>,
    bytes: Rate,
    survivor: Rate,
    /// Of packed records: a signature, a probe of a table, an entry of segments and of prefixes, and a
    /// step of a comparison.
    signature: Rate,
    probe: f64,
    entry: f64,
    posting: f64,
    step: f64,
    /// The most that a strategy may have to bind at once.
    most_bytes: u64,
    /// Of the CPU that redoes what a GPU leaves; `None` for the CPU itself.
    helping_threads: Option<usize>,
}

impl Rates {
    pub fn gpu(
        GpuProfile { threads, has_matrices, has_byte_products, most_bytes }: GpuProfile,
    ) -> Self {
        Self {
            host_nanosecond: 1e-9 / threads as f64,
            start: 1e-3,
            sorting: 0.8e-3,
            sorted_item: 0.5e-9,
            lookup: 3e-11,
            scanned_word: 1.5e-12,
            in_a_tree: Rate { each: 0.0, word: 4e-12 },
            walked: Rate { each: 0.5e-12, word: 0.22e-12 },
            differences: Rate { each: 0.15e-12, word: 0.083e-12 },
            products: Rate { each: 0.2e-12, word: 0.062e-12 },
            matrices: has_matrices.then_some(Rate { each: 0.25e-12, word: 0.008e-12 }),
            bytes: Rate {
                each: 0.15e-12,
                word: if has_byte_products { 0.021e-12 } else { 0.2e-12 },
            },
            survivor: Rate { each: 0.3e-9, word: 0.005e-9 },
            signature: Rate { each: 0.25e-12, word: 0.2e-12 },
            probe: 2e-10,
            entry: 3e-12,
            posting: 24e-12,
            step: 3e-12,
            most_bytes,
            helping_threads: Some(threads),
        }
    }

    pub fn cpu(threads: usize) -> Self {
        let unit = 1e-9 / threads as f64;
        let rate = |each: f64, word: f64| Rate { each: each * unit, word: word * unit };
        Self {
            host_nanosecond: unit,
            start: 0.0,
            sorting: 0.0,
            sorted_item: 100.0 * unit,
            lookup: 20.0 * unit,
            scanned_word: 0.5 * unit,
            in_a_tree: rate(4.0, 0.3),
            walked: rate(0.5, 0.2),
            differences: rate(0.1, 0.045),
            products: rate(0.1, 0.035),
            matrices: None,
            bytes: match Instruction::best() {
                Instruction::Quads => rate(0.06, 0.01),
                Instruction::Pairs if cfg!(target_arch = "x86_64") => rate(0.06, 0.022),
                Instruction::Pairs => rate(0.1, 0.06),
            },
            survivor: rate(25.0, 0.5),
            signature: rate(0.1, 0.22),
            probe: 80.0 * unit,
            entry: 2.0 * unit,
            posting: 4.5 * unit,
            step: unit,
            most_bytes: u64::MAX,
            helping_threads: None,
        }
    }

    /// `None` if this engine cannot run `strategy`.
    pub(super) fn seconds(&self, strategy: &Strategy) -> Option<f64> {
        let work = &strategy.work;
        if strategy.is_packed {
            return Some(self.on_packed_records(strategy));
        }
        let compared = match strategy.filter {
            Filter::PerQuery if strategy.algorithm == Algorithm::Tree => self.in_a_tree,
            Filter::PerQuery => self.walked,
            Filter::Differences => self.differences,
            Filter::Products => self.products,
            Filter::Bytes => self.bytes,
            // The CPU reads the sketch that an index has made for matrix units as any other.
            Filter::Matrices => self.matrices.or(strategy.is_built.then_some(self.products))?,
        };
        let preparing = if strategy.filter == Filter::PerQuery {
            self.sorting
                + work.sorted_items * self.sorted_item
                + work.split_items * 500.0 * self.host_nanosecond
                + work.copied_items * work.item_words * 4.0 * self.host_nanosecond
        } else {
            let words = work.copied_items * (work.item_words + work.compared_words);
            (work.sorted_items * 800.0 + words * 4.0 + work.rotating * 0.1) * self.host_nanosecond
        };
        let helper = self.helping_threads.filter(|_| work.unsettled_share > 0.0).map(Self::cpu);
        let redoing = helper.and_then(|cpu| {
            let filter = if strategy.filter == Filter::Matrices {
                Filter::Products
            } else {
                strategy.filter
            };
            let work = Workload { candidates: work.candidates * work.unsettled_share, ..*work };
            cpu.seconds(&Strategy { filter, work, ..strategy.clone() })
        });
        let is_halved = work.is_mutual && self.helping_threads.is_some();
        let pairs = work.candidates * if is_halved { 0.55 } else { 1.0 };
        let comparing = pairs * (compared.each + compared.word * work.compared_words);
        let seconds = self.start
            + redoing.unwrap_or(0.0)
            + preparing
            + work.lookups * self.lookup
            + comparing.max(work.scanned_words * self.scanned_word)
            + work.survivors * (self.survivor.each + self.survivor.word * work.item_words);
        (strategy.least_bytes <= self.most_bytes).then_some(seconds)
    }

    /// The host packs the records and fills the lists of prefixes, whichever engine searches.
    fn on_packed_records(&self, Strategy { algorithm, work, .. }: &Strategy) -> f64 {
        let host = |nanoseconds: f64| nanoseconds * self.host_nanosecond;
        let is_gpu = self.helping_threads.is_some();
        let (listing, lookup, candidate, survivor) = match algorithm {
            Algorithm::Segments if is_gpu && work.sorted_items >= LEAST_DEVICE_ENTRIES as f64 => {
                (self.sorting + work.sorted_items * self.sorted_item, self.probe, self.entry, 0.0)
            }
            Algorithm::Segments => (host(80.0 * work.sorted_items), self.probe, self.entry, 0.0),
            Algorithm::Prefixes => {
                (host(150.0 * work.sorted_items), host(200.0), self.posting, 0.0)
            }
            Algorithm::AllPairs | Algorithm::PpJoin | Algorithm::GroupJoin => {
                (host(150.0 * work.sorted_items), host(500.0), host(10.0), host(20.0))
            }
            _ => (
                0.0,
                0.0,
                self.signature.each + self.signature.word * work.compared_words,
                16.0 * self.step,
            ),
        };
        2.0 * self.start
            + host(work.copied_items * (100.0 + 4.0 * work.item_words))
            + listing
            + host(60.0 * work.host_lookups + 3.0 * work.host_entries)
            + work.lookups * lookup
            + work.candidates * candidate
            + work.survivors * survivor
            + work.steps * self.step
    }
}
