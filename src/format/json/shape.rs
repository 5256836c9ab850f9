//! A fast path for JSON records that share their keys and punctuation.
//!
//! A shape is inferred from one valid scanned record. A line that differs from it only in scalar values has the same
//! paths, so its projected values are in the same slots. Any other line falls back to the scanner.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x32};

use super::text::{after_colon, value_end};
use crate::{
    bytes::{Chunk, Padded, PaddedBuf, array_at, call_outlined, find_any, low_bits_mask},
    format::{
        batch::{Cursor, PARSE_CHUNK_LINES, Values},
        escape::closing_quote,
    },
    record::Span,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Before the first fixed text.
    Nothing,
    /// Without escapes. Its quotes are part of the fixed text.
    String,
    /// Starts with a digit.
    Number,
    /// Any number or word.
    Bare,
}

/// A value, and the fixed text up to the next one.
struct Slot {
    kind: Kind,
    after: PaddedBuf,
    columns: Vec<usize>,
}

pub(super) struct ObjectShape {
    slots: Vec<Slot>,
}

impl ObjectShape {
    /// Infers the shape of the valid `record` in `text`. `column_spans` has the scanner's result for each column.
    /// Returns `None` if one of those is not a plain string or number, or if scanning would be faster.
    pub(super) fn of(text: &[u8], record: Range<usize>, column_spans: &[Span]) -> Option<Self> {
        let text = &text[..record.end];
        let value_spans = find_scalars(text, record.start)?;
        let fixed_ends = value_spans.iter().skip(1).map(|span| span.start).chain([record.end]);
        let slot = |(span, fixed_end): (&Range<usize>, usize)| {
            let columns: Vec<usize> =
                (0..column_spans.len()).filter(|&column| column_spans[column] == Span::of(span.clone())).collect();
            let kind = match text[span.end] {
                _ if span.start == record.start => Kind::Nothing,
                b'"' => Kind::String,
                _ if columns.is_empty() => Kind::Bare,
                _ => Kind::Number,
            };
            Slot { kind, after: PaddedBuf::new(&text[span.end..fixed_end]), columns }
        };
        let slots: Vec<Slot> = value_spans.iter().zip(fixed_ends).map(slot).collect();
        let mapped_count: usize = slots.iter().map(|slot| slot.columns.len()).sum();
        // A scan costs about two slots per vector of text and four per projected value.
        let is_faster = slots.len() <= record.len() / 32 + 4 * mapped_count;
        (is_faster && mapped_count == column_spans.iter().filter(|&&span| span != Span::ABSENT).count())
            .then_some(Self { slots })
    }

    /// Parses the lines of `cursors`, and appends those with another shape to `others`. Their rows may be partly
    /// filled.
    ///
    /// Matching one slot across many lines makes every branch predictable.
    #[inline(always)]
    pub(super) fn read<S: Simd>(
        &self,
        simd: S,
        (text, cursors): (&[u8], &mut Vec<Cursor>),
        values: &mut Values<'_>,
        others: &mut Vec<u32>,
    ) {
        let mut value_spans = [Span::ABSENT; PARSE_CHUNK_LINES];
        for Slot { kind, after, columns } in &self.slots {
            let mut done = 0;
            while done < cursors.len() {
                let rest = &mut cursors[done..];
                let after = after.get();
                let value_spans = &mut value_spans;
                // Each arm is compiled with its kind as a constant.
                macro_rules! fast_path {
                    ($kind:expr) => {
                        call_outlined(
                            simd,
                            #[inline(always)]
                            || advance(simd, $kind, after, (text, rest), value_spans),
                        )
                    };
                }
                done += match kind {
                    Kind::Nothing => fast_path!(Kind::Nothing),
                    Kind::String => fast_path!(Kind::String),
                    Kind::Number => fast_path!(Kind::Number),
                    Kind::Bare => fast_path!(Kind::Bare),
                };
                let Some(cursor) = cursors.get_mut(done) else { break };
                // A string that is not projected may have escapes.
                let line = cursor.line(text).bytes();
                if *kind == Kind::String
                    && columns.is_empty()
                    && let Some(end) = closing_quote(line, cursor.at as usize)
                    && line[end..].starts_with(after.bytes())
                {
                    cursor.at = (end + after.len) as u32;
                    done += 1;
                } else {
                    others.push(cursors.swap_remove(done).number);
                }
            }
            for &column in columns {
                let spans = values.column(column);
                cursors.iter().for_each(|cursor| spans[cursor.number as usize] = value_spans[cursor.position()]);
            }
        }
        others.extend(cursors.iter().filter(|cursor| cursor.at != cursor.end).map(|cursor| cursor.number));
    }
}

/// Returns an empty range at the record's start, then the range of each scalar value without its quotes.
fn find_scalars(record: &[u8], mut at: usize) -> Option<Vec<Range<usize>>> {
    let mut value_spans = Vec::from_iter(Some(at..at));
    while let Some(&byte) = record.get(at) {
        at = match byte {
            b'"' => {
                let close = closing_quote(record, at + 1)?;
                value_spans.extend(after_colon(record, close + 1).is_none().then_some(at + 1..close));
                close + 1
            }
            b'-' | b'0'..=b'9' | b'a'..=b'z' => value_spans.push_mut(at..value_end(record, at)).end,
            _ => at + 1,
        };
    }
    Some(value_spans)
}

/// Advances `cursors` past a value and the text `after` it, and stores each value's span in `value_spans`. Returns the
/// number of cursors before the first mismatch.
#[inline(always)]
fn advance<S: Simd>(
    simd: S,
    kind: Kind,
    after: Padded<'_>,
    (text, cursors): (&[u8], &mut [Cursor]),
    value_spans: &mut [Span; PARSE_CHUNK_LINES],
) -> usize {
    let head = u8x32::from_slice(simd, &after.window[..32]);
    let head_bits = low_bits_mask(after.len) as u32;
    for (done, cursor) in cursors.iter_mut().enumerate() {
        let start = cursor.at as usize;
        let window = array_at::<96>(text, start);
        let bytes = u8x32::from_slice(simd, &window[..32]);
        let stops = match kind {
            Kind::Nothing => 1,
            Kind::String => Chunk::at(simd, window, 0).any_of(*b"\"\\"),
            // Spaces, commas, quotes and brackets. With bit 5 set, `[` and `]` become `{` and `}`.
            _ => (bytes.simd_le(b',') | (bytes | 0x20).simd_ge(b'{')).to_bitmask(),
        };
        let (end, following) = match stops.trailing_zeros() as usize {
            len @ ..64 => (start + len, array_at::<32>(window, len)),
            _ if kind != Kind::String => return done,
            _ => {
                let end = find_any(simd, cursor.line(text), start + 64, *b"\"\\");
                (end, array_at(text, end))
            }
        };
        if head_bits & !head.simd_eq(u8x32::from_slice(simd, following)).to_bitmask() as u32 != 0
            || end + after.len > cursor.end as usize
            || after.len > 32 && !text[end..].starts_with(after.bytes())
            || kind == Kind::Number && !window[0].is_ascii_digit()
        {
            return done;
        }
        value_spans[cursor.position()] = Span::of(start..end);
        cursor.at = (end + after.len) as u32;
    }
    cursors.len()
}
