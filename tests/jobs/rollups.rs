//! Metrics, keys and the order of rows.

use std::collections::{BTreeMap, BTreeSet};

use sitefold::{Cell, Error, Input, Output};

use crate::support::*;

const LOG: &str = "\
time,remote_addr,host,referer,status,bytes,request_time
2026-09-01T10:00:00Z,192.0.2.1,www.a.com,https://a.com/,200,100,0.010
2026-09-01T09:00:00Z,192.0.2.1,API.a.com,https://b.org/,503,20,0.200
2026-09-01T11:00:00Z,192.0.2.2,www.a.com:443,-,404,3,0.030
2026-09-01T12:00:00Z,192.0.2.3,bücher.github.io,https://b.org/,301,5000,0.001
2026-09-01T13:00:00Z,192.0.2.3,-,,200,0,-
";

#[test]
fn metrics_have_their_values() {
    assert_eq!(
        run_rollup(&job(), LOG, &build_count_options("site", ALL_METRICS)).unwrap(),
        "a.com domain 3 123 1 0 1 1 30 200 2 2 2026-09-01T09:00:00Z 2026-09-01T11:00:00Z | \
         - missing 1 0 1 0 0 0 - - 0 1 2026-09-01T13:00:00Z 2026-09-01T13:00:00Z | \
         xn--bcher-kva.github.io domain 1 5000 0 1 0 0 1 1 1 1 2026-09-01T12:00:00Z 2026-09-01T12:00:00Z"
    );
}

#[test]
fn keys_have_their_values() {
    let by = |keys| run_rollup(&job(), LOG, &build_count_options(keys, "records"));
    assert_eq!(by("icann_domain,section").unwrap(), "a.com icann 3 | - - 1 | github.io private 1");
    assert_eq!(by("party").unwrap(), "- 2 | third 2 | first 1");
    assert_eq!(by("referer_site").unwrap(), "- 2 | b.org 2 | a.com 1");
    assert_eq!(by("client").unwrap(), "192.0.2.1 2 | 192.0.2.3 2 | 192.0.2.2 1");
    assert_eq!(by("STATUS").unwrap(), "200 2 | 301 1 | 404 1 | 503 1");
    assert_eq!(by("host_kind,site").unwrap(), by("site").unwrap());
    assert_eq!(
        run_rollup(&job_on("referer"), LOG, &build_count_options("party", "records")).unwrap(),
        by("party").unwrap()
    );
    assert_contains!(by("colour").unwrap_err().message, "has the field \"colour\"");
}

#[test]
fn rows_follow_the_sort_top_and_unicode_options() {
    let mut options = build_count_options("site", "records");
    options.rows.sort = Some("bytes".to_owned());
    options.rows.top = Some(2);
    options.rows.unicode = true;
    assert_eq!(run_rollup(&job(), LOG, &options).unwrap(), "bücher.github.io domain 1 5000 | a.com domain 3 123");
    options.rows.sort = Some("site".to_owned());
    assert_eq!(run_rollup(&job(), LOG, &options).unwrap(), "a.com domain 3 | bücher.github.io domain 1");
    options.rows.sort = Some("colour".to_owned());
    assert_starts_with!(
        run_rollup(&job(), LOG, &options).unwrap_err().message,
        "--sort takes one of the columns site, host_kind, records"
    );
}

#[test]
fn a_metric_whose_field_is_absent_is_an_error() {
    let p95 = build_count_options("site", "p95");
    for log in [combined("-", "-"), "{\"host\":\"a.com\"}\n".to_owned(), "a.com\n".to_owned()] {
        assert_contains!(run_rollup(&job(), log, &p95).unwrap_err().message, "no known duration field");
    }
    assert_contains!(
        run_rollup(&job(), "{\"ClientRequestHost\":\"a.com\"}\n", &p95).unwrap_err().message,
        "cloudflare_json log has no known duration"
    );
    assert_eq!(run_rollup(&job(), "", &p95).unwrap(), "");
}

#[test]
fn any_field_can_be_given_a_role() {
    let log = "{\"host\":\"a.com\",\"duration\":1500,\"peer\":\"x\"}\n";
    let options = build_count_options("site", "p50,clients");
    let with = |roles: &[&str]| {
        let mut job = job();
        job.roles = roles.iter().map(|role| role.to_string()).collect();
        run_rollup(&job, log, &options)
    };
    assert_eq!(with(&["client=peer", "duration=duration:us"]).unwrap(), "a.com domain 1.5 1");
    assert_contains!(with(&["client=peer"]).unwrap_err().message, "the unit of \"duration\" is not known");
    assert_contains!(with(&["client=pear", "duration=duration:us"]).unwrap_err().message, "has the field \"pear\"");
    assert_contains!(
        with(&["client=peer", "duration=duration:us", "host=hots"]).unwrap_err().message,
        "has the field \"hots\""
    );
    assert_starts_with!(with(&["speed=duration"]).unwrap_err().message, "--role takes");
}

