//! Writes a block's records with their additions.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::{Addition, Conversion, FieldSyntax, convert::Converter};
use crate::{
    bytes::PaddedBuf,
    format::{Dialect, Fields, Reader, TrailingCheck, ValueParser, count_leading_nuls},
    host::{
        CachedResolver, Field, Resolver,
        lru::{CacheStats, LOOKUP_BATCH_SIZE},
    },
    record::{OversizedFragment, RecordBatch, RecordKind, RecordTally, Span, Status},
};

/// A column of hosts, and what to add for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Lookup {
    column: usize,
    /// Each addition's prefix and field.
    additions: Vec<(PaddedBuf, Field)>,
}

impl Lookup {
    pub(crate) fn new(column: usize, additions: &[Addition], syntax: FieldSyntax) -> Self {
        Self {
            column,
            additions: additions
                .iter()
                .map(|added| (PaddedBuf::new(&syntax.field_prefix(&added.name)), added.field))
                .collect(),
        }
    }
}

/// How one input's records are written.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) syntax: FieldSyntax,
    pub(crate) conversion: Option<Conversion>,
    /// Whether the title and header are omitted because an earlier input wrote them.
    pub(crate) shares_header: bool,
    pub(crate) lookups: Vec<Lookup>,
    /// The names of all the lookups' additions, in order.
    pub(crate) names: Vec<String>,
    /// For each name, the column that shows where a record already has it. Empty if no record can.
    pub(crate) existing: Vec<usize>,
    /// The counterpart of `existing` for text logs, whose values have no names.
    pub(crate) trailing: Option<TrailingCheck>,
    pub(crate) replace: bool,
    /// Reads the timestamps for a typed column.
    pub(crate) time: Option<ValueParser>,
}

impl Layout {
    /// Whether a line is written, if records are not converted.
    pub(crate) fn keeps_line(&self, status: Status) -> bool {
        status != Status::Dropped && !(self.shares_header && matches!(status, Status::Title | Status::Header))
    }
}

pub(crate) struct Enricher<'list> {
    resolver: CachedResolver<'list>,
    /// Checks trailing values without affecting the cache.
    uncached_resolver: Resolver<'list>,
    level: Level,
    tally: RecordTally,
    /// For each lookup, the concatenated additions of a chunk of records, and each record's end offset.
    rendered: Vec<(Vec<u8>, Vec<usize>)>,
    converter: Converter,
    fields: Fields,
}

/// A record that already has a name, and so is left unchanged.
pub(crate) struct NameConflict {
    pub(crate) line: usize,
    pub(crate) name: usize,
}

impl<'list> Enricher<'list> {
    pub(crate) fn new(resolver: Resolver<'list>, level: Level, cache_entries: usize) -> Self {
        Self {
            uncached_resolver: resolver.clone(),
            resolver: CachedResolver::new(resolver, cache_entries),
            level,
            tally: RecordTally::default(),
            rendered: Vec::new(),
            converter: Converter::default(),
            fields: Fields::default(),
        }
    }

    pub(crate) fn start_input(&mut self, layout: &Layout) {
        self.converter.time.clone_from(&layout.time);
    }

    /// The records since the previous call, by the kind of their first host.
    pub(crate) fn take_tally(&mut self) -> RecordTally {
        std::mem::take(&mut self.tally)
    }

    pub(crate) fn cache_stats(&self) -> CacheStats {
        self.resolver.cache_stats()
    }

    pub(crate) fn write_oversized(&mut self, layout: &Layout, fragment: OversizedFragment<'_>, out: &mut Vec<u8>) {
        self.tally[RecordKind::Oversized] += u64::from(fragment.ends_line);
        if let Some(conversion) = &layout.conversion {
            let bytes = &fragment.bytes[..fragment.bytes.len() - usize::from(fragment.ends_line)];
            conversion.push_unparsed(
                layout.names.len(),
                RecordKind::Oversized,
                OversizedFragment { bytes, ..fragment },
                out,
            );
        } else {
            out.extend_from_slice(fragment.bytes);
        }
    }

