use super::*;

#[test]
fn the_unit_of_w3c_time_taken_depends_on_the_writer() {
    for (software, time_taken, expected) in [
        ("Microsoft Internet Information Services 10.0", "25", "25 ms"),
        ("Apache Tomcat/10.1", "2.500", "2500 ms"),
        ("Apache Tomcat/10.0", "2", "2000 ms"),
        ("Other", "0.025", "25 ms"),
        ("Oracle9iAS Web Cache/2.0", "25000", "25 ms"),
    ] {
        let log = format!("#Fields: cs(Host) time-taken\n#Software: {software}\na.com {time_taken}\n");
        assert_eq!(detect_value(&job(), &log, "duration"), expected, "{software}");
    }
}

#[test]
fn an_unfinished_alb_timer_falls_back_to_the_timestamps() {
    for (timers, expected) in [("0.001 -1 -1", "60001 ms"), ("-1 -1 -1", "60001 ms"), ("0.001 0.009 0.002", "12 ms")] {
        assert_eq!(detect_value(&job(), &build_alb_line(timers, ""), "duration"), expected, "{timers}");
    }
}

#[test]
fn an_unfinished_classic_elb_timer_gives_no_duration() {
    let line = "2026-10-10T13:00:00.1Z lb 192.0.2.1:5 - 0.001 -1 -1 504 0 0 0 \"GET http://a.com:80/ HTTP/1.1\"\n";
    assert_eq!(compute_total(&job(), line, "records,p50").unwrap(), "1 -");
}

fn build_cloudflare_line(start: &str, end: &str, other_members: &str) -> String {
    format!(r#"{{"ClientRequestHost":"a.com","EdgeStartTimestamp":{start},"EdgeEndTimestamp":{end}{other_members}}}"#)
        + "\n"
}

#[test]
fn cloudflare_timestamps_give_a_duration_only_below_a_second() {
    for (start, end, expected) in [
        (r#""2026-10-10T13:00:00Z""#, r#""2026-10-10T13:00:00Z""#, "120 ms"),
        ("1791637200", "1791637201", "120 ms"),
        ("1791637200000000000", "1791637201000000000", "1000 ms"),
        (r#""2026-10-10T13:00:00Z""#, r#""2026-10-10T13:00:00.25Z""#, "250 ms"),
    ] {
        let line = build_cloudflare_line(start, end, r#","EdgeTimeToFirstByteMs":120"#);
        assert_eq!(detect_value(&job(), &line, "duration"), expected, "{line}");
    }
    let error =
        compute_total(&job(), &build_cloudflare_line("1791637200", "1791637201", ""), "p50").unwrap_err().message;
    assert_contains!(error, "--role duration=");
}

#[test]
fn an_integer_caddy_duration_needs_a_unit() {
    let mut job = job();
    for duration in ["0.025", r#""25ms""#] {
        assert_eq!(detect_value(&job, &build_caddy_line("1791637200.5", duration), "duration"), "25 ms");
    }
    let line = build_caddy_line("1791637200.5", "25");
    let error = compute_total(&job, &line, "p50").unwrap_err().message;
    assert_contains!(error, "--role duration=duration:ms");
    job.roles.push("duration=duration:ms".to_owned());
    assert_eq!(detect_value(&job, &line, "duration"), "25 ms");
}

#[test]
fn ltsv_prefers_microseconds() {
    let line = "vhost:a.com\treqtime:0\treqtime_microsec:250000\tapptime:250000\n";
    assert_eq!(detect_value(&job(), line, "duration"), "250 ms");
}

#[test]
fn sampled_values_decide_the_decimal_mark() {
    for (first, second, expected) in [
        ("1,375", "0,125", "1.375 ms"),
        ("1,375", "12,5", "1.375 ms"),
        ("1.375", "12,5", "1375 ms"),
        ("1.375,5", "1", "1375.5 ms"),
        ("1,375", "0.125", "1375 ms"),
        ("1,375.5", "1", "1375.5 ms"),
        ("1.375", "2", "1.375 ms"),
    ] {
        for separator in ["\t", "|", ";", ","] {
            let log =
                format!("host{separator}duration_ms\na.com{separator}\"{first}\"\na.com{separator}\"{second}\"\n");
            assert_eq!(detect_value(&job(), &log, "duration"), expected, "{log}");
        }
    }
}

#[test]
fn the_sample_grows_until_it_shows_the_decimal_mark() {
    let log = format!("host\tduration_ms\n{}a.com\t0,125\n", "a.com\t1,375\n".repeat(300));
    assert_eq!(detect_value(&job(), &log.replace("0,125", "1,375"), "duration"), "1,375");
    let median: f64 = compute_total(&job(), &log, "p50").unwrap().parse().unwrap();
    assert!((median / 1.375 - 1.0).abs() < 0.01, "{median}");
}

#[test]
fn bytes_share_the_decimal_mark_of_the_duration() {
    assert_eq!(compute_total(&job(), "host\tbytes\trequest_time\na.com\t1.375\t0,125\n", "bytes").unwrap(), "1375");
}
