//! DNS query names, which are not URLs; and null tokens in host fields.

use sitefold::{Field, Input, MergeOptions, Output, Resolver, SuffixList};

use crate::support::{build_count_options, build_enrich_options, enriched, job, job_on, run_count, run_rollup};

#[test]
fn a_query_name_resolves_from_the_right() {
    let long_name = format!("{}example.net", format!("{}.", "/".repeat(59)).repeat(4));
    let escaped_long_name = long_name.replace('/', r"\047");
    let mut resolver = Resolver::new(SuffixList::bundled());
    for (name, site, host) in [
        ("example.com/x.example.net", "example.net", r"example.com\047x.example.net"),
        ("/aG+s=.Example.NET.", "example.net", r"\047ag\043s\061.example.net"),
        (
            "https://a.com?b@c:80#%41.example.net",
            "example.net",
            r"https\058\047\047a.com\063b\064c\05880\035\03741.example.net",
        ),
        (r"a\.b\032c\\.example.net", "example.net", r"a\046b\032c\092.example.net"),
        (r"www.\069xample.net", "example.net", "www.example.net"),
        ("5.0/25.2.0.192.in-addr.arpa", "192.in-addr.arpa", r"5.0\04725.2.0.192.in-addr.arpa"),
        ("*.a+b.alice.github.io", "alice.github.io", r"a\043b.alice.github.io"),
        (r"a\xE9.example.net", "example.net", r"a\233.example.net"),
        ("ü.example.net", "example.net", r"\195\188.example.net"),
        ("a+b.Bücher.de", "xn--bcher-kva.de", r"a\043b.xn--bcher-kva.de"),
        ("192.0.2.1.", "192.0.2.1", "192.0.2.1"),
        (&long_name, "example.net", &escaped_long_name),
    ] {
        let result = resolver.resolve_query_name(name);
        assert_eq!(result.site(), Some(site), "{name}");
        assert_eq!(result.ascii_host(), Some(host), "{name}");
        assert_eq!(result.subdomain(), host.strip_suffix(site).unwrap().strip_suffix('.'), "{name}");
    }
    assert_eq!(resolver.resolve_query_name("a+b.alice.github.io").get(Field::IcannDomain).unwrap(), "github.io");
}

#[test]
fn a_query_name_needs_a_valid_registrable_domain() {
    let mut resolver = Resolver::new(SuffixList::bundled());
    let long_label = format!("{}.example.net", "+".repeat(64));
    for name in [
        "example.com/x",
        "example.com:53",
        r"example\.com",
        r"www\.example.com",
        "a+b.com",
        "x.a+b.kobe.jp",
        "a+b..example.net",
        "a+b.1.2.3.4",
        "a+b",
        "<name unprintable>",
        &long_label,
    ] {
        assert_eq!(resolver.resolve_query_name(name).host_kind().name(), "invalid", "{name}");
    }
}

#[test]
fn every_dns_format_reads_query_names() {
    for line in [
        "Oct 10 13:00:00 dnsmasq[1]: query[TXT] NAME from 192.0.2.1",
        "[1791637200] unbound[7:0] info: 192.0.2.1 NAME. TXT IN",
        "[1791637200] unbound[7:0] reply: 192.0.2.1 NAME. TXT IN NOERROR 0.000100 0 60",
        "10-Oct-2026 13:00:00.000 client @0x7f 192.0.2.1#4000 (NAME): query: NAME IN TXT + (192.0.2.53)",
        r#"[INFO] 192.0.2.1:4000 - 7 "TXT IN NAME. udp 30 false 512" NOERROR qr,rd 60 0.0001s"#,
        "1.0 2026-10-10T13:00:00.000Z Z0 NAME TXT NOERROR UDP LHR1 192.0.2.1 -",
        "#separator \\x09\n#fields\tts\tuid\tquery\n1791637200.0\tC1\tNAME",
        r#"{"ts":1791637200.0,"uid":"C1","id.orig_h":"192.0.2.1","query":"NAME"}"#,
        r#"{"QueryName":"NAME"}"#,
        r#"{"jsonPayload":{"queryName":"NAME."}}"#,
        r#"{"query_name":"NAME.","vpc_id":"v"}"#,
        r#"{"@timestamp":"2026-10-10T13:00:00Z","dns":{"question":{"name":"NAME"}}}"#,
        r#"{"flow_id":1,"event_type":"dns","dns":{"type":"query","rrname":"NAME"}}"#,
        r#"{"flow_id":1,"event_type":"dns","dns":{"type":"request","queries":[{"rrname":"NAME"}]}}"#,
        r#"{"qname":"NAME"}"#,
        "domain,query_type\nNAME,TXT",
    ] {
        for name in ["example.com/x.example.net", "aGk+/=.example.net"] {
            assert_eq!(run_count(&job(), line.replace("NAME", name)).unwrap(), "example.net=1", "{line}");
        }
    }
}

