//! What a parser makes of a block: where each line ends, what it is, and where the projected values lie.

use std::ops::Range;

use crate::{bytes::Padded, host::HostValue};

/// Whole records from one input.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    /// Empty, or ending in `newline`.
    pub(crate) text: Padded<'a>,
    pub(crate) newline: u8,
    /// The most bytes in a record that is parsed, not counting `newline`.
    pub(crate) max_line: usize,
    /// Whether the block starts its input.
    pub(crate) is_first: bool,
    /// Runs of lines that belong together, as the framer finds them.
    pub(crate) joins: &'a [Range<usize>],
    /// The latest `#Fields` line before the block.
    pub(crate) header: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Record = 0,
    Malformed,
    Oversized,
    /// A blank line, or a line of the format that is not a request.
    Other,
    /// A line that starts with `#`.
    Comment,
    /// A line above a table's header.
    Title,
    /// A line that names the columns.
    Header,
    /// A line that gives the columns' types.
    Types,
    /// A line that a filter left out.
    Dropped,
}

impl Status {
    pub(crate) fn of_content(content: &[u8]) -> Self {
        match content {
            [b'#', ..] => Self::Comment,
            _ if content.trim_ascii_start().is_empty() => Self::Other,
            _ => Self::Record,
        }
    }

    /// Has no early exit, so that it compiles to vector instructions.
    #[inline]
    pub(crate) fn are_all_records(statuses: &[Self]) -> bool {
        statuses.iter().fold(0, |others, &status| others | status as u8) == Self::Record as u8
    }
}

/// A value's place: in the block, or among the batch's decoded values if `start` has its top bit set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) len: u32,
}

pub(crate) const DECODED: u32 = 1 << 31;

impl Span {
    /// The record has no such field. Reads as empty.
    pub(crate) const ABSENT: Self = Self { start: DECODED, len: 0 };
    /// The record has the field, and no value in it.
    pub(crate) const EMPTY: Self = Self { start: 0, len: 0 };

    #[inline(always)]
    pub(crate) fn of(range: Range<usize>) -> Self {
        Self { start: range.start as u32, len: (range.end - range.start) as u32 }
    }

    #[inline(always)]
    pub(crate) fn is_decoded(self) -> bool {
        self.start & DECODED != 0
    }

    /// Whether the value is as long as a null token other than `-`.
    #[inline(always)]
    pub(crate) fn may_be_null_token(self) -> bool {
        (2..=4).contains(&self.len)
    }

    /// The place in the block of a value that was not decoded.
    #[inline(always)]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// A table's row that has too few cells, or empty ones too many.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ragged {
    pub(crate) line: usize,
    pub(crate) missing_cells: usize,
    /// The bytes after the last column.
    pub(crate) surplus: usize,
}

/// A "line" is a whole record, even where a quoted cell has line breaks.
#[derive(Default)]
pub(crate) struct Batch {
    /// The position of each line's final byte.
    pub(crate) ends: Vec<u32>,
    /// The part of each line that is parsed.
    pub(crate) contents: Vec<Span>,
    pub(crate) statuses: Vec<Status>,
    /// Column after column, each with a span for every line. Only those of records mean anything.
    pub(crate) spans: Vec<Span>,
    /// One unused byte, which keeps empty values apart from absent ones; the decoded values; padding.
    pub(crate) decoded: Vec<u8>,
    /// The start of the first span that [`Self::mark_query_name`] made. All later decoded values are query names.
    pub(crate) query_names_start: u32,
    /// In the order of their lines.
    pub(crate) ragged: Vec<Ragged>,
    /// For each line break inside a record, that record's position.
    pub(crate) inner_breaks: Vec<usize>,
    /// Each piece of a split line that is not its record, and the piece that it was joined to.
    pub(crate) pieces: Vec<(usize, usize)>,
    /// Whether comments are part of a table's header.
    pub(crate) has_directives: bool,
}

impl Batch {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn statuses(&self) -> &[Status] {
        &self.statuses
    }

    /// The lines of the block, as an editor counts them, before this one.
    pub(crate) fn line_number(&self, index: usize) -> usize {
        index + self.inner_breaks.partition_point(|&record| record < index)
    }

    #[inline(always)]
    pub(crate) fn ragged(&self, index: usize) -> Option<Ragged> {
        self.ragged.binary_search_by_key(&index, |row| row.line).ok().map(|at| self.ragged[at])
    }

    pub(crate) fn column(&self, column: usize) -> &[Span] {
        &self.spans[column * self.len()..][..self.len()]
    }

    /// Gives the value at a span.
    #[inline(always)]
    pub(crate) fn values<'a>(&'a self, block: &Block<'a>) -> impl Fn(Span) -> Padded<'a> + Copy + use<'a> {
        let buffers = [block.text.window, &self.decoded];
        #[inline(always)]
        move |span| {
            Padded::within(buffers[(span.start >> 31) as usize], (span.start & !DECODED) as usize, span.len as usize)
        }
    }

    /// Gives the host at a span of a host column.
    #[inline(always)]
    pub(crate) fn hosts<'a>(&'a self, block: &Block<'a>) -> impl Fn(Span) -> HostValue<'a> + Copy + use<'a> {
        let value_at = self.values(block);
        #[inline(always)]
        move |span| HostValue { text: value_at(span), is_query_name: span.start >= self.query_names_start }
    }

    /// A line's place in the block, with its line end.
    #[inline(always)]
    pub(crate) fn line(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |previous| self.ends[previous] as usize + 1)..self.ends[index] as usize + 1
    }

    /// A line's place in the block, without its line end.
    #[inline(always)]
    pub(crate) fn content(&self, block: &Block<'_>, index: usize) -> Range<usize> {
        let line = self.line(index);
        line.start..content_end(block.text.window, line.start, line.end - 1)
    }

    pub(crate) fn mark_lines_as_headers(&mut self) {
        self.statuses.fill(Status::Header);
    }

    /// Treats the last line as cut short: what remains of its host may be another site's name.
    pub(crate) fn mark_last_line_malformed(&mut self) {
        if let Some(status @ Status::Record) = self.statuses.last_mut() {
            *status = Status::Malformed;
        }
    }

    /// Leaves out these records, and every line that the others do not need in order to be read again.
    pub(crate) fn drop_records(&mut self, records: impl Iterator<Item = usize>) {
        for status in &mut self.statuses {
            if *status == Status::Other || *status == Status::Comment && !self.has_directives {
                *status = Status::Dropped;
            }
        }
        records.for_each(|line| self.statuses[line] = Status::Dropped);
        for &(piece, joined_to) in self.pieces.iter().rev() {
            if self.statuses[joined_to] != Status::Dropped {
                self.statuses[piece] = Status::Other;
            }
        }
    }
}

#[inline(always)]
pub(crate) fn content_end(text: &[u8], start: usize, newline: usize) -> usize {
    newline - usize::from(newline > start && text[newline - 1] == b'\r')
}
