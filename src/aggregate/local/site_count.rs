//! Counts records by site alone. A cache hit only increments a counter in the cache entry.

use fearless_simd::{Level, Simd, dispatch};

use super::{AggregateInput, LocalAggregator};
use crate::{
    aggregate::{Aggregator, KeyArena, key_encoding::KeyComponent, key_table::EntryOffset, table::AggregateTable},
    bytes::{PADDING, Padded},
    error::Error,
    host::{
        HostValue, Resolver,
        lru::{CacheStats, LOOKUP_BATCH_SIZE, Lru, Probe},
    },
    record::{RecordBatch, RecordKind, RecordTally, Span, Status},
};

/// After this many insertions, the table's share of new keys decides the [`ProbeStrategy`].
const WARMUP_KEY_COUNT: usize = 50_000;

/// What the cache holds for a raw value: one probe replaces normalising, matching and hashing.
#[derive(Clone, Copy, Default)]
struct CachedCount {
    offset: EntryOffset,
    /// Records that are not yet in the table.
    pending_records: u32,
}

impl CachedCount {
    #[inline(always)]
    fn flush_pending(self, keys: &mut KeyArena, tally: &mut RecordTally) {
        if self.pending_records > 0 {
            keys.add_records(self.offset, self.pending_records.into());
            tally[KeyComponent::from_whole(keys.key(self.offset)).kind()] += u64::from(self.pending_records);
        }
    }
}

/// While nearly every key is new, the index only costs cache misses: the flush combines duplicates anyway.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ProbeStrategy {
    /// Probe until [`WARMUP_KEY_COUNT`].
    Warmup,
    Always,
    Never,
}

impl ProbeStrategy {
    fn choose(insertion_count: usize, distinct_count: usize) -> Self {
        if insertion_count < distinct_count + distinct_count / 8 { Self::Never } else { Self::Always }
    }
}

pub(crate) struct SiteCountAggregator<'a> {
    aggregator: &'a Aggregator<'a>,
    resolver: Resolver<'a>,
    level: Level,
    cache: Lru<CachedCount>,
    table: AggregateTable,
    strategy: ProbeStrategy,
    /// Since the latest flush.
    insertion_count: usize,
    /// Of the records that have reached the table.
    tally: RecordTally,
    /// Cache misses wait until there are enough to overlap their memory reads.
    misses: Vec<(Span, Probe)>,
    miss_keys: KeyArena,
    /// For each miss, its entry in `miss_keys` and its hash.
    miss_hashes: Vec<(EntryOffset, u64)>,
}

impl<'a> SiteCountAggregator<'a> {
    pub(crate) fn new(
        aggregator: &'a Aggregator<'a>,
        worker_index: usize,
        resolver: Resolver<'a>,
        cache_entries: usize,
    ) -> Self {
        Self {
            aggregator,
            level: resolver.level(),
            resolver,
            cache: Lru::new(cache_entries, CachedCount::default()),
            table: aggregator.create_table(worker_index, false),
            strategy: ProbeStrategy::Warmup,
            insertion_count: 0,
            tally: RecordTally::default(),
            misses: Vec::new(),
            miss_keys: KeyArena::default(),
            miss_hashes: Vec::new(),
        }
    }

    fn add_hosts(&mut self, records: RecordBatch<'_>, spans: &[Span]) -> Result<(), Error> {
        dispatch!(self.level, simd => self.count_cache_hits(simd, records.batch.values(records.block), spans));
        if self.misses.len() >= LOOKUP_BATCH_SIZE / 2 { self.add_misses(records) } else { Ok(()) }
    }