#[test]
fn unreadable_values_are_counted_and_are_not_zero() {
    let log = "host,bytes,duration_ms\na.com,10,8\na.com,lots,slow\na.com,,\n";
    let options = build_count_options("site", "records,bytes,p0");
    assert_eq!(run_rollup(&job(), log, &options).unwrap(), "a.com domain 3 10 8");
    let (_, summary) = job().counts(vec![Input::reader(log.as_bytes())], &options).unwrap();
    assert_eq!(summary.unreadable, BTreeMap::from([("bytes", 1), ("duration", 1)]));
}

#[test]
fn percentiles_and_distinct_clients_keep_their_error_bounds() {
    let lines = generate_log_lines(40_000);
    let mut exact: BTreeMap<String, (Vec<f64>, BTreeSet<String>)> = BTreeMap::new();
    for record in lines.iter().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()) {
        let site = exact.entry(record["host"].as_str().unwrap()[3..].to_owned()).or_default();
        site.0.push(record["request_time"].as_f64().unwrap() * 1000.0);
        site.1.insert(record["remote_addr"].to_string());
    }
    let log = lines.concat();
    let (rollup, _) =
        job().counts(vec![Input::reader(log.as_bytes())], &build_count_options("site", "p50,p99,clients")).unwrap();
    assert_eq!(rollup.len(), exact.len());
    for row in rollup.iter() {
        let (durations, clients) = exact.get_mut(row.site().unwrap().0).unwrap();
        durations.sort_by(f64::total_cmp);
        let [.., Cell::Millis(p50), Cell::Millis(p99), Cell::Count(distinct)] = row.cells()[..] else { panic!() };
        for (actual, percent) in [(p50, 50), (p99, 99)] {
            let expected = durations[(durations.len() * percent).div_ceil(100) - 1];
            assert!((actual - expected).abs() <= expected / 100.0, "{actual} for {expected}");
        }
        let allowed = if clients.len() > 2048 { clients.len() * 3 / 100 } else { 0 };
        assert!((distinct as usize).abs_diff(clients.len()) <= allowed, "{distinct} for {}", clients.len());
    }
    let max_client_count = exact.values().map(|(_, clients)| clients.len()).max().unwrap();
    assert!(max_client_count > 2048, "{max_client_count}");
}

#[test]
fn too_many_groups_stop_the_run() {
    let log: String = (0..5000).map(|site| format!("www.site{site}.com\n")).collect();
    for (by, metrics) in [("site", "records"), ("ascii_host", "records"), ("public_suffix", "hosts")] {
        let mut job = job();
        let options = build_count_options(by, metrics);
        let mut count = |limit| {
            job.max_groups = limit;
            job.block_size = 1000;
            job.count(vec![Input::reader(log.as_bytes())], Output::Writer(&mut Vec::new()), &options)
        };
        count(5000).unwrap();
        std::assert_matches!(count(4999), Err(Error::TooManyGroups(4999)));
        count(10).unwrap_err();
    }
}

#[test]
fn text_from_a_log_stays_text() {
    let log = r#"{"host":"a.com","agent":"=1+\u001b[2J</script>"}"#;
    let mut options = build_count_options("agent", "records");
    let mut written = |format: &str| {
        let mut output = Vec::new();
        options.rows.to = format.parse().ok();
        job().count(vec![Input::reader(log.as_bytes())], Output::Writer(&mut output), &options).unwrap();
        String::from_utf8(output).unwrap()
    };
    assert_contains!(written("csv"), "\n'=1+");
    assert_contains!(written("tsv"), "\n=1+\x1b[2J</script>\t");
    assert_not_contains!(written("table"), '\x1b');
    assert_not_contains!(written("html"), "[2J</script>");
}

/// A trailing space sends a number down the general path.
#[test]
fn short_numbers_read_like_any_others() {
    let mut rng = fastrand::Rng::with_seed(6);
    let letters = Vec::from_iter("00123456789..,-/:é".chars());
    let mut text = || (0..rng.usize(1..10)).map(|_| *rng.choice(&letters).unwrap()).collect::<String>();
    let values: Vec<String> = (0..5000).map(|_| text()).collect();
    let [short, spaced] = ["", " "].map(|space| {
        let record = |(n, value)| format!("a{n}.com\t{value}{space}\t{value}{space}\t{value}{space}\n");
        let log = "host\tbytes\tstatus\tduration_us\n".to_owned()
            + &values.iter().enumerate().map(record).collect::<String>();
        run_rollup(&job(), log, &build_count_options("site", "bytes,2xx,p50")).unwrap()
    });
    assert_eq!(short, spaced);
    assert!(short.len() > 100_000, "{:?}", short.len());
}

#[test]
fn a_point_groups_thousands_only_beside_a_decimal_comma() {
    let bytes = |log: &str| run_rollup(&job(), log, &build_count_options("", "bytes")).unwrap();
    for (value, sum) in [("12.345", "-"), ("0.500", "-"), ("1.5e3", "1500"), ("12.000", "12"), ("\"12,345\"", "12345")]
    {
        assert_eq!(bytes(&format!("host,bytes\na.com,{value}\n")), sum);
    }
    assert_eq!(bytes("host;bytes\na.com;12.345\n"), "12345");
}
