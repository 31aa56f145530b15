//! The inputs and outputs of the matrix filter on one tile of made-up points, outside any join.

use std::array::from_fn;

use bytemuck::Zeroable;

use super::device::tiles::{self, SketchesUniform};
use super::nearest::bags::kernels::{Bag, RungUniform};
use super::panel::{PANEL, Row, TileShape};
use super::sketch::Sketcher;
use crate::base::error::Result;
use crate::base::tuning::Filter;
use crate::exec::WorkItem;
use crate::exec::sink::BatchUniform;
use crate::gpu::GROUP_SIZE;
use crate::gpu::matrices::MatrixKernel;
use crate::gpu::memory::{Allocator, Buffer};

/// Of each side.
pub const POINTS: usize = GROUP_SIZE as usize;
pub const MOST_SURVIVORS: u32 = (POINTS * POINTS) as u32 / tiles::NARROWEST_STRIP;
pub const BAG_WORDS: usize = POINTS * size_of::<Bag>() / 4;
pub const ENTRY_WORDS: u32 = 2 * GROUP_SIZE * GROUP_SIZE;

/// Each of so many workgroups takes the tile against a window of so many candidates.
#[derive(Clone, Copy)]
pub struct ProbeWork {
    pub groups: u32,
    pub window: u32,
}

pub struct ProbeBuffers {
    pub survivors: Buffer,
    /// These two take the survivors of the form with own reaches.
    pub bags: Buffer,
    pub entries: Buffer,
    sketches: [Buffer; 2],
    inputs: Vec<(&'static str, Buffer)>,
}

impl ProbeBuffers {
    /// Each side has its points and their terms.
    pub fn new(
        allocator: Allocator,
        kernel: MatrixKernel,
        sides: [(&[Vec<f32>], &[f32]); 2],
        ProbeWork { groups, window }: ProbeWork,
    ) -> Result<Self> {
        let shape = TileShape { filter: Filter::Matrices, width: kernel.width, rotated: false };
        let sketch = |side: usize| {
            let ((points, terms), panel_words) = (sides[side], Sketcher::panel_words(shape));
            let mut words = vec![0; POINTS / PANEL * panel_words];
            for (first, words) in (0..).step_by(PANEL).zip(words.chunks_mut(panel_words)) {
                let mut panel: Vec<Row> = vec![from_fn(|at| terms[first + at])];
                panel.extend((0..shape.width).map(|axis| from_fn(|at| points[first + at][axis])));
                Sketcher::store(shape.filter, &panel, words);
            }
            allocator.filled(&words)
        };

        let (len, width) = (GROUP_SIZE, shape.width as u32);
        let sizes = SketchesUniform { left_len: len, right_len: len, width, ..Zeroable::zeroed() };
        let batch =
            BatchUniform { run_capacity: MOST_SURVIVORS, item_count: groups, ..Zeroable::zeroed() };
        let items = vec![WorkItem { tile: 0, skip: 0, take: window }; groups as usize];
        // For the form with own reaches: one rung of all candidates, and a reach of 0 for each query.
        let rung = RungUniform {
            capacity: len,
            end_query: len,
            end_candidate: groups * window,
            window,
            ..Zeroable::zeroed()
        };
        Ok(Self {
            survivors: allocator.words(3 * MOST_SURVIVORS)?,
            bags: allocator.filled(&vec![0; BAG_WORDS])?,
            entries: allocator.words(ENTRY_WORDS)?,
            sketches: [sketch(0)?, sketch(1)?],
            inputs: vec![
                ("sketches", allocator.uniform(&sizes)?),
                ("batch", allocator.uniform(&batch)?),
                ("items", allocator.filled(bytemuck::cast_slice(&items))?),
                ("rung", allocator.uniform(&rung)?),
                ("reaches", allocator.filled(&[0; POINTS])?),
            ],
        })
    }

    pub fn named(&self) -> Vec<(&'static str, &Buffer)> {
        let outputs =
            [("survivors", &self.survivors), ("bags", &self.bags), ("entries", &self.entries)];
        let inputs = self.inputs.iter().map(|(name, buffer)| (*name, buffer));
        inputs.chain(outputs).chain(tiles::buffers(self.sketches.each_ref())).collect()
    }
}
