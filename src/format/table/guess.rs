//! Finds the separator and the header of CSV or TSV.

use std::{cell::OnceCell, cmp::Reverse};

use super::{
    Dialect, Quoting, Table, cells,
    content::{CellKind, strip_quotes},
    header::HeaderMatch,
    split,
};
use crate::{format::Framing, record::Role};

/// The most rows above a header.
const MAX_TITLE_ROWS: usize = 50;
/// The number of rows below a candidate header that it is compared with.
const COMPARED_ROWS: usize = 20;

pub(in crate::format) struct Guess {
    pub(in crate::format) table: Table,
    /// Whether the header has a role's conventional name or a requested name.
    pub(in crate::format) is_known: bool,
    /// Whether hosts follow in the column of that name.
    is_confirmed: bool,
    /// The number of rows below the header.
    pub(in crate::format) rows: usize,
    /// The number of those rows that have the table's column count.
    pub(in crate::format) regular: usize,
}

struct Row<'a> {
    line_number: usize,
    text: &'a [u8],
    cells: Vec<&'a [u8]>,
    filled_count: usize,
    is_proper: bool,
    kinds: OnceCell<Vec<CellKind>>,
}

impl Row<'_> {
    fn kinds(&self) -> &[CellKind] {
        self.kinds.get_or_init(|| self.cells.iter().map(|cell| CellKind::of(cell)).collect())
    }

    fn has_host(&self) -> bool {
        self.kinds().contains(&CellKind::Host)
    }

    fn is_comment(&self) -> bool {
        self.text.starts_with(b"#")
    }
}

/// The sampled rows under one separator.
struct Sample<'a> {
    rows: Vec<Row<'a>>,
    /// The field names that the user requested.
    requested_fields: &'a [String],
    /// The maximum number of non-blank cells in a row.
    max_filled_count: usize,
}

/// A row that has a known column name.
struct Candidate {
    index: usize,
    known_columns: Vec<usize>,
}

impl Guess {
    /// Returns the best table for the complete lines in `text`, over all `separators`.
    pub(in crate::format) fn best(text: &[u8], separators: &[u8], requested_fields: &[String]) -> Option<Self> {
        let guesses = separators.iter().filter_map(|&separator| Self::with(text, separator, requested_fields));
        guesses.min_by_key(|guess| {
            let tenths = (10 * guess.regular).checked_div(guess.rows).unwrap_or(10);
            let columns = guess.table.names.len();
            // A single column defaults to a comma separator, unless its values contain commas.
            Reverse((
                guess.is_known,
                columns > 1,
                guess.is_confirmed.then_some(Reverse(guess.table.title_lines)),
                tenths,
                columns,
                guess.regular,
                columns == 1 && guess.table.separator == b',',
            ))
        })
    }

    fn with(text: &[u8], separator: u8, requested_fields: &[String]) -> Option<Self> {
        let rows = split_rows(text, separator);
        let max_filled_count = rows.iter().map(|row| row.filled_count).max()?;
        let sample = Sample { rows, requested_fields, max_filled_count };
        let candidates = sample.find_candidates();
        let confirmed = sample.find_confirmed_header(&candidates);
        let known = confirmed.or_else(|| sample.find_widest_header(&candidates));
        let header = known.or_else(|| sample.find_unknown_header());

        let body = sample.rows[header.map_or(0, |index| index + 1)..].iter().filter(|row| !row.is_comment());
        let table = match header.map(|index| &sample.rows[index]) {
            Some(row) => {
                Table { title_lines: row.line_number, ..Table::with_header(Dialect::Spreadsheet, separator, row.text) }
            }
            None => {
                let mut counts: Vec<usize> = body.clone().map(|row| row.cells.len()).collect();
                counts.sort_unstable();
                let unnamed = vec![separator; counts.get(counts.len() / 2)? - 1];
                Table { header: Vec::new(), ..Table::with_header(Dialect::Spreadsheet, separator, &unnamed) }
            }
        };
        // Rows below a second header are no evidence against the first. The parser reports that header.
        let mut ranges = Vec::new();
        let is_second_header = |row: &&Row<'_>| {
            confirmed.is_some()
                && row.cells.len() != table.names.len()
                && table.match_header(row.text, None, &mut ranges) == Some(HeaderMatch::Changed)
        };
        let mut body: Vec<&Row<'_>> = body.collect();
        body.truncate(body.iter().position(is_second_header).unwrap_or(usize::MAX));
        let regular = body.iter().filter(|row| row.cells.len() == table.names.len() && row.is_proper).count();
        Some(Self { table, is_known: known.is_some(), is_confirmed: confirmed.is_some(), rows: body.len(), regular })
    }
}

impl<'a> Sample<'a> {
    fn is_known_name(&self, cell: &[u8]) -> bool {
        let name = String::from_utf8_lossy(&cells::text(cell)).trim().to_owned();
        let is_requested = |field: &String| field.trim_start_matches('.').eq_ignore_ascii_case(&name);
        Role::is_conventional_name(&name)
            || self.requested_fields.iter().any(is_requested) && name.parse::<usize>().is_err()
    }

    /// The rows that are early enough to be the header, with their indexes.
    fn leading_rows(&self) -> impl Iterator<Item = (usize, &Row<'a>)> {
        // A list of hosts may hold `link` or `site`, so the header of one column only follows prose.
        let is_title =
            |row: &&Row<'_>| self.max_filled_count > 1 || row.text.trim_ascii().contains(&b' ') || row.is_comment();
        let title_count = self.rows.iter().take(MAX_TITLE_ROWS).take_while(is_title).count();
        self.rows.iter().take(title_count + 1).enumerate().filter(|(_, row)| row.cells.len() > 1 || !row.is_comment())
    }

