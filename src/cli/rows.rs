//! The options that say how a rollup is written.

use std::path::PathBuf;

use clap::Args;

use crate::{encode::OutputFormat, sink::RowOptions};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct RowArgs {
    /// table, csv, tsv, json, jsonl, parquet, html or prometheus [default: table on a terminal, else tsv]
    #[arg(long, value_name = "FORMAT")]
    to: Option<OutputFormat>,

    /// Write only the first N rows, of each time bucket [default: 20 in a table, else all]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Sort by this metric or key [default: records]
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,

    /// Show names in Unicode instead of punycode
    #[arg(long)]
    unicode: bool,

    /// Also save the whole rollup, for `sitefold merge`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

impl From<RowArgs> for RowOptions {
    fn from(RowArgs { to, top, sort, unicode, save }: RowArgs) -> Self {
        Self { to, top, sort, unicode, save }
    }
}
