//! `simjoin strings`.

use crate::arguments::StringJoin;
use crate::arguments::measures::checked;
use crate::failure::Outcome;
use crate::input::{Selection, texts};
use crate::joining::{Request, Wanted};
use crate::operands::{Files, Operands};

pub fn run(arguments: &StringJoin) -> Outcome {
    let StringJoin { output, delivery, run, k, min_similarity, measure, .. } = arguments;
    output.check(arguments.right.is_some(), k.is_some())?;
    let has_distance = measure.within(0.0).check().is_ok();
    let predicate = checked(match (min_similarity, arguments.max_distance, k) {
        (Some(least), ..) => measure.at_least(*least),
        (None, None, Some(k)) if !has_distance => measure.most_similar(*k),
        (None, most, _) => measure.within(most.map_or(f64::INFINITY, f64::from)),
    })?;
    let files = Files {
        left: &arguments.left,
        right: arguments.right.as_deref(),
        selections: Selection::of_sides(&arguments.tables, None),
        form: arguments.form,
        measure: *measure,
    };
    let operands = Operands::read(files, run, &mut |source, selection, (form, _)| {
        texts::strings(source, selection, form)
    })?;
    let (wanted, is_similarity) = (Wanted::Pairs(output), predicate.is_similarity());
    Request { wanted, delivery, run, k: *k, is_similarity }.join(&operands, predicate)
}
