//! A neighbour search that is recorded into the caller's frame.

use super::accessors::{Accessors, rows_variant, visit_variant};
use super::points::BufferPoints;
use crate::api::engine::Engine;
use crate::base::error::{Error, Result};
use crate::candidates::vectors::frames::{Frames, Report};
use crate::measures::common::typed::Predicate;
use crate::measures::euclidean::Euclidean;

/// Rebuilds a grid and finds each point's neighbours inside your `CommandEncoder`, with no
/// read-back and no allocation a frame.
///
/// This is the one mode that cannot retry or recheck. It finds every pair within the radius r, and
/// may also include pairs up to r · (1 + 2⁻¹⁷) apart. Whatever else goes wrong is in the frame's
/// [report](FrameReport). Its buffers are yours, and do not count against the engine's budget.
///
/// ```
/// use simjoin::interop::{self, BufferPoints, FrameSearch, wgpu};
/// use simjoin::{Engine, Euclidean};
///
/// let engine = Engine::new();
/// let (device, queue) = interop::device_of(&engine)?;
/// # let usage = wgpu::BufferUsages::STORAGE;
/// # let descriptor = wgpu::BufferDescriptor { label: None, size: 3200, usage, mapped_at_creation: false };
/// # let particles = device.create_buffer(&descriptor);
/// let mut search = FrameSearch::builder(3, 1000).neighbor_capacity(50_000).build(&engine)?;
///
/// let mut encoder = device.create_command_encoder(&Default::default());
/// let points = BufferPoints::new(&particles, 100, 3).stride(32);
/// search.record(&mut encoder, points, Euclidean.within(0.1))?;
/// // Your passes follow, and read `search.visits()` or `search.rows()`.
/// queue.submit([encoder.finish()]);
/// # Ok::<(), simjoin::Error>(())
/// ```
pub struct FrameSearch {
    pub(crate) frames: Frames,
    visits: Accessors,
    rows: Option<Accessors>,
}

/// Sets up a [`FrameSearch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct FrameSearchBuilder {
    dimensions: usize,
    point_capacity: usize,
    neighbor_capacity: usize,
    candidate_limit: usize,
}

impl FrameSearchBuilder {
    /// Also lists the neighbours, in room for this many ids in all rows. Each pair takes two.
    /// Without it, a frame only builds the grid, for [visits](FrameSearch::visits).
    pub fn neighbor_capacity(mut self, ids: usize) -> Self {
        self.neighbor_capacity = ids;
        self
    }

    /// The most points in the cells around one point. A frame that has more gives up on its lists
    /// and is reported as [unfinished](FrameReport::finished), where it might have run until the
    /// system reset the GPU. The default is 2³³ ÷ the point capacity, and at least 2,048.
    pub fn candidate_limit(mut self, candidates: usize) -> Self {
        self.candidate_limit = candidates;
        self
    }

    /// Compiles the kernels, and allocates all that any frame needs.
    ///
    /// # Errors
    /// If the engine has no GPU, the dimension is not 1, 2 or 3, or a capacity is more than the
    /// device can bind or allocate.
    pub fn build(self, engine: &Engine) -> Result<FrameSearch> {
        let frames = Frames::new(
            engine.0.gpu()?,
            self.dimensions,
            self.point_capacity,
            self.neighbor_capacity,
            self.candidate_limit,
        )?;
        let accessors = |variant| Accessors::new(&frames.gpu, variant, &frames.buffers());
        let visits = accessors(visit_variant(self.dimensions))?;
        let rows =
            (self.neighbor_capacity > 0).then(|| accessors(rows_variant(true))).transpose()?;
        Ok(FrameSearch { frames, visits, rows })
    }
}

impl FrameSearch {
    /// Sets up a search of up to `point_capacity` points. Sorting costs as if all were in use.
    pub fn builder(dimensions: usize, point_capacity: usize) -> FrameSearchBuilder {
        let candidate_limit = ((1 << 33) / point_capacity.max(16) as u64).max(2048) as usize;
        FrameSearchBuilder { dimensions, point_capacity, neighbor_capacity: 0, candidate_limit }
    }

