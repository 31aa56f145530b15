//! Sets of tokens, as the caller gave them.

use crate::base::runtime;
use std::sync::Arc;

use rayon::prelude::*;

use super::vocabulary::corpus::{Corpus, Lists, Texts, Tokeniser};
use super::vocabulary::{NumberedRows, Vocabulary};
use crate::base::column;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::{Source, checked_rows};
use crate::base::stored::{Reader, Writer, damaged};
use crate::data::rows::PackedRows;
use crate::data::text_form::TextForm;

/// The largest set. The sum of two sizes then fits the integers of a shader.
const MOST_TOKENS: u64 = 1 << 28;
/// The sets that one thread copies at a time.
const SHARE: usize = 1 << 10;

/// Sets of tokens, which are integers or strings. A set's tokens may come in any order and may
/// repeat. A set's id is its row number. Cheap to clone.
///
/// ```
/// use simjoin::Sets;
///
/// let baskets = Sets::new(&[vec![7, 3], vec![3, 7, 7, 4_000_000_000], vec![]])?;
/// let titles = Sets::words(&["to be or not to be", "let it be"])?;
/// assert_eq!((baskets.len(), titles.len()), (3, 2));
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone)]
pub struct Sets<'a> {
    tokens: Source<'a, u32>,
    offsets: Source<'a, u64>,
    /// What the tokens stand for, if they came as strings.
    vocabulary: Option<Arc<Vocabulary>>,
    /// What cut them from texts, if this crate did.
    tokeniser: Option<Tokeniser>,
    /// What had been done to those texts.
    form: TextForm,
}

impl<'a> Sets<'a> {
    /// Borrows sets that lie end to end: set `i` is `tokens[offsets[i]..offsets[i + 1]]`. They can be
    /// waited for and iterated, but not awaited.
    ///
    /// ```
    /// let baskets = simjoin::Sets::from_offsets(&[4, 7, 9, 7], &[0, 3, 4])?;
    /// assert_eq!(baskets.len(), 2);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no offset, or they fall or pass the tokens; or as [`new`](Sets::new).
    pub fn from_offsets(tokens: &'a [u32], offsets: &'a [u64]) -> Result<Self> {
        Self::validate(Source::Borrowed(tokens), Source::Borrowed(offsets), None)
    }

    /// The number of sets.
    pub fn len(&self) -> usize {
        self.offsets.get().len() - 1
    }

