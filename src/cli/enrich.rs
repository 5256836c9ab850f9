//! `sitefold enrich`

use std::path::PathBuf;

use clap::Args;

use super::{
    invocation::{Action, Invocation},
    read_args::ReadArgs,
};
use crate::{
    encode::{Addition, OutputFormat},
    job::EnrichOptions,
    list::SuffixList,
};

/// Write every record with its site added
#[derive(Args)]
#[command(after_help = "\
Fields:
  registrable_domain, public_suffix, host_kind, site, icann_domain, subdomain,
  ascii_host, unicode_host, rule, rule_type, section, list_version,
  mixed_script, lookalike

Examples:
  sitefold enrich access.log access.log.2.gz -o enriched.log --counts sites.csv
  sitefold enrich access.json --field referer --add referrer_site=site
  sitefold enrich --follow access.log --to jsonl")]
pub(super) struct Enrich {
    /// The fields to add; NEW=name renames one [default: registrable_domain,public_suffix,host_kind]
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', help_heading = "Output")]
    add: Vec<Addition>,

    /// Put this before each added name
    #[arg(long, value_name = "TEXT", help_heading = "Output")]
    prefix: Option<String>,

    /// Overwrite fields that already have those names
    #[arg(long, help_heading = "Output")]
    replace: bool,

    /// Convert the records to jsonl, csv, tsv or parquet [default: keep each input's format]
    #[arg(long, value_name = "FORMAT", help_heading = "Output")]
    to: Option<OutputFormat>,

    /// Also write the counts by site to this file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    counts: Option<PathBuf>,

    #[command(flatten)]
    pub(super) read_args: ReadArgs,
}

impl Enrich {
    pub(super) fn resolve(self, list: &SuffixList) -> Invocation<'_> {
        let options = EnrichOptions {
            add: if self.add.is_empty() { EnrichOptions::default().add } else { self.add },
            prefix: self.prefix.unwrap_or_default(),
            replace: self.replace,
            to: self.to,
            counts: self.counts,
        };
        self.read_args.resolve(list, Action::Enrich(options))
    }
}