    /// Records a search of `points` as they are at this place in `encoder`. Each call replaces the
    /// last one's result from there on, and may have another radius, count or buffer, even within
    /// one submission. The first use of a buffer creates a bind group; the last four are kept,
    /// and keep their buffers alive. Recording with one that you have destroyed fails your encoder.
    ///
    /// The predicate may be [periodic](Predicate::periodic), with another box each time. Visits then
    /// give the offset to the nearest image. f32 resolves no better than the box is large, so pairs
    /// may also be included that are 2⁻¹⁹ of its diagonal farther apart.
    ///
    /// A point that is NaN, infinite or more than about 10¹⁸ radii or 10⁹ periods from the origin is
    /// skipped: it has no neighbours and is nobody's.
    ///
    /// # Errors
    /// If the radius is outside 1e-18 to 1e18, or the points do not fit their buffer or this
    /// search. Nothing has been recorded then.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        points: BufferPoints,
        predicate: Predicate<Euclidean>,
    ) -> Result<()> {
        let rule = predicate.rule;
        if rule.k.is_some() || rule.own_radii.is_some() {
            return Err(Error::invalid_option("a recorded search takes one radius, and no k"));
        }
        let source = points.source(self.frames.gpu.clone())?;
        self.frames.record(encoder, source, rule.threshold.value(), rule.period.as_deref())
    }

    /// The [visit functions](Accessors#visits), which need no lists and so cannot overflow.
    pub fn visits(&self) -> &Accessors {
        &self.visits
    }

    /// The [row functions](Accessors#rows), if there is a neighbour capacity. Rows are in no order.
    pub fn rows(&self) -> Option<&Accessors> {
        self.rows.as_ref()
    }

    /// The number of the last frame that was [recorded](Self::record), from 1; 0 before the first.
    /// Keep it with your copy of that frame's report, and compare it with [`FrameReport::frame`].
    pub fn frame(&self) -> u64 {
        self.frames.recorded
    }

    /// Holds the report of the last frame that ran, and has the usage `COPY_SRC`. Copy all of it
    /// to a buffer of yours, and give its bytes to [`FrameReport::from_bytes`] when it suits you.
    pub fn report_buffer(&self) -> &wgpu::Buffer {
        &self.frames.buffer("report").raw
    }
}

impl std::fmt::Debug for FrameSearch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FrameSearch").finish_non_exhaustive()
    }
}

/// How a recorded frame went.
///
/// ```
/// use simjoin::interop::{self, FrameReport, FrameSearch, wgpu};
///
/// let engine = simjoin::Engine::new();
/// let (device, queue) = interop::device_of(&engine)?;
/// let search = FrameSearch::builder(3, 1000).build(&engine)?;
/// // Record a frame and submit it, and then:
/// let frame = search.frame();
/// wgpu::util::DownloadBuffer::read_buffer(&device, &queue, &search.report_buffer().slice(..), move |bytes| {
///     let report = FrameReport::from_bytes(&bytes.unwrap()).unwrap();
///     assert!(report.frame() == frame && !report.overflowed());
/// });
/// device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct FrameReport(Report);

impl FrameReport {
    /// Reads a copy of [`FrameSearch::report_buffer`].
    ///
    /// # Errors
    /// If `bytes` is too short to be one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        // A copy that stops before the frame's number still holds all else.
        if bytes.len() < std::mem::offset_of!(Report, frame) {
            return Err(Error::invalid_input("these bytes are too few for a frame's report"));
        }
        let mut report: Report = bytemuck::Zeroable::zeroed();
        let len = bytes.len().min(size_of::<Report>());
        bytemuck::bytes_of_mut(&mut report)[..len].copy_from_slice(&bytes[..len]);
        Ok(Self(report))
    }

    /// The [number](FrameSearch::frame) of the frame that this report is about; 0 if none has run.
    ///
    /// A driver can drop a whole submission without a word, as Metal does when it fails. The report
    /// and the result of an earlier frame then stay in place, and only this number shows it.
    pub fn frame(&self) -> u64 {
        u64::from(self.0.frame[1]) << 32 | u64::from(self.0.frame[0])
    }

    /// Whether all of that [frame](Self::frame)'s work ran. If not, nothing of it can be trusted.
    pub fn finished(&self) -> bool {
        self.0.finished != 0
    }

    /// Whether the lists ran out of room. Rows that lost neighbours are then flagged as short, and
    /// all others are whole.
    pub fn overflowed(&self) -> bool {
        self.needed_capacity() > self.0.neighbor_capacity as usize
    }

    /// The neighbour capacity that this frame needed; 0 if the search keeps no lists.
    pub fn needed_capacity(&self) -> usize {
        let needed = u64::from(self.0.needed[1]) << 32 | u64::from(self.0.needed[0]);
        needed.try_into().unwrap_or(usize::MAX)
    }

    /// The points that were NaN, infinite or too far out.
    pub fn skipped_points(&self) -> usize {
        self.0.skipped_points as usize
    }
}
