//! `sitefold filter`

use clap::Args;

use super::read_args::ReadArgs;
use crate::encode::OutputFormat;

/// Write the records of some sites, kinds or times, unchanged
#[derive(Args)]
#[command(after_help = "\
Examples:
  sitefold filter access.log --site example.com
  sitefold filter access.log* --sites-from customers.txt -o customers.log.gz
  sitefold filter access.json --kind invalid,malformed --since 2h")]
pub(super) struct Filter {
    /// Convert the records to jsonl, csv, tsv or parquet [default: keep each input's format]
    #[arg(long, value_name = "FORMAT", help_heading = "Output")]
    pub(super) to: Option<OutputFormat>,

    #[command(flatten)]
    pub(super) read_args: ReadArgs,
}
