//! `simjoin sets`.

use simjoin::{AnyMeasure, ItemKind};

use crate::arguments::{SetJoin, TextForm, values};
use crate::failure::{Failure, Outcome};
use crate::input::{Selection, texts};
use crate::joining::{Request, Wanted};
use crate::operands::{Files, Operands};

pub fn run(arguments: &SetJoin) -> Outcome {
    let SetJoin { output, delivery, run, k, measure, min_similarity, .. } = arguments;
    let flags = [("--min-similarity", min_similarity), ("--threshold", &arguments.threshold)];
    let predicate = match flags.into_iter().find_map(|(flag, value)| Some((flag, value.as_ref()?)))
    {
        Some((flag, least)) => measure.at_least(threshold(least, *measure).map_err(|cause| {
            Failure::Usage(format!("invalid value '{least}' for '{flag}': {cause}"))
        })?),
        None => measure.most_similar(k.expect("without a threshold, -k is required")),
    };
    output.check(arguments.right.is_some(), k.is_some())?;
    let files = Files {
        left: &arguments.left,
        right: arguments.right.as_deref(),
        selections: Selection::of_sides(&arguments.tables, None),
        form: TextForm { qgrams: arguments.qgrams, ..arguments.form },
        measure: *measure,
    };
    let request =
        Request { wanted: Wanted::Pairs(output), delivery, run, k: *k, is_similarity: true };
    let is_weighted = measure.item_kind() == ItemKind::SparseVectors;
    let read = if is_weighted { texts::tfidf } else { texts::sets };
    request.join(&Operands::read(files, run, &mut { read })?, predicate)
}

fn threshold(least: &str, measure: AnyMeasure) -> Result<f64, String> {
    // A measure that takes a threshold above 1 is a count, and any other is a share.
    if measure.at_least(2.0).check().is_err() {
        return values::share(least);
    }
    let count = least.parse().ok().filter(|&count: &f64| count >= 1.0 && count.fract() == 0.0);
    count.ok_or(
        "an overlap is a whole number of tokens, 1 or more, since every pair shares at least 0"
            .into(),
    )
}
