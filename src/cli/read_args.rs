//! The options of every command that reads logs.

use std::path::PathBuf;

use clap::Args;

use super::{
    inputs::InputArgs,
    invocation::{Action, Invocation},
    list_source::ListSource,
    run_args::{RunArgs, parse_byte_count},
    selection::SelectionArgs,
};
use crate::{job::Job, list::SuffixList};

#[derive(Args)]
pub(super) struct ReadArgs {
    #[command(flatten)]
    inputs: InputArgs,

    /// Go on reading as the files grow and are rotated, until Ctrl-C
    #[arg(short, long, help_heading = "Input")]
    follow: bool,

    /// Keep in this file how far the logs are read, and read only what is new. Counts are then running totals, and records are appended
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    state: Option<PathBuf>,

    /// Fail on a malformed or oversized record
    #[arg(long, help_heading = "Input")]
    strict: bool,

    /// Pass longer lines through unread, as oversized [default: 16M]
    #[arg(long, value_name = "BYTES", value_parser = parse_byte_count, help_heading = "Input")]
    max_line: Option<usize>,

    #[command(flatten)]
    selection: SelectionArgs,

    /// Cache entries for each worker; 0 turns the cache off [default: 200000]
    #[arg(long, value_name = "N", help_heading = "Speed")]
    cache: Option<usize>,

    #[command(flatten)]
    pub(super) list: ListSource,

    #[command(flatten)]
    run_args: RunArgs,
}

impl ReadArgs {
    pub(super) fn resolve(self, list: &SuffixList, action: Action) -> Invocation<'_> {
        let defaults = Job::new(list);
        let mut job = Job {
            sections: self.list.sections(),
            filter: self.selection.into(),
            protected_paths: self.list.files().cloned().collect(),
            follow: self.follow,
            state_path: self.state,
            strict: self.strict,
            max_line: self.max_line.unwrap_or(defaults.max_line),
            cache_entries: self.cache.unwrap_or(defaults.cache_entries),
            ..defaults
        };
        let inputs = self.inputs.apply(&mut job);
        Invocation { job, inputs, action, run_args: self.run_args }
    }
}
