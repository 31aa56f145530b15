//! The grid's shape: a map from records to 32-bit cell keys that is the same on every device.
//!
//! Cells are found in integer arithmetic, so no rounding can differ. An axis has a limited number
//! of cells and mirrors them beyond its ends: adjacent cells stay adjacent or become one. So an
//! outlier costs nothing, and keys fit 32 bits however fine the grid is.

use std::ops::Range;

pub const MOST_INDEXED_AXES: usize = 6;
/// One more may sort each cell.
pub const MOST_AXES: usize = MOST_INDEXED_AXES + 1;
/// The slices of a side along the axis that sorts each cell.
pub const SORTING_SLICES: u32 = 4;
/// Integer steps in one unit of the frame.
pub const TICKS: u32 = 1 << 11;
/// Two records' rounding to f32, at most 2⁻⁷ each, and their truncation to ticks.
const SLACK_TICKS: u32 = TICKS / 64 + 2;

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub origin: i32,
    pub cells: u32,
}

/// With no axes, there is one cell.
#[derive(Clone, Debug)]
pub struct Grid {
    /// They index the first coordinates of a record.
    pub axes: Vec<Axis>,
    /// In ticks.
    pub side: u32,
    /// Along the last axis a side has this many cells, and so as many either way are adjacent.
    pub slices: u32,
}

/// The size of a block's directory, which has an entry for each bucket of keys.
#[derive(Clone, Copy)]
pub struct Directory {
    pub bucket_shift: u32,
    pub len: u32,
}

impl Grid {
    /// A side at which records within `reach` lie in adjacent cells.
    pub fn side_for(reach: f64) -> u32 {
        (reach * f64::from(TICKS)).ceil() as u32 + SLACK_TICKS
    }

    /// A grid for about `points` records, most of which lie within `extents`.
    pub fn covering(extents: &[[f64; 2]], reach: f64, slices: u32, points: u64) -> Self {
        let side = Self::side_for(reach);
        let axis = |(at, &[low, high]): (usize, &[f64; 2])| {
            let side = if at + 1 == extents.len() { side.div_ceil(slices) } else { side };
            let origin = ticks(low as f32);
            Axis { origin, cells: ticks(high as f32).abs_diff(origin) / side + 1 }
        };
        let mut axes: Vec<Axis> = extents.iter().enumerate().map(axis).collect();
        // Mirrored cells rarely meet while there are many more cells than points.
        let most_cells = (256 * points).clamp(1 << 12, 1 << 31) as f64;
        while axes.iter().map(|axis| f64::from(axis.cells)).product::<f64>() > most_cells {
            let longest = (0..axes.len()).max_by_key(|&at| axes[at].cells).unwrap_or(0);
            // Distinct primes keep lattices and diagonals from folding onto a few cells.
            let is_fit =
                |&cells: &u32| is_prime(cells) && axes.iter().all(|axis| axis.cells != cells);
            let shorter = axes[longest].cells * 7 / 8;
            axes[longest].cells = (shorter / 2..=shorter).rev().find(is_fit).unwrap_or(shorter);
        }
        Self { axes, side, slices }
    }

    /// A grid for up to `points` records anywhere, and for any side that is set later.
    pub fn unbounded(dimensions: usize, points: u32) -> Self {
        let most =
            (64.0 * f64::from(points)).clamp(4096.0, 1e9).powf(1.0 / dimensions as f64).min(2e5);
        let primes = (2..=most as u32).rev().filter(|&cells| is_prime(cells));
        // Whatever the side, zero falls in the middle third of the axis, far from where it mirrors.
        let axis = |cells: u32| Axis { origin: -((cells * (TICKS * 11 / 16)) as i32), cells };
        Self {
            axes: primes.take(dimensions).map(axis).collect(),
            side: Self::side_for(1.0),
            slices: 1,
        }
    }

    pub fn cells(&self) -> u32 {
        self.axes.iter().map(|axis| axis.cells).product()
    }

    /// One key lies past the last cell, for records that stand for no point.
    pub fn key_bits(&self) -> u32 {
        self.cells().ilog2() + 1
    }

    /// The ranges of keys around a cell, for a grid of `axes` axes.
    pub fn rows_for(axes: usize) -> u32 {
        3u32.pow(axes.saturating_sub(1) as u32)
    }

    /// No directory of a block has more buckets. The bound never shrinks as `block_len` grows.
    pub fn most_buckets(&self, block_len: u32) -> u32 {
        // A query looks up hundreds of rows in five axes or more, which repays smaller buckets.
        let for_each_point = if self.axes.len() >= 5 { 4 } else { 1 };
        block_len.max(1).saturating_mul(for_each_point).min(self.cells())
    }

    pub fn directory(&self, block_len: u32) -> Directory {
        let fits = |shift: &u32| self.cells() >> shift <= self.most_buckets(block_len);
        let bucket_shift = (0..31).find(fits).unwrap_or(31);
        Directory { bucket_shift, len: (self.cells() >> bucket_shift) + 2 }
    }

    #[inline]
    pub fn key(&self, coordinates: impl Iterator<Item = f32>) -> u32 {
        let slice = self.side.div_ceil(self.slices);
        (1..).zip(&self.axes).zip(coordinates).fold(0, |key, ((number, axis), coordinate)| {
            let side = if number == self.axes.len() { slice } else { self.side };
            let mut cell = ticks(coordinate).abs_diff(axis.origin) / side;
            if cell >= axis.cells {
                cell %= 2 * axis.cells;
                cell = cell.min(2 * axis.cells - 1 - cell);
            }
            key * axis.cells + cell
        })
    }

    /// Sets `rows` to the keys adjacent to `key`, as ascending ranges.
    pub fn adjacent(&self, key: u32, rows: &mut Vec<Range<u32>>) {
        rows.clear();
        let (mut rest, mut stride) = (key, 1);
        for axis in self.axes.iter().rev() {
            let cell = rest % axis.cells;
            let reach = if rows.is_empty() { self.slices } else { 1 };
            let near = cell.saturating_sub(reach)..axis.cells.min(cell + reach + 1);
            if rows.is_empty() {
                rows.push(near);
            } else {
                let inner = rows.len();
                for step in 1..near.len() as u32 {
                    rows.extend_from_within(..inner);
                    let added = rows.len() - inner;
                    shift(&mut rows[added..], step * stride);
                }
                shift(rows, near.start * stride);
            }
            (rest, stride) = (rest / axis.cells, stride * axis.cells);
        }
    }
}

fn shift(rows: &mut [Range<u32>], by: u32) {
    rows.iter_mut().for_each(|row| *row = row.start + by..row.end + by);
}

#[inline]
fn ticks(coordinate: f32) -> i32 {
    (coordinate * TICKS as f32) as i32
}

fn is_prime(number: u32) -> bool {
    number > 1 && (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}
