//! Syslog headers: RFC 3164, RFC 5424, and the partial headers that senders write.

use std::ops::Range;

use super::prefix::{skip, time_len, word};
use crate::format::null::NULL_MARKER;

/// Returns the message, and the range of the header's timestamp, which is empty if there is none.
#[inline(always)]
pub(super) fn skip_syslog_header(line: &[u8]) -> Option<(&[u8], Range<usize>)> {
    let after_priority = skip_priority(line);
    let after_version = after_priority.and_then(|rest| rest.strip_prefix(b"1 "));
    let header = after_version.or(after_priority).unwrap_or(line);
    let nil_time_len = || after_version.filter(|rest| rest.starts_with(b"- ")).map(|_| 1);
    let Some(time_len) = time_len(header).or_else(nil_time_len) else {
        let rest = after_priority?;
        return Some((skip_through_tag(rest, 1).unwrap_or(rest), 0..0));
    };
    let time_start = line.len() - header.len();
    let rest = header[time_len..].strip_prefix(b" ")?;
    let message = if after_version.is_some() {
        // HOSTNAME, APP-NAME, PROCID and MSGID.
        let message = skip_structured_data((0..4).fold(rest, |rest, _| word(rest).1));
        message.strip_prefix("\u{feff}".as_bytes()).unwrap_or(message)
    } else {
        // A hostname and a facility may precede the tag. Without a tag, only a priority identifies syslog.
        skip_through_tag(rest, 3).or_else(|| after_priority.map(|_| skip_hostname(rest)))?
    };
    Some((message, time_start..time_start + time_len))
}

/// Skips `<134>`, and the frame's byte count before it.
#[inline(always)]
fn skip_priority(line: &[u8]) -> Option<&[u8]> {
    match skip(line, u8::is_ascii_digit) {
        [b' ', b'<', b'0'..=b'9', digits @ ..] | [b'<', b'0'..=b'9', digits @ ..] => {
            skip(digits, u8::is_ascii_digit).strip_prefix(b">")
        }
        _ => None,
    }
}

/// Returns the text after a tag that is among the first `max_word_count` words.
#[inline(always)]
fn skip_through_tag(mut text: &[u8], max_word_count: usize) -> Option<&[u8]> {
    for _ in 0..max_word_count {
        match word(text) {
            (tag, message) if is_tag(tag) => return Some(message),
            // Unbound's `unbound[7:0] info:` and the first key of a JSON object belong to the message.
            ([.., b']' | b':'] | [b'[' | b'{', ..] | [], _) => break,
            (_, rest) => text = rest,
        }
    }
    None
}

#[inline(always)]
fn is_tag(word: &[u8]) -> bool {
    match word {
        // An IPv6 address.
        [.., b':', b':'] => false,
        [b'A'..=b'z' | b'/' | b'(', .., b':'] => true,
        [b'{' | b'"', ..] => false,
        [_, .., b']', b':'] => true,
        // A container ID, but not a time or BIND's `192.0.2.1#53:`.
        [b'0'..=b'9' | b'.' | b'-' | b'@' | 0x80.., name @ .., b':'] => !name.iter().any(|byte| b":#".contains(byte)),
        _ => false,
    }
}

/// A numeric address is kept, because it is the client if the sender omits the hostname.
fn skip_hostname(text: &[u8]) -> &[u8] {
    let (name, message) = word(text);
    let is_hostname = name.iter().any(u8::is_ascii_alphabetic)
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(byte));
    if is_hostname && !message.is_empty() { message } else { text }
}

/// Heroku omits this field, so text that is not valid structured data starts the message.
fn skip_structured_data(text: &[u8]) -> &[u8] {
    if let (NULL_MARKER, message) = word(text) {
        return message;
    }
    let mut rest = text;
    while let Some(after_element) = skip_element(rest) {
        rest = after_element;
    }
    rest.strip_prefix(b" ").unwrap_or(rest)
}

/// Skips `[id]` or `[id name="value" ...]`. `[INFO]` and bracketed times are not elements.
fn skip_element(text: &[u8]) -> Option<&[u8]> {
    let content = text.strip_prefix(b"[")?;
    let mut is_quoted = false;
    let mut is_escaped = false;
    let end = content.iter().position(|&byte| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        byte == b']' && !is_quoted
    })?;
    let (id, parameters) = word(&content[..end]);
    let is_element = id.contains(&b'@')
        || parameters.contains(&b'=')
        || parameters.is_empty() && id.first().is_some_and(u8::is_ascii_lowercase);
    is_element.then(|| &content[end + 1..])
}
