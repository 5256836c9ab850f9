//! The intermediate row encoding for Parquet. Rows are bytes, so that workers emit them in order like other output.
//!
//! Each cell is UTF-8, terminated by a byte that is invalid in UTF-8. An empty cell is null. The first row has the
//! column names, each after the digit of its type. A cell keeps its value's original text, since a later row may widen
//! the column to text.

use crate::format::{NamedValue, ParsedValue, ValueKind, ValueParser, ValueType};
use crate::format::{is_empty_or_null_marker, is_null_marker};
use crate::text::for_each_utf8_byte;

pub(crate) const CELL_END: u8 = 0xff;
/// Ends the last cell of a row.
pub(super) const ROW_END: u8 = 0xfe;
pub(super) const EMPTY_TEXT: u8 = 0xfd;
/// Separates a timestamp's microseconds from its original text.
const TIME_TEXT: u8 = 0xfc;

pub(super) fn push_header<'a>(columns: impl Iterator<Item = (&'a str, ValueType)>, out: &mut Vec<u8>) {
    for (name, value_type) in columns {
        out.extend([b'0' + value_type as u8].into_iter().chain(name.bytes()).chain([CELL_END]));
    }
    out.pop();
    out.push(ROW_END);
}

pub(super) fn read_header(row: &[u8]) -> Vec<(String, ValueType)> {
    let column =
        |cell: &[u8]| (String::from_utf8_lossy(&cell[1..]).into(), ValueType::ALL[usize::from(cell[0] - b'0')]);
    row.split(|&byte| byte == CELL_END).map(column).collect()
}

/// A byte that is not UTF-8 becomes the text `\xHH`, as servers write it.
pub(super) fn push_text(out: &mut Vec<u8>, text: &[u8]) {
    if text.is_ascii() {
        return out.extend_from_slice(text);
    }
    for_each_utf8_byte(text, |byte| out.push(byte));
}

/// Writes a time in microseconds, rounded down. Spark cannot read a column of nanoseconds.
pub(super) fn push_time(out: &mut Vec<u8>, nanos: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(nanos.div_euclid(1000)).as_bytes());
}

/// Writes a field's cell, and returns whether its column holds it exactly. `time` parses the field if `column` is
/// [`ValueType::Time`].
pub(super) fn push_value(
    out: &mut Vec<u8>,
    field: NamedValue<'_>,
    column: ValueType,
    time: Option<&mut ValueParser>,
) -> bool {
    let mut is_exact = true;
    match field.value {
        _ if field.kind == ValueKind::Null => {}
        b"" => out.push(EMPTY_TEXT),
        text if column == ValueType::Time && !is_null_marker(text) => {
            if let Some(ParsedValue::Value(nanos)) = time.map(|time| time.read(text, [].into_iter())) {
                push_time(out, nanos);
                is_exact = nanos % 1000 == 0;
            }
            out.push(TIME_TEXT);
            push_text(out, text);
        }
        text => push_text(out, text),
    }
    is_exact
}

/// Whether `cell` is null in a column of numbers, booleans or timestamps.
pub(super) fn is_null_unless_text(cell: &[u8]) -> bool {
    is_empty_or_null_marker(cell) || cell == [EMPTY_TEXT]
}

/// The parts of a cell in a [`ValueType::Time`] column.
pub(super) struct TimeCell<'a> {
    /// Since 1970, in decimal. Empty if `text` is not a timestamp.
    pub(super) microseconds: &'a [u8],
    /// Empty for a computed time.
    pub(super) text: &'a [u8],
}

pub(super) fn split_time(cell: &[u8]) -> TimeCell<'_> {
    match memchr::memchr(TIME_TEXT, cell) {
        Some(index) => TimeCell { microseconds: &cell[..index], text: &cell[index + 1..] },
        None => TimeCell { microseconds: cell, text: &[] },
    }
}
