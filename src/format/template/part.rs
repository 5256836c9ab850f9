//! Subfields, such as `request.target` within the request line.

use std::ops::Range;

use memchr::{memchr, memchr2_iter, memrchr};

use super::{class::Class, step::Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    Method,
    Target,
    Protocol,
    /// Counted from 0, through the request's captures and then the response's.
    Capture(usize),
}

impl Part {
    /// The part of the field of `step` that is called `name`. Merged fields use the first field's name.
    pub(super) fn from_name(name: &str, step: &Step) -> Option<Self> {
        if step.name.split_once('+').is_some_and(|(first, _)| first == name) {
            return Some(Self::Whole);
        }
        match (step.class, name.strip_prefix(&step.name).filter(|_| !step.name.is_empty())?) {
            (Class::Captures, number) => {
                Some(Self::Capture(number.strip_prefix('.')?.parse::<usize>().ok()?.checked_sub(1)?))
            }
            (_, "") => Some(Self::Whole),
            (Class::Request, ".method") => Some(Self::Method),
            (Class::Request, ".target") => Some(Self::Target),
            (Class::Request, ".protocol") => Some(Self::Protocol),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn within(self, line: &[u8], field: Range<usize>) -> Option<Range<usize>> {
        let part = match self {
            Self::Whole => return Some(field),
            Self::Capture(index) => captures(&line[field.clone()]).nth(index)?,
            _ => self.of_request(&line[field.clone()])?,
        };
        Some(field.start + part.start..field.start + part.end)
    }

    /// A target may hold raw spaces, and HTTP/0.9 has no protocol. Probes send anything, such as TLS, and a
    /// connection without a request is `- - -`.
    fn of_request(self, request: &[u8]) -> Option<Range<usize>> {
        let method_end = request.iter().position(|&byte| !byte.is_ascii_alphabetic() && !b"-_".contains(&byte))?;
        if request[method_end] != b' ' || !request[0].is_ascii_alphabetic() {
            return None;
        }
        let target_end = memrchr(b' ', request).filter(|&space| space > method_end);
        match self {
            Self::Method => Some(0..method_end),
            Self::Protocol => Some(target_end? + 1..request.len()),
            _ => Some(method_end + 1..target_end.unwrap_or(request.len())),
        }
    }
}

/// HAProxy escapes braces and bars within a capture.
pub(super) fn captures(blocks: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 1;
    memchr2_iter(b'|', b'}', blocks).map(move |end| {
        let next = if blocks[end] == b'|' { 0 } else { memchr(b'{', &blocks[end..]).unwrap_or(0) };
        std::mem::replace(&mut start, end + next + 1).min(end)..end
    })
}
