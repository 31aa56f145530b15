//! Measures distances within a block for the builder of an index, on a device if there is one.

use std::ops::Range;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::space::MetricSpace;
use crate::base::column;
use crate::base::error::Result;
use crate::candidates::packed::{BuildContext, PackedUniform, upload};
use crate::data::records::{MOST_STEPS, Records};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::{GROUP_SIZE, Kernel};

/// The most rows of one call.
pub const MOST_ROWS: usize = 32;
/// Of one dispatch, which has to end soon on a small GPU.
const MOST_DISTANCES: usize = 1 << 22;
const STEPS_AT_ONCE: usize = 1 << 29;
const SHARE: usize = 1 << 10;
/// Above every distance.
const FAR: f32 = 1e30;

pub fn variant() -> Variant {
    Variant::of("candidates/metric/measurer.wgsl")
}

fn distances_at_once(len: usize) -> usize {
    (8 * len).clamp(MOST_ROWS, MOST_DISTANCES)
}

/// On top of the block's records.
pub fn scratch_bytes(len: u32) -> u64 {
    let distances = distances_at_once(len as usize) as u64;
    let places = u64::from(len).min(distances) + MOST_ROWS as u64;
    2 * allocated_size(4 * distances) + allocated_size(4 * places) + 6 * allocated_size(1)
}

struct OnDevice<'g> {
    allocator: Allocator<'g>,
    kernel: Kernel,
    left: Buffer,
    /// Unless it is the same.
    right: Option<Buffer>,
    strides: [u32; 2],
    measure: Buffer,
    places: Buffer,
    distances: Buffer,
    at_once: usize,
    /// Beside all of the right places.
    most_rows: usize,
}

pub struct Measurer<'g, S> {
    space: &'g S,
    records: Records,
    context: BuildContext<'g>,
    device: Option<OnDevice<'g>>,
}

impl<'g, S: MetricSpace> Measurer<'g, S> {
    pub async fn new(space: &'g S, records: Records, context: BuildContext<'g>) -> Result<Self> {
        Ok(Self {
            device: OnDevice::at(context, space, [&records; 2]).await?,
            space,
            records,
            context,
        })
    }

    pub fn len(&self) -> u32 {
        self.records.len as u32
    }

    pub fn id(&self, place: u32) -> u32 {
        self.records.head(place)[0]
    }

    /// For a few items, which are not worth a round trip.
    pub fn on_host(&self, from: u32, places: &[u32], out: &mut [f32]) {
        self.space.distances([&self.records; 2], from, places, FAR, out);
    }

    /// For each of `from`, its distances to all `places`.
    pub async fn rows(&self, from: &[u32], places: &[u32]) -> Result<Vec<f32>> {
        self.context.control.check()?;
        let mut rows = column::zeroed(from.len() * places.len())?;
        if let Some(device) = &self.device {
            let step = (device.at_once / from.len()).max(1);
            for (first, some) in (0..).step_by(step).zip(places.chunks(step)) {
                self.context.control.check()?;
                device
                    .measure(from, some, |distances| {
                        let rows =
                            rows.par_chunks_mut(places.len()).zip(distances.par_chunks(some.len()));
                        rows.for_each(|(row, part)| {
                            row[first..][..some.len()].copy_from_slice(part)
                        });
                    })
                    .await?;
            }
        }
        rows.par_chunks_mut(places.len()).zip(from).for_each(|(row, &from)| {
            row.par_chunks_mut(SHARE).zip(places.par_chunks(SHARE)).for_each(|(row, places)| {
                if self.device.is_none() {
                    return self.on_host(from, places, row);
                }
                // The device leaves the longest comparisons to the host.
                for (distance, &place) in row.iter_mut().zip(places).filter(|(it, _)| **it < 0.0) {
                    self.on_host(from, &[place], std::slice::from_mut(distance));
                }
            });
        });
        Ok(rows)
    }
}

