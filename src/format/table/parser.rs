//! Parses a table's rows.
//!
//! One vector pass indexes the separators and line ends outside quotes. A row with the header's cell count takes its
//! cells from that index. Any other row is split on the general path.

use std::{ops::Range, sync::Arc};

use fearless_simd::{Level, Simd, dispatch};

use super::{
    Dialect, Table,
    cells::within_quotes,
    content::is_total_row,
    header::{HeaderMatch, NameFilter},
    position,
};
use crate::format::null::{ZEEK_EMPTY_MARKER, is_null_marker};
use crate::{
    bytes::{Chunk, Following, Padded, Positions, Quotes, STRIDE, array_at, find_any},
    format::{
        Parser, ProjectedField,
        batch::{Row, Values},
        escape::Escaping,
        fields::{Fields, ValueKind},
    },
    record::{Batch, Block, Ragged, Role, Span, Status},
};

/// The columns that one header declares.
struct Columns {
    header: Vec<u8>,
    names: Vec<String>,
    outputs: Vec<Output>,
}

struct Output {
    cell: usize,
    column: usize,
    verbatim: bool,
}

pub(in crate::format) struct TableParser {
    table: Arc<Table>,
    projected_fields: Vec<ProjectedField>,
    strict: bool,
    current: Arc<Columns>,
    /// The last batch's headers, each with the line from which it applies.
    headers: Vec<(usize, Arc<Columns>)>,
    cells: Vec<Range<usize>>,
    name_filter: NameFilter,
    /// The index of the host's cell in CSV or TSV, where a header may occur among the rows.
    host_index: Option<usize>,
    /// The index of the last batch's first line that is a header with other columns.
    first_changed_header: Option<usize>,
}

impl Columns {
    fn new(header: &[u8], names: Vec<String>, projected_fields: &[ProjectedField]) -> Arc<Self> {
        let output = |(column, projected): (usize, &ProjectedField)| {
            Some(Output { cell: position(&names, &projected.name)?, column, verbatim: projected.verbatim })
        };
        Arc::new(Self {
            header: header.to_vec(),
            outputs: projected_fields.iter().enumerate().filter_map(output).collect(),
            names,
        })
    }
}

impl TableParser {
    pub(in crate::format) fn new(table: Arc<Table>, projected_fields: &[ProjectedField], strict: bool) -> Self {
        let current = Columns::new(&table.header, table.names.clone(), projected_fields);
        // A job requests its host first.
        let host_index =
            current.outputs.first().filter(|_| table.dialect == Dialect::Spreadsheet).map(|host| host.cell);
        Self {
            name_filter: NameFilter::new(&table.names),
            table,
            projected_fields: projected_fields.to_vec(),
            strict,
            current,
            headers: Vec::new(),
            cells: Vec::new(),
            host_index,
            first_changed_header: None,
        }
    }

    /// An empty `header` selects the columns of a headerless table.
    fn use_header(&mut self, header: &[u8], from_line: usize) {
        if self.current.header != header {
            let names = if header.is_empty() { self.table.names.clone() } else { self.table.names_in(header) };
            self.current = Columns::new(header, names, &self.projected_fields);
        }
        self.headers.push((from_line, self.current.clone()));
    }

