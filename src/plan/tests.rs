//! The planner's choices, on strategies whose work is given.

use std::sync::Arc;

use super::choice::{choose, choose_on_gpu, gpu_pays, most_merged_queries, repays_regrouping};
use super::rates::{GpuProfile, Rates};
use crate::base::algorithm::Algorithm;
use crate::base::tuning::{Filter, Overrides};
use crate::candidates::{Strategy, Workload};

const GPU: GpuProfile =
    GpuProfile { threads: 16, has_matrices: true, has_byte_products: true, most_bytes: 1 << 30 };

fn tiles(filter: Filter, candidates: f64) -> Strategy {
    Strategy {
        algorithm: Algorithm::NestedLoop,
        filter,
        matrix_kernel: None,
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

fn filter_on(gpu: GpuProfile, strategies: &[Strategy]) -> Option<Filter> {
    choose_on_gpu(strategies, &Overrides::default(), gpu).map(|choice| choice.strategy.filter)
}

fn seconds(strategy: Strategy, rates: Rates) -> f64 {
    choose(&[strategy], &Overrides::default(), rates).unwrap().seconds
}

#[test]
fn the_cheapest_strategy_wins_in_any_order() {
    let mut strategies = [1e12, 1e9, 1e10].map(|candidates| tiles(Filter::Products, candidates));
    for rates in [Rates::cpu(4), Rates::gpu(GPU), Rates::cpu(64)] {
        let choice = choose(&strategies, &Overrides::default(), rates).unwrap();
        assert_eq!(choice.strategy.work.candidates, 1e9);
        strategies.rotate_left(1);
    }
}

#[test]
fn matrix_units_need_a_device_that_has_them_and_a_join_that_repays_their_kernel() {
    let both = |candidates| [Filter::Products, Filter::Matrices].map(|it| tiles(it, candidates));
    let without = GpuProfile { has_matrices: false, ..GPU };
    assert_eq!(filter_on(GPU, &both(1e12)), Some(Filter::Matrices));
    assert_eq!(filter_on(GPU, &both(1e6)), Some(Filter::Products));
    assert_eq!(filter_on(without, &both(1e12)), Some(Filter::Products));
    assert_eq!(filter_on(without, &both(1e12)[1..]), None);
}

#[test]
fn bytes_need_their_instruction_and_few_survivors_unless_nothing_else_is_offered() {
    let both = |survivors| {
        let mut both = [Filter::Products, Filter::Bytes].map(|it| tiles(it, 1e12));
        both[1].work.survivors = survivors;
        both
    };
    let without = GpuProfile { has_byte_products: false, ..GPU };
    assert_eq!(filter_on(GPU, &both(1e8)), Some(Filter::Bytes));
    assert_eq!(filter_on(GPU, &both(1e10)), Some(Filter::Products));
    assert_eq!(filter_on(without, &both(0.0)), Some(Filter::Products));
    assert_eq!(filter_on(without, &both(0.0)[1..]), Some(Filter::Bytes));
}

#[test]
fn the_cpu_reads_a_sketch_for_matrix_units_only_if_an_index_has_built_it() {
    let on_cpu = |is_built| {
        let strategy = Strategy { is_built, ..tiles(Filter::Matrices, 1e9) };
        choose(&[strategy], &Overrides::default(), Rates::cpu(4)).is_some()
    };
    assert_eq!([false, true].map(on_cpu), [false, true]);
}

#[test]
fn a_strategy_that_a_device_cannot_bind_is_passed_over() {
    let large = Strategy { least_bytes: GPU.most_bytes + 1, ..tiles(Filter::Products, 1e6) };
    let strategies = [large, tiles(Filter::Differences, 1e12)];
    assert_eq!(filter_on(GPU, &strategies), Some(Filter::Differences));
    assert_eq!(filter_on(GPU, &strategies[..1]), None);
}

#[test]
fn the_cpu_wins_small_joins_and_a_gpu_large_ones() {
    for (candidates, gpu_wins) in [(1e4, false), (1e11, true)] {
        let on = |rates| seconds(tiles(Filter::Products, candidates), rates);
        assert_eq!(on(Rates::gpu(GPU)) < on(Rates::cpu(16)), gpu_wins);
    }
}

#[test]
fn queries_that_a_gpu_leaves_unsettled_cost_the_cpus_time_too() {
    let mut strategy = tiles(Filter::Products, 1e11);
    let (settled, on_cpu) =
        (seconds(strategy.clone(), Rates::gpu(GPU)), seconds(strategy.clone(), Rates::cpu(16)));
    strategy.work.unsettled_share = 0.5;
    approx::assert_relative_eq!(
        seconds(strategy, Rates::gpu(GPU)),
        settled + on_cpu / 2.0,
        max_relative = 1e-9
    );
}

#[test]
fn a_closed_gpu_is_opened_once_the_savings_add_up() {
    assert!(gpu_pays(0.01, true, 0.0));
    assert!(!gpu_pays(0.01, false, 0.0));
    assert!(gpu_pays(0.01, false, 1.0));
    assert!(!gpu_pays(-0.01, true, 1.0));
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
