//! A worker's cache of recent raw values: two-way set-associative, evicting the less recently used way.
//!
//! A set is two 32-bit ways, the more recent in the low half. A way is 11 bits of the key's hash above the
//! number of its entry; 0 is an empty way. Entries are allocated as they are first needed, so a small job
//! touches little memory and the commonest hosts lie close together.

use std::hint::select_unpredictable;

use fearless_simd::{i16x32, prelude::*, u8x32, u8x64, u64x2};

use crate::bytes::{Chunk, HashKey, Padded, array_at, low_bits_mask, prefetch};

/// The maximum entry count that a way can index.
pub(crate) const MAX_CACHE_ENTRIES: usize = 1 << 20;
/// The size of an entry and its way.
pub(crate) const CACHE_ENTRY_BYTES: usize = 64 + 4;
const ENTRY_MASK: u32 = (1 << 21) - 1;
const MAX_KEY_LEN: usize = 55;

/// No value that starts with this byte is inserted, so none is ever found. It keeps a query name from sharing an
/// entry with the same bytes read as a URL. UTF-8 never has it.
pub(crate) const UNCACHED_PREFIX: u8 = 0xff;

/// The number of lookups whose CPU cache misses overlap.
pub(crate) const LOOKUP_BATCH_SIZE: usize = 128;

/// The number of lookups over which the hit rate is measured.
const HIT_RATE_WINDOW: u64 = 8192;
/// The number of lookups that bypass the cache after a window with a low hit rate.
const BYPASS_LOOKUP_COUNT: u64 = 32 * HIT_RATE_WINDOW;

/// A value, then zeros, then its length. Only the first [`MAX_KEY_LEN`] + 1 bytes are compared.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Key([u8; 64]);

impl Key {
    #[inline(always)]
    fn write<S: Simd>(&mut self, start: Chunk<S>, len: usize) {
        start.store(&mut self.0);
        self.0[MAX_KEY_LEN] = len as u8;
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Entry<P> {
    key: [u8; MAX_KEY_LEN + 1],
    payload: P,
}

/// A value's set index, tag and key length.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    set: u32,
    /// The hash bits of a way, above the key's length or 64, whichever is less.
    tag_and_len: u32,
}

impl Probe {
    const UNCACHED: Self = Self { set: 0, tag_and_len: 64 };

    /// `None` if the value is not to be cached.
    #[inline(always)]
    pub(super) fn key_len(self) -> Option<usize> {
        Some(usize::from(self.tag_and_len as u8)).filter(|&len| len <= MAX_KEY_LEN)
    }

    #[inline(always)]
    fn is_in(self, way: u32) -> bool {
        (way ^ self.tag_and_len) & !ENTRY_MASK == 0
    }
}

/// The values of the last [`Lru::prepare`].
struct Prepared {
    keys: [Key; LOOKUP_BATCH_SIZE],
    probes: [Probe; LOOKUP_BATCH_SIZE],
    /// The only entry that could have each key.
    candidates: [u32; LOOKUP_BATCH_SIZE],
}

/// The cache's lookup and hit counts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CacheStats {
    pub(crate) lookups: u64,
    pub(crate) hits: u64,
}

impl std::ops::AddAssign for CacheStats {
    fn add_assign(&mut self, other: Self) {
        self.lookups += other.lookups;
        self.hits += other.hits;
    }
}

pub(crate) struct Lru<P> {
    sets: Vec<u64>,
    /// Entry 0 is a sentinel that matches no key. Empty ways index it, which saves a branch.
    entries: Vec<Entry<P>>,
    prepared: Box<Prepared>,
    /// The hash's secrets: a weight for each two bytes of a key, and the key that mixes their sums.
    weights: [i16; 32],
    key: HashKey,
    usage: CacheStats,
    window_start: CacheStats,
    insertions: usize,
    bypass_until: u64,
    /// Until this lookup count, keys are truncated at a URL's path. Inputs of bare hosts skip that search.
    expects_urls_until: u64,
}

impl<P: Copy> Lru<P> {
    /// A cache of at most `capacity` entries, rounded up to a whole set. `filler` is never returned.
    pub(crate) fn new(capacity: usize, sentinel: P) -> Self {
        let sets = capacity.min(MAX_CACHE_ENTRIES).div_ceil(2);
        let mut entries = Vec::with_capacity(2 * sets + 1);
        entries.push(Entry { key: [u8::MAX; _], payload: sentinel });
        let key = HashKey::random();
        Self {
            sets: vec![0; sets],
            entries,
            prepared: Box::new(Prepared { keys: [Key([0; _]); _], probes: [Probe::UNCACHED; _], candidates: [0; _] }),
            weights: std::array::from_fn(|at| key.hash_word(at as u64) as i16 | 1),
            key,
            usage: CacheStats::default(),
            window_start: CacheStats::default(),
            insertions: 0,
            bypass_until: if sets == 0 { u64::MAX } else { 0 },
            expects_urls_until: 0,
        }
    }

