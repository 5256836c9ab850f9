//! How a group's values make one key, whose bytes sort as the values do.
//!
//! Each component is UTF-8 followed by one terminator byte below [`ESCAPE`]: for a site its kind, and otherwise whether
//! it is null. A time bucket comes last, in eight bytes. Saved rollups hold keys as they are.

use std::borrow::Cow;

use crate::{bytes::Padded, record::RecordKind, text::for_each_utf8_byte};

const NULL: u8 = 0;
const TEXT: u8 = 1;
/// A byte up to this one is encoded as this one and then its digit.
const ESCAPE: u8 = 8;
pub(crate) const BUCKET_LEN: usize = 8;

#[inline(always)]
pub(crate) fn push_site(key: &mut Vec<u8>, site: Padded<'_>, kind: RecordKind) {
    site.push_to(key);
    key.push(kind as u8);
}

/// Ends a component other than a site.
#[inline(always)]
pub(super) fn push_terminator(key: &mut Vec<u8>, is_present: bool) {
    key.push(if is_present { TEXT } else { NULL });
}

/// Appends text from a log, as UTF-8.
#[inline(always)]
pub(super) fn push_escaped(key: &mut Vec<u8>, text: Padded<'_>) {
    if text.all(|byte| (byte > ESCAPE) & byte.is_ascii()) {
        return text.push_to(key);
    }
    for_each_utf8_byte(
        text.bytes(),
        |byte| if byte > ESCAPE { key.push(byte) } else { key.extend([ESCAPE, b'0' + byte]) },
    );
}

/// `start` is in seconds since 1970. Records without a time sort last.
#[inline(always)]
pub(crate) fn push_bucket(key: &mut Vec<u8>, start: Option<i64>) {
    key.extend((start.unwrap_or(i64::MAX) ^ i64::MIN).to_be_bytes());
}

/// Splits a key that has a bucket into its components and the bucket's start.
#[inline(always)]
pub(crate) fn split_bucket(key: Padded<'_>) -> Option<(Padded<'_>, Option<i64>)> {
    let (components, bucket) = key.bytes().split_last_chunk::<BUCKET_LEN>()?;
    let start = i64::from_be_bytes(*bucket) ^ i64::MIN;
    Some((Padded { len: components.len(), ..key }, (start != i64::MAX).then_some(start)))
}

/// One value of a key.
#[derive(Clone, Copy)]
pub(crate) struct KeyComponent<'a> {
    pub(crate) escaped: Padded<'a>,
    terminator: u8,
}

impl<'a> KeyComponent<'a> {
    /// `key` is exactly one component, so no search is needed.
    #[inline(always)]
    pub(crate) fn from_whole(key: Padded<'a>) -> Self {
        Self { escaped: Padded { len: key.len - 1, ..key }, terminator: key.window[key.len - 1] }
    }

    /// Takes the first component off `key`.
    #[inline(always)]
    pub(crate) fn take(key: &mut Padded<'a>) -> Option<Self> {
        let len = 1 + key.position_below(ESCAPE)?;
        let component = Self::from_whole(Padded { len, ..*key });
        *key = key.slice(len, key.len);
        Some(component)
    }

    pub(crate) fn find(mut key: Padded<'a>, position: usize) -> Option<Self> {
        std::iter::from_fn(|| Self::take(&mut key)).nth(position)
    }

    /// Of a site.
    #[inline(always)]
    pub(crate) fn kind(self) -> RecordKind {
        RecordKind::ALL[usize::from(self.terminator & 7)]
    }

    /// Of any component but a site. `None` for null.
    pub(crate) fn decode_text(self) -> Option<Cow<'a, str>> {
        let text = str::from_utf8(self.escaped.bytes()).ok().filter(|_| self.terminator == TEXT)?;
        let Some((first, rest)) = text.split_once(char::from(ESCAPE)) else { return Some(text.into()) };
        let unescape = |piece: &'a str| {
            let mut characters = piece.chars();
            characters.next().and_then(|digit| char::from_u32(digit.to_digit(10)?)).into_iter().chain(characters)
        };
        Some(first.chars().chain(rest.split(char::from(ESCAPE)).flat_map(unescape)).collect())
    }

    /// Whether the text needs no escaping in any output.
    #[inline(always)]
    pub(crate) fn is_plain(self) -> bool {
        self.escaped.all(is_name_byte)
    }

    /// Whether a component that was read from a file could have been encoded here.
    pub(crate) fn is_valid(self, is_site: bool) -> bool {
        match self.terminator {
            _ if is_site => self.is_plain(),
            NULL => self.escaped.len == 0,
            _ => self.decode_text().is_some(),
        }
    }
}

/// Whether a site may have this byte. No output format escapes it.
#[inline(always)]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    // From the hyphen to the colon: `-./0123456789:`.
    (b'-'..=b':').contains(&byte) | byte.is_ascii_alphabetic() | (byte == b'_')
}
