//! The planner's choices, on strategies whose work is given.

use std::sync::Arc;

use super::choice::{Choice, most_merged_queries};
use super::{
    GpuProfile, Host, Slowdown, choose_on_cpu, choose_on_gpu, repays_opening, repays_regrouping,
};
use crate::base::algorithm::Algorithm;
use crate::base::tuning::Filter;
use crate::candidates::{Strategy, Sums, Workload};
use crate::gpu::adapter::AdapterKind;
use crate::gpu::hardware::{Compiler, Hardware, Vendor};
use crate::gpu::matrices::MatrixKernel;

const H100: Hardware = Hardware {
    name: "NVIDIA H100 80GB HBM3",
    kind: AdapterKind::Discrete,
    vendor: Vendor::Nvidia,
    memory_bytes: Some(80 << 30),
    compiler: Compiler::Driver,
    has_matrices: true,
    has_byte_products: true,
};
const WEAK: Hardware = Hardware {
    name: "Intel(R) UHD Graphics 620",
    kind: AdapterKind::Integrated,
    vendor: Vendor::Other,
    memory_bytes: None,
    compiler: Compiler::Driver,
    has_matrices: false,
    has_byte_products: false,
};
const APPLE: Hardware = Hardware {
    name: "Apple M2",
    vendor: Vendor::Apple,
    compiler: Compiler::Metal,
    has_matrices: true,
    ..WEAK
};

/// As if earlier joins had repaid every kernel.
const WARM: f64 = f64::INFINITY;
const COLD: f64 = 0.0;

fn host(threads: usize) -> Host {
    Host { threads, slowdown: 1.0 }
}

fn tiles(filter: Filter, candidates: f64) -> Strategy {
    let kernel = MatrixKernel { width: 64, has_own_reaches: false };
    Strategy {
        algorithm: Algorithm::NestedLoop,
        filter,
        matrix_kernel: (filter == Filter::Matrices).then_some(kernel),
        parameters: Arc::new("tiles"),
        is_packed: false,
        is_built: false,
        least_bytes: 1 << 10,
        work: Workload {
            candidates,
            compared_words: 64.0,
            item_words: 64.0,
            ..Workload::default()
        },
    }
}

fn both_filters(candidates: f64) -> [Strategy; 2] {
    [Filter::Products, Filter::Matrices].map(|filter| tiles(filter, candidates))
}

fn filter_on(gpu: &GpuProfile, strategies: &[Strategy], credit: f64) -> Option<Filter> {
    choose_on_gpu(strategies, gpu, host(16), credit).map(|choice| choice.strategy.filter)
}

fn seconds(choice: Option<Choice>) -> f64 {
    choice.unwrap().price.seconds()
}

fn gpu_wins(gpu: &GpuProfile, host: Host, candidates: f64, credit: f64) -> bool {
    let strategies = both_filters(candidates);
    seconds(choose_on_gpu(&strategies, gpu, host, credit))
        < seconds(choose_on_cpu(&strategies, host))
}

#[test]
fn the_cheapest_strategy_wins_in_any_order() {
    let mut strategies = [1e12, 1e9, 1e10].map(|candidates| tiles(Filter::Products, candidates));
    for hardware in [H100, WEAK, APPLE] {
        let on_gpu = choose_on_gpu(&strategies, &GpuProfile::guess(&hardware), host(4), WARM);
        for choice in [on_gpu, choose_on_cpu(&strategies, host(4))] {
            assert_eq!(choice.unwrap().strategy.work.candidates, 1e9);
        }
        strategies.rotate_left(1);
    }
}

#[test]
fn an_h100_is_priced_as_the_reference() {
    let price = |gpu: &GpuProfile| seconds(choose_on_gpu(&both_filters(1e12), gpu, host(16), COLD));
    assert_eq!(price(&GpuProfile::guess(&H100)), price(&GpuProfile::reference(true)));
}

#[test]
fn a_weaker_gpu_needs_a_larger_join_to_beat_the_cpu() {
    let least_candidates = |hardware, threads| {
        let sizes = std::iter::successors(Some(1e3), |size| Some(size * 1.1)).take(200);
        sizes
            .into_iter()
            .find(|&size| gpu_wins(&GpuProfile::guess(&hardware), host(threads), size, WARM))
    };
    let ultra = Hardware { name: "Apple M2 Ultra", ..APPLE };
    let least = [H100, ultra, APPLE, WEAK].map(|hardware| least_candidates(hardware, 12).unwrap());
    assert!(least[0] > 1e6 && least.is_sorted() && least[3] > 4.0 * least[0], "{least:?}");
    assert_eq!(least_candidates(WEAK, 32), None);
    assert_eq!(least_candidates(Hardware { kind: AdapterKind::Software, ..WEAK }, 1), None);
}

