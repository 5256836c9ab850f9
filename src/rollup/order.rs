//! The order of a rollup's rows, and the external sort into it.
//!
//! A row is a run entry. Its key is its rank and then its group's key. Its payload is the rank's length and then the
//! value of each metric other than the records.

use std::sync::Arc;

use super::{Row, row::push_value};
use crate::{
    aggregate::{
        ChunkStore, Entry, GroupReader, Key, KeyArena, Run, RunWriter, SortedRuns, Spec,
        accumulator::{AccumulatorSet, ColumnKind, Metric},
        key_encoding::{BUCKET_LEN, push_bucket},
        sort_keys,
        varint::push_varint,
    },
    bytes::Padded,
    error::Error,
    host::Field,
    runtime::LazyThreadPool,
};

/// Which rows a rollup has, and how they are sorted and shown.
#[derive(Clone)]
pub(crate) struct RowOrder {
    /// The column that rows are sorted by within their time bucket. Any name that is no column means the records.
    pub(crate) column: String,
    /// The most rows in each time bucket.
    pub(crate) top: Option<usize>,
    pub(crate) in_unicode: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SortColumn {
    Records,
    Metric(Metric),
    /// With the key's position.
    Key(usize),
    /// The column that comes with the site at this position.
    HostKind(usize),
}

/// Greater than the first byte of any number.
const NULL_RANK: u8 = 9;

/// Appends bytes that sort as `number` does: its length, and then its significant bytes.
#[inline(always)]
fn push_ascending(out: &mut Vec<u8>, number: u64) {
    let skipped_len = number.leading_zeros() as usize / 8;
    out.push((8 - skipped_len) as u8);
    out.extend_from_slice(&number.to_be_bytes()[skipped_len..]);
}

#[inline(always)]
fn push_descending(out: &mut Vec<u8>, number: u64) {
    let skipped_len = number.leading_zeros() as usize / 8;
    out.push(skipped_len as u8);
    out.extend_from_slice(&(!number).to_be_bytes()[skipped_len..]);
}

/// Whole numbers sort by their value, and before other text.
fn push_text_rank(out: &mut Vec<u8>, text: &[u8]) {
    if text.is_empty() {
        return out.push(NULL_RANK);
    }
    push_ascending(out, str::from_utf8(text).ok().and_then(|text| text.parse().ok()).unwrap_or(u64::MAX));
    // A key's escaped text has no zero byte.
    out.extend(text.iter().chain(&[0]));
}

impl SortColumn {
    pub(super) fn find(spec: &Spec, name: &str) -> Self {
        let find_key = |is_match: &dyn Fn(&Key) -> bool| spec.keys.iter().position(is_match);
        match spec.metrics.iter().find(|metric| metric.to_string() == name) {
            Some(Metric::Records) => Self::Records,
            Some(&metric) => Self::Metric(metric),
            None if let Some(position) = find_key(&|key| key.column_name() == name) => Self::Key(position),
            None if name == Field::HostKind.name() => {
                find_key(&|key| *key == Key::Site).map_or(Self::Records, Self::HostKind)
            }
            None => Self::Records,
        }
    }

    /// Appends the bytes that define the order of rows: the time bucket, this column, most records, and the key.
    /// Keys and `first_seen` sort upwards, other metrics downwards, and nulls last. Returns the rank's length.
    #[inline(always)]
    pub(super) fn push_sort_key(self, row: &Row<'_>, out: &mut Vec<u8>) -> usize {
        let start = out.len();
        if row.spec.every.is_some() {
            push_bucket(out, row.spec.split_key(row.key()).1);
        }
        match self {
            Self::Records => {}
            Self::Metric(metric) => match row.get_value(metric) {
                Some(value) if metric == Metric::FirstSeen => push_ascending(out, value),
                Some(value) => push_descending(out, value),
                None => out.push(NULL_RANK),
            },
            Self::Key(position) => push_text_rank(out, row.get_component(position).escaped.bytes()),
            Self::HostKind(position) => push_text_rank(out, row.get_component(position).kind().name().as_bytes()),
        }
        push_descending(out, row.records());
        let rank_len = out.len() - start;
        row.key().push_to(out);
        rank_len
    }
}

/// Passes the first rows of each time bucket, given rows in order.
struct TopFilter {
    limit: usize,
    bucket_len: usize,
    latest_bucket: Vec<u8>,
    row_count: usize,
}

impl TopFilter {
    fn new(spec: &Spec, top: Option<usize>) -> Self {
        let bucket_len = if spec.every.is_some() { BUCKET_LEN } else { 0 };
        Self { limit: top.unwrap_or(usize::MAX), bucket_len, latest_bucket: Vec::new(), row_count: 0 }
    }

    #[inline(always)]
    fn accepts(&mut self, sort_key: Padded<'_>) -> bool {
        let bucket = &sort_key.window[..self.bucket_len];
        if self.bucket_len > 0 && self.latest_bucket != bucket {
            bucket.clone_into(&mut self.latest_bucket);
            self.row_count = 0;
        }
        self.row_count += 1;
        self.row_count <= self.limit
    }
}

/// Rows that wait to be sorted into a run.
struct SortBuffer {
    sort_keys: KeyArena,
    payloads: Vec<u8>,
    /// For each row, where its payload starts; and then where the last ends.
    payload_offsets: Vec<usize>,
    scratch: Vec<u8>,
}

impl SortBuffer {
    fn push(&mut self, column: SortColumn, row: &Row<'_>) {
        self.scratch.clear();
        let rank_len = column.push_sort_key(row, &mut self.scratch);
        let offset = self.sort_keys.push(Padded::pad(&mut self.scratch), None);
        self.sort_keys.add_records(offset, row.records());
        push_varint(&mut self.payloads, rank_len as u64);
        self.payloads.extend_from_slice(row.values);
        self.payload_offsets.push(self.payloads.len());
    }

