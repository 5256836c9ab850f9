//! One worker's groups, until they are flushed as a run.

use super::{
    Entry, RunWriter,
    accumulator::{AccumulatorSet, Accumulators},
    key_table::{EntryOffset, KeyBatch, KeyTable},
    sketches::KeySketches,
    sort::{SORT_ENTRY_BYTES, sort_keys},
};
use crate::{bytes::array_at, error::Error};

/// A host's key is its group's index in this many bytes, big-endian, and then the host.
pub(super) const GROUP_INDEX_LEN: usize = 4;

/// States are read in key order, which is random in memory, so they are prefetched this many at a time.
const PREFETCH_GROUP_COUNT: usize = 16;

fn get_group_index(host_key: &[u8]) -> usize {
    u32::from_be_bytes(*array_at(host_key, 0)) as usize
}

pub(super) struct AggregateTable {
    /// Without accumulators or hosts, a key may have several entries.
    pub(super) groups: KeyTable,
    /// Indexed by the order in which groups were added.
    pub(super) accumulators: Accumulators,
    /// The records of each host in each group.
    pub(super) hosts: KeyTable,
    max_bytes: usize,
}

impl AggregateTable {
    pub(super) fn new(accumulators: AccumulatorSet, max_bytes: usize, tracks_hosts: bool) -> Self {
        // With huge pages reserved memory is resident, so each arena reserves only its usual share of a full table.
        let arena_bytes = max_bytes / 8 * if tracks_hosts { 3 } else { 6 };
        Self {
            groups: KeyTable::new(arena_bytes),
            accumulators: accumulators.create(),
            hosts: KeyTable::new(arena_bytes),
            max_bytes,
        }
    }

    /// Whether it has to be flushed. The size includes what flushing needs.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        let entry_count = self.groups.keys.len() + self.hosts.keys.len();
        let key_bytes = self.groups.size_bytes() + self.hosts.size_bytes();
        key_bytes + self.accumulators.size_bytes() + entry_count * SORT_ENTRY_BYTES > self.max_bytes
    }

    /// Empties the batch, and gives `each` the index and the offset of each key's group.
    #[inline(always)]
    pub(super) fn add_keys(&mut self, batch: &mut KeyBatch, mut each: impl FnMut(u32, EntryOffset)) {
        self.groups.add_batch(batch, |keys, offset| each(keys.entry_index(offset) as u32, offset));
        self.accumulators.resize(self.groups.keys.len());
    }

    /// Writes the groups and their hosts in order, adds them to `sketches`, and empties the table.
    pub(super) fn drain_into(&mut self, writer: &mut RunWriter<'_>, sketches: &mut KeySketches) -> Result<(), Error> {
        let keys = &self.groups.keys;
        let sorted_groups = sort_keys(keys);
        let mut group_indexes = Vec::new();
        if !self.hosts.keys.is_empty() || !self.accumulators.is_empty() {
            group_indexes.extend(sorted_groups.offsets().map(|offset| keys.entry_index(offset) as u32));
        }
        if !self.hosts.keys.is_empty() {
            // With each group's rank in place of its index, the hosts sort in the order of the groups.
            let mut ranks = vec![0; keys.len()];
            for (rank, &index) in (0u32..).zip(&group_indexes) {
                ranks[index as usize] = rank;
            }
            self.hosts.keys.edit_keys(|key| {
                let rank = ranks[get_group_index(key)];
                key[..GROUP_INDEX_LEN].copy_from_slice(&rank.to_be_bytes());
            });
        }
        let host_keys = &self.hosts.keys;
        let sorted_hosts = sort_keys(host_keys);
        let mut host_offsets = sorted_hosts.offsets().peekable();
        let mut offsets = sorted_groups.offsets().enumerate().peekable();
        let mut payload = Vec::new();
        while let Some((rank, offset)) = offsets.next() {
            if rank % PREFETCH_GROUP_COUNT == 0 {
                let mut slices = group_indexes.chunks(PREFETCH_GROUP_COUNT).skip(rank / PREFETCH_GROUP_COUNT + 1);
                self.accumulators.prefetch_heap(slices.next().unwrap_or_default());
                self.accumulators.prefetch(slices.next().unwrap_or_default());
            }
            let key = keys.key(offset);
            let mut records = keys.records(offset);
            while let Some((_, duplicate)) = offsets.next_if(|&(_, next)| keys.key(next).equals(key)) {
                records += keys.records(duplicate);
            }
            self.accumulators.serialize(keys.entry_index(offset), &mut payload);
            writer.push_group(Entry { key, records, payload: &payload })?;
            let key_hash = sketches.add_group(key);
            while let Some(offset) = host_offsets.next_if(|&next| get_group_index(host_keys.key(next).window) == rank) {
                let host_key = host_keys.key(offset);
                let host = host_key.slice(GROUP_INDEX_LEN, host_key.len);
                writer.push_host(host, host_keys.records(offset))?;
                sketches.add_host(key_hash, host);
            }
        }
        drop((offsets, host_offsets));
        self.groups.clear();
        self.hosts.clear();
        self.accumulators.resize(0);
        Ok(())
    }
}
