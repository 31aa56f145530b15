//! The recorded mode: a grid build and neighbour lists that are bound once and replayed each frame.
//!
//! A frame's parameters cannot go through `write_buffer`, which lands before the whole submission
//! and so would give every frame in it the last one's values. They are copied inside the encoder
//! instead, byte by byte from a table of the numbers 0 to 255, and a kernel puts them together.

use std::mem::offset_of;
use std::sync::Arc;

use bytemuck::Zeroable;

use super::device::grid_build::{GridBuild, GridUniform, lookup_variant};
use super::grid::Grid;
use crate::base::error::{Error, Result};
use crate::base::runtime::block_on;
use crate::base::stats::Meter;
use crate::data::vectors::device_source::{DeviceSource, SourceUniform};
use crate::data::vectors::frame::{Frame, Precision};
use crate::data::vectors::norm::{Norm, Radii};
use crate::data::vectors::periodic::PeriodicBox;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, Role};
use crate::gpu::primitives::PrefixSum;
use crate::gpu::{GROUP_SIZE, Gpu, Kernel, Program, Status, shader_struct};
use crate::measures::common::margin::Margin;

const FRAME_WORDS: u32 = size_of::<FrameUniform>() as u32 / 4;
/// Scaling by the inverse of such a radius turns no flushed subnormal into an error that matters.
const RADII: std::ops::RangeInclusive<f64> = 1e-18..=1e18;
/// Bounds what f32 loses of a distance in a periodic box, as a share of the box's diagonal.
const PERIOD_ROUNDING: f64 = 1.0 / (1 << 20) as f64;
/// Buffers of points whose bind groups are kept: a simulation alternates between a few.
const KEPT_SOURCES: usize = 4;

shader_struct! {
    pub struct FrameUniform as "Frame" {
        offset: u32,
        stride: u32,
        point_count: u32,
        scale: f32,
        threshold: f32,
        side: u32,
        number: [u32; 2],
        period: [f32; 3],
        reach: f32,
        inverse_low: [u32; 4],
        inverse_high: [u32; 4],
        inverse_power: [i32; 4],
    }
}

impl FrameUniform {
    fn new(rows: SourceUniform, radius: f64, period: &[f64]) -> Self {
        let radius = radius + PERIOD_ROUNDING * Norm::Euclidean.of(period.iter().copied());
        let scale = Frame::scale_for(radius);
        let radii = Radii { inner: radius, outer: radius }.scaled(scale);
        let margin =
            Margin::new(Norm::Euclidean, radii, rows.dimensions as usize, Precision::Lossless);
        let mut frame = Self {
            offset: rows.offset,
            stride: rows.stride,
            point_count: rows.len,
            scale: scale as f32,
            threshold: margin.thresholds(Norm::Euclidean, Default::default()).possible,
            side: Grid::side_for(radius * scale),
            ..Zeroable::zeroed()
        };
        for (axis, &length) in period.iter().enumerate().filter(|(_, length)| **length > 0.0) {
            (frame.period[axis], frame.reach) = ((length * scale) as f32, margin.outer);
            let (mantissa, exponent) =
                (length.to_bits() % (1 << 52) + (1 << 52), length.to_bits() >> 52);
            let inverse = (((1u128 << 116) - 1) / u128::from(mantissa)) as u64;
            (frame.inverse_low[axis], frame.inverse_high[axis]) =
                (inverse as u32, (inverse >> 32) as u32);
            frame.inverse_power[axis] = 116 + exponent as i32 - 1075;
        }
        frame
    }
}

shader_struct! {
    pub struct FrameSizes as "FrameSizes" {
        point_capacity: u32,
        neighbor_capacity: u32,
        candidate_limit: u32,
        expected_groups: u32,
    }
}

shader_struct! {
    pub struct Report as "Report" {
        finished: u32,
        skipped_points: u32,
        neighbor_capacity: u32,
        needed: [u32; 2],
        frame: [u32; 2],
    }
}

pub fn variants(dimensions: usize) -> [Variant; 5] {
    let lists =
        |fill| lookup_variant("candidates/frames/lists.wgsl", dimensions).with("FILL", fill);
    let decode = Variant::of("candidates/frames/decode.wgsl").with("FRAME_WORDS", FRAME_WORDS);
    [
        decode,
        lookup_variant("candidates/frames/pack.wgsl", dimensions),
        lists(false),
        lists(true),
        Variant::of("candidates/frames/report.wgsl"),
    ]
}

