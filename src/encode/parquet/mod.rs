//! Turns [typed rows](super::typed) into a Parquet file.
//!
//! A file has one schema, and any row may widen a column. So row groups are encoded as they arrive and spooled, and
//! the file is written at the end. Only the chunks of columns that widened are encoded twice.

mod column;
mod spool;
mod types;

use std::io::{self, Write};

use column::{Chunk, Column, build_schema};
use memchr::{memchr, memchr2_iter, memrchr};
use parquet::{
    basic::Compression,
    errors::{ParquetError, Result},
    file::{
        metadata::KeyValue,
        properties::{WriterProperties, WriterPropertiesPtr},
        writer::SerializedFileWriter,
    },
};
use rayon::prelude::*;
use spool::{Spool, SpooledChunk};

use super::typed::{CELL_END, ROW_END, read_header};
use crate::format::ValueType;

/// A row group ends with the first row that reaches this many bytes, however the rows arrive.
const GROUP_BYTES: usize = 16 << 20;
const MAX_ROW_BYTES: usize = 1 << 30;
/// The number of bytes that one parallel task searches for cell ends.
const SEARCH_BYTES: usize = 1 << 20;

/// Whether more row groups may follow, and so widen a column.
#[derive(Clone, Copy, PartialEq, Eq)]
enum GroupPosition {
    Inner,
    Last,
}

pub(crate) struct ParquetWriter<'a> {
    properties: WriterPropertiesPtr,
    pool: &'a rayon::ThreadPool,
    /// Empty until the header is written.
    columns: Vec<Column>,
    /// Created for the first full row group.
    spool: Option<Spool>,
    spooled_groups: Vec<Vec<SpooledChunk>>,
    pending: Vec<u8>,
    /// `pending` has no row end between [`GROUP_BYTES`] and this offset.
    searched: usize,
}

impl<'a> ParquetWriter<'a> {
    pub(crate) fn new(list_version: String, pool: &'a rayon::ThreadPool) -> Self {
        let version = KeyValue::new("sitefold.list_version".to_owned(), list_version);
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(Some(vec![version]));
        Self {
            properties: properties.build().into(),
            pool,
            columns: Vec::new(),
            spool: None,
            spooled_groups: Vec::new(),
            pending: Vec::new(),
            searched: GROUP_BYTES,
        }
    }

    pub(crate) fn has_header(&self) -> bool {
        !self.columns.is_empty()
    }

    pub(crate) fn finish(self, out: &mut (dyn Write + Send)) -> io::Result<()> {
        if self.has_header() { self.write_file(out).map_err(to_io) } else { Ok(()) }
    }

    fn take(&mut self, rows: &[u8]) -> Result<()> {
        self.pending.extend_from_slice(rows);
        if !self.has_header()
            && let Some(end) = memchr(ROW_END, &self.pending)
        {
            let to_column = |(name, value_type): (String, ValueType)| Column {
                name,
                column_type: value_type.into(),
                has_time_cells: value_type == ValueType::Time,
            };
            self.columns = read_header(&self.pending[..end]).into_iter().map(to_column).collect();
            self.pending.drain(..=end);
        }
        while let Some(offset) = self.pending.get(self.searched..).and_then(|rest| memchr(ROW_END, rest)) {
            let chunks = self.encode_group(self.searched + offset + 1, GroupPosition::Inner)?;
            let spool = match &mut self.spool {
                Some(spool) => spool,
                None => self.spool.insert(Spool::new()?),
            };
            self.spooled_groups.push(chunks.into_iter().map(|chunk| spool.store(chunk)).collect::<io::Result<_>>()?);
            self.searched = GROUP_BYTES;
        }
        self.searched = self.searched.max(self.pending.len());
        if self.searched > MAX_ROW_BYTES {
            return Err(io::Error::other(
                "a row exceeds the Parquet limit of 1 GiB; use --to jsonl, --to csv or --to tsv",
            )
            .into());
        }
        Ok(())
    }

    /// Removes the first `len` pending bytes, and encodes their columns in parallel.
    fn encode_group(&mut self, len: usize, position: GroupPosition) -> Result<Vec<Chunk>> {
        let rows = &self.pending[..len];
        let starts_after = |(part, text): (usize, _)| {
            memchr2_iter(CELL_END, ROW_END, text).map(move |end| (part * SEARCH_BYTES + end) as u32 + 1)
        };
        let mut starts = vec![0];
        self.pool.install(|| starts.par_extend(rows.par_chunks(SEARCH_BYTES).enumerate().flat_map_iter(starts_after)));
        let column_count = self.columns.len();
        let encode_column = |(index, column): (usize, &mut Column)| {
            let bounds = starts[index..].windows(2).step_by(column_count);
            let cells = bounds.map(|cell| &rows[cell[0] as usize..cell[1] as usize - 1]);
            column.widen(cells.clone());
            let mut chunk = column.encode(cells.clone(), &self.properties)?;
            if position == GroupPosition::Inner {
                chunk.source = column.compress_source(cells)?;
            }
            Ok(chunk)
        };
        let chunks = self.pool.install(|| self.columns.par_iter_mut().enumerate().map(encode_column).collect());
        self.pending.drain(..len);
        chunks
    }

    fn write_file(mut self, out: &mut (dyn Write + Send)) -> Result<()> {
        let last_row_end = memrchr(ROW_END, &self.pending);
        let last_group = last_row_end.map(|end| self.encode_group(end + 1, GroupPosition::Last)).transpose()?;
        let fields = self.columns.iter().map(|column| column.column_type.build_field(&column.name));
        let schema = build_schema(fields.collect::<Result<_>>()?)?;
        let mut file = SerializedFileWriter::new(out, schema, self.properties.clone())?;
        if let Some(mut spool) = self.spool {
            for group in self.spooled_groups {
                let chunks: Vec<Chunk> = group.into_iter().map(|chunk| spool.load(chunk)).collect::<io::Result<_>>()?;
                let update_chunk = |(column, chunk): (&Column, Chunk)| column.update_chunk(chunk, &self.properties);
                let chunks: Result<_> =
                    self.pool.install(|| self.columns.par_iter().zip(chunks).map(update_chunk).collect());
                append_group(&mut file, chunks?)?;
            }
        }
        if let Some(chunks) = last_group {
            append_group(&mut file, chunks)?;
        }
        file.close().map(drop)
    }
}

fn append_group(file: &mut SerializedFileWriter<impl Write + Send>, chunks: Vec<Chunk>) -> Result<()> {
    let mut group = file.next_row_group()?;
    chunks.into_iter().try_for_each(|chunk| group.append_column(&chunk.pages, chunk.metadata))?;
    group.close().map(drop)
}

impl Write for ParquetWriter<'_> {
    fn write(&mut self, rows: &[u8]) -> io::Result<usize> {
        self.take(rows).map(|()| rows.len()).map_err(to_io)
    }

    /// Nothing can be read before the file is finished.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Preserves the `io::ErrorKind`, which distinguishes a closed pipe from a full disk.
fn to_io(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
        error => io::Error::other(error),
    }
}
