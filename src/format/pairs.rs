//! Lines of named values: logfmt and LTSV.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use memchr::memchr;

use super::{
    Parser, ProjectedField,
    batch::Row,
    escape::{Escaping, closing_quote},
    fields::{EXTRA, Fields, ValueKind},
};
use crate::{
    bytes::{Chunk, Following, Needle, Padded, Quotes, find_any, low_bits_mask},
    record::{Batch, Block, Status},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pairs {
    /// `name=value name="a value"`
    Logfmt,
    /// `name:value`, separated by tabs.
    Ltsv,
}

/// A pair, or text between pairs.
struct Token {
    whole: Range<usize>,
    /// Quotes included.
    value: Option<Range<usize>>,
}

impl Pairs {
    /// The separator between pairs, and the delimiter between a name and its value.
    pub(crate) fn marks(self) -> (u8, u8) {
        if self == Self::Logfmt { (b' ', b'=') } else { (b'\t', b':') }
    }

    /// Calls `on_token` for each token of `line`. Returns `None` if a quote is unclosed or there is no pair.
    fn tokens(self, line: &[u8], mut on_token: impl FnMut(Token)) -> Option<()> {
        let (separator, mark) = self.marks();
        let mut start = 0;
        let mut has_pair = false;
        let end_from = |at: usize| memchr(separator, &line[at..]).map_or(line.len(), |len| at + len);
        while start < line.len() {
            let mut end = end_from(start);
            let value_start = memchr(mark, &line[start..end]).map(|at| start + at + 1);
            if let Some(open) = value_start.filter(|&at| self == Self::Logfmt && line.get(at) == Some(&b'"')) {
                end = end_from(closing_quote(line, open + 1)?);
            }
            has_pair |= value_start.is_some();
            if end > start {
                on_token(Token { whole: start..end, value: value_start.map(|start| start..end) });
            }
            start = end + 1;
        }
        has_pair.then_some(())
    }

    /// The range of `value` without its quotes, and its escaping.
    fn unquoted(self, line: &[u8], value: Range<usize>) -> (Range<usize>, Escaping) {
        match (self, &line[value.clone()]) {
            (Self::Logfmt, [b'"', .., b'"']) => (value.start + 1..value.end - 1, Escaping::Backslash),
            (Self::Logfmt, _) => (value, Escaping::None),
            (Self::Ltsv, _) => (value, Escaping::Backslash),
        }
    }

    /// Whether a line starts with a pair, and is mostly pairs. A URL has `:` and `=` too, but no plain name.
    pub(super) fn matches_line(self, line: &[u8]) -> bool {
        let is_pair = |token: &Token| {
            let Some(value) = &token.value else { return false };
            let name = &line[token.whole.start..value.start - 1];
            let is_plain = |byte: &u8| {
                byte.is_ascii_alphanumeric() || b"_-@#".contains(byte) || *byte == b'.' && self == Self::Logfmt
            };
            matches!(name, [b'@'..=b'z', ..]) && name.iter().all(is_plain) && !line[value.clone()].starts_with(b"//")
        };
        let mut pairs = Vec::new();
        self.tokens(line, |token| pairs.push(is_pair(&token))).is_some()
            && pairs[0]
            && 2 * pairs.iter().filter(|&&is_pair| is_pair).count() > pairs.len()
            && (self == Self::Logfmt || pairs.len() > 1)
    }
}

pub(super) struct PairParser {
    pairs: Pairs,
    /// For each column, its name followed by the delimiter, and its `verbatim` flag.
    keys: Vec<(Needle, bool)>,
}

impl PairParser {
    pub(super) fn new(pairs: Pairs, projected_fields: &[ProjectedField]) -> Self {
        let key = |projected: &ProjectedField| {
            (Needle::new(&[projected.name.as_bytes(), &[pairs.marks().1]].concat()), projected.verbatim)
        };
        Self { pairs, keys: projected_fields.iter().map(key).collect() }
    }

    /// The fast path: visits only pairs whose first and last name bytes match a projected key. Returns `None` for a
    /// line with escapes or irregular quotes, or without pairs.
    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, line: Padded<'_>, row: &mut Row<'_>) -> Option<()> {
        let (separator, mark) = self.pairs.marks();
        let quotes_count = if self.pairs == Pairs::Logfmt { u64::MAX } else { 0 };
        let mut open = Quotes::default();
        let mut after_separator = Following(1);
        let mut after_mark = Following(0);
        let mut irregular = 0;
        let mut any_marks = 0;
        for start in (0..line.len).step_by(64) {
            let chunk = Chunk::at(simd, line.window, start);
            let in_line = low_bits_mask(line.len - start);
            let quotes = chunk.equal(b'"') & quotes_count & in_line;
            let marks = chunk.equal(mark) & in_line;
            let inside = open.inside(quotes);
            irregular |= quotes & inside & !after_mark.of(marks) | chunk.equal(b'\\') & in_line;
            any_marks |= marks;
            let names = after_separator.of(chunk.equal(separator) & !inside) & in_line;
            for (column, (key, verbatim)) in self.keys.iter().enumerate() {
                let end = Chunk::at(simd, line.window, start + (key.len() - 1).min(63));
                let mut candidates =
                    names & chunk.equal(key.bytes()[0]) & end.equal(key.bytes()[(key.len() - 1).min(63)]);
                while candidates != 0 {
                    let at = start + candidates.trailing_zeros() as usize;
                    candidates &= candidates - 1;
                    if key.is_at(line, at) && !row.has(column) {
                        let from = at + key.len();
                        if line.window[from] != b'"' || quotes_count == 0 || from == line.len {
                            row.set(column, from..find_any(simd, line, from, [separator]));
                        } else {
                            let close = find_any(simd, line, from + 1, *b"\"");
                            if *verbatim || close + 1 != line.len && line.window[close + 1] != separator {
                                return None;
                            }
                            row.set(column, from + 1..close);
                        }
                    }
                }
            }
        }
        (irregular == 0 && any_marks != 0 && !open.is_open()).then_some(())
    }

    #[inline(never)]
    fn parse_general(&self, line: Padded<'_>, row: &mut Row<'_>) -> Option<()> {
        row.clear();
        self.pairs.tokens(line.bytes(), |Token { whole, value }| {
            let Some(value) = value else { return };
            for (column, (key, verbatim)) in self.keys.iter().enumerate() {
                if key.bytes() != &line.window[whole.start..value.start] || row.has(column) {
                    continue;
                } else if *verbatim {
                    row.set(column, value.clone());
                } else {
                    let (value, escaping) = self.pairs.unquoted(line.window, value.clone());
                    row.set_decoded(column, escaping, &line.window[value]);
                }
            }
        })
    }
}

impl Parser for PairParser {
    fn parse(&mut self, level: Level, block: &Block<'_>, batch: &mut Batch) {
        dispatch!(level, simd => batch.fill(block.text, self.keys.len(), #[inline(always)] |line, row| {
            let is_record = self.scan(simd, line, row).is_some() || self.parse_general(line, row).is_some();
            if is_record { Status::Record } else { Status::Malformed }
        }));
    }

    fn fields(&mut self, _: usize, line: Padded<'_>, fields: &mut Fields) -> bool {
        let mut unpaired = Vec::new();
        let read = self.pairs.tokens(line.bytes(), |Token { whole, value }| match value {
            Some(value) => {
                let name = &line.window[whole.start..value.start - 1];
                let (value, escaping) = self.pairs.unquoted(line.window, value);
                fields.push(name, ValueKind::Text, |text| escaping.decode(&line.window[value], text));
            }
            None => unpaired.push(&line.window[whole]),
        });
        if !unpaired.is_empty() {
            fields.push_text(EXTRA.as_bytes(), &unpaired.join(&self.pairs.marks().0));
        }
        read.is_some()
    }
}
