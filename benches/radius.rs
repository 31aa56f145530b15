//! Criterion benchmarks on uniform points, on the CPU and on a hardware GPU if there is one.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use simjoin::{AdapterKind, Algorithm, Device, Engine, Euclidean, Vectors};

fn uniform(len: usize, dimensions: usize) -> Vectors<'static> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    let coordinates: Vec<f32> = (0..len * dimensions).map(|_| random.f32()).collect();
    Vectors::shared(coordinates, dimensions).unwrap()
}

fn on_device(criterion: &mut Criterion, name: &str, device: Device) {
    let engine = Engine::builder().device(device).build().unwrap();
    let mut group = criterion.benchmark_group(name);
    group.sample_size(10);

    let (points, predicate) = (uniform(1_000_000, 3), Euclidean.within(0.0194));
    let join = || engine.self_join(&points, predicate.clone());
    group.throughput(Throughput::Elements(points.len() as u64));
    group.bench_function("build an index", |b| {
        b.iter(|| engine.index(&points, predicate.clone()).wait().unwrap())
    });
    group.bench_function("count", |b| b.iter(|| join().count().wait().unwrap()));
    group.bench_function("unordered pairs", |b| {
        b.iter(|| join().unordered().pairs().wait().unwrap())
    });
    group.bench_function("sorted pairs", |b| b.iter(|| join().pairs().wait().unwrap()));
    group.bench_function("sorted rows", |b| b.iter(|| join().neighbors().wait().unwrap()));

    let (index, few) = (engine.index(&points, predicate.clone()).wait().unwrap(), uniform(1000, 3));
    group.throughput(Throughput::Elements(few.len() as u64));
    group.bench_function("few queries to an index", |b| {
        b.iter(|| index.join(&few).neighbors().wait().unwrap())
    });
    group.bench_function("small self-join", |b| {
        b.iter(|| engine.self_join(&few, Euclidean.within(0.1)).pairs().wait().unwrap())
    });

    let features = uniform(20_000, 32);
    let join =
        || engine.self_join(&features, Euclidean.within(1.3)).algorithm(Algorithm::NestedLoop);
    group.throughput(Throughput::Elements(features.len().pow(2) as u64 / 2));
    group.bench_function("nested loop in 32 dimensions", |b| {
        b.iter(|| join().count().wait().unwrap())
    });
    group.finish();
}

fn radius(criterion: &mut Criterion) {
    on_device(criterion, "cpu", Device::Cpu);
    if simjoin::adapters().iter().any(|adapter| adapter.kind() != AdapterKind::Software) {
        on_device(criterion, "gpu", Device::Gpu);
    }
}

criterion_group!(benches, radius);
criterion_main!(benches);
