//! The search that is recorded into a frame.

use simjoin::interop::{BufferPoints, FrameReport, FrameSearch, wgpu};
use simjoin::{ErrorKind, Euclidean};

use crate::bad_input::assert_error;
use crate::oracle::{Metric, Points, distance};
use crate::setups::SETUPS;
use crate::shaders::{App, READ_ROWS, Row, VISIT_POINTS};

/// The documented rounding distance, as a share of the radius.
const ROUNDING: f64 = 1.0 / (1 << 17) as f64;

struct Stage {
    app: App,
    search: FrameSearch,
    metric: Metric,
}

impl Stage {
    fn new(dimensions: usize, points: usize, neighbors: usize) -> Self {
        let engine = &SETUPS[3].engine;
        Self {
            app: App::of(engine),
            metric: Metric::Euclidean,
            search: FrameSearch::builder(dimensions, points)
                .neighbor_capacity(neighbors)
                .build(engine)
                .unwrap(),
        }
    }

    fn buffer(&self, points: &Points) -> wgpu::Buffer {
        let padded = |row: &[f64]| {
            [7.0].into_iter().chain(row.iter().map(|&value| value as f32)).collect::<Vec<_>>()
        };
        self.app
            .storage(&points.values.chunks(points.dimensions).flat_map(padded).collect::<Vec<_>>())
    }

    fn frame(&mut self, points: &Points, radius: f64) -> FrameReport {
        let buffer = self.buffer(points);
        let layout = BufferPoints::new(&buffer, points.len(), points.dimensions)
            .offset(4)
            .stride(4 * points.dimensions as u64 + 4);
        let predicate = match self.metric {
            Metric::Boxed(_, lengths) => Euclidean.within(radius).periodic(lengths),
            _ => Euclidean.within(radius),
        };
        self.app.submit(|encoder| self.search.record(encoder, layout, predicate).unwrap());
        FrameReport::from_bytes(bytemuck::cast_slice(&self.app.read(self.search.report_buffer())))
            .unwrap()
    }

    fn listed(&self, rows: usize) -> Vec<Row> {
        let accessors = self.search.rows().unwrap();
        self.app.rows((&self.app.reader(accessors, READ_ROWS), accessors), rows)
    }

    fn visited(&self, copy: &str, rows: usize) -> Vec<Row> {
        self.app.rows((&self.app.reader(self.search.visits(), copy), self.search.visits()), rows)
    }

    /// Checks the lists and the visits of one frame, and a few rows past its last point.
    fn check(&mut self, points: &Points, radius: f64) -> FrameReport {
        let report = self.frame(points, radius);
        assert!(report.finished() && !report.overflowed());
        for rows in [self.listed(points.len() + 3), self.visited(VISIT_POINTS, points.len() + 3)] {
            assert_eq!(check_rows_under(self.metric, &rows, points, radius), 0);
            assert!(
                rows.iter().map(|row| row.ids.len()).sum::<usize>() <= report.needed_capacity()
            );
        }
        report
    }
}

/// Every true neighbour is there unless the row is short, and nothing far. Returns the short rows.
fn check_rows(rows: &[Row], points: &Points, radius: f64) -> usize {
    check_rows_under(Metric::Euclidean, rows, points, radius)
}

fn check_rows_under(metric: Metric, rows: &[Row], points: &Points, radius: f64) -> usize {
    let of_box = match metric {
        Metric::Boxed(_, lengths) => distance(lengths, &[0.0; 3]) * ROUNDING / 4.0,
        _ => 0.0,
    };
    for (own, row) in rows.iter().enumerate() {
        let within = |limit: f64| -> Vec<u32> {
            let is_near = |&other: &usize| {
                own < points.len()
                    && other != own
                    && metric.between(points.row(own), points.row(other)) <= limit
            };
            (0..points.len()).filter(is_near).map(|id| id as u32).collect()
        };
        let (required, allowed, mut ids) =
            (within(radius), within(radius * (1.0 + ROUNDING) + of_box), row.ids.clone());
        ids.sort_unstable();
        assert!(
            ids.is_sorted_by(|a, b| a < b)
                && ids.iter().all(|id| allowed.binary_search(id).is_ok()),
            "row {own}: {ids:?}"
        );
        assert!(
            row.short || required.iter().all(|id| ids.binary_search(id).is_ok()),
            "row {own}: {ids:?} lacks some of {required:?}"
        );
        assert!(!row.short || ids.len() < allowed.len(), "row {own} is whole, and flagged");
    }
    rows.iter().filter(|row| row.short).count()
}

#[test]
fn the_radius_and_the_count_change_from_frame_to_frame() {
    for dimensions in 1..=3 {
        let mut stage = Stage::new(dimensions, 1500, 400_000);
        for (len, radius) in
            [(1500, 0.05), (129, 0.3), (0, 0.1), (1, 0.1), (1024, 0.0039), (700, 0.125)]
        {
            let points =
                Points::cloud(len as u64, len, dimensions).map(|value| value - 0.5).into_f32();
            assert_eq!(stage.check(&points, radius).skipped_points(), 0);
        }
    }
}

