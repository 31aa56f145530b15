//! The dispatches by which a batch of queries climbs the ladder.

use std::ops::Range;

use super::kernels::{BagKernels, MutualKernels, RungUniform, ScanShape};
use super::ladder::{Ladder, Rung};
use crate::candidates::vectors::device::tiles::WALK_STEPS;
use crate::candidates::vectors::panel::PANEL;
use crate::gpu::memory::Buffer;
use crate::gpu::{GROUP_SIZE, Kernel, Recorder};

/// With so many workgroups, the last of a dispatch leave a large device idle only briefly.
const GROUPS_A_DISPATCH: u64 = 1 << 14;
/// A whole number of turns for every filter.
const LEAST_WINDOW: u32 = 384;
/// The entries of a bag for each thread that selects among them. With few queries, only latency counts.
const ENTRIES_A_THREAD: u32 = 8;
const FEW_QUERIES: u32 = 32;
/// As in `select.wgsl`.
const LEAST_SELECTING_TEAM: u32 = 4;

/// What puts candidates into the bags.
#[derive(Clone, Copy)]
pub enum Filling {
    /// A tile filter, which takes windows of up to this many candidates. Its survivors have yet to be measured.
    Filter {
        most_window: u32,
    },
    Scan(ScanShape),
}

/// What all batches of a search share.
pub struct Route {
    pub ladder: Ladder,
    pub filling: Filling,
    pub kernels: BagKernels,
    /// The length of a record.
    pub quads: u32,
    /// Each batch writes these anew.
    pub uniforms: Vec<Buffer>,
}

/// What a mutual search has on top.
pub struct Mutual {
    pub kernels: MutualKernels,
    pub sorted_sketch: Buffer,
    /// The filter's uniform, with that sketch as its right side.
    pub sketches: Buffer,
}

/// The recording of one batch.
pub struct Climb<'c, 'r> {
    route: &'c Route,
    recorder: &'c mut Recorder<'r>,
    buffers: &'c [(&'c str, &'c Buffer)],
    unused_uniforms: std::slice::Iter<'c, Buffer>,
    /// What holds for all of its dispatches.
    batch: RungUniform,
}

impl<'c, 'r> Climb<'c, 'r> {
    pub fn new(
        route: &'c Route,
        batch: RungUniform,
        recorder: &'c mut Recorder<'r>,
        buffers: &'c [(&'c str, &'c Buffer)],
    ) -> Self {
        Self { route, recorder, buffers, unused_uniforms: route.uniforms.iter(), batch }
    }

