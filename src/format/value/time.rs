//! Parses timestamps by a format string's `strftime` layout, or else by their syntax.

use std::sync::Arc;

use jiff::{
    Timestamp,
    civil::{Date, DateTime, Time},
    fmt::strtime::BrokenDownTime,
    tz::{Offset, TimeZone},
};

use super::{ParsedValue, Unit, number::digits, year::YearRule};

const MONTHS: [&[u8; 3]; 12] =
    [b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec"];
const SECOND: i64 = 1_000_000_000;

/// Parses timestamps, with defaults for an omitted zone, year or date order.
#[derive(Clone, Debug)]
pub(crate) struct TimestampParser {
    /// The zone of timestamps that have no offset.
    zone: TimeZone,
    year_rule: YearRule,
    /// In `strftime` notation.
    layout: Option<Arc<str>>,
    /// Whether `05/02/2026` is in February. `None` rejects such dates.
    pub(super) is_day_first: Option<bool>,
    /// The last timestamp and its result. Most records have the same timestamp as the previous one.
    last_parsed: (Vec<u8>, ParsedValue),
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, is_taken: impl Fn(&u8) -> bool) -> &'a [u8] {
        let len = self.0.iter().position(|byte| !is_taken(byte)).unwrap_or(self.0.len());
        self.0.split_off(..len).unwrap_or_default()
    }

    fn consume_any(&mut self, any_of: &[u8]) -> bool {
        self.0.first().is_some_and(|first| any_of.contains(first)) && self.0.split_off_first().is_some()
    }

    fn number(&mut self) -> Option<i64> {
        digits(self.take(u8::is_ascii_digit))
    }

    /// A number or a month's name, with whether it is a name.
    fn date_part(&mut self) -> Option<(i64, bool)> {
        self.take(|byte| b"[ /-.,".contains(byte));
        let word = self.take(u8::is_ascii_alphabetic);
        let Some(start) = word.get(..3) else {
            // The year 0001 means that there is no time.
            return (word.is_empty() && !self.0.starts_with(b"000")).then(|| Some((self.number()?, false)))?;
        };
        match MONTHS.iter().position(|month| month.eq_ignore_ascii_case(start)) {
            Some(month) => Some((month as i64 + 1, true)),
            // The day of the week.
            None if self.0.len() < 64 => self.date_part(),
            None => None,
        }
    }

    /// In nanoseconds.
    fn fraction(&mut self) -> i64 {
        let digits = if self.consume_any(b".,") { self.take(u8::is_ascii_digit) } else { &[] };
        (0..9).fold(0, |sum, at| sum * 10 + digits.get(at).map_or(0, |digit| i64::from(digit - b'0')))
    }

    fn time(&mut self) -> Option<Time> {
        self.take(|byte| b"T :,_".contains(byte));
        if self.0.is_empty() {
            return Some(Time::midnight());
        }
        let mut hour = self.number()?;
        let minute = self.consume_any(b":").then(|| self.number())??;
        let second = if self.consume_any(b":") { self.number()? } else { 0 };
        let fraction = self.fraction();
        self.take(|&byte| byte == b' ' || !byte.is_ascii());
        if let [half @ (b'A' | b'a' | b'P' | b'p'), b'M' | b'm', rest @ ..] = self.0 {
            hour = hour % 12 + if half | 0x20 == b'p' { 12 } else { 0 };
            self.0 = rest.trim_ascii_start();
        }
        // A leap second counts as the one before it.
        Time::new(
            hour.try_into().ok()?,
            minute.try_into().ok()?,
            (second - i64::from(second == 60)).try_into().ok()?,
            fraction as i32,
        )
        .ok()
    }

    /// Returns `Some(None)` for a timestamp that has no zone.
    fn offset(&mut self) -> Option<Option<Offset>> {
        let name = self.take(|byte| byte.is_ascii_alphabetic() || *byte == b' ').trim_ascii();
        if !matches!(name, b"" | b"Z" | b"z" | b"UTC" | b"GMT") {
            return None;
        }
        let sign = match self.0.split_off_first() {
            Some(b'+') => 1,
            Some(b'-') => -1,
            None | Some(b']') => return Some((!name.is_empty()).then_some(Offset::UTC)),
            _ => return None,
        };
        let first = self.take(u8::is_ascii_digit);
        let (hours, minutes) = match digits(first)? {
            both if first.len() == 4 => (both / 100, both % 100),
            hours => (hours, if self.consume_any(b":") { self.number()? } else { 0 }),
        };
        Offset::from_seconds(sign * i32::try_from(hours.min(99) * 3600 + minutes.min(99) * 60).ok()?).ok().map(Some)
    }
}

impl TimestampParser {
    pub(crate) fn new(zone: TimeZone, year_rule: YearRule, is_day_first: Option<bool>) -> Self {
        Self { zone, year_rule, layout: None, is_day_first, last_parsed: (Vec::new(), ParsedValue::Absent) }
    }

    pub(super) fn with_order(&self, is_day_first: Option<bool>) -> Self {
        Self::new(self.zone.clone(), self.year_rule, is_day_first)
    }

