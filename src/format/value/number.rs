//! Counts and durations.

use super::decimal::DecimalMark;
use crate::bytes::Padded;

const TENS: [i64; 10] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    /// A duration, in this many nanoseconds.
    Nanos(i64),
    /// Times without a zone are in UTC.
    Utc,
    /// Times without a zone are in the job's log zone.
    Local,
}

impl Unit {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Some(Self::Nanos(match name {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            "utc" => return Some(Self::Utc),
            "local" => return Some(Self::Local),
            _ => return None,
        }))
    }
}

/// Up to 18 digits.
#[inline(always)]
pub(super) fn digits(text: &[u8]) -> Option<i64> {
    if !(1..=18).contains(&text.len()) {
        return None;
    }
    text.iter().try_fold(0, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0')))
}

/// The value of the last digit for each count of decimals. 0 where that is not an integer.
pub(super) fn digit_values(scale: i64) -> [i64; 8] {
    std::array::from_fn(|decimals| if scale % TENS[decimals] == 0 { scale / TENS[decimals] } else { 0 })
}

/// Parses a number of up to eight bytes into its digits and its count of decimals, without a branch on the length.
#[inline(always)]
pub(super) fn short_decimal(text: Padded<'_>) -> Option<(i64, usize)> {
    const EACH: u64 = u64::MAX / 0xff;
    if !(1..=8).contains(&text.len) {
        return None;
    }
    // The last digit goes to the top byte, above zeros.
    let word = (text.head() ^ (EACH * 0x30)) << (64 - 8 * text.len);
    let not_digits = |word: u64| (word.wrapping_add(EACH * 0x76) | word) & (EACH * 0x80);
    let point = not_digits(word).trailing_zeros() & !7;
    let (word, decimals) = if point == 64 {
        (word, 0)
    } else {
        if word >> point & 0xff != u64::from(b'.' ^ 0x30) || text.len <= 1 {
            return None;
        }
        let whole = word & ((1 << point) - 1);
        (whole << 8 | word >> point >> 8 << 8 << point, 7 - point as usize / 8)
    };
    let pairs = word.wrapping_mul(10).wrapping_add(word >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100).wrapping_add(pairs >> 16) & 0x0000_ffff_0000_ffff;
    (not_digits(word) == 0).then_some((((fours & 0xffff) * 10_000 + (fours >> 32)) as i64, decimals))
}

/// Also accepts `1,234`, `1 234`, `1234.0`, and HAProxy's `+1234`; and `1.234` where the comma is the decimal mark.
#[inline(always)]
pub(super) fn whole(text: &[u8], has_decimal_comma: bool) -> Option<i64> {
    digits(text).or_else(|| parse_formatted_integer(text, has_decimal_comma))
}

#[cold]
fn parse_formatted_integer(text: &[u8], has_decimal_comma: bool) -> Option<i64> {
    let text = str::from_utf8(text).ok()?.trim_start_matches('+');
    let groups: Vec<&str> =
        text.split(|mark| ", '\u{a0}\u{202f}".contains(mark) || mark == '.' && has_decimal_comma).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !text.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    digits(groups.concat().as_bytes()).filter(|_| is_grouped).or_else(|| {
        let number = text.replace(',', ".").parse::<f64>().ok()?;
        (number.fract() == 0.0 && (0.0..9e15).contains(&number)).then_some(number as i64)
    })
}

/// Nanoseconds. A unit in the text, as in `12ms` or `1m2.5s`, overrides the field's.
#[inline(always)]
pub(super) fn duration(text: &[u8], unit: Option<Unit>, mark: DecimalMark) -> Option<i64> {
    let plain = || {
        let Unit::Nanos(scale) = unit? else { return None };
        match text.iter().position(|&byte| byte == b'.') {
            None => digits(text)?.checked_mul(scale),
            Some(_) if mark == DecimalMark::Comma => None,
            Some(dot) => {
                let fraction = digits(&text[dot + 1..])?.checked_mul(scale)? / TENS.get(text.len() - dot - 1)?;
                digits(&text[..dot])?.checked_mul(scale)?.checked_add(fraction)
            }
        }
    };
    plain().or_else(|| {
        parse_formatted_duration(mark.remove_grouping(text).as_deref().unwrap_or(text), unit, mark.allows_comma())
    })
}

fn parse_formatted_duration(text: &[u8], unit: Option<Unit>, has_decimal_comma: bool) -> Option<i64> {
    let mut text = str::from_utf8(text).ok().filter(|text| !text.is_empty())?;
    let with_point;
    if let Some((whole, fraction)) = text.split_once(',') {
        // The comma in `1,234` may be a thousands separator.
        if !has_decimal_comma && whole != "0" && fraction.len() == 3 {
            return None;
        }
        with_point = format!("{whole}.{fraction}");
        text = &with_point;
    }
    let mut nanos = 0.0;
    while !text.is_empty() {
        let is_numeric = |letter: char| letter.is_ascii_digit() || ".eE+-".contains(letter);
        let (number, rest) = text.split_at(text.find(|letter| !is_numeric(letter)).unwrap_or(text.len()));
        let (name, rest) = rest.split_at(rest.find(|letter: char| letter.is_ascii_digit()).unwrap_or(rest.len()));
        let Unit::Nanos(scale) = (if name.is_empty() { unit } else { Unit::from_name(name.trim()) })? else {
            return None;
        };
        nanos += number.parse::<f64>().ok().filter(|number| *number >= 0.0)? * scale as f64;
        text = rest;
    }
    (nanos < 9e18).then(|| nanos.round() as i64)
}
