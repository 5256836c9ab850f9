//! Prefixes that log collectors prepend to each line.

use std::ops::Range;

use memchr::memchr;

use super::syslog::skip_syslog_header;
use crate::format::null::is_empty_or_null_marker;

/// In the order in which they nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Prefix {
    /// `web-1  | `, `web.1.k3j2@node | ` from `docker service logs`, or `[pod/web-1/nginx] ` from `kubectl logs --prefix`.
    Compose,
    /// `<30>Oct 10 13:55:36 edge nginx[7]: `, the header of RFC 5424, or a priority alone.
    Syslog,
    /// A timestamp alone, as from `docker logs -t`, BIND or Unbound.
    Time,
}

pub(super) struct PrefixMatch {
    pub(super) len: usize,
    /// Empty if there is none.
    pub(super) time: Range<usize>,
}

impl Prefix {
    pub(super) const ALL: [Self; 3] = [Self::Compose, Self::Syslog, Self::Time];

    pub(super) fn name(self) -> &'static str {
        ["compose", "syslog", "timestamp"][self as usize]
    }

    #[inline(always)]
    pub(super) fn find(self, line: &[u8]) -> Option<PrefixMatch> {
        let (rest, time) = match self {
            Self::Compose => skip_service_prefixes(line)?,
            Self::Syslog => skip_syslog_header(line)?,
            Self::Time => time_len(line).and_then(|len| Some((line[len..].strip_prefix(b" ")?, 0..len)))?,
        };
        Some(PrefixMatch { len: line.len() - rest.len(), time })
    }
}

#[inline(always)]
pub(super) fn skip(text: &[u8], is_skipped: impl Fn(&u8) -> bool) -> &[u8] {
    &text[text.iter().position(|byte| !is_skipped(byte)).unwrap_or(text.len())..]
}

/// A word, and what follows its space.
#[inline(always)]
pub(super) fn word(text: &[u8]) -> (&[u8], &[u8]) {
    memchr(b' ', text).map_or((text, &[]), |space| (&text[..space], &text[space + 1..]))
}

/// Returns the message, and the range of the timestamp that `docker service logs -t` writes before the task name.
fn skip_service_prefixes(line: &[u8]) -> Option<(&[u8], Range<usize>)> {
    let time_len = iso_time_len(line).filter(|&len| line.get(len) == Some(&b' '));
    let time_len = time_len.filter(|&len| is_swarm_task(word(&line[len + 1..]).0));
    let message = skip_service_name(time_len.map_or(line, |len| &line[len + 1..]))?;
    // A container may run its own processes under such a prefix.
    Some((skip_service_name(message).unwrap_or(message), 0..time_len.unwrap_or(0)))
}

/// Matches `service.slot.task@node`.
fn is_swarm_task(name: &[u8]) -> bool {
    memchr(b'@', name).is_some_and(|index| memchr::memchr_iter(b'.', &name[..index]).count() >= 2)
}

fn skip_service_name(line: &[u8]) -> Option<&[u8]> {
    fn skip_color_code(text: &[u8]) -> &[u8] {
        text.strip_prefix(b"\x1b[").and_then(|code| code.get(memchr(b'm', code)? + 1..)).unwrap_or(text)
    }
    if line.starts_with(b"[pod/") {
        return Some(word(line).1);
    }
    let name = skip_color_code(line);
    name.first().filter(|first| first.is_ascii_alphanumeric())?;
    let is_name_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    let padding = match skip(name, is_name_byte) {
        [b'@', node @ ..] if is_swarm_task(name) => skip(node, is_name_byte),
        rest => rest,
    };
    let padding = padding.strip_prefix(b" ")?;
    match skip_color_code(skip(padding, |&byte| byte == b' ').strip_prefix(b"|")?) {
        [b' ', rest @ ..] | rest @ [] => Some(skip_color_code(rest)),
        _ => None,
    }
}

#[inline(always)]
pub(super) fn iso_time_len(text: &[u8]) -> Option<usize> {
    let [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', _, _, rest @ ..] = text else {
        return None;
    };
    Some(text.len() - skip(rest, |byte| matches!(byte, b'0'..=b':' | b'.' | b'+' | b'-' | b'Z')).len())
}

#[inline(always)]
pub(super) fn time_len(text: &[u8]) -> Option<usize> {
    let time_of_day = match text {
        [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', b' ', b'0'..=b'9', b' ', time_of_day @ ..]
        | [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', b' ', _, b'0'..=b'9', b' ', time_of_day @ ..]
        | [b'0'..=b'3', _, b'-', b'A'..=b'Z', _, _, b'-', _, _, _, _, b' ', time_of_day @ ..] => time_of_day,
        // Unbound: `[1791640536]`.
        [b'[', b'1'..=b'9', _, _, _, _, _, _, _, _, b'0'..=b'9', b']', ..] => return Some(12),
        // OpenWrt: `Sat Oct 10 13:55:36 2026`.
        [
            b'A'..=b'Z',
            _,
            _,
            b' ',
            b'A'..=b'Z',
            _,
            _,
            b' ',
            _,
            _,
            b' ',
            _,
            _,
            b':',
            _,
            _,
            b':',
            _,
            _,
            b' ',
            b'2',
            ..,
        ] => {
            return Some(24).filter(|&len| len <= text.len());
        }
        _ => return iso_time_len(text),
    };
    let [_, _, b':', _, _, b':', _, _, rest @ ..] = time_of_day else { return None };
    Some(text.len() - skip(rest, |byte| matches!(byte, b'0'..=b'9' | b'.')).len())
}

/// How much of an instant a prefix's timestamp states.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TimeDetail {
    Absent,
    WithoutYear,
    WithYear,
    WithZone,
}

impl TimeDetail {
    /// `timestamp` is empty, RFC 5424's `-`, or text that [`time_len`] matched.
    pub(super) fn of(timestamp: &[u8]) -> Self {
        match timestamp {
            _ if is_empty_or_null_marker(timestamp) => Self::Absent,
            [b'[', ..] => Self::WithZone,
            [b'A'..=b'Z', _, _, b' ', b'A'..=b'Z', ..] => Self::WithYear,
            [b'A'..=b'Z', ..] => Self::WithoutYear,
            _ if timestamp.iter().skip(19).any(|byte| b"Z+-".contains(byte)) => Self::WithZone,
            _ => Self::WithYear,
        }
    }
}
