//! Enriching a text log that already ends in the added values.

use std::fs;

use sitefold::{EnrichOptions, InputError, Sections};

use crate::support::*;

const HOSTS: &str = "# hosts\nwww.a.com\nhttps://b.github.io\n\n192.0.2.1\n-\ngov.uk\r\n";

fn with_replace(mut options: EnrichOptions) -> EnrichOptions {
    options.replace = true;
    options
}

fn build_access_log() -> String {
    ["https://www.a.com/", "-", "https://b.github.io/"].map(|referer| combined(referer, "curl")).concat()
}

#[test]
fn a_second_run_fails_unless_it_replaces() {
    let samples = ["squid", "dnsmasq", "unbound", "bind", "alb", "vhost_combined"]
        .map(|name| fs::read_to_string(format!("samples/formats/{name}.log")).unwrap());
    for log in [HOSTS.to_owned(), build_access_log()].iter().chain(&samples) {
        for options in [EnrichOptions::default(), build_enrich_options("site"), build_enrich_options("subdomain,rule")]
        {
            let once = enriched(&job(), log, &options);
            let (output, summary) = enrich(&job(), &once, &options);
            let error = &summary.inputs[0].error;
            assert!(matches!(error, Some(InputError::Clash { line: None, .. })), "{error:?} for {once}");
            assert_eq!(output, b"");
            assert_eq!(enriched(&job(), &once, &with_replace(options)), once);
        }
    }
}

#[test]
fn values_from_other_rules_are_replaced() {
    let mut icann_job = job();
    icann_job.sections = Sections::IcannOnly;
    for log in [HOSTS.to_owned(), build_access_log()] {
        for options in [EnrichOptions::default(), build_enrich_options("site")].map(with_replace) {
            let private = enriched(&job(), &log, &options);
            let icann = enriched(&icann_job, &log, &options);
            assert_ne!(private, icann);
            assert_eq!(enriched(&job(), &icann, &options), private);
            assert_eq!(enriched(&icann_job, &private, &options), icann);
        }
    }
}

#[test]
fn enriched_lines_are_found_after_the_sample() {
    let options = EnrichOptions::default();
    let line = combined("https://www.a.com/", "curl");
    let once = enriched(&job(), &line, &options);
    let log = line.repeat(2000) + &once;
    let (_, summary) = enrich(&job(), &log, &options);
    assert!(matches!(summary.inputs[0].error, Some(InputError::Clash { line: Some(2001), .. })), "{summary:?}");
    assert_eq!(enriched(&job(), &log, &with_replace(options)), once.repeat(2001));
}

#[test]
fn a_logs_own_trailing_fields_are_kept() {
    for own_fields in
        ["\t0.003\t-\tHIT", "\t-\t-\t-", "\tb.org\torg\t200", "\twww.a.com", "\t-\t-\tinvalid", "\thit\tb.org\tapp"]
    {
        let line = combined("https://www.a.com/", "curl").replace('\n', own_fields);
        for (options, added) in
            [(EnrichOptions::default(), "\ta.com\tcom\tdomain"), (build_enrich_options("site"), "\ta.com")]
        {
            let options = with_replace(options);
            let once = enriched(&job(), &format!("{line}\n"), &options);
            assert_eq!(once, format!("{line}{added}\n"));
            assert_eq!(enriched(&job(), &once, &options), once);
        }
    }
}

#[test]
fn a_prefix_appends_new_values() {
    let once = enriched(&job(), &combined("https://www.a.com/", "curl"), &build_enrich_options("site"));
    let mut options = build_enrich_options("site");
    options.prefix = "new_".to_owned();
    assert_eq!(enriched(&job(), &once, &options), once.replace('\n', "\ta.com\n"));
}

#[test]
fn a_field_of_the_log_format_is_not_an_added_value() {
    let mut job = job();
    job.log_format = Some("$remote_addr\t$host".to_owned());
    let once = enriched(&job, "192.0.2.1\ta.com\n", &build_enrich_options("site"));
    assert_eq!(once, "192.0.2.1\ta.com\ta.com\n");
    assert_eq!(enriched(&job, &once, &with_replace(build_enrich_options("site"))), once);
}

#[test]
fn values_for_another_field_are_replaced() {
    let log = format!("www.b.org {}", combined("https://www.a.com/", "curl"));
    let options = with_replace(EnrichOptions::default());
    let by_referer = enriched(&job_on("referer"), &log, &options);
    assert_eq!(enriched(&job(), &by_referer, &options), enriched(&job(), &log, &options));
}

#[test]
fn values_after_a_final_host_field_are_replaced() {
    let job = job_on("client");
    let log = "Oct 10 13:55:36 dnsmasq[7]: query[A] b.org from 192.0.2.1\n";
    for options in [EnrichOptions::default(), build_enrich_options("site")].map(with_replace) {
        let once = enriched(&job, log, &options);
        assert_eq!(enriched(&job, &once, &options), once);
    }
}
