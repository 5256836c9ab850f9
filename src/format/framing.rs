//! State that crosses block boundaries: multi-line records and header directives.

use std::{ops::Range, sync::Arc};

use fearless_simd::{Level, Simd, dispatch};
use memchr::{memchr, memchr_iter, memmem};

use super::{
    Dialect, Format,
    table::{self, Quoting},
    wrapper::{Container, WrapperDetector},
};
use crate::bytes::{Chunk, Padded, Quotes, low_bits_mask};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Framing {
    pub(crate) newline: u8,
    /// Also the maximum length of a multi-line record.
    pub(crate) max_line: usize,
    level: Level,
    joining: Joining,
    /// The prefix of a line that declares the columns.
    directive: Option<&'static str>,
}

#[derive(Clone, Copy, Debug)]
enum Joining {
    None,
    Cells { separator: u8, columns: usize },
    Pieces(Container),
}

#[derive(Debug, Default)]
pub(crate) struct Frame {
    /// The length of the complete records. The remainder needs more lines.
    pub(crate) len: usize,
    pub(crate) joins: Vec<Range<usize>>,
    /// The last header among the whole records, without any wrappers.
    pub(crate) header: Option<Arc<[u8]>>,
}

enum Closing {
    At(usize),
    Never,
    NotYet,
}

impl Format {
    pub(crate) fn framing(&self, newline: u8, max_line: usize, level: Level) -> Framing {
        let joining = match (self.wrappers.container, self.table()) {
            (Some(container), _) => Joining::Pieces(container),
            (_, Some(table)) if table.dialect == Dialect::Spreadsheet && self.wrappers.is_empty() => {
                Joining::Cells { separator: table.separator, columns: table.names.len() }
            }
            _ => Joining::None,
        };
        Framing {
            newline,
            max_line,
            level,
            joining,
            directive: self.table().and_then(|table| table.dialect.directive()),
        }
    }
}

impl Framing {
    /// For a table whose columns are not yet known.
    pub(super) fn of_cells(separator: u8) -> Self {
        let joining = Joining::Cells { separator, columns: usize::MAX };
        Self { newline: b'\n', max_line: usize::MAX, level: Level::new(), joining, directive: None }
    }

    /// Whether `lines` has no directive and no multi-line record. Workers run this test in parallel, so that only the
    /// other blocks need [`Self::frame`], which runs serially.
    pub(crate) fn is_plain(&self, lines: Padded<'_>) -> bool {
        let text = lines.bytes();
        self.directive.is_none_or(|directive| memmem::find(text, directive.as_bytes()).is_none())
            && match self.joining {
                Joining::None => true,
                Joining::Cells { .. } => dispatch!(self.level, simd => self.has_paired_quotes(simd, lines)),
                Joining::Pieces(container) => {
                    self.lines(text, 0).all(|line| container.piece(&text[line]).is_none_or(|piece| !piece.continues))
                }
            }
    }

    #[inline(always)]
    fn has_paired_quotes<S: Simd>(&self, simd: S, lines: Padded<'_>) -> bool {
        let mut quotes = Quotes::default();
        let mut unpaired = 0;
        for start in (0..lines.len).step_by(64) {
            let chunk = Chunk::at(simd, lines.window, start);
            unpaired |= quotes.inside(chunk.equal(b'"')) & chunk.equal(self.newline) & low_bits_mask(lines.len - start);
        }
        unpaired == 0
    }

    /// Each line from `start` on, with its line end.
    fn lines(&self, text: &[u8], mut start: usize) -> impl Iterator<Item = Range<usize>> {
        let first = start;
        memchr_iter(self.newline, &text[first..])
            .map(move |at| std::mem::replace(&mut start, first + at + 1)..first + at + 1)
    }