    /// Empties the batch's bags, and returns the uniform for all of them.
    pub fn start(&mut self) -> &'c Buffer {
        let uniform = self.uniform(self.batch);
        self.for_each(&self.route.kernels.start, uniform, self.queries().len() as u32);
        uniform
    }

    /// The batch meets every point.
    pub fn alone(mut self) {
        let (route, queries, whole) = (self.route, self.queries(), self.start());
        for rung in &route.ladder.rungs {
            let value = self.on_rung(queries.clone(), rung);
            let (value, groups) = self.filling(value, rung.candidates.clone());
            let uniform = self.uniform(value);
            self.dispatch(&route.kernels.fill, uniform, groups, &[]);
            self.select(value, uniform);
        }
        self.for_each(&route.kernels.emit, whole, queries.len() as u32);
    }

    /// The batch meets the points after its own, and the pairs go into the bags of both sides.
    pub fn mutually(mut self, mutual: &'c Mutual) {
        let (Route { ladder, kernels, .. }, queries) = (self.route, self.queries());
        for (number, own) in ladder.rungs.iter().enumerate() {
            let part = queries.start.max(own.candidates.start)..queries.end.min(own.candidates.end);
            if part.is_empty() {
                continue;
            }
            for rung in &ladder.rungs[number..] {
                let value = self.on_rung(part.clone(), rung);
                let uniform = self.uniform(value);
                let later = part.start.max(rung.candidates.start)..rung.candidates.end;
                self.filter_mutually(mutual, value, uniform, later);
                self.select(value, uniform);
            }
            // Once all points of a rung have been queries, all later points have seen that rung.
            if part.end == own.candidates.end && part.end < ladder.points() {
                let value = self.on_rung(part.end..ladder.points(), own);
                let uniform = self.uniform(value);
                self.select(value, uniform);
            }
        }
        let groups_before = self.recorder.groups_so_far();
        let whole = self.uniform(RungUniform { groups_before, ..self.batch });
        self.dispatch(&mutual.kernels.link, whole, 1, &[]);
        self.for_each(&kernels.emit, whole, queries.len() as u32);
    }

    /// A filter tests a row of sums against its query's reach at no cost, but against one reach for a whole
    /// panel of candidates. So the `later` points are its queries, and the batch is sorted into its candidates.
    fn filter_mutually(
        &mut self,
        Mutual { kernels, sorted_sketch, sketches }: &Mutual,
        value: RungUniform,
        uniform: &Buffer,
        later: Range<u32>,
    ) {
        let len = value.end_query - value.first_query;
        self.for_each(&kernels.sort, uniform, len);
        let groups = (len.div_ceil(PANEL as u32) * value.panel_words).div_ceil(GROUP_SIZE);
        self.dispatch(&kernels.gather, uniform, groups, &[("sorted_sketch", sorted_sketch)]);

        let swapped = RungUniform {
            first_query: later.start,
            end_query: later.end,
            first_sorted: value.first_query,
            ..value
        };
        let (swapped, groups) = self.filling(swapped, 0..len);
        let sides = [
            ("right_sketch", sorted_sketch),
            ("right_terms", sorted_sketch),
            ("sketches", sketches),
        ];
        let uniform = self.uniform(swapped);
        self.dispatch(&self.route.kernels.fill, uniform, groups, &sides);
    }

    /// Measures what is new in the bags, and lowers their bounds.
    fn select(&mut self, value: RungUniform, uniform: &Buffer) {
        let (Route { filling, kernels, .. }, len) =
            (self.route, value.end_query - value.first_query);
        if matches!(filling, Filling::Filter { .. }) {
            self.for_each(&kernels.measure, uniform, len * value.measuring_team);
        }
        self.for_each(&kernels.select, uniform, len * value.selecting_team);
    }

    /// The uniform for `queries` that have seen all points up to the end of `rung`.
    fn on_rung(&self, queries: Range<u32>, rung: &Rung) -> RungUniform {
        let is_few = queries.len() as u32 <= FEW_QUERIES;
        let selecting_team =
            (rung.rank + rung.arrivals) / if is_few { 1 } else { ENTRIES_A_THREAD };
        // With this many threads, even a full bag keeps their loops short.
        let least_measuring_team = self.batch.capacity * self.route.quads / (4 * WALK_STEPS) + 1;
        RungUniform {
            first_query: queries.start,
            end_query: queries.end,
            measuring_team: rung.arrivals.max(least_measuring_team).max(8),
            selecting_team: selecting_team
                .next_power_of_two()
                .clamp(LEAST_SELECTING_TEAM, GROUP_SIZE),
            rank: rung.rank,
            is_last: (rung.candidates.end == self.route.ladder.points()).into(),
            ..self.batch
        }
    }

    /// The uniform by which the queries of `value` meet `candidates`, and the workgroups for that.
    fn filling(&self, value: RungUniform, candidates: Range<u32>) -> (RungUniform, u32) {
        let (tile_len, least_window, most_window) = match self.route.filling {
            Filling::Filter { most_window } => (GROUP_SIZE, LEAST_WINDOW, most_window),
            Filling::Scan(ScanShape { queries, quads_at_once }) => {
                let turns = WALK_STEPS / self.route.quads.div_ceil(quads_at_once);
                (queries, 2 * GROUP_SIZE, 2 * GROUP_SIZE * turns.clamp(1, 32))
            }
        };
        let (len, tiles) = (
            candidates.len() as u32,
            value.end_query.div_ceil(tile_len) - value.first_query / tile_len,
        );
        let window =
            (u64::from(len) * u64::from(tiles) / GROUPS_A_DISPATCH).min(most_window.into());
        let window = ((window as u32 / least_window).max(1) * least_window).min(most_window);
        let (first_candidate, end_candidate) = (candidates.start, candidates.end);
        (
            RungUniform { first_candidate, end_candidate, window, ..value },
            tiles * len.div_ceil(window),
        )
    }

    fn queries(&self) -> Range<u32> {
        self.batch.first_query..self.batch.end_query
    }

    fn uniform(&mut self, value: RungUniform) -> &'c Buffer {
        let buffer = self.unused_uniforms.next().expect("there are enough for any batch");
        buffer.write(&[value]);
        buffer
    }

    fn for_each(&mut self, kernel: &Kernel, uniform: &Buffer, threads: u32) {
        self.dispatch(kernel, uniform, threads.div_ceil(GROUP_SIZE), &[]);
    }

    /// A kernel takes a buffer of `own` in place of the search's that has its name.
    fn dispatch(
        &mut self,
        kernel: &Kernel,
        uniform: &Buffer,
        groups: u32,
        own: &[(&str, &Buffer)],
    ) {
        self.recorder.dispatch(kernel, groups, &[own, &[("rung", uniform)], self.buffers].concat());
    }
}