    pub(crate) fn stats(&self) -> CacheStats {
        self.usage
    }

    /// Hashes up to [`LOOKUP_BATCH_SIZE`] `values`, and prefetches their entries.
    #[inline(always)]
    pub(crate) fn prepare<'v, S: Simd>(&mut self, simd: S, values: impl ExactSizeIterator<Item = Padded<'v>> + Clone) {
        let count = values.len();
        if !self.is_active(count) {
            self.prepared.probes.fill(Probe::UNCACHED);
            return self.prepared.candidates.fill(0);
        }
        if self.usage.lookups < self.expects_urls_until {
            // Two short loops overlap more of their steps than one long one.
            let mut lens = [0; LOOKUP_BATCH_SIZE];
            for (len, value) in lens.iter_mut().zip(values.clone()) {
                *len = cache_key_len(simd, value) as u32;
            }
            self.write_keys(simd, values.zip(&lens).map(|(value, &len)| Padded { len: len as usize, ..value }));
        } else {
            self.write_keys(simd, values);
        }
        let Prepared { probes, candidates, .. } = &mut *self.prepared;
        let sets = &mut self.sets[..];
        let entries = self.entries.as_ptr();
        for (&probe, candidate) in probes[..count].iter().zip(candidates) {
            *candidate = promote_way(&mut sets[probe.set as usize], probe);
            prefetch(entries.wrapping_add(*candidate as usize));
        }
    }

    #[inline(always)]
    fn write_keys<'v, S: Simd>(&mut self, simd: S, values: impl Iterator<Item = Padded<'v>>) {
        let Prepared { keys, probes, .. } = &mut *self.prepared;
        let sets = &self.sets[..];
        let weights = i16x32::from_slice(simd, &self.weights);
        let hash_key = self.key;
        for ((key, probe), value) in keys.iter_mut().zip(probes).zip(values) {
            let len = value.len.min(64);
            let start = Chunk::of(simd, Padded { len, ..value });
            let hash = hash(start.0, weights, &hash_key);
            let set = (((hash >> 32) * sets.len() as u64) >> 32) as u32;
            prefetch(sets.as_ptr().wrapping_add(set as usize));
            key.write(start, len);
            *probe = Probe { set, tag_and_len: hash as u32 & !ENTRY_MASK | len as u32 };
        }
    }

    /// Returns the entry index and the payload for the prepared value at `position`.
    #[inline(always)]
    pub(crate) fn get<S: Simd>(&mut self, simd: S, position: usize) -> Option<(usize, &mut P)> {
        let key = &self.prepared.keys[position].0;
        let number = self.prepared.candidates[position] as usize;
        let entry = &mut self.entries[number];
        // Two overlapping halves cover the key without reading the payload.
        let [first, last] = [0, MAX_KEY_LEN + 1 - 32];
        let same = u8x32::from_slice(simd, array_at::<32>(key, first))
            .simd_eq(u8x32::from_slice(simd, array_at::<32>(&entry.key, first)))
            & u8x32::from_slice(simd, array_at::<32>(key, last))
                .simd_eq(u8x32::from_slice(simd, array_at::<32>(&entry.key, last)));
        same.all_true().then_some((number, &mut entry.payload))
    }

    /// Lets [`Self::get`] see an entry that was inserted since the value was prepared.
    #[inline(always)]
    pub(super) fn refresh(&mut self, position: usize) {
        let probe = self.prepared.probes[position];
        if probe.key_len().is_some() {
            self.prepared.candidates[position] = promote_way(&mut self.sets[probe.set as usize], probe);
        }
    }

    /// Must be called for each value that [`Self::get`] missed. Returns the probe for [`Self::insert`].
    #[inline(always)]
    pub(crate) fn record_miss<S: Simd>(&mut self, simd: S, position: usize, value: Padded<'_>) -> Probe {
        self.usage.hits -= 1;
        if Chunk::at(simd, value.window, 0).equal(b'/') & low_bits_mask(value.len) != 0 {
            self.expects_urls_until = self.usage.lookups + BYPASS_LOOKUP_COUNT;
        }
        if value.window[0] == UNCACHED_PREFIX { Probe::UNCACHED } else { self.prepared.probes[position] }
    }

    /// A full cache with a hit rate under 50% costs more than it saves, so it is bypassed between measurement windows.
    fn is_active(&mut self, lookups: usize) -> bool {
        let now = self.usage;
        // Lookups count as hits until `record_miss` subtracts them, which is cheaper than counting each hit.
        self.usage = CacheStats { lookups: now.lookups + lookups as u64, hits: now.hits + lookups as u64 };
        if now.lookups < self.bypass_until {
            self.window_start = CacheStats { hits: now.hits, ..self.usage };
            return false;
        }
        let window_lookups = now.lookups - self.window_start.lookups;
        if window_lookups >= HIT_RATE_WINDOW {
            if self.insertions > 2 * self.sets.len()
                && now.hits.saturating_sub(self.window_start.hits) * 2 < window_lookups
            {
                self.bypass_until = now.lookups + BYPASS_LOOKUP_COUNT;
            }
            self.window_start = now;
        }
        true
    }

    /// The payload that an insertion with `probe` would evict.
    #[inline(always)]
    pub(crate) fn victim(&self, probe: Probe) -> Option<&P> {
        let set = probe.key_len().map(|_| self.sets[probe.set as usize])?;
        Some(&self.entries[(with_match_first(set, probe) as u32 & ENTRY_MASK) as usize].payload)
    }

    /// Returns the new entry's number and the payload that it evicted, unless the value is not to be cached.
    #[inline(always)]
    pub(crate) fn insert<S: Simd>(
        &mut self,
        simd: S,
        (value, probe): (Padded<'_>, Probe),
        payload: P,
    ) -> Option<(usize, Option<P>)> {
        let len = probe.key_len()?;
        let set = &mut self.sets[probe.set as usize];
        // The way to replace: one with this tag, so that tags stay unique in a set, or else the older.
        let reordered = with_match_first(*set, probe);
        let mut key = Key([0; _]);
        key.write(Chunk::of(simd, Padded { len, ..value }), len);
        let entry = Entry { key: *array_at(&key.0, 0), payload };
        let (number, evicted) = match (reordered as u32 & ENTRY_MASK) as usize {
            0 => {
                self.entries.push(entry);
                (self.entries.len() - 1, None)
            }
            number => (number, Some(std::mem::replace(&mut self.entries[number], entry).payload)),
        };
        *set = reordered >> 32 << 32 | u64::from(probe.tag_and_len & !ENTRY_MASK | number as u32);
        self.insertions += 1;
        Some((number, evicted))
    }

    /// Removes every entry. A cache that is being bypassed stays so; any other may warm up again.
    pub(crate) fn clear(&mut self) {
        if self.entries.len() > 1 {
            self.entries.truncate(1);
            self.sets.fill(0);
        }
        if self.usage.lookups >= self.bypass_until {
            self.insertions = 0;
        }
    }

    pub(crate) fn payloads(&self) -> impl Iterator<Item = &P> {
        self.entries[1..].iter().map(|entry| &entry.payload)
    }
}

