//! Divides a join by its keys: each large key is a join of its own, and one scan serves all the others.

use std::sync::Arc;

use super::choice::{Plan, choose_on_cpu};
use super::rates::Host;
use crate::base::algorithm::Algorithm;
use crate::base::column;
use crate::base::error::{Error, Result};
use crate::base::tuning::Filter;
use crate::candidates::key_scan::{KeyScan, ScannedRows};
use crate::candidates::{Outline, Pairwise, Strategy, Workload};
use crate::data::keys::Keys;
use crate::exec::Side;

/// What a join takes however small it is, and what one thread takes to copy and index each of its items.
const JOIN_NANOSECONDS: f64 = 6e5;
const ITEM_NANOSECONDS: f64 = 200.0;
/// Where a GPU or an algorithm was asked for, it serves at least so many of the largest keys.
const LEAST_FORCED_KEYS: usize = 4;
/// Packing an item for a screen takes as long as comparing so many pairs without one.
const PAIRS_A_SCREENED_ITEM: f64 = 8.0;

/// The keys of a join's inputs.
#[derive(Clone)]
pub enum JoinKeys {
    Own(Keys),
    Sides([Keys; 2]),
}

impl JoinKeys {
    /// Those of the left and the right side, which have these `lens`.
    pub fn checked(&self, is_self_join: bool, lens: [u32; 2]) -> Result<[&Keys; 2]> {
        let sides = match (self, is_self_join) {
            (Self::Own(keys), true) => [keys; 2],
            (Self::Sides(sides), false) => sides.each_ref(),
            (Self::Own(_), false) => {
                return Err(Error::invalid_option("a join of two inputs needs the keys of each"));
            }
            (Self::Sides(_), true) => {
                return Err(Error::invalid_option(
                    "a self-join has one input, and takes its keys alone",
                ));
            }
        };
        let names = if is_self_join { ["", ""] } else { ["left ", "right "] };
        match (0..2).find(|&side| sides[side].len() != lens[side] as usize) {
            None => Ok(sides),
            Some(side) => Err(Error::invalid_input(format!(
                "there are {} keys for {} {}items",
                sides[side].len(),
                lens[side],
                names[side]
            ))),
        }
    }
}

pub struct KeyDivision<'d> {
    /// The left and the right rows of each large key, the one with the most pairs first.
    pub large: Vec<[&'d [u32]; 2]>,
    pub scan: KeyScan<'d>,
    small_count: usize,
    scanned_pairs: f64,
}

impl<'d> KeyDivision<'d> {
    /// `is_forced` says that a GPU, an algorithm or a tuning was asked for.
    pub fn new(
        pairwise: &'d dyn Pairwise,
        outline: Outline,
        keys: &'d JoinKeys,
        host: Host,
        is_forced: bool,
    ) -> Result<Self> {
        let [left, right] = keys.checked(outline.is_self_join, pairwise.lens())?;
        let mut shared = left.shared_with(right)?;
        shared.retain(|[_, right]| right.len() > usize::from(outline.is_self_join));
        let most_items = shared.iter().map(|[_, right]| right.len()).max().unwrap_or(0);

        let share = if outline.is_self_join && !outline.is_directed { 0.5 } else { 1.0 };
        let pairs = |[left, right]: &[&[u32]; 2]| share * left.len() as f64 * right.len() as f64;
        let pair_nanoseconds = pairwise.pair_nanoseconds();
        let is_large = |rows: &mut [&[u32]; 2]| {
            let indexing = ITEM_NANOSECONDS * (rows[0].len() + rows[1].len()) as f64;
            pairs(rows) * pair_nanoseconds > JOIN_NANOSECONDS * host.threads as f64 + indexing
        };
        let mut large = column::collect(shared.extract_if(.., is_large))?;
        while is_forced && large.len() < LEAST_FORCED_KEYS && !shared.is_empty() {
            let largest = (0..shared.len()).max_by_key(|&at| pairs(&shared[at]) as u64);
            large.extend(largest.map(|at| shared.swap_remove(at)));
        }
        large.sort_by(|a, b| pairs(b).total_cmp(&pairs(a)));

        let (rows, scanned_pairs) =
            (scanned_rows(pairwise, &shared)?, shared.iter().map(pairs).sum());
        let items = (rows.left.len() + rows.right.len()) as f64;
        let screen = match scanned_pairs > PAIRS_A_SCREENED_ITEM * items {
            true => pairwise.screen([&rows.left, &rows.right])?,
            false => None,
        };
        let (k, ranking) = (pairwise.k().map(|k| k.min(most_items)), pairwise.ranking());
        let scan = KeyScan { pairwise, ranking, outline, rows, screen, pair_nanoseconds, k };
        Ok(Self { large, scan, small_count: shared.len(), scanned_pairs })
    }

    /// The plan of the whole join: that of the `largest` key, if any is large.
    pub fn plan(&self, largest: Option<&Plan>, host: Host) -> Plan {
        let Self { large, small_count, scanned_pairs, scan } = self;
        if let Some(plan) = largest {
            let device_reason = format!(
                "{}, for the largest of {} keys that are joins of their own, while the CPU scans {small_count}",
                plan.device_reason,
                large.len()
            );
            return Plan { device_reason, ..plan.clone() };
        }
        let scan = Strategy {
            algorithm: Algorithm::NestedLoop,
            filter: Filter::PerQuery,
            matrix_kernel: None,
            parameters: Arc::new(format!("a scan of {small_count} keys")),
            is_packed: true,
            is_built: false,
            least_bytes: 0,
            work: Workload {
                candidates: *scanned_pairs,
                steps: scanned_pairs * scan.pair_nanoseconds,
                // Whatever their number, finding them again would cost more than sorting them.
                matches: Some(0.0),
                ..Workload::default()
            },
        };
        Plan {
            device: "cpu".into(),
            on_gpu: false,
            device_reason: "every key is small".into(),
            choice: choose_on_cpu(&[scan], host).expect("the CPU runs any scan"),
            is_forced: false,
        }
    }
}

fn scanned_rows(pairwise: &dyn Pairwise, keys: &[[&[u32]; 2]]) -> Result<ScannedRows> {
    let (mut rows, missing) =
        (ScannedRows::default(), [Side::Left, Side::Right].map(|it| pairwise.missing(it)));
    let total = |side: usize| keys.iter().map(|rows| rows[side].len()).sum();
    column::reserve(&mut rows.left, total(0))?;
    column::reserve(&mut rows.partners, total(0))?;
    column::reserve(&mut rows.right, total(1))?;
    for own in keys {
        let present = |side: usize| {
            own[side].iter().filter(move |id| missing[side].binary_search(id).is_err())
        };
        let start = rows.right.len() as u32;
        rows.left.extend(present(0));
        rows.right.extend(present(1));
        rows.partners.resize(rows.left.len(), start..rows.right.len() as u32);
    }
    Ok(rows)
}
