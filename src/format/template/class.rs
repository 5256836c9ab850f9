//! The lexical class of a template field, inferred from its name.

use crate::format::null::is_empty_or_null_marker;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// Anything, up to the text that follows it in the template.
    Text,
    /// Anything, up to the last occurrence of that text or of a closing quote: for values that are not escaped.
    Greedy,
    /// No spaces.
    Word,
    /// A word that does not start a list.
    Lone,
    /// A word, or several joined by `, ` or ` : `, as proxies list addresses and upstream times.
    List,
    /// A list of addresses or names, and never `-`.
    Client,
    /// A host name or an address with a dot, or `localhost`.
    HostName,
    /// A host name that is no address.
    Name,
    /// An IP address, perhaps with a port.
    Address,
    /// A word in capitals, such as a DNS class.
    Capitals,
    /// Starts like a number, or is `-`. Spaces may pad it.
    Number,
    /// A single number, not a slash-separated list.
    Timer,
    /// `10/Oct/2026:13:55:36`, with or without a zone or a fraction.
    CommonTime,
    /// Starts with `2026-10-10`.
    IsoTime,
    /// `GET /path HTTP/1.1`
    Request,
    /// HAProxy's `{a|b} {c} `, or nothing.
    Captures,
}

impl Class {
    pub(super) fn of(name: &str) -> Self {
        let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        match name {
            "time_local" => Self::CommonTime,
            "time_iso8601" => Self::IsoTime,

            "request" => Self::Request,
            "remote_addr" => Self::Client,
            "vhost" => Self::HostName,
            "status" | "msec" | "request_time" | "bytes_sent" | "body_bytes_sent" | "request_length" | "pid" => {
                Self::Number
            }
            "ident" | "host" | "server_name" | "request_method" | "scheme" => Self::Word,
            _ if name.starts_with("upstream_") && !name.contains("_http_") || name.ends_with("forwarded_for") => {
                Self::List
            }
            // Headers, cookies and arguments are client-controlled, and may contain anything.
            _ if ["http_", "cookie_", "arg_", "sent_http_"].iter().any(|start| name.starts_with(start)) => Self::Text,
            _ if ends_with_any(&["_ms", "_us", "_port", "_count", "_bytes", "_seconds"]) => Self::Number,
            _ => Self::Text,
        }
    }

    /// The class that `${name:class}` specifies.
    pub(super) fn from_name(name: &str) -> Option<Self> {
        let classes = [
            ("greedy", Self::Greedy),
            ("word", Self::Word),
            ("lone", Self::Lone),
            ("timer", Self::Timer),
            ("name", Self::Name),
            ("address", Self::Address),
            ("capitals", Self::Capitals),
            ("number", Self::Number),
            ("iso", Self::IsoTime),
            ("captures", Self::Captures),
        ];
        classes.into_iter().find(|(known, _)| *known == name).map(|(_, class)| class)
    }

    /// The number of spaces in an unenclosed value.
    pub(super) fn spaces(self) -> usize {
        match self {
            Self::CommonTime => 1,
            Self::Request => 2,
            _ => 0,
        }
    }

    /// Whether a space ends the value, or makes it invalid, where the template has no quotes around it.
    pub(super) fn stops_at_space(self) -> bool {
        !matches!(self, Self::Text | Self::Greedy | Self::CommonTime | Self::Request | Self::Captures)
    }

    /// Whether matching a field of this class is good evidence that a line has the format.
    pub(super) fn is_distinctive(self) -> bool {
        matches!(self, Self::CommonTime | Self::IsoTime | Self::Number)
    }

    /// Tests only a few bytes of `value`, which distinguishes formats and fields without slowing the scan.
    #[inline(always)]
    pub(super) fn accepts(self, value: &[u8], is_enclosed: bool) -> bool {
        match self {
            Self::Text | Self::Greedy | Self::Word | Self::Request => true,
            Self::Timer => !value.contains(&b'/'),
            Self::List | Self::Lone => is_enclosed || !value.ends_with(b","),
            Self::Client => !is_empty_or_null_marker(value) && !matches!(value, [b'(', ..] | [.., b',']),
            Self::HostName => (value.contains(&b'.') || value.starts_with(b"localhost")) && !value.ends_with(b","),
            Self::Name => value.contains(&b'.') && value.iter().any(u8::is_ascii_alphabetic) && !value.ends_with(b","),
            Self::Address => {
                matches!(value, [b'0'..=b':' | b'a'..=b'f' | b'[', .., b'0'..=b':' | b'a'..=b'f' | b']'])
                    && (value[0] <= b':' || value.contains(&b':'))
            }
            Self::Capitals => matches!(value, [b'A'..=b'Z', b'A'..=b'Z' | b'0'..=b'9', ..]),
            Self::Captures => matches!(value, [] | [b'{', ..]),
            Self::Number => value.first().map_or(is_enclosed, |&first| matches!(first, b'0'..=b'9' | b'-' | b'+')),
            Self::CommonTime => matches!(value, [_, b'0'..=b'9', b'/', ..] | [b'0'..=b'9', b'/', ..]),
            Self::IsoTime => matches!(value, [b'0'..=b'9', _, _, _, b'-', _, _, b'-', ..]),
        }
    }
}
