//! Groups records by key in bounded memory.
//!
//! Each worker fills a bounded hash table, and flushes it to the shared [`Aggregator`] as a run sorted by key. Runs are
//! stored in chunks, which spill to disk past the memory budget. To read the result, the runs are cut into partitions
//! by key range, and each partition is merged on its own thread.

pub(crate) mod accumulator;
mod aggregator;
mod budget;
mod input;
mod key_encoder;
pub(crate) mod key_encoding;
mod key_table;
mod local;
mod merge;
mod partition;
pub(crate) mod period;
mod run;
mod sketches;
mod sort;
mod spec;
mod spill;
mod table;
#[cfg(test)]
mod tests;
pub(crate) mod varint;

pub(crate) use aggregator::Aggregator;
pub(crate) use budget::{MemoryBudget, get_default_memory_limit};
pub(crate) use input::{AggregateInput, ColumnIndexes, KeyColumns};
pub(crate) use key_table::KeyArena;
pub(crate) use local::{GroupInserter, HashAggregator, LocalAggregator, SiteCountAggregator};
pub(crate) use merge::GroupReader;
pub(crate) use partition::SortedRuns;
pub(crate) use run::{Entry, Run, RunWriter, decode_entries};
pub(crate) use sort::sort_keys;
pub(crate) use spec::Spec;
pub use spec::{Column, Key};
pub(crate) use spill::{Chunk, ChunkStore};
