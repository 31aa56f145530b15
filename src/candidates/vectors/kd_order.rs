//! Orders points by median splits, for a tree whose leaves are consecutive stretches of them.

use rayon::prelude::*;

use crate::base::column;
use crate::base::control::Control;
use crate::base::error::Result;
use crate::data::vectors::table::Table;
use crate::exec::Rows;

/// The points of a leaf.
pub const LEAF: usize = 16;
/// A node this small is split on one thread.
const SERIAL: usize = 1 << 12;
/// The points that choose a node's axis.
const SAMPLED: usize = 16;

/// A node's first child takes the greatest power of two of leaves that leaves some for the second.
pub fn first_child_len(len: usize) -> usize {
    len.div_ceil(LEAF).next_power_of_two() / 2 * LEAF
}

/// Equal points come in the order of their ids.
pub fn kd_order(rows: &Rows, table: &Table, control: &Control) -> Result<Vec<u32>> {
    let mut entries = column::generate(rows.len(), |at| [0, u64::from(rows.id(at))])?;
    split(&mut entries, table, control);
    control.check()?;
    column::generate(entries.len(), |at| entries[at][1] as u32)
}

/// It stops short if the join is cancelled.
fn split(entries: &mut [[u64; 2]], table: &Table, control: &Control) {
    let len = entries.len();
    if len <= LEAF || control.is_cancelled() {
        return;
    }
    let axis = widest_axis(entries, table);
    let set_key = |entry: &mut [u64; 2]| {
        let bits = (table.get(entry[1] as u32, axis) + 0.0).to_bits();
        entry[0] = if bits >> 63 == 0 { bits | 1 << 63 } else { !bits };
    };
    if len > 8 * SERIAL {
        entries.par_iter_mut().with_min_len(SERIAL).for_each(set_key);
    } else {
        entries.iter_mut().for_each(set_key);
    }
    entries.select_nth_unstable_by_key(first_child_len(len), |&[key, id]| {
        u128::from(key) << 64 | u128::from(id)
    });
    let (low, high) = entries.split_at_mut(first_child_len(len));
    if len > SERIAL {
        rayon::join(|| split(low, table, control), || split(high, table, control));
    } else {
        split(low, table, control);
        split(high, table, control);
    }
}

/// By the mean deviation of a few points, which an outlier sways less than a range.
fn widest_axis(entries: &[[u64; 2]], table: &Table) -> usize {
    let ids: [u32; SAMPLED] =
        std::array::from_fn(|at| entries[at * entries.len() / SAMPLED][1] as u32);
    let spread = |axis| {
        let values = ids.map(|id| table.get(id, axis));
        let mean = values.iter().sum::<f64>() / SAMPLED as f64;
        values.iter().map(|value| (value - mean).abs()).sum::<f64>()
    };
    let spreads = (0..table.dimensions).map(|axis| (spread(axis), axis));
    spreads.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, axis)| axis)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::vectors::values::Values;
    use crate::{Cancellation, ErrorKind};

    #[test]
    fn a_cancelled_join_orders_nothing() {
        let values: Vec<f64> = (0..100).map(|at| -f64::from(at)).collect();
        let table = Table::plain(Values::F64(&values), 1, 100);
        let control = Control { on_progress: None, tokens: vec![Cancellation::new()] };
        control.tokens[0].cancel();
        let mut entries: Vec<_> = (0..100).map(|id| [0, id]).collect();
        split(&mut entries, &table, &control);
        assert!(entries.is_sorted());
        let error = kd_order(&Rows::Range(0..100), &table, &control).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled);
    }
}