    /// `unfinished` is the number of bytes after the complete lines in `text`, or `None` at EOF.
    pub(crate) fn frame(&self, text: &[u8], unfinished: Option<usize>) -> Frame {
        let may_wait = |start: usize| unfinished.is_some_and(|more| text.len() - start + more <= self.max_line);
        let mut frame = Frame { len: text.len(), ..Frame::default() };
        match self.joining {
            Joining::None => {}
            Joining::Cells { separator, columns } => {
                let mut start = 0;
                while let Some(line) = self.lines(text, start).find(|line| has_unpaired_quote(&text[line.clone()])) {
                    start = line.end;
                    match self.closing(text, line.clone(), separator, columns) {
                        Closing::At(end) => {
                            frame.joins.push(line.start..end);
                            start = end;
                        }
                        Closing::NotYet if may_wait(line.start) => return Frame { len: line.start, ..frame },
                        _ => {}
                    }
                }
            }
            Joining::Pieces(container) => match self.join_pieces(container, text, &mut frame.joins) {
                Some(start) if may_wait(start) => frame.len = start,
                Some(start) if unfinished.is_none() => frame.joins.push(start..text.len()),
                _ => {}
            },
        }
        Frame { header: self.last_header(&text[..frame.len]), ..frame }
    }

    /// Finds the end of a row whose `first` line ends inside a quoted cell. The row extends to the next unpaired quote
    /// only if the result is well formed, so that one malformed line never consumes the records after it.
    fn closing(&self, text: &[u8], first: Range<usize>, separator: u8, columns: usize) -> Closing {
        let mut cells = Vec::new();
        let mut split =
            |row: Range<usize>| (table::split(text[row].trim_ascii_end(), separator, true, &mut cells), cells.len());
        // Tab-separated text is often not quoted at all.
        let is_full = |line: &Range<usize>| memchr_iter(b'\t', &text[line.clone()]).count() + 1 >= columns;
        if split(first.clone()).0 != Quoting::Open {
            return Closing::Never;
        }
        for line in self.lines(text, first.end) {
            let is_next_row = separator == b'\t' && line.start == first.end && is_full(&first) && is_full(&line);
            if line.end - 1 - first.start > self.max_line
                || is_next_row
                || !continues_cell(&text[line.clone()], separator)
            {
                return Closing::Never;
            }
            if has_unpaired_quote(&text[line.clone()]) {
                let (quoting, count) = split(first.start..line.end);
                return if quoting == Quoting::Proper && count <= columns {
                    Closing::At(line.end)
                } else {
                    Closing::Never
                };
            }
        }
        Closing::NotYet
    }

    /// Appends the ranges of split container lines to `joins`. Returns the start of one that is still incomplete.
    fn join_pieces(&self, container: Container, text: &[u8], joins: &mut Vec<Range<usize>>) -> Option<usize> {
        let mut open = None;
        let mut continuing = [false; 2];
        for line in self.lines(text, 0) {
            if open.take_if(|start| line.end - 1 - *start > self.max_line).is_some() {
                continuing = [false; 2];
            }
            let Some(piece) = container.piece(&text[line.clone()]) else { continue };
            continuing[piece.stream] = piece.continues;
            if piece.continues {
                open.get_or_insert(line.start);
            } else if continuing == [false; 2] {
                joins.extend(open.take().map(|start| start..line.end));
            }
        }
        open
    }

    fn last_header(&self, text: &[u8]) -> Option<Arc<[u8]>> {
        let directive = self.directive?.as_bytes();
        let mut wrapper_detector = WrapperDetector::new();
        let mut copy = Vec::new();
        let mut before = text;
        loop {
            let at = memmem::rfind(before, directive)?;
            let start = memchr::memrchr(self.newline, &text[..at]).map_or(0, |end| end + 1);
            let line = &text[start..at + memchr(self.newline, &text[at..])?];
            let inner = wrapper_detector.unwrap_layers(Padded::copied(line, &mut copy)).pop()?.line.bytes();
            if inner.starts_with(directive) && line.len() <= self.max_line {
                return Some(inner.trim_ascii_end().into());
            }
            before = &text[..start];
        }
    }
}

fn has_unpaired_quote(line: &[u8]) -> bool {
    memchr_iter(b'"', line).count() % 2 == 1
}

/// Whether `line` can continue a quoted cell: it has no closing quote, or has one before a separator or space.
fn continues_cell(line: &[u8], separator: u8) -> bool {
    table::closing_quote(line, 0).is_none_or(|close| line[close + 1] == separator || line[close + 1] <= b' ')
}