    /// Returns the first name conflict, if there is one.
    pub(crate) fn write(
        &mut self,
        layout: &Layout,
        reader: &mut Reader,
        records @ RecordBatch { block, batch }: RecordBatch<'_>,
        out: &mut Vec<u8>,
    ) -> Option<NameConflict> {
        let mut first_conflict = None;
        let trailing = layout.trailing.as_ref().filter(|_| !reader.trailing_matches().is_empty());
        self.rendered.resize_with(layout.lookups.len(), Default::default);
        for first in (0..batch.len()).step_by(LOOKUP_BATCH_SIZE) {
            let lines = first..batch.len().min(first + LOOKUP_BATCH_SIZE);
            dispatch!(self.level, simd => self.render(simd, layout, records, lines.clone()));
            for line in lines {
                let existing = layout.existing.iter().position(|&column| batch.column(column)[line] != Span::ABSENT);
                let conflict = match (batch.statuses()[line], &layout.conversion) {
                    (Status::Record, Some(conversion)) => {
                        self.convert((layout, conversion), reader, records, line, out)
                    }
                    (Status::Record, None)
                        if let Some(check) = trailing
                            && let Some(offset) = check.find_offset(
                                reader.trailing_matches(),
                                block,
                                batch,
                                line,
                                &mut self.uncached_resolver,
                            ) =>
                    {
                        self.replace_trailing(layout, records, line, offset, out)
                    }
                    (Status::Record, None) if existing.is_none() => {
                        self.extend(layout, records, line, out);
                        None
                    }
                    (Status::Record, None) if layout.replace => self.replace(layout, records, line, out),
                    (Status::Record, None) => existing,
                    (status, _) => {
                        self.write_other(layout, status, records, line, out);
                        None
                    }
                };
                if let Some(name) = conflict {
                    first_conflict.get_or_insert(NameConflict { line, name });
                    write_unparsed(layout, records, line, out);
                }
            }
        }
        first_conflict
    }

    /// Resolves the hosts of `lines`, and encodes each record's additions into `rendered`.
    #[inline(always)]
    fn render<S: Simd>(
        &mut self,
        simd: S,
        layout: &Layout,
        RecordBatch { block, batch }: RecordBatch<'_>,
        lines: Range<usize>,
    ) {
        let value_at = batch.values(block);
        for (index, (lookup, (text, ends))) in layout.lookups.iter().zip(&mut self.rendered).enumerate() {
            let spans = &batch.column(lookup.column)[lines.clone()];
            self.resolver.prepare(simd, spans.iter().map(|&span| value_at(span)));
            text.clear();
            ends.clear();
            ends.push(0);
            for (position, (&span, &status)) in spans.iter().zip(&batch.statuses()[lines.clone()]).enumerate() {
                if status == Status::Record {
                    let resolution = self.resolver.resolve(simd, position, batch.hosts(block)(span));
                    self.tally[resolution.host_kind().into()] += u64::from(index == 0);
                    for (field_prefix, field) in &lookup.additions {
                        field_prefix.get().push_to(text);
                        layout.syntax.push_value(text, &resolution, *field);
                    }
                }
                ends.push(text.len());
            }
        }
    }

    #[inline(always)]
    fn extend(
        &self,
        layout: &Layout,
        records @ RecordBatch { block, batch }: RecordBatch<'_>,
        line: usize,
        out: &mut Vec<u8>,
    ) {
        let whole = batch.line(line);
        if layout.names.is_empty() {
            return out.extend_from_slice(&block.text.window[whole]);
        }
        let (point, missing_cells) = find_insertion_point(layout.syntax, records, line);
        block.text.slice(whole.start, point).push_to(out);
        if let FieldSyntax::Cell(dialect, separator) = layout.syntax {
            let cell = if dialect == Dialect::Spreadsheet { &[separator][..] } else { &[separator, b'-'] };
            (0..missing_cells).for_each(|_| out.extend_from_slice(cell));
        }
        push_additions(&self.rendered, layout.syntax, line, out);
        match block.text.window[point..whole.end] {
            [newline] => out.push(newline),
            [brace, newline] => out.extend_from_slice(&[brace, newline]),
            ref after => out.extend_from_slice(after),
        }
    }

    /// Writes a line that gets no values.
    fn write_other(
        &mut self,
        layout: &Layout,
        status: Status,
        records @ RecordBatch { block, batch }: RecordBatch<'_>,
        line: usize,
        out: &mut Vec<u8>,
    ) {
        let whole = batch.line(line);
        match (status, layout.syntax) {
            (Status::Oversized, _) => {
                self.write_oversized(layout, OversizedFragment::whole_line(&block.text.window[whole]), out)
            }
            (Status::Malformed, _) => {
                self.tally[RecordKind::Malformed] += 1;
                write_unparsed(layout, records, line, out);
            }
            _ if !layout.keeps_line(status) || layout.conversion.is_some() => {}
            (Status::Header | Status::Types, FieldSyntax::Cell(dialect, separator)) => {
                let (point, _) = find_insertion_point(layout.syntax, records, line);
                out.extend_from_slice(&block.text.window[whole.start..point]);
                for (name, &column) in layout.names.iter().zip(&layout.existing) {
                    if batch.column(column)[line] == Span::ABSENT {
                        out.push(if dialect == Dialect::W3c { b' ' } else { separator });
                        out.extend_from_slice(if status == Status::Types { b"string" } else { name.as_bytes() });
                    }
                }
                out.extend_from_slice(&block.text.window[point..whole.end]);
            }
            _ => out.extend_from_slice(&block.text.window[whole]),
        }
    }

