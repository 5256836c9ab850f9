//! Pads cells into aligned columns, by their display width in a terminal.

use unicode_width::UnicodeWidthStr;

const COLUMN_GAP: usize = 2;

#[derive(Clone, Copy)]
pub(crate) enum Alignment {
    Left,
    Right,
}

struct ColumnLayout {
    alignment: Alignment,
    width: usize,
}

/// Keeps its column widths between calls, so that rows can be formatted in batches. Widths only grow.
pub(crate) struct ColumnAligner {
    columns: Vec<ColumnLayout>,
    max_width: usize,
}

impl ColumnAligner {
    pub(crate) fn new(alignments: impl IntoIterator<Item = Alignment>) -> Self {
        let columns = alignments.into_iter().map(|alignment| ColumnLayout { alignment, width: 0 }).collect();
        Self { columns, max_width: usize::MAX }
    }

    /// A cell wider than `max_width` shifts the rest of its own row, and does not widen its column.
    #[cfg(any(feature = "cli", test))]
    pub(crate) fn with_max_width(self, max_width: usize) -> Self {
        Self { max_width, ..self }
    }

    /// Returns one line for each of `rows`, with `indent` before it and no trailing spaces.
    pub(crate) fn format_rows(&mut self, indent: &str, rows: &[impl AsRef<[String]>]) -> String {
        for row in rows {
            for (cell, column) in row.as_ref().iter().zip(&mut self.columns) {
                let width = cell.width();
                if width <= self.max_width {
                    column.width = column.width.max(width);
                }
            }
        }
        let mut text = String::new();
        for row in rows {
            text += indent;
            for (cell, column) in row.as_ref().iter().zip(&self.columns) {
                let padding = column.width.saturating_sub(cell.width());
                let left_padding = match column.alignment {
                    Alignment::Left => 0,
                    Alignment::Right => padding,
                };
                text.extend(std::iter::repeat_n(' ', left_padding));
                text += cell;
                text.extend(std::iter::repeat_n(' ', padding - left_padding + COLUMN_GAP));
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::{Alignment::*, ColumnAligner};

    fn format_rows(aligner: &mut ColumnAligner, rows: &[[&str; 2]]) -> String {
        aligner.format_rows("", &Vec::from_iter(rows.iter().map(|row| row.map(String::from))))
    }

    #[test]
    fn cells_are_padded_by_display_width() {
        let mut aligner = ColumnAligner::new([Left, Right]);
        assert_eq!(format_rows(&mut aligner, &[["日本", "1"], ["a", "100"]]), "日本    1\na     100\n");
    }

    #[test]
    fn widths_persist_between_batches() {
        let mut aligner = ColumnAligner::new([Left, Left]);
        format_rows(&mut aligner, &[["abc", "long"]]);
        assert_eq!(format_rows(&mut aligner, &[["a", "b"]]), "a    b\n");
    }

    #[test]
    fn a_cell_over_max_width_shifts_only_its_row() {
        let mut aligner = ColumnAligner::new([Left, Left]).with_max_width(3);
        assert_eq!(format_rows(&mut aligner, &[["abcdef", "x"], ["a", "y"]]), "abcdef  x\na  y\n");
    }
}
