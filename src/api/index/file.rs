//! Saving and loading an index. `docs/index-files.md` specifies the format.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::marker::PhantomData;
use std::path::Path;

use super::Index;
use super::query::{Built, Indexed};
use crate::api::engine::Engine;
use crate::api::join::task::Task;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::stored::{Reader, Writer, damaged};
use crate::base::whole_file::replace;
use crate::candidates::packed::Structures;
use crate::data::bits::Bits;
use crate::data::items::{AnyItems, ItemKind};
use crate::data::sets::items::Sets;
use crate::data::sparse::SparseVectors;
use crate::data::strings::items::Strings;
use crate::measures::any::AnyMeasure;
use crate::measures::common::definition::Comparison;
use crate::measures::common::rule::Rule;
use crate::measures::common::typed::{Measure, Predicate};
use crate::plan::vectors::index::VectorIndex;

impl<M: Measure> Index<M> {
    /// Writes the items, the predicate, the metadata, and any List of Clusters or SSS that was
    /// [built](crate::Join::prepare). The file appears whole or not at all, and opens on any engine
    /// of this or a later release.
    ///
    /// ```
    /// use simjoin::{Algorithm, Engine, Levenshtein, Strings};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("words.sjx");
    /// let (engine, words) = (Engine::new(), Strings::new(&["receive", "relieve", "recipe"])?);
    /// let index = engine.index(&words, Levenshtein.within(1)).wait()?;
    /// index.self_join().algorithm(Algorithm::Lc).prepare().wait()?;
    /// index.save(&path)?;
    ///
    /// let loaded = engine.load_index::<Levenshtein>(&path).wait()?;
    /// let typed = Strings::new(&["recipee"])?;
    /// assert_eq!(loaded.join(&typed).algorithm(Algorithm::Lc).neighbors().wait()?.row(0), [2]);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the predicate is invalid, or the file cannot be written. A former file then stays as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, body) = (path.as_ref(), self.body()?);
        replace(path, |file| body.finish(file)).map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot write {}: {cause}", path.display()))
        })
    }

    /// Writes the bytes of the file that [`save`](Self::save) would.
    ///
    /// # Errors
    /// If the predicate is invalid, or `out` fails.
    pub fn write_to(&self, mut out: impl Write) -> Result<()> {
        let failed = |cause| Error::new(ErrorKind::Io, format!("cannot write the index: {cause}"));
        self.body()?.finish(&mut out).map_err(failed)
    }

    fn body(&self) -> Result<Writer<'_>> {
        // A file whose predicate is refused would never open.
        self.check()?;
        let mut writer = Writer::default();
        let (rule, Indexed { items, built, .. }) = (&self.predicate.rule, &self.indexed);
        writer.array(rule.definition.name.as_bytes());
        writer.number(rule.k.unwrap_or(0) as u64);
        writer.array(&self.metadata);
        rule.write(&mut writer);
        match (built, &rule.definition.comparison) {
            (Built::Vectors(index), Comparison::Geometry(geometry)) => {
                index.write(&rule.condition(*geometry), &mut writer);
            }
            (Built::Vectors(_), _) => unreachable!("the check has compared the measures"),
            (Built::Packed(index), _) => {
                items.packed_rows()?.write(&mut writer)?;
                if has_structures(items.kind()) {
                    index.layouts.structures.write(&mut writer);
                }
            }
        }
        Ok(writer)
    }

    fn check(&self) -> Result<()> {
        let survey =
            || self.own_query().survey(&Default::default(), None, &Default::default()).map(drop);
        self.engine.0.workers.run(survey)
    }

    fn read(engine: Engine, source: &mut dyn Read, size: Option<u64>) -> Result<Self> {
        let mut reader = Reader::new(source, size)?;
        let outcome =
            Self::read_body(engine, &mut reader).and_then(|index| index.check().map(|()| index));
        reader.finish(outcome.map_err(|error| match error.kind() {
            ErrorKind::InvalidOption => damaged(error),
            _ => error,
        }))
    }

    fn read_body(engine: Engine, reader: &mut Reader) -> Result<Self> {
        let name = reader.array::<u8>()?;
        let name = String::from_utf8_lossy(&name[..name.len().min(40)]);
        let invalid = |problem: String| {
            Error::new(
                ErrorKind::InvalidFile,
                format!("the index file is for the measure {name}, {problem}"),
            )
        };
        if ![&name, AnyMeasure::NAME].contains(&M::NAME) {
            return Err(invalid(format!("not {}", M::NAME)));
        }
        let measure = name
            .parse()
            .map_err(|_| invalid("which this release lacks; upgrade simjoin".into()))?;
        let k = Some(reader.number()?.try_into().unwrap_or(usize::MAX)).filter(|&k| k > 0);
        let metadata = reader.array::<u8>()?.into();
        let rule = Rule::read(reader, measure, k)?;
        let indexed = read_items(reader, &rule)?;
        Ok(Self { engine, indexed, predicate: Predicate::of(rule), metadata, family: PhantomData })
    }
}

/// No List of Clusters or SSS serves sets or sparse vectors, so their files have no place for those.
fn has_structures(kind: ItemKind) -> bool {
    ![ItemKind::Sets, ItemKind::SparseVectors].contains(&kind)
}

fn read_items(reader: &mut Reader, rule: &Rule) -> Result<Indexed> {
    if let Comparison::Geometry(geometry) = rule.definition.comparison {
        let index = VectorIndex::read(reader, &rule.condition(geometry), rule.k)?;
        return Ok(Indexed::of_vectors(index, rule));
    }
    let items: AnyItems = match rule.definition.items {
        ItemKind::Strings => Strings::read(reader)?.into(),
        ItemKind::Bits => Bits::read(reader)?.into(),
        ItemKind::Sets => Sets::read(reader)?.into(),
        ItemKind::SparseVectors => SparseVectors::read(reader)?.into(),
        ItemKind::Vectors => unreachable!("a measure on vectors has a geometry"),
    };
    let structures = match has_structures(items.kind()) {
        true => Structures::read(reader, items.len() as u32)?,
        false => Structures::default(),
    };
    Ok(Indexed::packed(items, structures, rule))
}

impl Engine {
    /// Opens a file that [`Index::save`] wrote, and readies the index on this engine.
    ///
    /// The task fails with [`ErrorKind::InvalidFile`] if the file is damaged, truncated, of a newer
    /// format, or of another measure than `M`. With [`AnyMeasure`] for `M`, it opens a file of any measure.
    pub fn load_index<M: Measure>(&self, path: impl AsRef<Path>) -> Task<'static, Index<M>> {
        let path = path.as_ref().to_owned();
        Index::ready(self, move |engine| {
            let opened = File::open(&path).and_then(|file| Ok((file.metadata()?, file)));
            let (facts, file) = opened.map_err(|cause| {
                Error::new(ErrorKind::Io, format!("cannot open {}: {cause}", path.display()))
            })?;
            Index::read(engine, &mut BufReader::new(file), facts.is_file().then_some(facts.len()))
        })
    }

    /// As [`load_index`](Self::load_index), from the bytes that [`Index::write_to`] wrote. It reads
    /// none beyond them.
    pub fn read_index<'a, M: Measure>(
        &self,
        mut source: impl Read + Send + 'a,
    ) -> Task<'a, Index<M>> {
        Index::ready(self, move |engine| Index::read(engine, &mut source, None))
    }
}