pub struct Frames {
    pub gpu: Arc<Gpu>,
    dimensions: usize,
    sizes: FrameSizes,
    buffers: Vec<(&'static str, Buffer)>,
    pack: Kernel,
    decoding: Program,
    /// The packing of each recent source, newest last.
    packings: Vec<(Buffer, Program)>,
    searching: Program,
    /// The frames recorded so far, which is also the number of the last.
    pub recorded: u64,
}

impl Frames {
    /// With a `neighbor_capacity` of 0 there are no lists.
    pub fn new(
        gpu: Arc<Gpu>,
        dimensions: usize,
        points: usize,
        neighbor_capacity: usize,
        candidate_limit: usize,
    ) -> Result<Self> {
        let most_points = gpu.binding_limit / 16;
        require((1..=3).contains(&dimensions), || {
            format!("a recorded search takes 1 to 3 dimensions, not {dimensions}")
        })?;
        require((1..=most_points).contains(&(points as u64)), || {
            format!(
                "a recorded search on this device takes 1 to {most_points} points, not {points}"
            )
        })?;
        require(neighbor_capacity as u64 <= 4 * most_points, || {
            format!(
                "this device binds at most {} neighbours, not {neighbor_capacity}",
                4 * most_points
            )
        })?;

        let (meter, points, has_lists) = (Meter::default(), points as u32, neighbor_capacity > 0);
        let allocator = Allocator::new(&gpu, &meter).for_caller();
        let listed_points = if has_lists { points } else { 0 };
        let build = GridBuild::new(allocator, &Grid::unbounded(dimensions, points), points, 1)?;
        let scan = PrefixSum::new(allocator, listed_points + 1)?;
        let mut buffers = vec![
            ("status", allocator.take(Role::Storage, Status::BYTES)?),
            ("numbers", allocator.filled(&(0..256).collect::<Vec<_>>())?),
            ("digits", allocator.words(4 * FRAME_WORDS)?),
            ("decoded", allocator.words(FRAME_WORDS)?),
            ("frame", allocator.take(Role::Uniform, size_of::<FrameUniform>() as u64)?),
            ("sizes", allocator.take(Role::Uniform, size_of::<FrameSizes>() as u64)?),
            ("records", allocator.words(4 * points)?),
            ("sorted_records", allocator.words(4 * points)?),
            ("starts", allocator.words(listed_points + 1)?),
            ("spans", allocator.words(2 * listed_points)?),
            ("row_ids", allocator.words(neighbor_capacity as u64)?),
            ("skipped", allocator.words(1u32)?),
            ("report", allocator.take(Role::Storage, size_of::<Report>() as u64)?),
        ];

        let [decode, pack, count, fill, report] = variants(dimensions);
        let lists = has_lists.then(|| Ok([gpu.kernel(count)?, gpu.kernel(fill)?])).transpose()?;
        let (decode, pack, report) = (gpu.kernel(decode)?, gpu.kernel(pack)?, gpu.kernel(report)?);
        let bound =
            [named(&buffers), vec![("grid", &build.cells.shape), ("table", &build.cells.table)]]
                .concat();
        let (buffer, groups) = (|name| find(&buffers, name), points.div_ceil(GROUP_SIZE));
        let decoding =
            gpu.program(buffer("status"), |recorder| recorder.dispatch(&decode, 1, &bound))?;
        let searching = gpu.program(buffer("status"), |recorder| {
            build.record(recorder, buffer("records"), buffer("sorted_records"));
            if let Some([count, fill]) = &lists {
                recorder.dispatch(count, groups, &bound);
                scan.record(recorder, buffer("starts"));
                recorder.dispatch(fill, groups, &bound);
            }
            recorder.dispatch(&report, 1, &bound);
        })?;
        // The report's own workgroup does not sign off.
        let expected_groups = decoding.groups + Program::launched(groups) + searching.groups - 1;
        let sizes = FrameSizes {
            point_capacity: points,
            neighbor_capacity: neighbor_capacity as u32,
            candidate_limit: candidate_limit.try_into().unwrap_or(u32::MAX),
            expected_groups,
        };
        buffer("sizes").write(&[sizes]);
        block_on(allocator.run("the constants of a recorded search", |recorder| {
            recorder.send_for(&decoding);
            recorder.send_for(&searching);
            bound.iter().for_each(|(_, buffer)| recorder.send(buffer));
        }))?;
        // The bind groups keep the scratch of the build and the scan alive.
        buffers.extend([("grid", build.cells.shape), ("table", build.cells.table)]);
        Ok(Self {
            gpu,
            dimensions,
            sizes,
            buffers,
            pack,
            decoding,
            packings: Vec::new(),
            searching,
            recorded: 0,
        })
    }

