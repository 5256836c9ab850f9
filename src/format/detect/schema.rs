//! Infers field names and types from a sample.

use std::collections::HashMap;

use fearless_simd::Level;

use crate::format::null::is_empty_or_null_marker;
use crate::{
    bytes::Padded,
    format::{
        EXTRA, FieldBinding, Fields, Format, Projection, Reader, Syntax, ValueKind, ValueType, roles::REQUEST_TARGET,
        value::MarkEvidence,
    },
    record::{Batch, Block, RecordBatch, Span, Status},
};

/// The maximum number of inferred fields. A conversion puts further ones in `_extra`.
const MAX_FIELDS: usize = 1000;
const EXAMPLE_BYTES: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FieldStats {
    pub(crate) name: String,
    /// A prefix of the first non-null value.
    pub(crate) example: String,
    /// The number of records that have the field.
    pub(in crate::format) records: usize,
    /// The number of non-null values.
    pub(in crate::format) values: usize,
    /// The number of values that are URL paths.
    pub(in crate::format) paths: usize,
    /// The narrowest type of all values. `None` if all are null.
    pub(crate) value_type: Option<ValueType>,
    pub(in crate::format) marks: MarkEvidence,
}

impl FieldStats {
    /// A `url` often holds only paths, and a request's target names the host only at a forward proxy.
    pub(in crate::format) fn may_name_hosts(&self) -> bool {
        2 * self.paths < self.values || self.values == 0 && self.name != REQUEST_TARGET
    }

    fn count(&mut self, value: &[u8], is_path: bool) {
        self.records += 1;
        if !is_empty_or_null_marker(value) {
            if self.values == 0 {
                self.example = String::from_utf8_lossy(&value[..value.len().min(EXAMPLE_BYTES)]).into_owned();
            }
            self.values += 1;
            self.marks.observe(value);
            self.paths += usize::from(is_path);
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct InferredSchema {
    pub(crate) fields: Vec<FieldStats>,
    pub(in crate::format) records: usize,
    /// The number of leading `fields` that records list directly. The rest are subfields.
    listed: usize,
}

impl Format {
    /// Parses `lines`, the first complete lines of an input, and passes the batch to `callback`.
    pub(crate) fn read_sample<T>(
        &self,
        lines: Padded<'_>,
        projection: &Projection,
        callback: impl FnOnce(&mut Reader, &Block<'_>, &Batch) -> T,
    ) -> T {
        let level = Level::new();
        let max_line = u32::MAX as usize;
        let joins = &self.framing(b'\n', max_line, level).frame(lines.bytes(), None).joins;
        let block = Block { text: lines, newline: b'\n', max_line, is_first: true, joins, header: None };
        let mut reader = Reader::new(self, projection, false, level);
        let mut batch = Batch::default();
        reader.read(&block, &mut batch);
        callback(&mut reader, &block, &batch)
    }
}

impl InferredSchema {
    pub(super) fn take(format: &Format, lines: Padded<'_>) -> Self {
        let mut schema = Self::default();
        let mut positions = HashMap::<Vec<u8>, usize>::new();
        let mut position = |fields: &mut Vec<FieldStats>, name: &[u8]| {
            positions.get(name).copied().or_else(|| {
                if fields.len() >= MAX_FIELDS || name == EXTRA.as_bytes() {
                    return None;
                }
                fields.push(FieldStats { name: String::from_utf8_lossy(name).into_owned(), ..FieldStats::default() });
                positions.insert(name.to_vec(), fields.len() - 1);
                Some(fields.len() - 1)
            })
        };
        let declared: Vec<&str> = match &format.syntax {
            Syntax::Templates(templates) => templates.field_names().collect(),
            Syntax::Table(table) => table.names.iter().map(String::as_str).collect(),
            _ => Vec::new(),
        };
        declared.into_iter().for_each(|name| _ = position(&mut schema.fields, name.as_bytes()));

        let mut projection = Projection::default();
        let has_target = matches!(format.syntax, Syntax::Templates(_)) && format.syntax.accepts(REQUEST_TARGET);
        let targets = has_target.then(|| projection.add_value(&FieldBinding::of(REQUEST_TARGET)));
        let mut target = FieldStats { name: REQUEST_TARGET.to_owned(), ..FieldStats::default() };
        format.read_sample(lines, &projection, |reader, block, batch| {
            let mut fields = Fields::default();
            for line in (0..batch.len()).filter(|&line| batch.statuses()[line] == Status::Record) {
                schema.records += 1;
                reader.fields(RecordBatch { block, batch }, line, &mut fields);
                for field in fields.iter() {
                    if let Some(position) = position(&mut schema.fields, field.name) {
                        let is_path = field.value.starts_with(b"/") && !field.value.starts_with(b"//");
                        schema.fields[position].count(field.value, is_path);
                        if field.kind != ValueKind::Null && !is_empty_or_null_marker(field.value) {
                            let known = &mut schema.fields[position].value_type;
                            let own = ValueType::of(field.value);
                            *known = Some(known.map_or(own, |known| known.with(own)));
                        }
                    }
                }
                if let Some(span) =
                    targets.map(|column| batch.column(column)[line]).filter(|&span| span != Span::ABSENT)
                {
                    let value = batch.values(block)(span).bytes();
                    target.count(value, value.starts_with(b"/") || !value.contains(&b':'));
                }
            }
        });
        schema.listed = schema.fields.len();
        schema.fields.extend(has_target.then_some(target));
        schema
    }

    /// Finds a field by exact name, or else case-insensitively.
    pub(crate) fn get(&self, name: &str) -> Option<&FieldStats> {
        let exact = self.fields.iter().find(|stats| stats.name == name);
        exact.or_else(|| self.fields.iter().find(|stats| stats.name.eq_ignore_ascii_case(name)))
    }

    pub(in crate::format) fn names(&self) -> Vec<String> {
        self.fields.iter().map(|stats| stats.name.clone()).collect()
    }

    /// The fields that a conversion writes.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &str> {
        self.fields[..self.listed].iter().map(|stats| stats.name.as_str())
    }
}
