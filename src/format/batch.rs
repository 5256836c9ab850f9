//! How parsers fill a [`Batch`].

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::{
    escape::Escaping,
    lines::{count_leading_nuls, find_line_ends},
};
use crate::{
    bytes::{PADDING, Padded},
    host::lru::UNCACHED_PREFIX,
    record::{Batch, Block, DECODED, Ragged, Span, Status, content_end},
};

/// The number of lines that a parser advances in lockstep. They fit in the L1 cache.
pub(super) const PARSE_CHUNK_LINES: usize = 64;

/// Splits `0..lines` into chunks of [`PARSE_CHUNK_LINES`] line indexes.
pub(super) fn split_chunks(lines: usize) -> impl Iterator<Item = Range<u32>> {
    (0..lines).step_by(PARSE_CHUNK_LINES).map(move |first| first as u32..lines.min(first + PARSE_CHUNK_LINES) as u32)
}

/// Appends the line indexes in `group` whose status is `Record` to `numbers`.
#[inline(always)]
pub(super) fn push_record_indexes(group: Range<u32>, statuses: &[Status], numbers: &mut Vec<u32>) {
    if Status::are_all_records(&statuses[group.start as usize..group.end as usize]) {
        numbers.extend(group);
    } else {
        numbers.extend(group.filter(|&number| statuses[number as usize] == Status::Record));
    }
}

/// The parse offset within one line of a batch. Offsets are relative to the batch's text.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub(super) number: u32,
    pub(super) at: u32,
    pub(super) end: u32,
}

impl Cursor {
    /// A cursor at the start of line `number`.
    #[inline(always)]
    pub(super) fn at_start(contents: &[Span], number: u32) -> Self {
        let Span { start, len } = contents[number as usize];
        Self { number, at: start, end: start + len }
    }

    /// The line's index within its chunk.
    #[inline(always)]
    pub(super) fn position(self) -> usize {
        self.number as usize % PARSE_CHUNK_LINES
    }

    /// The text up to this line's end.
    #[inline(always)]
    pub(super) fn line(self, text: &[u8]) -> Padded<'_> {
        Padded { window: text, len: self.end as usize }
    }
}

impl Batch {
    pub(super) fn set_span(&mut self, column: usize, line: usize, span: Span) {
        let line_count = self.len();
        self.spans[column * line_count + line] = span;
    }

    /// Marks a value of a finished batch to be resolved as a DNS query name.
    pub(super) fn mark_query_name(&mut self, block: &Block<'_>, column: usize, line: usize) {
        let name = self.column(column)[line];
        let start = self.decoded.len() - PADDING;
        self.decoded.truncate(start);
        self.decoded.push(UNCACHED_PREFIX);
        if name.is_decoded() {
            self.decoded.extend_from_within(Span { start: name.start & !DECODED, ..name }.range());
        } else {
            self.decoded.extend_from_slice(&block.text.window[name.range()]);
        }
        self.finish();
        let span = Span { start: DECODED | start as u32, len: name.len + 1 };
        self.query_names_start = self.query_names_start.min(span.start);
        self.set_span(column, line, span);
    }

    /// Splits `block` into lines. A line that is not blank, oversized or a comment starts as `Status::Record`. With
    /// `joins_lines`, each range in `block.joins` is one line.
    pub(super) fn split(&mut self, level: Level, block: &Block<'_>, title_lines: usize, joins_lines: bool) {
        self.ragged.clear();
        self.inner_breaks.clear();
        self.pieces.clear();
        dispatch!(level, simd => {
            find_line_ends(simd, block, &mut self.ends);
            if joins_lines && !block.joins.is_empty() {
                self.join(block.joins);
            }
            self.find_contents(block);
        });
        let titles = (0..self.len()).take_while(|&index| self.line_number(index) < title_lines).count();
        self.statuses[..titles]
            .iter_mut()
            .filter(|status| **status != Status::Oversized)
            .for_each(|status| *status = Status::Title);
    }

    fn join(&mut self, joins: &[Range<usize>]) {
        let mut joins = joins.iter().peekable();
        let mut kept = 0;
        self.ends.retain(|&end| {
            let ends_join = joins.next_if(|join| join.end == end as usize + 1).is_some();
            let is_inner = !ends_join && joins.peek().is_some_and(|join| join.start <= end as usize);
            self.inner_breaks.extend(is_inner.then_some(kept));
            kept += usize::from(!is_inner);
            !is_inner
        });
    }

