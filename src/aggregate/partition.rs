//! Cuts a set of runs into partitions by key range, which threads merge independently.

use std::sync::Arc;

use super::{
    ChunkStore, Entry, GroupReader, Run, RunWriter, accumulator::AccumulatorSet, merge::KeyRange, run::RunChunk,
};
use crate::{error::Error, runtime::LazyThreadPool};

/// The most runs in one merge, which holds a chunk of each.
const MAX_FAN_IN: usize = 128;
/// Several for each thread even out partitions of unequal cost.
const PARTITIONS_PER_THREAD: usize = 4;
/// A smaller partition does not repay the start of a thread.
const MIN_PARTITION_CHUNKS: usize = 16;

/// Runs in which one key may occur several times. Clones share the chunks.
#[derive(Clone)]
pub(crate) struct SortedRuns {
    pub(crate) store: Arc<ChunkStore>,
    /// What the payloads hold.
    accumulators: AccumulatorSet,
    pub(super) runs: Vec<Run>,
}

impl SortedRuns {
    pub(crate) fn new(store: Arc<ChunkStore>, accumulators: AccumulatorSet) -> Self {
        Self { store, accumulators, runs: Vec::new() }
    }

    /// Moves the runs out, and leaves none.
    pub(crate) fn take(&mut self) -> Self {
        Self { runs: std::mem::take(&mut self.runs), ..self.clone() }
    }

    /// Past [`MAX_FAN_IN`] runs it merges the smaller half, so each entry is copied a logarithmic number of times.
    pub(crate) fn push(&mut self, run: Run, pool: &LazyThreadPool) -> Result<(), Error> {
        if !run.chunks.is_empty() {
            self.runs.push(run);
        }
        if self.runs.len() > MAX_FAN_IN {
            self.runs.sort_by_cached_key(|run| std::cmp::Reverse(run.size_bytes()));
            let smaller_runs = self.runs.split_off(MAX_FAN_IN / 2);
            let merged = Self { runs: smaller_runs, ..Self::new(self.store.clone(), self.accumulators) }.merge(pool)?;
            self.runs.push(merged);
        }
        Ok(())
    }

    /// Replaces the runs with one, in which each key occurs once.
    pub(super) fn compact(&mut self, pool: &LazyThreadPool) -> Result<(), Error> {
        self.runs = vec![self.take().merge(pool)?];
        Ok(())
    }

    pub(crate) fn merge(mut self, pool: &LazyThreadPool) -> Result<Run, Error> {
        if self.runs.len() <= 1 {
            return Ok(self.runs.pop().unwrap_or_default());
        }
        let store = self.store.clone();
        let merged_partitions = self.map_partitions(pool, |mut reader| {
            let mut writer = RunWriter::new(&store);
            while reader.next_group()?.is_some() {
                copy_group(&mut reader, &mut writer)?;
            }
            writer.finish()
        })?;
        Ok(Run::concat(merged_partitions))
    }

    /// Returns the groups for which `is_first` holds, and the others.
    pub(crate) fn split(
        &self,
        pool: &LazyThreadPool,
        mut is_first: impl FnMut(Entry<'_>) -> bool,
    ) -> Result<[Self; 2], Error> {
        let mut writers = [RunWriter::new(&self.store), RunWriter::new(&self.store)];
        let mut reader = self.read_groups()?;
        while let Some(group) = reader.next_group()? {
            let writer = &mut writers[usize::from(!is_first(group))];
            copy_group(&mut reader, writer)?;
        }
        let mut parts = [(); 2].map(|()| Self::new(self.store.clone(), self.accumulators));
        for (part, writer) in parts.iter_mut().zip(writers) {
            part.push(writer.finish()?, pool)?;
        }
        Ok(parts)
    }

    /// Reads all the groups on this thread.
    pub(crate) fn read_groups(&self) -> Result<GroupReader, Error> {
        let runs = self.runs.iter().map(|run| run.chunks.clone()).collect();
        GroupReader::new(runs, KeyRange::default(), self.accumulators.create())
    }

    /// Runs `task` on each partition in parallel, and returns the results in key order. Chunks that no clone shares
    /// are released as they are read.
    pub(crate) fn map_partitions<R: Send>(
        self,
        pool: &LazyThreadPool,
        task: impl Fn(GroupReader) -> Result<R, Error> + Sync + Send,
    ) -> Result<Vec<R>, Error> {
        let Self { accumulators, runs, .. } = self;
        let select_runs = |range: KeyRange| (runs.iter().map(|run| select_chunks(run, &range)).collect(), range);
        let partitions: Vec<_> = choose_ranges(&runs, pool.thread_count()).into_iter().map(select_runs).collect();
        drop(runs);
        pool.try_map(partitions, |(runs, range)| task(GroupReader::new(runs, range, accumulators.create())?))
    }
}

/// Writes the reader's current group and its hosts.
#[inline(always)]
fn copy_group(reader: &mut GroupReader, writer: &mut RunWriter<'_>) -> Result<(), Error> {
    reader.combine_payloads();
    writer.push_group(reader.get_group())?;
    while let Some((host, records)) = reader.next_host()? {
        writer.push_host(host, records)?;
    }
    Ok(())
}

/// Ranges that cover every key, and hold about the same number of chunks.
fn choose_ranges(runs: &[Run], thread_count: usize) -> Vec<KeyRange> {
    let mut first_keys: Vec<&[u8]> = runs.iter().flat_map(|run| &run.chunks).map(|chunk| &*chunk.first_key).collect();
    first_keys.sort_unstable();
    // Each partition reads one chunk of every run in vain, to find its start.
    let min_chunk_count = runs.len().max(MIN_PARTITION_CHUNKS);
    let chunk_count = first_keys.len().div_ceil(PARTITIONS_PER_THREAD * thread_count).max(min_chunk_count);
    let mut starts: Vec<&[u8]> = vec![b""];
    starts.extend(first_keys.iter().step_by(chunk_count).skip(1));
    starts.dedup();
    let build_range =
        |index: usize| KeyRange { start: starts[index].into(), end: starts.get(index + 1).map(|&end| end.into()) };
    (0..starts.len()).map(build_range).collect()
}

fn select_chunks(run: &Run, range: &KeyRange) -> Vec<Arc<RunChunk>> {
    let count_before = |bound: &[u8]| run.chunks.partition_point(|chunk| *chunk.first_key < *bound);
    let end = range.end.as_deref().map_or(run.chunks.len(), count_before);
    run.chunks[count_before(&range.start).saturating_sub(1)..end].to_vec()
}
