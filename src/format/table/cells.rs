//! The general path that splits one row into cells.

use std::ops::Range;

use memchr::memchr;

use super::{Dialect, Table};
use crate::format::escape::Escaping;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::format) enum Quoting {
    Proper,
    /// A cell has text after its closing quote.
    Stray,
    /// A quote never closes, and was read as text.
    Open,
}

/// The offset of the quote that ends a cell whose content starts at `from`.
pub(in crate::format) fn closing_quote(row: &[u8], mut from: usize) -> Option<usize> {
    loop {
        from += memchr(b'"', &row[from..])?;
        if row.get(from + 1) != Some(&b'"') {
            return Some(from);
        }
        from += 2;
    }
}

/// Replaces `cells` with the ranges of the cells of `row`, quotes included. Spaces may surround a quoted cell.
pub(in crate::format) fn split(row: &[u8], separator: u8, has_quotes: bool, cells: &mut Vec<Range<usize>>) -> Quoting {
    let after_spaces = |at: usize| at + row[at..].iter().take_while(|&&byte| byte == b' ' && byte != separator).count();
    let mut start = 0;
    let mut quoting = Quoting::Proper;
    cells.clear();
    loop {
        let open = after_spaces(start);
        let mut close = None;
        if has_quotes && row.get(open) == Some(&b'"') {
            close = closing_quote(row, open + 1);
            quoting = quoting.max(if close.is_none() { Quoting::Open } else { Quoting::Proper });
        }
        let from = close.map_or(start, |close| close + 1);
        let end = memchr(separator, &row[from..]).map_or(row.len(), |at| from + at);
        if close.is_some() && after_spaces(from) < end {
            quoting = quoting.max(Quoting::Stray);
        }
        cells.push(start..end);
        if end == row.len() {
            return quoting;
        }
        start = end + 1;
    }
}

/// The range between the quotes of `cell`, if it is quoted.
#[inline(always)]
pub(super) fn within_quotes(cell: &[u8]) -> Option<Range<usize>> {
    if !matches!(cell, [b'"' | b' ', ..]) {
        return None;
    }
    let start = cell.len() - cell.trim_ascii_start().len();
    if let [b'"', inner @ .., b'"'] = cell.trim_ascii() { Some(start + 1..start + 1 + inner.len()) } else { None }
}

pub(super) fn text(cell: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    match within_quotes(cell) {
        Some(inner) => Escaping::DoubledQuote.decode(&cell[inner], &mut text),
        None => text.extend_from_slice(cell),
    }
    text
}

impl Table {
    /// Splits `row`, or returns `None` if it ends inside a quoted cell.
    ///
    /// Most TSV and W3C writers never quote, and some pad or mix separators. For an irregular row, the first dialect
    /// variant that yields `columns` cells is used.
    pub(super) fn split_row(&self, row: &[u8], columns: usize, cells: &mut Vec<Range<usize>>) -> Option<()> {
        let mut read = |separator: u8, has_quotes: bool| {
            let quoting = split(row, separator, has_quotes, cells);
            cells.retain(|cell| separator != b' ' || !cell.is_empty());
            (quoting, cells.len())
        };
        let has_quotes = self.dialect != Dialect::Zeek;
        let first = read(self.separator, has_quotes);
        let others: &[(u8, bool)] = match (self.dialect, self.separator) {
            _ if first == (Quoting::Proper, columns) => return Some(()),
            (Dialect::W3c, _) => &[(self.separator, false), (b' ', true), (b'\t', false)],
            (Dialect::Spreadsheet, b'\t') => &[(b'\t', false)],
            _ => return (first.0 != Quoting::Open).then_some(()),
        };
        if !others.iter().any(|&(separator, has_quotes)| read(separator, has_quotes).1 == columns) {
            read(self.separator, has_quotes);
        }
        Some(())
    }
}
