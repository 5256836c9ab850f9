//! Servers' format strings, and choosing among named formats.

use crate::support::*;

fn count_with_log_format(config: &str, log: &str) -> Result<String, CountError> {
    let mut job = job();
    job.log_format = Some(config.to_owned());
    run_count(&job, log)
}

#[test]
fn a_format_string_is_taken_as_it_is_pasted() {
    let line = "\"a.com\" 200 \"GET / HTTP/1.1\"\n";
    for config in [
        r#""$host" $status "$request""#,
        r#"'"$host" $status "$request"'"#,
        "log_format main escape=json '\"${host}\" '  # the site\n   '$status \"$request\"';",
        r#"\"%{Host}i\" %>s \"%r\""#,
        r#""\"%V\" %s \"%r\"" short"#,
        r#"LogFormat "\"%v\" %>s \"%r\"" short"#,
        r#"CustomLog logs/access_log "\"%!404{host}i\" %>s \"%r\"" env=!skip"#,
        r#"logformat short "%"{Host}>h" %03>Hs "%rm %rp HTTP/%rv""#,
        r#""%http::>h{Host}" %>Hs "%rm %ru HTTP/%rv""#,
    ] {
        assert_eq!(count_with_log_format(config, line).unwrap(), "a.com=1", "{config}");
    }
}

#[test]
fn values_may_hold_what_separates_them() {
    for (config, line) in [
        ("$time_local $request $host", "10/Oct/2026:13:55:36 +0000 GET /c.net HTTP/1.1 a.com"),
        ("$remote_addr $http_user_agent $host $status", "::1 Mozilla/5.0 (X11; c.net) a.com 200"),
        ("%>a %ru %ssl::>sni", "::1 http://a.com/ -"),
        ("$remote_addr:$remote_port $host", "2001:db8::17:60829 a.com"),
        ("$status $scheme://$host$request_uri", "200 https://a.com/x?y"),
        (
            "$http_x_forwarded_for $upstream_addr $host $status",
            "192.0.2.1, 192.0.2.2 10.0.0.1:80 : 10.0.0.2:80 a.com 200",
        ),
        (r"%{%Y-%m-%d %H:%M:%S}t.%{msec_frac}t %v\t%U%q", "2026-10-10 13:55:36.123 a.com\t/x?y"),
        (r#""$http_user_agent" "$host""#, r#""x\" \"c.net" "\x61.com""#),
        (r#"log_format raw escape=none '"$http_user_agent" "$host"';"#, r#""x\" "a.com""#),
        (
            r#"log_format j escape=json '{"v":"$host","host":"$hostname","s":$status}';"#,
            r#"{"v":"a.com","host":"c.net","s":200}"#,
        ),
    ] {
        assert_eq!(count_with_log_format(config, line).unwrap(), "a.com=1", "{config}");
    }
}

#[test]
fn an_invalid_format_string_reports_its_cause() {
    assert_contains!(count_with_log_format("- [] \"\"", "x\n").unwrap_err().message, "single quotes");
    assert_contains!(count_with_log_format("%h %J", "x\n").unwrap_err().message, "%J is not a known code");
    assert_contains!(count_with_log_format("log_format a '$host", "x\n").unwrap_err().message, "not closed");
    assert_contains!(count_with_log_format("[$time_local] $host", "a.com 200\n").unwrap_err().message, "no line fits");
}

#[test]
fn probes_do_not_make_a_forward_proxy() {
    let plain = combined("https://a.com/", "curl");
    let probe = combined("-", "curl").replace("GET / ", "CONNECT b.org:443 ");
    assert_eq!(run_count(&job(), probe.clone() + &plain.repeat(2)).unwrap(), "a.com=2 missing=1");
    assert_eq!(run_count(&job(), plain + &probe.repeat(2)).unwrap(), "b.org=2 missing=1");
}

#[test]
fn messages_do_not_hide_a_named_format() {
    let messages = "{\"level\":\"info\",\"server_name\":\"srv0\"}\nplain text\n".repeat(200);
    let request = r#"{"logger":"http.log.access.log0","request":{"host":"a.com"}}"#;
    let error = r#"{"logger":"http.log.error","request":{"host":"a.com"}}"#;
    let start = "{\"ts\":1,\"msg\":\"x\"}\n".repeat(3);
    assert_eq!(
        run_count(&job(), format!("{start}{}{error}\n{request}\n", messages.replace("}\nplain", "}\n{}\nplain")))
            .unwrap(),
        "a.com=1"
    );

    assert_eq!(
        run_count(&job(), "10-Oct-2026 13:55:36.1 client 192.0.2.1#5: query: a.com IN A +\n").unwrap(),
        "a.com=1"
    );

    let queries = "Oct 10 13:55:36 dnsmasq[7]: 5 192.0.2.1/53 query[A] a.com from 192.0.2.1\n\
                   Oct 10 13:55:36 dnsmasq[7]: 5 192.0.2.1/53 dnssec-query[DS] com to 192.0.2.9\n";
    assert_eq!(
        run_count(&job(), "Oct 10 13:55:36 dnsmasq[7]: cleared cache\n".repeat(300) + queries).unwrap(),
        "a.com=1"
    );
}

#[test]
fn a_json_document_is_named_as_such() {
    for document in [
        "[{\"host\":\"a.com\"}]\n",
        "[\n{\"host\":\"a.com\"},\n{\"host\":\"a.com\"}\n]\n",
        "{\n  \"host\": \"a.com\"\n}\n",
    ] {
        assert_contains!(run_count(&job(), document).unwrap_err().message, "not one object a line", "{document}");
    }
}

#[test]
fn a_virtual_host_is_distinguished_from_a_client() {
    let line = |start: &str| combined("https://r.com/", "curl").replace("192.0.2.1", start);
    assert_eq!(run_count(&job(), line("intranet 192.0.2.1") + &line("_ 192.0.2.1")).unwrap(), "missing=1 intranet=1");
    assert_eq!(run_count(&job(), line("192.0.2.1 (192.0.2.2)")).unwrap(), "r.com=1");
    assert_eq!(
        run_count(&job(), line("a.com 192.0.2.1").repeat(9) + &line("192.0.2.1, 192.0.2.2")).unwrap(),
        "a.com=9 missing=1"
    );
}

#[test]
fn irregular_proxy_lines_keep_their_fields() {
    let haproxy =
        "2001:db8::1:2817 [10/Oct/2026:13:55:36.1] fe be/s 0/0/1/0/2 200 168 - - ---- 1/1/0/0/0 0/0 \"GET /cut\n";
    assert_eq!(run_count(&job_on("client"), haproxy).unwrap(), "2001:db8::1=1");
    let mut options = build_enrich_options("site");
    options.to = "jsonl".parse().ok();
    assert_contains!(enriched(&job_on("client"), haproxy, &options), r#""total_ms":2,"status":200,"bytes_read":168"#);

    for details in ["", "reset{connection termination} - \"-\" "] {
        let envoy =
            format!(r#"[2026-10-10T13:55:36Z] "GET / HTTP/1.1" 200 - {details}0 5 1 1 "-" "a "b" c" "id" "a.com" "-""#);
        assert_eq!(run_count(&job(), envoy).unwrap(), "a.com=1");
    }
}
