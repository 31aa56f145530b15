//! The bytes of a vocabulary's tokens, in one array. An allocation for each could not fail gracefully.

use bytemuck::Zeroable;

use crate::base::column::{self, prefetch};
use crate::base::error::Result;

const LEN_BITS: u32 = 16;
/// A span with this length says that the true one lies in the text, just before the token.
const LONG: usize = (1 << LEN_BITS) - 1;

/// Where a token starts in the text, above its length.
#[derive(Clone, Copy, Zeroable)]
pub struct Span(u64);

impl Span {
    fn new(start: usize, len: usize) -> Self {
        Self((start as u64) << LEN_BITS | len.min(LONG) as u64)
    }

    #[inline(always)]
    fn start(self) -> usize {
        (self.0 >> LEN_BITS) as usize
    }

    /// The same token, in a text that has so many more `bytes` before it.
    pub fn after(self, bytes: usize) -> Self {
        Self(self.0 + ((bytes as u64) << LEN_BITS))
    }
}

#[derive(Default)]
pub struct Arena {
    pub text: Vec<u8>,
    /// The span of each token, by its number.
    pub spans: Vec<Span>,
}

impl Arena {
    /// Replaces the tokens. Those that overlap where they lie, as a text's q-grams do, share their
    /// bytes here too.
    pub fn refill<'t>(&mut self, tokens: impl Iterator<Item = &'t [u8]>) -> Result<()> {
        self.text.clear();
        self.spans.clear();
        // The text ends with a copy of the memory at these addresses.
        let mut copied = 0..0;
        for token in tokens {
            column::grow(&mut self.text, size_of::<usize>() + token.len())?;
            column::grow(&mut self.spans, 1)?;
            let address = token.as_ptr().addr();
            let is_long = token.len() >= LONG;
            if is_long {
                self.text.extend(token.len().to_ne_bytes());
            }
            if is_long || !copied.contains(&address) {
                copied = address..address;
            }
            let known = copied.end - address;
            self.spans.push(Span::new(self.text.len() - known, token.len()));
            self.text.extend_from_slice(&token[known.min(token.len())..]);
            copied.end = copied.end.max(address + token.len());
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline(always)]
    pub fn get(&self, number: u32) -> &[u8] {
        let span = self.spans[number as usize];
        let (before, rest) = self.text.split_at(span.start());
        match span.0 as usize & LONG {
            LONG => &rest[..usize::from_ne_bytes(*before.last_chunk().expect("it has a length"))],
            len => &rest[..len],
        }
    }

    #[inline(always)]
    pub fn prefetch_span(&self, number: u32) {
        prefetch(self.spans.as_ptr().wrapping_add(number as usize));
    }

    #[inline(always)]
    pub fn prefetch_text(&self, number: u32) {
        prefetch(self.text.as_ptr().wrapping_add(self.spans[number as usize].start()));
    }
}
