//! Choosing records by site, kind and time.

use std::fs;

use sitefold::{Filter, Input, Job, Output, RecordKind};

use crate::support::*;

const HOSTS: &str = "# hosts\nwww.a.com\nb.org\n\nshop.xn--bcher-kva.de\n192.0.2.1\na..b\nA.COM:80\n";

fn build_filter_job(change: impl FnOnce(&mut Filter)) -> Job<'static> {
    let mut job = job();
    change(&mut job.filter);
    job
}

fn run_filter(job: &Job<'_>, log: &str) -> String {
    let mut output = Vec::new();
    let result = job.filter(vec![Input::reader(log.as_bytes())], Output::Writer(&mut output), None);
    result.map_or_else(|error| error.to_string(), |_| String::from_utf8(output).unwrap())
}

#[test]
fn names_are_normalised_like_the_logs() {
    let job = build_filter_job(|filter| filter.sites = vec!["HTTPS://Mail.A.com.:8443/x".into(), "BÜCHER.de".into()]);
    assert_eq!(run_filter(&job, HOSTS), "www.a.com\nshop.xn--bcher-kva.de\nA.COM:80\n");
    assert_eq!(run_count(&job, HOSTS).unwrap(), "a.com=2 xn--bcher-kva.de=1");
    assert_eq!(enriched(&job, "b.org\nwww.a.com\n", &build_enrich_options("site")), "www.a.com\ta.com\n");
    assert_ends_with!(
        run_filter(&build_filter_job(|filter| filter.sites = vec!["a..b".into()]), HOSTS),
        "is not a host name: it has an empty label"
    );
}

#[test]
fn criteria_combine_and_the_summary_accounts_for_the_rest() {
    let job = build_filter_job(|filter| {
        filter.exclude_sites = vec!["a.com".into()];
        filter.kinds = vec![RecordKind::Domain, RecordKind::Invalid];
    });
    assert_eq!(run_filter(&job, HOSTS), "b.org\nshop.xn--bcher-kva.de\na..b\n");
    let (rollup, summary) = job.counts(vec![Input::reader(HOSTS.as_bytes())], &Default::default()).unwrap();
    assert_eq!(summary.records, 6);
    assert_eq!(summary.excluded, 3);
    assert_eq!(rollup.records(), 3);
}

#[test]
fn a_file_of_sites_may_be_saved_in_many_ways() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let with_list = |list: &str| {
        fs::write(&file, list).unwrap();
        run_filter(&build_filter_job(|filter| filter.sites_from = vec![file.path().into()]), HOSTS)
    };
    for list in ["b.org", "\u{feff}# customers\r\n\r\n WWW.B.ORG \r\n", "Name;Website\nB, Inc.;https://b.org/\nC;\n"] {
        assert_eq!(with_list(list), "b.org\n");
    }
    for list in [
        "site,host\nb.org,web-1\n",
        "Host,Domain\nwww.a.com,b.org\n",
        "site,host\nBerlin,www.b.org\n",
        "{\"host\":\"web-1\",\"site\":\"b.org\"}\n",
    ] {
        assert_eq!(with_list(list), "b.org\n", "{list:?}");
    }
    assert_eq!(with_list(""), "");
    assert_contains!(with_list("b.org\nc.org\nc..org\n"), "some entries are invalid");
}

#[test]
fn a_filter_keeps_headers_and_leaves_no_other_sites_lines() {
    let job = build_filter_job(|filter| filter.sites = vec!["a.com".into()]);
    assert_eq!(
        run_filter(&job, "host,note\r\nb.org,\"x\ny\"\r\na.com,\"1\n2\"\r\n"),
        "host,note\r\na.com,\"1\n2\"\r\n"
    );
    let w3c = "#Software: x\n#Fields: date cs-host\n2026-09-01 a.com\n#Fields: cs-host date\n";
    assert_eq!(run_filter(&job, &format!("{w3c}b.org 2026-09-01\n")), w3c);
    let dns = |text| format!("Oct 10 13:55:36 dnsmasq[7]: {text}\n");
    let log = ["query[A] b.org from 192.0.2.1", "reply b.org is 192.0.2.9", "query[A] a.com from 192.0.2.1"].map(dns);
    assert_eq!(run_filter(&job, &log.concat()), log[2]);
}

#[test]
fn bad_records_are_selected_by_their_kind() {
    let long = format!("{{\"host\":\"{}\"}}\n", "a".repeat(5000));
    let mut job = job();
    let log = format!("{{\"host\":\"a.com\"}}\n{{\"host\":\"b.com\"}}\n{long}{{\"host\":\n");
    job.max_line = 100;
    job.block_size = 64;
    job.filter.kinds = vec![RecordKind::Oversized];
    assert_eq!(run_filter(&job, &log), long);
    job.filter.kinds = vec![RecordKind::Malformed];
    assert_eq!(run_filter(&job, &log), "{\"host\":\n");
    assert_eq!(run_count(&job, &log).unwrap(), "malformed=1");
}

#[test]
fn since_is_included_and_until_is_not() {
    let log = "host,time\na.com,2026-08-31T21:59:59Z\nb.com,2026-08-31T22:00:00Z\nc.com,2026-09-01T22:00:00Z\nd.com,\n";
    let between = |since: &str, until: &str| {
        let mut job =
            build_filter_job(|filter| (filter.since, filter.until) = (Some(since.into()), Some(until.into())));
        job.time_zone = Some("Europe/Paris".into());
        run_count(&job, log)
    };
    assert_eq!(between("2026-09-01", "2026-09-02").unwrap(), "b.com=1");
    assert_eq!(between("100y", "2026-09-01 00:00:01").unwrap(), "a.com=1 b.com=1");
    assert_starts_with!(between("2026-09-02", "2026-09-01").unwrap_err().message, "--since must be before");
    assert_starts_with!(between("soon", "1h").unwrap_err().message, "--since takes a time");
    assert_contains!(
        run_count(&build_filter_job(|filter| filter.since = Some("1d".into())), HOSTS).unwrap_err().message,
        "no known time field"
    );
}
