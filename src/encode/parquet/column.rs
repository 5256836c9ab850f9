//! Encodes one column of a row group.

use std::{str::FromStr, sync::Arc};

use bytes::Bytes;
use parquet::{
    column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer},
    data_type::ByteArray,
    errors::{ParquetError, Result},
    file::{
        properties::WriterPropertiesPtr,
        writer::{SerializedPageWriter, TrackedWrite},
    },
    schema::types::{SchemaDescriptor, Type, TypePtr},
};

use super::types::ColumnType;
use crate::encode::typed::{CELL_END, EMPTY_TEXT, is_null_unless_text, split_time};

const BATCH_ROWS: usize = 2048;
/// A negative zstd level, which favours speed.
const SOURCE_COMPRESSION_LEVEL: i32 = -1;

pub(super) struct Column {
    pub(super) name: String,
    pub(super) column_type: ColumnType,
    /// Whether the cells are pairs for [`split_time`]. This stays true if the column widens to text.
    pub(super) has_time_cells: bool,
}

/// A column chunk. `Data` holds its bytes, or their location in the spool.
pub(super) struct Chunk<Data = Bytes> {
    pub(super) column_type: ColumnType,
    pub(super) metadata: ColumnCloseResult,
    pub(super) pages: Data,
    /// The compressed cells, from which a wider type is encoded with each value's original spelling. Empty if the
    /// column cannot widen any more.
    pub(super) source: Data,
}

pub(super) fn build_schema(fields: Vec<TypePtr>) -> Result<TypePtr> {
    Type::group_type_builder("schema").with_fields(fields).build().map(Arc::new)
}

impl Column {
    /// Widens the column to hold `cells`.
    pub(super) fn widen<'a>(&mut self, cells: impl Iterator<Item = &'a [u8]>) {
        if self.column_type != ColumnType::Text {
            self.column_type = cells.fold(self.column_type, ColumnType::widen);
        }
    }

    /// Returns the [`Chunk::source`] for `cells`.
    pub(super) fn compress_source<'a>(&self, cells: impl Iterator<Item = &'a [u8]>) -> Result<Bytes> {
        if self.column_type == ColumnType::Text {
            return Ok(Bytes::new());
        }
        let mut text = Vec::new();
        for cell in cells {
            text.extend_from_slice(cell);
            text.push(CELL_END);
        }
        Ok(zstd::bulk::compress(&text, SOURCE_COMPRESSION_LEVEL)?.into())
    }

    pub(super) fn encode<'a>(
        &self,
        mut cells: impl Iterator<Item = &'a [u8]>,
        properties: &WriterPropertiesPtr,
    ) -> Result<Chunk> {
        let schema = SchemaDescriptor::new(build_schema(vec![self.column_type.build_field(&self.name)?])?);
        let mut pages = TrackedWrite::new(Vec::new());
        let page_writer = Box::new(SerializedPageWriter::new(&mut pages));
        let mut writer = get_column_writer(schema.column(0), properties.clone(), page_writer);
        let mut batch = Vec::with_capacity(BATCH_ROWS);
        loop {
            batch.clear();
            batch.extend(cells.by_ref().take(BATCH_ROWS));
            if batch.is_empty() {
                break;
            }
            self.select_values(&mut batch);
            self.write_batch(&mut writer, &batch)?;
        }
        let metadata = writer.close()?;
        Ok(Chunk { column_type: self.column_type, metadata, pages: pages.into_inner()?.into(), source: Bytes::new() })
    }

    /// Encodes `chunk` again if the column has widened since it was encoded.
    pub(super) fn update_chunk(&self, chunk: Chunk, properties: &WriterPropertiesPtr) -> Result<Chunk> {
        if chunk.column_type == self.column_type {
            return Ok(chunk);
        }
        let text = zstd::decode_all(&chunk.source[..])?;
        let cells = text.split_inclusive(|&byte| byte == CELL_END).map(|cell| &cell[..cell.len() - 1]);
        self.encode(cells, properties)
    }

    /// Replaces each cell with the text of its value in this column's type, which is empty for null.
    fn select_values(&self, cells: &mut [&[u8]]) {
        if self.column_type == ColumnType::Text && !self.has_time_cells {
            return;
        }
        for cell in cells {
            *cell = match self.column_type {
                ColumnType::Text if is_null_unless_text(cell) => cell,
                ColumnType::Text => split_time(cell).text,
                _ if is_null_unless_text(cell) => &[],
                ColumnType::Microseconds => split_time(cell).microseconds,
                _ => cell,
            };
        }
    }

    fn write_batch(&self, writer: &mut ColumnWriter<'_>, cells: &[&[u8]]) -> Result<usize> {
        let levels: Vec<i16> = cells.iter().map(|cell| i16::from(!cell.is_empty())).collect();
        let levels = Some(&levels[..]);
        let values = cells.iter().copied().filter(|cell| !cell.is_empty());
        match writer {
            ColumnWriter::Int64ColumnWriter(writer) => writer.write_batch(&self.parse_values(values)?, levels, None),
            ColumnWriter::DoubleColumnWriter(writer) => writer.write_batch(&self.parse_values(values)?, levels, None),
            ColumnWriter::BoolColumnWriter(writer) => writer.write_batch(&self.parse_values(values)?, levels, None),
            ColumnWriter::ByteArrayColumnWriter(writer) => {
                // Slices of one copy for each batch: threads that shared a buffer would contend for its reference count.
                let mut text = Bytes::from(cells.concat());
                let value = |cell: &[u8]| {
                    ByteArray::from(text.split_to(cell.len()).split_off(usize::from(cell == [EMPTY_TEXT])))
                };
                writer.write_batch(&values.map(value).collect::<Vec<_>>(), levels, None)
            }
            _ => unreachable!("the schema has no other types"),
        }
    }

    fn parse_values<'a, T: FromStr>(&self, values: impl Iterator<Item = &'a [u8]>) -> Result<Vec<T>> {
        let parse_value = |text: &[u8]| {
            str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
                let Self { name, column_type, .. } = self;
                ParquetError::General(format!(
                    "cannot parse {} as {column_type:?} in Parquet column {name}",
                    text.escape_ascii()
                ))
            })
        };
        values.map(parse_value).collect()
    }
}
