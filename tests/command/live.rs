//! Live output: closed time buckets, and the Prometheus format.

#![cfg(unix)]

use crate::support::{FollowProcess, TestDirectory};

const HEADER: &str = "time,site,host_kind,records\n";

fn format_record(time: &str) -> String {
    format!("{{\"time\":\"{time}Z\",\"host\":\"a.com\"}}\n")
}

#[test]
fn a_bucket_closes_after_the_lateness_and_a_late_record_gets_a_further_row() {
    let start = ["2026-01-01T00:10:00", "2026-01-01T01:10:00", "2026-01-01T00:20:00", "2026-01-01T02:20:00"];
    let directory = TestDirectory::with(&[("log", &start.map(format_record).concat())]);
    let following =
        FollowProcess::start(&directory, "count --follow log --every 1h --emit closed --lateness 30m --to csv");
    let mut expected = format!("{HEADER}2026-01-01T00:00:00Z,a.com,domain,2\n");
    directory.wait_for("stdout", &expected);
    directory.append("log", &["2026-01-01T00:30:00", "2026-01-01T01:30:00"].map(format_record).concat());
    expected += "2026-01-01T00:00:00Z,a.com,domain,1\n";
    directory.wait_for("stdout", &expected);
    following.end_with("TERM");
    expected += "2026-01-01T01:00:00Z,a.com,domain,2\n2026-01-01T02:00:00Z,a.com,domain,1\n";
    assert_eq!(directory.read("stdout"), expected);
    assert_contains!(directory.read("stderr"), "late     1 record");
}

#[test]
fn a_bucket_closes_when_the_log_goes_quiet() {
    let directory = TestDirectory::with(&[("log", &format_record("2026-01-01T00:10:00"))]);
    let _following =
        FollowProcess::start(&directory, "count --follow log --every 1h --emit closed --lateness 0 --to csv");
    directory.wait_for("stdout", &format!("{HEADER}2026-01-01T00:00:00Z,a.com,domain,1\n"));
}

#[test]
fn a_state_keeps_open_buckets_and_no_row_is_repeated() {
    let directory =
        TestDirectory::with(&[("log", &["2026-01-01T00:10:00", "2200-01-01T00:00:00"].map(format_record).concat())]);
    let arguments = "count log --every 1h --emit closed --state state -o rows.csv";
    let row = "2026-01-01T00:00:00Z,a.com,domain,1\n";
    for _ in 0..2 {
        directory.output(arguments);
        assert_eq!(directory.read("rows.csv"), format!("{HEADER}{row}"));
    }
    directory.append("log", &format_record("2026-01-01T00:20:00"));
    assert_contains!(directory.run(arguments).stderr, "late     1 record");
    assert_eq!(directory.read("rows.csv"), format!("{HEADER}{row}{row}"));
    directory.assert_fails("merge state", 2, "holds no total");
}

#[test]
fn without_a_named_state_the_end_of_a_run_writes_open_buckets() {
    let directory = TestDirectory::with(&[]);
    let mut expected = HEADER.to_owned();
    for _ in 0..2 {
        directory.append("log", &["2026-01-01T00:10:00", "2200-01-01T00:00:00"].map(format_record).concat());
        let following = FollowProcess::start(&directory, "count --follow log --every 1h --emit closed -o rows.csv");
        expected += "2026-01-01T00:00:00Z,a.com,domain,1\n";
        directory.wait_for("rows.csv", &expected);
        following.end_with("TERM");
        expected += "2200-01-01T00:00:00Z,a.com,domain,1\n";
        assert_eq!(directory.read("rows.csv"), expected);
    }
}

#[test]
fn options_that_do_not_suit_live_output_are_refused() {
    let directory = TestDirectory::with(&[("log", &format_record("2026-01-01T00:10:00"))]);
    directory.assert_fails("count log -f --emit closed", 2, "pass --every");
    directory.assert_fails("count log --every 1h --emit closed", 2, "needs --follow or --state");
    directory.assert_fails("count log -f --every 1h --emit closed --to json", 2, "pass --to jsonl");
    directory.assert_fails("count log --every 1h -o sites.prom", 2, "drop --every");
}

#[test]
fn prometheus_labels_are_escaped_and_families_are_together() {
    let record = r#"{"host":"a.com","status":503,"request_time":0.25,"le":"x\"\\\ny","User-Agent":"curl"}"#;
    let directory = TestDirectory::with(&[("log", &format!("{record}\n"))]);
    directory.output("count log --by site,le,User-Agent --metrics 5xx,records,p99.9,2xx -o sites.prom");
    let labels = r#"site="a.com",host_kind="domain",field_le="x\"\\\ny",user_agent="curl""#;
    let samples = [
        format!("sitefold_records_total{{{labels}}} 1"),
        format!("sitefold_responses_total{{{labels},status_class=\"2xx\"}} 0"),
        format!("sitefold_responses_total{{{labels},status_class=\"5xx\"}} 1"),
        format!("sitefold_duration_seconds{{{labels},quantile=\"0.999\"}} 0.25"),
    ];
    let text = directory.read("sites.prom");
    assert_eq!(Vec::from_iter(text.lines().filter(|line| !line.starts_with('#'))), samples);
    assert_eq!(text.matches("# TYPE ").count(), 3);
}
