//! Distinct keys and their record counts, without an allocation for each.

use std::{hint::select_unpredictable, ops::Range};

use crate::bytes::{HashKey, PADDING, Padded, array_at, prefetch, word_at};

/// An entry is its record count (8 bytes), its key's length (4), its index (4) and its key, rounded up to 8 bytes.
/// Keeping them together makes a lookup one cache miss.
const HEADER_BYTES: usize = 16;
/// How much of an arena is zeroed at a time.
const GROWTH_BYTES: usize = 8192;
/// An arena that is no longer tiny grows by this factor, up to its expected size. That saves most copies.
const RESERVE_FACTOR: usize = 16;
const INITIAL_SLOT_BITS: u32 = 10;
/// A smaller index grows fourfold, and a larger one twofold.
const LARGE_SLOT_COUNT: usize = 1 << 16;

/// Where an entry starts, in units of 8 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct EntryOffset(u32);

impl EntryOffset {
    #[inline(always)]
    fn to_byte_offset(self) -> usize {
        self.0 as usize * 8
    }

    #[inline(always)]
    fn skip_entry(self, key_len: usize) -> Self {
        Self(self.0 + (HEADER_BYTES + key_len).div_ceil(8) as u32)
    }
}

/// Entries stored end to end.
#[derive(Default)]
pub(crate) struct KeyArena {
    /// The entries, then at least the padding of the last.
    bytes: Vec<u8>,
    end: usize,
    len: usize,
    expected_bytes: usize,
}

impl KeyArena {
    pub(crate) fn new(expected_bytes: usize) -> Self {
        Self { expected_bytes, ..Self::default() }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn size_bytes(&self) -> usize {
        self.end
    }

    pub(crate) fn clear(&mut self) {
        self.end = 0;
        self.len = 0;
    }

    pub(super) fn offsets(&self) -> impl Iterator<Item = EntryOffset> {
        let mut offset = EntryOffset(0);
        (0..self.len).map(move |_| {
            let next = offset.skip_entry(self.key(offset).len);
            std::mem::replace(&mut offset, next)
        })
    }

    /// Lets `edit` change each key in place.
    pub(super) fn edit_keys(&mut self, mut edit: impl FnMut(&mut [u8])) {
        let mut offset = EntryOffset(0);
        for _ in 0..self.len {
            let key_len = self.key(offset).len;
            edit(&mut self.bytes[offset.to_byte_offset() + HEADER_BYTES..][..key_len]);
            offset = offset.skip_entry(key_len);
        }
    }

    /// The number of entries before this one.
    #[inline(always)]
    pub(crate) fn entry_index(&self, offset: EntryOffset) -> usize {
        u32::from_le_bytes(*array_at(&self.bytes, offset.to_byte_offset() + 12)) as usize
    }

    #[inline(always)]
    pub(crate) fn key(&self, offset: EntryOffset) -> Padded<'_> {
        let len = u32::from_le_bytes(*array_at(&self.bytes, offset.to_byte_offset() + 8));
        Padded::within(&self.bytes, offset.to_byte_offset() + HEADER_BYTES, len as usize)
    }

    #[inline(always)]
    pub(crate) fn records(&self, offset: EntryOffset) -> u64 {
        word_at(&self.bytes, offset.to_byte_offset())
    }

    #[inline(always)]
    pub(crate) fn add_records(&mut self, offset: EntryOffset, records: u64) {
        let sum = self.records(offset) + records;
        self.bytes[offset.to_byte_offset()..][..8].copy_from_slice(&sum.to_le_bytes());
    }

    #[inline(always)]
    pub(super) fn prefetch_records(&self, offset: EntryOffset) {
        prefetch(self.bytes.as_ptr().wrapping_add(offset.to_byte_offset()));
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, offset: EntryOffset) {
        self.prefetch_records(offset);
        prefetch(self.bytes.as_ptr().wrapping_add(offset.to_byte_offset() + 47));
    }

    /// Adds an entry with no records. Its key is `key`, followed by `last_byte` if there is one.
    #[inline(always)]
    pub(crate) fn push(&mut self, key: Padded<'_>, last_byte: Option<u8>) -> EntryOffset {
        let start = self.end;
        let len = key.len + usize::from(last_byte.is_some());
        self.end += (HEADER_BYTES + len).next_multiple_of(8);
        if self.bytes.len() < self.end + PADDING {
            self.grow();
        }
        let (header, text) = self.bytes[start..].split_at_mut(HEADER_BYTES);
        header.copy_from_slice(&((self.len as u128) << 96 | (len as u128) << 64).to_le_bytes());
        key.copy_to(text);
        if let Some(last_byte) = last_byte {
            text[key.len] = last_byte;
        }
        self.len += 1;
        EntryOffset((start / 8) as u32)
    }

    #[cold]
    fn grow(&mut self) {
        assert!(self.end / 8 < u32::MAX as usize, "a u32 offset addresses at most 32 GiB of keys");
        let len = self.end + PADDING + GROWTH_BYTES;
        if len > self.bytes.capacity() && self.end > 16 * GROWTH_BYTES {
            self.bytes.reserve(self.expected_bytes.min(RESERVE_FACTOR * self.end).saturating_sub(self.bytes.len()));
        }
        self.bytes.resize(len, 0);
    }
}

