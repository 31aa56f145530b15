//! The rows that a pass visits: its queries, the blocks that fit a device, and pairs of those.

use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use crate::base::column;
use crate::base::error::Result;
use crate::base::runtime::lock;
use crate::base::source::checked_rows;
use crate::gpu::memory::Evictable;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Left = 0,
    Right = 1,
}

#[derive(Clone)]
pub enum Rows {
    Range(Range<u32>),
    List(Vec<u32>),
}

impl Rows {
    pub fn try_clone(&self) -> Result<Self> {
        match self {
            Self::Range(range) => Ok(Self::Range(range.clone())),
            Self::List(ids) => column::collect(ids.iter().copied()).map(Self::List),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Range(range) => range.len(),
            Self::List(ids) => ids.len(),
        }
    }

    #[inline]
    pub fn id(&self, at: usize) -> u32 {
        match self {
            Self::Range(range) => range.start + at as u32,
            Self::List(ids) => ids[at],
        }
    }
}

/// Some left rows, and what is added to each of their axes.
pub struct QuerySegment<'s> {
    pub rows: Rows,
    pub shift: &'s [f64],
}

/// The left side of a pass.
pub enum Queries {
    /// Each item of the right side, which has so many. Both sides can then share their blocks.
    RightSide(u32),
    Rows(Rows),
    /// Segments, end to end. A row may be in several, so a block lists places among these, not ids.
    Shifted(Shifts),
}

/// For each query of some segments, its row and its shift.
pub struct Shifts {
    ids: Vec<u32>,
    segment_numbers: Vec<u8>,
    shifts: Vec<Box<[f64]>>,
}

impl Shifts {
    #[inline(always)]
    pub fn id(&self, place: u32) -> u32 {
        self.ids[place as usize]
    }

    #[inline(always)]
    pub fn shift(&self, place: u32) -> &[f64] {
        &self.shifts[usize::from(self.segment_numbers[place as usize])]
    }
}

impl Queries {
    /// The `rows` of the left side. In a self-join, that has `own_len` rows.
    pub fn of_range(rows: Range<u32>, own_len: Option<u32>) -> Self {
        match own_len {
            Some(len) if rows == (0..len) => Self::RightSide(len),
            _ => Self::Rows(Rows::Range(rows)),
        }
    }

    /// Up to 256 segments, which then share their blocks and their dispatches.
    pub fn of_segments(segments: &[QuerySegment]) -> Result<Self> {
        let len = checked_rows(segments.iter().map(|segment| segment.rows.len()).sum())? as usize;
        let (mut ids, mut segment_numbers) = (column::with_room(len)?, column::with_room(len)?);
        for (number, QuerySegment { rows, .. }) in segments.iter().enumerate() {
            ids.extend((0..rows.len()).map(|at| rows.id(at)));
            segment_numbers.resize(ids.len(), u8::try_from(number).expect("segments are few"));
        }
        let shifts = segments.iter().map(|segment| segment.shift.into()).collect();
        Ok(Self::Shifted(Shifts { ids, segment_numbers, shifts }))
    }

    /// What their blocks list.
    pub fn rows(&self) -> Cow<'_, Rows> {
        match self {
            Self::RightSide(len) => Cow::Owned(Rows::Range(0..*len)),
            Self::Rows(rows) => Cow::Borrowed(rows),
            Self::Shifted(shifts) => Cow::Owned(Rows::Range(0..shifts.ids.len() as u32)),
        }
    }

    pub fn len(&self) -> u32 {
        self.rows().len() as u32
    }

    /// Whether they are each of `len` rows, in order and where they lie.
    pub fn are_all_of(&self, len: u32) -> bool {
        !matches!(self, Self::Shifted(_))
            && matches!(&*self.rows(), Rows::Range(it) if *it == (0..len))
    }
}