    /// Whether there are no sets.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Cuts more `texts` into tokens as these sets were, which a loaded index may not otherwise tell.
    ///
    /// ```
    /// let names = simjoin::Sets::qgrams(&["Jane Smith"], 2)?;
    /// let typed = names.tokenize(&["Jane Smyth", "John Smith"])?;
    /// assert_eq!(typed.len(), 2);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless these sets came from [`words`](Sets::words) or [`qgrams`](Sets::qgrams), or as those.
    pub fn tokenize<S: AsRef<str> + Sync>(&self, texts: &[S]) -> Result<Sets<'static>> {
        let tokeniser = self.tokeniser.ok_or_else(|| {
            Error::invalid_input(
                "these sets were given as tokens, so there is no way to cut a text like them",
            )
        })?;
        Sets::of_texts(texts, tokeniser, self.form)
    }

    /// What was done to the texts before they were cut.
    pub fn form(&self) -> TextForm {
        self.form
    }

    fn validate(
        tokens: Source<'a, u32>,
        offsets: Source<'a, u64>,
        vocabulary: Option<Vocabulary>,
    ) -> Result<Self> {
        runtime::check_resources()?;
        let (ends, len) = (offsets.get(), tokens.get().len() as u64);
        if ends.first().is_none_or(|&first| first > len) {
            let message =
                "the offsets need one more entry than there are sets, each within the tokens";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        checked_rows(ends.len() - 1)?;
        let is_bad = |ends: &[u64]| {
            ends[1] > len || ends[1].checked_sub(ends[0]).is_none_or(|it| it > MOST_TOKENS)
        };
        if let Some(row) = ends.par_windows(2).with_min_len(1 << 16).position_first(is_bad) {
            let problem = format!(
                "the tokens from {} to {} of {len}, and a set has 0 to 2^28 of them",
                ends[row],
                ends[row + 1]
            );
            return Err(Error::in_row(row, problem));
        }
        Ok(Self {
            tokens,
            offsets,
            vocabulary: vocabulary.map(Arc::new),
            tokeniser: None,
            form: TextForm::new(),
        })
    }

    pub(crate) fn offsets(&self) -> &[u64] {
        self.offsets.get()
    }

    /// The tokens of all sets, end to end.
    pub(crate) fn tokens(&self) -> &[u32] {
        &self.tokens.get()[self.offsets()[0] as usize..self.offsets()[self.len()] as usize]
    }

    pub(super) fn vocabulary(&self) -> Option<&Arc<Vocabulary>> {
        self.vocabulary.as_ref()
    }

    pub(crate) fn to_shared(&self) -> Result<Sets<'static>> {
        let (tokens, offsets) = (self.tokens.to_shared()?, self.offsets.to_shared()?);
        Ok(Sets {
            tokens,
            offsets,
            vocabulary: self.vocabulary.clone(),
            tokeniser: self.tokeniser,
            form: self.form,
        })
    }

    /// No sets, but the vocabulary of these and their way to cut texts.
    pub(crate) fn without_rows(&self) -> Result<Sets<'static>> {
        let Self { tokeniser, form, .. } = *self;
        let none = Sets::shared_offsets([], [0])?;
        Ok(Sets { vocabulary: self.vocabulary.clone(), tokeniser, form, ..none })
    }

    /// Whether a token can be one of these sets'.
    pub(crate) fn knows(&self, token: u32) -> bool {
        self.vocabulary.as_ref().is_none_or(|all| (token as usize) < all.len())
    }

    /// What turns a token of `other` into the same token here, if there is one.
    pub(crate) fn translator(&self, other: &Sets) -> Result<impl Fn(u32) -> Option<u32> + use<>> {
        let successors = match (&self.vocabulary, &other.vocabulary) {
            (Some(own), Some(theirs)) if !Arc::ptr_eq(own, theirs) => {
                Some(own.translate(theirs, |token| token + 1)?)
            }
            _ => None,
        };
        Ok(move |token: u32| {
            successors.as_ref().map_or(Some(token), |it| it[token as usize].checked_sub(1))
        })
    }

    pub(crate) fn check_same_kind(&self, other: &Sets) -> Result<()> {
        if self.vocabulary.is_some() == other.vocabulary.is_some() {
            return Ok(());
        }
        Err(mixed_tokens())
    }

    /// Texts that have been cut cannot be brought into the form of the `right` side any more.
    pub(crate) fn check_form(&self, right: &Sets) -> Result<()> {
        if self.tokeniser.is_none() || self.form.and(right.form) == self.form {
            return Ok(());
        }
        let message = "the right side's texts were sorted or stripped of punctuation, and the queries' \
                       were not; cut those with the right side's `tokenize`";
        Err(Error::invalid_input(message))
    }

    pub(crate) fn set(&self, id: u32) -> &[u32] {
        let ends = &self.offsets()[id as usize..];
        &self.tokens.get()[ends[0] as usize..ends[1] as usize]
    }

    /// Copies the sets `ids`, as sets of integers.
    pub(crate) fn only(&self, ids: &[u32]) -> Result<Sets<'static>> {
        Sets::new(&column::collect(ids.iter().map(|&id| self.set(id)))?)
    }

    /// These sets, with the numbers that their tokens have in `other`. Those that it lacks get later ones.
    pub(crate) fn numbered_like(&self, other: &Sets) -> Result<Self> {
        let Some(known) = other.vocabulary.as_ref().filter(|_| self.vocabulary.is_some()) else {
            return Ok(self.clone());
        };
        let (number_of, tokens) = (other.translator(self)?, self.tokens());
        let number = |at: usize| number_of(tokens[at]).unwrap_or(known.len() as u32 + tokens[at]);
        let offsets =
            column::generate(self.len() + 1, |row| self.offsets()[row] - self.offsets()[0])?;
        Sets::shared_offsets(column::generate(tokens.len(), number)?, offsets)
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Sets<'static>> {
        let (kind, q) = (reader.number()?, reader.small()?);
        let tokeniser = match (kind, q) {
            (0 | 1, _) => None,
            (2, _) => Some(Tokeniser::Words),
            (3, 1..) => Some(Tokeniser::Qgrams(q)),
            _ => return Err(damaged("its tokens are of an unknown kind")),
        };
        let (offsets, tokens) = (reader.array::<u64>()?, reader.array::<u32>()?);
        let vocabulary = (kind > 0).then(|| Vocabulary::read(reader)).transpose()?;
        if vocabulary.as_ref().is_some_and(|all| tokens.iter().any(|&it| it as usize >= all.len()))
        {
            return Err(damaged("a token is not in its vocabulary"));
        }
        let sets = Sets::validate(Source::owning(tokens), Source::owning(offsets), vocabulary)?;
        Ok(Sets { tokeniser, form: TextForm::read(reader)?, ..sets })
    }
}