    /// Indexes the separators and line ends from `start`, for one stride or up to an irregular quote. Returns their
    /// count, and the offset up to which the index is complete.
    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, block: &Block<'_>, start: usize, positions: &mut Positions) -> (usize, usize) {
        let separator = self.table.separator;
        let end = block.text.len.min(start + STRIDE);
        let quotes_count = if self.table.dialect == Dialect::Zeek { 0 } else { u64::MAX };
        let mut open = Quotes::default();
        let mut after_break = Following(1);
        let mut after_close = Following(0);
        let mut count = 0;
        for at in (start..end).step_by(64) {
            let chunk = Chunk::at(simd, block.text.window, at);
            let quotes = chunk.equal(b'"') & quotes_count;
            let newlines = chunk.equal(block.newline);
            let breaks = chunk.equal(separator) | newlines;
            let inside = open.inside(quotes);
            count = positions.put::<6>(count, at as u32, breaks & !inside);
            let irregular = quotes & inside & !after_break.of(breaks | quotes)
                | after_close.of(quotes & !inside) & !(breaks | quotes | chunk.equal(b'\r'))
                | newlines & inside;
            if irregular != 0 {
                return (count, end.min(at + irregular.trailing_zeros() as usize));
            }
        }
        (count, end)
    }

    #[inline(always)]
    fn parse_bare<S: Simd>(
        &mut self,
        simd: S,
        block: &Block<'_>,
        (contents, statuses, values): (&[Span], &mut [Status], &mut Values<'_>),
    ) {
        let text = block.text.window;
        let mut positions = Positions::new();
        let mut index = 0;
        while let Some(first) = contents.get(index) {
            let (count, whole_until) = self.scan(simd, block, first.range().start, &mut positions);
            let mut breaks = &positions.slots[..count];
            let first_index = index;
            while let Some(Range { start, end }) = contents.get(index).map(|content| content.range()) {
                let newline = end + usize::from(text[end] != block.newline);
                if newline >= whole_until && index > first_index {
                    break;
                }
                let Columns { header, names, outputs } = &*self.current;
                // Rows that are empty, or may be a total or a repeated header, take the general path.
                let is_regular = statuses[index] == Status::Record
                    && end - start >= names.len()
                    && !matches!(
                        array_at::<5>(text, start),
                        [0xef, ..] | b"Total" | b"TOTAL" | b"Grand" | b"\"Tota" | b"\"TOTA" | b"\"Gran"
                    )
                    && !(end - start == header.len() && text[start] == header[0]);
                match breaks.split_at_checked(names.len()) {
                    Some((ends @ [.., last], rest))
                        if *last as usize == newline
                            && newline < whole_until
                            && is_regular
                            && !self.may_be_header(simd, text, start..end, ends) =>
                    {
                        for output in outputs {
                            let cell = locate_cell(start..end, ends, output.cell);
                            let has_escape = |value: Range<usize>, marker| {
                                find_any(simd, Padded { window: text, len: value.end }, value.start, [marker])
                                    < value.end
                            };
                            self.store(output, text, cell, has_escape, &mut values.row(index, 0));
                        }
                        breaks = rest;
                    }
                    _ => {
                        self.parse_general(text, start..end, index, &mut statuses[index], values);
                        breaks = &breaks[breaks.partition_point(|&at| at as usize <= newline)..];
                    }
                }
                index += 1;
            }
        }
    }

    /// A prefilter for [`Table::match_header`]. Most records have a dot in their host, or a cell that starts with a
    /// digit.
    #[inline(always)]
    fn may_be_header<S: Simd>(&self, simd: S, text: &[u8], row: Range<usize>, ends: &[u32]) -> bool {
        let Some(host_index) = self.host_index else { return false };
        if text[row.start].is_ascii_digit() {
            return false;
        }
        let (first, _) = self.value(text, locate_cell(row.clone(), ends, 0));
        let (host, _) = self.value(text, locate_cell(row, ends, host_index));
        self.name_filter.may_contain(text, first)
            || self.name_filter.may_contain(text, host.clone())
            || host.len() > 1
                && find_any(simd, Padded { window: text, len: host.end }, host.start, *b".") >= host.end
                && !ends[..ends.len() - 1].iter().any(|&end| text[end as usize + 1].is_ascii_digit())
    }

    #[inline(always)]
    fn store(
        &self,
        output: &Output,
        text: &[u8],
        cell: Range<usize>,
        has_escape: impl Fn(Range<usize>, u8) -> bool,
        row: &mut Row<'_>,
    ) {
        let (value, escaping) = if output.verbatim { (cell, Escaping::None) } else { self.value(text, cell) };
        if escaping.marker().is_some_and(|marker| has_escape(value.clone(), marker)) {
            row.set_decoded(output.column, escaping, &text[value]);
        } else {
            row.set(output.column, value);
        }
    }

    /// The range of the value in `cell`, and its escaping.
    #[inline(always)]
    fn value(&self, text: &[u8], cell: Range<usize>) -> (Range<usize>, Escaping) {
        let bytes = &text[cell.clone()];
        match (self.table.dialect, within_quotes(bytes)) {
            (Dialect::Zeek, _) if bytes == ZEEK_EMPTY_MARKER => (cell.start..cell.start, Escaping::None),
            (Dialect::Zeek, _) => (cell, Escaping::Backslash),
            (_, Some(inner)) => (cell.start + inner.start..cell.start + inner.end, Escaping::DoubledQuote),
            _ => (cell, Escaping::None),
        }
    }

    #[inline(never)]
    fn parse_general(
        &mut self,
        text: &[u8],
        line: Range<usize>,
        index: usize,
        status: &mut Status,
        values: &mut Values<'_>,
    ) {
        if !matches!(status, Status::Record | Status::Comment) {
            return;
        }
        let row = &text[line.clone()];
        // Concatenated files keep their byte order marks.
        let unmarked = row.strip_prefix("\u{feff}".as_bytes()).unwrap_or(row);
        let directive = self.table.dialect.directive();
        let trimmed = row.trim_ascii_end();
        *status = match directive {
            None if unmarked == self.table.header => Status::Header,
            None if *status == Status::Record
                && let Some(header) = self.table.match_header(row, self.host_index, &mut self.cells) =>
            {
                if header == HeaderMatch::Repeated {
                    Status::Header
                } else {
                    self.first_changed_header.get_or_insert(index);
                    Status::Malformed
                }
            }
            Some(directive) if row.starts_with(directive.as_bytes()) => {
                self.use_header(trimmed, index);
                Status::Header
            }
            Some(_) if self.table.dialect == Dialect::Zeek && row.starts_with(b"#types") => Status::Types,
            Some(_) if unmarked.starts_with(b"#") => Status::Comment,
            _ => self.read_row(text, line.clone(), index, *status == Status::Comment, values),
        };
        if matches!(status, Status::Header | Status::Types) {
            // A non-absent column marks an added name that the header already has.
            self.current.outputs.iter().for_each(|output| values.row(index, 0).set(output.column, line.clone()));
            values.ragged.extend(directive.map(|_| Ragged {
                line: index,
                missing_cells: 0,
                surplus: row.len() - trimmed.len(),
            }));
        }
    }

    fn read_row(
        &mut self,
        text: &[u8],
        line: Range<usize>,
        index: usize,
        may_be_comment: bool,
        values: &mut Values<'_>,
    ) -> Status {
        let row = &text[line.clone()];
        let columns = self.current.names.len();
        let is_split = self.table.split_row(row, columns, &mut self.cells).is_some();
        let is_blank = |cell: &Range<usize>| matches!(row[cell.clone()].trim_ascii(), b"" | b"\"\"");
        let (cells, surplus) = self.cells.split_at(columns.min(self.cells.len()));
        let lacks_verbatim_cell =
            || self.current.outputs.iter().any(|output| output.verbatim && output.cell >= cells.len());
        // Spreadsheets append totals, and chat programs add code fences.
        let is_code_fence = row.starts_with(b"```") && self.cells.len() == 1;
        let starts_with_host_column = || Role::is_conventional_name(&self.current.names[0]);
        let is_decoration = is_code_fence
            || self.table.dialect == Dialect::Spreadsheet
                && is_total_row(self.cells.iter().map(|cell| &row[cell.clone()]), starts_with_host_column);
        if may_be_comment && (self.cells.len() != columns || columns == 1) {
            return Status::Comment;
        } else if self.cells.iter().all(is_blank) || is_decoration {
            return Status::Other;
        } else if !is_split
            || !surplus.iter().all(is_blank)
            || cells.len() < columns && (self.strict || lacks_verbatim_cell())
        {
            return Status::Malformed;
        }
        for output in &self.current.outputs {
            if let Some(cell) = cells.get(output.cell) {
                let has_escape = |value: Range<usize>, marker| text[value].contains(&marker);
                let cell = line.start + cell.start..line.start + cell.end;
                self.store(output, text, cell, has_escape, &mut values.row(index, 0));
            }
        }
        let surplus = row.len() - cells.last().map_or(0, |cell| cell.end);
        values.ragged.push(Ragged { line: index, missing_cells: columns - cells.len(), surplus });
        Status::Record
    }
}

