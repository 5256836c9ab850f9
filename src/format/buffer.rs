//! A reusable buffer for one read, with spare capacity on both sides for framing.

use std::{mem, ops::Range};

use crate::bytes::{PADDING, Padded};

/// Capacity before a read for the usual partial record, so that the read itself is not moved. A gzip stream uses it
/// for its window.
pub(crate) const HEADROOM: usize = 32 << 10;
/// Reads start on a page. On AMD processors the kernel's copy takes four times as long 16 bytes after one.
const PAGE_BYTES: usize = 4096;
/// Capacity after a read for a final line end and the padding.
const TAILROOM: usize = 2 + PADDING;
/// A buffer that grew by more than this for a long line is reallocated.
const MAX_EXCESS_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct ReadBuffer {
    pub(super) bytes: Vec<u8>,
    pub(super) filled: Range<usize>,
}

impl From<Vec<u8>> for ReadBuffer {
    fn from(mut bytes: Vec<u8>) -> Self {
        let filled = 0..bytes.len();
        bytes.resize(filled.end + TAILROOM, 0);
        Self { bytes, filled }
    }
}

impl ReadBuffer {
    /// Replaces the content. `read` gets a slice and the offset in it of `len` bytes to fill, at least [`HEADROOM`].
    /// It returns how many it filled, and a result to pass on.
    pub(crate) fn fill<T>(&mut self, len: usize, read: impl FnOnce(&mut [u8], usize) -> (usize, T)) -> T {
        let required_len = PAGE_BYTES + HEADROOM + len + TAILROOM;
        if !(required_len..=required_len + MAX_EXCESS_BYTES).contains(&self.bytes.len()) {
            self.bytes = vec![0; required_len];
        }
        let start = HEADROOM + self.bytes[HEADROOM..].as_ptr().addr().wrapping_neg() % PAGE_BYTES;
        let (count, result) = read(&mut self.bytes[..start + len], start);
        self.filled = start..start + count;
        result
    }

    pub(crate) fn len(&self) -> usize {
        self.filled.len()
    }

    pub(super) fn slice(&self, range: Range<usize>) -> Padded<'_> {
        Padded::within(&self.bytes, range.start, range.len())
    }

    pub(crate) fn data(&self) -> &[u8] {
        &self.bytes[self.filled.clone()]
    }

    /// Leaves `prefix` empty.
    pub(super) fn prepend(&mut self, prefix: &mut Vec<u8>) {
        if let Some(start) = self.filled.start.checked_sub(prefix.len()) {
            self.bytes[start..self.filled.start].copy_from_slice(prefix);
            self.filled.start = start;
            prefix.clear();
        } else {
            prefix.extend_from_slice(self.data());
            *self = mem::take(prefix).into();
        }
    }

    pub(super) fn append_line_end(&mut self, line_end: &[u8]) {
        self.bytes[self.filled.end..][..line_end.len()].copy_from_slice(line_end);
        self.filled.end += line_end.len();
    }
}
