//! Recognises a header among the rows of CSV or TSV, as concatenating files leaves it.

use std::ops::Range;

use super::{
    Table,
    content::{CellKind, is_value, strip_quotes},
    split,
};
use crate::record::Role;

const SEPARATORS: [u8; 4] = *b",;\t|";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HeaderMatch {
    /// The table's own names in order, with any quoting and letter case.
    Repeated,
    /// Columns were reordered, added, removed or renamed, or the separator changed.
    Changed,
}

/// A Bloom-style filter over the column names, keyed by first byte and length.
pub(super) struct NameFilter(Box<[u64; 256]>);

impl NameFilter {
    pub(super) fn new(names: &[String]) -> Self {
        let mut lengths = Box::new([0; 256]);
        for name in names.iter().map(String::as_bytes) {
            for first in [name[0].to_ascii_lowercase(), name[0].to_ascii_uppercase()] {
                lengths[usize::from(first)] |= 1 << (name.len() % 64);
            }
        }
        Self(lengths)
    }

    /// `content` is the range of a cell in `text`, without quotes. `text` must extend past it.
    #[inline(always)]
    pub(super) fn may_contain(&self, text: &[u8], content: Range<usize>) -> bool {
        self.0[usize::from(text[content.start])] >> (content.len() % 64) & 1 != 0
    }
}

impl Table {
    /// Returns `None` for a record. `host_index` is the index of the host column, and `ranges` is scratch space.
    pub(super) fn match_header(
        &self,
        row: &[u8],
        host_index: Option<usize>,
        ranges: &mut Vec<Range<usize>>,
    ) -> Option<HeaderMatch> {
        let row = row.strip_prefix("\u{feff}".as_bytes()).unwrap_or(row);
        split(row, self.separator, true, ranges);
        let is_same_name = |(range, name): (&Range<usize>, &String)| {
            let content = strip_quotes(&row[range.clone()]);
            content.eq_ignore_ascii_case(name.as_bytes()) || content.is_empty() && name.parse::<usize>().is_ok()
        };
        if !self.header.is_empty()
            && ranges.len() == self.names.len()
            && ranges.iter().zip(&self.names).all(is_same_name)
        {
            return Some(HeaderMatch::Repeated);
        }
        if ranges.len() == 1
            && let Some(separator) = SEPARATORS.into_iter().find(|separator| row.contains(separator))
        {
            split(row, separator, true, ranges);
        }
        self.is_changed_header(row, ranges, host_index).then_some(HeaderMatch::Changed)
    }

    fn has_name(&self, content: &[u8]) -> bool {
        !self.header.is_empty() && self.names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(content))
    }

    /// A header has distinct names and no data. One familiar name outside the host column is not enough, since a
    /// record may hold a word such as `link`.
    fn is_changed_header(&self, row: &[u8], ranges: &[Range<usize>], host_index: Option<usize>) -> bool {
        let contents = || ranges.iter().map(|range| strip_quotes(&row[range.clone()]));
        let is_wider = ranges.len() > self.names.len();
        if is_wider
            && self.names.len() > 1
            && self.names.iter().all(|name| contents().any(|content| content == name.as_bytes()))
        {
            return !self.header.is_empty();
        }
        // This rejects most records without allocating.
        if contents().any(|content| is_value(content) && !self.has_name(content)) {
            return false;
        }
        let is_host_name = |content: &[u8]| str::from_utf8(content).is_ok_and(Role::is_conventional_name);
        let is_known_name = |content: &[u8]| self.has_name(content) || is_host_name(content);
        if contents().any(|content| CellKind::of(content).is_data() && !is_known_name(content)) {
            return false;
        }
        let mut known_names: Vec<&[u8]> = contents().filter(|content| is_known_name(content)).collect();
        let known_name_count = known_names.len();
        known_names.sort_unstable();
        known_names.dedup();
        match known_names[..] {
            [] => false,
            [_, _, ..] => true,
            _ if known_name_count > 1 => false,
            // A list of hosts may hold `link` or `site`.
            _ if ranges.len() == 1 && self.names.len() == 1 => false,
            [name] if ranges.len() == 1 => self.has_name(name),
            [_] if ranges.len() != self.names.len() => true,
            [name] => host_index.and_then(|index| contents().nth(index)) == Some(name),
        }
    }
}
