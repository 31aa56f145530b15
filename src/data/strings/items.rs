//! Validated strings, borrowed or shared.

use std::marker::PhantomData;
use std::sync::Arc;

use super::census::Census;
use crate::base::column;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::checked_rows;
use crate::base::stored::{Reader, Writer};

/// One pair of such strings can take half a minute.
pub const MOST_CHARS: u32 = 1 << 20;
/// From this version of the index file on, the ids of the missing rows follow the texts.
const VERSION_WITH_MISSING: u32 = 2;

pub trait Texts: Send + Sync {
    fn get(&self, row: usize) -> &str;
}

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

struct Joined {
    text: String,
    starts: Vec<usize>,
}

impl Texts for Joined {
    fn get(&self, row: usize) -> &str {
        &self.text[self.starts[row]..self.starts[row + 1]]
    }
}

#[derive(Clone)]
enum Storage<'a> {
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
    storage: Storage<'a>,
    census: Arc<Census>,
    /// The ids of the rows that hold no string, ascending.
    missing: Arc<[u32]>,
}

impl<'a> Strings<'a> {
    /// Borrows `strings`. They can be waited for and iterated, but not awaited.
    ///
    /// # Errors
    /// If there are 2³² strings or more, or if one has more than 2²⁰ (1,048,576) characters. The
    /// error names the first such row.
    pub fn new<S: AsRef<str> + Sync>(strings: &'a [S]) -> Result<Self> {
        Self::validate(Storage::Borrowed(Arc::new(strings)), strings.len())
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
        let mut missing: Vec<u32> = self.missing.iter().copied().chain(ids).collect();
        missing.sort_unstable();
        missing.dedup();
        if let Some(id) = missing.last().filter(|&&id| id as usize >= self.len()) {
            let message = format!("there is no row {id} among {} strings", self.len());
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(Self { missing: missing.into(), ..self })
    }

    /// The number of strings, missing ones included.
    pub fn len(&self) -> usize {
        self.census.lens.len()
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

    fn validate(storage: Storage<'a>, rows: usize) -> Result<Self> {
        let census = Arc::new(Census::take(storage.texts(), checked_rows(rows)?)?);
        Ok(Self { storage, census, missing: Arc::default() })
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

    /// A copy of some of them.
    pub(super) fn only(&self, ids: &[u32]) -> Result<Strings<'static>> {
        let texts: Vec<Box<str>> = ids.iter().map(|&id| self.text(id).into()).collect();
        let missing = (0..).zip(ids).filter(|&(_, &id)| self.get(id).is_none());
        Strings::shared(texts)?.with_missing(missing.map(|(place, _)| place))
    }

    pub(super) fn write(&self, writer: &mut Writer) {
        writer.texts((0..self.len() as u32).map(|id| self.get(id).unwrap_or_default()));
        if !self.missing.is_empty() {
            writer.require_version(VERSION_WITH_MISSING);
            writer.copy(&self.missing);
        }
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Strings<'static>> {
        let (text, starts) = reader.texts()?;
        let rows = starts.len() - 1;
        let missing =
            if reader.version() >= VERSION_WITH_MISSING { reader.array()? } else { Vec::new() };
        Strings::validate(Storage::Shared(Arc::new(Joined { text, starts })), rows)?
            .with_missing(missing)
    }

    pub(super) fn to_shared(&self) -> Result<Strings<'static>> {
        let texts = match &self.storage {
            Storage::Shared(texts) => texts.clone(),
            Storage::Borrowed(texts) => {
                let (rows, mut text, mut starts) = (0..self.len(), Vec::new(), vec![0]);
                column::reserve(&mut text, rows.clone().map(|row| texts.get(row).len()).sum())?;
                column::reserve(&mut starts, self.len() + 1)?;
                let mut text = String::from_utf8(text).unwrap_or_default();
                starts.extend(rows.map(|row| {
                    text.push_str(texts.get(row));
                    text.len()
                }));
                Arc::new(Joined { text, starts })
            }
        };
        let (census, missing) = (self.census.clone(), self.missing.clone());
        Ok(Strings { storage: Storage::Shared(texts), census, missing })
    }
}

impl Storage<'_> {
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
        Self::validate(Storage::Shared(Arc::new(Owned(owner, PhantomData))), rows)
    }
}

impl std::fmt::Debug for Strings<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Strings({})", self.len())
    }
}
