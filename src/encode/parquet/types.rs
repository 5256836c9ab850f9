//! The type of a Parquet column, which widens until it holds every value exactly.

use std::sync::Arc;

use parquet::{
    basic::{LogicalType, Repetition, TimeUnit, Type as Physical},
    errors::Result,
    schema::types::{Type, TypePtr},
};

use crate::{
    encode::typed::{is_null_unless_text, split_time},
    format::ValueType,
};

/// An `f64` holds every integer up to this magnitude.
const MAX_EXACT_INTEGER: u64 = 1 << f64::MANTISSA_DIGITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ColumnType {
    Boolean,
    Integer,
    /// Has an integer beyond [`MAX_EXACT_INTEGER`], so it cannot widen to `Float`.
    LargeInteger,
    Float,
    Microseconds,
    Text,
}

impl From<ValueType> for ColumnType {
    fn from(value_type: ValueType) -> Self {
        match value_type {
            ValueType::Text => Self::Text,
            ValueType::Integer => Self::Integer,
            ValueType::Float => Self::Float,
            ValueType::Boolean => Self::Boolean,
            ValueType::Time => Self::Microseconds,
        }
    }
}

impl ColumnType {
    /// The narrowest type that holds the values of `self` and that of `cell`.
    pub(super) fn widen(self, cell: &[u8]) -> Self {
        if self == Self::Text || is_null_unless_text(cell) {
            return self;
        }
        if self == Self::Microseconds {
            return if split_time(cell).microseconds.is_empty() { Self::Text } else { self };
        }
        match (self, Self::of_cell(cell)) {
            (own, other) if own == other => own,
            (Self::Integer, wider @ (Self::LargeInteger | Self::Float)) => wider,
            (Self::LargeInteger | Self::Float, Self::Integer) => self,
            _ => Self::Text,
        }
    }

    fn of_cell(cell: &[u8]) -> Self {
        let value_type = ValueType::of(cell);
        if cell.len() <= f64::DIGITS as usize && !cell.iter().any(|byte| matches!(byte, b'e' | b'E')) {
            return value_type.into();
        }
        let text = str::from_utf8(cell).unwrap_or_default();
        match value_type {
            ValueType::Integer if text.parse::<i64>().is_ok_and(|value| value.unsigned_abs() > MAX_EXACT_INTEGER) => {
                Self::LargeInteger
            }
            ValueType::Float if !is_exact_float(text) => Self::Text,
            _ => value_type.into(),
        }
    }

    pub(super) fn build_field(self, name: &str) -> Result<TypePtr> {
        let (physical, logical) = match self {
            Self::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Self::Integer | Self::LargeInteger => (Physical::INT64, None),
            Self::Float => (Physical::DOUBLE, None),
            Self::Boolean => (Physical::BOOLEAN, None),
            Self::Microseconds => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))),
        };
        let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
        field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
    }
}

/// Whether the nearest `f64` prints with the same significant digits as `text`.
fn is_exact_float(text: &str) -> bool {
    let Ok(value) = text.parse::<f64>() else { return false };
    let digit_count = significant_digits(text).count();
    let has_same_digits = |printed: String| significant_digits(&printed).eq(significant_digits(text));
    digit_count == 0
        || digit_count <= f64::DIGITS as usize && value.is_normal()
        || has_same_digits(format!("{value:e}"))
        || digit_count <= usize::from(u8::MAX) && has_same_digits(format!("{value:.*e}", digit_count - 1))
}

fn significant_digits(number: &str) -> impl Iterator<Item = u8> {
    let mantissa = number.split(['e', 'E']).next().unwrap_or(number);
    mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit)
}