/// The range of a row's cell, given the offset of each cell's separator or line end.
#[inline(always)]
fn locate_cell(row: Range<usize>, ends: &[u32], index: usize) -> Range<usize> {
    let start = index.checked_sub(1).map_or(row.start, |before| ends[before] as usize + 1);
    start..row.end.min(ends[index] as usize)
}

impl Parser for TableParser {
    fn first_changed_header(&self) -> Option<usize> {
        self.first_changed_header
    }

    fn parse(&mut self, level: Level, block: &Block<'_>, batch: &mut Batch) {
        self.headers.clear();
        self.first_changed_header = None;
        let table = self.table.clone();
        self.use_header(block.header.unwrap_or(&table.header), 0);
        let (contents, statuses, mut values) = batch.start(self.projected_fields.len());
        if table.is_bare {
            dispatch!(level, simd => self.parse_bare(simd, block, (contents, statuses, &mut values)));
        } else {
            for (index, (content, status)) in contents.iter().zip(statuses).enumerate() {
                self.parse_general(block.text.window, content.range(), index, status, &mut values);
            }
        }
        batch.finish();
    }

    fn fields(&mut self, index: usize, line: Padded<'_>, fields: &mut Fields) -> bool {
        let latest = self.headers.partition_point(|(from_line, _)| *from_line <= index);
        let names = &self.headers[..latest].last().map_or(&self.current, |(_, columns)| columns).names;
        let is_split = self.table.split_row(line.bytes(), names.len(), &mut self.cells).is_some();
        for (name, cell) in names.iter().zip(&self.cells) {
            if self.table.dialect != Dialect::Spreadsheet && is_null_marker(&line.window[cell.clone()]) {
                fields.push(name.as_bytes(), ValueKind::Null, |_| {});
            } else {
                let (value, escaping) = self.value(line.window, cell.clone());
                fields.push(name.as_bytes(), ValueKind::Text, |text| escaping.decode(&line.window[value], text));
            }
        }
        is_split
    }
}