    #[inline(always)]
    fn count_cache_hits<'v, S: Simd>(&mut self, simd: S, get_value: impl Fn(Span) -> Padded<'v>, spans: &[Span]) {
        self.cache.prepare(simd, spans.iter().map(|&span| get_value(span)));
        let mut miss_positions = [0u8; LOOKUP_BATCH_SIZE];
        let mut miss_count = 0;
        for position in 0..spans.len().min(LOOKUP_BATCH_SIZE) {
            match self.cache.get(simd, position) {
                // A full counter is a miss, which starts a new one.
                Some((_, cached)) if cached.pending_records < u32::MAX => cached.pending_records += 1,
                _ => {
                    miss_positions[miss_count % LOOKUP_BATCH_SIZE] = position as u8;
                    miss_count += 1;
                }
            }
        }
        for &position in &miss_positions[..miss_count] {
            let span = spans[usize::from(position)];
            self.misses.push((span, self.cache.record_miss(simd, position.into(), get_value(span))));
        }
    }

    fn add_misses(&mut self, records: RecordBatch<'_>) -> Result<(), Error> {
        self.insertion_count += self.misses.len();
        dispatch!(self.level, simd => self.insert_misses(simd, records.batch.hosts(records.block)));
        if self.strategy == ProbeStrategy::Warmup && self.insertion_count >= WARMUP_KEY_COUNT {
            self.strategy = ProbeStrategy::choose(self.insertion_count, self.table.groups.keys.len());
        }
        if self.table.is_full() { self.flush_table() } else { Ok(()) }
    }

    /// Each stage runs over all the misses, so that its memory reads overlap.
    #[inline(always)]
    fn insert_misses<'v, S: Simd>(&mut self, simd: S, get_host: impl Fn(Span) -> HostValue<'v>) {
        let table = &mut self.table.groups;
        let probes_index = self.strategy != ProbeStrategy::Never;
        let keys = if probes_index { &mut self.miss_keys } else { &mut table.keys };
        self.miss_hashes.clear();
        for &(span, _) in &self.misses {
            let host = self.resolver.resolve_host_value(simd, get_host(span));
            let kind = RecordKind::from(host.host_kind());
            self.tally[kind] += 1;
            self.miss_hashes.push((keys.push(host.padded_site(), Some(kind as u8)), 0));
        }
        if probes_index {
            for (offset, hash) in &mut self.miss_hashes {
                *hash = table.hash(self.miss_keys.key(*offset));
                table.prefetch_slot(*hash);
            }
            self.miss_hashes.iter().for_each(|&(_, hash)| table.prefetch_entry(hash));
        }
        for &(_, probe) in &self.misses {
            self.cache.victim(probe).inspect(|victim| table.keys.prefetch(victim.offset));
        }
        for (&(offset, hash), (span, probe)) in self.miss_hashes.iter().zip(self.misses.drain(..)) {
            let offset = if probes_index { table.find_or_insert(self.miss_keys.key(offset), hash) } else { offset };
            table.keys.add_records(offset, 1);
            let cached = CachedCount { offset, pending_records: 0 };
            if let Some((_, Some(evicted))) = self.cache.insert(simd, (get_host(span).text, probe), cached) {
                evicted.flush_pending(&mut table.keys, &mut self.tally);
            }
        }
        self.miss_keys.clear();
    }

    /// The cache holds offsets into the table, so it is emptied too.
    fn flush_table(&mut self) -> Result<(), Error> {
        self.cache.payloads().for_each(|cached| cached.flush_pending(&mut self.table.groups.keys, &mut self.tally));
        self.cache.clear();
        let distinct_count = self.aggregator.flush(&mut self.table)?;
        self.strategy = ProbeStrategy::choose(std::mem::take(&mut self.insertion_count), distinct_count);
        Ok(())
    }
}

impl LocalAggregator for SiteCountAggregator<'_> {
    fn add_batch(&mut self, input: &AggregateInput<'_>) -> Result<(), Error> {
        let records = input.records;
        let span_chunks = records.batch.column(input.columns.host).chunks(LOOKUP_BATCH_SIZE);
        for (spans, statuses) in span_chunks.zip(records.batch.statuses().chunks(LOOKUP_BATCH_SIZE)) {
            if Status::are_all_records(statuses) {
                self.add_hosts(records, spans)?;
                continue;
            }
            let mut record_spans = [Span::ABSENT; LOOKUP_BATCH_SIZE];
            let mut record_count = 0;
            for (&span, _) in spans.iter().zip(statuses).filter(|(_, status)| **status == Status::Record) {
                record_spans[record_count] = span;
                record_count += 1;
            }
            self.add_hosts(records, &record_spans[..record_count])?;
        }
        self.add_misses(records)
    }

    fn add_unparsed(&mut self, kind: RecordKind) {
        let mut key = [0; 1 + PADDING];
        key[0] = kind as u8;
        let key = Padded::within(&key, 0, 1);
        let table = &mut self.table.groups;
        let offset = table.find_or_insert(key, table.hash(key));
        table.keys.add_records(offset, 1);
        self.tally[kind] += 1;
    }

    fn flush(&mut self) -> Result<RecordTally, Error> {
        self.flush_table()?;
        Ok(std::mem::take(&mut self.tally))
    }

    fn cache_stats(&self) -> CacheStats {
        self.cache.stats()
    }
}
