//! Same-site, cookie and wildcard certificate checks.

use std::fmt;

use super::notes::is_within;
use crate::host::{HostKind, Resolution, Resolver, typed_name};

/// A value that is not a valid host for a check.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{value:?} is not a host name: {cause}")]
pub struct NotAHost {
    value: String,
    cause: String,
}

impl NotAHost {
    fn new(value: &str, resolution: Resolution<'_>) -> Self {
        let cause =
            resolution.problem().map_or(format!("its kind is {}", resolution.host_kind().name()), |it| it.to_string());
        Self { value: value.to_owned(), cause }
    }
}

/// What RFC 6265bis does with a cookie's `Domain` attribute. It displays as the reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CookieVerdict {
    /// The cookie goes to the domain and to every name below it.
    Allowed,
    /// The same, though the domain is above the host's own site.
    AllowedAboveSite,
    /// The cookie goes only to this host: the domain is empty, or is the host and a public suffix or an address.
    HostOnly,
    /// Refused, since the domain is a public suffix.
    PublicSuffix,
    /// Refused, since the host is not within the domain.
    OtherDomain,
    /// Refused, since the domain is not a bare name.
    Malformed,
    /// Refused, since the domain has a character outside ASCII.
    NonAscii,
    /// Refused, since the host is an IP address and the domain is not the identical string.
    AddressMismatch,
}

impl CookieVerdict {
    /// Whether the cookie is stored.
    pub fn is_allowed(self) -> bool {
        matches!(self, Self::Allowed | Self::AllowedAboveSite | Self::HostOnly)
    }
}

impl fmt::Display for CookieVerdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Allowed => "the host is within the domain, which is not a public suffix",
            Self::AllowedAboveSite => {
                "RFC 6265 allows it, but the domain is above the host's own site, and browsers may refuse it"
            }
            Self::HostOnly => "but the cookie goes only to this host, not to names below it",
            Self::PublicSuffix => "the domain is a public suffix, so the cookie would reach unrelated sites",
            Self::OtherDomain => "the host is neither the domain nor a name below it",
            Self::Malformed => {
                "the domain is not a bare name: it is invalid, or has a scheme, a port, a path or a wildcard"
            }
            Self::NonAscii => "the domain has a non-ASCII character; write an internationalized name in its xn-- form",
            Self::AddressMismatch => "the host is an IP address, so the domain must be its canonical form exactly",
        })
    }
}

impl Resolver<'_> {
    /// The site of a host or a URL.
    pub fn site_of(&mut self, value: &str) -> Result<&str, NotAHost> {
        let resolution = self.resolve(value);
        resolution.site().ok_or_else(|| NotAHost::new(value, resolution))
    }

    /// Whether two hosts or URLs have the same site. Schemes and ports play no part.
    pub fn same_site(&mut self, first: &str, second: &str) -> Result<bool, NotAHost> {
        Ok(*self.site_of(first)?.to_owned() == *self.site_of(second)?)
    }

    /// Whether a host or a URL may set a cookie with this `Domain`, by the storage model of RFC 6265bis.
    ///
    /// ```
    /// # use sitefold::{CookieVerdict, Resolver, SuffixList};
    /// let mut resolver = Resolver::new(SuffixList::bundled());
    /// assert_eq!(resolver.cookie("www.example.co.uk", ".co.uk"), Ok(CookieVerdict::PublicSuffix));
    /// ```
    pub fn cookie(&mut self, host: &str, domain: &str) -> Result<CookieVerdict, NotAHost> {
        let resolution = self.resolve(host);
        let name = resolution.ascii_host().ok_or_else(|| NotAHost::new(host, resolution))?.to_owned();
        let site_len = resolution.site().map_or(0, str::len);
        let is_address = resolution.host_kind() == HostKind::Ip;
        if !domain.is_ascii() {
            return Ok(CookieVerdict::NonAscii);
        }
        let domain = domain.trim().strip_prefix('.').unwrap_or(domain.trim());
        if domain.is_empty() {
            return Ok(CookieVerdict::HostOnly);
        }
        if is_address {
            // Domain matching compares strings, so the domain is not parsed as an address.
            let is_bracketed = name.contains(':') && host.contains('[');
            let canonical = if is_bracketed { format!("[{name}]") } else { name };
            let is_identical = domain.eq_ignore_ascii_case(&canonical);
            return Ok(if is_identical { CookieVerdict::HostOnly } else { CookieVerdict::AddressMismatch });
        }
        let target = self.resolve(domain);
        let is_bare = typed_name(domain.as_bytes()).is_none_or(|name| name.len() == domain.len())
            && !domain.contains(['*', '/', '%']);
        let Some(target_name) = target.ascii_host().filter(|_| is_bare) else { return Ok(CookieVerdict::Malformed) };
        // To a browser, a name with a trailing dot is another name.
        let dots_agree = typed_name(host.as_bytes()).is_some_and(|name| name.ends_with(b".")) == domain.ends_with('.');
        Ok(match target.host_kind() {
            HostKind::Suffix if dots_agree && target_name == name => CookieVerdict::HostOnly,
            HostKind::Suffix => CookieVerdict::PublicSuffix,
            _ if !dots_agree || !is_within(&name, target_name) => CookieVerdict::OtherDomain,
            _ if target_name.len() < site_len => CookieVerdict::AllowedAboveSite,
            _ => CookieVerdict::Allowed,
        })
    }

    /// Whether a certificate name such as `*.co.uk` covers separate sites. The `*.` may be left out.
    pub fn wildcard_spans_suffix(&mut self, name: &str) -> Result<bool, NotAHost> {
        let resolution = self.resolve(name);
        let base =
            resolution.public_suffix().and(resolution.ascii_host()).ok_or_else(|| NotAHost::new(name, resolution))?;
        // `_` represents any label, since no rule has it.
        let covered = format!("_.{base}");
        Ok(self.resolve(&covered).site() == Some(&covered))
    }
}
