//! `simjoin strings`.

use simjoin::Levenshtein;

use crate::arguments::StringJoin;
use crate::failure::Outcome;
use crate::input::{Selection, texts};
use crate::joining::{Request, Wanted};
use crate::operands::{Files, Operands};

pub fn run(arguments: &StringJoin) -> Outcome {
    let StringJoin { output, delivery, run, k, min_similarity, .. } = arguments;
    output.check(arguments.right.is_some(), k.is_some())?;
    let files = Files {
        left: &arguments.left,
        right: arguments.right.as_deref(),
        selections: Selection::of_sides(&arguments.tables, None),
        form: arguments.form,
    };
    let operands = Operands::read(files, run, &mut |source, selection, (form, _)| {
        texts::strings(source, selection, form)
    })?;
    let predicate = match min_similarity {
        Some(least) => Levenshtein.at_least(*least),
        None => Levenshtein.within(arguments.max_distance.unwrap_or(u32::MAX)),
    };
    let (wanted, is_similarity) = (Wanted::Pairs(output), min_similarity.is_some());
    Request { wanted, delivery, run, k: *k, is_similarity }.join(&operands, predicate)
}