impl Sets<'static> {
    /// Copies sets of integers.
    ///
    /// # Errors
    /// If there are 2³² sets or more, or if one has more than 2²⁸ tokens.
    pub fn new<S: AsRef<[u32]> + Sync>(sets: &[S]) -> Result<Self> {
        runtime::check_resources()?;
        let mut offsets = vec![0];
        column::reserve(&mut offsets, sets.len() + 1)?;
        sets.iter()
            .for_each(|set| offsets.push(offsets[offsets.len() - 1] + set.as_ref().len() as u64));
        let mut tokens = column::zeroed(offsets[sets.len()] as usize)?;
        let shares = sets.chunks(SHARE);
        let lens = shares.clone().map(|sets| sets.iter().map(|set| set.as_ref().len()).sum());
        let rooms = column::cut(&mut tokens, lens).into_par_iter();
        rooms.zip(sets.par_chunks(SHARE)).for_each(|(mut room, sets)| {
            for set in sets.iter().map(S::as_ref) {
                let own = room.split_off_mut(..set.len()).expect("each token was counted");
                own.copy_from_slice(set);
            }
        });
        Self::shared_offsets(tokens, offsets)
    }

    /// As [`from_offsets`](Self::from_offsets), and keeps both owners alive for as long as a join
    /// needs them. Joins on such sets can also be awaited.
    ///
    /// ```
    /// let baskets = simjoin::Sets::shared_offsets(vec![4, 7, 9, 7], vec![0, 3, 4])?;
    /// assert_eq!(baskets.len(), 2);
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`from_offsets`](Self::from_offsets).
    pub fn shared_offsets(
        tokens: impl AsRef<[u32]> + Send + Sync + 'static,
        offsets: impl AsRef<[u64]> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::validate(Source::owning(tokens), Source::owning(offsets), None)
    }

    /// Sets of strings. They can be joined with any other sets whose tokens came as strings.
    ///
    /// ```
    /// let tags = simjoin::Sets::from_strings(&[vec!["new york", "food"], vec!["food"]])?;
    /// # Ok::<(), simjoin::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`new`](Self::new), or if there are nearly 2³² different tokens, or more.
    pub fn from_strings<S: AsRef<[T]> + Sync, T: AsRef<str>>(sets: &[S]) -> Result<Self> {
        Self::of_corpus(&Lists::new(sets))
    }

    /// The words of each text: what lies between white space, as it is.
    ///
    /// # Errors
    /// As [`from_strings`](Self::from_strings).
    pub fn words<S: AsRef<str> + Sync>(texts: &[S]) -> Result<Self> {
        Self::words_in_form(texts, TextForm::new())
    }

    /// As [`words`](Self::words), of each text in that `form`.
    ///
    /// # Errors
    /// As [`from_strings`](Self::from_strings).
    pub fn words_in_form<S: AsRef<str> + Sync>(texts: &[S], form: TextForm) -> Result<Self> {
        Self::of_texts(texts, Tokeniser::Words, form)
    }

    /// Each run of `q` characters of each text, with no padding. A shorter text is one token, unless
    /// it is empty.
    ///
    /// # Errors
    /// If `q` is 0, or as [`from_strings`](Self::from_strings).
    pub fn qgrams<S: AsRef<str> + Sync>(texts: &[S], q: usize) -> Result<Self> {
        Self::qgrams_in_form(texts, q, TextForm::new())
    }

    /// As [`qgrams`](Self::qgrams), of each text in that `form`.
    ///
    /// # Errors
    /// As [`qgrams`](Self::qgrams).
    pub fn qgrams_in_form<S: AsRef<str> + Sync>(
        texts: &[S],
        q: usize,
        form: TextForm,
    ) -> Result<Self> {
        if q == 0 {
            return Err(Error::new(
                ErrorKind::InvalidOption,
                "a q-gram has 1 character or more, not 0",
            ));
        }
        Self::of_texts(texts, Tokeniser::Qgrams(q), form)
    }

    fn of_texts<S: AsRef<str> + Sync>(
        texts: &[S],
        tokeniser: Tokeniser,
        form: TextForm,
    ) -> Result<Self> {
        let sets = if form == TextForm::new() {
            Self::of_corpus(&Texts { texts, tokeniser })?
        } else {
            runtime::check_resources()?;
            let texts = &form.apply_to_each(texts.len(), |row| texts[row].as_ref())?;
            Self::of_corpus(&Texts { texts, tokeniser })?
        };
        Ok(Self { tokeniser: Some(tokeniser), form, ..sets })
    }

    fn of_corpus(corpus: &dyn Corpus) -> Result<Self> {
        let NumberedRows { vocabulary, numbers, offsets } = Vocabulary::number(corpus)?;
        Self::validate(Source::owning(numbers), Source::owning(offsets), Some(vocabulary))
    }
}

