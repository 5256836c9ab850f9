//! The syntax that records are written in.

use crate::{
    encode::CELL_END,
    format::{Dialect, Format, Syntax, Table},
};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum RecordSyntax {
    /// Each input's own.
    #[default]
    Original,
    Json,
    Table {
        separator: u8,
    },
}

impl RecordSyntax {
    pub(super) const TYPED_ROWS: Self = Self::Table { separator: CELL_END };

    /// Whether a format is already in this syntax.
    pub(super) fn matches(self, format: &Format) -> bool {
        match self {
            Self::Original => true,
            Self::Json => format.wrappers.is_json() || format.syntax == Syntax::Json && format.wrappers.is_empty(),
            Self::TYPED_ROWS => false,
            Self::Table { separator } => {
                get_spreadsheet(format).is_some_and(|table| (table.separator == b'\t') == (separator == b'\t'))
            }
        }
    }
}

pub(super) fn get_spreadsheet(format: &Format) -> Option<&Table> {
    format.table().filter(|table| table.dialect == Dialect::Spreadsheet && format.wrappers.is_empty())
}
