use super::*;

const PREFIXES: &[&str] = &[
    "Oct 10 13:00:00 edge 3f9c2a71b0de[812]: ",
    "Oct 10 13:00:00 edge 3f9c2a71b0de: ",
    "Oct 10 13:00:00 edge 3f9c2a71b0de/nginx:1.29[812]: ",
    "Oct 10 13:00:00 edge .nginx-wrapped[812]: ",
    "2026-10-10T13:00:00.123456+00:00 edge.example.net 3f9c2a71b0de[812]: ",
    "<6>",
    "<134>nginx: ",
    "<6>2026-10-10T13:00:00.123456+00:00 ",
    "<134>Oct 10 13:00:00 edge.example.net ",
    r#"<134>1 2026-10-10T13:00:00Z edge nginx 7 - [a@32473 x="1"][b@32473 y="\] z"] "#,
    r#"<134>1 2026-10-10T13:00:00Z edge nginx 7 - [custom path="c:\\" note="a] b"] "#,
    "<134>1 2026-10-10T13:00:00Z edge nginx 7 - [meta] ",
    "<134>1 2026-10-10T13:00:00Z edge nginx 7 - [origin][timeQuality] ",
    "web.1.k3j2h1g0f9e8@node-1    | ",
    "2026-10-10T13:00:00.123456789Z stack_web.1.k3j2h1g0f9e8@node-1.example.net    | ",
];

#[test]
fn a_prefix_is_not_the_site() {
    for prefix in PREFIXES {
        assert_eq!(
            run_count(&job(), format!("{prefix}{}", combined("https://a.com/", "curl"))).unwrap(),
            "a.com=1",
            "{prefix}"
        );
    }
}

#[test]
fn a_prefix_is_not_part_of_the_client() {
    for prefix in PREFIXES {
        let nginx_line = format!("{prefix}{}", combined("https://a.com/", "curl"));
        assert_eq!(count_clients(&job(), &nginx_line), "192.0.2.1 1", "{prefix}");
        let haproxy_line = format!("{prefix}{}", build_haproxy_line("GET / HTTP/1.1", ""));
        assert_eq!(count_clients(&job_on("client"), &haproxy_line), "203.0.113.7 1", "{prefix}");
    }
}

#[test]
fn a_bracketed_message_is_not_structured_data() {
    for message in [
        r#"[INFO] 192.0.2.1:5 - 1 "A IN a.com. udp 41 false 4096" NOERROR qr 68 0.1s"#,
        r#"[2026-10-10T13:55:36Z] "GET / HTTP/1.1" 200 - 0 5 1 1 "-" "curl" "id" "a.com" "-""#,
    ] {
        assert_eq!(
            run_count(&job(), format!("<190>1 2026-10-10T13:00:00Z host app web.1 - {message}\n")).unwrap(),
            "a.com=1"
        );
    }
}

#[test]
fn an_ipv6_client_is_not_a_tag() {
    let line = combined("https://a.com/", "curl").replace("192.0.2.1", "2026-10-10T13:00:00Z fd00::");
    assert_eq!(count_clients(&job(), &line), "fd00:: 1");
}

#[test]
fn the_most_complete_timestamp_wins() {
    for (prefixes, expected) in [
        ("Oct 10 13:00:09 ns1 named[1]: 10-Oct-2019 13:00:00.5", "2019-10-10T13:00:00.5Z"),
        ("Oct 10 15:00:09 ns1 named[1]: 2019-10-10T15:00:00+02:00", "2019-10-10T13:00:00Z"),
        ("2019-10-10T13:00:09Z ns1 named[1]: 2019-10-10T15:00:00+02:00", "2019-10-10T13:00:00Z"),
        ("2019-10-10T15:00:00+02:00 ns1 named[1]: 10-Oct-2019 15:00:00.5", "2019-10-10T13:00:00Z"),
    ] {
        let line = format!("{prefixes} client 192.0.2.1#5: query: a.com IN A + (192.0.2.53)\n");
        assert_eq!(compute_total(&job(), &line, "first_seen").unwrap(), expected, "{prefixes}");
    }
}
