//! Output: enriched records, and rollups as text, Parquet or a report.

mod additions;
pub(crate) mod align;
pub(crate) mod cells;
mod convert;
mod enrich;
mod parquet;
mod prometheus;
mod report;
mod rows;
mod table;
mod target;
mod typed;

pub use additions::Addition;
pub(crate) use additions::FieldSyntax;
pub(crate) use convert::Conversion;
pub(crate) use enrich::{Enricher, Layout, Lookup};
pub(crate) use parquet::ParquetWriter;
pub(crate) use prometheus::write_prometheus;
pub(crate) use report::write_report;
pub(crate) use rows::{append_rows, write_rows};
pub(crate) use table::{format_table, get_default_table_rows};
pub use target::{OutputFormat, UnknownOutputFormat};
pub(crate) use typed::CELL_END;
