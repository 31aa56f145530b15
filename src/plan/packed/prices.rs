//! The prices and rules of thumb by which the ways to join strings, bits and sets are sampled and
//! shortlisted, before an engine is chosen. The unit of cost is one signature of a scan.

use crate::base::algorithm::Algorithm;
use crate::base::tuning::Overrides;
use crate::candidates::Workload;
use crate::candidates::packed::rounds::Mirroring;
use crate::candidates::packed::signatures::{MOST_SIEVED_LEN, Sieve};
use crate::candidates::postings::Pruning;

/// What a probe of a table costs, and what each entry that it finds does.
const PROBE: f64 = 200.0;
const ENTRY: f64 = 6.0;
/// What a step of a full comparison costs.
const STEP: f64 = 5.0;
/// Each stage of a search for the nearest packs its items anew.
const PACKING: f64 = 2000.0;
/// A length with fewer strings than this for each probe is cheaper to take whole.
pub const ENTRIES_A_PROBE: usize = 8;
/// The words of a scan that an entry of segments, and one of prefixes, count as.
pub const SEGMENT_ENTRY_WORDS: f64 = 2.0 * ENTRY;
pub const PREFIX_ENTRY_WORDS: f64 = 16.0;

/// The same for a posting of sparse vectors.
pub const POSTING_WORDS: f64 = 4.0;
/// What a subsequence costs beside a distance.
const SIEVED_SHARE: f64 = 0.2;
/// A sieve tests nearly every pair once it tests some, and a query needs a workgroup of its own.
pub const SIEVE: Sieve = Sieve { least_passing: 0.25, least_candidates: 512.0 };
/// With so many queries, it costs little to try the thresholds of early stages on a few of them.
pub const LEAST_QUERIES_FOR_A_TRIAL: u32 = 1 << 15;

/// The cost of finding and comparing the candidates.
pub fn search_cost(work: &Workload, algorithm: Algorithm) -> f64 {
    let candidate = if algorithm == Algorithm::Signatures { 1.0 } else { ENTRY };
    candidate * work.candidates
        + PROBE * (work.lookups + work.host_lookups + work.sorted_items)
        + ENTRY * work.host_entries
        + STEP * work.steps
}

/// Whether one thread does a query's `work` sooner than a planned join would: in a millisecond or two.
pub fn suits_a_lookup(work: &Workload, algorithm: Algorithm) -> bool {
    search_cost(work, algorithm) <= 5e6
}

/// The cost of one stage of a search for the nearest.
pub fn stage_cost(work: &Workload, algorithm: Algorithm) -> f64 {
    search_cost(work, algorithm) + PACKING * work.copied_items
}

/// What a stage with a tighter threshold may cost, in a search for the nearest that costs `whole`
/// without it. In a small search, another stage's round trips would take longer than it saves.
/// Text of a `usual_len` of several words costs far less than `whole`, which prices every distance.
pub fn early_stage_budget(whole: f64, usual_len: Option<u32>) -> Option<f64> {
    let is_sieved = usual_len.is_some_and(|len| (33..=MOST_SIEVED_LEN).contains(&len));
    (whole > 1e9).then_some(0.1 * whole * if is_sieved { SIEVED_SHARE } else { 1.0 })
}

/// When a search for the nearest in a self-join meets each pair once. That takes about ten more
/// rounds, which a small search does not repay, unless the caller has asked for the scan.
pub fn mirroring(work: &Workload, algorithm: Algorithm, overrides: &Overrides) -> Mirroring {
    let repays = |least: f64| {
        algorithm == Algorithm::Signatures
            && (overrides.algorithm == algorithm || search_cost(work, algorithm) >= least)
    };
    Mirroring { on_gpu: repays(4e11), on_cpu: repays(4e9), least_open: 0.6 }
}

/// The share of the rows that a search for the k best may have to redo, so that it can guess tighter
/// bounds. A sample's first two entries are too few to guess from.
pub fn risk_of_guesses(k: usize) -> Option<f64> {
    (k > 2).then_some(0.02)
}

/// The windows of a scout for the k best among so many items, if each window would have enough of
/// them. They fill a row even if one window's best is the query itself.
pub fn scout_windows(k: usize, items: u32) -> Option<u32> {
    let windows = k.clamp(3, 1 << 20) as u32 + 1;
    (items / windows >= 256).then_some(windows)
}

/// The edits by which the thresholds of early stages grow, for items of about `len`.
pub fn early_stage_edits(len: u32, shift_per_edit: u32) -> u32 {
    len.max(1).div_ceil(if shift_per_edit > 0 { 24 } else { 32 })
}

/// The steps of one comparison that counts edits, and of one that counts an overlap, given those of its loop.
pub fn edit_steps(looping: u32) -> f64 {
    4.0 + f64::from(looping)
}

