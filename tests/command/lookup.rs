//! `lookup`, and the site boundary checks.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::TestDirectory;

fn run_lookup(arguments: &str) -> Value {
    serde_json::from_str(&TestDirectory::with(&[]).output(&format!("lookup --to jsonl {arguments}"))).unwrap()
}

#[track_caller]
fn assert_has(arguments: &str, expected: Value) {
    let result = run_lookup(arguments);
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(&result[name], value, "{arguments}: {name}"));
}

#[test]
fn lookup_reports_the_matched_rules() {
    assert_has(
        "www.example.co.uk",
        json!({"public_suffix": "co.uk", "registrable_domain": "example.co.uk", "subdomain": "www", "section": "icann", "notes": []}),
    );
    assert_has(
        "shop.example.github.io",
        json!({"site": "example.github.io", "section": "private", "matched_rules": ["io", "github.io"]}),
    );
    assert_has("shop.example.github.io --icann-only", json!({"site": "github.io", "matched_rules": ["io"]}));
    assert_has(
        "www.city.kobe.jp",
        json!({"site": "city.kobe.jp", "rule": "!city.kobe.jp", "matched_rules": ["jp", "*.kobe.jp", "!city.kobe.jp"]}),
    );
    assert_has("kobe.jp", json!({"matched_rules": ["jp"]}));
    assert_has(
        "HTTP://Bücher.DE.:80/",
        json!({"host": "bücher.de.", "site": "xn--bcher-kva.de", "top_level_domain": "de"}),
    );
    assert_has("example.com..", json!({"host_kind": "invalid", "notes": ["invalid: it has an empty label"]}));
}

#[test]
fn notes_name_what_is_unusual() {
    let cases = [
        ("a.github.io", "private suffix"),
        ("a.b.ck", "wildcard rule"),
        ("www.ck", "exception rule"),
        ("a.lan", "unlisted suffix"),
        ("co.uk", "itself a public suffix"),
        ("[::1]", "IP address"),
        ("nas.home.arpa", "special-use"),
        ("a$b.com", "character '$'"),
        ("аpple.com", "mixed scripts"),
        ("xn--80ak6aa92e.com", "lookalike"),
    ];
    for (value, note) in cases {
        assert_contains!(run_lookup(value)["notes"].to_string(), note, "{value}");
    }
    assert_has("notexample.com", json!({"notes": []}));
}

#[test]
fn scripts_are_checked_per_label() {
    let cases = [
        ("аpple.com", true, true),
        ("xn--80ak6aa92e.com", false, true),
        ("примерβ.com", true, false),
        ("пример.com", false, false),
        ("пример-1.рф", false, false),
        ("сахар.рус", false, false),
        ("faß.de", false, false),
        ("cæsar.dk", false, false),
        ("お名前ドメイン.jp", false, false),
        ("jr東日本.jp", false, false),
        ("xn--zz.com", false, false),
    ];
    for (value, mixed_script, lookalike) in cases {
        assert_has(value, json!({"mixed_script": mixed_script, "lookalike": lookalike}));
    }
    let directory = TestDirectory::with(&[("log", "{\"host\":\"аpple.com\"}\n{\"host\":\"-\"}\n")]);
    assert_eq!(
        directory.output("enrich log --add mixed_script"),
        "{\"host\":\"аpple.com\",\"mixed_script\":true}\n{\"host\":\"-\",\"mixed_script\":null}\n"
    );
}

#[test]
fn standard_input_gives_the_same_in_every_format() {
    let values: Vec<String> = (0..30_000).map(|n| format!("www.site{n}.co.uk")).collect();
    let directory =
        TestDirectory::with(&[("many", &values.join("\r\n")), ("two", "\u{feff}a.com\n\n# note\n=1+\x1b.com")]);
    let piped = |name, format| {
        let output = directory
            .command(&format!("lookup --to {format}"))
            .stdin(File::open(directory.path(name)).unwrap())
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    for format in ["table", "detail", "json", "jsonl", "csv", "tsv"] {
        assert_eq!(piped("two", format), directory.output(&format!("lookup --to {format} a.com =1+\x1b.com")));
    }
    assert_not_contains!(piped("two", "table"), '\x1b');
    assert_contains!(piped("two", "csv"), "\n'=1+");
    let many: Vec<Value> = serde_json::from_str(&piped("many", "json")).unwrap();
    assert_eq!(Vec::from_iter(many.iter().map(|result| &result["value"])), Vec::from_iter(&values));
    assert_eq!(directory.output("lookup --to json"), "[\n]\n");
}

#[test]
fn checks_report_their_result_in_the_exit_status() {
    let cases = [
        ("same-site www.a.co.uk https://shop.A.co.uk:1/", 0),
        ("same-site a.github.io b.github.io", 1),
        ("same-site a.github.io b.github.io --icann-only", 0),
        ("same-site a.com a..com", 2),
        ("same-site - -", 2),
        ("cookie https://www.a.co.uk/ .A.co.uk", 0),
        ("cookie www.a.co.uk co.uk", 1),
        ("cookie a.github.io github.io", 1),
        ("cookie github.io github.io", 0),
        ("cookie nota.com a.com", 1),
        ("cookie a.com www.a.com", 1),
        ("cookie a.com a.com.", 1),
        ("cookie a.com a.com:80", 1),
        ("cookie a.com *.a.com", 1),
        ("cookie 192.0.2.1 192.0.2.1", 0),
        ("cookie 192.0.2.1 2.1", 1),
        ("cookie www.bücher.de xn--bcher-kva.de", 0),
        ("cookie www.bücher.de bücher.de", 1),
        ("cookie www.a.com ａ.com", 1),
        ("cookie www.a.com a.com\u{a0}", 1),
        ("cookie 192.0.2.1 0xc0.0.2.1", 1),
        ("cookie 192.0.2.1 192.0.2.01", 1),
        ("cookie 192.0.2.1. 192.0.2.1.", 1),
        ("cookie http://0xc0.0.2.1/ .192.0.2.1", 0),
        ("cookie http://[2001:db8::1]/ [2001:DB8::1]", 0),
        ("cookie http://[2001:db8::1]/ [2001:db8:0::1]", 1),
        ("cookie http://[2001:db8::1]/ [2001:db8::1]:80", 1),
        ("cookie http://[2001:db8::1]/ 2001:db8::1", 1),
        ("cookie a..com a.com", 2),
        ("wildcard *.co.uk", 0),
        ("wildcard *.kobe.jp", 0),
        ("wildcard *.a.kobe.jp", 0),
        ("wildcard *.github.io", 0),
        ("wildcard *.a.co.uk", 1),
        ("wildcard city.kobe.jp", 1),
        ("wildcard *.*.com", 2),
        ("wildcard 192.0.2.1", 2),
    ];
    for (arguments, status) in cases {
        let run = TestDirectory::with(&[]).run(arguments);
        assert_eq!(run.status, status, "{arguments}");
        assert_eq!(run.stdout.split(':').next(), Some(["yes", "no", ""][status as usize]), "{arguments}");
    }
}
