//! Numbers and cells.

use std::borrow::Cow;

use super::typed;
use crate::text::push_delimited;

#[inline]
pub(crate) fn push_number(out: &mut Vec<u8>, number: u64) {
    match number {
        ..10 => out.push(b'0' + number as u8),
        _ => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
    }
}

/// `1234567` as `1,234,567`.
pub(crate) fn format_thousands(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A cell of CSV, TSV or typed rows.
#[inline]
pub(crate) fn push_cell(out: &mut Vec<u8>, text: &[u8], separator: u8) {
    if separator == typed::CELL_END { typed::push_text(out, text) } else { push_delimited(out, text, separator) }
}

/// A whole row of CSV or TSV.
pub(crate) fn push_row<T: AsRef<str>>(out: &mut Vec<u8>, cells: impl IntoIterator<Item = T>, separator: u8) {
    for (index, cell) in cells.into_iter().enumerate() {
        out.extend((index > 0).then_some(separator));
        push_delimited(out, cell.as_ref().as_bytes(), separator);
    }
    out.push(b'\n');
}

/// Truncates `text` to `characters` characters and an ellipsis.
pub(crate) fn truncate_chars(text: &str, characters: usize) -> Cow<'_, str> {
    text.char_indices().nth(characters).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}
