//! Removes the wrappers from a batch's lines.
//!
//! Prefixes are skipped in place. Lines that need decoding or joining are copied, and spans into the copy are then
//! remapped to the block or to the batch's decoded values.

use std::ops::Range;

use fearless_simd::Level;

use super::{
    Container, PREFIX, Piece, TIME, Wrappers,
    prefix::{TimeDetail, iso_time_len},
};
use crate::{
    bytes::{PADDING, Padded},
    format::{Fields, Parser, ProjectedField, escape::Escaping, json::JsonParser},
    record::{Batch, Block, RecordBatch, Span, Status},
};

#[derive(Clone, Default)]
struct Wrapping {
    /// Where the prefixes start.
    start: usize,
    time: Range<usize>,
    /// Where a line that was copied unchanged starts in the block.
    origin: Option<usize>,
}

/// The JSON objects around the lines. Their first column is the line, and their members' names start with `_`.
struct Envelope {
    key: &'static str,
    parser: JsonParser,
    batch: Batch,
    /// For each of its columns after the first, the projected column that it fills and that column's `verbatim` flag.
    columns: Vec<(usize, bool)>,
    fields: Fields,
}

pub(in crate::format) struct Unwrapper {
    wrappers: Wrappers,
    projected_fields: Vec<ProjectedField>,
    envelope: Option<Envelope>,
    /// With padding. Empty if the last block is read in place.
    copy: Vec<u8>,
    lines: Vec<Wrapping>,
}

impl Unwrapper {
    pub(in crate::format) fn new(wrappers: &Wrappers, projected_fields: &[ProjectedField], strict: bool) -> Self {
        let envelope = if let Some(Container::Json { key, .. }) = wrappers.container {
            let outer = |(column, projected): (usize, &ProjectedField)| {
                let name = if projected.verbatim { &projected.name } else { projected.name.strip_prefix('_')? };
                Some(((column, projected.verbatim), ProjectedField { name: name.to_owned(), ..*projected }))
            };
            let (columns, mut projected_fields): (Vec<_>, Vec<_>) =
                projected_fields.iter().enumerate().filter_map(outer).unzip();
            projected_fields.insert(0, ProjectedField { name: key.to_owned(), verbatim: false });
            let parser = JsonParser::new(&projected_fields, strict);
            Some(Envelope { key, parser, batch: Batch::default(), columns, fields: Fields::default() })
        } else {
            None
        };
        Self {
            wrappers: wrappers.clone(),
            projected_fields: projected_fields.to_vec(),
            envelope,
            copy: Vec::new(),
            lines: Vec::new(),
        }
    }

    /// The text that the batch's contents lie in.
    pub(in crate::format) fn text<'a>(&'a self, block: &Block<'a>) -> Padded<'a> {
        self.copy.len().checked_sub(PADDING).map_or(block.text, |len| Padded::within(&self.copy, 0, len))
    }

    pub(in crate::format) fn unwrap(&mut self, level: Level, block: &Block<'_>, batch: &mut Batch) {
        self.lines.clear();
        self.lines.resize(batch.len(), Wrapping::default());
        self.copy.clear();
        if let Some(envelope) = &mut self.envelope {
            envelope.batch.split(level, block, 0, false);
            envelope.parser.parse(level, block, &mut envelope.batch);
        }
        if let Some(container) = self.wrappers.container.filter(|_| self.envelope.is_some() || !block.joins.is_empty())
        {
            self.copy_lines(container, block, batch);
        }
        let text = if self.copy.is_empty() { block.text.window } else { &self.copy };
        let is_cri = self.wrappers.container == Some(Container::Cri);
        for ((content, status), wrapping) in batch.contents.iter_mut().zip(&mut batch.statuses).zip(&mut self.lines) {
            if *status != Status::Record {
                continue;
            }
            let Range { mut start, end } = content.range();
            wrapping.start = start;
            if is_cri && let Some(len) = Container::cri_prefix(&text[start..end]) {
                // Outside a join, a `P` piece belongs to an oversized line.
                if self.copy.is_empty() && text[start..start + len].trim_ascii_end().ends_with(b"P") {
                    *status = Status::Other;
                    continue;
                }
                wrapping.time = start..start + iso_time_len(&text[start..end]).unwrap_or(0);
                start += len;
            }
            for prefix in &self.wrappers.prefixes {
                if let Some(prefix_match) = prefix.find(&text[start..end]) {
                    // The inner timestamp is the record's own, so it wins unless it omits a year or a zone.
                    let time = start + prefix_match.time.start..start + prefix_match.time.end;
                    if wrapping.time.is_empty()
                        || TimeDetail::of(&text[time.clone()]) >= TimeDetail::of(&text[wrapping.time.clone()])
                    {
                        wrapping.time = time;
                    }
                    start += prefix_match.len;
                }
            }
            *content = Span::of(start..end);
            if start == end || text[start] <= b'#' {
                *status = Status::of_content(&text[start..end]);
            }
        }
    }

