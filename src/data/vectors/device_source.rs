//! Points in a caller's buffer: checking them, copying some out, and packing them into records.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::frame::{Frame, INTERIOR, LATTICE, Precision};
use super::values::check_dimensions;
use crate::base::column;
use crate::base::control::Control;
use crate::base::error::{Bytes, Error, Result};
use crate::base::runtime::block_on;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, Scratch};
use crate::gpu::{GROUP_SIZE, Gpu, Recorder, shader_struct};

const READING: &str = "the reading of a buffer";
const INSPECTED_A_THREAD: u32 = 16;
/// Above the power of two of any bit of an f32.
const FINEST_BIAS: i32 = 128;

shader_struct! {
    pub struct SourceUniform as "Source" {
        offset: u32,
        stride: u32,
        dimensions: u32,
        first_row: u32,
        len: u32,
        scale: f32,
    }
}

shader_struct! {
    /// What a pass over all the values found.
    pub struct Facts as "Facts" {
        inverted_bad_row: u32,
        largest_bits: u32,
        fineness: u32,
    }
}

impl Facts {
    /// How exact the records are, if `frame` does no more to these values than scale them.
    pub fn precision_in(&self, frame: &Frame) -> Option<Precision> {
        // Within this range, a flushed subnormal is far below the error that placing is allowed.
        let only_scales = frame.scale.log2().abs() <= 60.0
            && frame.axes.iter().all(|&(_, centre)| centre == 0.0)
            && f64::from(f32::from_bits(self.largest_bits)) * frame.scale < INTERIOR;
        let finest_bit = 2f64.powi(FINEST_BIAS - self.fineness as i32) * frame.scale;
        only_scales.then_some(if finest_bit * LATTICE >= 1.0 {
            Precision::Lattice
        } else {
            Precision::Lossless
        })
    }
}

pub fn variants() -> [Variant; 4] {
    let gather = |listed| Variant::of("data/source_gather.wgsl").with("LISTED", listed);
    let inspect = Variant::of("data/source_inspect.wgsl").with("PER_THREAD", INSPECTED_A_THREAD);
    [
        inspect.with("FINEST_BIAS", FINEST_BIAS as u32),
        gather(false),
        gather(true),
        Variant::of("data/source_pack.wgsl"),
    ]
}

/// Where rows of f32 lie in a buffer, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct RowLayout {
    pub offset: u64,
    pub stride: Option<u64>,
    pub dimensions: usize,
    pub len: usize,
}

pub struct DeviceSource {
    pub gpu: Arc<Gpu>,
    pub buffer: Buffer,
    /// All rows, unscaled.
    pub rows: SourceUniform,
}

impl DeviceSource {
    pub fn new(gpu: Arc<Gpu>, buffer: &wgpu::Buffer, layout: RowLayout) -> Result<Self> {
        check_dimensions(layout.dimensions)?;
        let invalid = |message: String| Err(Error::invalid_input(message));
        let (RowLayout { offset, dimensions, len, .. }, row_bytes) =
            (layout, 4 * layout.dimensions as u64);
        let stride = layout.stride.unwrap_or(row_bytes);
        if !buffer.usage().contains(wgpu::BufferUsages::STORAGE) {
            return invalid("the buffer of points needs the usage STORAGE".into());
        }
        if !offset.is_multiple_of(4) || !stride.is_multiple_of(4) {
            return invalid(format!(
                "the offset ({offset}) and stride ({stride}) must be aligned to 4 bytes"
            ));
        }
        if stride < row_bytes {
            return invalid(format!(
                "a stride of {stride} bytes is shorter than {dimensions} f32 coordinates"
            ));
        }
        let end = u128::from(offset)
            + len
                .checked_sub(1)
                .map_or(0, |last| last as u128 * u128::from(stride) + u128::from(row_bytes));
        if end > buffer.size().into() {
            return invalid(format!(
                "{len} points end at byte {end}, but the buffer's size is {}",
                buffer.size()
            ));
        }
        // The binding runs on as far as it can, so that it does not change with the number of points.
        let start = offset.min(buffer.size().saturating_sub(4)) / gpu.binding_alignment
            * gpu.binding_alignment;
        let window = start..(buffer.size() / 4 * 4).min(start + gpu.binding_limit);
        if window.is_empty() {
            return invalid("the buffer of points has a size of less than 4 bytes".into());
        }
        if end > window.end.into() {
            return invalid(format!(
                "the points span more than the {} that this device can bind",
                Bytes(gpu.binding_limit)
            ));
        }
        let (offset, stride) = ((offset - window.start) as u32 / 4, (stride / 4) as u32);
        let rows = SourceUniform {
            offset,
            stride,
            dimensions: dimensions as u32,
            first_row: 0,
            len: len as u32,
            scale: 1.0,
        };
        Ok(Self { gpu, buffer: Buffer::foreign(buffer.clone(), window), rows })
    }

