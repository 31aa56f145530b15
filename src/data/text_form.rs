//! What is done to texts before they are compared.

use std::borrow::Cow;

use rayon::prelude::*;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::base::error::Result;
use crate::base::headroom;
use crate::base::stored::{Reader, Writer, damaged};

/// From this version of the index file on, the form follows the strings or the sets.
const VERSION_WITH_FORM: u32 = 3;

/// What is done to each text before it is compared. Items keep their form, and so does an index file.
/// A join brings its [`Strings`](crate::Strings) into the form of the right side, and
/// [`Sets::tokenize`](crate::Sets::tokenize) does so for texts that are to be cut.
///
/// ```
/// use simjoin::{Engine, Indel, Strings, TextForm};
///
/// let form = TextForm::new().strip_punctuation().sort_tokens();
/// assert_eq!(form.apply("Smith, Jane"), "Jane Smith");
///
/// let people = Strings::new(&["Smith, Jane", "Smith, John"])?.in_form(form)?;
/// let typed = Strings::new(&["Smith John"])?;
/// let found = Engine::new().join(&typed, &people, Indel.within(0)).neighbors().wait()?;
/// assert_eq!(found.row(0), [1]);
/// # Ok::<(), simjoin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextForm {
    strips_punctuation: bool,
    sorts_tokens: bool,
}

impl TextForm {
    /// The form that leaves a text as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns what Unicode calls punctuation or a symbol into white space. The words that are left get
    /// one space between them.
    #[must_use]
    pub fn strip_punctuation(self) -> Self {
        Self { strips_punctuation: true, ..self }
    }

    /// Sorts the words by their code points, with one space between them. Under [`Indel`](crate::Indel),
    /// that gives RapidFuzz's `token_sort_ratio`.
    #[must_use]
    pub fn sort_tokens(self) -> Self {
        Self { sorts_tokens: true, ..self }
    }

    /// Whether it [strips punctuation](Self::strip_punctuation).
    pub fn strips_punctuation(self) -> bool {
        self.strips_punctuation
    }

    /// Whether it [sorts tokens](Self::sort_tokens).
    pub fn sorts_tokens(self) -> bool {
        self.sorts_tokens
    }

    /// One text in this form. Punctuation goes before the words are sorted.
    pub fn apply(self, text: &str) -> Cow<'_, str> {
        if self == Self::new() {
            return text.into();
        }
        let parts_words =
            |it: char| it.is_whitespace() || (self.strips_punctuation && is_punctuation(it));
        let mut words: Vec<&str> =
            text.split(parts_words).filter(|word| !word.is_empty()).collect();
        if self.sorts_tokens {
            words.sort_unstable();
        }
        words.join(" ").into()
    }

    /// The form that does all that either does.
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            strips_punctuation: self.strips_punctuation || other.strips_punctuation,
            sorts_tokens: self.sorts_tokens || other.sorts_tokens,
        }
    }

    /// So many texts in this form.
    pub(crate) fn apply_to_each<'t>(
        self,
        len: usize,
        text_of: impl Fn(usize) -> &'t str + Sync,
    ) -> Result<Vec<Cow<'t, str>>> {
        let rows = (0..len).into_par_iter().with_min_len(1 << 10);
        // No text grows, and an allocator adds about two words to each.
        let bytes = rows.clone().map(|row| text_of(row).len() + 2 * size_of::<Cow<str>>());
        headroom::check_for::<u8>(bytes.sum())?;
        Ok(rows.map(|row| self.apply(text_of(row))).collect())
    }

    /// Raises a file's version if this form needs that, which has to precede what depends on the version.
    pub(crate) fn announce(self, writer: &mut Writer) {
        if self != Self::new() {
            writer.require_version(VERSION_WITH_FORM);
        }
    }

    pub(crate) fn write(self, writer: &mut Writer) {
        self.announce(writer);
        if writer.version() >= VERSION_WITH_FORM {
            writer.number(u64::from(self.strips_punctuation) | u64::from(self.sorts_tokens) << 1);
        }
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self> {
        match if reader.version() >= VERSION_WITH_FORM { reader.number()? } else { 0 } {
            bits @ 0..4 => {
                Ok(Self { strips_punctuation: bits & 1 != 0, sorts_tokens: bits & 2 != 0 })
            }
            _ => Err(damaged("its texts have an unknown form")),
        }
    }
}

fn is_punctuation(character: char) -> bool {
    use GeneralCategoryGroup::{Punctuation, Symbol};
    match character.is_ascii() {
        true => character.is_ascii_punctuation(),
        false => matches!(character.general_category_group(), Punctuation | Symbol),
    }
}
