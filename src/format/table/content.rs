//! Classifies a cell by its content, to tell records from headers, titles and totals.

use super::cells::within_quotes;
use crate::format::null::is_null_marker;
use crate::{
    host::{HostKind, Resolver},
    list::{RuleType, SuffixList},
};

/// Top-level labels of private and reserved names, which the suffix list lacks.
const UNLISTED_SUFFIXES: [&str; 9] =
    ["local", "localhost", "localdomain", "internal", "lan", "corp", "test", "example", "invalid"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CellKind {
    Blank,
    /// A domain, an IP address or a URL.
    Host,
    /// A number, a date, a path or a dash.
    Value,
    /// Anything else, including column names.
    Text,
}

impl CellKind {
    pub(super) fn of(cell: &[u8]) -> Self {
        let content = strip_quotes(cell);
        if content.is_empty() {
            Self::Blank
        } else if is_host(content) {
            Self::Host
        } else if is_value(content) {
            Self::Value
        } else {
            Self::Text
        }
    }

    pub(super) fn is_data(self) -> bool {
        matches!(self, Self::Host | Self::Value)
    }
}

/// Removes the surrounding quotes and white space. Doubled quotes stay doubled.
pub(super) fn strip_quotes(cell: &[u8]) -> &[u8] {
    within_quotes(cell).map_or(cell, |inner| &cell[inner]).trim_ascii()
}

pub(super) fn is_value(content: &[u8]) -> bool {
    is_null_marker(content) || matches!(content, [b'0'..=b'9' | b'/', ..] | [b'-' | b'+', b'0'..=b'9', ..])
}

fn is_host(content: &[u8]) -> bool {
    let mut resolver = Resolver::new(SuffixList::bundled());
    let positions = resolver.resolve(content);
    let is_url = memchr::memmem::find(content, b"://").is_some();
    match positions.host_kind() {
        HostKind::Ip | HostKind::App => true,
        HostKind::Domain => {
            is_url
                || positions.rule_type() != Some(RuleType::Default)
                || positions.public_suffix().is_some_and(|suffix| UNLISTED_SUFFIXES.contains(&suffix))
        }
        HostKind::Suffix => is_url || positions.ascii_host() == Some("localhost"),
        _ => false,
    }
}

/// Whether a row is a spreadsheet's total: a label, and then only amounts. A label in a host column may be
/// followed by any text but a host.
pub(super) fn is_total_row<'a>(
    mut cells: impl Iterator<Item = &'a [u8]>,
    starts_with_host_column: impl Fn() -> bool,
) -> bool {
    let label = cells.next().map(strip_quotes);
    matches!(label, Some(b"Total" | b"Totals" | b"TOTAL" | b"Grand Total" | b"Grand total"))
        && cells.map(strip_quotes).all(|content| !is_host(content) && (is_amount(content) || starts_with_host_column()))
}

/// Accepts `1,234.5`, `$12`, `95%`, `3 GB`, `01:30:00`, a dash and an empty cell.
fn is_amount(content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content);
    let unsigned = text.trim_start_matches(|letter: char| !letter.is_alphanumeric() && letter != '/');
    let number = unsigned.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    let is_numeric = |letter: char| letter.is_ascii_digit() || letter.is_whitespace() || ".,:'".contains(letter);
    unsigned.is_empty() || !number.is_empty() && number.chars().all(is_numeric)
}
