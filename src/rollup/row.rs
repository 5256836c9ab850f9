//! One row of a rollup, and its cells.

use std::borrow::Cow;

use crate::{
    aggregate::{
        Entry, Key, Spec,
        accumulator::{ColumnKind, Metric, decode_time},
        key_encoding::KeyComponent,
        period::SECOND,
        varint::{push_varint, take_tag, take_varint},
    },
    bytes::Padded,
    host::to_unicode,
    record::RecordKind,
};

/// One value of a row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// The records have no such value.
    Null,
    /// A key.
    Text(Cow<'a, str>),
    /// Records, bytes, hosts or clients.
    Count(u64),
    /// A duration in milliseconds.
    Millis(f64),
    /// Nanoseconds since 1970.
    Time(i64),
}

impl Cell<'_> {
    fn from_value(metric: Metric, value: Option<u64>) -> Self {
        match (metric.column_kind(), value) {
            (_, None) => Self::Null,
            (ColumnKind::Millis, Some(nanos)) => Self::Millis(nanos as f64 / 1e6),
            (ColumnKind::Time, Some(time)) => Self::Time(decode_time(time)),
            (_, Some(count)) => Self::Count(count),
        }
    }
}

/// Receives a row's cells in the order of the columns.
pub(crate) trait CellSink<'a> {
    fn push_cell(&mut self, cell: Cell<'a>);

    /// ASCII text that no format has to escape.
    fn push_plain_text(&mut self, text: Padded<'a>) {
        self.push_cell(str::from_utf8(text.bytes()).map_or(Cell::Null, |text| Cell::Text(text.into())));
    }

    fn push_kind(&mut self, kind: RecordKind) {
        self.push_cell(Cell::Text(kind.name().into()));
    }
}

impl<'a, F: FnMut(Cell<'a>)> CellSink<'a> for F {
    #[inline]
    fn push_cell(&mut self, cell: Cell<'a>) {
        self(cell);
    }
}

/// Appends a metric's value to a row's payload.
#[inline(always)]
pub(super) fn push_value(payload: &mut Vec<u8>, value: Option<u64>) {
    payload.push(value.is_some().into());
    if let Some(value) = value {
        push_varint(payload, value);
    }
}

#[inline(always)]
fn take_value(values: &mut &[u8]) -> Option<u64> {
    take_tag(values, true.into())?;
    take_varint(values)
}

/// One group of a [`Rollup`](super::Rollup).
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) spec: &'a Spec,
    key: Padded<'a>,
    records: u64,
    /// Of each metric other than the records.
    pub(super) values: &'a [u8],
    in_unicode: bool,
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub(super) fn new(spec: &'a Spec, entry: Entry<'a>, in_unicode: bool) -> Self {
        let mut values = entry.payload;
        let rank_len = take_varint(&mut values).expect("a row's payload starts with its rank's length") as usize;
        Self { spec, key: entry.key.slice(rank_len, entry.key.len), records: entry.records, values, in_unicode }
    }

    /// How many records it has.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// Its site in ASCII and the kind of that, if the rollup is by site. Some kinds have an empty site.
    pub fn site(&self) -> Option<(&'a str, RecordKind)> {
        let site = self.spec.find_site(self.key)?;
        Some((str::from_utf8(site.escaped.bytes()).ok()?, site.kind()))
    }

    /// A cell for each of the rollup's columns.
    pub fn cells(&self) -> Vec<Cell<'a>> {
        let mut cells = Vec::new();
        self.for_each_cell(|cell| cells.push(cell));
        cells
    }

    /// The same, without allocating.
    #[inline]
    pub fn for_each_cell(&self, mut each: impl FnMut(Cell<'a>)) {
        self.visit(&mut each);
    }

    #[inline(always)]
    pub(super) fn key(&self) -> Padded<'a> {
        self.key
    }

    pub(super) fn get_component(&self, position: usize) -> KeyComponent<'a> {
        KeyComponent::find(self.key, position).expect("a key has a component for each of the spec's")
    }

    /// `None` for null, or for a metric that the rollup lacks.
    pub(crate) fn get_value(&self, metric: Metric) -> Option<u64> {
        if metric == Metric::Records {
            return Some(self.records);
        }
        let mut values = self.values;
        let stored_metrics = self.spec.metrics.iter().filter(|&&stored| stored != Metric::Records);
        stored_metrics.map(|&stored| (stored, take_value(&mut values))).find(|(stored, _)| *stored == metric)?.1
    }

    #[inline(always)]
    pub(crate) fn visit(&self, sink: &mut impl CellSink<'a>) {
        let (mut components, bucket) = self.spec.split_key(self.key);
        if self.spec.every.is_some() {
            sink.push_cell(bucket.map_or(Cell::Null, |start| Cell::Time(start.saturating_mul(SECOND))));
        }
        for (index, key) in self.spec.keys.iter().enumerate() {
            let component = if index + 1 == self.spec.keys.len() {
                KeyComponent::from_whole(components)
            } else {
                KeyComponent::take(&mut components).expect("a key has a component for each of the spec's")
            };
            let is_site = matches!(key, Key::Site);
            if component.escaped.len == 0 {
                sink.push_cell(Cell::Null);
            } else if self.in_unicode && key.is_name() {
                sink.push_cell(
                    str::from_utf8(component.escaped.bytes()).map_or(Cell::Null, |name| Cell::Text(to_unicode(name))),
                );
            } else if is_site || component.is_plain() {
                sink.push_plain_text(component.escaped);
            } else {
                sink.push_cell(component.decode_text().map_or(Cell::Null, Cell::Text));
            }
            if is_site {
                sink.push_kind(component.kind());
            }
        }
        let mut values = self.values;
        for &metric in &self.spec.metrics {
            sink.push_cell(match metric {
                Metric::Records => Cell::Count(self.records),
                _ => Cell::from_value(metric, take_value(&mut values)),
            });
        }
    }
}