    pub fn dimensions(&self) -> usize {
        self.rows.dimensions as usize
    }

    /// Records `variant` with a thread for each of `threads`.
    fn dispatch<'d>(
        &'d self,
        allocator: Allocator,
        variant: Variant,
        rows: SourceUniform,
        threads: u32,
        buffers: &'d [(&'d str, &'d Buffer)],
    ) -> Result<impl Fn(&mut Recorder) + use<'d>> {
        let (kernel, rows) = (self.gpu.kernel(variant)?, allocator.uniform(&rows)?);
        Ok(move |recorder: &mut Recorder| {
            let buffers = [buffers, &[("source", &rows), ("source_words", &self.buffer)]].concat();
            recorder.dispatch(&kernel, threads.div_ceil(GROUP_SIZE), &buffers)
        })
    }

    /// Fails on the first row that is not finite.
    pub fn inspect(&self, allocator: Allocator) -> Result<Facts> {
        if self.rows.len == 0 {
            return Ok(bytemuck::Zeroable::zeroed());
        }
        let ([inspect, ..], found) = (variants(), allocator.filled(&[0; 3])?);
        let threads = (self.rows.len * self.rows.dimensions).div_ceil(INSPECTED_A_THREAD);
        let buffers = [("facts", &found)];
        let record = self.dispatch(allocator, inspect, self.rows, threads, &buffers)?;
        let read = |words: &[u32]| bytemuck::cast_slice::<_, Facts>(words)[0];
        let facts = block_on(allocator.run_and_read(READING, &record, &found, 3, read))?;
        match facts.inverted_bad_row {
            0 => Ok(facts),
            inverted => Err(Error::in_row(
                !inverted as usize,
                "NaN or infinity, and coordinates must be finite",
            )),
        }
    }

    /// The rows `listed`, or all of them, a piece at a time through the scratch.
    pub fn download(
        &self,
        listed: Option<&[u32]>,
        Scratch { allocator, bytes }: Scratch,
        control: &Control,
    ) -> Result<Vec<f32>> {
        let (len, dimensions) =
            (listed.map_or(self.rows.len as usize, <[u32]>::len), self.dimensions());
        // The ids, the rows and their way back, with room for rounding.
        let piece_len = (bytes as usize / 16 / dimensions).max(1);
        let mut values: Vec<f32> = column::zeroed(len * dimensions)?;
        for (number, piece) in values.chunks_mut(piece_len * dimensions).enumerate() {
            control.check()?;
            let (first, words) = (number * piece_len, piece.len() as u32);
            let rows = SourceUniform {
                first_row: first as u32,
                len: words / self.rows.dimensions,
                ..self.rows
            };
            let ids = listed
                .map(|ids| allocator.filled(&ids[first..][..rows.len as usize]))
                .transpose()?;
            let gathered = allocator.words(words)?;
            let buffers = [("gathered", &gathered), ("listed", ids.as_ref().unwrap_or(&gathered))];
            let [_, of_range, of_list, _] = variants();
            let gather = if ids.is_some() { of_list } else { of_range };
            let record = self.dispatch(allocator, gather, rows, words, &buffers)?;
            block_on(allocator.run_and_read(READING, &record, &gathered, words.into(), |words| {
                let copies = piece.par_chunks_mut(1 << 16).zip(words.par_chunks(1 << 16));
                copies.for_each(|(to, from)| to.copy_from_slice(bytemuck::cast_slice(from)));
            }))?;
        }
        Ok(values)
    }

    /// Writes the `records` of `range`, in a frame that [`Facts::precision_in`] accepts.
    pub async fn pack(
        &self,
        range: Range<u32>,
        frame: &Frame,
        records: &Buffer,
        allocator: Allocator<'_>,
    ) -> Result<()> {
        let rows = SourceUniform {
            first_row: range.start,
            len: range.len() as u32,
            scale: frame.scale as f32,
            ..self.rows
        };
        let words = rows.len * frame.record_words() as u32;
        let axes = allocator
            .filled(&frame.axes.iter().map(|&(axis, _)| axis as u32).collect::<Vec<_>>())?;
        let [.., pack] = variants();
        let buffers = [("axes", &axes), ("records", records)];
        allocator
            .run(READING, &self.dispatch(allocator, pack, rows, words, &buffers)?)
            .await
            .map(drop)
    }
}
