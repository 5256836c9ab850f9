//! The options that choose records.

use std::path::PathBuf;

use clap::Args;

use crate::{job::Filter, record::RecordKind};

#[derive(Args)]
#[command(next_help_heading = "Selection")]
pub(super) struct SelectionArgs {
    /// Keep only these sites. A host or a URL stands for its whole site
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    site: Vec<String>,

    /// Keep only the sites in this file, one a line or in a column
    #[arg(long, value_name = "FILE")]
    sites_from: Vec<PathBuf>,

    /// Leave out these sites
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    exclude_site: Vec<String>,

    /// Keep only these kinds: domain, suffix, ip, app, missing, invalid, malformed, oversized
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    kind: Vec<RecordKind>,

    /// Keep records from this time on: 2026-09-01, '2026-09-01 14:30', or 2h for two hours ago
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    since: Option<String>,

    /// Keep records before this time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    until: Option<String>,
}

impl From<SelectionArgs> for Filter {
    fn from(SelectionArgs { site, sites_from, exclude_site, kind, since, until }: SelectionArgs) -> Self {
        Self { sites: site, sites_from, exclude_sites: exclude_site, kinds: kind, since, until }
    }
}
