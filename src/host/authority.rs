//! Finds the host in a value: past the scheme and the user, before the port and the path.

use std::net::Ipv6Addr;

use memchr::{memchr, memchr3, memrchr};

use crate::list::Problem;

const SCHEMES_WITHOUT_HOST: [&str; 6] = ["about", "blob", "data", "file", "javascript", "mailto"];
const APP_SCHEMES: [&str; 5] = ["android-app", "ios-app", "chrome-extension", "moz-extension", "safari-web-extension"];

pub(super) enum Authority<'a> {
    Missing,
    App { scheme: &'static str, id: &'a [u8] },
    Ipv6(Ipv6Addr),
    Name { name: &'a [u8], in_url: bool },
}

/// Whether `value` is empty, a null marker, or a catch-all server name.
#[inline]
pub(super) fn is_missing_host(value: &[u8]) -> bool {
    matches!(value, b"" | b"-" | b"_" | b"*")
}

pub(super) fn find(value: &[u8]) -> Result<Authority<'_>, Problem> {
    let value = value.trim_ascii();
    let (rest, in_url) = match (value, split_scheme(value)) {
        _ if is_missing_host(value) => return Ok(Authority::Missing),
        ([b'/', b'/', rest @ ..], _) => (rest, true),
        ([b'/', ..], _) => return Ok(Authority::Missing),
        (_, None) => (value, false),
        (_, Some((scheme, rest))) => {
            let is = |name: &&str| scheme.eq_ignore_ascii_case(name.as_bytes());
            if is(&"https") || is(&"http") {
                (&rest[rest.iter().take_while(|byte| matches!(byte, b'/' | b'\\')).count()..], true)
            } else if SCHEMES_WITHOUT_HOST.iter().any(is) {
                return Ok(Authority::Missing);
            } else if let Some(rest) = rest.strip_prefix(b"//") {
                if let Some(scheme) = APP_SCHEMES.into_iter().find(is) {
                    return Ok(Authority::App { scheme, id: strip_path(rest) });
                }
                (rest, true)
            } else {
                (value, false)
            }
        }
    };
    let authority = strip_path(rest);
    strip_port(memrchr(b'@', authority).map_or(authority, |at| &authority[at + 1..]), in_url)
}

/// The part of a value that is read as a name, before it is checked or changed.
pub(crate) fn typed_name(value: &[u8]) -> Option<&[u8]> {
    if let Ok(Authority::Name { name, .. }) = find(value) { Some(name) } else { None }
}

fn split_scheme(value: &[u8]) -> Option<(&[u8], &[u8])> {
    let (scheme, rest) = value.split_at(memchr(b':', value)?);
    let is_scheme = scheme.first()?.is_ascii_alphabetic()
        && scheme.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.'));
    is_scheme.then(|| (scheme, &rest[1..]))
}

fn strip_path(text: &[u8]) -> &[u8] {
    let text = &text[..memchr3(b'/', b'?', b'#', text).unwrap_or(text.len())];
    &text[..memchr(b'\\', text).unwrap_or(text.len())]
}

fn strip_port(host: &[u8], in_url: bool) -> Result<Authority<'_>, Problem> {
    let is_port = |text: &[u8]| text.is_empty() || text[0] == b':' && text[1..].iter().all(u8::is_ascii_digit);
    if let Some(inside) = host.strip_prefix(b"[") {
        let close = memchr(b']', inside).ok_or(Problem::Ipv6)?;
        let address = parse_ipv6(&inside[..close]).ok_or(Problem::Ipv6)?;
        return if is_port(&inside[close + 1..]) { Ok(address) } else { Err(Problem::Colon) };
    }
    let (name, port) = host.split_at(memchr(b':', host).unwrap_or(host.len()));
    // In `app:/main.swf`, `app` is a scheme.
    let is_scheme = port == b":" && !in_url && !name.contains(&b'.');
    if is_port(port) && !is_scheme {
        Ok(Authority::Name { name, in_url })
    } else {
        parse_ipv6(host).ok_or(Problem::Colon)
    }
}

fn parse_ipv6(text: &[u8]) -> Option<Authority<'static>> {
    let without_zone = &text[..memchr(b'%', text).unwrap_or(text.len())];
    str::from_utf8(without_zone).ok()?.parse().ok().map(Authority::Ipv6)
}
