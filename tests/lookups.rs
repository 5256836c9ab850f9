//! Values and the list: the trie against a reference implementation, and each step from a value to a site.

#[macro_use]
mod assertions;

mod reference;

use reference::{LIST, reference_lookup, rules};
use sitefold::{Field, HostKind, ListError, Problem, Resolver, Sections, SuffixList, VectorWidth};

const WIDTHS: [VectorWidth; 3] = [VectorWidth::Widest, VectorWidth::Bits256, VectorWidth::Bits128];

#[test]
fn trie_agrees_with_the_formal_algorithm_around_every_rule() {
    let rules = rules();
    let parsed = SuffixList::parse(LIST).unwrap();
    assert!(rules.len() > 9000, "{:?}", rules.len());
    let long = format!("{}.", "l".repeat(63));
    for sections in [Sections::All, Sections::IcannOnly] {
        let bundled = WIDTHS.map(|width| Resolver::new(SuffixList::bundled()).vector_width(width));
        let mut resolvers: Vec<_> = bundled.into_iter().chain([Resolver::new(&parsed)]).collect();
        resolvers.iter_mut().for_each(|resolver| *resolver = resolver.clone().sections(sections));
        for rule in rules.keys() {
            let name = rule.trim_start_matches(['!', '*', '.']);
            let (first, parent) = name.split_once('.').unwrap_or((name, "com"));
            let near_misses = [format!("{first}x.{parent}"), format!("{}q.{parent}", &first[..first.len() - 1])];
            let below = ["", "a.", "b.a.", "c.b.a.", "x", &long].map(|prefix| format!("{prefix}{name}"));
            for host in below.iter().chain(&near_misses) {
                let (rule, suffix, domain) = reference_lookup(&rules, host, sections);
                let icann_domain = reference_lookup(&rules, host, Sections::IcannOnly).2;
                for resolver in &mut resolvers {
                    let result = resolver.resolve(host);
                    assert_eq!(result.rule(), Some(rule.clone()), "{host} with {sections:?}");
                    assert_eq!(result.public_suffix(), Some(&*suffix), "{host} with {sections:?}");
                    assert_eq!(result.registrable_domain(), domain.as_deref(), "{host} with {sections:?}");
                    assert_eq!(result.icann_domain(), icann_domain.as_deref(), "{host} with {sections:?}");
                }
            }
        }
    }
}

#[test]
fn values_have_their_kind_and_site() {
    let cases = [
        (
            "missing",
            "",
            vec!["", " ", "-", "_", "*", "/path", "about:blank", "DATA:text/plain,a.com", "mailto:a@b.com"],
        ),
        ("app", "android-app://com.example.mail", vec!["android-app://com.Example.Mail/inbox"]),
        (
            "domain",
            "example.com",
            vec![
                "example.com",
                " WWW.Example.COM.\t",
                "example.com:8443",
                "example.com:",
                "//example.com/a",
                "*.example.com",
                "https://user:p@ss@a.example.com:1/x@y.org",
                "http:example.com",
                "HTTP:///example.com",
                "ftp://example.com?a.org",
                "https://example.com\\@other.org",
                "https://example.com#@other.org",
                "%65xample.com",
                "_dmarc.-a-.example.com",
                "ｅxample。com",
                "example.com/https://other.org/",
            ],
        ),
        ("domain", "xn--bcher-kva.de", vec!["Bücher.de", "b%C3%BCcher.de", "www.XN--BCHER-KVA.de"]),
        ("domain", "xn--fa-hia.de", vec!["faß.de"]),
        ("domain", "kobe.jp", vec!["kobe.jp"]),
        ("domain", "city.kobe.jp", vec!["www.city.kobe.jp"]),
        ("suffix", "ex.futurecms.at", vec!["ex.futurecms.at"]),
        ("suffix", "-", vec!["-:80", "http://-/"]),
        ("suffix", "localhost", vec!["localhost:80"]),
        (
            "ip",
            "192.0.2.7",
            vec!["192.0.2.7:80", "192.0.2.7.", "http://0xc0.0.519/", "http://3221225991", "１９２.0.2.7"],
        ),
        ("ip", "2001:db8::1", vec!["2001:DB8:0::1", "[2001:db8::1]:443", "https://[2001:db8::1%25eth0]/"]),
        (
            "invalid",
            "",
            vec![
                "a..com",
                ".com",
                "a.com..",
                "a b.com",
                "error:invalid-request",
                "app:/main.swf",
                "200",
                "0.003",
                "256.1.1.1",
                "a.1",
                "[::1",
                "[a.com]",
                "a\"b.com",
                "a＂b.com",
                "https://",
                "a.com\0",
                "android-app://a=b",
            ],
        ),
    ];
    for width in WIDTHS {
        let mut resolver = Resolver::new(SuffixList::bundled()).vector_width(width);
        for (kind, site, values) in &cases {
            let mut checked = 0;
            resolver.resolve_batch(values, |result| {
                assert_eq!(result.host_kind().name(), *kind, "{:?}", values[checked]);
                assert_eq!(result.site().unwrap_or(""), *site, "{:?}", values[checked]);
                checked += 1;
            });
            assert_eq!(checked, values.len());
        }
    }
}

