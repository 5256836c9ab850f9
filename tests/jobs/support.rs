use sitefold::{CountOptions, EnrichOptions, Input, Job, Output, SuffixList, Summary};

pub fn job() -> Job<'static> {
    Job::new(SuffixList::bundled())
}

pub fn job_on(field: &str) -> Job<'static> {
    let mut job = job();
    job.fields = field.split_terminator(',').map(str::to_owned).collect();
    job
}

pub fn build_enrich_options(fields: &str) -> EnrichOptions {
    let mut options = EnrichOptions::default();
    options.add = fields.split(',').map(|field| field.parse().unwrap()).collect();
    options
}

pub fn enrich(job: &Job<'_>, log: impl AsRef<[u8]>, options: &EnrichOptions) -> (Vec<u8>, Summary) {
    let mut output = Vec::new();
    let summary = job.enrich(vec![Input::reader(log.as_ref())], Output::Writer(&mut output), options).unwrap();
    (output, summary)
}

#[track_caller]
pub fn enriched(job: &Job<'_>, log: &str, options: &EnrichOptions) -> String {
    let (output, summary) = enrich(job, log, options);
    assert!(summary.is_complete(), "{summary:?}");
    String::from_utf8(output).unwrap()
}

/// The failure of a count, or of its input.
#[derive(Debug)]
pub struct CountError {
    pub message: String,
    /// The rows counted before an input failed.
    pub partial_rows: String,
}

impl From<sitefold::Error> for CountError {
    fn from(error: sitefold::Error) -> Self {
        Self { message: error.to_string(), partial_rows: String::new() }
    }
}

fn check_summary(summary: &Summary, rows: String) -> Result<String, CountError> {
    match summary.inputs.iter().find_map(|input| input.error.as_ref()) {
        Some(error) => Err(CountError { message: error.to_string(), partial_rows: rows }),
        None => Ok(rows),
    }
}

/// Returns the rows as `site=records`, with the kind where there is no site.
pub fn run_count(job: &Job<'_>, log: impl AsRef<[u8]>) -> Result<String, CountError> {
    let (counts, summary) = job.counts(vec![Input::reader(log.as_ref())], &Default::default())?;
    let format_row = |row: sitefold::Row<'_>| {
        let (site, kind) = row.site().unwrap();
        format!("{}={}", if site.is_empty() { kind.name() } else { site }, row.records())
    };
    check_summary(&summary, counts.iter().map(format_row).collect::<Vec<_>>().join(" "))
}

/// A line of the combined format. The arguments are already escaped.
pub fn combined(referer: &str, agent: &str) -> String {
    format!("192.0.2.1 - - [10/Oct/2026:13:55:36 +0000] \"GET / HTTP/1.1\" 200 5 \"{referer}\" \"{agent}\"\n")
}

pub fn build_count_options(by: &str, metrics: &str) -> CountOptions {
    let mut options = CountOptions::default();
    options.by = by.split_terminator(',').map(Into::into).collect();
    options.metrics = metrics.split(',').map(|metric| metric.parse().unwrap()).collect();
    options
}

/// Returns the rows, with spaces between cells, ` | ` between rows, and `-` for an empty cell.
pub fn run_rollup(job: &Job<'_>, log: impl AsRef<[u8]>, options: &CountOptions) -> Result<String, CountError> {
    let mut output = Vec::new();
    let summary = job.count(vec![Input::reader(log.as_ref())], Output::Writer(&mut output), options)?;
    let format_row =
        |row: &str| row.split('\t').map(|cell| if cell.is_empty() { "-" } else { cell }).collect::<Vec<_>>().join(" ");
    let rows = String::from_utf8(output).unwrap().lines().skip(1).map(format_row).collect::<Vec<_>>().join(" | ");
    check_summary(&summary, rows)
}

/// JSON lines that have every role, for a few busy sites and many quiet ones.
pub fn generate_log_lines(records: usize) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut record = || {
        let mut generate_host = || {
            let site = if rng.bool() { rng.usize(..2) } else { rng.usize(..400) };
            format!("h{}.site{site}.{}", rng.u8(..9), ["com", "co.uk", "github.io"][site % 3])
        };
        let host = generate_host();
        let referer = generate_host();
        let time = 1_792_800_000 + rng.u32(..200_000);
        let client = std::net::Ipv4Addr::from(rng.u32(..1 << 14));
        let status = rng.u16(100..600);
        let bytes = rng.u32(..1 << 20);
        let seconds = rng.f64().powi(6) * 30.0;
        format!(
            "{{\"time\":{time},\"host\":\"{host}\",\"referer\":\"//{referer}\",\"remote_addr\":\"{client}\",\
             \"status\":{status},\"bytes\":{bytes},\"request_time\":{seconds:.6}}}\n"
        )
    };
    (0..records).map(|_| record()).collect()
}

pub const ALL_METRICS: &str = "records,bytes,2xx,3xx,4xx,5xx,p50,p99.9,hosts,clients,first_seen,last_seen";