    pub fn buffers(&self) -> Vec<(&'static str, &Buffer)> {
        named(&self.buffers)
    }

    pub fn buffer(&self, name: &str) -> &Buffer {
        find(&self.buffers, name)
    }

    /// On an error, nothing has been recorded.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        source: DeviceSource,
        radius: f64,
        period: Option<&[f64]>,
    ) -> Result<()> {
        let (rows, capacity) = (source.rows, self.sizes.point_capacity);
        require(RADII.contains(&radius), || {
            format!("a recorded search takes a radius from 1e-18 to 1e18, not {radius}")
        })?;
        require(source.dimensions() == self.dimensions, || {
            format!(
                "the points have {} dimensions, and the search {}",
                rows.dimensions, self.dimensions
            )
        })?;
        require(rows.len <= capacity, || {
            format!("{} points exceed the search's capacity of {capacity}", rows.len)
        })?;
        period.iter().try_for_each(|lengths| PeriodicBox::check(lengths, self.dimensions))?;
        let period = period.unwrap_or_default();
        require(period.iter().all(|length| *length == 0.0 || RADII.contains(length)), || {
            "a recorded search takes periods from 1e-18 to 1e18, or 0".into()
        })?;
        let packing = self.packing(source.buffer)?;
        self.recorded += 1;
        let number = [self.recorded as u32, (self.recorded >> 32) as u32];
        let frame = FrameUniform { number, ..FrameUniform::new(rows, radius, period) };

        let raw = |name| &self.buffer(name).raw;
        for name in ["status", "starts", "spans", "skipped", "report", "digits"] {
            encoder.clear_buffer(raw(name), 0, None);
        }
        for (at, &byte) in (0..).zip(bytemuck::bytes_of(&frame)).filter(|(_, byte)| **byte != 0) {
            encoder.copy_buffer_to_buffer(
                raw("numbers"),
                4 * u64::from(byte),
                raw("digits"),
                4 * at,
                4,
            );
        }
        self.decoding.encode(encoder);
        let [from, to] =
            [offset_of!(FrameUniform, side), offset_of!(GridUniform, side)].map(|at| at as u64);
        encoder.copy_buffer_to_buffer(raw("decoded"), from, raw("grid"), to, 4);
        encoder.copy_buffer_to_buffer(
            raw("decoded"),
            0,
            raw("frame"),
            0,
            size_of_val(&frame) as u64,
        );
        self.packings[packing].1.encode(encoder);
        self.searching.encode(encoder);
        Ok(())
    }

    /// The place in `packings` of the dispatch that reads `source`.
    fn packing(&mut self, source: Buffer) -> Result<usize> {
        if let Some(at) = self.packings.iter().position(|(known, _)| known.is_same_binding(&source))
        {
            return Ok(at);
        }
        let bound = [self.buffers(), vec![("source_words", &source)]].concat();
        let groups = self.sizes.point_capacity.div_ceil(GROUP_SIZE);
        let program = self.gpu.program(self.buffer("status"), |recorder| {
            recorder.dispatch(&self.pack, groups, &bound)
        })?;
        if self.packings.len() == KEPT_SOURCES {
            self.packings.remove(0);
        }
        self.packings.push((source, program));
        Ok(self.packings.len() - 1)
    }
}

fn named<'b>(buffers: &'b [(&'static str, Buffer)]) -> Vec<(&'static str, &'b Buffer)> {
    buffers.iter().map(|(name, buffer)| (*name, buffer)).collect()
}

fn find<'b>(buffers: &'b [(&str, Buffer)], name: &str) -> &'b Buffer {
    &buffers.iter().find(|(known, _)| *known == name).expect("a frame has this buffer").1
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid_option(otherwise())) }
}
