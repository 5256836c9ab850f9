//! Reports the summary and failures on standard error.

use std::path::PathBuf;

use clap::Args;

use super::{BAD_USAGE, FAILED, write_stderr};
use crate::{
    encode::cells::format_thousands,
    job::{InputSummary, Summary},
    record::RecordKind,
    text::escape_control_chars,
};

const STALE_DAYS: i64 = 90;

#[derive(Args)]
#[command(next_help_heading = "Reporting")]
pub(super) struct ReportArgs {
    /// Show throughput, the cache's hit rate and block latency
    #[arg(long)]
    stats: bool,

    /// Write the summary to this file as JSON
    #[arg(long, value_name = "FILE")]
    pub(super) summary: Option<PathBuf>,

    /// Show no summary and no progress
    #[arg(short, long)]
    pub(super) quiet: bool,
}

impl ReportArgs {
    /// Returns the exit status.
    pub(super) fn report(&self, summary: &Summary) -> u8 {
        let mut text = String::new();
        if !self.quiet && !summary.output_closed && (summary.records > 0 || summary.is_complete()) {
            text += &describe(summary);
        }
        if self.stats {
            text += &describe_stats(summary);
        }
        write_stderr(&text);
        report_failures(summary)
    }
}

/// Names the inputs that failed, and returns the exit status.
pub(super) fn report_failures(summary: &Summary) -> u8 {
    let failures = || summary.inputs.iter().filter_map(|input| Some((&input.name, input.error.as_ref()?)));
    failures().for_each(|(name, error)| write_stderr(&format!("sitefold: {name}: {error}\n")));
    for path in &summary.partial_outputs {
        write_stderr(&format!("sitefold: the result is incomplete, so it is in {}\n", path.display()));
    }
    match summary.records {
        _ if summary.is_complete() => 0,
        0 if failures().all(|(_, error)| error.is_usage()) => BAD_USAGE,
        _ => FAILED,
    }
}

pub(super) fn format_count(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", format_thousands(count), if count == 1 { "" } else { "s" })
}

pub(super) fn describe(summary: &Summary) -> String {
    let mut input_groups: Vec<(&InputSummary, u64)> = Vec::new();
    for input in summary.inputs.iter().filter(|input| input.format.is_some()) {
        match input_groups
            .iter_mut()
            .find(|(first, _)| (&first.format, &first.fields) == (&input.format, &input.fields))
        {
            Some((_, files)) => *files += 1,
            None => input_groups.push((input, 1)),
        }
    }
    let mut text = String::new();
    for (input, files) in input_groups {
        let format = input.format.as_deref().unwrap_or_default();
        let fields = input.fields.join(" and ");
        let note = if input.defaulted_to_referer { " (the referrer: this log has no request host)" } else { "" };
        let location = if files == 1 { input.name.clone() } else { format_count(files, "file") };
        text += &format!("read     {location} as {format}, field {}{note}\n", escape_control_chars(&fields));
    }
    let kinds = RecordKind::ALL.into_iter().filter(|&kind| summary.kinds[kind] > 0);
    let kinds: Vec<String> =
        kinds.map(|kind| format!("{} {}", format_thousands(summary.kinds[kind]), kind.name())).collect();
    let colon = if kinds.is_empty() { "" } else { ": " };
    text += &format!("records  {}{colon}{}", format_thousands(summary.records), kinds.join(", "));
    if summary.other_lines > 0 {
        text += &format!("; {}", format_count(summary.other_lines, "other line"));
    }
    if summary.excluded > 0 {
        text += &format!(
            "\nselected {}, leaving out {}",
            format_thousands(summary.records - summary.excluded),
            format_thousands(summary.excluded)
        );
    }
    if !summary.unreadable.is_empty() {
        let values: Vec<String> =
            summary.unreadable.iter().map(|(role, &count)| format_count(count, &format!("{role} value"))).collect();
        text += &format!("\nunread   {}", values.join(", "));
    }
    if summary.late_records > 0 {
        text +=
            &format!("\nlate     {} came after the bucket had closed", format_count(summary.late_records, "record"));
    }
    if summary.unfinished_inputs > 0 {
        text += &format!(
            "\nwaiting  for the end of the last record in {}",
            format_count(summary.unfinished_inputs as u64, "log")
        );
    }
    for bad in &summary.bad_lines {
        text += &format!("\nbad      {}:{} is {}", bad.input, bad.line, bad.kind.name());
    }
    let sections = if summary.sections == "all" { "ICANN and private sections" } else { "ICANN section only" };
    let extra = if summary.extra_rules.is_some() { ", with extra rules" } else { "" };
    let age = summary.list_age_days.filter(|&days| days > STALE_DAYS);
    let age = age
        .map_or(String::new(), |days| format!("; it is {days} days old, and `sitefold list update` gets the latest"));
    text + &format!("\nlist     {}, {sections}{extra}{age}\n", escape_control_chars(&summary.list_version))
}

fn describe_stats(Summary { stats, records, .. }: &Summary) -> String {
    let hit_rate = 100.0 * stats.cache_hits as f64 / stats.lookups.max(1) as f64;
    format!(
        "speed    {:.3} s on {}: {} MB/s, {} records/s\n\
         cache    {hit_rate:.1}% hit rate over {}\n\
         blocks   {}: latency p50 {} µs, p99 {} µs, max {} µs\n",
        stats.seconds,
        format_count(stats.threads as u64, "thread"),
        format_thousands((stats.bytes as f64 / stats.seconds / 1e6) as u64),
        format_thousands((*records as f64 / stats.seconds) as u64),
        format_count(stats.lookups, "lookup"),
        format_thousands(stats.blocks),
        format_thousands(stats.block_p50_micros),
        format_thousands(stats.block_p99_micros),
        format_thousands(stats.block_max_micros),
    )
}