#[test]
fn a_gpu_takes_the_sums_only_if_the_host_would_hold_it_up() {
    let takes_sums = |hardware: Hardware, threads, points: f64, k: f64| {
        let (pairs, terms_a_pair, values) = (points * k, 64.0, points * 64.0);
        let summed = |are_on_gpu| {
            let sums =
                Some(Sums { pairs, terms_a_pair, are_of_products: true, values, are_on_gpu });
            both_filters(points * points)
                .map(|it| Strategy { work: Workload { sums, ..it.work }, ..it })
        };
        let (strategies, gpu) = ([false, true].map(summed).concat(), GpuProfile::guess(&hardware));
        let choice = choose_on_gpu(&strategies, &gpu, host(threads), WARM).unwrap();
        choice.strategy.work.sums.unwrap().are_on_gpu
    };
    assert!(takes_sums(H100, 16, 1e6, 200.0) && takes_sums(H100, 16, 1e5, 30.0));
    assert!(!takes_sums(H100, 16, 1e6, 10.0) && takes_sums(H100, 1, 1e6, 10.0));
    assert!(!takes_sums(H100, 16, 1e3, 30.0));
    assert!(!takes_sums(WEAK, 8, 1e6, 200.0));
}

#[test]
fn matrix_units_need_a_device_that_has_them_and_a_join_that_repays_their_kernel() {
    let (mut gpu, without) = (GpuProfile::guess(&H100), GpuProfile::guess(&WEAK));
    assert_eq!(filter_on(&gpu, &both_filters(1e12), COLD), Some(Filter::Matrices));
    assert_eq!(filter_on(&gpu, &both_filters(1e11), COLD), Some(Filter::Products));
    assert_eq!(filter_on(&gpu, &both_filters(1e11), WARM), Some(Filter::Matrices));
    assert_eq!(filter_on(&gpu, &both_filters(1e6), WARM), Some(Filter::Products));
    gpu.note_compiled(&tiles(Filter::Matrices, 1.0));
    assert_eq!(filter_on(&gpu, &both_filters(1e11), COLD), Some(Filter::Matrices));
    assert_eq!(filter_on(&without, &both_filters(1e12), WARM), Some(Filter::Products));
    assert_eq!(filter_on(&without, &both_filters(1e12)[1..], WARM), None);
}

#[test]
fn matrix_units_that_measure_slower_are_passed_over() {
    let mut gpu = GpuProfile::guess(&APPLE);
    assert_eq!(filter_on(&gpu, &both_filters(1e12), WARM), Some(Filter::Products));
    gpu.matrix_slowdown = Some(gpu.slowdown.clone());
    assert_eq!(filter_on(&gpu, &both_filters(1e12), WARM), Some(Filter::Matrices));
    for _ in 0..2 {
        gpu.correct(&tiles(Filter::Matrices, 1.0), 10.0..=10.0);
    }
    assert_eq!(filter_on(&gpu, &both_filters(1e12), WARM), Some(Filter::Products));
}

#[test]
fn a_price_that_is_too_high_does_not_put_bytes_ahead_of_matrix_units() {
    let [mut fast, mut weak] = [H100, WEAK].map(|hardware| GpuProfile::guess(&hardware));
    let guessed = weak.slowdown.factor();
    let both = [Filter::Bytes, Filter::Matrices].map(|filter| tiles(filter, 1e12));
    for _ in 0..5 {
        fast.correct(&tiles(Filter::Products, 1.0), 0.2..=0.25);
    }
    assert_eq!(filter_on(&fast, &both, WARM), Some(Filter::Matrices));
    (0..2).for_each(|_| weak.correct(&tiles(Filter::Products, 1.0), 0.2..=0.25));
    assert!((1.0..=guessed / 4.0).contains(&weak.slowdown.factor()));
}

#[test]
fn a_slow_compiler_keeps_a_short_join_on_the_cpu_until_its_kernels_are_repaid() {
    let on_vulkan = Hardware { has_matrices: false, ..H100 };
    let mut by_fxc = GpuProfile::guess(&Hardware { compiler: Compiler::Fxc, ..on_vulkan });
    assert!(gpu_wins(&GpuProfile::guess(&on_vulkan), host(8), 1e10, COLD));
    assert!(!gpu_wins(&by_fxc, host(8), 1e10, COLD));
    assert!(gpu_wins(&by_fxc, host(8), 1e11, COLD));
    assert!(gpu_wins(&by_fxc, host(8), 1e10, 3.0));
    by_fxc.note_compiled(&tiles(Filter::Products, 1.0));
    assert!(gpu_wins(&by_fxc, host(8), 1e10, COLD));
}

