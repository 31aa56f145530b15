//! Joins the runs that each query has in a batch into one.

use rayon::prelude::*;

use crate::base::column;
use crate::base::error::Result;
use crate::base::grouping::group_by;
use crate::candidates::UNSETTLED;
use crate::exec::sink::{Part, Run};

/// Enough to even out rows of different lengths.
const SHARES_A_THREAD: usize = 32;

/// A run's left id, the number of its part, and its number in that.
type RunPlace = [u32; 3];

/// Calls `each` on all cores, with parts in which every query of `parts` has one run in all.
/// That run is [`UNSETTLED`] if any of the query's was.
pub fn coalesce(parts: &[Part], each: impl Fn(&Part) -> Result<()> + Sync) -> Result<()> {
    let places = places_of_runs(parts)?;
    let left_ids = places.par_iter().map(|&[left_id, ..]| left_id as usize);
    let (Some(first), Some(last)) = (left_ids.clone().min(), left_ids.max()) else { return Ok(()) };
    // A counting sort has no serial start, and leaves each thread a range of the rows.
    let shares = SHARES_A_THREAD * rayon::current_num_threads();
    let shift = ((last - first) / shares).next_power_of_two().ilog2();
    let share_of = |[left_id, ..]: RunPlace| (left_id as usize - first) >> shift;
    let (mut places, sizes) = group_by(&places, ((last - first) >> shift) + 1, share_of)?;
    column::cut(&mut places, sizes).into_par_iter().with_max_len(1).try_for_each(|places| {
        places.sort_unstable_by_key(|&[left_id, ..]| left_id);
        let (mut runs, mut ids) = (Vec::new(), Vec::new());
        for of_query in places.chunk_by(|a, b| a[0] == b[0]) {
            let mut whole = Run { left_id: of_query[0][0], start: ids.len() as u32, len: 0 };
            for &[_, part, at] in of_query {
                let part = &parts[part as usize];
                match &part.runs[at as usize] {
                    Run { start: UNSETTLED, .. } => whole.start = UNSETTLED,
                    run => {
                        column::grow(&mut ids, run.len as usize)?;
                        ids.extend_from_slice(part.ids_of(run));
                        whole.len += run.len;
                    }
                }
            }
            runs.push(whole);
        }
        each(&Part::of_ids(&runs, &ids))
    })
}

fn places_of_runs(parts: &[Part]) -> Result<Vec<RunPlace>> {
    let lens = parts.iter().map(|part| part.runs.len());
    let mut places = column::zeroed(lens.clone().sum())?;
    (column::cut(&mut places, lens), parts).into_par_iter().enumerate().for_each(
        |(number, (places, part))| {
            for ((place, run), at) in places.iter_mut().zip(part.runs).zip(0..) {
                *place = [run.left_id, number as u32, at];
            }
        },
    );
    Ok(places)
}
