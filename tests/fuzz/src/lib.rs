//! What the fuzz targets share.

#[path = "../../reference/mod.rs"]
pub mod reference;

use sitefold::{CountOptions, EnrichOptions, Input, Job, Output, OutputFormat, SuffixList, VectorWidth};

pub fn job() -> Job<'static> {
    let mut job = Job::new(SuffixList::bundled());
    job.threads = 1;
    job.cache_entries = 16;
    job.max_line = 1000;
    job.year = Some(2026);
    job
}

pub fn enriched(job: &Job<'_>, log: &[u8], to: Option<OutputFormat>) -> Option<(Vec<u8>, u64)> {
    let mut output = Vec::new();
    let mut options = EnrichOptions::default();
    options.to = to;
    let summary = job.enrich(vec![Input::reader(log)], Output::Writer(&mut output), &options).ok()?;
    summary.is_complete().then_some((output, summary.records))
}

/// Small blocks with narrow vectors and no cache are the reference configuration. Converted records have to be valid JSON, and
/// rows have to sum to the records.
pub fn check_log(mut job: Job<'_>, log: &[u8]) {
    // A live stream is detected from as few lines as it takes, so only an output that fixes its columns compares.
    let expected = enriched(&job, log, Some(OutputFormat::Csv));
    let json = enriched(&job, log, Some(OutputFormat::JsonLines));
    job.block_size = 16;
    job.vector_width = VectorWidth::Bits128;
    job.cache_entries = 0;
    assert_eq!(enriched(&job, log, Some(OutputFormat::Csv)), expected);
    enriched(&job, log, None);
    if let Some((text, _)) = json.filter(|_| !log.contains(&b'{')) {
        for line in text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
            assert!(simd_json::to_tape(&mut line.to_vec()).is_ok(), "{}", line.escape_ascii());
        }
    }
    let mut options = CountOptions::default();
    let metric = ["records", "bytes", "5xx", "p50", "clients", "first_seen"][log.len() % 6];
    options.metrics = vec![metric.parse().unwrap()];
    if let Ok((rollup, summary)) = job.counts(vec![Input::reader(log)], &options) {
        assert_eq!(rollup.iter().map(|row| row.records()).sum::<u64>(), summary.records);
    }
}
