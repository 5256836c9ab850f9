//! Line ends, and the simplest syntax: one host or URL a line.

use fearless_simd::{Level, Simd};

use super::{Parser, fields::Fields};
use crate::{
    bytes::{Chunk, Padded, Positions, STRIDE},
    record::{Batch, Block},
};

/// The name of a line's only field.
pub(super) const VALUE: &str = "value";

/// An input's line terminator. `Lf` and `CrLf` inputs may mix the two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum LineEnd {
    #[default]
    Lf,
    CrLf,
    Cr,
}

impl LineEnd {
    /// Detects the terminator of the first line. `sample` must include a line feed if the input has one near its start.
    pub(crate) fn of(sample: &[u8]) -> Self {
        match memchr::memchr(b'\n', sample) {
            Some(end) if sample[..end].ends_with(b"\r") => Self::CrLf,
            None if sample.contains(&b'\r') => Self::Cr,
            _ => Self::Lf,
        }
    }

    pub(crate) fn bytes(self) -> &'static [u8] {
        [&b"\n"[..], b"\r\n", b"\r"][self as usize]
    }

    pub(crate) fn last_byte(self) -> u8 {
        if self == Self::Cr { b'\r' } else { b'\n' }
    }
}

/// NUL bytes before a line are not part of it. After `copytruncate`, a writer that does not append leaves a run of
/// them as long as the rotated log.
pub(crate) fn count_leading_nuls(text: &[u8]) -> usize {
    let whole_words = text.as_chunks::<16>().0.iter().take_while(|word| **word == [0; 16]).count();
    16 * whole_words + text[16 * whole_words..].iter().take_while(|&&byte| byte == 0).count()
}

/// Replaces `ends` with the offset of every line terminator. Its previous length estimates the line density.
#[inline(always)]
pub(super) fn find_line_ends<S: Simd>(simd: S, block: &Block<'_>, ends: &mut Vec<u32>) {
    if ends.len() * 100 > block.text.len {
        find_byte_offsets::<S, 6>(simd, block.text, block.newline, ends);
    } else {
        find_byte_offsets::<S, 1>(simd, block.text, block.newline, ends);
    }
}

#[inline(always)]
fn find_byte_offsets<S: Simd, const UNROLL: usize>(simd: S, text: Padded<'_>, byte: u8, matches: &mut Vec<u32>) {
    let mut positions = Positions::new();
    matches.clear();
    for (stride, bytes) in text.window[..text.len.next_multiple_of(64)].chunks(STRIDE).enumerate() {
        let mut count = 0;
        for (start, chunk) in (stride * STRIDE..).step_by(64).zip(bytes.as_chunks::<64>().0) {
            count = positions.put::<UNROLL>(count, start as u32, Chunk::at(simd, chunk, 0).equal(byte));
        }
        matches.extend_from_slice(&positions.slots[..count]);
    }
    while matches.pop_if(|end| *end as usize >= text.len).is_some() {}
}

/// Every projected column is the line itself.
pub(super) struct LineParser {
    pub(super) columns: usize,
}

impl Parser for LineParser {
    fn parse(&mut self, _: Level, _: &Block<'_>, batch: &mut Batch) {
        batch.start(0);
        (0..self.columns).for_each(|_| batch.spans.extend_from_slice(&batch.contents));
        batch.finish();
    }

    fn fields(&mut self, _: usize, line: Padded<'_>, fields: &mut Fields) -> bool {
        fields.push_text(VALUE.as_bytes(), line.bytes());
        true
    }
}