/// The set with its ways swapped, unless the recent way has the probe's tag.
#[inline(always)]
fn with_match_first(set: u64, probe: Probe) -> u64 {
    set.rotate_left(32 * u32::from(!probe.is_in(set as u32)))
}

/// Promotes the way that has the tag of `probe`, and returns its entry index. On a miss, returns the older way's.
#[inline(always)]
fn promote_way(set: &mut u64, probe: Probe) -> u32 {
    let reordered = with_match_first(*set, probe);
    *set = select_unpredictable(probe.is_in(reordered as u32), reordered, *set);
    reordered as u32 & ENTRY_MASK
}

/// Takes the same few instructions for any length. It is weaker than [`Padded::hash`], but a collision here only
/// costs a miss.
#[inline(always)]
fn hash<S: Simd>(bytes: u8x64<S>, weights: i16x32<S>, key: &HashKey) -> u64 {
    let (low, high) = weights.pairwise_dot_product(bytes.bitcast::<i16x32<S>>()).split();
    let (low, high) = (low + high).split();
    key.hash_words((low + high).bitcast::<u64x2<S>>().into())
}

/// The length of the part of a value that decides its resolution, so that all URLs of a host share an entry.
/// A slash after a letter or digit is never part of `://`, so the authority has ended there. Only the first slash
/// beyond a scheme's length is tried; any other value is its own key.
#[inline(always)]
fn cache_key_len<S: Simd>(simd: S, value: Padded<'_>) -> usize {
    const SCHEME: usize = "https://".len();
    /// A lookup table, which saves a few comparisons per value.
    static IS_ALPHANUMERIC: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < 256 {
            table[byte] = (byte as u8).is_ascii_alphanumeric();
            byte += 1;
        }
        table
    };
    let window = array_at::<128>(value.window, 0);
    let slash = SCHEME + Chunk::at(simd, window, SCHEME).equal(b'/').trailing_zeros() as usize;
    select_unpredictable(IS_ALPHANUMERIC[usize::from(window[slash - 1])] & (slash < value.len), slash + 1, value.len)
}
