//! The groups that all workers have flushed.

use std::sync::{Arc, Mutex};

use super::{
    ChunkStore, Run, RunWriter, SortedRuns, accumulator::AccumulatorSet, sketches::KeySketches, table::AggregateTable,
};
use crate::{
    bytes::HashKey,
    error::Error,
    runtime::{LazyThreadPool, lock},
};

/// Runs that are smaller in all are not worth compacting.
const MIN_COMPACTION_BYTES: usize = 16 << 20;

struct State {
    groups: SortedRuns,
    sketches: KeySketches,
    /// The size of the runs after the latest compaction.
    compacted_bytes: usize,
}

impl State {
    fn sum_runs(&self, measure: impl Fn(&Run) -> usize) -> usize {
        self.groups.runs.iter().map(measure).sum()
    }

    /// Exact after a compaction, and otherwise an upper bound.
    fn get_max_entry_count(&self) -> usize {
        self.sum_runs(Run::group_count).max(self.sum_runs(Run::host_count))
    }

    /// Whether half of the entries are duplicates. Waiting for the size to double keeps the total work linear.
    fn needs_compaction(&self) -> bool {
        let min_bytes = MIN_COMPACTION_BYTES.min(self.groups.store.budget.run_bytes() / 2);
        let distinct_count = self.sketches.groups.count() + self.sketches.hosts.count();
        self.sum_runs(Run::size_bytes) > min_bytes.max(2 * self.compacted_bytes)
            && self.sum_runs(Run::group_count) + self.sum_runs(Run::host_count) > 2 * distinct_count
    }

    fn compact(&mut self, pool: &LazyThreadPool) -> Result<(), Error> {
        self.groups.compact(pool)?;
        self.compacted_bytes = self.sum_runs(Run::size_bytes);
        Ok(())
    }
}

/// Collects the runs of any number of local aggregators.
pub(crate) struct Aggregator<'a> {
    store: Arc<ChunkStore>,
    accumulators: AccumulatorSet,
    /// The limit on groups, and separately on group-host pairs.
    max_groups: usize,
    hash_key: HashKey,
    pool: &'a LazyThreadPool,
    /// Workers wait for this lock during a compaction, which bounds memory and leaves their cores to `pool`.
    state: Mutex<State>,
}

impl<'a> Aggregator<'a> {
    pub(crate) fn new(
        store: Arc<ChunkStore>,
        accumulators: AccumulatorSet,
        max_groups: usize,
        pool: &'a LazyThreadPool,
    ) -> Self {
        let hash_key = HashKey::random();
        let groups = SortedRuns::new(store.clone(), accumulators);
        let state = Mutex::new(State { groups, sketches: KeySketches::new(hash_key), compacted_bytes: 0 });
        Self { store, accumulators, max_groups, hash_key, pool, state }
    }

    pub(super) fn create_table(&self, worker_index: usize, tracks_hosts: bool) -> AggregateTable {
        AggregateTable::new(self.accumulators, self.store.budget.get_table_bytes(worker_index), tracks_hosts)
    }

    /// Moves the table's groups into a new run, and returns the number of distinct ones.
    pub(super) fn flush(&self, table: &mut AggregateTable) -> Result<usize, Error> {
        if table.groups.keys.is_empty() {
            return Ok(0);
        }
        let mut writer = RunWriter::new(&self.store);
        let mut sketches = KeySketches::new(self.hash_key);
        table.drain_into(&mut writer, &mut sketches)?;
        let run = writer.finish()?;
        let group_count = run.group_count();

        let mut state = lock(&self.state);
        state.sketches.merge_from(&sketches);
        // The margin is a dozen standard errors. `get_groups` checks the limit exactly.
        let estimate = state.sketches.groups.count().max(state.sketches.hosts.count());
        if estimate > self.max_groups.saturating_add(self.max_groups / 10 + 2) {
            return Err(Error::TooManyGroups(self.max_groups));
        }
        if state.needs_compaction() {
            state.compact(self.pool)?;
        }
        state.groups.push(run, self.pool)?;
        Ok(group_count)
    }

    /// `groups` have to have this aggregator's accumulators.
    pub(crate) fn replace_groups(&self, groups: SortedRuns) {
        let mut state = lock(&self.state);
        state.groups.runs = groups.runs;
        state.sketches = KeySketches::new(self.hash_key);
        state.compacted_bytes = state.sum_runs(Run::size_bytes);
    }

    /// Merges the runs into one, so that periodic snapshots do not merge them again each time.
    pub(crate) fn compact(&self) -> Result<(), Error> {
        lock(&self.state).compact(self.pool)
    }

    /// The groups that have been flushed so far. Once the aggregator is dropped, reading them releases their memory.
    pub(crate) fn get_groups(&self) -> Result<SortedRuns, Error> {
        let mut state = lock(&self.state);
        if state.get_max_entry_count() > self.max_groups {
            state.compact(self.pool)?;
        }
        if state.get_max_entry_count() > self.max_groups {
            return Err(Error::TooManyGroups(self.max_groups));
        }
        Ok(state.groups.clone())
    }
}
