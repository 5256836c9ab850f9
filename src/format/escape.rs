//! Decodes the escapes that servers write in values.

use std::io::Write;

use memchr::memchr2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Escaping {
    None,
    /// `\"`, `\\`, `\n` and the like, `\xHH` and `\uHHHH`. This covers Apache, nginx, Zeek and JSON, and also
    /// the JSON that nginx writes without `escape=json`, which a JSON parser would refuse.
    Backslash,
    /// HAProxy's `#HH`.
    Hash,
    /// A DNS name's `\DDD`, in this base. Dots, backslashes and white space stay escaped, in decimal.
    Digits(u8),
    /// CSV's `""`.
    DoubledQuote,
}

impl Escaping {
    /// The byte that starts an escape.
    #[inline(always)]
    pub(super) fn marker(self) -> Option<u8> {
        match self {
            Self::None => None,
            Self::Backslash | Self::Digits(_) => Some(b'\\'),
            Self::Hash => Some(b'#'),
            Self::DoubledQuote => Some(b'"'),
        }
    }

    /// Appends the decoded `text`, which is never longer, to `decoded`. Invalid escapes are copied unchanged.
    pub(super) fn decode(self, mut text: &[u8], decoded: &mut Vec<u8>) {
        while let Some(at) = self.marker().and_then(|marker| find_either([marker; 2], text)) {
            decoded.extend_from_slice(&text[..at]);
            let rest = &text[at + 1..];
            let consumed_len = match self {
                Self::Hash => rest.get(..2).and_then(parse_hex).map(|byte| decoded.push(byte as u8)).map(|()| 2),
                Self::DoubledQuote => rest.starts_with(b"\"").then(|| decoded.push(b'"')).map(|()| 1),
                Self::Digits(base) => decode_dns_escape(rest, base, decoded),
                _ => decode_backslash_escape(rest, decoded),
            };
            let consumed_len = consumed_len.unwrap_or_else(|| {
                decoded.push(text[at]);
                0
            });
            text = &text[at + 1 + consumed_len..];
        }
        decoded.extend_from_slice(text);
    }
}

/// Decodes what follows a backslash in a DNS name, and returns its length.
fn decode_dns_escape(text: &[u8], base: u8, decoded: &mut Vec<u8>) -> Option<usize> {
    let code = text.get(..3).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, base.into()).ok());
    let byte = code.or(text.first().copied())?;
    match (byte, code) {
        (b'.' | b'\\' | 0..=b' ', Some(_)) => drop(write!(decoded, "\\{byte:03}")),
        (b'.' | b'\\' | 0..=b' ', None) => decoded.extend([b'\\', byte]),
        _ => decoded.push(byte),
    }
    Some(if code.is_some() { 3 } else { 1 })
}

/// Decodes what follows a backslash, and returns its length.
fn decode_backslash_escape(text: &[u8], decoded: &mut Vec<u8>) -> Option<usize> {
    let (byte, consumed_len) = match *text.first()? {
        byte @ (b'"' | b'\\' | b'/') => (byte, 1),
        b'b' => (8, 1),
        b'f' => (12, 1),
        b'n' => (b'\n', 1),
        b'r' => (b'\r', 1),
        b't' => (b'\t', 1),
        b'v' => (11, 1),
        b'x' => (parse_hex(text.get(1..3)?)? as u8, 3),
        b'u' => {
            let first = parse_hex(text.get(1..5)?)?;
            let second = text[5..].strip_prefix(b"\\u").and_then(|rest| parse_hex(rest.get(..4)?));
            let character = char::decode_utf16([first].into_iter().chain(second)).next()?;
            let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
            decoded.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(6 * character.len_utf16() - 1);
        }
        _ => return None,
    };
    decoded.push(byte);
    Some(consumed_len)
}

fn parse_hex(digits: &[u8]) -> Option<u16> {
    digits.iter().try_fold(0, |sum, &digit| Some(sum << 4 | char::from(digit).to_digit(16)? as u16))
}

/// Finds the first of `needles`. Most keys and values are so short that a `memchr` call would dominate.
#[inline(always)]
fn find_either(needles: [u8; 2], text: &[u8]) -> Option<usize> {
    const EACH: u64 = u64::MAX / 0xff;
    let Some(start) = text.first_chunk::<8>() else {
        return text.iter().position(|byte| needles.contains(byte));
    };
    let zeros = |word: u64| word.wrapping_sub(EACH) & !word & (EACH << 7);
    let matches = needles.map(|byte| zeros(u64::from_le_bytes(*start) ^ (EACH * u64::from(byte))));
    match matches[0] | matches[1] {
        0 => memchr2(needles[0], needles[1], text),
        matches => Some(matches.trailing_zeros() as usize / 8),
    }
}

/// The offset of the quote that ends a backslash-escaped string whose content starts at `from`.
pub(super) fn closing_quote(text: &[u8], mut from: usize) -> Option<usize> {
    loop {
        from += find_either(*b"\"\\", text.get(from..)?)?;
        if text[from] == b'"' {
            return Some(from);
        }
        from += 2;
    }
}
