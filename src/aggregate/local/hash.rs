//! Adds a worker's records to its table, for any keys and metrics.

use fearless_simd::{Level, Simd, dispatch};

use super::{
    AggregateInput, LocalAggregator,
    group_cache::{CachedOffsets, GroupCache, SliceRecords},
};
use crate::{
    aggregate::{
        Aggregator, Key, Spec,
        accumulator::UpdateBatch,
        key_encoder::KeyEncoder,
        key_table::KeyBatch,
        table::{AggregateTable, GROUP_INDEX_LEN},
    },
    error::Error,
    host::{
        CachedResolver, Resolver,
        lru::{CacheStats, LOOKUP_BATCH_SIZE},
    },
    record::{RecordKind, RecordTally, Status},
};

pub(crate) struct HashAggregator<'a> {
    aggregator: &'a Aggregator<'a>,
    table: AggregateTable,
    resolver: CachedResolver<'a>,
    /// Where it applies, it replaces the resolver's cache.
    group_cache: Option<GroupCache>,
    level: Level,
    encoder: KeyEncoder,
    tracks_hosts: bool,
    tally: RecordTally,
    slice: SliceRecords,
    /// For each pending record.
    offsets: Vec<CachedOffsets>,
    host_keys: KeyBatch,
    /// For each of `host_keys`, the position of its record among the pending ones.
    host_positions: Vec<usize>,
}

impl<'a> HashAggregator<'a> {
    /// With `tracks_hosts`, the records of each host in each group are counted too.
    pub(crate) fn new(
        aggregator: &'a Aggregator<'a>,
        worker_index: usize,
        resolver: Resolver<'a>,
        cache_entries: usize,
        spec: &Spec,
        tracks_hosts: bool,
    ) -> Self {
        let is_by_site = spec.keys == [Key::Site] && spec.every.is_none();
        Self {
            aggregator,
            table: aggregator.create_table(worker_index, tracks_hosts),
            level: resolver.level(),
            resolver: CachedResolver::new(resolver, if is_by_site { 0 } else { cache_entries }),
            group_cache: is_by_site.then(|| GroupCache::new(cache_entries, tracks_hosts)),
            encoder: KeyEncoder::new(spec),
            tracks_hosts,
            tally: RecordTally::default(),
            slice: SliceRecords::default(),
            offsets: Vec::new(),
            host_keys: KeyBatch::default(),
            host_positions: Vec::new(),
        }
    }

    /// Counts each record of the slice in its group and under its host.
    #[inline(always)]
    fn count_slice<S: Simd>(&mut self, simd: S, input: &AggregateInput<'_>) {
        let slice = &mut self.slice;
        slice.lines.clear();
        slice.groups.clear();
        slice
            .pending_lines
            .extend(slice.range.clone().filter(|&line| input.records.batch.statuses()[line] == Status::Record));
        if let Some(cache) = &mut self.group_cache {
            cache.count_cache_hits(simd, input, slice, &mut self.table, &mut self.tally);
        }
        self.encode_keys(simd, input);

        let slice = &mut self.slice;
        let hit_count = slice.groups.len();
        self.offsets.clear();
        self.table.add_keys(&mut self.encoder.batch, |index, group| {
            slice.groups.push(index);
            self.offsets.push(CachedOffsets { group, ..CachedOffsets::default() });
        });
        self.table.accumulators.prefetch(&slice.groups);
        for (index, position) in self.host_positions.iter().enumerate() {
            let group_index = slice.groups[hit_count + position];
            self.host_keys.key_mut(index)[..GROUP_INDEX_LEN].copy_from_slice(&group_index.to_be_bytes());
        }
        let mut positions = self.host_positions.drain(..);
        self.table.hosts.add_batch(&mut self.host_keys, |_, host| {
            self.offsets[positions.next().expect("each host has a record")].host = host;
        });
        if let Some(cache) = &mut self.group_cache {
            cache.insert_misses(simd, input, slice, &self.offsets);
        }
        slice.lines.append(&mut slice.pending_lines);
    }

    /// Encodes the group key, and any host key, of each pending record.
    #[inline(always)]
    fn encode_keys<S: Simd>(&mut self, simd: S, input: &AggregateInput<'_>) {
        let column = input.columns.host;
        self.encoder.start_slice(simd, &mut self.resolver, input, self.slice.range.clone());
        self.resolver.prepare(simd, self.slice.pending_lines.iter().map(|&line| input.records.get_value(column, line)));
        for (position, &line) in self.slice.pending_lines.iter().enumerate() {
            let host = self.resolver.resolve(simd, position, input.records.get_host(column, line));
            let kind = RecordKind::from(host.host_kind());
            self.tally[kind] += 1;
            self.encoder.encode_record(&host, input, line);
            if self.tracks_hosts && kind.has_host() {
                self.host_keys.text.extend([0; GROUP_INDEX_LEN]);
                host.padded_host().push_to(&mut self.host_keys.text);
                self.host_keys.end_key();
                self.host_positions.push(position);
            }
        }
    }

    fn flush_table(&mut self) -> Result<(), Error> {
        if let Some(cache) = &mut self.group_cache {
            cache.lru.clear();
        }
        self.aggregator.flush(&mut self.table).map(drop)
    }
}

impl LocalAggregator for HashAggregator<'_> {
    fn add_batch(&mut self, input: &AggregateInput<'_>) -> Result<(), Error> {
        for start in (0..input.records.batch.len()).step_by(LOOKUP_BATCH_SIZE) {
            self.slice.range = start..input.records.batch.len().min(start + LOOKUP_BATCH_SIZE);
            dispatch!(self.level, simd => self.count_slice(simd, input));
            let SliceRecords { lines, groups, .. } = &self.slice;
            self.table.accumulators.update_batch(&UpdateBatch { input, lines, groups });
            if self.table.is_full() {
                self.flush_table()?;
            }
        }
        Ok(())
    }

    fn add_unparsed(&mut self, kind: RecordKind) {
        self.tally[kind] += 1;
        self.encoder.encode_unparsed(kind);
        self.table.add_keys(&mut self.encoder.batch, |_, _| {});
    }

    fn flush(&mut self) -> Result<RecordTally, Error> {
        self.flush_table()?;
        Ok(std::mem::take(&mut self.tally))
    }

    fn cache_stats(&self) -> CacheStats {
        self.group_cache.as_ref().map_or(self.resolver.cache_stats(), |cache| cache.lru.stats())
    }
}