#[test]
fn measured_batches_move_a_join_to_the_engine_that_proves_faster() {
    let mut gpu = GpuProfile::guess(&WEAK);
    assert!(gpu_wins(&gpu, host(4), 1e11, WARM));
    gpu.slowdown.correct(100.0..=120.0);
    assert!(!gpu_wins(&gpu, host(4), 1e11, WARM));
    let mut cpu = Slowdown::new(1.0);
    cpu.correct(50.0..=50.0);
    assert!(gpu_wins(&gpu, Host { threads: 4, slowdown: cpu.factor() }, 1e11, WARM));
}

#[test]
fn neither_a_rough_price_nor_one_odd_join_changes_a_belief() {
    let mut slowdown = Slowdown::new(4.0);
    for ratios in [0.5..=0.6, 2.0..=2.5, 0.01..=50.0, 100.0..=100.0] {
        slowdown.correct(ratios);
        assert_eq!(slowdown.factor(), 4.0);
    }
    (0..2).for_each(|_| slowdown.correct(100.0..=100.0));
    assert_eq!(slowdown.factor(), 400.0);
}

#[test]
fn bytes_need_their_instruction_and_few_survivors_unless_nothing_else_is_offered() {
    let both = |survivors| {
        let mut both = [Filter::Products, Filter::Bytes].map(|it| tiles(it, 1e12));
        both[1].work.survivors = survivors;
        both
    };
    let [with, without] = [H100, APPLE].map(|hardware| GpuProfile::guess(&hardware));
    assert_eq!(filter_on(&with, &both(1e8), WARM), Some(Filter::Bytes));
    assert_eq!(filter_on(&with, &both(1e10), WARM), Some(Filter::Products));
    assert_eq!(filter_on(&without, &both(0.0), WARM), Some(Filter::Products));
    assert_eq!(filter_on(&without, &both(0.0)[1..], WARM), Some(Filter::Bytes));
    let mut for_cpu = both(0.0);
    for_cpu[1].work.is_for_cpu = true;
    assert_eq!(filter_on(&with, &for_cpu, WARM), Some(Filter::Products));
}

#[test]
fn the_cpu_reads_a_sketch_for_matrix_units_only_if_an_index_has_built_it() {
    let on_cpu = |is_built| {
        choose_on_cpu(&[Strategy { is_built, ..tiles(Filter::Matrices, 1e9) }], host(4)).is_some()
    };
    assert_eq!([false, true].map(on_cpu), [false, true]);
}

#[test]
fn a_strategy_that_a_device_cannot_bind_is_passed_over() {
    let mut gpu = GpuProfile::guess(&H100);
    gpu.most_bytes = 1 << 30;
    let large = Strategy { least_bytes: gpu.most_bytes + 1, ..tiles(Filter::Products, 1e6) };
    let strategies = [large, tiles(Filter::Differences, 1e12)];
    assert_eq!(filter_on(&gpu, &strategies, WARM), Some(Filter::Differences));
    assert_eq!(filter_on(&gpu, &strategies[..1], WARM), None);
}

#[test]
fn queries_that_a_gpu_leaves_unsettled_cost_the_cpus_time_too() {
    let mut strategies = [tiles(Filter::Products, 1e11)];
    let on_gpu = |strategies: &[Strategy]| {
        seconds(choose_on_gpu(strategies, &GpuProfile::guess(&H100), host(16), WARM))
    };
    let (settled, on_cpu) = (on_gpu(&strategies), seconds(choose_on_cpu(&strategies, host(16))));
    strategies[0].work.unsettled_share = 0.5;
    approx::assert_relative_eq!(on_gpu(&strategies), settled + on_cpu / 2.0, max_relative = 1e-9);
}

#[test]
fn a_closed_gpu_is_opened_once_the_savings_add_up() {
    assert!(repays_opening(1.0, COLD));
    assert!(!repays_opening(0.01, COLD));
    assert!(repays_opening(0.01, 1.0));
    assert!(!repays_opening(0.0, 1.0));
}

#[test]
fn pairs_are_regrouped_only_if_they_are_known_to_be_few() {
    let work = |matches| Workload { matches, ..tiles(Filter::Products, 1e9).work };
    let repays = [Some(1e3), Some(1e9), None].map(|matches| repays_regrouping(&work(matches)));
    assert_eq!(repays, [true, false, false]);
}

#[test]
fn only_a_small_periodic_join_is_merged_with_its_images() {
    assert!(most_merged_queries(&tiles(Filter::PerQuery, 1e6).work) >= 10_000);
    assert_eq!(most_merged_queries(&tiles(Filter::PerQuery, 1e10).work), 0);
}
