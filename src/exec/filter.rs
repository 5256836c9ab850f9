//! Drops the records of a batch that do not match the predicate.

use fearless_simd::{Level, Simd, dispatch};

use crate::{
    host::{
        CachedResolver, Resolver,
        lru::{CacheStats, LOOKUP_BATCH_SIZE},
    },
    plan::Predicate,
    record::{Batch, Block, RecordBatch, RecordKind, RecordTally, Status},
};

pub(super) struct FilterOperator<'a> {
    predicate: &'a Predicate,
    resolver: CachedResolver<'a>,
    level: Level,
    dropped_lines: Vec<usize>,
}

impl<'a> FilterOperator<'a> {
    pub(super) fn new(predicate: &'a Predicate, resolver: Resolver<'a>, cache_entries: usize) -> Self {
        let level = resolver.level();
        Self { predicate, resolver: CachedResolver::new(resolver, cache_entries), level, dropped_lines: Vec::new() }
    }

    pub(super) fn cache_stats(&self) -> CacheStats {
        self.resolver.cache_stats()
    }

    /// Returns the dropped records by kind. `times` is empty unless the job reads times.
    pub(super) fn apply(
        &mut self,
        block: &Block<'_>,
        batch: &mut Batch,
        host_column: usize,
        times: &[i64],
    ) -> RecordTally {
        let records = RecordBatch { block, batch };
        let tally = dispatch!(self.level, simd => self.find_dropped_lines(simd, records, host_column, times));
        batch.drop_records(self.dropped_lines.drain(..));
        tally
    }

    #[inline(always)]
    fn find_dropped_lines<S: Simd>(
        &mut self,
        simd: S,
        records: RecordBatch<'_>,
        host_column: usize,
        times: &[i64],
    ) -> RecordTally {
        let statuses = records.batch.statuses();
        let mut tally = RecordTally::default();
        for start in (0..statuses.len()).step_by(LOOKUP_BATCH_SIZE) {
            let lines = start..statuses.len().min(start + LOOKUP_BATCH_SIZE);
            self.resolver.prepare(simd, records.get_values(host_column, lines.clone()));
            for line in lines {
                let dropped_kind = if statuses[line] == Status::Record {
                    let host = self.resolver.resolve(simd, line - start, records.get_host(host_column, line));
                    let kind = RecordKind::from(host.host_kind());
                    (!self.predicate.matches(host.site(), kind, times.get(line))).then_some(kind)
                } else {
                    statuses[line].parse_error_kind().filter(|&kind| !self.predicate.matches_unparsed(kind))
                };
                if let Some(kind) = dropped_kind {
                    tally[kind] += 1;
                    self.dropped_lines.push(line);
                }
            }
        }
        tally
    }
}
