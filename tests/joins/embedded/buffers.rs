//! Points from the caller's buffer, and results left on the device. The table covers their values.

use simjoin::interop::{
    BufferPoints, DeviceNeighbors, neighbors_on_device, neighbors_on_device_reusing,
    wgpu::BufferUsages,
};
use simjoin::{Device, Engine, ErrorKind, Euclidean};

use crate::bad_input::assert_error;
use crate::oracle::Points;
use crate::setups::SETUPS;
use crate::shaders::{App, READ_ROWS};
use crate::table::Case;

#[test]
fn a_buffer_serves_every_output_and_an_index() {
    let (left, right) = (Points::cloud(1, 700, 3).into_f32(), Points::cloud(2, 900, 3));
    for setup in &SETUPS[1..3] {
        let (engine, predicate) = (&setup.engine, Euclidean.within(0.1));
        let in_buffer = App::of(engine).vectors(engine, &left);
        Case::new(&left, None, 0.1).check(setup, engine.self_join(&in_buffer, predicate.clone()));
        Case::new(&left, Some(&right), 0.1)
            .check(setup, engine.join(&in_buffer, &right.vectors(), predicate.clone()));
        let index = engine.index(&in_buffer, predicate.clone()).wait().unwrap();
        Case::new(&right, Some(&left), 0.1).check(setup, index.join(&right.vectors()));
        let on_cpu = SETUPS[0].engine.self_join(&in_buffer, predicate.clone());
        Case::new(&left, None, 0.1).check(&SETUPS[0], on_cpu);
    }
}

#[test]
fn each_join_reads_the_buffer_anew_and_an_index_keeps_a_copy() {
    let (engine, predicate) = (&SETUPS[1].engine, Euclidean.within(1.0));
    let app = App::of(engine);
    let buffer = app.storage(&[0.0f32, 1.0, 5.0]);
    let points = BufferPoints::new(&buffer, 3, 1).vectors(engine).unwrap();
    let index = engine.index(&points, predicate.clone()).wait().unwrap();
    app.queue.write_buffer(&buffer, 8, &0.5f32.to_ne_bytes());
    assert_eq!(
        neighbors_on_device(engine.self_join(&points, predicate.clone()))
            .wait()
            .unwrap()
            .entry_count(),
        6
    );
    assert_eq!(engine.self_join(&points, predicate.clone()).count().wait().unwrap().get(), 3);
    assert_eq!(
        pollster::block_on(neighbors_on_device(index.self_join()).into_future())
            .unwrap()
            .entry_count(),
        2
    );
}

#[test]
fn a_bad_buffer_is_an_error_and_not_a_panic() {
    let engine = &SETUPS[1].engine;
    let app = App::of(engine);
    let (good, vertices) =
        (app.storage(&[0.0f32; 12]), app.buffer(&[0.0f32; 12], BufferUsages::VERTEX));
    let cases = [
        (BufferPoints::new(&vertices, 4, 3), "STORAGE"),
        (BufferPoints::new(&good, 5, 3), "the buffer's size is 48"),
        (BufferPoints::new(&good, 4, 3).offset(4), "the buffer's size is 48"),
        (BufferPoints::new(&good, usize::MAX, 3).stride(u64::MAX - 3).offset(u64::MAX - 3), "size"),
        (BufferPoints::new(&good, 1, 3).offset(2), "aligned"),
        (BufferPoints::new(&good, 2, 3).stride(14), "aligned"),
        (BufferPoints::new(&good, 2, 3).stride(8), "shorter"),
        (BufferPoints::new(&good, 2, 0), "dimensions"),
    ];
    for (points, words) in cases {
        assert_error(points.vectors(engine), ErrorKind::InvalidInput, words);
    }

    let foreign = App::of(&SETUPS[2].engine).storage(&[0.0f32; 12]);
    good.destroy();
    for (buffer, words) in [(&good, "destroyed"), (&foreign, "Device")] {
        let join = engine.self_join(
            &BufferPoints::new(buffer, 4, 3).vectors(engine).unwrap(),
            Euclidean.within(1.0),
        );
        assert_error(join.clone().count().wait(), ErrorKind::DeviceFault, words);
        assert_error(neighbors_on_device(join).wait(), ErrorKind::DeviceFault, words);
    }
}

#[test]
fn nan_in_a_buffer_names_its_row() {
    let engine = &SETUPS[1].engine;
    for bad in [f64::NAN, f64::NEG_INFINITY] {
        let mut points = Points::cloud(3, 5000, 3);
        (points.values[3 * 4321 + 1], points.values[3 * 4999]) = (bad, bad);
        let join =
            engine.self_join(&App::of(engine).vectors(engine, &points), Euclidean.within(0.1));
        assert_eq!(
            assert_error(join.clone().count().wait(), ErrorKind::InvalidInput, "finite").row(),
            Some(4321)
        );
        assert_eq!(
            assert_error(neighbors_on_device(join).wait(), ErrorKind::InvalidInput, "finite").row(),
            Some(4321)
        );
    }
}

#[test]
fn what_a_result_on_the_device_cannot_be() {
    let (points, predicate) = (Points::cloud(4, 10, 2).vectors(), Euclidean.within(1.0));
    let with_distances = SETUPS[1].engine.self_join(&points, predicate.clone()).distances();
    assert_error(neighbors_on_device(with_distances).wait(), ErrorKind::InvalidOption, "distances");
    let on_cpu = Engine::builder()
        .device(Device::Cpu)
        .build()
        .unwrap()
        .self_join(&points, predicate.clone());
    assert_error(neighbors_on_device(on_cpu).wait(), ErrorKind::NoDevice, "CPU");
}

#[test]
fn a_result_can_replace_a_larger_a_smaller_or_a_shared_one() {
    let (engine, points) = (&SETUPS[1].engine, Points::cloud(9, 500, 2));
    let (app, cases) =
        (App::of(engine), [0.1, 0.05, 0.2].map(|radius| Case::new(&points, None, radius)));
    let check = |result: &DeviceNeighbors, case: &Case| {
        let rows = app.rows((&app.reader(result.accessors(), READ_ROWS), result.accessors()), 500);
        let entries =
            (0..).zip(rows).flat_map(|(left, row)| row.ids.into_iter().map(move |id| (left, id)));
        assert!(
            entries
                .filter(|(left, id)| left < id)
                .eq(case.pairs.iter().map(|&(left, id, _)| (left, id)))
        );
        assert_eq!(result.entry_count(), 2 * case.pairs.len() as u64);
    };
    let mut result = neighbors_on_device(cases[0].join(engine)).wait().unwrap();
    for case in &cases[1..] {
        result = neighbors_on_device_reusing(case.join(engine), result).wait().unwrap();
        check(&result, case);
    }
    check(
        &neighbors_on_device_reusing(cases[0].join(engine), result.clone()).wait().unwrap(),
        &cases[0],
    );
    check(&result, &cases[2]);
}
