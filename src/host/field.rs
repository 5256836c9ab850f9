//! The parts of a resolution by name, for callers that choose them at run time.

use std::{borrow::Cow, str::FromStr};

use super::Resolution;
use crate::{
    bytes::{PADDING, Padded},
    text::push_json_string,
};

/// A field that can be added to a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the `Resolution` method of the same name")]
pub enum Field {
    HostKind,
    RegistrableDomain,
    Site,
    IcannDomain,
    PublicSuffix,
    Subdomain,
    AsciiHost,
    UnicodeHost,
    Rule,
    RuleType,
    Section,
    ListVersion,
    MixedScript,
    Lookalike,
}

/// A name that is not a [`Field`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no field {0:?}; the fields are {names}", names = Field::NAMED.map(|(_, name)| name).join(", "))]
pub struct UnknownField(String);

impl Field {
    /// In the order of the variants.
    const NAMED: [(Self, &'static str); 14] = [
        (Self::HostKind, "host_kind"),
        (Self::RegistrableDomain, "registrable_domain"),
        (Self::Site, "site"),
        (Self::IcannDomain, "icann_domain"),
        (Self::PublicSuffix, "public_suffix"),
        (Self::Subdomain, "subdomain"),
        (Self::AsciiHost, "ascii_host"),
        (Self::UnicodeHost, "unicode_host"),
        (Self::Rule, "rule"),
        (Self::RuleType, "rule_type"),
        (Self::Section, "section"),
        (Self::ListVersion, "list_version"),
        (Self::MixedScript, "mixed_script"),
        (Self::Lookalike, "lookalike"),
    ];

    /// Every field.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::NAMED.into_iter().map(|(field, _)| field)
    }

    /// Whether its values are `true` and `false`.
    pub fn is_flag(self) -> bool {
        matches!(self, Self::MixedScript | Self::Lookalike)
    }

    /// The field's name in output.
    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].1
    }
}

impl FromStr for Field {
    type Err = UnknownField;

    fn from_str(name: &str) -> Result<Self, UnknownField> {
        Self::all().find(|field| field.name() == name).ok_or_else(|| UnknownField(name.to_owned()))
    }
}

/// Each kind's name in eight bytes, and then padding.
static KIND_NAMES: [u8; 48 + PADDING] = {
    let mut names = [0; _];
    *names.first_chunk_mut().unwrap() = *b"domain  suffix  ip      app     missing invalid ";
    names
};

impl<'a> Resolution<'a> {
    /// The value of a field, or `None` for null.
    #[inline(always)]
    pub fn get(&self, field: Field) -> Option<Cow<'a, str>> {
        let text = match field {
            Field::HostKind => self.host_kind().name(),
            Field::RegistrableDomain => self.registrable_domain()?,
            Field::Site => self.site()?,
            Field::IcannDomain => self.icann_domain()?,
            Field::PublicSuffix => self.public_suffix()?,
            Field::Subdomain => self.subdomain()?,
            Field::AsciiHost => self.ascii_host()?,
            Field::UnicodeHost => return self.unicode_host(),
            Field::Rule => match self.rule_parts()? {
                ["", whole] | [whole, ""] => whole,
                parts => return Some(parts.concat().into()),
            },
            Field::RuleType => self.rule_type()?.name(),
            Field::Section => self.section()?.name(),
            Field::ListVersion => self.list_version(),
            Field::MixedScript => ["false", "true"][usize::from(self.mixed_script()?)],
            Field::Lookalike => ["false", "true"][usize::from(self.lookalike()?)],
        };
        Some(text.into())
    }

    /// Appends the value of `field` to `out`, unless it is null. The common fields use a fixed-length copy.
    #[inline(always)]
    pub(crate) fn push(&self, field: Field, out: &mut Vec<u8>) -> Option<()> {
        let host_end =
            |text: &str| self.padded_host().slice(self.padded_host().len - text.len(), self.padded_host().len);
        match field {
            Field::RegistrableDomain => host_end(self.registrable_domain()?).push_to(out),
            Field::HostKind => {
                Padded::within(&KIND_NAMES, 8 * self.host_kind() as usize, self.host_kind().name().len()).push_to(out)
            }
            Field::Site => host_end(self.site()?).push_to(out),
            Field::PublicSuffix => host_end(self.public_suffix()?).push_to(out),
            _ => out.extend_from_slice(self.get(field)?.as_bytes()),
        }
        Some(())
    }

    /// Appends the value of a field as JSON. Only the backslashes of a query name need escaping.
    #[inline(always)]
    pub(crate) fn push_json(&self, field: Field, out: &mut Vec<u8>) {
        if self.has_escapes()
            && !field.is_flag()
            && let Some(text) = self.get(field)
        {
            return push_json_string(out, text.as_bytes());
        }
        let quote = (!field.is_flag()).then_some(b'"');
        let start = out.len();
        out.extend(quote);
        if self.push(field, out).is_some() {
            out.extend(quote);
        } else {
            out.truncate(start);
            out.extend_from_slice(b"null");
        }
    }
}