#[test]
fn an_escaped_dot_does_not_end_a_label() {
    let bind = r"client @0x7f 192.0.2.1#4000 (x): query: \032a\.example.net IN A + (192.0.2.53)";
    assert_eq!(run_count(&job(), bind).unwrap(), "invalid=1");
    let coredns = r#"[INFO] 192.0.2.1:4000 - 7 "TXT IN a\ b\".example.net. udp 30 false 512" NOERROR qr,rd 60 0.0001s"#;
    assert_eq!(run_rollup(&job(), coredns, &build_count_options("subdomain", "records")).unwrap(), r"a\032b\034 1");
    let route53 = r"1.0 2026-10-10T13:00:00.000Z Z0 a\056b\057.example.net TXT NOERROR UDP LHR1 192.0.2.1 -";
    assert_eq!(run_rollup(&job(), route53, &build_count_options("subdomain", "records")).unwrap(), r"a\046b\047 1");
}

#[test]
fn the_cache_keeps_query_names_and_urls_apart() {
    let build_record = |event: &str, member: &str| format!("{{\"flow_id\":1,\"event_type\":\"{event}\",{member}}}\n");
    let query = build_record("dns", r#""dns":{"type":"query","rrname":"example.com/x.example.net"}"#);
    let request = build_record("http", r#""http":{"hostname":"example.com/x.example.net"}"#);
    // The bytes of the query name's cache key.
    let forged = build_record("http", r#""http":{"hostname":"\xFFexample.com/x.example.net"}"#);
    let log = [query, request, forged].concat().repeat(500);
    let mut job = job();
    job.block_size = 4096;
    assert_eq!(run_count(&job, &log).unwrap(), "invalid=500 example.com=500 example.net=500");
    let expected = "- invalid 500 0 | example.com domain 500 1 | example.net domain 500 1";
    assert_eq!(run_rollup(&job, &log, &build_count_options("site", "records,hosts")).unwrap(), expected);
    job.filter.sites = vec!["example.net".to_owned()];
    assert_eq!(enriched(&job, &log, &build_enrich_options("site")).matches(r#""site":"example.net""#).count(), 500);
}

#[test]
fn escapes_stay_valid_in_json_and_in_a_saved_rollup() {
    let log = "{\"qname\":\"a\\\"b.example.net\"}\n";
    let record: serde_json::Value =
        serde_json::from_str(&enriched(&job(), log, &build_enrich_options("ascii_host"))).unwrap();
    assert_eq!(record["ascii_host"], r"a\034b.example.net");

    let directory = tempfile::tempdir().unwrap();
    let mut options = build_count_options("subdomain", "hosts");
    options.rows.save = Some(directory.path().join("state"));
    run_rollup(&job(), log, &options).unwrap();
    let mut output = Vec::new();
    job().merge(vec![Input::path(directory.path())], Output::Writer(&mut output), &MergeOptions::default()).unwrap();
    assert_eq!(output, b"subdomain\thosts\na\\034b\t1\n");
}

#[test]
fn null_tokens_mean_the_same_for_every_role() {
    for token in ["NULL", "null", "None", "NA", "N/A", "#N/A", "NaN", r"\N"] {
        let log =
            format!("n,host,referer,client,status,bytes,country\n1,a.com,,,,,\n2{}\n", format!(",{token}").repeat(6));
        let options = build_count_options("site,referer_site,client,status,country", "bytes,clients");
        let expected = format!("- missing - - - {token} - 0 | a.com domain - - - - - 0");
        assert_eq!(run_rollup(&job(), &log, &options).unwrap(), expected);
        assert_eq!(run_count(&job_on("referer"), &log).unwrap(), "missing=2");
    }
    assert_eq!(run_count(&job(), "a.com\nNA\n").unwrap(), "a.com=1 na=1");
}

#[test]
fn clients_never_exceed_records() {
    let build_record = |index: u32| format!("s{}.com,{}\n", index % 8, std::net::Ipv4Addr::from(index));
    let log = format!("host,client\n{}", (0..40_000).map(build_record).collect::<String>());
    let table = run_rollup(&job(), log, &build_count_options("site", "clients")).unwrap();
    let counts = table.split(" | ").map(|row| row.rsplit(' ').next().unwrap().parse::<u32>().unwrap());
    assert_eq!(counts.max(), Some(5000));
}
