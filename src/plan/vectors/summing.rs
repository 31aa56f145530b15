//! Who takes the definition's sums for the nearest that a GPU's tiles find: the host, or that GPU.

use super::inputs::Inputs;
use crate::base::tuning::{Filter, Tuning};
use crate::candidates::vectors::nearest::device_sums::term_on_device;
use crate::candidates::vectors::nearest::term::Term;
use crate::candidates::{Strategy, Sums, Workload};
use crate::data::vectors::input::{Points, Sides};

/// Lists each of the tiled `strategies` both ways, if a GPU can take the sums and `tuning` leaves that open.
pub fn offer(
    strategies: Vec<Strategy>,
    inputs: &Inputs,
    k: usize,
    tuning: &Tuning,
) -> Vec<Strategy> {
    let Some(term) = possible_term(inputs) else { return strategies };
    let (left, right) = inputs.points();
    let values_of = |side: Points| f64::from(side.len()) * side.dimensions() as f64;
    let sums = |are_on_gpu| Sums {
        pairs: f64::from(left.unwrap_or(right).len()) * k as f64,
        terms_a_pair: right.dimensions() as f64,
        are_of_products: term == Term::Product,
        values: left.map_or(0.0, values_of) + values_of(right),
        are_on_gpu,
    };
    let ways = tuning.sums_on_gpu.map_or(vec![false, true], |forced| vec![forced]);
    let each_way = |strategy: Strategy| {
        if strategy.filter == Filter::PerQuery {
            return vec![strategy];
        }
        let work = |&are_on_gpu| Workload { sums: Some(sums(are_on_gpu)), ..strategy.work };
        ways.iter().map(work).map(|work| Strategy { work, ..strategy.clone() }).collect()
    };
    strategies.into_iter().flat_map(each_way).collect()
}

/// The term of the sums that a GPU takes under `strategy`, if it takes any.
pub fn chosen_term(strategy: &Strategy, inputs: &Inputs) -> Option<Term> {
    strategy.work.sums.filter(|sums| sums.are_on_gpu).and_then(|_| possible_term(inputs))
}

fn possible_term(inputs: &Inputs) -> Option<Term> {
    let (left, right) = inputs.points();
    match [left.unwrap_or(right), right] {
        [Points::Host(left), Points::Host(right)] => {
            term_on_device(inputs.criterion, [&left, &right])
        }
        _ => None,
    }
}
