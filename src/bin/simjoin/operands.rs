//! The two sides of a command, each from a data file or an index file, and the join between them.

use std::path::Path;

use simjoin::{AnyMeasure, Device, Engine, ErrorKind, Index, Join, Predicate};

use crate::arguments::{Run, TextForm};
use crate::failure::{Failure, Outcome};
use crate::input::source::{Format, Source, is_standard_input};
use crate::input::{Input, Items, Rows, Selection};
use crate::keys::SideKeys;
use crate::output::Destination;
use crate::saved::{self, Saved};

/// What a command's sides are, before they are read.
pub struct Files<'f> {
    pub left: &'f Path,
    pub right: Option<&'f Path>,
    pub selections: [Selection<'f>; 2],
    pub form: TextForm,
    /// An index file has to be for this measure.
    pub measure: AnyMeasure,
}

/// Reads a data file. It gets the form of texts, and the other side if that is an index.
pub type Read<'r> = dyn FnMut(Source, Selection, (TextForm, Option<Items>)) -> Outcome<Input> + 'r;

pub struct Operands {
    /// `None` in a self-join.
    queries: Option<Input>,
    searched: Input,
    /// Of the queries and of the searched items, if they came so.
    query_index: Option<Index<AnyMeasure>>,
    index: Option<Index<AnyMeasure>>,
    form: TextForm,
    keys: Option<SideKeys>,
}

impl Operands {
    pub fn read(files: Files, run: &Run, read: &mut Read) -> Outcome<Self> {
        if is_standard_input(files.left) && files.right.is_some_and(is_standard_input) {
            return Err(Failure::Usage("only one side can come from standard input".into()));
        }
        let [key_count, right_key_count] = files.selections.map(|it| it.key_columns.len());
        if key_count != right_key_count {
            return Err(Failure::Usage("--by and --right-by need equally many columns".into()));
        }
        let (left, right) = (Source::open(files.left)?, files.right.map(Source::open).transpose()?);
        let [of_left, of_right] = files.selections;
        let mut side = |source: Source, selection, other: &Option<Saved>| match source.format {
            Format::Index => {
                let (input, saved) = Saved::load(source, selection, run, files.form)?;
                saved.check_measure(files.measure)?;
                other.iter().try_for_each(|other| saved.check_against(other))?;
                Outcome::Ok((input, Some(saved)))
            }
            _ => {
                let form = other.as_ref().map_or(files.form, |other| other.form);
                let items = other.as_ref().map(|other| other.index.items().clone());
                Ok((read(source, selection, (form, items))?, None))
            }
        };
        // An index comes first, since it sets the form of the other side's texts.
        let (queries, searched) = match right {
            None => (None, side(left, of_left, &None)?),
            Some(right) if left.format == Format::Index => {
                let queries = side(left, of_left, &None)?;
                let searched = side(right, of_right, &queries.1)?;
                (Some(queries), searched)
            }
            Some(right) => {
                let searched = side(right, of_right, &None)?;
                (Some(side(left, of_left, &searched.1)?), searched)
            }
        };
        let ((queries, saved_queries), (searched, saved)) = (queries.unzip(), searched);
        let form = saved.as_ref().map_or(files.form, |saved| saved.form);
        let [query_index, index] = [saved_queries.flatten(), saved].map(|it| Some(it?.index));
        let mut operands = Self { queries, searched, query_index, index, form, keys: None };
        // Bad input is reported before the slow opening of a GPU.
        let (queries, searched) = operands.items()?;
        let inputs =
            operands.queries.iter_mut().zip(queries).chain([(&mut operands.searched, searched)]);
        inputs.for_each(|(input, items)| input.rows.len = input.rows.len.max(items.len()));
        if let Some(name) = of_left.unknown_kept(operands.rows()) {
            let problem = match of_left.keeps_all() {
                true => "no input has columns for --keep".into(),
                false => format!("no input has a column called `{name}` for --keep"),
            };
            return Err(Failure::Error(problem));
        }
        let of_queries = operands.queries.as_ref().map(|queries| &queries.rows);
        operands.keys = (key_count > 0)
            .then(|| SideKeys::new(of_queries, &operands.searched.rows))
            .transpose()?;
        operands.queries.iter().chain([&operands.searched]).for_each(|it| it.rows.print_warnings());
        Ok(operands)
    }

    /// Those that the sides were saved with, if they came from index files.
    pub fn saved_predicates(&self) -> impl Iterator<Item = &Predicate<AnyMeasure>> {
        self.query_index.iter().chain(&self.index).map(Index::predicate)
    }

    /// Of the left side and the right.
    pub fn rows(&self) -> [&Rows; 2] {
        [&self.queries.as_ref().unwrap_or(&self.searched).rows, &self.searched.rows]
    }

    fn items(&self) -> Outcome<(Option<Items>, Items)> {
        let of =
            |input: &Input, other| (input.items)(other).map_err(|error| input.rows.refusal(&error));
        let searched = of(&self.searched, None)?;
        let Some(queries) = &self.queries else { return Ok((None, searched)) };
        let queries = of(queries, Some(&searched))?;
        let searched =
            if self.searched.is_shapeless { of(&self.searched, Some(&queries))? } else { searched };
        Ok((Some(queries), searched))
    }

    pub fn join(
        &self,
        engine: &Engine,
        predicate: Predicate<AnyMeasure>,
    ) -> Outcome<Join<'static>> {
        let join = match (self.items()?, &self.index) {
            ((Some(queries), _), Some(index)) => index.with_predicate(predicate).join(&queries),
            ((None, _), Some(index)) => index.with_predicate(predicate).self_join(),
            ((Some(queries), searched), None) => engine.join(&queries, &searched, predicate),
            ((None, searched), None) => engine.self_join(&searched, predicate),
        };
        Ok(self.keys.iter().fold(join, |join, keys| keys.divide(join)))
    }

    pub fn save(&self, path: &Path, predicate: Predicate<AnyMeasure>, run: &Run) -> Outcome {
        let index = match &self.index {
            Some(index) => index.with_predicate(predicate),
            None => run.engine()?.index(&self.items()?.1, predicate).wait()?,
        };
        run.tuned(index.self_join()).prepare().wait()?;
        let index = index.with_metadata(saved::notes(&self.searched.rows, self.form));
        // `Index::save` would write a draft of its own, which a signal would leave behind.
        let mut destination = Destination::open(Some(path))?;
        index.write_to(destination.writer()).map_err(|error| match error.kind() {
            ErrorKind::Io => Failure::in_file(path, error),
            _ => error.into(),
        })?;
        destination.finish()
    }

    /// Gives a join's error about a row the file and the line of that row.
    pub fn explain(&self, failure: Failure, predicate: Predicate<AnyMeasure>) -> Failure {
        let Failure::InRow(error) = failure else { return failure };
        let recurs = |searched: Items| {
            let engine = Engine::builder().device(Device::Cpu).build();
            let outcome = engine.and_then(|engine| engine.index(&searched, predicate).wait());
            outcome.is_err_and(|again| again.to_string() == error.to_string())
        };
        let is_right =
            self.queries.is_some() && self.items().is_ok_and(|(_, searched)| recurs(searched));
        self.rows()[usize::from(is_right)].refusal(&error)
    }
}
