//! Distinct clients: their hashes while they are few, and then a HyperLogLog sketch.

use std::{
    hash::{BuildHasherDefault, DefaultHasher},
    io::Write,
    net::{IpAddr, SocketAddr},
};

use hyperloglockless::HyperLogLog;

use super::{Accumulator, ColumnKind, Metric, PRESENT, Registration, UpdateBatch, prefetch_states};
use crate::{
    aggregate::varint::{push_varint, take_bytes, take_tag, take_varint},
    bytes::{Padded, prefetch, stable_hash},
    format::is_null_token,
    host::lru::LOOKUP_BATCH_SIZE,
    record::Role,
};

pub(super) const REGISTRATION: Registration = Registration {
    serves: |metric| metric == Metric::Clients,
    role: Role::Client,
    column_kind: ColumnKind::Count,
    create: || Box::new(DistinctCounters::default()),
};

/// A longer list would take more memory than a sketch.
const MAX_EXACT: usize = 2048;
/// 2^14 registers give a standard error of 0.81%.
const PRECISION: u8 = 14;
const REGISTER_COUNT: usize = 1 << PRECISION;
/// The bits of a hash below those that choose its register.
const RANK_BITS: u8 = 64 - PRECISION;
const HASHES_TAG: u8 = 0;
const REGISTERS_TAG: u8 = 1;

/// It is only given hashes, so its own hasher is never used.
pub(in crate::aggregate) type Sketch = HyperLogLog<BuildHasherDefault<DefaultHasher>>;

pub(in crate::aggregate) fn create_sketch() -> Sketch {
    Sketch::with_hasher(PRECISION, BuildHasherDefault::new())
}

/// The client that a field names: the first of a forwarded list, without a port, in an address's canonical form.
#[inline(always)]
pub(in crate::aggregate) fn normalize_client<'a>(value: Padded<'a>, scratch: &'a mut Vec<u8>) -> Padded<'a> {
    if value.all(|byte| (byte != b':') & (byte > b',')) { value } else { parse_client(value.bytes(), scratch) }
}

fn parse_client<'a>(value: &[u8], scratch: &'a mut Vec<u8>) -> Padded<'a> {
    let first = value.split(|&byte| byte == b',').next().unwrap_or(value).trim_ascii();
    let address = str::from_utf8(first).ok().and_then(|text| {
        let with_port = text.parse::<SocketAddr>().ok().map(|socket| socket.ip());
        with_port.or_else(|| text.trim_matches(['[', ']']).parse::<IpAddr>().ok())
    });
    let Some(address) = address else { return Padded::copied(first, scratch) };
    scratch.clear();
    drop(write!(scratch, "{}", address.to_canonical()));
    Padded::pad(scratch)
}

enum State<'a> {
    /// Little-endian. A normalized state has each once.
    Hashes(&'a [[u8; 8]]),
    Registers(&'a [u8]),
}

fn take_state<'a>(state: &mut &'a [u8]) -> Option<State<'a>> {
    take_tag(state, PRESENT)?;
    match *state.split_off_first()? {
        HASHES_TAG => {
            let len = usize::try_from(take_varint(state)?).ok()?.checked_mul(8)?;
            Some(State::Hashes(state.split_off(..len)?.as_chunks().0))
        }
        REGISTERS_TAG => {
            let is_valid = |ranks: &&[u8]| ranks.len() == REGISTER_COUNT && ranks.iter().max() <= Some(&RANK_BITS);
            take_bytes(state).filter(is_valid).map(State::Registers)
        }
        _ => None,
    }
}

fn insert_registers(sketch: &mut Sketch, ranks: &[u8]) {
    for (register, &rank) in (0u64..).zip(ranks).filter(|(_, rank)| **rank > 0) {
        sketch.insert_hash(register << RANK_BITS | 1 << (rank - 1));
    }
}

/// One group's clients.
enum DistinctCounter {
    /// Duplicates are removed when it is full.
    Exact(Vec<u64>),
    Approximate(Box<Sketch>),
}

impl DistinctCounter {
    /// Adds to `heap_bytes` what it allocates.
    #[inline(always)]
    fn add(&mut self, hash: u64, heap_bytes: &mut usize) {
        match self {
            Self::Exact(hashes) if hashes.last() == Some(&hash) => {}
            Self::Exact(hashes) if hashes.len() < hashes.capacity() => hashes.push(hash),
            Self::Exact(_) => self.track_size(heap_bytes, |counter| counter.grow_and_add(hash)),
            Self::Approximate(sketch) => insert_hash(sketch, hash),
        }
    }

    #[inline(never)]
    fn track_size(&mut self, heap_bytes: &mut usize, change: impl FnOnce(&mut Self)) {
        let get_heap_bytes = |counter: &Self| match counter {
            Self::Exact(hashes) => hashes.capacity() * size_of::<u64>(),
            Self::Approximate(_) => REGISTER_COUNT,
        };
        *heap_bytes -= get_heap_bytes(self);
        change(self);
        *heap_bytes += get_heap_bytes(self);
    }

    fn grow_and_add(&mut self, hash: u64) {
        self.remove_duplicates();
        match self {
            Self::Exact(hashes) => {
                // Growing fast while that costs little spares sorts and copies.
                hashes.reserve((hashes.len() + (2 * hashes.len()).min(256)).max(1));
                hashes.push(hash);
            }
            Self::Approximate(sketch) => insert_hash(sketch, hash),
        }
    }

