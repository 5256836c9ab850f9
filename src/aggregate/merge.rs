//! Reads several runs as one, and combines the entries that have the same key. This is the only way that groups merge.

use std::{cmp::Ordering, hint::select_unpredictable, sync::Arc, vec};

use super::{
    Entry,
    accumulator::{Accumulators, Metric},
    run::{EntryPosition, RunChunk},
};
use crate::{
    bytes::{PADDING, Padded, ReusableBuf},
    error::Error,
};

/// A group's payloads are combined once they take more than this together.
const MAX_PAYLOADS_BYTES: usize = 256 << 10;

/// The keys from `start` up to, and not including, `end`.
#[derive(Clone, Default)]
pub(super) struct KeyRange {
    pub(super) start: Box<[u8]>,
    pub(super) end: Option<Box<[u8]>>,
}

/// A position in one run. Its chunks are released as it leaves them.
struct Cursor {
    chunks: vec::IntoIter<Arc<RunChunk>>,
    bytes: Arc<[u8]>,
    position: EntryPosition,
    /// The key of the group that the current entry belongs to, if that is a host.
    group_key: ReusableBuf,
    is_exhausted: bool,
}

impl Cursor {
    fn seek(chunks: Vec<Arc<RunChunk>>, range: &KeyRange) -> Result<Self, Error> {
        let mut cursor = Self {
            chunks: chunks.into_iter(),
            bytes: [0; PADDING].into(),
            position: EntryPosition::default(),
            group_key: ReusableBuf::default(),
            is_exhausted: false,
        };
        cursor.advance(range)?;
        while !cursor.is_exhausted && (cursor.position.is_host || *cursor.get_key().bytes() < *range.start) {
            cursor.advance(range)?;
        }
        Ok(cursor)
    }

