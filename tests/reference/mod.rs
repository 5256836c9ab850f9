//! The list's formal algorithm, implemented directly, for the tests and the fuzzers to compare with.

use std::collections::HashMap;

use sitefold::Sections;

pub const LIST: &str = include_str!("../../data/public_suffix_list.dat");

/// Each rule in ASCII, and whether it is private.
pub fn rules() -> HashMap<String, bool> {
    let (icann, private) = LIST.split_once("===BEGIN PRIVATE DOMAINS===").unwrap();
    let ascii = |label: &str| match label.is_ascii() {
        true => label.to_owned(),
        false => format!("xn--{}", idna::punycode::encode_str(label).unwrap()),
    };
    let section = |text: &'static str, is_private| {
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
        lines.map(move |rule| (rule.split('.').map(ascii).collect::<Vec<_>>().join("."), is_private))
    };
    section(private, true).chain(section(icann, false)).collect()
}

/// The formal algorithm. Returns the prevailing rule, the public suffix and the registrable domain.
pub fn reference_lookup(
    rules: &HashMap<String, bool>,
    host: &str,
    sections: Sections,
) -> (String, String, Option<String>) {
    let labels: Vec<&str> = host.split('.').collect();
    let last = |count: usize| labels[labels.len() - count..].join(".");
    let applies = |rule: &String| rules.get(rule).is_some_and(|&private| !private || sections == Sections::All);
    let exception = (1..=labels.len()).map(|count| (format!("!{}", last(count)), count - 1)).find(|it| applies(&it.0));
    let mut longest_first =
        (1..=labels.len()).rev().flat_map(|count| [(last(count), count), (format!("*.{}", last(count - 1)), count)]);
    let (rule, count) = exception.or_else(|| longest_first.find(|it| applies(&it.0))).unwrap_or(("*".into(), 1));
    (rule, last(count), (count < labels.len()).then(|| last(count + 1)))
}
