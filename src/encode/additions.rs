//! The fields that are added to a record, and their encoding in each syntax.

use std::str::FromStr;

use crate::format::NULL_MARKER;
use crate::{
    format::{Dialect, Format, Pairs, Syntax},
    host::{Field, Resolution, UnknownField},
    text::{build_json_field_prefix, needs_formula_guard},
};

/// A field to add, and the name to give it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Addition {
    /// The name in the output.
    pub name: String,
    /// What it holds.
    pub field: Field,
}

impl From<Field> for Addition {
    fn from(field: Field) -> Self {
        Self { name: field.name().to_owned(), field }
    }
}

impl FromStr for Addition {
    type Err = UnknownField;

    /// Accepts `site`, or `NEW=site` to rename it.
    fn from_str(text: &str) -> Result<Self, UnknownField> {
        let (name, field) = text.split_once('=').unwrap_or((text, text));
        Ok(Self { name: name.trim().to_owned(), field: field.trim().parse()? })
    }
}

/// How a syntax encodes an added value. The values never need escaping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FieldSyntax {
    JsonMember,
    /// After a tab, with `-` for null.
    Trailing,
    Pair(Pairs),
    /// In a column of the input's own table, after its separator.
    Cell(Dialect, u8),
    /// In CSV that sitefold composes, where no cell may be a formula.
    FormulaEscapedCsv,
}

impl FieldSyntax {
    /// The syntax that matches `format`.
    pub(crate) fn of(format: &Format) -> Self {
        match &format.syntax {
            _ if format.wrappers.is_json() => Self::JsonMember,
            Syntax::Json => Self::JsonMember,
            Syntax::Pairs(pairs) => Self::Pair(*pairs),
            Syntax::Table(table) => Self::Cell(table.dialect, table.separator),
            Syntax::Lines | Syntax::Templates(_) => Self::Trailing,
        }
    }

    /// The bytes before a value: a separator, and `name` if the syntax has names.
    pub(crate) fn field_prefix(self, name: &str) -> Vec<u8> {
        match self {
            Self::JsonMember => build_json_field_prefix(b",", name),
            Self::Trailing => vec![b'\t'],
            Self::Pair(pairs) => [&[pairs.marks().0], name.as_bytes(), &[pairs.marks().1]].concat(),
            Self::Cell(_, separator) => vec![separator],
            Self::FormulaEscapedCsv => vec![b','],
        }
    }

    #[inline(always)]
    pub(crate) fn push_value(self, out: &mut Vec<u8>, resolution: &Resolution<'_>, field: Field) {
        let start = out.len();
        if self == Self::JsonMember {
            resolution.push_json(field, out);
        } else if resolution.push(field, out).is_none() {
            out.extend_from_slice(match self {
                Self::Pair(Pairs::Logfmt) | Self::Cell(Dialect::Spreadsheet, _) | Self::FormulaEscapedCsv => b"",
                _ => NULL_MARKER,
            });
        } else if self == Self::FormulaEscapedCsv && needs_formula_guard(&out[start..]) {
            out.insert(start, b'\'');
        }
    }
}