    #[inline(always)]
    fn get_key(&self) -> Padded<'_> {
        self.position.get_key(&self.bytes)
    }

    #[inline(always)]
    fn get_group_key(&self) -> Padded<'_> {
        if self.position.is_host { self.group_key.get() } else { self.get_key() }
    }

    /// The first bytes of the group's key, which decide most comparisons.
    #[inline(always)]
    fn get_prefix(&self) -> u64 {
        if self.is_exhausted { u64::MAX } else { self.get_group_key().head().swap_bytes() }
    }

    #[inline(always)]
    fn advance(&mut self, range: &KeyRange) -> Result<(), Error> {
        match EntryPosition::decode(&self.bytes, self.position.payload.end) {
            Some(next) => {
                if next.is_host {
                    self.retain_group_key();
                }
                self.position = next;
            }
            None => self.read_next_chunk()?,
        }
        // Only the last chunk can have keys past the range.
        if self.chunks.as_slice().is_empty() && !self.position.is_host {
            self.is_exhausted |= range.end.as_deref().is_some_and(|end| self.get_key().bytes() >= end);
        }
        Ok(())
    }

    #[inline]
    fn retain_group_key(&mut self) {
        if !self.position.is_host {
            self.group_key.set(self.position.get_key(&self.bytes));
        }
    }

    #[cold]
    fn read_next_chunk(&mut self) -> Result<(), Error> {
        let Some(chunk) = self.chunks.next() else {
            self.is_exhausted = true;
            return Ok(());
        };
        self.retain_group_key();
        self.bytes = chunk.data.read()?;
        self.position = EntryPosition::decode(&self.bytes, 0).expect("no chunk is empty");
        Ok(())
    }

    /// Orders by group, with a group's own entries before its hosts, and exhausted cursors last.
    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        if self.is_exhausted || other.is_exhausted {
            return self.is_exhausted.cmp(&other.is_exhausted);
        }
        match (self.position.is_host, other.position.is_host) {
            // A cursor reaches hosts only by passing the least group, so these have the same one.
            (true, true) => self.get_key().compare(other.get_key()),
            (is_host, other_is_host) => {
                self.get_group_key().compare(other.get_group_key()).then(is_host.cmp(&other_is_host))
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Node {
    prefix: u64,
    cursor_index: usize,
}

/// A tournament tree, which finds the next least cursor in one comparison a level.
struct LoserTree {
    cursors: Vec<Cursor>,
    range: KeyRange,
    /// The loser of each match. Node `n` has the children `2n` and `2n + 1`, and the leaves follow the last node.
    losers: Vec<Node>,
    winner: Node,
}

impl LoserTree {
    fn new(mut runs: Vec<Vec<Arc<RunChunk>>>, range: KeyRange) -> Result<Self, Error> {
        runs.resize_with(runs.len().max(1), Vec::new);
        let cursors: Vec<_> = runs.into_iter().map(|chunks| Cursor::seek(chunks, &range)).collect::<Result<_, _>>()?;
        let build_leaf = |(cursor_index, cursor): (usize, &Cursor)| Node { prefix: cursor.get_prefix(), cursor_index };
        let mut losers: Vec<Node> = cursors.iter().enumerate().map(build_leaf).collect();
        let mut winners = losers.repeat(2);
        for index in (1..cursors.len()).rev() {
            let mut pair = [winners[2 * index], winners[2 * index + 1]];
            if is_less(&cursors, pair[1], pair[0]) {
                pair.reverse();
            }
            [winners[index], losers[index]] = pair;
        }
        Ok(Self { cursors, range, losers, winner: winners[1] })
    }

    /// `None` at the end.
    #[inline(always)]
    fn peek(&self) -> Option<&Cursor> {
        Some(&self.cursors[self.winner.cursor_index]).filter(|cursor| !cursor.is_exhausted)
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<(), Error> {
        let cursor_index = self.winner.cursor_index;
        let cursor = &mut self.cursors[cursor_index];
        cursor.advance(&self.range)?;
        let mut winner = Node { prefix: cursor.get_prefix(), cursor_index };
        let mut index = (self.losers.len() + cursor_index) / 2;
        while index > 0 {
            let rival = self.losers[index];
            let rival_wins = is_less(&self.cursors, rival, winner);
            self.losers[index] = select_unpredictable(rival_wins, winner, rival);
            winner = select_unpredictable(rival_wins, rival, winner);
            index /= 2;
        }
        self.winner = winner;
        Ok(())
    }
}

#[inline(always)]
fn is_less(cursors: &[Cursor], left: Node, right: Node) -> bool {
    if left.prefix == right.prefix {
        return cursors[left.cursor_index].compare(&cursors[right.cursor_index]).is_lt();
    }
    left.prefix < right.prefix
}

/// The groups of one partition, in key order and each once.
pub(crate) struct GroupReader {
    tree: LoserTree,
    /// They hold the current group's states, once something needs those.
    accumulators: Accumulators,
    has_loaded_states: bool,
    key: ReusableBuf,
    records: u64,
    /// The payloads of all the current group's entries, end to end.
    payload: Vec<u8>,
    has_several_payloads: bool,
    host: ReusableBuf,
}

impl GroupReader {
    /// `runs` has the chunks of each run that may hold keys of `range`.
    pub(super) fn new(
        runs: Vec<Vec<Arc<RunChunk>>>,
        range: KeyRange,
        accumulators: Accumulators,
    ) -> Result<Self, Error> {
        Ok(Self {
            tree: LoserTree::new(runs, range)?,
            accumulators,
            has_loaded_states: false,
            has_several_payloads: false,
            key: ReusableBuf::default(),
            records: 0,
            payload: Vec::new(),
            host: ReusableBuf::default(),
        })
    }

    /// The group that [`Self::next_group`] returned last.
    #[inline(always)]
    pub(crate) fn get_group(&self) -> Entry<'_> {
        Entry { key: self.key.get(), records: self.records, payload: &self.payload }
    }

    /// Skips any hosts of the previous group that were not read.
    #[inline(always)]
    pub(crate) fn next_group(&mut self) -> Result<Option<Entry<'_>>, Error> {
        while self.tree.peek().is_some_and(|cursor| cursor.position.is_host) {
            self.tree.advance()?;
        }
        let Some(cursor) = self.tree.peek() else { return Ok(None) };
        let entry = cursor.position.get_entry(&cursor.bytes);
        let prefix = self.tree.winner.prefix;
        self.key.set(entry.key);
        self.records = entry.records;
        self.has_loaded_states = false;
        self.has_several_payloads = false;
        self.payload.clear();
        if !entry.payload.is_empty() {
            self.payload.extend_from_slice(entry.payload);
        }
        self.tree.advance()?;
        if self.tree.winner.prefix == prefix && peek_equal(&self.tree, self.key.get(), EntryKind::Group).is_some() {
            self.append_duplicates()?;
        }
        Ok(Some(self.get_group()))
    }

    fn append_duplicates(&mut self) -> Result<(), Error> {
        while let Some(entry) = peek_equal(&self.tree, self.key.get(), EntryKind::Group) {
            self.records += entry.records;
            self.payload.extend_from_slice(entry.payload);
            self.has_several_payloads = true;
            self.tree.advance()?;
            if self.payload.len() > MAX_PAYLOADS_BYTES {
                self.combine_payloads();
            }
        }
        Ok(())
    }

    #[inline]
    fn load_states(&mut self) -> &mut Accumulators {
        if !std::mem::replace(&mut self.has_loaded_states, true) {
            self.accumulators.resize(0);
            self.accumulators.resize(1);
            self.accumulators.merge_payloads(0, &self.payload);
        }
        &mut self.accumulators
    }

    /// Reduces the current group's payloads to one.
    #[inline]
    pub(super) fn combine_payloads(&mut self) {
        if std::mem::take(&mut self.has_several_payloads) && !self.payload.is_empty() {
            self.load_states().normalize(0);
            self.accumulators.serialize(0, &mut self.payload);
            self.has_loaded_states = false;
        }
    }

    /// A metric of the current group, other than its records. Counting the hosts consumes them.
    pub(crate) fn evaluate(&mut self, metric: Metric) -> Result<Option<u64>, Error> {
        if metric != Metric::Hosts {
            let records = self.records;
            return Ok(self.load_states().evaluate(0, metric, records));
        }
        let mut host_count = 0;
        while self.next_host()?.is_some() {
            host_count += 1;
        }
        Ok(Some(host_count))
    }

    /// Appends the current group's states as a saved row holds them.
    pub(crate) fn push_saved_states(&mut self, out: &mut Vec<u8>) {
        self.load_states().push_saved_states(0, out);
    }

    /// The current group's next host, and its records.
    #[inline]
    pub(crate) fn next_host(&mut self) -> Result<Option<(Padded<'_>, u64)>, Error> {
        let Some(cursor) = self.tree.peek().filter(|cursor| cursor.position.is_host) else { return Ok(None) };
        self.host.set(cursor.get_key());
        let mut records = 0;
        while let Some(entry) = peek_equal(&self.tree, self.host.get(), EntryKind::Host) {
            records += entry.records;
            self.tree.advance()?;
        }
        Ok(Some((self.host.get(), records)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum EntryKind {
    Group,
    Host,
}

/// The next entry, if it is of this kind and has this key.
#[inline(always)]
fn peek_equal<'a>(tree: &'a LoserTree, key: Padded<'_>, kind: EntryKind) -> Option<Entry<'a>> {
    let cursor = tree.peek().filter(|cursor| cursor.position.is_host == (kind == EntryKind::Host))?;
    Some(cursor.position.get_entry(&cursor.bytes)).filter(|entry| entry.key.equals(key))
}
