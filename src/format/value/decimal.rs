//! Decides whether a column's numbers have a decimal point or a decimal comma.

use crate::{
    format::{FieldBinding, Format},
    record::Role,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DecimalMark {
    /// `1.375` is a fraction, and `1,375` is not a valid duration.
    Unknown,
    /// Commas separate thousands.
    Point,
    /// Points separate thousands.
    Comma,
    /// Both `1.375` and `1,375` are fractions.
    Either,
}

impl DecimalMark {
    pub(super) fn allows_comma(self) -> bool {
        matches!(self, Self::Comma | Self::Either)
    }

    /// Returns `text` without thousands separators, if it starts with a number that has them.
    pub(super) fn remove_grouping(self, text: &[u8]) -> Option<Vec<u8>> {
        let separator = match self {
            Self::Point => b',',
            Self::Comma => b'.',
            Self::Unknown | Self::Either => return None,
        };
        let integer_len = text.iter().take_while(|&&byte| byte.is_ascii_digit() || byte == separator).count();
        let (integer, rest) = text.split_at(integer_len);
        let digits = integer.iter().filter(|&&byte| byte != separator);
        is_grouped(integer, separator).then(|| digits.chain(rest).copied().collect())
    }
}

/// Matches `1,375` and `12,375,000`, where `separator` is the comma.
fn is_grouped(number: &[u8], separator: u8) -> bool {
    let mut groups = number.split(|&byte| byte == separator);
    number.contains(&separator)
        && groups.next().is_some_and(|first| matches!(first, [b'1'..=b'9', ..]) && first.len() <= 3)
        && groups.all(|group| group.len() == 3)
}

/// What a field's sampled values show about their decimal mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::format) struct MarkEvidence {
    has_decimal_point: bool,
    has_decimal_comma: bool,
    /// A value such as `1,375` fits both marks.
    has_ambiguous_comma: bool,
}

impl MarkEvidence {
    pub(in crate::format) fn observe(&mut self, value: &[u8]) {
        let value = value.trim_ascii();
        let is_mark = |byte: &u8| matches!(byte, b'.' | b',');
        let (number, unit) = value.split_at(value.iter().take_while(|it| it.is_ascii_digit() || is_mark(it)).count());
        let Some(last_index) = number.iter().rposition(is_mark) else { return };
        if last_index + 1 == number.len() || unit.iter().any(u8::is_ascii_digit) {
            return;
        }
        let last_mark = number[last_index];
        let integer = &number[..last_index];
        let has_one_mark = !integer.iter().any(is_mark);
        let is_comma_decimal = if has_one_mark && is_grouped(number, last_mark) {
            self.has_ambiguous_comma |= last_mark == b',';
            return;
        } else if integer.contains(&last_mark) {
            // A repeated mark separates thousands, or the items of a list.
            if !is_grouped(number, last_mark) {
                return;
            }
            last_mark == b'.'
        } else {
            last_mark == b','
        };
        self.has_decimal_comma |= is_comma_decimal;
        self.has_decimal_point |= !is_comma_decimal;
    }

    /// Whether some value cannot be parsed until a later one shows the mark.
    pub(in crate::format) fn is_ambiguous(self) -> bool {
        self.has_ambiguous_comma && self.to_mark().is_none()
    }

    fn to_mark(self) -> Option<DecimalMark> {
        match (self.has_decimal_point, self.has_decimal_comma) {
            (true, true) => Some(DecimalMark::Either),
            (true, false) => Some(DecimalMark::Point),
            (false, true) => Some(DecimalMark::Comma),
            (false, false) => None,
        }
    }
}

impl Format {
    /// Uses the sampled values of `binding`, else those of the duration, else the table's separator: locales that have
    /// a decimal comma separate cells with semicolons.
    pub(super) fn infer_decimal_mark(&self, binding: &FieldBinding) -> DecimalMark {
        let find_mark =
            |binding: &FieldBinding| binding.sources.iter().find_map(|name| self.schema.get(name)?.marks.to_mark());
        let has_semicolons = self.table().is_some_and(|table| table.separator == b';');
        let default = if has_semicolons { DecimalMark::Either } else { DecimalMark::Unknown };
        find_mark(binding).or_else(|| find_mark(&self.role(Role::Duration)?)).unwrap_or(default)
    }
}
