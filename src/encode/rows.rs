//! Writes a rollup's rows.

use std::{io::Write, ops::Range};

use rayon::prelude::*;

use super::{
    OutputFormat, ParquetWriter,
    cells::{push_cell, push_number, push_row},
    typed,
};
use crate::{
    aggregate::{accumulator::ColumnKind, period::format_timestamp},
    bytes::{Padded, PaddedBuf},
    error::{Error, WriteError},
    format::ValueType,
    record::RecordKind,
    rollup::{Cell, CellSink, Rollup},
    runtime::LazyThreadPool,
    text::{build_json_field_prefix, is_formula, push_json_string},
};

/// How many of a rollup's chunks one thread formats at a time.
const CHUNKS_PER_TASK: usize = 8;

/// Streams the rows in any format but a table or a report.
pub(crate) fn write_rows(
    rollup: &Rollup,
    format: OutputFormat,
    pool: &LazyThreadPool,
    out: &mut (dyn Write + Send),
) -> Result<(), WriteError> {
    if format != OutputFormat::Parquet {
        return append_rows(rollup, format, true, pool, out);
    }
    let mut writer = ParquetWriter::new(rollup.list_version(), pool.get());
    append_rows(rollup, format, true, pool, &mut writer)?;
    Ok(writer.finish(out)?)
}

/// Writes rows as text, after any earlier ones.
pub(crate) fn append_rows(
    rollup: &Rollup,
    format: OutputFormat,
    needs_header: bool,
    pool: &LazyThreadPool,
    out: &mut (dyn Write + Send),
) -> Result<(), WriteError> {
    let formatter = RowFormatter::new(rollup, format);
    if needs_header {
        out.write_all(&formatter.encode_header())?;
    }
    formatter.write(pool, out)
}

/// Encodes a rollup's rows in one format.
struct RowFormatter<'a> {
    rollup: &'a Rollup,
    format: OutputFormat,
    /// `None` in JSON.
    separator: Option<u8>,
    /// What comes before each cell, and then what ends the row.
    field_prefixes: Vec<PaddedBuf>,
    kinds: [PaddedBuf; RecordKind::ALL.len()],
}

impl<'a> RowFormatter<'a> {
    fn new(rollup: &'a Rollup, format: OutputFormat) -> Self {
        let (separator, start, end): (_, &[u8], &[u8]) = match format {
            OutputFormat::Json => (None, b"\n{", b"},"),
            OutputFormat::JsonLines => (None, b"{", b"}\n"),
            OutputFormat::Csv => (Some(b','), b"", b"\n"),
            OutputFormat::Parquet => (Some(typed::CELL_END), b"", &[typed::ROW_END]),
            _ => (Some(b'\t'), b"", b"\n"),
        };
        let mut field_prefixes = Vec::new();
        for column in rollup.columns() {
            let before = if field_prefixes.is_empty() { start.to_vec() } else { vec![separator.unwrap_or(b',')] };
            let field_prefix =
                if separator.is_none() { build_json_field_prefix(&before, &column.name) } else { before };
            field_prefixes.push(PaddedBuf::new(&field_prefix));
        }
        field_prefixes.push(PaddedBuf::new(end));
        let quote = if separator.is_none() { "\"" } else { "" };
        let kinds = RecordKind::ALL.map(|kind| PaddedBuf::new([quote, kind.name(), quote].concat().as_bytes()));
        Self { rollup, format, separator, field_prefixes, kinds }
    }

