//! The flags that name a measure. Their values come from the library's registry.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use simjoin::{AnyMeasure, ItemKind, Measure, Predicate, SparseCosine};

use crate::failure::{Failure, Outcome};

/// The kinds of items that `--metric` chooses among.
pub const OF_METRICS: &[ItemKind] = &[ItemKind::Vectors, ItemKind::Bits];

/// The kinds of items that `sets` makes of tokens.
pub const OF_TOKENS: &[ItemKind] = &[ItemKind::Sets, ItemKind::SparseVectors];

/// Under `sets`, the prefix of `set-cosine` would say nothing, and sparse vectors are TF-IDF weights.
fn flag_value(measure: AnyMeasure) -> &'static str {
    match measure.name() {
        SparseCosine::NAME => "tfidf",
        name => name.trim_start_matches("set-"),
    }
}

fn measures_of(kinds: &'static [ItemKind]) -> impl Iterator<Item = AnyMeasure> {
    AnyMeasure::all().filter(move |measure| kinds.contains(&measure.item_kind()))
}

/// Parses the name of a measure that compares one of these `kinds`.
pub fn measure_of(kinds: &'static [ItemKind]) -> impl TypedValueParser<Value = AnyMeasure> {
    PossibleValuesParser::new(measures_of(kinds).map(flag_value)).try_map(move |name| {
        measures_of(kinds).find(|&measure| flag_value(measure) == name).ok_or("no such measure")
    })
}

/// Refuses `flag` unless `metric` can make the predicate that stands for it, and names those that can.
pub fn require(
    metric: AnyMeasure,
    flag: &str,
    predicate: impl Fn(AnyMeasure) -> Predicate<AnyMeasure>,
) -> Outcome {
    let can = |&measure: &AnyMeasure| predicate(measure).check().is_ok();
    if can(&metric) {
        return Ok(());
    }
    let names: Vec<_> = measures_of(OF_METRICS).filter(can).map(flag_value).collect();
    let subject = match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last} have", others.join(", ")),
        _ => format!("{} has", names.concat()),
    };
    Err(Failure::Usage(format!("only --metric {subject} a {flag}")))
}

/// Turns the library's refusal of a predicate into a usage error, before any file is read.
pub fn checked(predicate: Predicate<AnyMeasure>) -> Outcome<Predicate<AnyMeasure>> {
    predicate.check().map_err(|error| Failure::Usage(error.to_string()))?;
    Ok(predicate)
}
