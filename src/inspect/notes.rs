//! Human-readable notes on a resolution.

use super::Explanation;
use crate::{
    host::HostKind,
    list::{Problem, RuleType, Section},
};

/// Each covers the names below it too.
const SPECIAL_USES: [(&[&str], &str); 8] = [
    (&["example", "example.com", "example.net", "example.org"], "documentation (RFC 6761)"),
    (&["test", "invalid"], "testing (RFC 6761)"),
    (&["localhost"], "the local machine (RFC 6761)"),
    (&["local"], "multicast DNS (RFC 6762)"),
    (&["onion"], "Tor services (RFC 7686)"),
    (&["home.arpa", "internal"], "private networks"),
    (&["alt"], "naming systems other than DNS (RFC 9476)"),
    (&["in-addr.arpa", "ip6.arpa"], "reverse lookups of addresses"),
];

pub(super) fn is_within(name: &str, domain: &str) -> bool {
    let starts_label = |start: usize| start == 0 || name.as_bytes()[start - 1] == b'.';
    name.len().checked_sub(domain.len()).is_some_and(starts_label) && name.ends_with(domain)
}

impl Explanation<'_> {
    /// Remarks on the suffix and the name, or the exact problem of an invalid one.
    pub fn notes(&self) -> Vec<String> {
        let resolution = self.resolution;
        let kind = match resolution.host_kind() {
            HostKind::Domain => None,
            HostKind::Suffix => Some("the name is itself a public suffix, so it has no registrable domain"),
            HostKind::Ip => Some("an IP address, which has no suffix"),
            HostKind::App => Some("an app or a browser extension, not a host"),
            HostKind::Missing => Some("there is no host in this value"),
            HostKind::Invalid => return Vec::from_iter(resolution.problem().map(|problem| self.describe(problem))),
        };
        let section = resolution.section().and_then(|section| match section {
            Section::Icann => None,
            Section::Private => Some("private suffix: submitted by a domain's operator, not by a registry"),
            Section::Extra => Some("the suffix comes from the extra rules"),
            Section::Unlisted => Some("unlisted suffix: no rule matches, so the last label stands in"),
        });
        let rule_type = resolution.rule_type().and_then(|rule_type| match rule_type {
            RuleType::Wildcard => Some("wildcard rule: any label in that place is part of the suffix"),
            RuleType::Exception => Some("exception rule: a wildcard would otherwise make this domain a suffix"),
            _ => None,
        });
        let mixed = (resolution.mixed_script() == Some(true)).then_some("mixed scripts within a label");
        let lookalike =
            (resolution.lookalike() == Some(true)).then_some("lookalike: an international label imitates ASCII");
        let is_special = |(domains, _): &&(&[&str], &str)| {
            resolution.ascii_host().is_some_and(|name| domains.iter().any(|domain| is_within(name, domain)))
        };
        let special =
            SPECIAL_USES.iter().find(is_special).map(|(_, purpose)| format!("special-use name, for {purpose}"));
        [kind, section, rule_type, mixed, lookalike].into_iter().flatten().map(str::to_owned).chain(special).collect()
    }

    fn describe(&self, problem: Problem) -> String {
        let is_invalid =
            |letter: &char| letter.is_ascii() && !letter.is_ascii_alphanumeric() && !".-_".contains(*letter);
        let invalid_character =
            self.typed_name().and_then(|name| name.strip_prefix("*.").unwrap_or(&name).chars().find(is_invalid));
        match invalid_character.filter(|_| problem == Problem::Character) {
            Some(letter) => format!("invalid: it has the character {letter:?}, which no host name has"),
            None if self.typed_name().is_some_and(|name| name.is_empty()) => "invalid: its host is empty".to_owned(),
            None => format!("invalid: {problem}"),
        }
    }
}