    fn remove_duplicates(&mut self) {
        if let Self::Exact(hashes) = self {
            hashes.sort_unstable();
            hashes.dedup();
            if hashes.len() > MAX_EXACT {
                self.convert_to_sketch();
            }
        }
    }

    fn convert_to_sketch(&mut self) -> &mut Sketch {
        if let Self::Exact(hashes) = self {
            let mut sketch = create_sketch();
            hashes.iter().for_each(|&hash| insert_hash(&mut sketch, hash));
            *self = Self::Approximate(Box::new(sketch));
        }
        let Self::Approximate(sketch) = self else { unreachable!("it has just become a sketch") };
        sketch
    }

    /// The counter has to be without duplicates.
    fn count(&self) -> u64 {
        match self {
            Self::Exact(hashes) => hashes.len() as u64,
            Self::Approximate(sketch) => {
                // A union recomputes the running sum, whose rounding otherwise depends on the order of insertions.
                let mut copy = create_sketch();
                copy.union(sketch).expect("all sketches have one precision");
                copy.count().max(MAX_EXACT + 1) as u64
            }
        }
    }

    /// Prefetches what the next addition reads first.
    #[inline(always)]
    fn prefetch(&self) {
        match self {
            Self::Exact(hashes) => prefetch(hashes.as_ptr_range().end.wrapping_sub(1)),
            Self::Approximate(sketch) => prefetch(&raw const **sketch),
        }
    }
}

/// Bounding the rank lets each register be restored from one hash.
#[inline(always)]
fn insert_hash(sketch: &mut Sketch, hash: u64) {
    sketch.insert_hash(hash | 1 << (RANK_BITS - 1));
}

#[derive(Default)]
struct DistinctCounters {
    counters: Vec<DistinctCounter>,
    heap_bytes: usize,
    scratch: Vec<u8>,
}

impl Accumulator for DistinctCounters {
    fn resize(&mut self, group_count: usize) {
        self.counters.resize_with(group_count, || DistinctCounter::Exact(Vec::new()));
        if group_count == 0 {
            self.heap_bytes = 0;
        }
    }

    fn prefetch(&self, groups: &[u32]) {
        prefetch_states(&self.counters, groups);
    }

    fn prefetch_heap(&self, groups: &[u32]) {
        groups.iter().for_each(|&group| self.counters[group as usize].prefetch());
    }

    fn update_batch(&mut self, batch: &UpdateBatch<'_>) {
        let Some(column) = batch.input.columns.client else { return };
        // Hashing all of them first leaves a short loop, whose memory reads overlap.
        let mut hashes = [(0, 0); LOOKUP_BATCH_SIZE];
        let mut hash_count = 0;
        for (&line, &group) in batch.lines.iter().zip(batch.groups) {
            let client = normalize_client(batch.input.records.get_value(column, line), &mut self.scratch).bytes();
            hashes[hash_count] = (group as usize, stable_hash(client));
            hash_count += usize::from(!is_null_token(client));
        }
        hashes[..hash_count].iter().for_each(|&(group, hash)| self.counters[group].add(hash, &mut self.heap_bytes));
    }

    fn merge_from(&mut self, group: usize, state: &mut &[u8], _: u64) -> Option<()> {
        let state = take_state(state)?;
        self.counters[group].track_size(&mut self.heap_bytes, |counter| match (state, &mut *counter) {
            (State::Hashes(added), DistinctCounter::Exact(hashes)) => {
                hashes.extend(added.iter().map(|&hash| u64::from_le_bytes(hash)));
                if hashes.len() > 2 * MAX_EXACT {
                    counter.remove_duplicates();
                }
            }
            (State::Hashes(added), DistinctCounter::Approximate(sketch)) => {
                added.iter().for_each(|&hash| insert_hash(sketch, u64::from_le_bytes(hash)));
            }
            (State::Registers(ranks), _) => insert_registers(counter.convert_to_sketch(), ranks),
        });
        Some(())
    }

    fn normalize(&mut self, group: usize) {
        self.counters[group].track_size(&mut self.heap_bytes, DistinctCounter::remove_duplicates);
    }

    fn serialize(&self, group: usize, out: &mut Vec<u8>) {
        match &self.counters[group] {
            DistinctCounter::Exact(hashes) => {
                out.extend([PRESENT, HASHES_TAG]);
                push_varint(out, hashes.len() as u64);
                out.extend(hashes.iter().flat_map(|hash| hash.to_le_bytes()));
            }
            DistinctCounter::Approximate(sketch) => {
                out.extend([PRESENT, REGISTERS_TAG]);
                push_varint(out, REGISTER_COUNT as u64);
                out.extend(sketch.iter());
            }
        }
    }

    fn evaluate(&mut self, group: usize, _: Metric, records: u64) -> Option<u64> {
        self.normalize(group);
        // An estimate may be above the number of records, which the true value never is.
        Some(self.counters[group].count().min(records))
    }

    fn size_bytes(&self) -> usize {
        size_of_val(&self.counters[..]) + self.heap_bytes
    }
}