    /// Applies the `unit` and `layout` that a format specifies for its time field.
    pub(super) fn with_format(&self, unit: Option<Unit>, layout: Option<Arc<str>>) -> Self {
        let zone = if unit == Some(Unit::Utc) { TimeZone::UTC } else { self.zone.clone() };
        Self { layout, ..Self::new(zone, self.year_rule, self.is_day_first) }
    }

    /// `parsed_values` are an input's first timestamps, as parsed by `self`.
    pub(super) fn with_year_rollover(&self, parsed_values: &[ParsedValue]) -> Self {
        let times = parsed_values.iter().filter_map(|parsed| match parsed {
            ParsedValue::Value(nanos) => Some(self.zone.to_datetime(Timestamp::from_nanosecond((*nanos).into()).ok()?)),
            _ => None,
        });
        Self::new(self.zone.clone(), self.year_rule.resolve(times), self.is_day_first)
    }

    #[inline]
    pub(crate) fn read(&mut self, text: &[u8]) -> ParsedValue {
        if self.last_parsed.0 != text {
            let by_layout = self.layout.as_ref().and_then(|layout| self.parse_with_layout(layout, text));
            self.last_parsed.1 = (by_layout.or_else(|| parse_epoch(text)).map(ParsedValue::Value))
                .or_else(|| self.parse_calendar_time(text))
                .unwrap_or(ParsedValue::Unreadable);
            text.clone_into(&mut self.last_parsed.0);
        }
        self.last_parsed.1
    }

    /// Text after the layout, such as a zone's name, has to be a zone unless the layout has an offset.
    fn parse_with_layout(&self, layout: &str, text: &[u8]) -> Option<i64> {
        let (parsed, parsed_len) = BrokenDownTime::parse_prefix(layout, text).ok()?;
        let date = parsed.to_date().ok().or_else(|| self.year_rule.infer_date(parsed.month()?, parsed.day()?))?;
        let offset = parsed.offset().map(Some).or_else(|| Cursor(&text[parsed_len..]).offset())?;
        self.to_nanos(date.to_datetime(parsed.to_time().ok()?), offset)
    }

    fn to_nanos(&self, time: DateTime, offset: Option<Offset>) -> Option<i64> {
        let instant = match offset {
            Some(offset) => offset.to_timestamp(time),
            None => self.zone.to_timestamp(time),
        };
        instant.ok()?.as_nanosecond().try_into().ok()
    }

    fn parse_calendar_time(&self, text: &[u8]) -> Option<ParsedValue> {
        let mut cursor = Cursor(text);
        let first = cursor.date_part()?;
        let separator = cursor.0.first().copied();
        let second = cursor.date_part()?;
        let has_year = !first.1 || !matches!(cursor.0.trim_ascii_start(), [_, b':', ..] | [_, _, b':', ..]);
        let third = if has_year { Some(cursor.date_part()?.0) } else { None };
        let time = cursor.time()?;
        let (year, month, day) = match (first, second) {
            // `Sat Oct 10 13:55:36 2026` has its year last.
            ((month, true), (day, false)) => (third.or_else(|| cursor.number()), month, day),
            ((year @ 1000.., _), (month, _)) => (Some(year), month, third?),
            ((day, _), (month, true)) => (third, month, day),
            // In `26-09-01`, the year may be at either end.
            _ if separator == Some(b'-') && third < Some(100) => return None,
            ((left, _), (right, _)) => {
                match self.is_day_first.or((separator == Some(b'.') || left > 12 || left == right).then_some(true)) {
                    Some(true) => (third, right, left),
                    None if right <= 12 => return Some(ParsedValue::Ambiguous),
                    _ => (third, left, right),
                }
            }
        };
        let on = |year: i64| Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok();
        let date = match year {
            Some(year @ ..69) => on(year + 2000)?,
            Some(year @ ..100) => on(year + 1900)?,
            Some(year) => on(year)?,
            None => self.year_rule.infer_date(month.try_into().ok()?, day.try_into().ok()?)?,
        };
        self.to_nanos(date.to_datetime(time), cursor.offset()?).map(ParsedValue::Value)
    }
}

/// Whether a timestamp is written with a resolution of one second.
pub(in crate::format) fn has_whole_seconds(timestamp: &[u8]) -> bool {
    !timestamp.contains(&b'.') && (timestamp.contains(&b':') || (9..=10).contains(&timestamp.len()))
}

/// Parses a Unix time, whose unit follows from its number of digits.
fn parse_epoch(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(if let [b'[', inner @ .., b']'] = text { inner } else { text });
    let whole = cursor.take(u8::is_ascii_digit);
    let fraction = cursor.fraction();
    let scale = match (whole.len(), cursor.0) {
        (9 | 10, []) => SECOND,
        (12 | 13, []) => 1_000_000,
        (15 | 16, []) => 1_000,
        (18 | 19, []) => 1,
        (1, [b'e' | b'E', ..]) => {
            let seconds =
                str::from_utf8(text).ok()?.parse::<f64>().ok().filter(|seconds| (1e8..9e9).contains(seconds))?;
            return Some((seconds * 1e6).round() as i64 * 1_000);
        }
        _ => return None,
    };
    str::from_utf8(whole).ok()?.parse::<i64>().ok()?.checked_mul(scale)?.checked_add(fraction * scale / SECOND)
}
