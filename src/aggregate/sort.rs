//! Sorts the keys of an arena, eight bytes at a time.

use super::{KeyArena, key_table::EntryOffset};

#[derive(Clone, Copy)]
struct SortEntry {
    /// The key's next eight bytes, big-endian, so that comparisons need not read the arena.
    digits: u64,
    offset: EntryOffset,
    key_len: u32,
}

/// What sorting needs for each key.
pub(super) const SORT_ENTRY_BYTES: usize = size_of::<SortEntry>();
/// How many entries ahead keys are prefetched.
const PREFETCH_DISTANCE: usize = 16;

/// The entries of an arena in the order of their keys' bytes.
pub(crate) struct SortedKeys<'a> {
    keys: &'a KeyArena,
    entries: Vec<SortEntry>,
}

impl SortedKeys<'_> {
    #[inline(always)]
    pub(crate) fn offsets(&self) -> impl Iterator<Item = EntryOffset> {
        self.entries.iter().enumerate().map(|(index, entry)| {
            if let Some(later) = self.entries.get(index + PREFETCH_DISTANCE) {
                self.keys.prefetch(later.offset);
            }
            entry.offset
        })
    }
}

pub(crate) fn sort_keys(keys: &KeyArena) -> SortedKeys<'_> {
    let mut entries = Vec::with_capacity(keys.len());
    entries.extend(keys.offsets().map(|offset| {
        let key = keys.key(offset);
        SortEntry { digits: key.head().swap_bytes(), offset, key_len: key.len as u32 }
    }));
    // Ranges of entries whose keys are equal before `depth`. Keys may be too long for recursion.
    let mut unsorted = vec![(0..entries.len(), 0)];
    while let Some((range, depth)) = unsorted.pop() {
        let mut start = range.start;
        let entries = &mut entries[range];
        if depth > 0 {
            for entry in &mut *entries {
                let key = keys.key(entry.offset);
                entry.digits = key.slice(depth.min(key.len), key.len).head().swap_bytes();
            }
        }
        entries.sort_unstable_by_key(|entry| entry.digits);
        for ties in entries.chunk_by_mut(|left, right| left.digits == right.digits) {
            if ties.len() > 1 {
                if ties.iter().any(|entry| entry.key_len as usize > depth + 8) {
                    unsorted.push((start..start + ties.len(), depth + 8));
                } else {
                    // The digits are padded with zeros, which a key may also end in.
                    ties.sort_unstable_by_key(|entry| entry.key_len);
                }
            }
            start += ties.len();
        }
    }
    SortedKeys { keys, entries }
}
