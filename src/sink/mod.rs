//! Where batches go. To add a kind of output, implement [`Sink`].

mod aggregate;
mod atomic_file;
mod compress;
mod ordered;
mod output;
mod pending;
mod permissions;
mod records;
mod state_lock;
mod terminal;

use std::fs::Metadata;

pub use aggregate::RowOptions;
pub(crate) use aggregate::{AggregateSink, ClosedBucketWriter, LiveDisplay, RollupOutputs, RowDestination};
#[cfg(all(unix, feature = "cli"))]
pub(crate) use atomic_file::remove_temp_files;
pub(crate) use atomic_file::{canonicalize_output_path, replace_file};
pub use output::Output;
pub(crate) use output::{OutputWriter, WriteMode};
pub(crate) use pending::PendingOutputs;
pub(crate) use permissions::PermissionLimit;
pub(crate) use records::RecordSink;
pub(crate) use state_lock::StateLock;

use crate::{
    error::{Error, InputError},
    format::{Fingerprint, FramedBlock, NumericColumns, Reader},
    host::lru::CacheStats,
    plan::{FieldRequirements, InputPlan},
    record::{OversizedFragment, RecordBatch, RecordCounts, RecordTally, Role},
    rollup::{Aggregation, OutputPosition},
    source::{BoxedSource, Checkpoint, RoundKind},
};

/// The shared side of an output. Its methods run once a batch at most, so dynamic dispatch costs nothing measurable.
pub(crate) trait Sink: Sync {
    /// Adds the fields that it reads besides the hosts.
    fn add_requirements(&self, requirements: &mut FieldRequirements);

    /// Whether inputs have to be registered and read one after another.
    fn is_ordered(&self) -> bool {
        false
    }

    /// Announces a round's sources, and the files that limit permissions from now on. Most jobs have one round.
    fn start_round(&self, _: &[BoxedSource<'_>], _input_files: &[Metadata]) -> Result<(), Error> {
        Ok(())
    }

    /// Announces an input before any of its batches. An error fails that input alone.
    fn register_input(&self, _: &RegisteredInput<'_>) -> Result<(), InputError> {
        Ok(())
    }

    /// Creates one worker's side. Workers are numbered from 0.
    fn create_local(&self, worker_index: usize, cache_entries: usize) -> Box<dyn LocalSink + '_>;

    /// Applies backpressure before a chunk is parsed. It runs outside the barrier's locks, so it may wait for other
    /// workers, which [`LocalSink::consume_batch`] may not.
    fn wait_for_capacity(&self, _: ChunkId) {}

    /// In a resumable job, writes what is due after a round or an idle poll.
    fn end_round(&self, _: &Barrier<'_>, _: RoundKind) -> Result<RoundReport, Error> {
        Ok(RoundReport::default())
    }

    /// Makes what it has appended durable, and adds what a later run needs to `state`.
    fn checkpoint(&self, _: &Barrier<'_>, _state: &mut SinkState) -> Result<(), Error> {
        Ok(())
    }

    /// Shows the results so far while inputs are followed.
    fn publish(&self, _: &Barrier<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Completes the output, and adds its files to `pending`.
    fn finish(self: Box<Self>, barrier: &Barrier<'_>, pending: &mut PendingOutputs) -> Result<(), Error>;
}

/// One worker's side of a [`Sink`].
pub(crate) trait LocalSink: Send {
    /// Returns the first record that already has a field that was to be added.
    fn consume_batch(&mut self, batch: &mut InputBatch<'_>) -> Result<Option<FieldConflict>, Error>;

    /// Hands anything buffered to the shared side. Returns the records since the previous call, by their kind.
    fn flush(&mut self) -> Result<RecordTally, Error>;

    fn cache_stats(&self) -> CacheStats;
}

pub(crate) struct RegisteredInput<'a> {
    /// Its position among the job's inputs.
    pub(crate) index: usize,
    pub(crate) name: &'a str,
    pub(crate) plan: &'a InputPlan,
}

/// A chunk's position in the output order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ChunkId {
    pub(crate) input: usize,
    /// The number of the input's chunks before it.
    pub(crate) sequence: u64,
    pub(crate) is_last: bool,
}

/// One chunk of an input, parsed and filtered.
pub(crate) struct InputBatch<'a> {
    pub(crate) id: ChunkId,
    pub(crate) plan: &'a InputPlan,
    pub(crate) framed: &'a FramedBlock,
    /// NUL bytes before the first line, unless the filter dropped that as oversized.
    pub(crate) nul_count: u64,
    /// It comes before `records`. `None` also if the filter dropped it.
    pub(crate) oversized: Option<OversizedFragment<'a>>,
    pub(crate) records: RecordBatch<'a>,
    pub(crate) numbers: &'a NumericColumns,
    /// The parser of `records`, for sinks that need all of a record's fields.
    pub(crate) reader: &'a mut Reader,
}

pub(crate) struct FieldConflict {
    /// An index into the batch's lines.
    pub(crate) line: usize,
    pub(crate) name: String,
}

/// What the sinks have been given in this run, at an instant when no worker runs.
pub(crate) struct Barrier<'a> {
    pub(crate) record_counts: RecordCounts,
    /// The inputs that have lines. With a checkpoint, only the first of each host role.
    pub(crate) inputs: Vec<InputIdentity>,
    pub(crate) checkpoint: Option<&'a Checkpoint>,
}

#[derive(Clone)]
pub(crate) struct InputIdentity {
    pub(crate) name: String,
    /// The role of the first host field, if it has one.
    pub(crate) host_role: Option<Role>,
    /// These let a merge detect that two rollups hold this input.
    pub(crate) tag: u64,
    pub(crate) is_file: bool,
    pub(crate) content: Option<Fingerprint>,
}

#[derive(Default)]
pub(crate) struct RoundReport {
    /// Whether its state has changed, although nothing may have been read.
    pub(crate) has_changes: bool,
    pub(crate) late_records: u64,
    /// Whether the reader of its stream has closed it.
    pub(crate) is_output_closed: bool,
}

/// The sinks' part of a saved state.
#[derive(Default)]
pub(crate) struct SinkState {
    pub(crate) aggregation: Option<Aggregation>,
    pub(crate) output: Option<OutputPosition>,
    pub(crate) closed_before: Option<i64>,
}
