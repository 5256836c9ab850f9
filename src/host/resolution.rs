//! The result of resolving a value.

use std::{borrow::Cow, fmt};

use idna::uts46::{AsciiDenyList, Hyphens, Uts46};

use crate::{
    bytes::Padded,
    list::{Match, Problem, Rule, RuleType, Section, Sections, SuffixList},
};

/// The category of a resolved value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HostKind {
    /// A name with a label to the left of its public suffix.
    Domain,
    /// A name that is itself a public suffix.
    Suffix,
    /// An IPv4 or IPv6 address.
    Ip,
    /// A mobile app or a browser extension.
    App,
    /// No host was given.
    Missing,
    /// The value is not a host.
    Invalid,
}

impl HostKind {
    /// The value of the `host_kind` field.
    pub fn name(self) -> &'static str {
        ["domain", "suffix", "ip", "app", "missing", "invalid"][self as usize]
    }
}

/// A resolution without its text, small enough to pass in a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct PackedResolution {
    kind: HostKind,
    /// The length of the normalized host; 0 if there is none.
    pub(super) len: u8,
    rule_match: Match,
    problem: Option<Problem>,
}

impl PackedResolution {
    #[inline(always)]
    pub(super) fn name(len: usize, rule_match: Match) -> Self {
        let kind = if rule_match.suffix_start == 0 { HostKind::Suffix } else { HostKind::Domain };
        Self { kind, len: len as u8, rule_match, problem: None }
    }

    pub(super) fn unnamed(kind: HostKind, len: usize) -> Self {
        Self { kind, len: len as u8, rule_match: Match::NONE, problem: None }
    }

    pub(super) fn invalid(problem: Problem) -> Self {
        Self { problem: Some(problem), ..Self::unnamed(HostKind::Invalid, 0) }
    }
}

/// A host's site, suffix and rule. Names are lower-case ASCII, with international labels in punycode.
#[derive(Clone, Copy)]
pub struct Resolution<'a> {
    /// ASCII, and free of anything that JSON, CSV or a terminal would need escaped.
    text: Padded<'a>,
    /// The same, or a longer query name that ends in `text` and has `\DDD` escapes left of it.
    host: Padded<'a>,
    packed: PackedResolution,
    list: &'a SuffixList,
}

impl<'a> Resolution<'a> {
    #[inline(always)]
    pub(super) fn new(text: Padded<'a>, packed: PackedResolution, list: &'a SuffixList) -> Self {
        Self { text, host: text, packed, list }
    }

    /// `host` has to be ASCII, and to end in this resolution's name.
    pub(super) fn with_escaped_host(self, host: Padded<'a>) -> Self {
        Self { host, ..self }
    }

    /// The category of the value.
    #[inline]
    pub fn host_kind(&self) -> HostKind {
        self.packed.kind
    }