    /// Reassembles split lines. The last non-empty piece becomes the record.
    fn copy_lines(&mut self, container: Container, block: &Block<'_>, batch: &mut Batch) {
        // For each stream, the pieces so far and the line of the latest.
        let mut unfinished: [(Vec<u8>, Option<usize>); 2] = Default::default();
        let mut joins = block.joins.iter().peekable();
        for index in 0..batch.len() {
            let range = std::mem::replace(&mut batch.contents[index], Span::of(0..0)).range();
            if batch.statuses[index] != Status::Record {
                continue;
            }
            while joins.next_if(|join| join.end <= range.start).is_some() {}
            let is_joined = joins.peek().is_some_and(|join| join.start <= range.start);
            let line = &block.text.window[range.clone()];
            let decoded = self.envelope.as_ref().and_then(|Envelope { batch, .. }| {
                let span = Some(batch.column(0)[index]).filter(|&span| span != Span::ABSENT)?;
                (batch.statuses[index] == Status::Record).then(|| batch.values(block)(span).bytes())
            });
            let mut record = index;
            let start = self.copy.len();
            match (container.piece(line), decoded) {
                (_, None) if self.envelope.is_some() => {
                    batch.statuses[index] = Status::Malformed;
                    self.copy.extend_from_slice(line);
                }
                (Some(Piece { stream, continues }), _)
                    if is_joined && (continues || unfinished[stream].1.is_some()) =>
                {
                    let (text, latest) = &mut unfinished[stream];
                    let piece = decoded.unwrap_or_else(|| &line[Container::cri_prefix(line).unwrap_or(0)..]);
                    text.extend_from_slice(if latest.is_none() { decoded.unwrap_or(line) } else { piece });
                    record = latest.filter(|_| decoded.is_none() && piece.trim_ascii().is_empty()).unwrap_or(index);
                    for piece in latest.iter().copied().chain([index]).filter(|&piece| piece != record) {
                        batch.statuses[piece] = Status::Other;
                        batch.pieces.push((piece, record));
                    }
                    batch.statuses[record] = if continues { Status::Malformed } else { Status::Record };
                    *latest = continues.then_some(record);
                    if !continues {
                        self.copy.append(text);
                    }
                }
                (Some(Piece { continues: true, .. }), _) => batch.statuses[index] = Status::Other,
                _ => {
                    self.copy.extend_from_slice(decoded.unwrap_or(line));
                    self.lines[index].origin = decoded.is_none().then_some(range.start);
                }
            }
            let line_end = self.copy[start..].iter().rev().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
            batch.contents[record] = Span::of(start..self.copy.len() - line_end);
        }
        self.copy.extend_from_slice(&[0; PADDING]);
    }

    /// Adds the wrappers' own values to a parsed batch, and makes it independent of the copy.
    pub(in crate::format) fn finish(&self, block: &Block<'_>, batch: &mut Batch) {
        let (contents, _, mut values) = batch.resume();
        for (column, projected) in self.projected_fields.iter().enumerate() {
            let is_time = projected.name == TIME;
            let is_prefix = projected.name == PREFIX;
            if !is_time && !is_prefix && self.copy.is_empty() {
                continue;
            }
            for (index, (wrapping, content)) in self.lines.iter().zip(contents).enumerate() {
                let mut row = values.row(index, 0);
                let own = if is_time { wrapping.time.clone() } else { wrapping.start..content.range().start };
                if (is_time || is_prefix) && !own.is_empty() {
                    row.set(column, own);
                }
                if !self.copy.is_empty() && !row.get(column).is_decoded() {
                    let range = row.get(column).range();
                    match wrapping.origin.map(|origin| origin + range.start.saturating_sub(wrapping.start)) {
                        Some(start) => row.set(column, start..start + range.len()),
                        None => row.set_decoded(column, Escaping::None, &self.copy[range]),
                    }
                }
            }
        }
        if let Some(Envelope { batch: outer, columns, .. }) = &self.envelope {
            for (position, &(column, verbatim)) in columns.iter().enumerate() {
                for (index, &span) in outer.column(1 + position).iter().enumerate() {
                    let mut row = values.row(index, 0);
                    match span {
                        Span::ABSENT if verbatim => row.unset(column),
                        Span::ABSENT => {}
                        _ if span.is_decoded() => {
                            row.set_decoded(column, Escaping::None, outer.values(block)(span).bytes())
                        }
                        _ => row.set(column, span.range()),
                    }
                }
            }
        }
        batch.finish();
    }

    /// Adds the wrappers' own fields.
    pub(in crate::format) fn fields(
        &mut self,
        RecordBatch { block, batch }: RecordBatch<'_>,
        index: usize,
        fields: &mut Fields,
    ) {
        if let Some(Envelope { key, parser, fields: outer, .. }) = &mut self.envelope {
            let line = batch.content(block, index);
            outer.clear();
            parser.fields(index, block.text.slice(line.start, line.end), outer);
            for field in outer.iter().filter(|field| field.name != key.as_bytes()) {
                fields.push(&[b"_", field.name].concat(), field.kind, |text| text.extend_from_slice(field.value));
            }
        }
        let text = self.text(block).window;
        let wrapping = &self.lines[index];
        if !wrapping.time.is_empty() && fields.get(TIME).is_none() {
            fields.push_text(TIME.as_bytes(), &text[wrapping.time.clone()]);
        }
        let prefix = text[wrapping.start..batch.contents[index].range().start].trim_ascii();
        if prefix.len() > wrapping.time.len() {
            fields.push_text(PREFIX.as_bytes(), prefix);
        }
    }
}
