//! Left-aligned columns of untrusted text, for a terminal.

use crate::{
    encode::{
        align::{Alignment, ColumnAligner},
        cells::truncate_chars,
    },
    text::escape_control_chars,
};

/// Longer cells are truncated. Any host name fits.
const MAX_CELL_CHARS: usize = 300;
const MAX_COLUMN_WIDTH: usize = 60;

/// `N` columns whose widths persist between batches of rows.
pub(super) struct Columns<const N: usize>(ColumnAligner);

impl<const N: usize> Columns<N> {
    pub(super) fn new() -> Self {
        Self(ColumnAligner::new([Alignment::Left; N]).with_max_width(MAX_COLUMN_WIDTH))
    }

    /// Returns one line for each of `rows`, after `indent`. Cells are truncated and their control characters escaped.
    pub(super) fn format_rows(&mut self, indent: &str, rows: impl IntoIterator<Item = [impl AsRef<str>; N]>) -> String {
        let sanitize_cell = |cell: &str| escape_control_chars(&truncate_chars(cell, MAX_CELL_CHARS));
        let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| sanitize_cell(cell.as_ref()))).collect();
        self.0.format_rows(indent, &rows)
    }
}

pub(super) fn format_columns<const N: usize>(
    indent: &str,
    rows: impl IntoIterator<Item = [impl AsRef<str>; N]>,
) -> String {
    Columns::new().format_rows(indent, rows)
}