    fn encode_header(&self) -> Vec<u8> {
        let mut header = Vec::new();
        let columns = self.rollup.columns();
        match (self.format, self.separator) {
            (OutputFormat::Parquet, _) => {
                let value_type = |kind| match kind {
                    ColumnKind::Text => ValueType::Text,
                    ColumnKind::Count | ColumnKind::Bytes => ValueType::Integer,
                    ColumnKind::Millis => ValueType::Float,
                    ColumnKind::Time => ValueType::Time,
                };
                typed::push_header(columns.iter().map(|column| (&*column.name, value_type(column.kind))), &mut header);
            }
            (_, Some(separator)) => push_row(&mut header, columns.iter().map(|column| &column.name), separator),
            (OutputFormat::Json, _) => {
                header.extend_from_slice(br#"{"list_version":"#);
                push_json_string(&mut header, self.rollup.list_version().as_bytes());
                header.extend(format!(r#","records":{},"sites":["#, self.rollup.records()).bytes());
            }
            _ => {}
        }
        header
    }

    /// One round's rows are written while the next round's are formatted.
    fn write(&self, pool: &LazyThreadPool, out: &mut (dyn Write + Send)) -> Result<(), WriteError> {
        let chunk_count = self.rollup.chunk_count();
        let task_count = 4 * pool.thread_count();
        let mut formatted = vec![Vec::new(); task_count];
        let mut write = |buffers: &[Vec<u8>]| buffers.iter().try_for_each(|buffer| out.write_all(buffer));
        if chunk_count <= CHUNKS_PER_TASK {
            self.format_rows(0..chunk_count, &mut formatted[0])?;
        } else {
            let mut formatting = formatted.clone();
            for first_chunk in (0..chunk_count).step_by(CHUNKS_PER_TASK * task_count) {
                let format_task = |(task, buffer): (usize, &mut Vec<u8>)| {
                    let start = chunk_count.min(first_chunk + task * CHUNKS_PER_TASK);
                    self.format_rows(start..chunk_count.min(start + CHUNKS_PER_TASK), buffer)
                };
                let (write_result, format_result) = pool
                    .get()
                    .join(|| write(&formatted), || formatting.par_iter_mut().enumerate().try_for_each(format_task));
                write_result?;
                format_result?;
                std::mem::swap(&mut formatting, &mut formatted);
            }
        }
        write(&formatted)?;
        Ok(out.write_all(if self.format == OutputFormat::Json { b"\n]}\n" } else { b"" })?)
    }

    /// Replaces the content of `out` with the rows of some chunks.
    fn format_rows(&self, chunks: Range<usize>, out: &mut Vec<u8>) -> Result<(), Error> {
        out.clear();
        let mut writer = RowWriter { formatter: self, out: std::mem::take(out), column: 0, latest_time: None };
        self.rollup.for_each_row(
            chunks.clone(),
            #[inline(always)]
            |row| {
                writer.column = 0;
                row.visit(&mut writer);
                writer.push_field_prefix();
            },
        )?;
        *out = writer.out;
        if self.format == OutputFormat::Json && chunks.end == self.rollup.chunk_count() {
            // The last row has no comma.
            out.pop();
        }
        Ok(())
    }
}

struct RowWriter<'a> {
    formatter: &'a RowFormatter<'a>,
    out: Vec<u8>,
    column: usize,
    /// The rows of one bucket follow each other.
    latest_time: Option<(i64, String)>,
}

impl RowWriter<'_> {
    #[inline(always)]
    fn push_field_prefix(&mut self) {
        self.formatter.field_prefixes[self.column].get().push_to(&mut self.out);
        self.column += 1;
    }

    fn push_other_cell(&mut self, cell: Cell<'_>) {
        let out = &mut self.out;
        let separator = self.formatter.separator;
        let text = match &cell {
            Cell::Null => return out.extend_from_slice(if separator.is_none() { b"null" } else { b"" }),
            Cell::Count(count) => return push_number(out, *count),
            Cell::Millis(millis) => return drop(write!(out, "{millis}")),
            Cell::Time(time) if separator == Some(typed::CELL_END) => return typed::push_time(out, *time),
            Cell::Time(time) => {
                self.latest_time.take_if(|(latest, _)| latest != time);
                &self
                    .latest_time
                    .get_or_insert_with(|| (*time, format_timestamp(*time, &self.formatter.rollup.spec().zone)))
                    .1
            }
            Cell::Text(text) => &**text,
        };
        match separator {
            Some(separator) => push_cell(out, text.as_bytes(), separator),
            None => push_json_string(out, text.as_bytes()),
        }
    }
}

impl<'row> CellSink<'row> for RowWriter<'_> {
    #[inline(always)]
    fn push_cell(&mut self, cell: Cell<'row>) {
        self.push_field_prefix();
        if let Cell::Count(count) = cell { push_number(&mut self.out, count) } else { self.push_other_cell(cell) }
    }

    #[inline(always)]
    fn push_plain_text(&mut self, name: Padded<'row>) {
        self.push_field_prefix();
        match self.formatter.separator {
            None => push_json_string(&mut self.out, name.bytes()),
            Some(b',') if is_formula(name.bytes()) => push_cell(&mut self.out, name.bytes(), b','),
            Some(_) => name.push_to(&mut self.out),
        }
    }

    #[inline(always)]
    fn push_kind(&mut self, kind: RecordKind) {
        self.push_field_prefix();
        self.formatter.kinds[kind as usize].get().push_to(&mut self.out);
    }
}
