//! A run: groups sorted by key, each followed by its hosts in order, stored in chunks.
//!
//! An entry is a varint of twice its key's length, plus one for a host; a varint of its records; the key; and, for a
//! group, its length-prefixed payload. A chunk holds whole entries, and then padding.

use std::{ops::Range, sync::Arc};

use super::{
    Chunk, ChunkStore,
    varint::{push_bytes, push_varint, take_varint},
};
use crate::{
    bytes::{PADDING, Padded},
    error::Error,
};

/// The unit of spilling and seeking. A merge holds one for each run.
const CHUNK_BYTES: usize = 32 << 10;
/// The most bytes of an entry besides its key and payload.
const MAX_HEADER_BYTES: usize = 30;
/// Longer keys are truncated in the index. That keeps their order against any bound of at most this length.
const MAX_INDEX_KEY_BYTES: usize = 128;

pub(crate) struct RunChunk {
    pub(crate) data: Chunk,
    /// The start of the key of the group that the first entry belongs to.
    pub(super) first_key: Box<[u8]>,
    pub(crate) group_count: usize,
    host_count: usize,
}

/// Clones share the chunks.
#[derive(Clone, Default)]
pub(crate) struct Run {
    pub(crate) chunks: Vec<Arc<RunChunk>>,
}

impl Run {
    /// Joins runs whose key ranges are disjoint and in order.
    pub(crate) fn concat(runs: impl IntoIterator<Item = Self>) -> Self {
        Self { chunks: runs.into_iter().flat_map(|run| run.chunks).collect() }
    }

    pub(crate) fn group_count(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.group_count).sum()
    }

    pub(super) fn host_count(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.host_count).sum()
    }

    pub(super) fn size_bytes(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.data.len()).sum()
    }
}

/// A group: its key, its records, and its accumulators' states or a row's values.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub(crate) key: Padded<'a>,
    pub(crate) records: u64,
    pub(crate) payload: &'a [u8],
}

/// Where a chunk has an entry's parts.
#[derive(Clone, Default)]
pub(super) struct EntryPosition {
    pub(super) is_host: bool,
    pub(super) records: u64,
    key: Range<usize>,
    /// It ends where the next entry starts.
    pub(super) payload: Range<usize>,
}

impl EntryPosition {
    /// `None` at the end of the chunk's entries.
    #[inline(always)]
    pub(super) fn decode(chunk: &[u8], offset: usize) -> Option<Self> {
        let end = chunk.len() - PADDING;
        let mut rest = &chunk[offset..end];
        let tagged_len = take_varint(&mut rest)? as usize;
        let records = take_varint(&mut rest)?;
        let key = end - rest.len()..end - rest.len() + tagged_len / 2;
        let is_host = tagged_len % 2 == 1;
        rest = &rest[tagged_len / 2..];
        let payload_len = if is_host { 0 } else { take_varint(&mut rest)? as usize };
        Some(Self { is_host, records, key, payload: end - rest.len()..end - rest.len() + payload_len })
    }

    #[inline(always)]
    pub(super) fn get_key<'a>(&self, chunk: &'a [u8]) -> Padded<'a> {
        Padded::within(chunk, self.key.start, self.key.end - self.key.start)
    }

    #[inline(always)]
    pub(super) fn get_entry<'a>(&self, chunk: &'a [u8]) -> Entry<'a> {
        Entry { key: self.get_key(chunk), records: self.records, payload: &chunk[self.payload.clone()] }
    }
}

/// The entries of a chunk that has no hosts.
#[inline(always)]
pub(crate) fn decode_entries(chunk: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    let mut offset = 0;
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let position = EntryPosition::decode(chunk, offset)?;
            offset = position.payload.end;
            Some(position.get_entry(chunk))
        },
    )
}

/// Builds a run from entries that are already in order.
pub(crate) struct RunWriter<'a> {
    store: &'a Arc<ChunkStore>,
    run: Run,
    buffer: Vec<u8>,
    first_key: Box<[u8]>,
    /// Where `buffer` has the latest group. `None` if an earlier chunk has it.
    latest_group_offset: Option<usize>,
    group_count: usize,
    host_count: usize,
}

impl<'a> RunWriter<'a> {
    pub(crate) fn new(store: &'a Arc<ChunkStore>) -> Self {
        Self {
            store,
            run: Run::default(),
            buffer: Vec::new(),
            first_key: Box::default(),
            latest_group_offset: None,
            group_count: 0,
            host_count: 0,
        }
    }

    #[inline(always)]
    pub(crate) fn push_group(&mut self, group: Entry<'_>) -> Result<(), Error> {
        self.reserve(group.key.len + group.payload.len())?;
        if self.buffer.is_empty() {
            self.first_key = truncate_key(group.key);
        }
        self.latest_group_offset = Some(self.buffer.len());
        self.group_count += 1;
        push_varint(&mut self.buffer, 2 * group.key.len as u64);
        push_varint(&mut self.buffer, group.records);
        group.key.push_to(&mut self.buffer);
        match *group.payload {
            [] => self.buffer.push(0),
            [byte] => self.buffer.extend_from_slice(&[1, byte]),
            ref payload => push_bytes(&mut self.buffer, payload),
        }
        Ok(())
    }

    /// Adds a host of the latest group.
    #[inline]
    pub(crate) fn push_host(&mut self, host: Padded<'_>, records: u64) -> Result<(), Error> {
        self.reserve(host.len)?;
        self.host_count += 1;
        push_varint(&mut self.buffer, 2 * host.len as u64 + 1);
        push_varint(&mut self.buffer, records);
        host.push_to(&mut self.buffer);
        Ok(())
    }

    #[inline(always)]
    fn reserve(&mut self, len: usize) -> Result<(), Error> {
        if self.buffer.len() + len > CHUNK_BYTES - PADDING - MAX_HEADER_BYTES { self.store_chunk() } else { Ok(()) }
    }

    #[cold]
    fn store_chunk(&mut self) -> Result<(), Error> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        self.buffer.extend_from_slice(&[0; PADDING]);
        // If hosts come next, they belong to the latest group.
        let latest_group =
            self.latest_group_offset.take().and_then(|offset| EntryPosition::decode(&self.buffer, offset));
        let next_key = latest_group.map_or_else(|| self.first_key.clone(), |it| truncate_key(it.get_key(&self.buffer)));
        self.run.chunks.push(Arc::new(RunChunk {
            data: self.store.store(&self.buffer)?,
            first_key: std::mem::replace(&mut self.first_key, next_key),
            group_count: std::mem::take(&mut self.group_count),
            host_count: std::mem::take(&mut self.host_count),
        }));
        self.buffer.clear();
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Run, Error> {
        self.store_chunk()?;
        Ok(self.run)
    }
}

fn truncate_key(key: Padded<'_>) -> Box<[u8]> {
    key.window[..key.len.min(MAX_INDEX_KEY_BYTES)].into()
}
