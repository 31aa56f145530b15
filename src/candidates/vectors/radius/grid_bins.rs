//! Counts a grid's pairs by bins. Each query's near candidates are gathered, and then compared with
//! one edge after another, in loops that the compiler vectorises.

use super::grid_on_cpu::{CellRanges, GridSearchOnCpu};
use crate::data::vectors::norm::Norm;
use crate::exec::sink::Run;
use crate::exec::{RunBuffer, WorkItem};
use crate::measures::common::margin::{Extent, SumLimits};

/// CellRanges whose sums are taken together.
const STEP: usize = 256;

/// Leaves a run for each bin and work item.
#[inline(always)]
pub fn count(search: &GridSearchOnCpu, norm: Norm, items: &[WorkItem], out: &mut RunBuffer) {
    let (join, left_axes, right_axes) = (search.join, search.left.axes(), search.right.axes());
    let margins = join.bin_margins(search.left.precision.max(search.right.precision));
    let (mut candidates, mut query) = (CellRanges::default(), vec![0.0; left_axes.len()]);
    let (mut sums, mut ids) = (Vec::new(), Vec::new());
    for item in items {
        sums.resize(item.take as usize + 1, 0.0);
        ids.resize(sums.len(), 0);
        // The pairs within each edge.
        let mut within = vec![0; margins.len()];
        for at in search.queries(item.tile) {
            query.iter_mut().zip(&left_axes).for_each(|(own, axis)| *own = axis[at as usize]);
            let (extent, left_id) = (Extent::of(norm, &query), search.left.ids()[at as usize]);
            let farthest = search.margin.thresholds(norm, extent).possible;
            let ((first_left_out, left_out), mut near) = (search.pair.keep.left_out(left_id), 0);
            for range in candidates.in_window(search, at, item) {
                for first in range.clone().step_by(STEP) {
                    let step = &mut [0.0; STEP][..STEP.min(range.end - first)];
                    for (axis, own) in right_axes.iter().zip(&query) {
                        let pairs = step.iter_mut().zip(&axis[first..]);
                        pairs.for_each(|(sum, value)| *sum = norm.add(*sum, value - own));
                    }
                    for (&sum, &id) in step.iter().zip(&search.right.ids()[first..]) {
                        (sums[near], ids[near]) = (sum, id);
                        near += usize::from(
                            (sum <= farthest) & (id.wrapping_sub(first_left_out) >= left_out),
                        );
                    }
                }
            }
            let sums = &sums[..near];
            let up_to = |limit: f32| sums.iter().map(|&sum| u32::from(sum <= limit)).sum::<u32>();
            for (bin, margin) in margins.iter().enumerate().rev() {
                let SumLimits { possible, sure } = margin.thresholds(norm, extent);
                let (most, mut count) = (up_to(possible), up_to(sure));
                if most == 0 {
                    break;
                }
                if count < most {
                    out.rechecks += u64::from(most - count);
                    let doubts =
                        sums.iter().zip(&ids).filter(|(sum, _)| **sum > sure && **sum <= possible);
                    count +=
                        doubts.filter(|(_, id)| join.bin_of(left_id, **id) <= bin).count() as u32;
                }
                within[bin] += count;
            }
        }
        let mut before = 0;
        for (left_id, total) in (0..).zip(within) {
            let len = total - std::mem::replace(&mut before, total);
            out.runs.extend((len > 0).then_some(Run { left_id, start: 0, len }));
        }
        out.matches += before as usize;
    }
}
