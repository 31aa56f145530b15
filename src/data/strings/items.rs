//! Validated strings, borrowed or shared.

use crate::base::runtime;
use std::marker::PhantomData;
use std::sync::Arc;

use super::census::{Census, Texts};
use crate::base::column;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::checked_rows;
use crate::base::stored::{Reader, Writer};
use crate::data::rows::PackedRows;
use crate::data::text_form::TextForm;

/// From this version of the index file on, the ids of the missing rows follow the texts.
const VERSION_WITH_MISSING: u32 = 2;

impl<S: AsRef<str> + Sync> Texts for &[S] {
    fn get(&self, row: usize) -> &str {
        self[row].as_ref()
    }
}

struct Owned<O, S>(O, PhantomData<fn() -> S>);

impl<O: AsRef<[S]> + Send + Sync, S: AsRef<str> + 'static> Texts for Owned<O, S> {
    fn get(&self, row: usize) -> &str {
        self.0.as_ref()[row].as_ref()
    }
}

/// Texts that lie end to end.
struct Joined {
    text: String,
    starts: Vec<usize>,
}

impl Joined {
    fn of<'t>(texts: impl ExactSizeIterator<Item = &'t str> + Clone) -> Result<Self> {
        let (mut text, mut starts) = (Vec::new(), vec![0]);
        column::reserve(&mut text, texts.clone().map(str::len).sum())?;
        column::reserve(&mut starts, texts.len() + 1)?;
        let mut text = String::from_utf8(text).unwrap_or_default();
        starts.extend(texts.map(|own| {
            text.push_str(own);
            text.len()
        }));
        Ok(Self { text, starts })
    }
}

impl Texts for Joined {
    fn get(&self, row: usize) -> &str {
        &self.text[self.starts[row]..self.starts[row + 1]]
    }
}

#[derive(Clone)]
enum TextStorage<'a> {
    Borrowed(Arc<dyn Texts + 'a>),
    Shared(Arc<dyn Texts>),
}

/// Strings, compared as the sequences of Unicode scalar values that they are: nothing is
/// normalised, and case counts. A string's id is its row number. Cheap to clone.
///
/// ```
/// let names = simjoin::Strings::new(&["Zoë", "Zoe", ""])?;
/// assert_eq!((names.len(), names.get(0)), (3, Some("Zoë")));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone)]
pub struct Strings<'a> {
    storage: TextStorage<'a>,
    len: u32,
    census: Arc<Census>,
    /// The ids of the rows that hold no string, ascending.
    missing: Arc<Vec<u32>>,
    form: TextForm,
}

impl<'a> Strings<'a> {
    /// Borrows `strings`. They can be waited for and iterated, but not awaited.
    ///
    /// # Errors
    /// If there are 2³² strings or more, or if one has more than 2²⁰ (1,048,576) characters. The
    /// error names the first such row.
    pub fn new<S: AsRef<str> + Sync>(strings: &'a [S]) -> Result<Self> {
        Self::validate(TextStorage::Borrowed(Arc::new(strings)), strings.len())
    }

