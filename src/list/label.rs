//! Name validation. Rules and hosts share it, so that both are normalized identically.

use std::borrow::Cow;

use idna::uts46::{AsciiDenyList, DnsLength, Hyphens, Uts46};

pub(crate) const MAX_LABEL: usize = 63;
pub(crate) const MAX_NAME: usize = 253;

/// UTS 46 takes superlinear time. No valid name exceeds four bytes per character.
const MAX_UNICODE_NAME: usize = 1024;

/// Why a value is not a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// Two dots in a row, a leading dot, or no name at all.
    #[error("it has an empty label")]
    EmptyLabel,
    /// A label of more than 63 bytes.
    #[error("a label is longer than 63 bytes")]
    LongLabel,
    /// A name of more than 253 bytes.
    #[error("it is longer than 253 bytes")]
    LongName,
    /// A byte outside `a-z 0-9 - _`.
    #[error("it has a character other than letters, digits, hyphens and underscores")]
    Character,
    /// UTS 46 rejects the name.
    #[error("it is not a valid international name")]
    International,
    /// A colon that is neither part of an IPv6 address nor followed by a port.
    #[error("it has a colon that does not introduce a port")]
    Colon,
    /// Brackets around something other than an IPv6 address.
    #[error("its brackets do not hold an IPv6 address")]
    Ipv6,
    /// The last label is a number, yet the whole is no IPv4 address.
    #[error("it ends in a number but is not an IPv4 address")]
    Ipv4,
}

/// Maps a name that has non-ASCII characters to lower-case ASCII. [`check_name`] still applies to the result.
pub(crate) fn international_to_ascii(name: &[u8]) -> Result<Cow<'_, str>, Problem> {
    if name.len() > MAX_UNICODE_NAME {
        return Err(Problem::LongName);
    }
    Uts46::new()
        .to_ascii(name, AsciiDenyList::EMPTY, Hyphens::Allow, DnsLength::Ignore)
        .map_err(|_| Problem::International)
}

/// Checks a lower-case ASCII name.
pub(crate) fn check_name(name: &[u8]) -> Result<(), Problem> {
    if name.len() > MAX_NAME {
        return Err(Problem::LongName);
    }
    name.split(|&byte| byte == b'.').try_for_each(|label| match label.len() {
        0 => Err(Problem::EmptyLabel),
        len if len > MAX_LABEL => Err(Problem::LongLabel),
        _ if label.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_')) => Ok(()),
        _ => Err(Problem::Character),
    })
}
