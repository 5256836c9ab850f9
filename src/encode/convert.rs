//! Rewrites parsed records in another syntax.

use std::collections::HashMap;

use super::{
    Addition, FieldSyntax,
    cells::{push_cell, push_row},
    typed,
};
use crate::{
    format::{Dialect, EXTRA, Fields, NamedValue, Validator, ValueKind, ValueParser, ValueType},
    record::{OversizedFragment, RecordKind},
    text::{for_each_ascii_byte, is_formula, push_json_byte, push_json_string, push_quoted_byte},
};

/// The columns for unmapped fields, and for an unparsed line and its kind.
const RESERVED: [&str; 3] = [EXTRA, "_raw", "_error"];

/// The syntax that records are rewritten in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Conversion {
    Json,
    /// The types matter only to typed rows.
    Table {
        separator: u8,
        columns: Vec<(String, ValueType)>,
    },
}

impl Conversion {
    /// A table of the distinct names, other than those that are `added`. Each has a type that suits all its values.
    pub(crate) fn table(separator: u8, sampled_columns: &[(String, Option<ValueType>)], added: &[String]) -> Self {
        let mut types: HashMap<&str, Option<ValueType>> = HashMap::new();
        for (name, own) in sampled_columns {
            let known = types.entry(name).or_default();
            *known = known.iter().chain(own).copied().reduce(ValueType::with);
        }
        added.iter().map(String::as_str).chain(RESERVED).for_each(|name| _ = types.remove(name));
        let column = |(name, _): &(String, _)| Some((name.clone(), types.remove(&**name)?.unwrap_or(ValueType::Text)));
        Self::Table { separator, columns: sampled_columns.iter().filter_map(column).collect() }
    }

    pub(crate) fn syntax(&self) -> FieldSyntax {
        match self {
            Self::Json => FieldSyntax::JsonMember,
            Self::Table { separator: b',', .. } => FieldSyntax::FormulaEscapedCsv,
            Self::Table { separator, .. } => FieldSyntax::Cell(Dialect::Spreadsheet, *separator),
        }
    }

    pub(crate) fn push_header(&self, added: &[Addition], out: &mut Vec<u8>) {
        let Self::Table { separator, columns } = self else { return };
        let type_of = |added: &Addition| if added.field.is_flag() { ValueType::Boolean } else { ValueType::Text };
        let others = added
            .iter()
            .map(|added| (&*added.name, type_of(added)))
            .chain(RESERVED.map(|name| (name, ValueType::Text)));
        let columns = columns.iter().map(|(name, value_type)| (name.as_str(), *value_type)).chain(others);
        if *separator == typed::CELL_END {
            return typed::push_header(columns, out);
        }
        push_row(out, columns.map(|(name, _)| name), *separator);
    }