    /// The same strings, where the rows `ids` hold none. Such a row keeps its number and matches
    /// nothing, whatever text stands in it.
    ///
    /// ```
    /// use simjoin::{Engine, Levenshtein, Strings};
    ///
    /// let names = Strings::new(&["Al", "", "Ali"])?.with_missing([1])?;
    /// let counts = Engine::new().self_join(&names, Levenshtein.within(5)).counts().wait()?;
    /// assert_eq!((counts.as_slice(), names.get(1)), (&[1, 0, 1][..], None));
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an id is not that of a row.
    pub fn with_missing(self, ids: impl IntoIterator<Item = u32>) -> Result<Self> {
        let mut missing = column::collect(self.missing.iter().copied().chain(ids))?;
        missing.sort_unstable();
        missing.dedup();
        if let Some(id) = missing.last().filter(|&&id| id as usize >= self.len()) {
            let message = format!("there is no row {id} among {} strings", self.len());
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(Self { missing: missing.into(), ..self })
    }

    /// The same strings in that `form`, on top of any that they have. They are copied unless that changes nothing.
    ///
    /// # Errors
    /// If the host runs out of memory.
    pub fn in_form(&self, form: TextForm) -> Result<Self> {
        let form = self.form.and(form);
        if form == self.form {
            return Ok(self.clone());
        }
        let texts = form.apply_to_each(self.len(), |row| self.text(row as u32))?;
        let texts = Arc::new(Joined::of(texts.iter().map(AsRef::as_ref))?);
        let plain = Self::validate(TextStorage::Shared(texts), self.len())?;
        Ok(Self { form, missing: self.missing.clone(), ..plain })
    }

    /// What has been done to the strings.
    pub fn form(&self) -> TextForm {
        self.form
    }

    /// The number of strings, missing ones included.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether there are no strings.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The string of that id, if there is one.
    pub fn get(&self, id: u32) -> Option<&str> {
        ((id as usize) < self.len() && self.missing.binary_search(&id).is_err())
            .then(|| self.text(id))
    }

    fn validate(storage: TextStorage<'a>, rows: usize) -> Result<Self> {
        runtime::check_resources()?;
        let len = checked_rows(rows)?;
        let census = Arc::new(Census::take(storage.texts(), len)?);
        Ok(Self { storage, len, census, missing: Arc::default(), form: TextForm::new() })
    }

    #[inline]
    pub(super) fn text(&self, id: u32) -> &str {
        self.storage.texts().get(id as usize)
    }

    pub(super) fn census(&self) -> &Census {
        &self.census
    }

    pub(super) fn missing(&self) -> &[u32] {
        &self.missing
    }

    /// Copies the strings `ids`.
    pub(crate) fn only(&self, ids: &[u32]) -> Result<Strings<'static>> {
        let texts = Arc::new(Joined::of(ids.iter().map(|&id| self.text(id)))?);
        let missing = (0..).zip(ids).filter(|&(_, &id)| self.get(id).is_none());
        Strings::validate(TextStorage::Shared(texts), ids.len())?
            .with_missing(missing.map(|(place, _)| place))
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Strings<'static>> {
        let (text, starts) = reader.texts()?;
        let rows = starts.len() - 1;
        let missing =
            if reader.version() >= VERSION_WITH_MISSING { reader.array()? } else { Vec::new() };
        let strings =
            Strings::validate(TextStorage::Shared(Arc::new(Joined { text, starts })), rows)?;
        Strings { form: TextForm::read(reader)?, ..strings }.with_missing(missing)
    }

    pub(crate) fn to_shared(&self) -> Result<Strings<'static>> {
        let texts = match &self.storage {
            TextStorage::Shared(texts) => texts.clone(),
            TextStorage::Borrowed(texts) => {
                Arc::new(Joined::of((0..self.len()).map(|row| texts.get(row)))?)
            }
        };
        let (census, missing) = (self.census.clone(), self.missing.clone());
        Ok(Strings {
            storage: TextStorage::Shared(texts),
            len: self.len,
            census,
            missing,
            form: self.form,
        })
    }
}

impl TextStorage<'_> {
    #[inline]
    fn texts(&self) -> &dyn Texts {
        match self {
            Self::Borrowed(texts) => &**texts,
            Self::Shared(texts) => &**texts,
        }
    }
}

impl Strings<'static> {
    /// Keeps `owner`, such as a `Vec<String>`, alive for as long as a join needs it. Joins on such
    /// strings can also be awaited, and an index of them makes no copy.
    ///
    /// ```
    /// let names = simjoin::Strings::shared(vec![String::from("Oslo")])?;
    /// assert_eq!(names.len(), 1);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn shared<S: AsRef<str> + 'static>(
        owner: impl AsRef<[S]> + Send + Sync + 'static,
    ) -> Result<Self> {
        let rows = owner.as_ref().len();
        Self::validate(TextStorage::Shared(Arc::new(Owned(owner, PhantomData))), rows)
    }
}

impl PackedRows for Strings<'_> {
    fn content(&self, id: u32) -> Option<&[u8]> {
        self.get(id).map(str::as_bytes)
    }

    fn size(&self, id: u32) -> u32 {
        self.census.lens.of(id)
    }

    fn write<'w>(&'w self, writer: &mut Writer<'w>) -> Result<()> {
        writer.texts((0..self.len).map(|id| self.get(id).unwrap_or_default()))?;
        if !self.missing.is_empty() {
            writer.require_version(VERSION_WITH_MISSING);
        }
        self.form.announce(writer);
        if writer.version() >= VERSION_WITH_MISSING {
            writer.array(&self.missing);
        }
        self.form.write(writer);
        Ok(())
    }
}

impl std::fmt::Debug for Strings<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Strings({})", self.len())
    }
}
