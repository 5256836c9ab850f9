//! All of a record's fields, by name. Detection and conversion need them; counting does not.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueKind {
    Text,
    /// Written without quotes in JSON, if it is valid there: a number, a boolean or an array.
    Literal,
    Null,
}

/// The type of a column in typed output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ValueType {
    Text,
    Integer,
    Float,
    Boolean,
    /// Microseconds since 1970.
    Time,
}

impl ValueType {
    pub(crate) const ALL: [Self; 5] = [Self::Text, Self::Integer, Self::Float, Self::Boolean, Self::Time];

    /// The narrowest type for `value`. `007` is text, since a number would lose its zeros, and so is `1e5`, which is
    /// more likely hexadecimal.
    pub(crate) fn of(value: &[u8]) -> Self {
        let unsigned = value.strip_prefix(b"-").unwrap_or(value);
        let is_float = || str::from_utf8(value).is_ok_and(|text| text.parse().is_ok_and(f64::is_finite));
        match unsigned {
            _ if matches!(value, b"true" | b"false") => Self::Boolean,
            [b'0', b'0'..=b'9', ..] => Self::Text,
            [b'0'..=b'9', ..] if unsigned.iter().all(u8::is_ascii_digit) => {
                let fits = unsigned.len() < 19 || unsigned.len() == 19 && unsigned <= &b"9223372036854775807"[..];
                if fits { Self::Integer } else { Self::Text }
            }
            [b'0'..=b'9', ..] if unsigned.iter().any(|byte| b".+-".contains(byte)) && is_float() => Self::Float,
            _ => Self::Text,
        }
    }

    /// The narrowest type that holds the values of both.
    pub(crate) fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Integer, Self::Float) | (Self::Float, Self::Integer) => Self::Float,
            _ if self == other => self,
            _ => Self::Text,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NamedValue<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) value: &'a [u8],
    pub(crate) kind: ValueKind,
}

/// The name of the field for text that follows the format's own fields.
pub(crate) const EXTRA: &str = "_extra";

#[derive(Default)]
pub(crate) struct Fields {
    text: Vec<u8>,
    /// Each field's name range in `text`, the end offset of the value that follows the name, and its kind.
    entries: Vec<(Range<usize>, usize, ValueKind)>,
}

impl Fields {
    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.entries.clear();
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.entries.truncate(len);
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn push(&mut self, name: &[u8], kind: ValueKind, write_value: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len();
        self.text.extend_from_slice(name);
        write_value(&mut self.text);
        self.entries.push((start..start + name.len(), self.text.len(), kind));
    }

    pub(super) fn push_text(&mut self, name: &[u8], value: &[u8]) {
        self.push(name, ValueKind::Text, |text| text.extend_from_slice(value));
    }

    pub(super) fn get(&self, name: &str) -> Option<&[u8]> {
        self.iter().find(|field| field.name == name.as_bytes()).map(|field| field.value)
    }

    pub(crate) fn at(&self, index: usize) -> NamedValue<'_> {
        let (name, end, kind) = &self.entries[index];
        NamedValue { name: &self.text[name.clone()], value: &self.text[name.end..*end], kind: *kind }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = NamedValue<'_>> {
        (0..self.len()).map(|index| self.at(index))
    }
}