pub(super) fn mixed_tokens() -> Error {
    Error::invalid_input("the tokens of one side are integers, and those of the other strings")
}

impl PackedRows for Sets<'_> {
    fn content(&self, id: u32) -> Option<&[u8]> {
        Some(bytemuck::cast_slice(self.set(id)))
    }

    fn size(&self, id: u32) -> u32 {
        self.set(id).iter().collect::<foldhash::HashSet<_>>().len() as u32
    }

    /// Repeats cannot empty a set, so only a greater size needs the tokens counted.
    fn has_size(&self, id: u32, least: u32) -> bool {
        self.set(id).len() >= least as usize && (least <= 1 || self.size(id) >= least)
    }

    fn write<'w>(&'w self, writer: &mut Writer<'w>) -> Result<()> {
        let (kind, q) = match (self.tokeniser, &self.vocabulary) {
            (None, None) => (0, 0),
            (None, Some(_)) => (1, 0),
            (Some(Tokeniser::Words), _) => (2, 0),
            (Some(Tokeniser::Qgrams(q)), _) => (3, q as u64),
        };
        writer.number(kind);
        writer.number(q);
        let first = self.offsets()[0];
        writer.collect(self.offsets().iter().map(|offset| offset - first))?;
        writer.array(self.tokens());
        self.vocabulary.iter().try_for_each(|vocabulary| vocabulary.write(writer))?;
        self.form.write(writer);
        Ok(())
    }
}

impl std::fmt::Debug for Sets<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Sets({}, with {} tokens)", self.len(), self.tokens().len())
    }
}
