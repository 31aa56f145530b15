//! Validated strings, borrowed or shared.

use std::marker::PhantomData;
use std::sync::Arc;

use super::census::Census;
use crate::base::column;
use crate::base::error::Result;
use crate::base::source::checked_rows;
use crate::base::stored::{Reader, Writer};

/// One pair of such strings can take half a minute.
pub const MOST_CHARS: u32 = 1 << 20;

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

    /// The number of strings.
    pub fn len(&self) -> usize {
        self.census.lens.len()
    }

    /// Whether there are no strings.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The string of that id, if there is one.
    pub fn get(&self, id: u32) -> Option<&str> {
        ((id as usize) < self.len()).then(|| self.text(id))
    }

    fn validate(storage: Storage<'a>, rows: usize) -> Result<Self> {
        let census = Arc::new(Census::take(storage.texts(), checked_rows(rows)?)?);
        Ok(Self { storage, census })
    }

    #[inline]
    pub(super) fn text(&self, id: u32) -> &str {
        self.storage.texts().get(id as usize)
    }

    pub(super) fn census(&self) -> &Census {
        &self.census
    }

    /// A copy of some of them.
    pub(super) fn only(&self, ids: &[u32]) -> Result<Strings<'static>> {
        Strings::shared(ids.iter().map(|&id| Box::<str>::from(self.text(id))).collect::<Vec<_>>())
    }

    pub(super) fn write(&self, writer: &mut Writer) {
        writer.texts((0..self.len() as u32).map(|id| self.text(id)));
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Strings<'static>> {
        let (text, starts) = reader.texts()?;
        let rows = starts.len() - 1;
        Strings::validate(Storage::Shared(Arc::new(Joined { text, starts })), rows)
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
        Ok(Strings { storage: Storage::Shared(texts), census: self.census.clone() })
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
