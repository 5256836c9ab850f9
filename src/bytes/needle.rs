//! A constant byte string, prepared for fast comparison.

use super::{Padded, keep_first, word_at};

/// Up to eight bytes are compared as one word.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Needle {
    head: u64,
    mask: u64,
    bytes: Box<[u8]>,
}

impl Needle {
    pub(crate) fn new(bytes: &[u8]) -> Self {
        let head = Padded::copied(bytes, &mut Vec::new()).head();
        Self { head, mask: u64::from_le_bytes(*keep_first(bytes.len())), bytes: bytes.into() }
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Returns a prefilter that tests whether a little-endian word starts with this needle's first bytes.
    #[inline(always)]
    pub(crate) fn first_word_test(&self) -> impl Fn(u64) -> bool + Copy + use<> {
        let head = self.head;
        let mask = self.mask;
        move |word| word & mask == head
    }

    /// Whether `text` has these bytes at offset `at`, which may equal its length.
    #[inline(always)]
    pub(crate) fn is_at(&self, text: Padded<'_>, at: usize) -> bool {
        word_at(text.window, at) & self.mask == self.head
            && at + self.len() <= text.len
            && (self.len() <= 8 || text.window[at + 8..].starts_with(&self.bytes[8..]))
    }
}
