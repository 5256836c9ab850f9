//! Explains a resolution, and applies site boundaries to cookies and certificates.

mod boundary;
mod notes;
mod views;

use std::borrow::Cow;

pub use boundary::{CookieVerdict, NotAHost};

use crate::{
    host::{HostKind, Resolution, Resolver, typed_name},
    list::{Rule, RuleType, Sections},
};

/// A resolution with its reasons. It describes a name's structure, not whether it is registered, owned or safe.
///
/// ```
/// use sitefold::{Resolver, SuffixList};
///
/// let mut resolver = Resolver::new(SuffixList::bundled());
/// let rules = resolver.explain("www.city.kobe.jp").matched_rules();
/// assert!(rules.iter().map(ToString::to_string).eq(["jp", "*.kobe.jp", "!city.kobe.jp"]));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Explanation<'a> {
    value: &'a [u8],
    resolution: Resolution<'a>,
    sections: Sections,
}

impl Resolver<'_> {
    /// Resolves `value`, and keeps what is needed to explain the result.
    pub fn explain<'a>(&'a mut self, value: &'a (impl AsRef<[u8]> + ?Sized)) -> Explanation<'a> {
        Explanation { value: value.as_ref(), sections: self.sections, resolution: self.resolve(value) }
    }
}

impl<'a> Explanation<'a> {
    /// The resolution that is explained.
    pub fn resolution(&self) -> Resolution<'a> {
        self.resolution
    }

    /// The host as it was parsed: in Unicode if it was typed so, and with its trailing dot.
    pub fn host(&self) -> Option<String> {
        self.parsed_host().map(Cow::into_owned)
    }

    fn parsed_host(&self) -> Option<Cow<'a, str>> {
        if let Some(normal) = self.resolution.ascii_host().filter(|host| host.as_bytes() == self.value) {
            return Some(normal.into());
        }
        let typed = self.typed_name();
        if self.resolution.host_kind() == HostKind::Invalid {
            return typed;
        }
        let has_dot = self.resolution.public_suffix().is_some()
            && typed.is_some_and(|name| name.ends_with(['.', '。', '．', '｡']));
        Some(self.as_typed(self.resolution.ascii_host()?) + if has_dot { "." } else { "" })
    }

    /// A name's labels in ASCII, ending with its top-level domain.
    pub fn labels(&self) -> Vec<&'a str> {
        self.resolution
            .public_suffix()
            .and(self.resolution.ascii_host())
            .map_or(Vec::new(), |name| name.split('.').collect())
    }

    /// Every listed rule that matches, shortest first. If there is none, the default rule applies.
    pub fn matched_rules(&self) -> Vec<Rule> {
        self.resolution.matching_rules(self.sections)
    }

    /// Why the prevailing rule won.
    pub fn reason(&self) -> Option<&'static str> {
        Some(match self.resolution.rule_type()? {
            RuleType::Default => "no rule matches, so the default rule makes the last label the suffix",
            RuleType::Exception => "an exception rule wins over all others",
            _ => "of the rules that match, it has the most labels",
        })
    }

    fn typed_name(&self) -> Option<Cow<'a, str>> {
        typed_name(self.value).map(|name| percent_encoding::percent_decode(name).decode_utf8_lossy())
    }

    fn is_typed_in_unicode(&self) -> bool {
        self.typed_name().is_some_and(|name| !name.is_ascii())
    }

    fn as_typed<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if name.contains("xn--") && self.is_typed_in_unicode() { crate::host::to_unicode(name) } else { name.into() }
    }
}
