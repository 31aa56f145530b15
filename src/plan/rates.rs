//! Rough prices of work on an H100 and on its host's cores. A profile scales them to the engine at hand.

use super::profile::{GpuProfile, Slowdown};
use crate::base::algorithm::Algorithm;
use crate::base::tuning::Filter;
use crate::candidates::vectors::host::byte_instruction::Instruction;
use crate::candidates::{Strategy, Sums, Workload};
use crate::exec::Price;

/// From so many entries on, a GPU builds tables of segments sooner than the host does.
pub const LEAST_DEVICE_ENTRIES: u64 = 1 << 18;

/// Sums on a GPU have to save this much, because they take another kernel and two more uploads.
const LEAST_SUMMING_SAVING: f64 = 5e-3;

/// Seconds for each of something, and for each of its words on top.
#[derive(Clone, Copy)]
struct Rate {
    each: f64,
    word: f64,
}

/// A thread's turn in the [trial](crate::gpu::trial) of a GPU.
pub const TRIAL_TURN: f64 = 5.6e-12;
/// A pair on matrix units.
const MATRICES: Rate = Rate { each: 0.15e-12, word: 0.008e-12 };

impl Rate {
    fn at(self, words: f64) -> f64 {
        self.each + self.word * words
    }
}

/// What a pair of sketches with so many axes takes on the matrix units of the reference GPU.
pub fn matrix_pair_seconds(width: usize) -> f64 {
    MATRICES.at(width as f64)
}

/// The cores that a join may use.
#[derive(Clone, Copy)]
pub struct Host {
    pub threads: usize,
    /// How many times as long as its price a search takes on them.
    pub slowdown: f64,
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
    /// A product in a defined sum, by a GPU's integers; `None` for the CPU.
    defined_term: Option<f64>,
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
    helper: Option<Host>,
}

impl Rates {
    pub fn gpu(gpu: &GpuProfile, host: Host) -> Self {
        let picosecond = 1e-12 * gpu.slowdown.factor();
        let rate = |each: f64, word: f64| Rate { each: each * picosecond, word: word * picosecond };
        let on_matrices =
            |slowdown: f64| Rate { each: MATRICES.each * slowdown, word: MATRICES.word * slowdown };
        Self {
            host_nanosecond: 1e-9 / host.threads as f64,
            start: 1e-3,
            sorting: 0.8e-3,
            sorted_item: 500.0 * picosecond,
            lookup: 30.0 * picosecond,
            scanned_word: 1.5 * picosecond,
            in_a_tree: rate(0.0, 4.0),
            walked: rate(0.5, 0.22),
            differences: rate(0.15, 0.083),
            products: rate(0.2, 0.062),
            matrices: gpu.matrix_slowdown.as_ref().map(Slowdown::factor).map(on_matrices),
            bytes: rate(0.1, if gpu.has_byte_products { 0.02 } else { 0.2 }),
            survivor: rate(300.0, 5.0),
            defined_term: Some(5.0 * picosecond),
            signature: rate(0.25, 0.2),
            probe: 200.0 * picosecond,
            entry: 3.0 * picosecond,
            posting: 24.0 * picosecond,
            step: 3.0 * picosecond,
            most_bytes: gpu.most_bytes,
            helper: Some(host),
        }
    }

    pub fn cpu(host: Host) -> Self {
        let host_nanosecond = 1e-9 / host.threads as f64;
        let unit = host_nanosecond * host.slowdown;
        let rate = |each: f64, word: f64| Rate { each: each * unit, word: word * unit };
        Self {
            host_nanosecond,
            start: 0.0,
            sorting: 0.0,
            sorted_item: 100.0 * host_nanosecond,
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
            defined_term: None,
            signature: rate(0.1, 0.22),
            probe: 80.0 * unit,
            entry: 2.0 * unit,
            posting: 4.5 * unit,
            step: unit,
            most_bytes: u64::MAX,
            helper: None,
        }
    }

