use super::*;

#[test]
fn format_string_codes_get_their_roles() {
    for (log_format, line, role, expected) in [
        ("%v %s %>s", "a.com 200 500", "status", "500"),
        ("%v %>s %<s", "a.com 500 200", "status", "500"),
        ("%v %s", "a.com 200", "status", "200"),
        (r#"{"v":"%v","first":%s,"last":%>s}"#, r#"{"v":"a.com","first":200,"last":500}"#, "status", "500"),
        ("%v %{MS}T", "a.com 25", "duration", "25 ms"),
        ("%v %{Us}T", "a.com 25000", "duration", "25 ms"),
        ("%v %{S}T", "a.com 2", "duration", "2000 ms"),
        ("LogFormat '%v \"%r\" %>s' short", "a.com \"GET / HTTP/1.1\" 500", "status", "500"),
        ("'%v %>s' short", "a.com 500", "status", "500"),
        ("%h %{SSL_TLS_SNI}x", "192.0.2.1 a.com", "host", "a.com"),
        ("%icap::Hs %>Hs %ru", "204 500 http://a.com/", "status", "500"),
        ("%>a %icap::ru %ru", "192.0.2.1 icap://c.net/ http://a.com/", "host", "http://a.com/"),
        ("%>a %<ru", "192.0.2.1 http://a.com/", "host", "http://a.com/"),
        ("%>Hs_%<st %>rd", "200_500 a.com", "bytes", "500"),
        ("$session_time $ssl_preread_server_name", "0.250 a.com", "duration", "250 ms"),
        ("$session_time $ssl_preread_server_name", "0.250 a.com", "host", "a.com"),
        ("$proxy_protocol_addr $host", "192.0.2.1 a.com", "client", "192.0.2.1"),
        (r#"{"u":"https://$host$request_uri"}"#, r#"{"u":"https://a.com/"}"#, "host", "https://a.com/"),
        (r#"{"u":"$scheme://$host$request_uri"}"#, r#"{"u":"https://a.com/"}"#, "host", "https://a.com/"),
    ] {
        assert_eq!(detect_value(&build_format_job(log_format), line, role), expected, "{log_format}");
    }
}

#[test]
fn time_codes_are_read_by_their_layout() {
    for (codes, timestamp, expected) in [
        ("%{%y/%m/%d %T}t", "26/10/09 13:00:00", "2026-10-09T13:00:00Z"),
        ("%{%y-%m-%d %T}t", "26-10-09 13:00:00", "2026-10-09T13:00:00Z"),
        ("%{%d/%m/%Y %R}t", "09/10/2026 13:00", "2026-10-09T13:00:00Z"),
        ("%{%x %r}t", "10/09/26 01:00:00 PM", "2026-10-09T13:00:00Z"),
        ("%{%Y%m%d%H%M}t", "202610091300", "2026-10-09T13:00:00Z"),
        ("%{%Y.%j %T}t", "2026.282 13:00:00", "2026-10-09T13:00:00Z"),
        ("%{%c}t", "Fri Oct  9 13:00:00 2026", "2026-10-09T13:00:00Z"),
        ("%{%b %e %T}t", "Oct  9 13:00:00", "2025-10-09T13:00:00Z"),
        ("%{%y%m%d %T %Z}t", "261009 13:00:00 GMT", "2026-10-09T13:00:00Z"),
        ("%{%F %T %z %Z}t", "2026-10-09 15:00:00 +0200 CEST", "2026-10-09T13:00:00Z"),
        ("%{%T}t - %{%D}t", "13:00:00 - 10/09/26", "2026-10-09T13:00:00Z"),
        ("[%{%d/%m/%y %T}t.%{msec_frac}t %{%z}t]", "[09/10/26 15:00:00.025 +0200]", "2026-10-09T13:00:00.025Z"),
        ("%{sec}t.%{usec_frac}t", "1791637200.123456", "2026-10-10T13:00:00.123456Z"),
        ("%{begin:msec}t %{end:msec}t", "1791637200123 1791637200148", "2026-10-10T13:00:00.123Z"),
        ("%{end:usec}t %{begin:usec}t", "1791637200148000 1791637200123000", "2026-10-10T13:00:00.123Z"),
        ("%{end}t %{begin:sec}t", "[10/Oct/2026:13:00:09 +0000] 1791637200", "2026-10-10T13:00:00Z"),
        ("%{end:%F %T}t", "2026-10-09 13:00:00", "2026-10-09T13:00:00Z"),
        ("%{%F %T}t %{msec}t", "2026-10-10 13:00:00 1791637200123", "2026-10-10T13:00:00Z"),
        ("%>a %ts", "192.0.2.1 1791637200", "2026-10-10T13:00:00Z"),
    ] {
        let host_code = if codes.contains("%>a") { "%>rd" } else { "%v" };
        let mut job = build_format_job(&format!("{codes} {host_code}"));
        job.year = Some(2025);
        let line = format!("{timestamp} a.com\n");
        assert_eq!(
            run_rollup(&job, line, &build_count_options("site", "first_seen")).unwrap(),
            format!("a.com domain {expected}"),
            "{codes}"
        );
    }
}

#[test]
fn a_json_format_string_keeps_its_time_layout() {
    let job = build_format_job(r#"{"t":"%{%y/%m/%d %T}t.%{msec_frac}tZ","v":"%v"}"#);
    let line = r#"{"t":"26/10/09 13:00:00.500Z","v":"a.com"}"#;
    assert_eq!(compute_total(&job, line, "first_seen").unwrap(), "2026-10-09T13:00:00.5Z");
}
