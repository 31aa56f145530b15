//! Saving and loading an index. `docs/index-files.md` specifies the format.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::Path;

use super::Index;
use crate::base::stored::{Reader, Writer, damaged};
use crate::base::whole_file::replace;
use crate::measure::Family;
use crate::{Engine, Error, ErrorKind, Measure, Predicate, Result, Task};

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
        writer.array(M::NAME.as_bytes());
        writer.number(self.predicate.k.unwrap_or(0) as u64);
        writer.array(&self.metadata);
        M::Family::write(&self.index, &self.predicate.threshold, &mut writer);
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
        if name != M::NAME.as_bytes() {
            let name = String::from_utf8_lossy(&name[..name.len().min(40)]);
            let message = format!("the index file is for the measure {name}, not {}", M::NAME);
            return Err(Error::new(ErrorKind::InvalidFile, message));
        }
        let k = Some(reader.number()?.try_into().unwrap_or(usize::MAX)).filter(|&k| k > 0);
        let metadata = reader.array::<u8>()?.into();
        let (index, threshold) = M::Family::read(reader, k)?;
        Ok(Self { engine, index, predicate: Predicate { threshold, k }, metadata })
    }
}

impl Engine {
    /// Opens a file that [`Index::save`] wrote, and readies the index on this engine.
    ///
    /// The task fails with [`ErrorKind::InvalidFile`] if the file is damaged, truncated, of a newer
    /// format, or of another measure than `M`.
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