    /// The public suffix and one more label. `None` is an answer: the value has no such domain.
    #[inline]
    pub fn registrable_domain(&self) -> Option<&'a str> {
        (self.packed.kind == HostKind::Domain).then(|| self.from(self.packed.rule_match.domain_start))
    }

    /// The key to group by: the registrable domain, or else the suffix, address or app.
    #[inline]
    pub fn site(&self) -> Option<&'a str> {
        (self.text.len > 0).then(|| self.from(self.packed.rule_match.domain_start))
    }

    /// The registrable domain if the list's private section is ignored.
    pub fn icann_domain(&self) -> Option<&'a str> {
        match self.section()? {
            Section::Private => self.under(Sections::IcannOnly).registrable_domain(),
            _ => self.registrable_domain(),
        }
    }

    /// The part of the name under which others can register.
    #[inline]
    pub fn public_suffix(&self) -> Option<&'a str> {
        self.is_name().then(|| self.from(self.packed.rule_match.suffix_start))
    }

    /// The labels to the left of the registrable domain.
    #[inline]
    pub fn subdomain(&self) -> Option<&'a str> {
        let site_len = self.text.len - usize::from(self.packed.rule_match.domain_start);
        Some(as_ascii_str(&self.host.bytes()[..self.host.len.checked_sub(site_len + 1)?]))
    }

    /// The whole name or address, normalized.
    #[inline]
    pub fn ascii_host(&self) -> Option<&'a str> {
        (self.is_name() || self.packed.kind == HostKind::Ip).then(|| as_ascii_str(self.host.bytes()))
    }

    /// The host with its punycode decoded. A label that is not valid punycode stays as it is.
    pub fn unicode_host(&self) -> Option<Cow<'a, str>> {
        self.ascii_host().map(to_unicode)
    }

    /// The prevailing rule in the list's notation, in ASCII: `co.uk`, `*.kobe.jp`, `!city.kobe.jp` or `*`.
    pub fn rule(&self) -> Option<String> {
        self.rule_parts().map(|parts| parts.concat())
    }

    /// How the prevailing rule matches.
    pub fn rule_type(&self) -> Option<RuleType> {
        self.is_name().then(|| self.packed.rule_match.rule_type())
    }

    /// Where the prevailing rule comes from.
    pub fn section(&self) -> Option<Section> {
        self.is_name().then(|| self.packed.rule_match.section())
    }

    /// The version of the list that gave this result.
    pub fn list_version(&self) -> &'a str {
        self.list.version()
    }

    /// Why the value is invalid.
    pub fn problem(&self) -> Option<Problem> {
        self.packed.problem
    }

    /// Resolves the same host with `sections`.
    pub(crate) fn under(&self, sections: Sections) -> Self {
        if !self.is_name() {
            return *self;
        }
        Self { packed: PackedResolution::name(self.text.len, self.list.trie.find(self.text, sections)), ..*self }
    }

    pub(crate) fn matching_rules(&self, sections: Sections) -> Vec<Rule> {
        if self.is_name() { self.list.trie.matching_rules(self.text, sections) } else { Vec::new() }
    }

    /// The rule's marker and its name.
    pub(crate) fn rule_parts(&self) -> Option<[&'a str; 2]> {
        let rule_type = self.rule_type()?;
        let suffix = self.public_suffix()?;
        let name = match rule_type {
            RuleType::Listed => suffix,
            RuleType::Wildcard => suffix.split_once('.')?.1,
            RuleType::Exception => self.registrable_domain()?,
            RuleType::Default => "",
        };
        Some([rule_type.marker(), name])
    }

    /// The site, empty if there is none.
    #[cfg(feature = "pipeline")]
    #[inline(always)]
    pub(crate) fn padded_site(&self) -> Padded<'a> {
        self.text.slice(self.packed.rule_match.domain_start.into(), self.text.len)
    }

    #[inline(always)]
    pub(crate) fn padded_host(&self) -> Padded<'a> {
        self.host
    }

    /// Whether the host is a query name with `\DDD` escapes.
    #[inline(always)]
    pub(super) fn has_escapes(&self) -> bool {
        self.host.len != self.text.len
    }

    #[inline]
    fn is_name(&self) -> bool {
        matches!(self.packed.kind, HostKind::Domain | HostKind::Suffix)
    }

    #[inline]
    fn from(&self, start: u8) -> &'a str {
        as_ascii_str(&self.text.bytes()[start.into()..])
    }
}

/// For part of a resolution's host only.
#[inline]
fn as_ascii_str(text: &[u8]) -> &str {
    debug_assert!(text.is_ascii());
    #[allow(unsafe_code)]
    // SAFETY: only the resolver makes a resolution, from a host that it has checked or printed as ASCII.
    unsafe {
        str::from_utf8_unchecked(text)
    }
}

impl fmt::Debug for Resolution<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = as_ascii_str(self.host.bytes());
        formatter.debug_struct("Resolution").field("host", &host).field("shape", &self.packed).finish()
    }
}

/// Decodes label by label, since an ASCII host's `xn--` labels were never verified.
pub(crate) fn to_unicode(name: &str) -> Cow<'_, str> {
    if memchr::memchr(b'-', name.as_bytes()).is_none() || !name.contains("xn--") {
        return name.into();
    }
    let decode = |label| match Uts46::new().to_unicode(str::as_bytes(label), AsciiDenyList::URL, Hyphens::Allow) {
        (decoded, Ok(())) => decoded,
        _ => Cow::Borrowed(label),
    };
    name.split('.').map(decode).collect::<Vec<_>>().join(".").into()
}
