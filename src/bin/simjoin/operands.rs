//! The two sides of a command, each from a data file or an index file, and the join between them.

use std::path::Path;

use serde_json::{Value, json};
use simjoin::{Device, Engine, Index, Join, Measure, Predicate};

use crate::arguments::{Run, TextForm};
use crate::failure::{Failure, Outcome};
use crate::input::source::{Format, Source, is_standard_input};
use crate::input::{Input, Rows, Selection};

pub type Items<M> = <M as Measure>::Items<'static>;

/// What the command needs to know of each kind of items.
pub trait Counted {
    fn count(&self) -> usize;
}

macro_rules! counted {
    ($($items:ident)*) => {$(
        impl Counted for simjoin::$items<'_> {
            fn count(&self) -> usize {
                self.len()
            }
        }
    )*};
}

counted!(Vectors Strings Bits Sets);

/// What a command's sides are, before they are read.
pub struct Files<'f> {
    pub left: &'f Path,
    pub right: Option<&'f Path>,
    pub selections: [Selection<'f>; 2],
    pub form: TextForm,
}

/// Reads a data file. It gets the form of texts, and the other side if that is an index.
pub type Read<'r, M> =
    dyn FnMut(Source, Selection, (TextForm, Option<Items<M>>)) -> Outcome<Input<Items<M>>> + 'r;

pub struct Operands<M: Measure> {
    /// `None` in a self-join.
    queries: Option<Input<Items<M>>>,
    searched: Input<Items<M>>,
    /// Of the searched items, if they came so.
    index: Option<Index<M>>,
    form: TextForm,
}

impl<M: Measure> Operands<M>
where
    Items<M>: Counted,
{
    pub fn read(files: Files, run: &Run, read: &mut Read<M>) -> Outcome<Self> {
        if is_standard_input(files.left) && files.right.is_some_and(is_standard_input) {
            return Err(Failure::Usage("only one side can come from standard input".into()));
        }
        let (left, right) = (Source::open(files.left)?, files.right.map(Source::open).transpose()?);
        let (mut form, [of_left, of_right]) = (files.form, files.selections);
        let mut side = |source: Source, selection, other: Option<&Index<M>>| match source.format {
            Format::Index => load(source, selection, run, &mut form).map(|(a, b)| (a, Some(b))),
            _ => Ok((read(source, selection, (form, other.map(|it| it.items().clone())))?, None)),
        };
        // An index comes first, since it sets the form of the other side's texts.
        let (queries, (searched, index)) = match right {
            None => (None, side(left, of_left, None)?),
            Some(right) if left.format == Format::Index => {
                let (queries, index) = side(left, of_left, None)?;
                (Some(queries), side(right, of_right, index.as_ref())?)
            }
            Some(right) => {
                let searched = side(right, of_right, None)?;
                (Some(side(left, of_left, searched.1.as_ref())?.0), searched)
            }
        };
        let mut operands = Self { queries, searched, index, form };
        // Bad input is reported before the slow opening of a GPU.
        let (queries, searched) = operands.items()?;
        let inputs =
            operands.queries.iter_mut().zip(queries).chain([(&mut operands.searched, searched)]);
        inputs.for_each(|(input, items)| input.rows.len = input.rows.len.max(items.count()));
        Ok(operands)
    }

    /// The one that the searched items were saved with, if they came from an index file.
    pub fn saved_predicate(&self) -> Option<&Predicate<M>> {
        self.index.as_ref().map(Index::predicate)
    }

    /// Of the left side and the right.
    pub fn rows(&self) -> [&Rows; 2] {
        [&self.queries.as_ref().unwrap_or(&self.searched).rows, &self.searched.rows]
    }

    fn items(&self) -> Outcome<(Option<Items<M>>, Items<M>)> {
        let of = |input: &Input<Items<M>>, other| {
            (input.items)(other).map_err(|error| input.rows.refusal(&error))
        };
        let searched = of(&self.searched, None)?;
        let Some(queries) = &self.queries else { return Ok((None, searched)) };
        let queries = of(queries, Some(&searched))?;
        let searched =
            if self.searched.is_shapeless { of(&self.searched, Some(&queries))? } else { searched };
        Ok((Some(queries), searched))
    }

    pub fn join(&self, engine: &Engine, predicate: Predicate<M>) -> Outcome<Join<'static>> {
        Ok(match (self.items()?, &self.index) {
            ((Some(queries), _), Some(index)) => index.with_predicate(predicate).join(&queries),
            ((None, _), Some(index)) => index.with_predicate(predicate).self_join(),
            ((Some(queries), searched), None) => engine.join(&queries, &searched, predicate),
            ((None, searched), None) => engine.self_join(&searched, predicate),
        })
    }

    pub fn save(&self, path: &Path, predicate: Predicate<M>, run: &Run) -> Outcome {
        let index = match &self.index {
            Some(index) => index.with_predicate(predicate),
            None => run.engine()?.index(&self.items()?.1, predicate).wait()?,
        };
        run.tuned(index.self_join()).prepare().wait()?;
        let TextForm { no_normalize, ignore_case, qgrams } = self.form;
        let notes = json!({ "simjoin": {
            "rows": self.searched.rows.to_json(),
            "no_normalize": no_normalize,
            "ignore_case": ignore_case,
            "qgrams": qgrams,
        }});
        Ok(index.with_metadata(notes.to_string().into_bytes()).save(path)?)
    }

    /// Gives a join's error about a row the file and the line of that row.
    pub fn explain(&self, failure: Failure, predicate: Predicate<M>) -> Failure {
        let Failure::InRow(error) = failure else { return failure };
        let recurs = |searched: Items<M>| {
            let engine = Engine::builder().device(Device::Cpu).build();
            let outcome = engine.and_then(|engine| engine.index(&searched, predicate).wait());
            outcome.is_err_and(|again| again.to_string() == error.to_string())
        };
        let is_right =
            self.queries.is_some() && self.items().is_ok_and(|(_, searched)| recurs(searched));
        self.rows()[usize::from(is_right)].refusal(&error)
    }
}

