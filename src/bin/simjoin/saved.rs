//! An index file in place of an input, and the notes that the command line keeps in it.

use std::path::PathBuf;

use serde_json::{Value, json};
use simjoin::{AnyItems, AnyMeasure, Index, Sets};

use crate::arguments::{Run, TextForm};
use crate::failure::{Failure, Outcome};
use crate::input::source::Source;
use crate::input::{Input, Rows, Selection};

/// A program's index holds its texts as they were given.
const AS_GIVEN: TextForm = TextForm {
    no_normalize: true,
    ignore_case: false,
    strip_punctuation: false,
    sort_tokens: false,
    qgrams: None,
};

pub fn notes(rows: &Rows, TextForm { no_normalize, ignore_case, qgrams, .. }: TextForm) -> String {
    let notes = json!({ "simjoin": {
        "rows": rows.to_json(),
        "no_normalize": no_normalize,
        "ignore_case": ignore_case,
        "qgrams": qgrams,
    }});
    notes.to_string()
}

pub struct Saved {
    pub index: Index<AnyMeasure>,
    /// In which it holds its texts.
    pub form: TextForm,
    has_notes: bool,
    file: PathBuf,
}

impl Saved {
    /// `asked` is what the flags say of texts.
    pub fn load(
        source: Source,
        selection: Selection,
        run: &Run,
        asked: TextForm,
    ) -> Outcome<(Input, Self)> {
        let (engine, file) = (run.engine()?, source.name.clone());
        selection.refuse("an index").map_err(|cause| source.failure(cause))?;
        let task = match source.size {
            Some(_) => engine.load_index::<AnyMeasure>(&file),
            None => engine.read_index::<AnyMeasure>(source.stream),
        };
        let index = task.wait().map_err(|cause| Failure::in_file(&file, cause))?;
        let notes: Value = serde_json::from_slice(index.metadata()).unwrap_or_default();
        let (notes, items) = (&notes["simjoin"], index.items().clone());
        let noted = TextForm {
            no_normalize: notes["no_normalize"] == true,
            ignore_case: notes["ignore_case"] == true,
            qgrams: notes["qgrams"].as_u64().and_then(|q| q.try_into().ok()),
            ..AS_GIVEN
        };
        let has_notes = !notes.is_null();
        let of_words = match &items {
            AnyItems::Strings(strings) => strings.form(),
            AnyItems::Sets(sets) => sets.form(),
            AnyItems::SparseVectors(vectors) => {
                vectors.tokenizer().map(Sets::form).unwrap_or_default()
            }
            _ => Default::default(),
        };
        let form = TextForm {
            strip_punctuation: of_words.strips_punctuation(),
            sort_tokens: of_words.sorts_tokens(),
            ..if has_notes { noted } else { AS_GIVEN }
        };
        let conflict = first_of([
            (asked.no_normalize && !form.no_normalize, "--no-normalize"),
            (asked.ignore_case && !form.ignore_case, "--ignore-case"),
            (asked.strip_punctuation && !form.strip_punctuation, "--strip-punctuation"),
            (asked.sort_tokens && !form.sort_tokens, "--sort-tokens"),
            (asked.qgrams.is_some() && asked.qgrams != form.qgrams, "this --qgrams"),
        ]);
        if let Some(flag) = conflict {
            let problem =
                format!("the index was saved without {flag}, and brings its own form of texts");
            return Err(Failure::in_file(&file, problem));
        }
        let rows = Rows::from_json(&file, &notes["rows"], items.len());
        let rows =
            rows.ok_or_else(|| Failure::in_file(&file, "the index's ids do not fit its items"))?;
        let input =
            Input { items: Box::new(move |_| Ok(items.clone())), is_shapeless: false, rows };
        Ok((input, Self { index, form, has_notes, file }))
    }

    pub fn check_measure(&self, asked: AnyMeasure) -> Outcome {
        let own = self.index.predicate().measure();
        if own.name() == asked.name() {
            return Ok(());
        }
        Err(Failure::in_file(
            &self.file,
            format!("the index file is for the measure {own}, not {asked}"),
        ))
    }

    /// Equal texts in different forms would not match.
    pub fn check_against(&self, other: &Self) -> Outcome {
        let (own, theirs, are_known) = (self.form, other.form, self.has_notes && other.has_notes);
        let difference = first_of([
            (own.ignore_case != theirs.ignore_case, "--ignore-case"),
            (own.strip_punctuation != theirs.strip_punctuation, "--strip-punctuation"),
            (own.sort_tokens != theirs.sort_tokens, "--sort-tokens"),
            (are_known && own.no_normalize != theirs.no_normalize, "--no-normalize"),
            (are_known && own.qgrams != theirs.qgrams, "--qgrams"),
        ]);
        difference.map_or(Ok(()), |flag| {
            Err(Failure::in_file(&self.file, format!("the two indexes differ in {flag}")))
        })
    }
}

fn first_of(flags: [(bool, &str); 5]) -> Option<&str> {
    flags.into_iter().find_map(|(applies, flag)| applies.then_some(flag))
}