#[test]
fn no_true_pair_is_lost_to_ties_offsets_or_scales() {
    let mut stage = Stage::new(3, 1000, 200_000);
    let (cloud, lattice) =
        (Points::cloud(1, 1000, 3), Points::cloud(2, 1000, 3).map(|value| (value * 10.0).floor()));
    let cases = [
        (lattice.clone().map(|value| value * 0.1), f64::from(0.2f32)),
        (lattice.clone(), 2f64.sqrt()),
        (lattice.map(|value| value - 3e6), 1.0),
        (cloud.clone().map(|value| (value * 3.0).floor() * 911.0 + value), 0.05),
        (cloud.clone().map(|value| value * 1e-16), 1e-17),
        (cloud.map(|value| value * 1e18), 1e17),
    ];
    for (points, radius) in cases {
        assert!(stage.check(&points.into_f32(), radius).needed_capacity() > 100);
    }
}

#[test]
fn points_that_are_not_finite_are_skipped_and_counted() {
    let mut points = Points::cloud(3, 600, 2).into_f32();
    for (at, bad) in [(0, f64::NAN), (257, f64::INFINITY), (700, f64::NEG_INFINITY), (1199, 3e38)] {
        points.values[at] = bad;
    }
    assert_eq!(Stage::new(2, 700, 100_000).check(&points, 0.1).skipped_points(), 4);
}

#[test]
fn an_overflow_flags_short_rows_and_says_what_was_needed() {
    let points = Points::cloud(4, 800, 2).into_f32();
    let mut stage = Stage::new(2, 800, 5001);
    let report = stage.frame(&points, 0.1);
    let rows = stage.listed(800);
    assert!(
        report.finished()
            && report.overflowed()
            && (1..800).contains(&check_rows(&rows, &points, 0.1))
    );
    assert!(rows.iter().map(|row| row.ids.len()).sum::<usize>() <= 5001);
    assert_eq!(check_rows(&stage.visited(VISIT_POINTS, 800), &points, 0.1), 0);
    stage.check(&points, 0.01);

    let needed = report.needed_capacity();
    assert!(Stage::new(2, 800, needed - 1).frame(&points, 0.1).overflowed());
    Stage::new(2, 800, needed).check(&points, 0.1);
}

#[test]
fn two_frames_in_one_submission_keep_their_own_parameters() {
    let (points, Stage { app, mut search, .. }) =
        (Points::new((0..300).map(f64::from), 1), Stage::new(1, 300, 5000));
    let buffer = app.storage(&points.values.iter().map(|&value| value as f32).collect::<Vec<_>>());
    let (reader, mut lengths) = (app.reader(search.rows().unwrap(), READ_ROWS), Vec::new());
    app.submit(|encoder| {
        for (len, radius) in [(300, 1.5), (100, 3.5)] {
            search
                .record(encoder, BufferPoints::new(&buffer, len, 1), Euclidean.within(radius))
                .unwrap();
            lengths.push(app.record_reading(encoder, (&reader, search.rows().unwrap()), &[0; 301]));
        }
    });
    let total = |[lengths, _]: &[wgpu::Buffer; 2]| app.read(lengths).iter().sum::<u32>();
    assert_eq!(lengths.iter().map(total).collect::<Vec<_>>(), [2 * 299, 2 * (99 + 98 + 97)]);
}

#[test]
fn a_visit_around_any_position_gives_offsets_and_distances() {
    let (points, mut stage) = (Points::cloud(5, 900, 2).into_f32(), Stage::new(2, 1000, 0));
    let report = stage.frame(&points, 0.1);
    assert!(report.finished() && !report.overflowed() && stage.search.rows().is_none());
    let copy = "fn copy(row: u32) -> u32 {
        var n = 0u;
        var visit = simjoin_visit_position(vec3f(0.25, 0.5, 99.0));
        while simjoin_next(&visit) {
            put(row, n, array(visit.id, bitcast<u32>(visit.offset.x), bitcast<u32>(visit.distance))[row]);
            n++;
        }
        return n;
    }";
    let [ids, offsets, distances] = &stage.visited(copy, 3)[..] else { unreachable!() };
    let from_centre = |id: u32| distance(points.row(id as usize), &[0.25, 0.5]);
    assert_eq!(ids.ids.len(), (0..900).filter(|&id| from_centre(id) <= 0.1).count());
    for ((&id, &offset), &distance) in ids.ids.iter().zip(&offsets.ids).zip(&distances.ids) {
        approx::assert_abs_diff_eq!(
            f64::from(f32::from_bits(offset)),
            points.row(id as usize)[0] - 0.25,
            epsilon = 1e-7
        );
        approx::assert_relative_eq!(
            f64::from(f32::from_bits(distance)),
            from_centre(id),
            max_relative = 1e-5
        );
    }
}

