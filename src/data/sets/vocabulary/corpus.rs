//! Rows whose tokens are strings, and how they are cut into those.

use std::marker::PhantomData;
use std::ops::Range;

/// Rows that can be cut from any position on, so that threads can share a long one.
pub trait Corpus: Sync {
    fn rows(&self) -> usize;

    /// The number of positions in a row. At most one token starts at each.
    fn positions(&self, row: usize) -> usize;

    /// Adds the row's tokens that start at these positions.
    fn cut<'c>(&'c self, row: usize, starts: Range<usize>, tokens: &mut Vec<&'c [u8]>);
}

#[derive(Clone, Copy)]
pub enum Tokeniser {
    Words,
    Qgrams(usize),
}

/// Texts, whose positions are their bytes.
pub struct Texts<'t, S> {
    pub texts: &'t [S],
    pub tokeniser: Tokeniser,
}

impl<S: AsRef<str> + Sync> Corpus for Texts<'_, S> {
    fn rows(&self) -> usize {
        self.texts.len()
    }

    fn positions(&self, row: usize) -> usize {
        self.texts[row].as_ref().len()
    }

    fn cut<'c>(&'c self, row: usize, starts: Range<usize>, tokens: &mut Vec<&'c [u8]>) {
        let text = self.texts[row].as_ref();
        let starts = text.ceil_char_boundary(starts.start)..text.ceil_char_boundary(starts.end);
        match self.tokeniser {
            Tokeniser::Words => cut_words(text, starts, tokens),
            Tokeniser::Qgrams(q) => cut_qgrams(text, q, starts, tokens),
        }
    }
}

fn cut_words<'t>(text: &'t str, Range { start, end }: Range<usize>, tokens: &mut Vec<&'t [u8]>) {
    let word_len = |rest: &str| rest.find(char::is_whitespace).unwrap_or(rest.len());
    let ends_in_a_word = |text: &str| text.ends_with(|last: char| !last.is_whitespace());
    let skipped = if ends_in_a_word(&text[..start]) { word_len(&text[start..end]) } else { 0 };
    let start = start + skipped;
    let added = if ends_in_a_word(&text[start..end]) { word_len(&text[end..]) } else { 0 };
    tokens.extend(text[start..end + added].split_whitespace().map(str::as_bytes));
}

fn cut_qgrams<'t>(text: &'t str, q: usize, starts: Range<usize>, tokens: &mut Vec<&'t [u8]>) {
    let (rest, bytes) = (&text[starts.start..], &text.as_bytes()[starts.start..]);
    let reach = &bytes[..starts.len().saturating_add(q - 1).min(bytes.len())];
    if starts.start == 0 && !starts.is_empty() && text.chars().nth(q - 1).is_none() {
        tokens.push(bytes);
    } else if reach.is_ascii() {
        tokens.extend(reach.windows(q));
    } else {
        let ends = rest.char_indices().map(|(at, last)| at + last.len_utf8()).skip(q - 1);
        let firsts = text[starts].char_indices().map(|(at, _)| at);
        tokens.extend(firsts.zip(ends).map(|(start, end)| &bytes[start..end]));
    }
}

/// Lists of tokens, whose positions are those tokens.
pub struct Lists<'l, S, T> {
    lists: &'l [S],
    token: PhantomData<fn() -> T>,
}

impl<'l, S, T> Lists<'l, S, T> {
    pub fn new(lists: &'l [S]) -> Self {
        Self { lists, token: PhantomData }
    }
}

impl<S: AsRef<[T]> + Sync, T: AsRef<str>> Corpus for Lists<'_, S, T> {
    fn rows(&self) -> usize {
        self.lists.len()
    }

    fn positions(&self, row: usize) -> usize {
        self.lists[row].as_ref().len()
    }

    fn cut<'c>(&'c self, row: usize, starts: Range<usize>, tokens: &mut Vec<&'c [u8]>) {
        tokens.extend(self.lists[row].as_ref()[starts].iter().map(|it| it.as_ref().as_bytes()));
    }
}
