//! Time buckets, zones, and incomplete timestamps.

use sitefold::{DateOrder, Input, Job, Output};

use crate::support::*;

fn count_by_bucket(job: &Job<'_>, every: &str, timestamps: &[&str]) -> Result<String, CountError> {
    let log: String =
        timestamps.iter().map(|timestamp| format!("{{\"host\":\"a.com\",\"time\":\"{timestamp}\"}}\n")).collect();
    let mut options = build_count_options("", "records");
    options.every = every.parse().ok();
    run_rollup(job, log, &options)
}

fn build_zone_job(zone: &str) -> Job<'static> {
    let mut job = job();
    job.time_zone = Some(zone.to_owned());
    job
}

#[test]
fn buckets_follow_the_wall_clock_across_daylight_saving() {
    let paris = build_zone_job("Europe/Paris");
    let autumn = ["2026-10-25T01:30:00Z", "2026-10-25T22:59:59Z", "2026-10-24T22:00:00Z", "2026-10-25T00:30:00Z"];
    assert_eq!(
        count_by_bucket(&paris, "1h", &autumn).unwrap(),
        "2026-10-25T00:00:00+02:00 1 | 2026-10-25T02:00:00+02:00 1 | 2026-10-25T02:00:00+01:00 1 | 2026-10-25T23:00:00+01:00 1"
    );
    assert_eq!(count_by_bucket(&paris, "1d", &autumn).unwrap(), "2026-10-25T00:00:00+02:00 4");
    assert_eq!(count_by_bucket(&paris, "1w", &autumn).unwrap(), "2026-10-19T00:00:00+02:00 4");
    assert_eq!(count_by_bucket(&paris, "1mo", &autumn).unwrap(), "2026-10-01T00:00:00+02:00 4");
    assert_eq!(count_by_bucket(&paris, "2h", &["2026-03-29T01:30:00Z"]).unwrap(), "2026-03-29T03:00:00+02:00 1");
    assert_eq!(
        count_by_bucket(&build_zone_job("Asia/Kolkata"), "1h", &["2026-03-29T01:10:00Z"]).unwrap(),
        "2026-03-29T06:00:00+05:30 1"
    );
}

#[test]
fn records_without_a_readable_time_have_a_row() {
    assert_eq!(
        count_by_bucket(&job(), "1d", &["soon", "2026-09-01 10:00", ""]).unwrap(),
        "2026-09-01T00:00:00Z 1 | - 2"
    );
}

#[test]
fn a_timestamp_without_zone_or_year_uses_the_job_defaults() {
    let mut job = build_zone_job("Asia/Tokyo");
    assert_eq!(count_by_bucket(&job, "1h", &["2026-09-01 10:20:00"]).unwrap(), "2026-09-01T10:00:00+09:00 1");
    job.log_time_zone = Some("UTC".to_owned());
    job.year = Some(2024);
    assert_eq!(count_by_bucket(&job, "1h", &["Feb 29 10:20:00"]).unwrap(), "2024-02-29T19:00:00+09:00 1");
    assert_starts_with!(
        count_by_bucket(&build_zone_job("Paris"), "1h", &[]).unwrap_err().message,
        "--tz: there is no time zone \"Paris\""
    );
}

#[test]
fn the_order_of_day_and_month_is_never_guessed() {
    let mut job = job();
    assert_contains!(count_by_bucket(&job, "1mo", &["05/02/2026 10:00"]).unwrap_err().message, "--date-order");
    assert_eq!(
        count_by_bucket(&job, "1mo", &["05/02/2026 10:00", "05/13/2026 10:00"]).unwrap(),
        "2026-05-01T00:00:00Z 2"
    );
    let late = [vec!["2026-02-05"; 2000], vec!["05/02/2026"]].concat();
    assert_starts_with!(count_by_bucket(&job, "1mo", &late).unwrap_err().message, "line 2001: ambiguous date order");
    job.date_order = Some(DateOrder::DayFirst);
    assert_eq!(count_by_bucket(&job, "1mo", &late).unwrap(), "2026-02-01T00:00:00Z 2001");
}

#[test]
fn a_short_year_is_read_only_where_it_is_clear() {
    let timestamps = ["0001-01-01T00:00:00Z", "26-09-01 10:00:00", "01/Sep/99 10:00", "13.09.26 10:00"];
    assert_eq!(
        count_by_bucket(&job(), "1y", &timestamps).unwrap(),
        "1999-01-01T00:00:00Z 1 | 2026-01-01T00:00:00Z 1 | - 2"
    );
}

#[test]
fn the_given_year_is_that_of_the_first_record() {
    let mut job = job();
    job.year = Some(2025);
    for (days, expected) in [
        (&["Dec 31", "Jan 1"][..], "2025-01-01T00:00:00Z 1 | 2026-01-01T00:00:00Z 1"),
        (&["Dec 31", "Jan 1", "Dec 31"], "2025-01-01T00:00:00Z 2 | 2026-01-01T00:00:00Z 1"),
        (&["Mar 1", "Dec 31", "Feb 20"], "2025-01-01T00:00:00Z 2 | 2026-01-01T00:00:00Z 1"),
        (&["Jan 1", "Jul 1", "Dec 31"], "2025-01-01T00:00:00Z 3"),
        (&["Oct 10", "Oct 11", "Sep 12"], "2025-01-01T00:00:00Z 3"),
        (&["Oct 10", "Jun 1", "Jun 2"], "2025-01-01T00:00:00Z 3"),
        (&["Nov 1", "Jul 1", "Feb 1"], "2025-01-01T00:00:00Z 3"),
        (&["Jan 2", "Jan 1", "Dec 31"], "2024-01-01T00:00:00Z 1 | 2025-01-01T00:00:00Z 2"),
    ] {
        let timestamps: Vec<String> = days.iter().map(|day| format!("{day} 12:00:00")).collect();
        let timestamps: Vec<&str> = timestamps.iter().map(String::as_str).collect();
        assert_eq!(count_by_bucket(&job, "1y", &timestamps).unwrap(), expected, "{days:?}");
    }
}

#[test]
fn the_year_rolls_over_with_any_threads_and_block_size() {
    let build_lines = |timestamp| format!("{timestamp} dnsmasq[1]: query[A] a.com from 192.0.2.1\n").repeat(1500);
    let log = build_lines("Dec 31 23:59:59") + &build_lines("Jan  1 00:00:01");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &log).unwrap();
    let mut options = build_count_options("", "records");
    options.every = "1d".parse().ok();
    for (threads, block_size) in [(1, 1 << 20), (4, 100), (3, 4096)] {
        let mut job = job();
        job.year = Some(2025);
        job.threads = threads;
        job.block_size = block_size;
        for input in [Input::path(file.path()), Input::reader(log.as_bytes())] {
            let mut output = Vec::new();
            job.count(vec![input], Output::Writer(&mut output), &options).unwrap();
            let expected = "time\trecords\n2025-12-31T00:00:00Z\t1500\n2026-01-01T00:00:00Z\t1500\n";
            assert_eq!(String::from_utf8(output).unwrap(), expected, "{threads} threads, block size {block_size}");
        }
    }
}
