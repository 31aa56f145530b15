//! Compares every output of a join on a GPU with the CPU's.

use crate::api::interop::neighbors_on_device;
use crate::{Error, Join, Result};

pub fn same(output: &str, is_same: bool) -> Result<()> {
    is_same
        .then_some(())
        .ok_or_else(|| Error::device_fault(format!("its {output} differ from the CPU's")))
}

pub async fn compare_summaries<'j>([gpu, cpu]: [Join<'j>; 2], radius: f64) -> Result<()> {
    let totals =
        |join: &Join<'j>| join.clone().count_at(&[0.5 * radius, 0.8 * radius, radius]).finish();
    same(
        "totals at several radii",
        totals(&gpu).await?.as_slice() == totals(&cpu).await?.as_slice(),
    )?;
    same(
        "clusters",
        gpu.dbscan(5).finish().await?.into_parts() == cpu.dbscan(5).finish().await?.into_parts(),
    )
}

pub async fn compare_distances(gpu: Join<'_>, cpu: Join<'_>) -> Result<()> {
    let on_gpu = gpu.distances().neighbors().finish().await?;
    let on_cpu = cpu.distances().neighbors().finish().await?;
    same("distances", on_gpu.distances() == on_cpu.distances())
}

/// Returns the number of pairs.
pub async fn compare(gpu: Join<'_>, cpu: Join<'_>) -> Result<u64> {
    let (pairs, rows) =
        (unordered_pairs(cpu.clone()).await?, cpu.clone().neighbors().finish().await?.into_parts());
    same("totals", gpu.clone().count().finish().await?.get() == pairs.len() as u64)?;
    same("pairs", unordered_pairs(gpu.clone()).await? == pairs)?;
    same("rows", gpu.clone().neighbors().finish().await?.into_parts() == rows)?;
    let (offsets, ids) = neighbors_on_device(gpu).finish().await?.read_back().await?;
    same(
        "rows on the device",
        offsets.into_iter().map(u64::from).eq(rows.offsets) && ids == rows.ids,
    )?;
    Ok(pairs.len() as u64)
}

pub async fn unordered_pairs(join: Join<'_>) -> Result<Vec<(u32, u32)>> {
    let mut pairs: Vec<_> = join.unordered().pairs().finish().await?.iter().collect();
    pairs.sort_unstable();
    Ok(pairs)
}
