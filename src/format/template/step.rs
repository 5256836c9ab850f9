//! One field of a template and the fixed text after it.

use std::{convert::identity, ops::Range};

use fearless_simd::{prelude::*, u8x32};
use memchr::memchr;

use super::class::Class;
use crate::{
    bytes::{Chunk, Needle, Padded, array_at, call_outlined, find_any, word_at},
    format::{
        batch::{Cursor, PARSE_CHUNK_LINES},
        escape::Escaping,
    },
    record::Span,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Step {
    /// Empty for a field that is skipped.
    pub(super) name: String,
    pub(super) class: Class,
    /// The fixed text up to the next field.
    pub(super) after: Needle,
    surroundings: Surroundings,
    /// The bytes that stop the fast search: the first byte of `after`, and those that need the general path.
    stops: [u8; 3],
    escaping: Escaping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Surroundings {
    /// Whether the fixed text after the field starts with the quote or bracket that closes it.
    pub(super) is_enclosed: bool,
    /// Whether spaces may precede the value.
    pub(super) is_padded: bool,
    /// The minimum number of spaces in the value.
    pub(super) spaces: usize,
    /// For a value with any number of spaces, the number of spaces in the rest of the line.
    pub(super) spaces_after: Option<usize>,
    /// Whether a colon and a port follow, so that only the last colon ends an IPv6 address.
    pub(super) has_port: bool,
}

/// A fully matched field.
pub(super) struct FieldMatch {
    pub(super) value: Range<usize>,
    pub(super) may_be_escaped: bool,
    /// The offset of the next field.
    pub(super) next: usize,
    /// Whether the fixed text followed, so that the next field can be matched.
    pub(super) continues: bool,
}

impl Step {
    pub(super) fn new(
        name: String,
        class: Class,
        after: &[u8],
        surroundings: Surroundings,
        escaping: Escaping,
    ) -> Self {
        // A last field ends at a tab, where the values that `enrich` adds begin.
        let first = after.first().copied().unwrap_or(b'\t');
        let space = if class.stops_at_space() && !surroundings.is_enclosed { b' ' } else { first };
        let stops = [first, space, escaping.marker().unwrap_or(first)];
        Self { name, class, after: Needle::new(after), surroundings, stops, escaping }
    }

    /// Advances each cursor past this field on the fast path, and stores its span in `value_spans`. Any other cursor
    /// gets an absent span and goes to `slow_path`, which returns whether to keep it.
    ///
    /// Matching one step across many lines keeps its constants in registers, and overlaps the lines' latencies.
    #[inline(always)]
    pub(super) fn advance<S: Simd>(
        &self,
        simd: S,
        (text, cursors): (&[u8], &mut Vec<Cursor>),
        value_spans: &mut [Span; PARSE_CHUNK_LINES],
        mut slow_path: impl FnMut(&mut Cursor) -> bool,
    ) {
        if self.surroundings.is_padded {
            for cursor in cursors.iter_mut().filter(|cursor| text[cursor.at as usize] == b' ') {
                let not_spaces = !Chunk::at(simd, text, cursor.at as usize).equal(b' ');
                cursor.at = cursor.end.min(cursor.at + not_spaces.trailing_zeros());
            }
        }
        let mut done = self.advance_dashes(text, cursors, value_spans);
        while done < cursors.len() {
            let rest = &mut cursors[done..];
            // Each arm is compiled with its class as a constant.
            macro_rules! fast_path {
                ($class:expr) => {
                    call_outlined(
                        simd,
                        #[inline(always)]
                        || self.advance_fast(simd, text, rest, $class, value_spans),
                    )
                };
            }
            done += match self.class {
                _ if self.surroundings.spaces > 0 || self.surroundings.spaces_after.is_some() => 0,
                Class::Greedy => 0,
                _ if self.after.len() == 0 => self.advance_last(simd, text, rest, value_spans),
                Class::Text | Class::Request => fast_path!(Class::Text),
                Class::Word => fast_path!(Class::Word),
                Class::Number => fast_path!(Class::Number),
                Class::Client => fast_path!(Class::Client),
                Class::Address => fast_path!(Class::Address),
                Class::Capitals => fast_path!(Class::Capitals),
                Class::CommonTime => fast_path!(Class::CommonTime),
                class => fast_path!(class),
            };
            let Some(cursor) = cursors.get_mut(done) else { return };
            value_spans[cursor.position()] = Span::ABSENT;
            if slow_path(cursor) {
                done += 1;
            } else {
                cursors.swap_remove(done);
            }
        }
    }

    /// The fast path for fields that are nearly always `-`, such as the user. Returns the number of cursors advanced.
    #[inline(never)]
    fn advance_dashes(
        &self,
        text: &[u8],
        cursors: &mut [Cursor],
        value_spans: &mut [Span; PARSE_CHUNK_LINES],
    ) -> usize {
        let len = 1 + self.after.len();
        let starts_like_after = self.after.first_word_test();
        if !(2..=8).contains(&len) || !matches!(self.class, Class::Text | Class::Word) || self.stops[0] == b'-' {
            return 0;
        }
        for (done, cursor) in cursors.iter_mut().enumerate() {
            let start = cursor.at as usize;
            let word = word_at(text, cursor.at as usize);
            if word as u8 != b'-' || !starts_like_after(word >> 8) || start + len > cursor.end as usize {
                return done;
            }
            value_spans[cursor.position()] = Span::of(start..start + 1);
            cursor.at += len as u32;
        }
        cursors.len()
    }

    /// Returns the number of cursors advanced before the first that needs the general path.
    #[inline(always)]
    fn advance_fast<S: Simd>(
        &self,
        simd: S,
        text: &[u8],
        cursors: &mut [Cursor],
        class: Class,
        value_spans: &mut [Span; PARSE_CHUNK_LINES],
    ) -> usize {
        let stops = self.stops;
        let after_len = self.after.len();
        let starts_like_after = self.after.first_word_test();
        let Surroundings { has_port, is_enclosed, .. } = self.surroundings;
        let is_short = !matches!(class, Class::Text | Class::Captures);
        let mut advance_all = identity(
            #[inline(always)]
            |needs_full_check: bool| {
                for (done, cursor) in cursors.iter_mut().enumerate() {
                    let start = cursor.at as usize;
                    let line = cursor.line(text);
                    let window = array_at::<72>(text, start);
                    let near = if is_short {
                        let bytes = u8x32::from_slice(simd, &window[..32]);
                        (bytes.simd_eq(stops[0]) | bytes.simd_eq(stops[1]) | bytes.simd_eq(stops[2])).to_bitmask()
                    } else {
                        Chunk::at(simd, window, 0).any_of(stops)
                    };
                    let (value, word) = if near != 0 {
                        (&window[..near.trailing_zeros() as usize], word_at(window, near.trailing_zeros() as usize))
                    } else {
                        let end = find_any(simd, line, start + if is_short { 32 } else { 64 }, stops);
                        (&text[start..end], word_at(text, end))
                    };
                    let end = start + value.len();
                    let list_goes_on = class == Class::List && word.to_le_bytes().starts_with(b" : ");
                    let is_followed = starts_like_after(word) && !list_goes_on && end + after_len <= line.len;
                    // Only IPv6 has colons before the port's, and it has no dot before the first.
                    let may_be_ipv6 = || has_port && !value.contains(&b'.');
                    if !is_followed
                        || needs_full_check && (may_be_ipv6() || !self.after.is_at(line, end))
                        || !class.accepts(value, is_enclosed)
                    {
                        return done;
                    }
                    value_spans[cursor.position()] = Span::of(start..end);
                    cursor.at = (end + after_len) as u32;
                }
                cursors.len()
            },
        );
        if has_port || after_len > 8 { advance_all(true) } else { advance_all(false) }
    }

    /// The fast path for a template's last field, which must extend to the end of the line.
    #[inline(always)]
    fn advance_last<S: Simd>(
        &self,
        simd: S,
        text: &[u8],
        cursors: &mut [Cursor],
        value_spans: &mut [Span; PARSE_CHUNK_LINES],
    ) -> usize {
        for (done, cursor) in cursors.iter_mut().enumerate() {
            let value = cursor.at as usize..cursor.end as usize;
            if find_any(simd, cursor.line(text), value.start, self.stops) < value.end
                || !self.class.accepts(&text[value.clone()], false)
            {
                return done;
            }
            value_spans[cursor.position()] = Span::of(value);
            cursor.at = cursor.end;
        }
        cursors.len()
    }

    /// The general path: handles escapes, lists, padding, and lines that end or diverge after the field.
    #[inline(never)]
    pub(super) fn find(&self, line: Padded<'_>, mut start: usize) -> Option<FieldMatch> {
        let text = line.bytes();
        let Surroundings { is_enclosed, is_padded, spaces, spaces_after, has_port } = self.surroundings;
        while (is_padded || self.class == Class::Number && !is_enclosed) && text.get(start) == Some(&b' ') {
            start += 1;
        }
        let is_list = matches!(self.class, Class::List | Class::Client);
        let mut at = start;
        if has_port {
            let word =
                text[start..].split(|byte| !byte.is_ascii_alphanumeric() && !b".:-_[]%".contains(byte)).next()?;
            at += memchr::memrchr(b':', word).unwrap_or(0);
        } else if self.class == Class::Greedy {
            let terminator = if is_enclosed { &self.after.bytes()[..1] } else { self.after.bytes() };
            at += memchr::memmem::rfind(&text[start..], terminator)?;
        } else if let Some(count) = spaces_after {
            at += memchr::memrchr_iter(b' ', &text[start..]).nth(count - 1).unwrap_or(0);
        } else if spaces > 0 && !text[start..].starts_with(b"- ") {
            // `strftime` pads a day or an hour with a space, so a run of spaces counts once.
            let is_run_end = |&offset: &usize| offset > 0 && text.get(start + offset + 1) != Some(&b' ');
            at += memchr::memchr_iter(b' ', &text[start..]).filter(is_run_end).nth(spaces - 1)? + 1;
        }
        let (end, continues) = loop {
            let [first, second, third] = self.stops;
            let Some(offset) = text.get(at..).and_then(|rest| memchr::memchr3(first, second, third, rest)) else {
                // Only an unenclosed field can end at the end of the line.
                let is_open_ended = self.after.len() == 0 || !is_enclosed && self.after.bytes()[0] <= b' ';
                if !is_open_ended {
                    return None;
                }
                break (text.len(), self.after.len() == 0);
            };
            at += offset;
            let is_word_end = text[at] == b' ' && self.class.stops_at_space() && !is_enclosed;
            if text[at] == b'\\' && self.escaping.marker() == Some(b'\\') {
                at += 2;
            } else if is_word_end && is_list && text[..at].ends_with(b",") {
                at += 1;
            } else if is_word_end && is_list && text[at..].starts_with(b" : ") {
                at += 3;
            } else if text[at] == first && self.after.is_at(line, at) {
                break (at, true);
            } else if is_word_end {
                if self.after.bytes().first().is_some_and(|&byte| byte != b' ') {
                    return None;
                }
                break (at, self.after.len() == 0);
            } else if is_enclosed && text[at] == first && text.get(at + 1).is_none_or(|&byte| byte <= b' ') {
                // Without escapes, the value may contain its closing delimiter.
                let later =
                    memchr::memmem::find(&text[at..], self.after.bytes()).filter(|_| self.escaping == Escaping::None);
                break later.map_or((at, false), |offset| (at + offset, true));
            } else {
                at += 1;
            }
        };
        let next = end + if continues { self.after.len() } else { usize::from(is_enclosed) };
        let value = &text[start..end];
        let may_be_escaped = self.escaping.marker().is_some_and(|marker| memchr(marker, value).is_some());
        self.class.accepts(value, is_enclosed).then_some(FieldMatch {
            value: start..end,
            may_be_escaped,
            next,
            continues,
        })
    }
}
