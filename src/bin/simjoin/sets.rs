//! `simjoin sets`.

use crate::arguments::{SetJoin, TextForm, values};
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
    let SetJoin { output, delivery, run, k, measure, .. } = arguments;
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
    request.join(&Operands::read(files, run, &mut texts::sets)?, measure.at_least(least))
}

fn threshold(arguments: &SetJoin) -> Result<f64, String> {
    // A measure that takes a threshold above 1 is a count, and any other is a share.
    if arguments.measure.at_least(2.0).check().is_err() {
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