/// `form` becomes that in which the index holds its texts.
fn load<M: Measure>(
    source: Source,
    selection: Selection,
    run: &Run,
    form: &mut TextForm,
) -> Outcome<(Input<Items<M>>, Index<M>)>
where
    Items<M>: Counted,
{
    let (engine, name) = (run.engine()?, source.name.clone());
    selection.refuse("an index").map_err(|cause| source.failure(cause))?;
    let task = match source.size {
        Some(_) => engine.load_index::<M>(&name),
        None => engine.read_index::<M>(source.stream),
    };
    let index = task.wait().map_err(|cause| Failure::in_file(&name, cause))?;
    let notes: Value = serde_json::from_slice(index.metadata()).unwrap_or_default();
    let notes = &notes["simjoin"];
    if !notes.is_null() {
        let saved = TextForm {
            no_normalize: notes["no_normalize"] == true,
            ignore_case: notes["ignore_case"] == true,
            qgrams: notes["qgrams"].as_u64().and_then(|q| q.try_into().ok()),
        };
        let conflicts = [
            (form.no_normalize && !saved.no_normalize, "--no-normalize"),
            (form.ignore_case && !saved.ignore_case, "--ignore-case"),
            (form.qgrams.is_some() && form.qgrams != saved.qgrams, "this --qgrams"),
        ];
        if let Some((_, flag)) = conflicts.into_iter().find(|&(conflicts, _)| conflicts) {
            return Err(Failure::in_file(&name, format!("the index was saved without {flag}")));
        }
        *form = saved;
    }
    let items = index.items().clone();
    let rows = Rows::from_json(&name, &notes["rows"], items.count());
    let rows =
        rows.ok_or_else(|| Failure::in_file(&name, "the index's ids do not fit its items"))?;
    Ok((Input { items: Box::new(move |_| Ok(items.clone())), is_shapeless: false, rows }, index))
}
