//! The parameters that a caller may force.

use std::ops::RangeInclusive;

use super::algorithm::Algorithm;
use super::error::{Error, Result};

/// How candidate vectors are compared, before the definition settles the doubtful ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// Each query walks its own candidates. For a grid, and the nested loop of a threshold join.
    PerQuery,
    /// Tile against tile, by differences in f32.
    Differences,
    /// Tile against tile, by dot products in f32. For Euclidean and cosine joins.
    Products,
    /// As `Products`, in half precision on a GPU's matrix units.
    Matrices,
    /// As `Products`, on coordinates rounded to 8 bits. Any device can run it, and it is fast on
    /// those that have an instruction for such products.
    Bytes,
}

/// How a GPU verifies the candidate sets that the CPU has filtered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum VerifyKernel {
    /// One thread takes a query and all of its candidates.
    PerQuery,
    /// A team holds a query in workgroup memory, and each thread takes some candidates.
    PerCandidate,
    /// A team shares each pair, by Intersect Path.
    Path,
}

/// Parameters of the algorithms. The planner sets those that are left alone.
///
/// They change the speed and never the result. Their effects are outside the compatibility promise: a
/// later release accepts each, and may ignore it.
/// As text, such as `grid-axes=3,sort-cells=no`, a tuning can be kept and parsed again.
/// A parameter of one algorithm has no effect when another runs. A value that is out of range, or that
/// leaves the join no way to run, is an [`InvalidOption`](crate::ErrorKind::InvalidOption).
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
#[derive(Clone, Debug, Default, PartialEq)]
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
    pub(crate) sums_on_gpu: Option<bool>,
    pub(crate) beta: Option<f64>,
    pub(crate) gamma: Option<f64>,
    pub(crate) rho: Option<f64>,
    /// While the hybrid is calibrated, it answers one query in this many. No caller can set that.
    pub(crate) query_stride: Option<u32>,
    pub(crate) threads_a_query: Option<usize>,
    pub(crate) least_threads: Option<usize>,
    pub(crate) bucket_size: Option<usize>,
    pub(crate) random_centers: Option<bool>,
    pub(crate) early_stop: Option<bool>,
    pub(crate) routes_queries: Option<bool>,
    pub(crate) alpha: Option<f64>,
    pub(crate) most_pivots: Option<usize>,
    pub(crate) key_segments: Option<usize>,
    pub(crate) signature_bits: Option<usize>,
    pub(crate) intersection: Option<VerifyKernel>,
    pub(crate) team_size: Option<usize>,
    pub(crate) chunk_size: Option<usize>,
    pub(crate) groups_on_cpu: Option<bool>,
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
    pub fn rotate_axes(self, on: bool) -> Self {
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

    /// Whether a GPU also takes the definition's f64 sums for the nearest that a nested loop finds,
    /// which spares the host. It cannot for f64 values, under Chebyshev, in a periodic box or on a
    /// sphere, or without the memory for a second copy of the rows.
    pub fn sums_on_gpu(self, on: bool) -> Self {
        Self { sums_on_gpu: Some(on), ..self }
    }

    /// The hybrid's β, from 0 to 1: its radius takes in k points on average at 0, and 100k at 1.
    pub fn hybrid_beta(self, beta: f64) -> Self {
        Self { beta: Some(beta), ..self }
    }

    /// The hybrid's γ, from 0 to 1: at 1, a query goes to the GPU only in ten times the density.
    pub fn hybrid_gamma(self, gamma: f64) -> Self {
        Self { gamma: Some(gamma), ..self }
    }

    /// The hybrid's ρ, from 0 to 1: the least share of the queries that the CPU takes.
    pub fn hybrid_rho(self, rho: f64) -> Self {
        Self { rho: Some(rho), ..self }
    }

    /// The GPU threads that share each of the hybrid's queries: from 1 to 128.
    pub fn hybrid_threads_per_query(self, threads: usize) -> Self {
        Self { threads_a_query: Some(threads), least_threads: None, ..self }
    }

    /// In place of a fixed number a query: as many as make this many threads in all.
    pub fn hybrid_min_threads(self, threads: usize) -> Self {
        Self { least_threads: Some(threads), threads_a_query: None, ..self }
    }

    /// The items beside each centre of a List of Clusters: 1 or more. The default is 32, or what
    /// makes 2,048 clusters if that is more.
    pub fn lc_bucket_size(self, items: usize) -> Self {
        Self { bucket_size: Some(items), ..self }
    }

    /// Whether centres are drawn at random, rather than each far from those before it.
    pub fn lc_random_centers(self, on: bool) -> Self {
        Self { random_centers: Some(on), ..self }
    }

    /// Whether a search ends at a cluster whose ball contains the query's. The default is on.
    pub fn lc_early_stop(self, on: bool) -> Self {
        Self { early_stop: Some(on), ..self }
    }

    /// On several devices, which get the clusters in turn: whether the centres are compared first, so
    /// that a query goes only to the devices whose clusters it needs. By default each goes to all.
    pub fn lc_route_queries(self, on: bool) -> Self {
        Self { routes_queries: Some(on), ..self }
    }

    /// SSS's α, above 0 and up to 1: pivots lie this share of the diameter apart. The default is 0.4.
    pub fn sss_alpha(self, alpha: f64) -> Self {
        Self { alpha: Some(alpha), ..self }
    }

    /// The most pivots that SSS takes: from 1 to 256. The default is 64.
    pub fn sss_max_pivots(self, pivots: usize) -> Self {
        Self { most_pivots: Some(pivots), ..self }
    }

    /// The segments that make up one key: from 1 to 3. More give fewer candidates, and more keys.
    pub fn segments_per_key(self, segments: usize) -> Self {
        Self { key_segments: Some(segments), ..self }
    }

    /// The width of the signatures of sets in a scan: 64, 128, 256 or 512.
    pub fn signature_bits(self, bits: usize) -> Self {
        Self { signature_bits: Some(bits), ..self }
    }

    /// The kernel that verifies for AllPairs, PPJoin and GroupJoin. The default goes by the sets' size.
    pub fn verify_kernel(self, kernel: VerifyKernel) -> Self {
        Self { intersection: Some(kernel), ..self }
    }

    /// The threads of that kernel that share a query: a power of two from 4 to 128.
    pub fn verify_threads_per_query(self, threads: usize) -> Self {
        Self { team_size: Some(threads), ..self }
    }

    /// The most candidates that go to that kernel at once: 1,024 or more. The budget may allow fewer.
    pub fn verify_max_candidates(self, candidates: usize) -> Self {
        Self { chunk_size: Some(candidates), ..self }
    }

    /// Whether under GroupJoin the CPU verifies all of a group's sets but the first. The default is off.
    pub fn verify_groups_on_cpu(self, on: bool) -> Self {
        Self { groups_on_cpu: Some(on), ..self }
    }
}

