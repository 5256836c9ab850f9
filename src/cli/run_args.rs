//! The options of every command that writes a result and a summary.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use clap::Args;

use super::report::ReportArgs;
use crate::{job::Job, sink::Output};

#[derive(Args)]
pub(super) struct RunArgs {
    /// Write to this file. Its extension implies the format and the compression (.gz, .zst, .bz2, .xz)
    #[arg(short, long, value_name = "FILE", help_heading = "Output", display_order = 0)]
    output: Option<PathBuf>,

    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Speed")]
    threads: Option<usize>,

    /// Spill a count or a merge to TMPDIR past this size, such as 512M [default: half of the available memory]
    #[arg(long, value_name = "SIZE", value_parser = parse_byte_count, help_heading = "Speed")]
    memory_limit: Option<usize>,

    /// Stop if a rollup has more groups, or more group-host pairs [default: no limit]
    #[arg(long, value_name = "N", help_heading = "Speed")]
    max_groups: Option<usize>,

    #[command(flatten)]
    pub(super) report_args: ReportArgs,
}

impl RunArgs {
    pub(super) fn output<'a>(&self) -> Output<'a> {
        self.output.clone().filter(|path| path.as_os_str() != "-").map_or(Output::Stdout, Output::Path)
    }

    pub(super) fn writes_to_terminal(&self) -> bool {
        matches!(self.output(), Output::Stdout) && io::stdout().is_terminal()
    }

    pub(super) fn apply(&self, job: &mut Job<'_>) {
        job.summary_path = self.report_args.summary.clone();
        job.threads = self.threads.unwrap_or(job.threads);
        job.memory_limit = self.memory_limit;
        job.max_groups = self.max_groups.unwrap_or(job.max_groups);
    }
}

/// `4096`, `64K`, `16MiB` or `1G`.
pub(super) fn parse_byte_count(text: &str) -> Result<usize, String> {
    let (digits, unit) = text.split_at(text.find(|character: char| !character.is_ascii_digit()).unwrap_or(text.len()));
    let scale = match unit.trim().to_ascii_lowercase().trim_end_matches('b').trim_end_matches('i') {
        "" => Some(1),
        "k" => Some(1 << 10),
        "m" => Some(1 << 20),
        "g" => Some(1 << 30),
        "t" => 1usize.checked_shl(40),
        _ => None,
    };
    let bytes = digits.parse::<usize>().ok().zip(scale).and_then(|(number, scale)| number.checked_mul(scale));
    bytes.ok_or_else(|| "expected a number of bytes, such as 4096, 64K or 16M".to_owned())
}
