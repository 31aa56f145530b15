//! `simjoin sets`.

use simjoin::{Dice, Jaccard, Measure, Overlap, Predicate, SetCosine, Sets};

use crate::arguments::{SetJoin, SetMeasure, TextForm, values};
use crate::failure::{Failure, Outcome};
use crate::input::{Selection, texts};
use crate::joining::{Request, Wanted};
use crate::operands::{Files, Operands};

pub fn run(arguments: &SetJoin) -> Outcome {
    let least = threshold(arguments).map_err(|cause| {
        Failure::Usage(format!(
            "invalid value '{}' for '--threshold': {cause}",
            arguments.threshold
        ))
    })?;
    match arguments.measure {
        SetMeasure::Jaccard => join(arguments, Jaccard.at_least(least)),
        SetMeasure::Cosine => join(arguments, SetCosine.at_least(least)),
        SetMeasure::Dice => join(arguments, Dice.at_least(least)),
        SetMeasure::Overlap => join(arguments, Overlap.at_least(least as u32)),
    }
}

fn join<M: Measure<Items<'static> = Sets<'static>>>(
    arguments: &SetJoin,
    predicate: Predicate<M>,
) -> Outcome {
    let SetJoin { output, delivery, run, k, .. } = arguments;
    output.check(arguments.right.is_some(), k.is_some())?;
    let files = Files {
        left: &arguments.left,
        right: arguments.right.as_deref(),
        selections: Selection::of_sides(&arguments.tables, None),
        form: TextForm { qgrams: arguments.qgrams, ..arguments.form },
    };
    let request =
        Request { wanted: Wanted::Pairs(output), delivery, run, k: *k, is_similarity: true };
    request.join(&Operands::read(files, run, &mut texts::sets)?, predicate)
}

fn threshold(arguments: &SetJoin) -> Result<f64, String> {
    if !matches!(arguments.measure, SetMeasure::Overlap) {
        return values::share(&arguments.threshold);
    }
    let count = arguments
        .threshold
        .parse()
        .ok()
        .filter(|&count: &f64| count >= 1.0 && count.fract() == 0.0);
    count.ok_or(
        "an overlap is a whole number of tokens, 1 or more, since every pair shares at least 0"
            .into(),
    )
}
