//! Any list that parses answers as the formal algorithm does on its rules.

#![no_main]

use std::collections::HashMap;

use sitefold::{Resolver, RuleType, Section, Sections, SuffixList};
use sitefold_fuzz::reference;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (text, extra) = text.split_once('|').unwrap_or((text, ""));
    let Ok(list) = SuffixList::parse(text).and_then(|list| list.with_extra_rules(extra)) else { return };
    let rules = list.rules(Sections::All);
    let rule_table: HashMap<String, bool> =
        rules.iter().map(|rule| (rule.to_string(), rule.section == Section::Private)).collect();
    assert!(rules.iter().all(|rule| rule.rule_type != RuleType::Default));
    for sections in [Sections::All, Sections::IcannOnly] {
        let mut resolver = Resolver::new(&list).sections(sections);
        for host in rules.iter().flat_map(|rule| ["", "a.", "b.a."].map(|prefix| format!("{prefix}{}", rule.name))) {
            let result = resolver.resolve(&host);
            if let Some(suffix) = result.public_suffix() {
                let (_, expected_suffix, domain) = reference::reference_lookup(&rule_table, &host, sections);
                assert_eq!(suffix, &*expected_suffix, "{host}");
                assert_eq!(result.registrable_domain(), domain.as_deref(), "{host}");
            }
        }
    }
});
