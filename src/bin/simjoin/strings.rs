//! `simjoin strings`.

use simjoin::{Levenshtein, Strings};

use crate::arguments::StringJoin;
use crate::failure::Outcome;
use crate::input::lines::{Lines, TextFile};
use crate::joining::Request;

pub fn run(arguments: &StringJoin) -> Outcome {
    let (left_file, right_file) = (
        TextFile::read(&arguments.left)?,
        arguments.right.as_deref().map(TextFile::read).transpose()?,
    );
    let (left, right) = (left_file.lines()?, right_file.as_ref().map(TextFile::lines).transpose()?);
    let request = Request {
        output: &arguments.output,
        run: &arguments.run,
        k: arguments.k,
        calibrate: false,
        is_similarity: arguments.min_similarity.is_some(),
        labels: [left.labels(), right.as_ref().unwrap_or(&left).labels()],
    };
    let predicate = match arguments.min_similarity {
        Some(least) => Levenshtein.at_least(least),
        None => Levenshtein.within(arguments.max_distance.unwrap_or(u32::MAX)),
    };
    request.join(predicate, || Ok((strings(&left)?, right.as_ref().map(strings).transpose()?)))
}

fn strings<'l>(lines: &'l Lines) -> Outcome<Strings<'l>> {
    Strings::new(&lines.texts).map_err(|error| lines.refusal(&error))
}