/// Gives `each` the distances from some of `queries` on the left, which start at the place that it
/// gets, to every record on the right.
pub async fn between(
    space: &impl MetricSpace,
    sides @ [_, right]: [&Records; 2],
    queries: Range<u32>,
    context: BuildContext<'_>,
    mut each: impl FnMut(u32, &[f32]),
) -> Result<()> {
    let device = OnDevice::at(context, space, sides).await?;
    let places: Vec<u32> = (0..right.len as u32).collect();
    let step =
        device.as_ref().map_or(MOST_ROWS, |it| (it.at_once / places.len()).clamp(1, it.most_rows));
    for first in queries.clone().step_by(step) {
        context.control.check()?;
        let from: Vec<u32> = (first..queries.end).take(step).collect();
        let mut rows = vec![-1.0; from.len() * places.len()];
        if let Some(device) = device.as_ref().filter(|device| device.at_once >= places.len()) {
            device.measure(&from, &places, |distances| rows.copy_from_slice(distances)).await?;
        }
        rows.par_chunks_mut(places.len()).zip(from).for_each(|(row, from)| {
            for (distance, &place) in row.iter_mut().zip(&places).filter(|(it, _)| **it < 0.0) {
                space.distances(sides, from, &[place], FAR, std::slice::from_mut(distance));
            }
        });
        each(first, &rows);
    }
    Ok(())
}

impl<'g> OnDevice<'g> {
    /// `None` if the context has no device.
    async fn at(
        context: BuildContext<'g>,
        space: &impl MetricSpace,
        [left, right]: [&Records; 2],
    ) -> Result<Option<Self>> {
        let Some(allocator) = context.device else { return Ok(None) };
        let (len, is_alone) = (left.len.max(right.len), std::ptr::eq(left, right));
        let room = distances_at_once(len);
        let steps = left.heads().par_iter().map(|&head| space.free_steps(head).min(MOST_STEPS));
        let usual_steps = steps.map(|steps| steps as usize).sum::<usize>() / left.len.max(1);
        Ok(Some(Self {
            allocator,
            kernel: allocator.gpu.kernel(space.complete(variant()))?,
            left: upload([left.quads(), &[]], allocator).await?,
            right: if is_alone {
                None
            } else {
                Some(upload([right.quads(), &[]], allocator).await?)
            },
            strides: [left.len as u32, right.len as u32],
            measure: allocator.uniform_words(&space.uniform(left, right))?,
            places: allocator.words((len.min(room) + MOST_ROWS) as u64)?,
            distances: allocator.words(room as u64)?,
            at_once: room.min(STEPS_AT_ONCE / usual_steps.max(1)),
            most_rows: len.min(room).saturating_sub(right.len) + MOST_ROWS,
        }))
    }

    async fn measure(&self, from: &[u32], places: &[u32], read: impl FnOnce(&[f32])) -> Result<()> {
        let (counts, [left_stride, right_stride]) =
            ([from.len() as u32, places.len() as u32, 0, 0], self.strides);
        let packed = PackedUniform { left_stride, right_stride, counts, ..Zeroable::zeroed() };
        let (packed, distances) = (self.allocator.uniform(&packed)?, counts[0] * counts[1]);
        self.places.write_pieces(vec![from.to_vec(), places.to_vec()]);
        let buffers = [
            ("left", &self.left),
            ("right", self.right.as_ref().unwrap_or(&self.left)),
            ("pairing", &self.left),
            ("packed", &packed),
            ("measure", &self.measure),
            ("places", &self.places),
            ("distances", &self.distances),
        ];
        self.allocator
            .run_and_read(
                "the index build",
                |recorder| {
                    recorder.dispatch(&self.kernel, distances.div_ceil(GROUP_SIZE), &buffers)
                },
                &self.distances,
                distances.into(),
                |words| read(bytemuck::cast_slice(words)),
            )
            .await
    }
}
