use super::*;

const DNS_QUESTION: &str = r#""queries":[{"rrname":"www.example.com"}]"#;

fn build_suricata_line(event_type: &str, members: &str) -> String {
    format!(r#"{{"flow_id":1,"src_ip":"192.0.2.1","dest_ip":"192.0.2.2","event_type":"{event_type}",{members}}}"#)
        + "\n"
}

fn build_suricata_dns_line(event_type: &str, dns_type: &str) -> String {
    build_suricata_line(event_type, &format!(r#""dns":{{"type":"{dns_type}",{DNS_QUESTION}}}"#))
}

#[test]
fn a_suricata_request_counts_once() {
    let dns_events = [("dns", "request"), ("alert", "request"), ("alert", "request"), ("dns", "response")];
    let dns_log = dns_events.map(|(event_type, dns_type)| build_suricata_dns_line(event_type, dns_type)).concat();
    assert_eq!(run_count(&job(), dns_log).unwrap(), "example.com=1");
    let quic_events = [r#""quic":{"sni":"example.com"}"#, r#""quic":{"ja3s":{"hash":"0"}}"#];
    assert_eq!(
        run_count(&job(), quic_events.map(|event| build_suricata_line("quic", event)).concat()).unwrap(),
        "example.com=1"
    );
}

#[test]
fn the_suricata_client_depends_on_the_direction() {
    for (line, expected) in [
        (build_suricata_dns_line("dns", "request"), "192.0.2.1 1"),
        (build_suricata_dns_line("dns", "answer"), "192.0.2.1 1"),
        (build_suricata_dns_line("dns", "response"), "192.0.2.2 1"),
        (build_suricata_line("alert", r#""direction":"to_server","tls":{"sni":"a.com"}"#), "192.0.2.1 1"),
        (build_suricata_line("alert", r#""direction":"to_client","tls":{"sni":"a.com"}"#), "192.0.2.2 1"),
    ] {
        assert_eq!(count_clients(&job(), &line), expected, "{line}");
    }
}

#[test]
fn an_assigned_client_ignores_the_direction() {
    let mut job = job();
    job.roles.push("client=src_ip".to_owned());
    assert_eq!(count_clients(&job, &build_suricata_dns_line("dns", "response")), "192.0.2.1 1");
}

#[test]
fn dnsmasq_queries_count_in_every_logging_mode() {
    for tag in ["Oct 10 13:00:00 dnsmasq[1]: ", "dnsmasq[1]: ", "dnsmasq: "] {
        for extra in ["", "1 192.0.2.1/40001 ", "UDP 1 192.0.2.1/40001 "] {
            let messages = [
                "query[A] www.example.com from 192.0.2.1",
                "cached www.example.com is 192.0.2.9",
                "auth[A] www.example.com from 192.0.2.1",
            ];
            let log = messages.map(|message| format!("{tag}{extra}{message}\n")).concat();
            assert_eq!(run_count(&job(), &log).unwrap(), "example.com=2", "{log}");
        }
    }
}

#[test]
fn a_dnsmasq_name_may_contain_the_word_from() {
    let log = "query[A] a.com from 192.0.2.1\nquery[A] a from b.example.com from 192.0.2.1\n";
    assert_eq!(count_clients(&job(), log), "192.0.2.1 2");
}

#[test]
fn haproxy_does_not_count_only_http2_requests() {
    let http2_line = build_haproxy_line("GET https://a.com/ HTTP/2.0", "");
    assert_eq!(run_count(&job(), http2_line.repeat(3)).unwrap(), "a.com=3");
    for http2_count in [3, 300] {
        let error = run_count(&job(), http2_line.repeat(http2_count) + &build_haproxy_line("GET / HTTP/1.1", ""))
            .unwrap_err()
            .message;
        assert_contains!(error, "--field");
    }
}

#[test]
fn haproxy_httpslog_uses_the_url_or_else_the_sni() {
    let tls_fields = " 0/0000000000000000/0/0/0 www.a.com/TLSv1.3/TLS_AES_256_GCM_SHA384";
    let log = [
        build_haproxy_line("GET /?next=http://c.net/ HTTP/1.1", tls_fields).repeat(3),
        build_haproxy_line("GET https://b.org/ HTTP/2.0", tls_fields).repeat(2),
        build_haproxy_line("GET / HTTP/1.1", " custom"),
    ];
    assert_eq!(run_count(&job(), log.concat()).unwrap(), "a.com=3 b.org=2 missing=1");
}

#[test]
fn alb_lines_may_have_newer_trailing_fields() {
    let log = build_alb_line("0 0 0", r#" "b.org" "/b" "TransformSuccess" 192.0.2.5"#).repeat(2)
        + &build_alb_line("0 0 0", "");
    let mut job = job_on("transformed_host");
    job.strict = true;
    assert_eq!(run_count(&job, log).unwrap(), "b.org=2 missing=1");
}

#[test]
fn coredns_json_messages_are_not_records() {
    let log = concat!(
        r#"{"time":"2026-10-10T13:00:00Z","level":"INFO","msg":"CoreDNS-1.14"}"#,
        "\n",
        r#"{"plugin":"log","qname":"a.com.","request_size":30,"response_size":60,"duration_seconds":0.002}"#,
    );
    assert_eq!(compute_total(&job(), log, "records,bytes").unwrap(), "1 60");
}

#[test]
fn a_quote_in_an_s3_user_agent_does_not_shift_the_host() {
    for user_agent in [r#"Alba 10" Build/L"#, r#""cli" x"#, "curl"] {
        let line = format!(
            "79a5 b [10/Oct/2026:13:55:36 +0000] 192.0.2.1 r ID REST.GET.OBJECT k \"GET /k HTTP/1.1\" 200 - 5 5 7 1 \
             \"-\" \"{user_agent}\" - id SigV4 ECDHE AuthHeader a.com TLSv1.2 - -\n"
        );
        assert_eq!(run_count(&job(), line).unwrap(), "a.com=1", "{user_agent}");
    }
}

#[test]
fn only_requests_count_in_merged_zeek_logs() {
    let build_line =
        |members: &str| format!(r#"{{"ts":1791640536.1,"uid":"C1","id.orig_h":"192.0.2.1",{members}}}"#) + "\n";
    let connection = build_line(r#""proto":"tcp""#);
    let request = build_line(r#""host":"a.com","request_body_len":0"#);
    let request_without_host = build_line(r#""request_body_len":0"#);
    assert_eq!(
        run_count(&job(), request.repeat(2) + &connection + &request_without_host).unwrap(),
        "a.com=2 missing=1"
    );
    assert_eq!(run_count(&job_on("client"), connection).unwrap(), "192.0.2.1=1");
    let tables = "#fields\tts\ttrans_id\tquery\n1\t7\ta.com\n#fields\tts\tproto\n1\tudp\n";
    assert_eq!(run_count(&job(), tables).unwrap(), "a.com=1");
}

#[test]
fn cloudflare_firewall_events_count_once_for_each_request() {
    let log = [0, 1].map(|index| format!("{{\"ClientRequestHost\":\"a.com\",\"MatchIndex\":{index}}}\n")).concat();
    assert_eq!(run_count(&job(), log).unwrap(), "a.com=1");
}

#[test]
fn tls_passthrough_in_istio_uses_the_sni() {
    for line in [
        r#"[2026-10-10T13:55:36Z] "- - -" 0 - - - "-" 1 5 2 - "-" "-" "-" "-" "10.0.0.2:443" out - - 192.0.2.1:5 a.com -"#,
        r#"{"authority":null,"requested_server_name":"a.com","response_flags":"-","upstream_host":"10.0.0.2:443"}"#,
    ] {
        assert_eq!(run_count(&job(), line).unwrap(), "a.com=1", "{line}");
    }
}

#[test]
fn json_formats_find_the_client_under_alternative_keys() {
    for line in [
        r#"{"resource_id":"r","query_timestamp":"2026-10-10T13:55:36Z","query_name":"a.com.","srcaddr":"192.0.2.1"}"#,
        r#"{"ecs":{"version":"8.0"},"client":{"address":"192.0.2.1"},"url":{"domain":"a.com"}}"#,
    ] {
        assert_eq!(count_clients(&job(), line), "192.0.2.1 1", "{line}");
    }
}

#[test]
fn an_assigned_column_name_is_literal() {
    for name in ["address if known", "address - IPv4", "this else that"] {
        let mut job = job();
        job.roles.push(format!("client={name}"));
        assert_eq!(count_clients(&job, &format!("host,{name}\na.com,192.0.2.1\n")), "192.0.2.1 1", "{name}");
    }
}