    /// What it takes the CPU to go on with a `strategy` that a GPU began.
    pub fn of_taking_over(host: Host, strategy: &Strategy) -> Price {
        let filter =
            if strategy.filter == Filter::Matrices { Filter::Products } else { strategy.filter };
        let price = Self::cpu(host).price(&Strategy { filter, ..strategy.clone() });
        price.expect("the CPU runs every filter but that on matrix units")
    }

    /// `None` if this engine cannot run `strategy`.
    pub(super) fn price(&self, strategy: &Strategy) -> Option<Price> {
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
        let redoing = self.helper.filter(|_| work.unsettled_share > 0.0).map_or(0.0, |host| {
            let work = Workload { candidates: work.candidates * work.unsettled_share, ..*work };
            Self::of_taking_over(host, &Strategy { work, ..strategy.clone() }).seconds()
        });
        let is_halved = work.is_mutual && self.helper.is_some();
        let pairs = work.candidates * if is_halved { 0.55 } else { 1.0 };
        let comparing = pairs * compared.at(work.compared_words);
        let searching = work.lookups * self.lookup
            + comparing.max(work.scanned_words * self.scanned_word)
            + work.survivors * self.survivor.at(work.item_words);
        let summing = work.sums.map_or(Price::default(), |sums| self.of_sums(sums, comparing));
        let fixed = self.start + preparing + redoing + summing.fixed;
        let price = Price { fixed, searching: searching + summing.searching };
        let suits = self.helper.is_none() || !work.is_for_cpu;
        (suits && strategy.least_bytes <= self.most_bytes).then_some(price)
    }

    /// What `sums` add to a search whose filter is `comparing` for so many seconds.
    fn of_sums(&self, sums: Sums, comparing: f64) -> Price {
        match self.defined_term {
            // The CPU's own search ranks as it goes.
            None => Price::default(),
            Some(of_product) if sums.are_on_gpu => Price {
                fixed: LEAST_SUMMING_SAVING + sums.values * 4.0 * self.host_nanosecond,
                searching: sums.pairs
                    * sums.terms_a_pair
                    * if sums.are_of_products { of_product } else { 2.2 * of_product },
            },
            // The host works beside the GPU, but a self-join's later batches are too short to hide that.
            Some(_) => {
                let seconds = sums.pairs * (50.0 + sums.terms_a_pair) * self.host_nanosecond;
                Price { fixed: (seconds - comparing / 2.0).max(0.0), searching: 0.0 }
            }
        }
    }

    /// The host packs the records and fills the lists of prefixes, whichever engine searches.
    fn on_packed_records(&self, Strategy { algorithm, work, .. }: &Strategy) -> Price {
        let host = |nanoseconds: f64| nanoseconds * self.host_nanosecond;
        let is_gpu = self.helper.is_some();
        let (listing, lookup, candidate, survivor) = match algorithm {
            Algorithm::Segments if is_gpu && work.sorted_items >= LEAST_DEVICE_ENTRIES as f64 => {
                (self.sorting + work.sorted_items * self.sorted_item, self.probe, self.entry, 0.0)
            }
            Algorithm::Segments => (host(80.0 * work.sorted_items), self.probe, self.entry, 0.0),
            Algorithm::Prefixes => {
                (host(150.0 * work.sorted_items), host(200.0), self.posting, 0.0)
            }
            Algorithm::Postings => (host(10.0 * work.sorted_items), 0.0, self.entry, 0.0),
            Algorithm::AllPairs | Algorithm::PpJoin | Algorithm::GroupJoin => {
                (host(150.0 * work.sorted_items), host(500.0), host(10.0), host(20.0))
            }
            _ => (0.0, 0.0, self.signature.at(work.compared_words), 16.0 * self.step),
        };
        let packing = host(work.copied_items * (100.0 + 4.0 * work.item_words));
        Price {
            fixed: 2.0 * self.start + packing + listing,
            searching: host(60.0 * work.host_lookups + 3.0 * work.host_entries)
                + work.lookups * lookup
                + work.candidates * candidate
                + work.survivors * survivor
                + work.steps * self.step,
        }
    }
}
