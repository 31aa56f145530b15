//! Builds a grid on the device: keys, sort, gather, non-empty cells, directory. It only records.

use bytemuck::Zeroable;

use crate::base::error::Result;
use crate::candidates::vectors::grid::{Directory, Grid, MOST_AXES, TICKS};
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::primitives::{PrefixSum, RadixSort};
use crate::gpu::{GROUP_SIZE, Kernel, Recorder, shader_struct};

shader_struct! {
    pub struct AxisUniform as "Axis" {
        origin: i32,
        cells: u32,
        padding: [u32; 2],
    }
}

shader_struct! {
    pub struct GridUniform as "Grid" {
        axes: [AxisUniform; MOST_AXES],
        indexed_axes: u32,
        side: u32,
        slices: u32,
        len: u32,
        quads: u32,
        bucket_shift: u32,
        directory_len: u32,
    }
}

/// A shader that includes `candidates/vectors/grid_shape.wgsl`.
pub fn grid_variant(path: &'static str) -> Variant {
    Variant::of(path).with("MOST_AXES", MOST_AXES as u32).with("TICKS", TICKS)
}

/// A shader that includes `candidates/vectors/grid_lookup.wgsl`, for a grid of `axes`.
pub fn lookup_variant(path: &'static str, axes: usize) -> Variant {
    grid_variant(path)
        .with("AXES", axes as u32)
        .with("LEADING_AXES", axes as u32 - 1)
        .with("ROWS", Grid::rows_for(axes))
}

pub fn variants() -> [Variant; 5] {
    [
        "candidates/vectors/grid_keys.wgsl",
        "candidates/vectors/grid_gather.wgsl",
        "candidates/vectors/grid_heads.wgsl",
        "candidates/vectors/grid_cells.wgsl",
        "candidates/vectors/grid_directory.wgsl",
    ]
    .map(grid_variant)
}

/// What a search needs of a built grid, beside its sorted records.
pub struct DeviceCells {
    pub shape: Buffer,
    pub table: Buffer,
}

impl DeviceCells {
    pub fn table_words(grid: &Grid, len: u32) -> u64 {
        let most_cells = u64::from(len.min(grid.cells() + 1));
        // The directory is bounded, rather than measured, so that this never shrinks as `len` grows.
        (u64::from(grid.most_buckets(len)) + 2) + 2 * (most_cells + 1)
    }
}

pub struct GridBuild {
    kernels: [Kernel; 5],
    sort: RadixSort,
    scan: PrefixSum,
    len: u32,
    quads: u32,
    directory: Directory,
    pub cells: DeviceCells,
}

impl GridBuild {
    pub fn scratch_bytes(len: u32) -> u64 {
        RadixSort::scratch_bytes(len.into()) + PrefixSum::scratch_bytes()
    }

    pub fn resident_bytes(grid: &Grid, len: u32) -> u64 {
        allocated_size(4 * DeviceCells::table_words(grid, len))
            + allocated_size(size_of::<GridUniform>() as u64)
    }

    pub fn new(allocator: Allocator, grid: &Grid, len: u32, quads: u32) -> Result<Self> {
        let directory = grid.directory(len);
        let mut shape = GridUniform {
            indexed_axes: grid.axes.len() as u32,
            side: grid.side,
            slices: grid.slices,
            len,
            quads,
            bucket_shift: directory.bucket_shift,
            directory_len: directory.len,
            ..Zeroable::zeroed()
        };
        for (uniform, axis) in shape.axes.iter_mut().zip(&grid.axes) {
            (uniform.origin, uniform.cells) = (axis.origin, axis.cells);
        }
        let [keys, gather, heads, cells, buckets] =
            variants().map(|variant| allocator.gpu.kernel(variant));
        Ok(Self {
            kernels: [keys?, gather?, heads?, cells?, buckets?],
            sort: RadixSort::new(allocator, len, grid.key_bits())?,
            scan: PrefixSum::new(allocator, len + 1)?,
            len,
            quads,
            directory,
            cells: DeviceCells {
                shape: allocator.uniform(&shape)?,
                table: allocator.words(DeviceCells::table_words(grid, len))?,
            },
        })
    }

    pub fn record(&self, recorder: &mut Recorder, records: &Buffer, sorted_records: &Buffer) {
        let [keys, gather, heads, cells, directory] = &self.kernels;
        let groups = |threads: u32| threads.div_ceil(GROUP_SIZE);
        let (unsorted, sorted, cell_numbers) =
            (self.sort.input(), self.sort.output(), self.sort.spare());
        let (shape, records) = (("grid", &self.cells.shape), ("records", records));

        recorder.dispatch(
            keys,
            groups(self.len),
            &[shape, records, ("keys", &unsorted.keys), ("order", &unsorted.values)],
        );
        self.sort.record(recorder);
        let buffers = [
            shape,
            records,
            ("sorted_records", sorted_records),
            ("keys", &sorted.keys),
            ("order", &sorted.values),
            ("cell_numbers", cell_numbers),
            ("table", &self.cells.table),
        ];
        recorder.dispatch(gather, groups(self.len * self.quads), &buffers);
        recorder.dispatch(heads, groups(self.len + 1), &buffers);
        self.scan.record(recorder, cell_numbers);
        recorder.dispatch(cells, groups(self.len + 1), &buffers);
        recorder.dispatch(directory, groups(self.directory.len), &buffers);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_has_room_for_its_directory_and_for_a_cell_of_each_point() {
        for axes in 1..=MOST_AXES {
            let grid = Grid::covering(&vec![[0.0, 3.5]; axes], 1.0, 1, 5000);
            for len in 0..5000 {
                let cells = len.min(grid.cells() + 1);
                let needed = grid.directory(len).len + 2 * (cells + 1);
                assert!(
                    DeviceCells::table_words(&grid, len) >= needed.into(),
                    "{axes} axes, {len}"
                );
            }
        }
    }
}