    /// Writes a `fragment` of an unparsed line. The fragments of an oversized line may split a character, so their
    /// non-ASCII bytes are escaped individually.
    pub(super) fn push_unparsed(
        &self,
        added: usize,
        kind: RecordKind,
        fragment: OversizedFragment<'_>,
        out: &mut Vec<u8>,
    ) {
        let OversizedFragment { bytes, starts_line, ends_line } = fragment;
        let (before, after) = match self {
            Self::Json => (format!(r#"{{"_error":"{}","_raw":"#, kind.name()).into_bytes(), b"}\n".to_vec()),
            &Self::Table { separator, ref columns } => {
                let after = [&[separator], kind.name().as_bytes(), &[row_end(separator)]].concat();
                (vec![separator; columns.len() + added + 1], after)
            }
        };
        out.extend_from_slice(if starts_line { &before } else { &[] });
        match self {
            Self::Table { separator: typed::CELL_END, .. } if kind == RecordKind::Oversized => {
                for_each_ascii_byte(bytes, |byte| out.push(byte));
            }
            _ if kind == RecordKind::Oversized => {
                let push_byte = if *self == Self::Json { push_json_byte } else { push_quoted_byte };
                out.extend(starts_line.then_some(b'"'));
                out.extend(
                    (starts_line && self.syntax() == FieldSyntax::FormulaEscapedCsv && is_formula(bytes))
                        .then_some(b'\''),
                );
                for_each_ascii_byte(bytes, |byte| push_byte(out, byte));
                out.extend(ends_line.then_some(b'"'));
            }
            Self::Json => push_json_string(out, bytes),
            Self::Table { separator, .. } => push_cell(out, bytes, *separator),
        }
        out.extend_from_slice(if ends_line { &after } else { &[] });
    }
}

fn row_end(separator: u8) -> u8 {
    if separator == typed::CELL_END { typed::ROW_END } else { b'\n' }
}

/// Maps a record's fields to output columns. It is reused while consecutive records have the same names.
#[derive(Default)]
struct ColumnMapping {
    names: Vec<Vec<u8>>,
    /// For each column or member, the index of its field.
    columns: Vec<Option<usize>>,
    /// The fields that have no column, or a duplicate name.
    extra: Vec<usize>,
    /// The index of an added name that the record already has.
    conflict: Option<usize>,
}

impl ColumnMapping {
    fn new(conversion: &Conversion, fields: &Fields, added: &[String]) -> Self {
        let mut mapping = Self { names: fields.iter().map(|field| field.name.to_vec()).collect(), ..Self::default() };
        let mut columns: HashMap<&[u8], usize> = HashMap::new();
        if let Conversion::Table { columns: names, .. } = conversion {
            columns.extend(names.iter().map(|(name, _)| name.as_bytes()).zip(0..));
            mapping.columns.resize(names.len(), None);
        }
        for (index, field) in fields.iter().enumerate() {
            if let Some(name) = added.iter().position(|name| name.as_bytes() == field.name) {
                mapping.conflict.get_or_insert(name);
                continue;
            }
            if *conversion == Conversion::Json && field.name != EXTRA.as_bytes() && !columns.contains_key(field.name) {
                columns.insert(field.name, columns.len());
                mapping.columns.push(None);
            }
            match columns.get(field.name).map(|&column| &mut mapping.columns[column]) {
                Some(free @ None) => *free = Some(index),
                _ => mapping.extra.push(index),
            }
        }
        mapping
    }
}

#[derive(Default)]
pub(super) struct Converter {
    validator: Validator,
    mapping: Option<ColumnMapping>,
    /// The fields of the last record that its columns do not hold exactly.
    unmapped_fields: Vec<usize>,
    extra: Vec<u8>,
    /// Reads the current input's timestamps, if they have a typed column.
    pub(super) time: Option<ValueParser>,
}

impl Converter {
    /// Updates the column mapping for `fields`, and returns the index of a name in `added` that conflicts with them.
    pub(super) fn map_columns(&mut self, conversion: &Conversion, fields: &Fields, added: &[String]) -> Option<usize> {
        self.mapping.take_if(|known| !known.names.iter().map(Vec::as_slice).eq(fields.iter().map(|field| field.name)));
        self.mapping.get_or_insert_with(|| ColumnMapping::new(conversion, fields, added)).conflict
    }

    /// Writes the record last passed to [`Self::map_columns`]. `push_additions` writes each addition after a separator.
    pub(super) fn write(
        &mut self,
        conversion: &Conversion,
        fields: &Fields,
        out: &mut Vec<u8>,
        push_additions: impl FnOnce(&mut Vec<u8>),
    ) {
        let Self { validator, mapping: Some(mapping), unmapped_fields, extra, time } = self else { return };
        unmapped_fields.clone_from(&mapping.extra);
        time.iter_mut().for_each(|time| time.load_date(fields));
        if let &Conversion::Table { separator, ref columns } = conversion {
            for (index, &(_, value_type)) in mapping.columns.iter().zip(columns) {
                match index.map(|index| fields.at(index)) {
                    None => {}
                    Some(field) if separator != typed::CELL_END => push_cell(out, field.value, separator),
                    Some(field) if typed::push_value(out, field, value_type, time.as_mut()) => {}
                    Some(_) => unmapped_fields.extend(*index),
                }
                out.push(separator);
            }
        }
        let extras = || unmapped_fields.iter().map(|&index| fields.at(index));
        // A line's own trailing text needs no object around it.
        let text = extras().next().filter(|first| unmapped_fields.len() == 1 && first.name == EXTRA.as_bytes());
        extra.clear();
        if text.is_none() && !unmapped_fields.is_empty() {
            open_object(validator, extras(), extra);
            extra.push(b'}');
        }
        match conversion {
            Conversion::Json => {
                let object = (!extra.is_empty()).then_some(NamedValue {
                    name: EXTRA.as_bytes(),
                    value: extra,
                    kind: ValueKind::Literal,
                });
                let members = mapping.columns.iter().flatten().map(|&index| fields.at(index));
                open_object(validator, members.chain(text).chain(object), out);
                push_additions(out);
                out.extend_from_slice(b"}\n");
            }
            &Conversion::Table { separator, .. } => {
                let start = out.len();
                push_additions(out);
                // Moves the leading separator to the end, since each cell is followed by its separator.
                let rotation = usize::from(out.len() > start);
                out[start..].rotate_left(rotation);
                push_cell(out, text.map_or(extra, |field| field.value), separator);
                out.extend_from_slice(&[separator, separator, row_end(separator)]);
            }
        }
    }
}

fn open_object<'a>(validator: &mut Validator, members: impl Iterator<Item = NamedValue<'a>>, out: &mut Vec<u8>) {
    out.push(b'{');
    for (index, NamedValue { name, value, kind }) in members.enumerate() {
        out.extend((index > 0).then_some(b','));
        push_json_string(out, name);
        out.push(b':');
        let is_integer = || matches!(value, [b'0'] | [b'1'..=b'9', ..]) && value.iter().all(u8::is_ascii_digit);
        match kind {
            ValueKind::Null => out.extend_from_slice(b"null"),
            ValueKind::Literal if is_integer() || str::from_utf8(value).is_ok() && validator.is_valid(value) => {
                out.extend_from_slice(value);
            }
            _ => push_json_string(out, value),
        }
    }
}