pub fn overlap_steps(looping: f64) -> f64 {
    16.0 + looping
}

pub fn jaro_steps(looping: u32) -> f64 {
    16.0 + f64::from(looping)
}

/// The steps of comparing so many sparse vectors of a usual size. A search for the k best soon has
/// thresholds that spare nearly all of those.
pub fn sparse_steps(survivors: f64, usual_size: f64, tightens: bool) -> f64 {
    survivors * (16.0 + usual_size) * if tightens { 1e-3 } else { 1.0 }
}

/// Skipping more would leave fewer postings to read, but let far more candidates through.
pub fn pruning() -> Pruning {
    Pruning { skipped_share: 0.4, comparisons_a_sweep: 20.0 }
}

/// Whether a `scan` costs enough to repay listing the probes for so many pairs of lengths.
pub fn repays_listing_probes(scan: &Workload, length_pairs: usize) -> bool {
    length_pairs <= ((search_cost(scan, Algorithm::Signatures) / 1e6) as usize).min(1 << 15)
}

/// Whether so many probes alone cost no more than a `scan`.
pub fn repays_probes(scan: &Workload, probes: f64) -> bool {
    probes * PROBE <= search_cost(scan, Algorithm::Signatures)
}

/// Whether an index leaves few enough candidates to compete with a `scan`.
pub fn prunes_enough(scan: &Workload, candidates: f64) -> bool {
    candidates <= scan.candidates / 2.0
}

/// The length of the pieces into which texts of `len` are cut, if they are long enough for that to
/// tell them apart. A match within so many `edits` then shares about a tenth of its pieces.
pub fn piece_len(len: u32, edits: u32, gap: u32) -> Option<u32> {
    let pieces = edits.saturating_add(edits / 10 + 2);
    Some((len / pieces).saturating_sub(gap).min(32)).filter(|&piece| piece >= 4 && len >= 256)
}

/// The bands of a text of `len`. A piece can move over about as many places as there are `edits`, which
/// then touch two bands.
pub fn piece_bands(len: u32, edits: u32) -> u32 {
    (len / edits.max(1)).clamp(1, 32)
}

/// What a sample shows of an index of segments, scaled to the whole join.
pub struct SegmentCounts {
    pub keys: f64,
    pub lookups: f64,
    pub entries: f64,
    /// The probes of a query for each length of its candidates.
    pub probes_a_length: f64,
    pub steps_a_comparison: f64,
    pub is_halved: bool,
}

pub fn segment_work(scan: &Workload, counts: &SegmentCounts) -> Workload {
    // A self-join skips the shorter lengths, but probes all of its own.
    let share = if counts.is_halved { 1.3 } else { 1.0 };
    let lookups = share * counts.lookups;
    let candidates = share * counts.entries + 2.0 * lookups;
    // A match has about three keys, and strings that share a key pass the filter more often than others.
    let found = 3.0 * scan.matches.unwrap_or(0.0);
    let survivors = (found + 0.3 * scan.survivors.min(candidates / 4.0)).min(candidates);
    // It takes three steps to tell whether an earlier probe has found a match too.
    let steps = survivors * counts.steps_a_comparison + found * counts.probes_a_length * 3.0;
    let (sorted_items, compared_words) = (counts.keys, SEGMENT_ENTRY_WORDS);
    Workload { sorted_items, lookups, candidates, compared_words, survivors, steps, ..*scan }
}

/// Whether a signature of so many `bits` is worth sampling for items of the usual size.
pub fn is_useful_signature(bits: usize, usual_size: u32) -> bool {
    bits == 64 || bits <= 16 * usual_size as usize
}

/// The shares of the probes and of the entries that a prefix filter needs. A query of a halved join
/// meets only larger sets, so it has a shorter prefix, and a token's list is the longer the later it comes.
pub fn prefix_shares(is_halved: bool) -> [f64; 2] {
    if is_halved { [0.65, 0.5] } else { [1.0, 1.0] }
}

/// The work of one of the pipeline's algorithms on so many `items`, given that of the prefix filter.
pub fn pipeline_work(
    prefixes: &Workload,
    algorithm: Algorithm,
    items: f64,
    steps: f64,
) -> Workload {
    let passing = if algorithm == Algorithm::AllPairs { 0.9 } else { 0.5 };
    let survivors = (passing * prefixes.candidates).max(prefixes.matches.unwrap_or(0.0));
    // Groups cost a sort, and only data with many copies repays that.
    let grouping = if algorithm == Algorithm::GroupJoin { 4.0 * items } else { 0.0 };
    let sorted_items = prefixes.sorted_items + grouping;
    Workload { survivors, steps: survivors * steps, sorted_items, ..*prefixes }
}