struct PendingKey {
    /// In [`KeyBatch::text`].
    range: Range<usize>,
    hash: u64,
}

/// The keys of records that are inserted together, so that their cache misses overlap.
#[derive(Default)]
pub(super) struct KeyBatch {
    /// The keys end to end. The one being written comes last.
    pub(super) text: Vec<u8>,
    keys: Vec<PendingKey>,
}

impl KeyBatch {
    #[inline(always)]
    pub(super) fn end_key(&mut self) {
        let start = self.keys.last().map_or(0, |last| last.range.end);
        self.keys.push(PendingKey { range: start..self.text.len(), hash: 0 });
    }

    #[inline(always)]
    pub(super) fn key_mut(&mut self, index: usize) -> &mut [u8] {
        &mut self.text[self.keys[index].range.clone()]
    }
}

/// An open-addressing index over a [`KeyArena`].
pub(super) struct KeyTable {
    /// Entries that are pushed directly are not in the index.
    pub(super) keys: KeyArena,
    /// The high half of a key's hash above its offset plus one; 0 if empty. At most half are in use.
    slots: Vec<u64>,
    indexed_count: usize,
    /// A key's first slot is `hash >> shift`. Using the top bits lets the index grow in one sequential pass.
    shift: u32,
    hash_key: HashKey,
}

impl KeyTable {
    pub(super) fn new(expected_bytes: usize) -> Self {
        Self {
            keys: KeyArena::new(expected_bytes),
            slots: vec![0; 1 << INITIAL_SLOT_BITS],
            indexed_count: 0,
            shift: 64 - INITIAL_SLOT_BITS,
            hash_key: HashKey::random(),
        }
    }

    pub(super) fn size_bytes(&self) -> usize {
        self.keys.size_bytes() + size_of_val(&self.slots[..])
    }

    /// Keeps the allocations.
    pub(super) fn clear(&mut self) {
        self.keys.clear();
        if std::mem::take(&mut self.indexed_count) > 0 {
            self.slots.fill(0);
        }
    }

    /// Adds one record for each key, and empties the batch. `each` gets the key's entry.
    #[inline(always)]
    pub(super) fn add_batch(&mut self, batch: &mut KeyBatch, mut each: impl FnMut(&KeyArena, EntryOffset)) {
        let text = Padded::pad(&mut batch.text);
        for PendingKey { range, hash } in &mut batch.keys {
            *hash = self.hash(text.slice(range.start, range.end));
            self.prefetch_slot(*hash);
        }
        batch.keys.iter().for_each(|key| self.prefetch_entry(key.hash));
        for PendingKey { range, hash } in batch.keys.drain(..) {
            let offset = self.find_or_insert(text.slice(range.start, range.end), hash);
            self.keys.add_records(offset, 1);
            each(&self.keys, offset);
        }
        batch.text.clear();
    }

    #[inline(always)]
    pub(super) fn hash(&self, key: Padded<'_>) -> u64 {
        key.hash(&self.hash_key)
    }

    #[inline(always)]
    pub(super) fn prefetch_slot(&self, hash: u64) {
        prefetch(self.slots.as_ptr().wrapping_add((hash >> self.shift) as usize));
    }

    /// Prefetches the entry that `hash` probably leads to.
    #[inline(always)]
    pub(super) fn prefetch_entry(&self, hash: u64) {
        let index = (hash >> self.shift) as usize;
        let [first, second] = [index, (index + 1) & (self.slots.len() - 1)].map(|index| self.slots[index]);
        let slot = select_unpredictable(first >> 32 == hash >> 32, first, second);
        let offset = select_unpredictable(slot >> 32 == hash >> 32, (slot as u32).wrapping_sub(1), 0);
        self.keys.prefetch(EntryOffset(offset));
    }

    #[inline(always)]
    pub(super) fn find_or_insert(&mut self, key: Padded<'_>, hash: u64) -> EntryOffset {
        let mut index = (hash >> self.shift) as usize;
        while let slot @ 1.. = self.slots[index] {
            let offset = EntryOffset(slot as u32 - 1);
            if slot >> 32 == hash >> 32 && self.keys.key(offset).equals(key) {
                return offset;
            }
            index = (index + 1) & (self.slots.len() - 1);
        }
        let offset = self.keys.push(key, None);
        self.slots[index] = hash >> 32 << 32 | u64::from(offset.0 + 1);
        self.indexed_count += 1;
        if self.indexed_count * 2 > self.slots.len() {
            self.grow();
        }
        offset
    }

    #[cold]
    fn grow(&mut self) {
        let added_bits = if self.slots.len() < LARGE_SLOT_COUNT { 2 } else { 1 };
        let old_slots = std::mem::take(&mut self.slots);
        // Writing the zeros spares each page a second fault, for the write that follows its first read.
        self.slots.resize(old_slots.len() << added_bits, 0);
        self.shift -= added_bits;
        for slot in old_slots.into_iter().filter(|&slot| slot != 0) {
            let mut index = (slot >> self.shift) as usize;
            while self.slots[index] != 0 {
                index = (index + 1) & (self.slots.len() - 1);
            }
            self.slots[index] = slot;
        }
    }
}
