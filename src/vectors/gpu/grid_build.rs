//! Builds a grid on the device: keys, sort, gather, non-empty cells, directory. It only records.

use bytemuck::{Pod, Zeroable};

use crate::base::error::Result;
use crate::gpu::compose::Variant;
use crate::gpu::memory::{Allocator, Buffer, allocated_size};
use crate::gpu::{GROUP_SIZE, Kernel, Recorder};
use crate::primitives::{RadixSort, Scan};
use crate::vectors::grid::{Directory, Grid, MOST_AXES, TICKS};

/// `Grid` of `shaders/vectors/grid_shape.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct GridUniform {
    axes: [[u32; 4]; MOST_AXES],
    indexed_axes: u32,
    side: u32,
    len: u32,
    quads: u32,
    bucket_shift: u32,
    directory_len: u32,
}

/// A shader that includes `vectors/grid_shape.wgsl`.
pub fn grid_variant(path: &'static str) -> Variant {
    Variant::of(path).with("MOST_AXES", MOST_AXES as u32).with("TICKS", TICKS)
}

/// What a search needs of a built grid, beside its sorted records.
pub struct Cells {
    pub shape: Buffer,
    pub table: Buffer,
}

impl Cells {
    pub fn table_words(grid: &Grid, len: u32) -> u64 {
        let most_cells = u64::from(len.min(grid.cells()));
        // The directory is bounded, rather than measured, so that this never shrinks as `len` grows.
        (most_cells + 3) + 2 * (most_cells + 1)
    }
}

pub struct GridBuild {
    kernels: [Kernel; 5],
    sort: RadixSort,
    scan: Scan,
    len: u32,
    quads: u32,
    directory: Directory,
    pub cells: Cells,
}

impl GridBuild {
    pub fn scratch_bytes(len: u32) -> u64 {
        RadixSort::scratch_bytes(len.into()) + Scan::scratch_bytes()
    }

    pub fn resident_bytes(grid: &Grid, len: u32) -> u64 {
        allocated_size(4 * Cells::table_words(grid, len))
            + allocated_size(size_of::<GridUniform>() as u64)
    }

    pub fn new(allocator: Allocator, grid: &Grid, len: u32, quads: u32) -> Result<Self> {
        let directory = grid.directory(len);
        let mut shape = GridUniform {
            indexed_axes: grid.axes.len() as u32,
            side: grid.side,
            len,
            quads,
            bucket_shift: directory.bucket_shift,
            directory_len: directory.len,
            ..Zeroable::zeroed()
        };
        for (words, axis) in shape.axes.iter_mut().zip(&grid.axes) {
            *words = [axis.origin.cast_unsigned(), axis.cells, 0, 0];
        }
        let kernel = |path| allocator.gpu.kernel(grid_variant(path));
        Ok(Self {
            kernels: [
                kernel("vectors/grid_keys.wgsl")?,
                kernel("vectors/grid_gather.wgsl")?,
                kernel("vectors/grid_heads.wgsl")?,
                kernel("vectors/grid_cells.wgsl")?,
                kernel("vectors/grid_directory.wgsl")?,
            ],
            sort: RadixSort::new(allocator, len, grid.key_bits())?,
            scan: Scan::new(allocator, len + 1)?,
            len,
            quads,
            directory,
            cells: Cells {
                shape: allocator.uniform(&shape)?,
                table: allocator.words(Cells::table_words(grid, len))?,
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
