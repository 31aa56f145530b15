//! The hybrid's CPU side in few dimensions: a kiddo kd-tree.
//!
//! kiddo rounds in its own way and breaks ties as it likes. So it is asked for a few more than k,
//! and its answer counts only if the last of them is clearly farther than the k-th.

use std::num::NonZero;
use std::ops::RangeInclusive;

use kiddo::{ImmutableKdTree, SquaredEuclidean};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{column, headroom};
use crate::data::vectors::table::Table;
use crate::exec::Rows;

/// Each takes seconds to compile, and padding to a larger one costs more than our own tree.
pub const DIMENSIONS: RangeInclusive<usize> = 2..=4;
const SPARE: usize = 3;

pub enum KiddoTree {
    Two(ImmutableKdTree<f64, 2>),
    Three(ImmutableKdTree<f64, 3>),
    Four(ImmutableKdTree<f64, 4>),
}

impl KiddoTree {
    pub fn new(rows: &Rows, table: &Table) -> Result<Self> {
        macro_rules! built {
            ($variant:ident) => {{
                let points = column::generate(rows.len(), |at| {
                    std::array::from_fn(|axis| table.get(rows.id(at), axis))
                })?;
                // kiddo allocates infallibly: its leaves, its stems and an order to sort.
                headroom::check_for::<[u8; 3]>(size_of_val(&points[..]))?;
                ImmutableKdTree::new_from_slice_parallel(&points).map(Self::$variant)
            }};
        }
        let tree = match table.dimensions {
            2 => built!(Two),
            3 => built!(Three),
            _ => built!(Four),
        };
        tree.map_err(|cause| {
            Error::new(ErrorKind::InvalidInput, format!("cannot build a kd-tree: {cause}"))
        })
    }

    /// The places in the tree's rows of all that may be among the `k` nearest, if it can tell.
    /// `blur` is by how much one of those can seem farther.
    pub fn nearest(&self, point: &[f64], k: usize, blur: f64) -> Option<Vec<u32>> {
        let wanted = NonZero::new(k + SPARE)?;
        macro_rules! found {
            ($tree:ident) => {
                $tree
                    .query(point.first_chunk()?)
                    .nearest_n::<SquaredEuclidean<f64>>(wanted)
                    .execute()
                    .into_iter()
                    .map(|found| (found.distance, found.item))
                    .collect()
            };
        }
        let found: Vec<(f64, u32)> = match self {
            Self::Two(tree) => found!(tree),
            Self::Three(tree) => found!(tree),
            Self::Four(tree) => found!(tree),
        };
        let rival = found
            .get(k - 1)
            .map_or(f64::MAX, |(square, _)| (square.sqrt() * (1.0 + 1e-12) + blur).powi(2));
        let count = found.partition_point(|&(square, _)| square <= rival);
        (count < wanted.get()).then(|| found[..count].iter().map(|&(_, at)| at).collect())
    }
}