#[test]
fn lengths_are_limited() {
    let mut resolver = Resolver::new(SuffixList::bundled());
    let label = |len: usize| format!("{}.com", "a".repeat(len));
    let name = |len: usize| format!("{}{}", "a.".repeat(120), "b".repeat(len - 240));
    assert_eq!(resolver.resolve(label(63)).host_kind(), HostKind::Domain);
    assert_eq!(resolver.resolve(label(64)).problem(), Some(Problem::LongLabel));
    assert_eq!(resolver.resolve(name(253) + ".").host_kind(), HostKind::Domain);
    assert_eq!(resolver.resolve(name(254)).problem(), Some(Problem::LongName));
    assert_eq!(resolver.resolve("ü.".repeat(100_000)).problem(), Some(Problem::LongName));
}

#[test]
fn every_field_of_a_resolution() {
    let mut resolver = Resolver::new(SuffixList::bundled());
    let mut fields = |value: &str| {
        let result = resolver.resolve(value);
        let shown = Field::all().filter(|&field| field != Field::ListVersion && !field.is_flag());
        shown.map(|field| result.get(field).unwrap_or("-".into())).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        fields("https://WWW.Bücher.co.uk:8443/x"),
        "domain xn--bcher-kva.co.uk xn--bcher-kva.co.uk xn--bcher-kva.co.uk co.uk www www.xn--bcher-kva.co.uk \
         www.bücher.co.uk co.uk listed icann"
    );
    assert_eq!(
        fields("github.io"),
        "suffix - github.io github.io github.io - github.io github.io github.io listed private"
    );
    assert_eq!(fields("a.b.ck"), "domain a.b.ck a.b.ck a.b.ck b.ck - a.b.ck a.b.ck *.ck wildcard icann");
    assert_eq!(fields("a.lan"), "domain a.lan a.lan a.lan lan - a.lan a.lan * default unlisted");
    assert_eq!(fields("192.0.2.7"), "ip - 192.0.2.7 - - - 192.0.2.7 192.0.2.7 - - -");
}

#[test]
fn a_list_is_whole_or_refused() {
    let error = |text: &str| SuffixList::parse(text).unwrap_err();
    assert_eq!(error("// nothing\n"), ListError::Empty);
    assert_eq!(error(&LIST[..LIST.find("\ncom\n").unwrap()]), ListError::CutShort);
    assert_eq!(error("example.com\nexample.org\n"), ListError::NoTopLevelRule);
    std::assert_matches!(error("com\n<html>\n"), ListError::Rule { line: 2, .. });
}

#[test]
fn a_list_without_a_version_is_named_by_its_rules() {
    let version = |text: &str| SuffixList::parse(text).unwrap().version().to_owned();
    assert_eq!(version("\u{feff}// VERSION: 7\r\ncom\r\n"), "7");
    assert_eq!(version("com\nco.uk\n"), version("// reordered\nCO.uk\ncom\n"));
    assert_ne!(version("com\nco.uk\n"), version("com\n*.co.uk\n"));
}

#[test]
fn rules_round_trip_in_list_notation() {
    let list = SuffixList::bundled();
    let text = LIST;
    let listed: Vec<&str> = text.lines().filter(|line| !line.is_empty() && !line.starts_with("//")).collect();
    let rules: std::collections::HashSet<String> = list.rules(Sections::All).iter().map(ToString::to_string).collect();
    assert_eq!(rules.len(), listed.len());
    for rule in listed.iter().filter(|rule| rule.is_ascii()) {
        assert!(rules.contains(*rule), "{rule}");
    }
    let mut resolver = Resolver::new(list);
    for rule in list.rules(Sections::All) {
        let host = format!("a.b.{}", rule.name);
        let result = resolver.explain(&host);
        let matched = result.matched_rules();
        assert_contains!(matched, &rule, "{rule}");
        assert!(matched.iter().any(|it| Some(it.to_string()) == result.resolution().rule()), "{rule}");
    }
}

/// A port sends a name down the general path.
#[test]
fn long_names_resolve_alike_with_and_without_a_port() {
    let mut rng = fastrand::Rng::with_seed(8);
    let mut resolver = Resolver::new(SuffixList::bundled());
    let mut general = resolver.clone();
    let mut valid = 0;
    for _ in 0..30_000 {
        let mut label = |_| {
            let len = [0, 1, 62, 63, 64, rng.usize(1..64), rng.usize(1..64), rng.usize(1..64)][rng.usize(..8)];
            ["a", "B", "_", "7", "z", "$"][rng.usize(..6).min(rng.usize(..6))].repeat(len)
        };
        let name = (0..5).map(&mut label).collect::<Vec<_>>()[rng.usize(..4)..].join(".");
        let result = resolver.resolve(&name);
        let expected = general.resolve(format!("{name}:80"));
        assert_eq!(result.ascii_host(), expected.ascii_host(), "{name}");
        assert_eq!(result.site(), expected.site(), "{name}");
        valid += usize::from(result.site().is_some() && name.len() >= 64);
    }
    assert!(valid > 3000, "{:?}", valid);
}