/// Which of its engine's devices a join may run on.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum DeviceNeed {
    #[default]
    Any,
    /// Not the CPU, even on an automatic engine.
    Gpus,
    /// Only the first GPU, which has the caller's buffers.
    FirstGpu,
}

/// All that a caller has said about how a join should run.
#[derive(Clone, Default)]
pub struct Overrides {
    pub algorithm: Algorithm,
    pub tuning: Tuning,
    pub devices: DeviceNeed,
}

impl Overrides {
    pub fn forces_anything(&self) -> bool {
        self.algorithm != Algorithm::Auto || self.tuning != Tuning::default()
    }

    pub fn allow(&self, algorithm: Algorithm) -> bool {
        [Algorithm::Auto, algorithm].contains(&self.algorithm)
    }

    /// Refuses any other algorithm than the only one that serves a `measure`.
    pub fn require(&self, only: Algorithm, measure: &str) -> Result<()> {
        if self.allow(only) {
            return Ok(());
        }
        let message =
            format!("`{}` cannot serve the measure {measure}; `{only}` does", self.algorithm);
        Err(Error::invalid_option(message))
    }
}

/// Passes on a forced count if it lies in `range`. `subject` and `unit` word the refusal.
pub fn checked(
    value: Option<usize>,
    range: RangeInclusive<usize>,
    subject: &str,
    unit: &str,
) -> Result<Option<usize>> {
    let Some(wrong) = value.filter(|value| !range.contains(value)) else { return Ok(value) };
    let (least, most) = range.into_inner();
    Err(Error::invalid_option(format!("{subject} {least} to {most} {unit}, not {wrong}")))
}
