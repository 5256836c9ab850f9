//! `sitefold merge`

use std::path::PathBuf;

use clap::Args;

use super::{
    inputs::to_inputs,
    invocation::{Action, Invocation},
    rows::RowArgs,
    run_args::RunArgs,
};
use crate::{
    job::{Job, MergeOptions},
    list::SuffixList,
};

/// Combine rollups that `count --save` wrote
#[derive(Args)]
#[command(after_help = "\
Examples:
  sitefold merge monday.sitefold tuesday.sitefold
  sitefold merge *.sitefold -o report.html
  sitefold merge total.sitefold today.sitefold --save total.sitefold --top 0")]
pub(super) struct Merge {
    /// Saved rollups, or directories of them. - is standard input
    #[arg(value_name = "STATE", required = true)]
    states: Vec<PathBuf>,

    /// In directories, read only the files that match, such as '*.sitefold'
    #[arg(long, value_name = "PATTERN", help_heading = "Input")]
    glob: Vec<String>,

    /// Accept rollups that follow different versions of the suffix list
    #[arg(long, help_heading = "Input")]
    mix_lists: bool,

    /// Accept rollups that seem to hold the same records, which then count twice
    #[arg(long, help_heading = "Input")]
    allow_overlap: bool,

    #[command(flatten)]
    rows: RowArgs,

    #[command(flatten)]
    run_args: RunArgs,
}

impl Merge {
    pub(super) fn resolve(self, list: &SuffixList) -> Invocation<'_> {
        Invocation {
            job: Job { globs: self.glob, ..Job::new(list) },
            inputs: to_inputs(self.states),
            action: Action::Merge(MergeOptions {
                mix_lists: self.mix_lists,
                allow_overlap: self.allow_overlap,
                rows: self.rows.into(),
            }),
            run_args: self.run_args,
        }
    }
}