#[test]
fn frames_allocate_nothing() {
    let app = App::open(wgpu::Backends::PRIMARY, Default::default());
    let engine = simjoin::interop::engine_on(&app.device, &app.queue).build().unwrap();
    let mut search = FrameSearch::builder(3, 500).neighbor_capacity(20_000).build(&engine).unwrap();
    let buffer = app.storage(
        &Points::cloud(6, 500, 3).values.iter().map(|&value| value as f32).collect::<Vec<_>>(),
    );
    let allocations =
        || app.device.generate_allocator_report().map(|report| report.allocations.len());
    app.read(&buffer);
    let before = allocations();
    app.submit(|encoder| {
        for frame in 1..20 {
            search
                .record(
                    encoder,
                    BufferPoints::new(&buffer, 25 * frame, 3),
                    Euclidean.within(0.01 * frame as f64),
                )
                .unwrap();
        }
        assert_eq!((allocations(), engine.device_bytes()), (before, 0));
    });
}

#[test]
fn mistakes_are_errors_and_record_nothing() {
    let engine = &SETUPS[3].engine;
    assert_error(FrameSearch::builder(4, 10).build(engine), ErrorKind::InvalidOption, "dimensions");
    assert_error(FrameSearch::builder(3, 0).build(engine), ErrorKind::InvalidOption, "points");
    assert_error(
        FrameSearch::builder(3, 10).neighbor_capacity(usize::MAX).build(engine),
        ErrorKind::InvalidOption,
        "binds",
    );
    assert_error(FrameReport::from_bytes(&[0; 4]), ErrorKind::InvalidInput, "too few");

    let Stage { app, mut search, .. } = Stage::new(2, 10, 0);
    let (buffer, uniform) =
        (app.storage(&[0.0f32; 60]), app.buffer(&[0.0f32; 60], wgpu::BufferUsages::UNIFORM));
    let destroyed = app.storage(&[0.0f32; 60]);
    destroyed.destroy();
    app.submit(|encoder| {
        let mut record = |buffer, len, dimensions, radius| {
            search.record(
                encoder,
                BufferPoints::new(buffer, len, dimensions),
                Euclidean.within(radius),
            )
        };
        for radius in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            assert_error(record(&buffer, 10, 2, radius), ErrorKind::InvalidOption, "radius");
        }
        assert_error(record(&buffer, 11, 2, 1.0), ErrorKind::InvalidOption, "capacity");
        assert_error(record(&buffer, 10, 3, 1.0), ErrorKind::InvalidOption, "dimensions");
        assert_error(record(&uniform, 10, 2, 1.0), ErrorKind::InvalidInput, "STORAGE");
        assert_error(record(&destroyed, 10, 2, 1.0), ErrorKind::DeviceFault, "destroyed");
    });
    assert!(app.read(search.report_buffer()).iter().all(|&word| word == 0));
}

#[test]
fn a_frame_past_its_candidate_limit_is_reported_as_unfinished() {
    let engine = &SETUPS[3].engine;
    let builder = FrameSearch::builder(2, 500).neighbor_capacity(250_000).candidate_limit(300);
    let mut stage = Stage {
        metric: Metric::Euclidean,
        app: App::of(engine),
        search: builder.build(engine).unwrap(),
    };
    assert!(!stage.frame(&Points::new([0.5; 2 * 301], 2), 0.1).finished());
    stage.check(&Points::new([0.5; 2 * 300], 2), 0.1);
}

#[test]
fn a_periodic_box_may_change_from_frame_to_frame() {
    let mut stage = Stage::new(3, 200, 50_000);
    let points = Points::cloud(9, 200, 3);
    let boxes: [(&[f64], f64, f64); 6] = [
        (&[1.0; 3], 1.0, 0.25),
        (&[0.7, 0.0, 0.3], -3.0, 0.2),
        (&[0.1, 1e-3, 0.13], 1e4, 0.03),
        (&[1.0; 3], 1.0, 0.8),
        (&[0.5, 0.5, 0.5], 2.0, 40.0),
        (&[0.0; 3], 1.0, 0.2),
    ];
    for (lengths, spread, radius) in boxes {
        stage.metric = Metric::Boxed(&Metric::Euclidean, lengths);
        stage.check(&points.clone().map(|value| value * spread).into_f32(), radius);
    }
    // Some pairs lie exactly half of the box apart, and some points on its walls.
    stage.metric = Metric::Boxed(&Metric::Euclidean, &[4.0; 3]);
    stage.check(&points.clone().map(|value| (value * 12.0).floor() - 4.0), 2.0);
    assert_eq!(
        stage.frame(&Points::new([1e12, 0.0, 0.0, -1e-30, 0.0, 0.0], 3), 1.0).skipped_points(),
        1
    );
}