pub struct Block {
    pub rows: Rows,
    /// Least and greatest values of whatever the family compares blocks by; empty if not measured.
    pub bounds: Vec<[f64; 2]>,
    /// Whether it is only ever on the left, so that it needs no index.
    pub is_queries: bool,
    /// Whether it is joined once, so that no host copy is worth keeping.
    is_passing: bool,
    pub device_copy: Evictable,
    host_copy: OnceLock<Arc<dyn Any + Send + Sync>>,
}

impl Block {
    pub fn new(rows: Rows, bounds: Vec<[f64; 2]>) -> Self {
        Self {
            rows,
            bounds,
            is_queries: false,
            is_passing: false,
            device_copy: Evictable::default(),
            host_copy: OnceLock::new(),
        }
    }

    pub fn passing(rows: Rows) -> Self {
        Self { is_passing: true, ..Self::new(rows, Vec::new()) }
    }

    pub fn has_host_copy(&self) -> bool {
        self.host_copy.get().is_some()
    }

    /// The CPU engine's index of this block. No lock is held while it is built, because the
    /// builder's thread may steal another join's task that wants the same block.
    pub fn host_copy<T: Any + Send + Sync>(
        &self,
        keep: bool,
        build: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(copy) = self.kept_host_copy() {
            return Ok(copy);
        }
        let copy = Arc::new(build()?);
        if !keep || self.is_passing {
            return Ok(copy);
        }
        // If another join built one meanwhile, all use that one, which the device copy may be of.
        Ok(self.host_copy.get_or_init(|| copy.clone()).clone().downcast().unwrap_or(copy))
    }

    pub fn kept_host_copy<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.host_copy.get()?.clone().downcast().ok()
    }
}

/// The recent divisions of one input, so that later passes and joins find their blocks built.
#[derive(Default)]
pub struct Partitions(Mutex<Vec<Arc<[Block]>>>);

impl Partitions {
    /// One each for the CPU, a join with the whole budget, and a stream with half.
    const KEPT: usize = 3;

    /// A division of `len` rows into blocks of at most `block_len`, and not needlessly many.
    pub fn get(
        &self,
        len: u32,
        block_len: u32,
        divide: impl FnOnce() -> Result<Arc<[Block]>>,
    ) -> Result<Arc<[Block]>> {
        self.get_fitting(len, block_len, |block| block.rows.len() <= block_len as usize, divide)
    }

    /// The same, where a block of smaller items may be longer, as long as it `fits`.
    pub fn get_fitting(
        &self,
        len: u32,
        block_len: u32,
        fits: impl Fn(&Block) -> bool,
        divide: impl FnOnce() -> Result<Arc<[Block]>>,
    ) -> Result<Arc<[Block]>> {
        let suits = |blocks: &&Arc<[Block]>| {
            blocks.len() < 2 * len.div_ceil(block_len) as usize && blocks.iter().all(&fits)
        };
        if let Some(blocks) = lock(&self.0).iter().find(suits) {
            return Ok(blocks.clone());
        }
        let blocks = divide()?;
        let mut kept = lock(&self.0);
        kept.insert(0, blocks.clone());
        kept.truncate(Self::KEPT);
        Ok(blocks)
    }
}

/// Which candidates a query keeps, by id. The numbers are those of `shaders/exec/batch.wgsl`.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    All = 0,
    Others = 1,
    Greater = 2,
}

impl Keep {
    /// The first id that the query `own` leaves out, and how many.
    pub fn left_out(self, own: u32) -> (u32, u32) {
        match self {
            Self::All => (0, 0),
            Self::Others => (own, 1),
            Self::Greater => (0, own + 1),
        }
    }
}

#[derive(Clone, Copy)]
pub struct BlockPair<'b> {
    /// Those of the whole pass, which the left block lists some of.
    pub queries: &'b Queries,
    pub left: &'b Block,
    pub right: &'b Block,
    pub keep: Keep,
    /// The block meets itself, and a query's candidates are only the items after it in the index.
    pub later_only: bool,
}
