//! `simjoin sets`.

use std::path::Path;

use simjoin::{Dice, Jaccard, Overlap, SetCosine, Sets};

use crate::arguments::{self, SetJoin, SetMeasure};
use crate::failure::{Failure, Outcome};
use crate::input::lines::TextFile;
use crate::joining::Request;
use crate::output::Labels;

pub fn run(arguments: &SetJoin) -> Outcome {
    let least = threshold(arguments).map_err(|cause| {
        Failure::Usage(format!(
            "invalid value '{}' for '--threshold': {cause}",
            arguments.threshold
        ))
    })?;
    let read = |path| read(path, arguments.qgrams);
    let (left, right) = (read(&arguments.left)?, arguments.right.as_deref().map(read).transpose()?);
    let labels = [&left, right.as_ref().unwrap_or(&left)]
        .map(|(_, numbers)| Labels::of_lines(numbers.as_deref()));
    let (output, run, k) = (&arguments.output, &arguments.run, arguments.k);
    let request = Request { output, run, k, calibrate: false, is_similarity: true, labels };
    let sides = || Ok((left.0.clone(), right.as_ref().map(|(sets, _)| sets.clone())));
    match arguments.measure {
        SetMeasure::Jaccard => request.join(Jaccard.at_least(least), sides),
        SetMeasure::Cosine => request.join(SetCosine.at_least(least), sides),
        SetMeasure::Dice => request.join(Dice.at_least(least), sides),
        SetMeasure::Overlap => request.join(Overlap.at_least(least as u32), sides),
    }
}

fn threshold(arguments: &SetJoin) -> Result<f64, String> {
    if !matches!(arguments.measure, SetMeasure::Overlap) {
        return arguments::share(&arguments.threshold);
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

/// With the lines' numbers, if any is blank.
fn read(path: &Path, qgrams: Option<u32>) -> Outcome<(Sets<'static>, Option<Vec<u32>>)> {
    let file = TextFile::read(path)?;
    let lines = file.lines()?;
    let sets = match qgrams {
        Some(q) => Sets::qgrams(&lines.texts, q as usize),
        None => Sets::words(&lines.texts),
    };
    Ok((sets.map_err(|error| lines.refusal(&error))?, lines.numbers))
}
