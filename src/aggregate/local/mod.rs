//! What fills a worker's table: records for any keys and metrics, records by site alone, or saved groups.

mod group_cache;
mod hash;
mod inserter;
mod site_count;

pub(crate) use hash::HashAggregator;
pub(crate) use inserter::GroupInserter;
pub(crate) use site_count::SiteCountAggregator;

use super::AggregateInput;
use crate::{
    error::Error,
    host::lru::CacheStats,
    record::{RecordKind, RecordTally},
};

/// One worker's side of an [`Aggregator`](super::Aggregator). It flushes its table whenever that is full.
pub(crate) trait LocalAggregator: Send {
    /// Adds each line whose status is `Record`.
    fn add_batch(&mut self, input: &AggregateInput<'_>) -> Result<(), Error>;

    /// Adds one malformed or oversized record.
    fn add_unparsed(&mut self, kind: RecordKind);

    /// Flushes the table, and returns the records since the previous call by their kind.
    fn flush(&mut self) -> Result<RecordTally, Error>;

    fn cache_stats(&self) -> CacheStats;
}
