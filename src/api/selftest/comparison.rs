//! Compares every output of a join on a GPU with the CPU's.

use crate::api::interop::neighbors_on_device;
use crate::{Error, Join, Result};

pub fn same(output: &str, is_same: bool) -> Result<()> {
    is_same
        .then_some(())
        .ok_or_else(|| Error::device_fault(format!("its {output} differ from the CPU's")))
}

pub fn compare_summaries([gpu, cpu]: [Join; 2], radius: f64) -> Result<()> {
    let totals = |join: &Join| join.clone().count_at(&[0.5 * radius, 0.8 * radius, radius]).wait();
    same("totals at several radii", totals(&gpu)?.as_slice() == totals(&cpu)?.as_slice())?;
    same("clusters", gpu.dbscan(5).wait()?.into_parts() == cpu.dbscan(5).wait()?.into_parts())
}

/// Returns the number of pairs.
pub fn compare(gpu: Join, cpu: Join) -> Result<u64> {
    let (pairs, rows) =
        (unordered_pairs(cpu.clone())?, cpu.clone().neighbors().wait()?.into_parts());
    same("totals", gpu.clone().count().wait()?.get() == pairs.len() as u64)?;
    same("pairs", unordered_pairs(gpu.clone())? == pairs)?;
    same("rows", gpu.clone().neighbors().wait()?.into_parts() == rows)?;
    let (offsets, ids) = neighbors_on_device(gpu).wait()?.read_back()?;
    same(
        "rows on the device",
        offsets.into_iter().map(u64::from).eq(rows.offsets) && ids == rows.ids,
    )?;
    Ok(pairs.len() as u64)
}

pub fn unordered_pairs(join: Join) -> Result<Vec<(u32, u32)>> {
    let mut pairs: Vec<_> = join.unordered().pairs().wait()?.iter().collect();
    pairs.sort_unstable();
    Ok(pairs)
}