    /// Sorting takes about as much again as the offsets and the keys' headers.
    fn size_bytes(&self) -> usize {
        self.sort_keys.size_bytes() + self.payloads.len() + 3 * size_of_val(&self.payload_offsets[..])
    }

    fn drain_sorted(&mut self, store: &Arc<ChunkStore>, mut filter: TopFilter) -> Result<Run, Error> {
        let mut writer = RunWriter::new(store);
        let keys = &self.sort_keys;
        for offset in sort_keys(keys).offsets().filter(|&offset| filter.accepts(keys.key(offset))) {
            let index = keys.entry_index(offset);
            let payload = &self.payloads[self.payload_offsets[index]..self.payload_offsets[index + 1]];
            writer.push_group(Entry { key: keys.key(offset), records: keys.records(offset), payload })?;
        }
        self.sort_keys.clear();
        self.payloads.clear();
        self.payload_offsets.truncate(1);
        writer.finish()
    }
}

/// The rows of one partition.
#[derive(Default)]
struct PartitionRows {
    sorted_runs: Vec<Run>,
    /// In the default order, rows with one record come last and by key, so they need no sorting.
    single_record_rows: Run,
    group_count: usize,
    sort_column_total: u128,
}

/// Turns groups into sorted rows.
struct RowSorter<'a> {
    spec: &'a Spec,
    store: &'a Arc<ChunkStore>,
    column: SortColumn,
    top: Option<usize>,
}

impl RowSorter<'_> {
    fn sort_partition(&self, mut reader: GroupReader) -> Result<PartitionRows, Error> {
        let spec = self.spec;
        let buffer_bytes = self.store.budget.sort_buffer_bytes();
        let mut buffer = SortBuffer {
            sort_keys: KeyArena::new(buffer_bytes),
            payloads: Vec::new(),
            payload_offsets: vec![0],
            scratch: Vec::new(),
        };
        let is_default_order = self.column == SortColumn::Records && spec.every.is_none();
        let mut single_record_writer = RunWriter::new(self.store);
        let mut single_record_filter = TopFilter::new(spec, self.top);
        let metrics: Vec<Metric> = spec.metrics.iter().copied().filter(|&metric| metric != Metric::Records).collect();
        let mut rows = PartitionRows::default();
        // It starts with the length of an empty rank.
        let mut payload = vec![0];
        while reader.next_group()?.is_some() {
            payload.truncate(1);
            for &metric in &metrics {
                push_value(&mut payload, reader.evaluate(metric)?);
            }
            let Entry { key, records, .. } = reader.get_group();
            rows.group_count += 1;
            if is_default_order && records == 1 {
                if single_record_filter.accepts(key) {
                    single_record_writer.push_group(Entry { key, records, payload: &payload })?;
                }
                continue;
            }
            let row = Row::new(spec, Entry { key, records, payload: &payload }, false);
            if let SortColumn::Metric(metric) = self.column
                && matches!(metric.column_kind(), ColumnKind::Count | ColumnKind::Bytes)
            {
                rows.sort_column_total += u128::from(row.get_value(metric).unwrap_or(0));
            }
            buffer.push(self.column, &row);
            if buffer.size_bytes() > buffer_bytes {
                rows.sorted_runs.push(buffer.drain_sorted(self.store, TopFilter::new(spec, self.top))?);
            }
        }
        rows.sorted_runs.push(buffer.drain_sorted(self.store, TopFilter::new(spec, self.top))?);
        rows.single_record_rows = single_record_writer.finish()?;
        Ok(rows)
    }

    /// Each sorted run was trimmed on its own, so together they may have too many rows.
    fn keep_top(&self, rows: Run, pool: &LazyThreadPool) -> Result<Run, Error> {
        let mut runs = SortedRuns::new(self.store.clone(), AccumulatorSet::default());
        runs.push(rows, pool)?;
        let mut reader = runs.read_groups()?;
        drop(runs);
        let mut filter = TopFilter::new(self.spec, self.top);
        let mut writer = RunWriter::new(self.store);
        while let Some(row) = reader.next_group()? {
            if filter.accepts(row.key) {
                writer.push_group(row)?;
            }
        }
        writer.finish()
    }
}

/// The result of [`sort_groups`].
pub(super) struct SortedRows {
    pub(super) rows: Run,
    pub(super) group_count: usize,
    pub(super) sort_column_total: u128,
}

pub(super) fn sort_groups(
    groups: SortedRuns,
    spec: &Spec,
    order: &RowOrder,
    pool: &LazyThreadPool,
) -> Result<SortedRows, Error> {
    let store = groups.store.clone();
    let column = SortColumn::find(spec, &order.column);
    let sorter = RowSorter { spec, store: &store, column, top: order.top };
    let mut sorted_runs = SortedRuns::new(store.clone(), AccumulatorSet::default());
    let mut single_record_runs = Vec::new();
    let mut group_count = 0;
    let mut sort_column_total = 0;
    for partition in groups.map_partitions(pool, |reader| sorter.sort_partition(reader))? {
        partition.sorted_runs.into_iter().try_for_each(|run| sorted_runs.push(run, pool))?;
        single_record_runs.push(partition.single_record_rows);
        group_count += partition.group_count;
        sort_column_total += partition.sort_column_total;
    }
    let mut rows = Run::concat([sorted_runs.merge(pool)?].into_iter().chain(single_record_runs));
    if order.top.is_some() {
        rows = sorter.keep_top(rows, pool)?;
    }
    Ok(SortedRows { rows, group_count, sort_column_total })
}
