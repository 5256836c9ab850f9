//! Where the groups are sites, a cache leads from a raw value straight to its entries in a worker's table.

use std::ops::Range;

use fearless_simd::Simd;

use super::AggregateInput;
use crate::{
    aggregate::{key_encoding::KeyComponent, key_table::EntryOffset, table::AggregateTable},
    host::lru::{LOOKUP_BATCH_SIZE, Lru},
    record::RecordTally,
};

#[derive(Clone, Copy, Default)]
pub(super) struct CachedOffsets {
    pub(super) group: EntryOffset,
    /// Undefined unless hosts are tracked and the site has one.
    pub(super) host: EntryOffset,
}

/// The records of one slice of a batch, on their way into a table.
#[derive(Default)]
pub(super) struct SliceRecords {
    pub(super) range: Range<usize>,
    /// The lines of the records that are not yet in a group.
    pub(super) pending_lines: Vec<usize>,
    /// The lines of the others, and the index of each one's group.
    pub(super) lines: Vec<usize>,
    pub(super) groups: Vec<u32>,
}

pub(super) struct GroupCache {
    pub(super) lru: Lru<CachedOffsets>,
    tracks_hosts: bool,
}

impl GroupCache {
    pub(super) fn new(capacity: usize, tracks_hosts: bool) -> Self {
        Self { lru: Lru::new(capacity, CachedOffsets::default()), tracks_hosts }
    }

    /// Counts the pending records that hit the cache, and leaves the misses pending.
    #[inline(always)]
    pub(super) fn count_cache_hits<S: Simd>(
        &mut self,
        simd: S,
        input: &AggregateInput<'_>,
        slice: &mut SliceRecords,
        table: &mut AggregateTable,
        tally: &mut RecordTally,
    ) {
        self.lru.prepare(simd, input.records.get_values(input.columns.host, slice.range.clone()));
        let keys = &mut table.groups.keys;
        let hosts = &mut table.hosts.keys;
        let mut hits = [(0, CachedOffsets::default()); LOOKUP_BATCH_SIZE];
        let mut hit_count = 0;
        for index in 0..slice.pending_lines.len() {
            let line = slice.pending_lines[index];
            if let Some((_, &mut offsets)) = self.lru.get(simd, line - slice.range.start) {
                keys.prefetch(offsets.group);
                hosts.prefetch_records(offsets.host);
                hits[hit_count] = (line, offsets);
                hit_count += 1;
            } else {
                slice.pending_lines[index - hit_count] = line;
            }
        }
        slice.pending_lines.truncate(slice.pending_lines.len() - hit_count);
        for &(line, CachedOffsets { group, host }) in &hits[..hit_count] {
            let kind = KeyComponent::from_whole(keys.key(group)).kind();
            tally[kind] += 1;
            keys.add_records(group, 1);
            if self.tracks_hosts && kind.has_host() {
                hosts.add_records(host, 1);
            }
            slice.lines.push(line);
            slice.groups.push(keys.entry_index(group) as u32);
        }
    }

    /// `offsets` has the entries of each pending record.
    #[inline(always)]
    pub(super) fn insert_misses<S: Simd>(
        &mut self,
        simd: S,
        input: &AggregateInput<'_>,
        slice: &SliceRecords,
        offsets: &[CachedOffsets],
    ) {
        for (&line, &offsets) in slice.pending_lines.iter().zip(offsets) {
            let value = input.records.get_value(input.columns.host, line);
            let probe = self.lru.record_miss(simd, line - slice.range.start, value);
            self.lru.insert(simd, (value, probe), offsets);
        }
    }
}
