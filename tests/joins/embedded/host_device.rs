//! An engine on a device that the application opened, and goes on using.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use simjoin::interop::{engine_on, neighbors_on_device, wgpu};
use simjoin::{Device, ErrorKind, Euclidean};

use crate::bad_input::assert_error;
use crate::oracle::Points;
use crate::setups::Setup;
use crate::shaders::App;
use crate::table::Case;

fn app_with(limits: wgpu::Limits) -> App {
    App::open(wgpu::Backends::PRIMARY, limits)
}

fn setup_on(app: &App) -> Setup {
    Setup::new("the caller's device", engine_on(&app.device, &app.queue), 64 << 20)
}

#[test]
fn it_keeps_within_small_bindings() {
    let limits = wgpu::Limits {
        max_storage_buffer_binding_size: 1 << 16,
        max_buffer_size: 1 << 18,
        ..Default::default()
    };
    let (setup, points) = (setup_on(&app_with(limits)), Points::cloud(1, 9000, 3));
    let case = Case::new(&points, None, 0.03);
    assert!(case.check(&setup, case.join(&setup.engine)).block_pairs() > 1);
    let dense = setup.engine.self_join(&points.vectors(), Euclidean.within(0.1));
    assert_error(neighbors_on_device(dense).wait(), ErrorKind::ResultTooLarge, "64 KiB");
}

#[test]
fn a_device_too_small_for_the_kernels_is_declined_with_the_reason() {
    let app = app_with(wgpu::Limits::downlevel_defaults());
    let builder = engine_on(&app.device, &app.queue);
    assert_error(
        builder.clone().device(Device::Gpu).build(),
        ErrorKind::NoDevice,
        "max_storage_buffers_per_shader_stage is 4",
    );
    let many = Points::cloud(2, 100_000, 3).vectors();
    let plan = builder.build().unwrap().self_join(&many, Euclidean.within(0.5)).plan().unwrap();
    assert!(!plan.uses_gpu() && plan.to_string().contains("max_storage_buffers"), "{plan}");
}

#[test]
fn the_applications_handlers_stay_its_own() {
    let app = app_with(Default::default());
    let (errors, lost) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    let (seen_errors, seen_loss) = (errors.clone(), lost.clone());
    app.device.on_uncaptured_error(Arc::new(move |_| _ = seen_errors.fetch_add(1, SeqCst)));
    app.device.set_device_lost_callback(move |_, _| seen_loss.store(true, SeqCst));

    let (engine, points) = (setup_on(&app).engine, Points::cloud(3, 500, 2).into_f32());
    let case = Case::new(&points, None, 0.1);
    assert_eq!(case.join(&engine).count().wait().unwrap().get(), case.pairs.len() as u64);
    let destroyed = app.storage(&[0.0f32]);
    destroyed.destroy();
    let unreadable =
        simjoin::interop::BufferPoints::new(&destroyed, 1, 1).vectors(&engine).unwrap();
    assert!(engine.self_join(&unreadable, Euclidean.within(1.0)).count().wait().is_err());
    assert_eq!(errors.load(SeqCst), 0, "the engine's error reached the application");

    app.queue.write_buffer(&destroyed, 0, &[0; 4]);
    assert_eq!(errors.load(SeqCst), 1);
    app.device.destroy();
    assert_error(case.join(&engine).count().wait(), ErrorKind::DeviceFault, "GPU failed");
    _ = app.device.poll(wgpu::PollType::wait_indefinitely());
    assert!(lost.load(SeqCst));
}

#[test]
fn joins_and_the_applications_work_share_the_device_from_several_threads() {
    let (app, points) = (app_with(Default::default()), Points::cloud(4, 3000, 3));
    let (setup, case, done) =
        (setup_on(&app), Case::new(&points, None, 0.08), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let buffer = app.storage(&[0u32]);
            for frame in (0u32..).take_while(|_| !done.load(SeqCst)) {
                app.queue.write_buffer(&buffer, 0, &frame.to_ne_bytes());
                assert_eq!(app.read(&buffer), [frame]);
            }
        });
        let joins = [(); 3].map(|()| scope.spawn(|| case.check(&setup, case.join(&setup.engine))));
        let outcomes = joins.map(|join| join.join());
        done.store(true, SeqCst);
        assert!(outcomes.iter().all(Result::is_ok));
    });
}

#[test]
fn dropping_a_future_or_a_stream_frees_everything() {
    use futures::StreamExt;
    let (engine, points) =
        (setup_on(&app_with(Default::default())).engine, Points::cloud(5, 20_000, 2).vectors());
    let (alive, ended) = std::sync::mpsc::channel::<()>();
    let join =
        engine.self_join(&points, Euclidean.within(0.1)).on_progress(move |_| _ = alive.send(()));

    let mut stream = join.clone().batches().into_stream();
    pollster::block_on(stream.next()).unwrap().unwrap();
    drop(stream);
    let mut future = join.neighbors().into_future();
    ended.try_iter().count();
    assert!(
        std::pin::Pin::new(&mut future)
            .poll(&mut std::task::Context::from_waker(std::task::Waker::noop()))
            .is_pending()
    );
    ended.recv().unwrap();
    drop(future);

    // The channel closes once both joins have let go of their callback.
    ended.iter().count();
    engine.trim();
    assert_eq!(engine.device_bytes(), 0);
    assert!(engine.self_join(&points, Euclidean.within(0.01)).count().wait().unwrap().get() > 0);
}

#[test]
fn a_thousand_joins_leak_nothing() {
    let app = app_with(Default::default());
    let (engine, points) = (setup_on(&app).engine, Points::cloud(6, 200, 2).into_f32());
    let (on_host, on_device) = (points.vectors(), app.vectors(&engine, &points));
    let held_after = |joins: usize| {
        for number in 0..joins {
            let join = engine.self_join([&on_host, &on_device][number % 2], Euclidean.within(0.1));
            match number % 5 {
                0 => drop(neighbors_on_device(join).wait().unwrap()),
                1 => drop(join.batches().next()),
                _ => drop(join.unordered().pairs().wait().unwrap()),
            }
        }
        engine.trim();
        // The driver's own count, where the back end keeps one.
        (
            engine.device_bytes(),
            app.device.generate_allocator_report().map(|report| report.allocations.len()),
        )
    };
    let at_first = held_after(10);
    assert_eq!((at_first.0, held_after(1000)), (0, at_first));
}
