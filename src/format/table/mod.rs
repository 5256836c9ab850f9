//! Delimited text: CSV and TSV, W3C and Zeek.

mod cells;
mod content;
mod guess;
mod header;
mod parser;

use std::collections::HashSet;

pub(super) use cells::{Quoting, closing_quote, split};
pub(super) use guess::Guess;
pub(super) use parser::TableParser;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// CSV and TSV, with quotes as in RFC 4180.
    Spreadsheet,
    W3c,
    Zeek,
}

impl Dialect {
    /// Whether the columns may change within a file.
    pub(crate) fn has_directives(self) -> bool {
        self.directive().is_some()
    }

    /// The prefix of a line that declares the columns of the following rows.
    pub(super) fn directive(self) -> Option<&'static str> {
        [None, Some("#Fields:"), Some("#fields")][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Table {
    pub(crate) dialect: Dialect,
    pub(crate) separator: u8,
    /// The first header's line. Empty if there is none.
    pub(crate) header: Vec<u8>,
    /// Distinct, and never empty.
    pub(crate) names: Vec<String>,
    /// The number of lines above the header.
    pub(super) title_lines: usize,
    /// Whether rows have no wrappers.
    pub(super) is_bare: bool,
}

/// The header line of a CSV or TSV log. Saved rollups hold this.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TableHeader {
    pub(crate) line: Vec<u8>,
    pub(super) separator: u8,
}

impl TableHeader {
    /// Whether `text` starts with a row of this table rather than with any header.
    pub(crate) fn is_continued_by(&self, text: &[u8]) -> bool {
        let table = Table::with_header(Dialect::Spreadsheet, self.separator, &self.line);
        let first_line = text.split(|&byte| byte == b'\n' || byte == b'\r').next().unwrap_or_default();
        let cells = table.names_in(first_line);
        let is_name = |cell: &String| position(&table.names, cell).is_some() && cell.parse::<usize>().is_err();
        cells.len() == table.names.len() && !cells.iter().any(is_name)
    }
}

impl Table {
    pub(super) fn with_header(dialect: Dialect, separator: u8, header: &[u8]) -> Self {
        let mut table =
            Self { dialect, separator, header: header.to_vec(), names: Vec::new(), title_lines: 0, is_bare: true };
        table.names = table.names_in(header);
        table
    }

    /// A headerless table, with the leading columns of `header` up to the width of the widest row in `sample`.
    pub(super) fn implied(dialect: Dialect, separator: u8, header: &str, sample: &[u8]) -> Self {
        let mut table = Self::with_header(dialect, separator, header.as_bytes());
        let separators = |row: &[u8]| memchr::memchr_iter(separator, row.trim_ascii_end()).count();
        let max_separator_count = sample
            .split(|&byte| byte == b'\n')
            .map(separators)
            .max()
            .filter(|&max_separator_count| max_separator_count > 0);
        let columns = max_separator_count.map_or(table.names.len(), |max_separator_count| max_separator_count + 1);
        table.names.truncate(columns);
        table.names.extend((table.names.len() + 1..=columns).map(|number| number.to_string()));
        Self { header: Vec::new(), ..table }
    }

    /// The table that a `#Fields` directive declares. W3C does not declare its separator.
    pub(super) fn from_directive(line: &[u8]) -> Option<Self> {
        match line {
            _ if line.starts_with(Dialect::W3c.directive()?.as_bytes()) => {
                Some(Self::with_header(Dialect::W3c, b' ', line))
            }
            _ => line
                .strip_prefix(Dialect::Zeek.directive()?.as_bytes())?
                .first()
                .map(|&separator| Self::with_header(Dialect::Zeek, separator, line)),
        }
    }

    /// An unnamed column is named by its number, and a duplicate name gets its number as a suffix.
    fn names_in(&self, header: &[u8]) -> Vec<String> {
        let mut cells = Vec::new();
        let listed = header.get(self.dialect.directive().map_or(0, str::len)..).unwrap_or_default();
        let names: Vec<Vec<u8>> = match self.dialect {
            Dialect::Spreadsheet => {
                split(header, self.separator, true, &mut cells);
                cells.into_iter().map(|cell| cells::text(&header[cell])).collect()
            }
            _ => {
                let names = listed.split(|&byte| byte == self.separator || byte.is_ascii_whitespace());
                names.filter(|name| !name.is_empty()).map(<[u8]>::to_vec).collect()
            }
        };
        let mut used_names = HashSet::new();
        let distinct = |(number, name): (usize, Vec<u8>)| {
            let mut name = String::from_utf8_lossy(&name).trim().to_owned();
            while name.is_empty() || !used_names.insert(name.clone()) {
                name = if name.is_empty() { number.to_string() } else { format!("{name}_{number}") };
            }
            name
        };
        (1..).zip(names).map(distinct).collect()
    }
}

/// Finds a column by exact name, then case-insensitively, then by 1-based number.
pub(super) fn position(names: &[String], name: &str) -> Option<usize> {
    (names.iter().position(|known| known == name))
        .or_else(|| names.iter().position(|known| known.eq_ignore_ascii_case(name)))
        .or_else(|| name.parse::<usize>().ok()?.checked_sub(1).filter(|&position| position < names.len()))
}
