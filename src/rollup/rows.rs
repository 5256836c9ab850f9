//! A finished rollup: its rows in order.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    fmt, io,
    num::NonZeroUsize,
    ops::Range,
    sync::Arc,
};

use super::{
    Aggregation, Row, RowOrder,
    order::{SortColumn, SortedRows, sort_groups},
};
use crate::{
    aggregate::{Column, Run, Spec, decode_entries},
    error::Error,
    runtime::LazyThreadPool,
};

/// Records by key, with their metrics.
pub struct Rollup {
    pub(super) aggregation: Aggregation,
    pub(crate) order: RowOrder,
    pub(super) rows: Run,
    /// Empty until [`Self::load`], which precedes any use of the public row accessors.
    pub(super) loaded_chunks: Vec<LoadedChunk>,
    /// The number of rows before any were trimmed.
    pub(crate) group_count: usize,
    /// The sum of the sort column over all of those, if it is a count other than the records.
    pub(crate) sort_column_total: u128,
}

pub(super) struct LoadedChunk {
    bytes: Arc<[u8]>,
    /// The number of rows up to its end.
    end_row: usize,
}

/// Whether a rollup still has its groups, which [`Rollup::split`] needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GroupRetention {
    Keep,
    Release,
}

impl Aggregation {
    pub(crate) fn sort(
        mut self,
        order: RowOrder,
        retention: GroupRetention,
        pool: &LazyThreadPool,
    ) -> Result<Rollup, Error> {
        let groups = if retention == GroupRetention::Keep { self.groups.clone() } else { self.groups.take() };
        let SortedRows { rows, group_count, sort_column_total } = sort_groups(groups, &self.spec, &order, pool)?;
        Ok(Rollup { aggregation: self, order, rows, loaded_chunks: Vec::new(), group_count, sort_column_total })
    }
}

impl fmt::Debug for Rollup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Rollup").field("spec", self.spec()).field("rows", &self.len()).finish_non_exhaustive()
    }
}

impl Rollup {
    /// Any time bucket, then the keys, then the metrics.
    pub fn columns(&self) -> Vec<Column> {
        self.spec().columns()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.loaded_chunks.last().map_or_else(|| self.rows.group_count(), |chunk| chunk.end_row)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The records that were selected. Untrimmed rows sum to this.
    pub fn records(&self) -> u64 {
        self.aggregation.record_counts.records()
    }

    /// The version of the list that the sites follow.
    pub fn list_version(&self) -> String {
        self.aggregation.provenance.list_version()
    }

    /// The zone of its time buckets: an IANA name or an offset.
    pub fn time_zone(&self) -> &str {
        &self.spec().zone.name
    }

    /// What shaped it, each under its option's name and in a canonical form.
    pub fn settings(&self) -> BTreeMap<String, String> {
        self.aggregation.provenance.settings(self.spec())
    }

    /// Gives bytes that sort as the rows do, also among the other [parts](Self::split) of one whole.
    pub fn sort_keys(&self) -> impl Fn(Row<'_>) -> Vec<u8> + Sync + use<> {
        let column = SortColumn::find(self.spec(), &self.order.column);
        move |row| {
            let mut sort_key = Vec::new();
            column.push_sort_key(&row, &mut sort_key);
            sort_key
        }
    }

    /// Saved states that divide the groups by a hash of their keys, on any machine alike. Merging the parts that have
    /// one position gives that share of the whole, so that no machine has to hold every row.
    pub fn split(&self, parts: NonZeroUsize) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        let states: Vec<io::Result<Vec<u8>>> = match self.aggregation.split_state(parts) {
            Ok(states) => states.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(io::Error::other(error))],
        };
        states.into_iter()
    }

    /// The rows in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.rows(0..self.len())
    }

    /// Some of the rows, so that threads can share the work. It panics beyond the last.
    pub fn rows(&self, range: Range<usize>) -> impl ExactSizeIterator<Item = Row<'_>> {
        let (skipped_chunks, chunks) =
            self.loaded_chunks.split_at(self.loaded_chunks.partition_point(|chunk| chunk.end_row <= range.start));
        let skipped_row_count = skipped_chunks.last().map_or(0, |chunk| chunk.end_row);
        let mut rows =
            chunks.iter().flat_map(|chunk| self.decode_rows(&chunk.bytes)).skip(range.start - skipped_row_count);
        range.map(move |_| rows.next().expect("the range is within the rows"))
    }

    pub(crate) fn spec(&self) -> &Spec {
        &self.aggregation.spec
    }

    /// Reads every row into memory, whatever the limit.
    pub(crate) fn load(mut self) -> Result<Self, Error> {
        let mut end_row = 0;
        for chunk in &self.rows.chunks {
            end_row += chunk.group_count;
            self.loaded_chunks.push(LoadedChunk { bytes: chunk.data.read()?, end_row });
        }
        Ok(self)
    }

    /// For each row, up to `host_count` hosts with the most records. `aggregation` has the same keys.
    pub(crate) fn find_top_hosts(
        &self,
        aggregation: &Aggregation,
        host_count: usize,
    ) -> Result<Vec<Vec<(String, u64)>>, Error> {
        let row_indexes: HashMap<&[u8], usize> = self.iter().map(|row| row.key().bytes()).zip(0..).collect();
        let mut top_hosts = vec![Vec::<(String, u64)>::new(); self.len()];
        let mut reader = aggregation.groups.read_groups()?;
        while let Some(group) = reader.next_group()? {
            let Some(hosts) = row_indexes.get(group.key.bytes()).map(|&index| &mut top_hosts[index]) else { continue };
            while let Some((host, records)) = reader.next_host()? {
                // Hosts come in order, so one with equal records goes after those that are already there.
                let position = hosts.partition_point(|&(_, other)| Reverse(other) <= Reverse(records));
                if position < host_count {
                    hosts.insert(position, (String::from_utf8_lossy(host.bytes()).into_owned(), records));
                    hosts.truncate(host_count);
                }
            }
        }
        Ok(top_hosts)
    }

    /// The rows are stored in this many chunks, none of which is empty.
    pub(crate) fn chunk_count(&self) -> usize {
        self.rows.chunks.len()
    }

    /// Streams the rows of some chunks, which need not be loaded.
    #[inline(always)]
    pub(crate) fn for_each_row(&self, chunks: Range<usize>, mut each: impl FnMut(Row<'_>)) -> Result<(), Error> {
        for chunk in &self.rows.chunks[chunks] {
            for row in self.decode_rows(&chunk.data.read()?) {
                each(row);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn decode_rows<'a>(&'a self, chunk: &'a [u8]) -> impl Iterator<Item = Row<'a>> {
        decode_entries(chunk).map(
            #[inline(always)]
            |entry| Row::new(self.spec(), entry, self.order.in_unicode),
        )
    }
}
