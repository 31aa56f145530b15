//! The parameters that a caller may force.

use super::algorithm::Algorithm;

/// How candidate vectors are compared, before the definition settles the doubtful ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// Each query walks its own candidates. Only a grid has these.
    PerQuery,
    /// Tile against tile, by differences in f32.
    Differences,
    /// Tile against tile, by dot products in f32. For Euclidean and cosine joins.
    Products,
    /// As `Products`, in half precision on a GPU's matrix units.
    Matrices,
}

/// Parameters of the algorithms. The planner sets those that are left alone.
///
/// They change the speed and never the result. Their effect on speed may differ between releases.
/// A join that cannot run as it is told to fails with
/// [`InvalidOption`](crate::ErrorKind::InvalidOption).
///
/// ```
/// use simjoin::{Algorithm, Engine, Euclidean, Tuning, Vectors};
///
/// let points = Vectors::new(&[0.0, 0.0, 3.0, 4.0], 2)?;
/// let join = Engine::new().self_join(&points, Euclidean.within(5.0)).algorithm(Algorithm::Grid);
/// let plain = Tuning::new().grid_axes(1).sort_cells(false);
/// assert_eq!(join.tuning(plain).count().wait()?.get(), 1);
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Tuning {
    pub(crate) grid_axes: Option<usize>,
    pub(crate) reorder_axes: Option<bool>,
    pub(crate) sort_cells: Option<bool>,
    pub(crate) short_circuit: Option<bool>,
    pub(crate) rotate: Option<bool>,
    pub(crate) directory_levels: Option<usize>,
    pub(crate) directory_fanout: Option<usize>,
    pub(crate) filter: Option<Filter>,
}

impl Tuning {
    /// Leaves every parameter to the planner.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many axes a grid indexes: from 1 to 6, and at most the dimension.
    pub fn grid_axes(self, axes: usize) -> Self {
        Self { grid_axes: Some(axes), ..self }
    }

    /// Whether to index and compare first the axes that prune best, rather than the first ones.
    pub fn reorder_axes(self, on: bool) -> Self {
        Self { reorder_axes: Some(on), ..self }
    }

    /// Whether a grid sorts each cell along one more axis, and searches only a window of it.
    pub fn sort_cells(self, on: bool) -> Self {
        Self { sort_cells: Some(on), ..self }
    }

    /// Whether a comparison may stop once the axes so far put a pair beyond the radius.
    pub fn short_circuit(self, on: bool) -> Self {
        Self { short_circuit: Some(on), ..self }
    }

    /// Whether to rotate onto principal axes, for dot products under the nested loop or the
    /// directory, in up to 4,096 dimensions.
    pub fn rotate(self, on: bool) -> Self {
        Self { rotate: Some(on), ..self }
    }

    /// The most levels of a directory, each on an axis of its own: from 1 to 8. The default is 3.
    pub fn directory_levels(self, levels: usize) -> Self {
        Self { directory_levels: Some(levels), ..self }
    }

    /// The parts into which each level of a directory cuts: 2 or more. The default is 16.
    pub fn directory_fanout(self, parts: usize) -> Self {
        Self { directory_fanout: Some(parts), ..self }
    }

    /// How candidates are compared.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter: Some(filter), ..self }
    }
}

/// All that a caller has said about how a join should run.
#[derive(Clone, Default)]
pub struct Wishes {
    pub algorithm: Algorithm,
    pub tuning: Tuning,
}

impl Wishes {
    pub fn allow(&self, algorithm: Algorithm) -> bool {
        [Algorithm::Auto, algorithm].contains(&self.algorithm)
    }
}