    fn rows_below(&self, index: usize) -> impl Iterator<Item = &Row<'a>> {
        self.rows[index + 1..].iter().take(COMPARED_ROWS)
    }

    fn is_wide(&self, index: usize) -> bool {
        2 * self.rows[index].filled_count > self.max_filled_count
    }

    fn has_kind_below(&self, index: usize, column: usize, kind: CellKind) -> bool {
        self.rows_below(index).any(|row| row.kinds().get(column) == Some(&kind))
    }

    fn find_candidates(&self) -> Vec<Candidate> {
        let to_candidate = |(index, row): (usize, &Row<'_>)| {
            let columns = 0..row.cells.len();
            let known_columns: Vec<usize> =
                columns.clone().filter(|&column| self.is_known_name(row.cells[column])).collect();
            if known_columns.is_empty() {
                return None;
            }
            let data_columns: Vec<usize> =
                columns.filter(|column| row.kinds()[*column].is_data() && !known_columns.contains(column)).collect();
            // Names such as `user.name` and `2026` look like data, and a record may hold a word such as `link`.
            let is_record = data_columns.iter().any(|&column| self.has_kind_below(index, column, row.kinds()[column]))
                && !known_columns.iter().any(|&column| self.has_kind_below(index, column, CellKind::Host));
            let is_header = 2 * data_columns.len() < row.filled_count && !is_record && !self.has_record_above(index);
            is_header.then_some(Candidate { index, known_columns })
        };
        self.leading_rows().filter_map(to_candidate).collect()
    }

    /// The first candidate that has a host in a known column before the next candidate.
    fn find_confirmed_header(&self, candidates: &[Candidate]) -> Option<usize> {
        let end_indexes = candidates.iter().skip(1).map(|next| next.index).chain([self.rows.len()]);
        let is_confirmed = |(Candidate { index, known_columns }, end_index): &(&Candidate, usize)| {
            let header = &self.rows[*index];
            // A title that a spreadsheet padded to the table's width has mostly blank cells.
            2 * header.filled_count > header.cells.len()
                && self.rows_below(*index).take(end_index - index - 1).any(|row| {
                    row.cells.len() == header.cells.len()
                        && known_columns.iter().any(|&column| row.kinds()[column] == CellKind::Host)
                })
        };
        candidates.iter().zip(end_indexes).find(is_confirmed).map(|(candidate, _)| candidate.index)
    }

    fn find_widest_header(&self, candidates: &[Candidate]) -> Option<usize> {
        let indexes = candidates.iter().map(|candidate| candidate.index);
        indexes.filter(|&index| self.is_wide(index)).min_by_key(|&index| Reverse(self.rows[index].filled_count))
    }

    /// The first wide row, if it has no data, no host precedes it, and its cells do not recur in records.
    fn find_unknown_header(&self) -> Option<usize> {
        let (index, header) = self.leading_rows().find(|(index, row)| self.is_wide(*index) && !row.is_comment())?;
        let repeats_cell = |row: &Row<'_>| {
            let is_repeated = |(cell, name): (&&[u8], &&[u8])| cell == name && !strip_quotes(name).is_empty();
            row.has_host() && row.cells.iter().zip(&header.cells).any(is_repeated)
        };
        let is_header = self.max_filled_count > 1
            && !header.kinds().iter().any(|kind| kind.is_data())
            && !self.rows[..index].iter().any(|row| row.cells.len() > 1 && !row.is_comment() && row.has_host())
            && !self.rows_below(index).any(repeats_cell);
        is_header.then_some(index)
    }

    /// Whether a header at `index` would turn a record into a title. A title may name a host, as in
    /// `Site:,example.com`, but it starts with a label and is unlike the other rows.
    fn has_record_above(&self, index: usize) -> bool {
        let above = &self.rows[..index];
        above.iter().filter(|row| !row.is_comment() && row.has_host()).any(|row| {
            let is_labelled = self.is_known_name(row.cells[0]) || strip_quotes(row.cells[0]).ends_with(b":");
            let is_alike = |other: &Row<'_>| other.line_number != row.line_number && other.kinds() == row.kinds();
            let starts_with_data = row.filled_count > 1 && row.kinds()[0].is_data();
            !is_labelled && (starts_with_data || above.iter().chain(self.rows_below(index)).any(is_alike))
        })
    }
}

/// The rows that have any text.
fn split_rows(text: &[u8], separator: u8) -> Vec<Row<'_>> {
    let joins = Framing::of_cells(separator).frame(text, None).joins;
    let mut joins = joins.iter().peekable();
    let mut rows = Vec::new();
    let mut ranges = Vec::new();
    let mut start = 0;
    for (line_number, end) in memchr::memchr_iter(b'\n', text).enumerate() {
        if start <= end {
            let end = joins.next_if(|join| join.start == start).map_or(end, |join| join.end - 1);
            let text = &text[start..end];
            let quoting = split(text, separator, true, &mut ranges);
            let cells: Vec<&[u8]> = ranges.iter().map(|cell_range| text[cell_range.clone()].trim_ascii()).collect();
            let filled_count = cells.iter().filter(|cell| !matches!(**cell, b"" | b"\"\"")).count();
            // The wrong separator splits quoted cells.
            let is_split_cell = |cell: &&[u8]| cell.ends_with(b"\"") && !cell.starts_with(b"\"") && separator != b'\t';
            let is_proper = (quoting == Quoting::Proper || separator == b'\t') && !cells.iter().any(is_split_cell);
            if filled_count > 0 {
                rows.push(Row { line_number, text, cells, filled_count, is_proper, kinds: OnceCell::new() });
            }
            start = end + 1;
        }
    }
    rows
}