    #[inline(always)]
    fn find_contents(&mut self, block: &Block<'_>) {
        let between = |start: u32, end: u32| Span { start, len: end - start };
        self.contents.clear();
        self.contents.extend(self.ends.first().map(|&end| between(0, end)));
        self.contents
            .extend(self.ends.iter().zip(self.ends.iter().skip(1)).map(|(&last, &end)| between(last + 1, end)));
        self.statuses.clear();
        self.statuses.resize(self.ends.len(), Status::Record);

        // A list of hosts has such short lines that one scan of all bytes is faster than a test per line.
        let is_bare = |text: &[u8]| text.iter().fold(true, |bare, &byte| bare & ((byte > b'#') | (byte == b'\n')));
        let longest = || self.contents.iter().fold(0, |longest, content| content.len.wrapping_sub(1).max(longest));
        if block.text.bytes().chunks(1024).all(is_bare) && (longest() as usize) < block.max_line {
            return;
        }
        let text = block.text.window;
        for (content, status) in self.contents.iter_mut().zip(&mut self.statuses) {
            let Range { mut start, end } = content.range();
            if text[start] <= b'#' {
                start += count_leading_nuls(&text[start..end]);
                *status = Status::of_content(&text[start..content_end(text, start, end)]);
            }
            *content = Span::of(start..content_end(text, start, end));
            if end - start > block.max_line {
                *status = Status::Oversized;
            }
        }
    }

    /// Resets every value to absent, and returns the writer for them. The caller must call [`Self::finish`].
    #[inline(always)]
    pub(super) fn start(&mut self, columns: usize) -> (&[Span], &mut [Status], Values<'_>) {
        let lines = self.contents.len();
        self.spans.clear();
        self.spans.resize(lines * columns, Span::ABSENT);
        self.decoded.clear();
        self.decoded.push(0);
        self.query_names_start = u32::MAX;
        self.resume()
    }

    /// Returns the writer for the existing values. The caller must call [`Self::finish`].
    #[inline(always)]
    pub(super) fn resume(&mut self) -> (&[Span], &mut [Status], Values<'_>) {
        let Self { contents, statuses, spans, decoded, ragged, .. } = self;
        (contents, statuses, Values { spans, decoded, ragged, lines: contents.len() })
    }

    pub(super) fn finish(&mut self) {
        self.decoded.extend_from_slice(&[0; PADDING]);
    }

    /// Calls `parse` for each line whose status is `Record`, to fill its row and return its final status.
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        text: Padded<'_>,
        columns: usize,
        mut parse: impl FnMut(Padded<'_>, &mut Row<'_>) -> Status,
    ) {
        let (contents, statuses, mut values) = self.start(columns);
        for (index, (content, status)) in contents.iter().zip(statuses).enumerate() {
            if *status == Status::Record {
                let Range { start, end } = content.range();
                *status = parse(text.slice(start, end), &mut values.row(index, start));
            }
        }
        self.finish();
    }
}

/// The writer for a batch's values.
pub(super) struct Values<'a> {
    spans: &'a mut [Span],
    decoded: &'a mut Vec<u8>,
    pub(super) ragged: &'a mut Vec<Ragged>,
    lines: usize,
}

impl Values<'_> {
    /// A span for each line.
    #[inline(always)]
    pub(super) fn column(&mut self, column: usize) -> &mut [Span] {
        &mut self.spans[column * self.lines..][..self.lines]
    }

    /// The row of line `index`, whose ranges are relative to `start`.
    #[inline(always)]
    pub(super) fn row(&mut self, index: usize, start: usize) -> Row<'_> {
        Row { spans: self.spans, decoded: self.decoded, lines: self.lines, index, start }
    }
}

/// The writer for one line's values.
pub(super) struct Row<'a> {
    spans: &'a mut [Span],
    decoded: &'a mut Vec<u8>,
    lines: usize,
    index: usize,
    start: usize,
}

impl Row<'_> {
    #[inline(always)]
    pub(super) fn has(&self, column: usize) -> bool {
        self.get(column) != Span::ABSENT
    }

    #[inline(always)]
    pub(super) fn get(&self, column: usize) -> Span {
        self.spans[column * self.lines + self.index]
    }

    pub(super) fn unset(&mut self, column: usize) {
        self.spans[column * self.lines + self.index] = Span::ABSENT;
    }

    /// Sets `column` to the range `value` of the line.
    #[inline(always)]
    pub(super) fn set(&mut self, column: usize, value: Range<usize>) {
        self.spans[column * self.lines + self.index] = Span::of(self.start + value.start..self.start + value.end);
    }

    pub(super) fn set_decoded(&mut self, column: usize, escaping: Escaping, escaped: &[u8]) {
        let start = self.decoded.len();
        escaping.decode(escaped, self.decoded);
        let span = Span { start: DECODED | start as u32, len: (self.decoded.len() - start) as u32 };
        self.spans[column * self.lines + self.index] = span;
    }

    pub(super) fn clear(&mut self) {
        self.spans.iter_mut().skip(self.index).step_by(self.lines).for_each(|span| *span = Span::ABSENT);
    }
}
