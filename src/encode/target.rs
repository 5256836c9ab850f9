//! The formats that sitefold writes.

use std::str::FromStr;

/// A format to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputFormat {
    /// Aligned columns with shares and bars, for reading.
    Table,
    /// Comma-separated values under a header.
    Csv,
    /// Tab-separated values under a header.
    Tsv,
    /// One JSON document.
    Json,
    /// One JSON object a line.
    JsonLines,
    /// Typed columns, with the list's version in the metadata.
    Parquet,
    /// A report in one file, for a browser.
    Html,
    /// The Prometheus text format, for node_exporter's textfile collector.
    Prometheus,
}

impl OutputFormat {
    pub(crate) fn name(self) -> String {
        if self == Self::JsonLines { "jsonl".to_owned() } else { format!("{self:?}").to_lowercase() }
    }
}

/// A name that is not an [`OutputFormat`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown output format {0:?}; choose table, csv, tsv, json, jsonl, parquet, html or prometheus")]
pub struct UnknownOutputFormat(String);

impl FromStr for OutputFormat {
    type Err = UnknownOutputFormat;

    /// Accepts a format's name, which is also its file extension.
    fn from_str(name: &str) -> Result<Self, UnknownOutputFormat> {
        match name.to_ascii_lowercase().as_str() {
            "table" => Ok(Self::Table),
            "csv" => Ok(Self::Csv),
            "tsv" => Ok(Self::Tsv),
            "json" => Ok(Self::Json),
            "jsonl" | "ndjson" => Ok(Self::JsonLines),
            "parquet" => Ok(Self::Parquet),
            "html" | "htm" => Ok(Self::Html),
            "prometheus" | "prom" => Ok(Self::Prometheus),
            _ => Err(UnknownOutputFormat(name.to_owned())),
        }
    }
}
