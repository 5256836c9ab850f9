//! `sitefold count`

use std::time::Duration;

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use jiff::{Span, SpanRelativeTo};

use super::{
    invocation::{Action, Invocation},
    read_args::ReadArgs,
    rows::RowArgs,
};
use crate::{
    aggregate::{Key, accumulator::Metric, period::Every},
    job::{CountOptions, Emit},
    list::SuffixList,
};

/// Count records by site, with metrics, other keys and time buckets
#[derive(Args)]
#[command(after_help = "\
Examples:
  sitefold count access.json
  sitefold count access.log* --field referer --exclude-site example.com
  sitefold count edge.json --metrics records,bytes,5xx,p95,hosts,clients --sort bytes
  sitefold count edge.json --every 1h --tz Europe/Paris --since 2026-09-01 -o hourly.parquet
  sitefold count proxy.log --by site,status -o report.html
  sitefold count logs/ --every 1d --state billing.sitefold -o billing.csv
  sitefold count --follow access.log
  sitefold count --follow logs/ --every 1m --emit closed --to jsonl")]
pub(super) struct Count {
    /// What to group by: site, a field of enrich such as icann_domain, referer_site, party, a role or a log field
    #[arg(long, value_name = "KEYS", default_value = "site", help_heading = "Rollup")]
    by: Vec<String>,

    /// records, bytes, 2xx to 5xx, hosts, clients, first_seen, last_seen, or a percentile of duration such as p95
    #[arg(long, value_name = "METRICS", value_delimiter = ',', default_value = "records", help_heading = "Rollup")]
    metrics: Vec<Metric>,

    /// Also group by time, in buckets such as 5m, 1h, 1d, 1w or 1mo
    #[arg(long, value_name = "LENGTH", help_heading = "Rollup")]
    every: Option<Every>,

    /// With `closed`, append each time bucket's rows when it closes [default: total]
    #[arg(long, value_name = "WHEN", value_parser = build_emit_parser(), help_heading = "Rollup")]
    emit: Option<Emit>,

    /// How long after its end a bucket stays open, such as 30s or 5m [default: 10s]
    #[arg(long, value_name = "TIME", requires = "emit", value_parser = parse_duration, help_heading = "Rollup")]
    lateness: Option<Duration>,

    #[command(flatten)]
    rows: RowArgs,

    #[command(flatten)]
    pub(super) read_args: ReadArgs,
}

impl Count {
    pub(super) fn resolve(self, list: &SuffixList) -> Invocation<'_> {
        let by = self.by.iter().flat_map(|keys| split_keys(keys)).collect();
        let defaults = CountOptions::default();
        let options = CountOptions {
            by,
            metrics: self.metrics,
            every: self.every,
            emit: self.emit.unwrap_or(defaults.emit),
            lateness: self.lateness.unwrap_or(defaults.lateness),
            rows: self.rows.into(),
        };
        self.read_args.resolve(list, Action::Count(options))
    }
}

fn build_emit_parser() -> impl TypedValueParser<Value = Emit> {
    PossibleValuesParser::new(["total", "closed"]).map(|name| if name == "closed" { Emit::Closed } else { Emit::Total })
}

fn parse_duration(text: &str) -> Result<Duration, String> {
    let span: Option<Span> = if text == "0" { Some(Span::new()) } else { text.parse().ok() };
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok());
    duration.ok_or_else(|| "expected a length of time, such as 30s, 5m or 1h".to_owned())
}

/// Splits at commas. `\,` is a comma within a name.
fn split_keys(text: &str) -> Vec<Key> {
    let mut names: Vec<String> = Vec::new();
    for part in text.split(',') {
        match names.last_mut().filter(|name| name.ends_with('\\')) {
            Some(name) => name.replace_range(name.len() - 1.., &format!(",{part}")),
            None => names.push(part.to_owned()),
        }
    }
    names.into_iter().map(Key::from).collect()
}
