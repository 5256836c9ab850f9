//! Parses numbers, durations and timestamps.

mod columns;
mod decimal;
mod number;
mod time;
mod year;

pub(crate) use columns::NumericColumns;
use decimal::DecimalMark;
pub(super) use decimal::MarkEvidence;
pub(crate) use number::Unit;
pub(crate) use time::TimestampParser;
pub(super) use time::has_whole_seconds;
pub(crate) use year::YearRule;

use super::{FieldBinding, Fields, select::Combine};
use crate::format::null::{is_null_marker, is_null_number, is_null_token};
use crate::{bytes::Padded, record::Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ParsedValue {
    /// A status, a number of bytes, or nanoseconds: of a duration, or since 1970.
    Value(i64),
    /// A null token.
    Absent,
    Unreadable,
    /// A date such as `05/02/2026`.
    Ambiguous,
}

/// Parses one role's values.
#[derive(Clone, Debug)]
pub(crate) struct ValueParser {
    role: Role,
    combine: Combine,
    unit: Option<Unit>,
    timestamp_parser: TimestampParser,
    decimal_mark: DecimalMark,
    /// The scale for each count of decimals, on the fast path for short numbers. 0 disables that path.
    digit_values: [i64; 8],
    joined: Vec<u8>,
    /// The fields that [`Self::load_date`] reads.
    date_fields: Vec<String>,
    /// The length of their values at the start of `joined`.
    date_len: usize,
}

/// Proxies write 0 where there was no response. Other small numbers are DNS response codes.
fn is_status(number: i64) -> bool {
    matches!(number, 0 | 100..1000)
}

impl ValueParser {
    pub(crate) fn new(format: &super::Format, binding: &FieldBinding, timestamp_parser: &TimestampParser) -> Self {
        let role = binding.role.unwrap_or(Role::Bytes);
        let decimal_mark = format.infer_decimal_mark(binding);
        let scale = match (role, binding.unit) {
            _ if binding.is_combined() => 0,
            (Role::Bytes | Role::Status, _) => 1,
            (Role::Duration, Some(Unit::Nanos(scale))) if decimal_mark != DecimalMark::Comma => scale,
            _ => 0,
        };
        Self {
            role,
            digit_values: number::digit_values(scale),
            combine: binding.combine,
            unit: binding.unit,
            timestamp_parser: timestamp_parser.with_format(binding.unit, format.time_layout.clone()),
            decimal_mark,
            joined: Vec::new(),
            date_fields: Vec::new(),
            date_len: 0,
        }
    }

    /// Stores a record's date, where it is in another field than the time of day that [`Self::read`] gets next.
    pub(crate) fn load_date(&mut self, fields: &Fields) {
        self.joined.clear();
        for value in self.date_fields.iter().filter_map(|name| fields.get(name)) {
            self.joined.extend(value.iter().chain(b" "));
        }
        self.date_len = self.joined.len();
    }

    /// The fast path for short decimal numbers. It agrees with [`Self::read`] wherever it returns a value.
    #[inline(always)]
    fn parse_short(&self, text: Padded<'_>) -> Option<i64> {
        if self.digit_values[0] == 0 {
            return None;
        }
        let (digits, decimals) = number::short_decimal(text)?;
        let unit = Some(self.digit_values[decimals]).filter(|&unit| unit != 0)?;
        digits.checked_mul(unit).filter(|&value| self.role != Role::Status || is_status(value))
    }

    /// `first` and `rest` are the values of the binding's columns.
    #[inline(always)]
    pub(crate) fn read<'a>(&mut self, first: &'a [u8], mut rest: impl Iterator<Item = &'a [u8]>) -> ParsedValue {
        if self.combine == Combine::First { self.parse_one(first) } else { self.combine(first, &mut rest) }
    }

    #[inline(always)]
    fn parse_one(&mut self, text: &[u8]) -> ParsedValue {
        let text = text.trim_ascii();
        let value = match self.role {
            Role::Time if !is_null_token(text) => return self.timestamp_parser.read(text),
            Role::Duration => number::duration(text, self.unit, self.decimal_mark),
            Role::Status => number::whole(text, false).filter(|&status| is_status(status)),
            // Apache writes a dash for an empty body.
            Role::Bytes if is_null_marker(text) => Some(0),
            _ => number::whole(text, self.decimal_mark.allows_comma()),
        };
        value.map_or_else(
            || if is_null_number(text) { ParsedValue::Absent } else { ParsedValue::Unreadable },
            ParsedValue::Value,
        )
    }

    fn combine<'a>(&mut self, first: &'a [u8], rest: &mut dyn Iterator<Item = &'a [u8]>) -> ParsedValue {
        let mut parts = [first].into_iter().chain(rest).filter(|part| !is_null_token(part));
        if self.combine == Combine::Difference {
            let (Some(end), Some(start)) = (parts.next(), parts.next()) else { return ParsedValue::Absent };
            // The difference would be 0 or 1 s for nearly every request.
            if has_whole_seconds(end) && has_whole_seconds(start) {
                return ParsedValue::Absent;
            }
            return match (self.timestamp_parser.read(end), self.timestamp_parser.read(start)) {
                (ParsedValue::Value(end), ParsedValue::Value(start)) if end >= start => ParsedValue::Value(end - start),
                _ => ParsedValue::Unreadable,
            };
        }
        if self.role == Role::Time {
            self.joined.truncate(self.date_len);
            parts.for_each(|part| self.joined.extend(part.iter().chain(b" ")));
            return if self.joined.is_empty() {
                ParsedValue::Absent
            } else {
                self.timestamp_parser.read(self.joined.trim_ascii())
            };
        }
        let mut sum = ParsedValue::Absent;
        for part in parts {
            sum = match (sum, self.parse_one(part)) {
                // A timer of -1 did not finish, so the others do not add up to the duration.
                (_, ParsedValue::Absent) => return ParsedValue::Absent,
                (ParsedValue::Value(sum), ParsedValue::Value(more)) => ParsedValue::Value(sum.saturating_add(more)),
                (ParsedValue::Absent, parsed) => parsed,
                _ => ParsedValue::Unreadable,
            };
        }
        sum
    }
}