    /// Overwrites the record's existing values, and appends the others. Returns the index of a name whose value is in a
    /// split line, and so has no contiguous range.
    fn replace(
        &self,
        layout: &Layout,
        records @ RecordBatch { block, batch }: RecordBatch<'_>,
        line: usize,
        out: &mut Vec<u8>,
    ) -> Option<usize> {
        let mut spans = layout.existing.iter().map(|&column| batch.column(column)[line]);
        if let Some(name) = spans.clone().position(|span| span != Span::ABSENT && span.is_decoded()) {
            return Some(name);
        }
        let (end, _) = find_insertion_point(layout.syntax, records, line);
        let mut edits: Vec<(Range<usize>, &[u8])> = Vec::new();
        for (lookup, mut text) in layout.lookups.iter().zip(additions(&self.rendered, line)) {
            for ((field_prefix, _), span) in lookup.additions.iter().zip(&mut spans) {
                let field_prefix = field_prefix.get().bytes();
                // No value contains the separator that starts a prefix.
                let value_len = memchr::memchr(field_prefix[0], &text[field_prefix.len()..])
                    .unwrap_or(text.len() - field_prefix.len());
                let addition;
                (addition, text) = text.split_at(field_prefix.len() + value_len);
                edits.push(if span == Span::ABSENT {
                    (end..end, addition)
                } else {
                    (span.range(), &addition[field_prefix.len()..])
                });
            }
        }
        edits.sort_by_key(|(span, _)| span.start);
        let mut done = batch.line(line).start;
        for (span, text) in edits {
            out.extend_from_slice(&block.text.window[done..span.start.max(done)]);
            out.extend_from_slice(text);
            done = done.max(span.end);
        }
        out.extend_from_slice(&block.text.window[done..batch.line(line).end]);
        None
    }

    /// Writes new values over a text record's earlier ones, which start at `offset`. Without `layout.replace`,
    /// writes nothing and returns the index of the first name.
    fn replace_trailing(
        &self,
        layout: &Layout,
        RecordBatch { block, batch }: RecordBatch<'_>,
        line: usize,
        offset: usize,
        out: &mut Vec<u8>,
    ) -> Option<usize> {
        if !layout.replace {
            return Some(0);
        }
        let whole = batch.line(line);
        out.extend_from_slice(&block.text.window[whole.start..offset]);
        push_additions(&self.rendered, layout.syntax, line, out);
        out.extend_from_slice(&block.text.window[batch.content(block, line).end..whole.end]);
        None
    }

    /// Returns the index of a name that the record already has, unless `layout.replace` is set.
    fn convert(
        &mut self,
        (layout, conversion): (&Layout, &Conversion),
        reader: &mut Reader,
        records: RecordBatch<'_>,
        line: usize,
        out: &mut Vec<u8>,
    ) -> Option<usize> {
        if !reader.fields(records, line, &mut self.fields) {
            write_unparsed(layout, records, line, out);
            return None;
        }
        let conflict = self.converter.map_columns(conversion, &self.fields, &layout.names).filter(|_| !layout.replace);
        if conflict.is_none() {
            self.converter
                .write(conversion, &self.fields, out, |out| push_additions(&self.rendered, layout.syntax, line, out));
        }
        conflict
    }
}

#[inline(always)]
fn additions(rendered: &[(Vec<u8>, Vec<usize>)], line: usize) -> impl Iterator<Item = &[u8]> {
    rendered.iter().map(move |(text, ends)| &text[ends[line % LOOKUP_BATCH_SIZE]..ends[line % LOOKUP_BATCH_SIZE + 1]])
}

/// Appends a record's additions. The first member of an object has no comma.
#[inline(always)]
fn push_additions(rendered: &[(Vec<u8>, Vec<usize>)], syntax: FieldSyntax, line: usize, out: &mut Vec<u8>) {
    let mut skip = usize::from(syntax == FieldSyntax::JsonMember && out.trim_ascii_end().ends_with(b"{"));
    for text in additions(rendered, line) {
        out.extend_from_slice(text.get(std::mem::take(&mut skip)..).unwrap_or_default());
    }
}

fn write_unparsed(layout: &Layout, RecordBatch { block, batch }: RecordBatch<'_>, line: usize, out: &mut Vec<u8>) {
    match &layout.conversion {
        Some(conversion) => {
            let content = &block.text.window[batch.content(block, line)];
            let content = &content[count_leading_nuls(content)..];
            conversion.push_unparsed(
                layout.names.len(),
                RecordKind::Malformed,
                OversizedFragment::whole_line(content),
                out,
            );
        }
        None => out.extend_from_slice(&block.text.window[batch.line(line)]),
    }
}

/// Returns the block offset for the additions of `line`, and the number of missing cells to write before them.
#[inline(always)]
fn find_insertion_point(
    syntax: FieldSyntax,
    RecordBatch { block, batch }: RecordBatch<'_>,
    line: usize,
) -> (usize, usize) {
    let content = batch.content(block, line);
    match syntax {
        FieldSyntax::JsonMember => (content.start + block.text.window[content].trim_ascii_end().len() - 1, 0),
        FieldSyntax::Cell(..) => batch
            .ragged(line)
            .map_or((content.end, 0), |row| (content.end - row.surplus.min(content.len()), row.missing_cells)),
        _ => (content.end, 0),
    }
}
