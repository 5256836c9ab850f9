//! Runs sources through workers into sinks: the one pipeline behind every command.
//!
//! The scheduler opens inputs and detects their formats. Workers read the rest: a plain file's ranges in parallel, and
//! a stream by passing it from one to the next, so that each block is parsed on the core that read it.

mod context;
mod filter;
mod processor;
mod registry;
mod scheduler;
mod stats;
mod task;
#[cfg(test)]
mod tests;
mod ticket_lock;
mod worker;

use std::{sync::Mutex, thread};

use context::ExecutionContext;
use hdrhistogram::Histogram;
use processor::BatchProcessor;
use registry::InputRegistry;
pub(crate) use registry::{DetectedInput, InputOutcome};
pub(crate) use stats::MAX_REPORTED_BAD_LINES;

use crate::{
    error::Error,
    host::lru::CacheStats,
    plan::{FieldRequirements, InputPlanner, JobConfig},
    record::RecordCounts,
    runtime::{Runtime, lock},
    sink::Sink,
    source::BoxedSource,
};

pub(crate) struct ExecutionResult {
    /// Of everything that the sinks were given.
    pub(crate) record_counts: RecordCounts,
    /// In the order of the sources.
    pub(crate) inputs: Vec<InputOutcome>,
    /// Whether a sink cancelled the run, because its output failed or was closed.
    pub(crate) is_cut_short: bool,
    pub(crate) thread_count: usize,
    pub(crate) cache_stats: CacheStats,
    /// Microseconds from having a block's bytes to having its result.
    pub(crate) block_latency: Histogram<u64>,
}

impl Default for ExecutionResult {
    fn default() -> Self {
        Self {
            record_counts: RecordCounts::default(),
            inputs: Vec::new(),
            is_cut_short: false,
            thread_count: 1,
            cache_stats: CacheStats::default(),
            block_latency: worker::create_latency_histogram(),
        }
    }
}

/// Gives every record of `sources` to every sink, and flushes the local sinks. The caller finishes the sinks.
pub(crate) fn execute<'a>(
    config: &'a JobConfig<'a>,
    runtime: &'a Runtime<'a>,
    sources: Vec<BoxedSource<'a>>,
    sinks: &'a [Box<dyn Sink + '_>],
) -> Result<ExecutionResult, Error> {
    let mut requirements = FieldRequirements::new(config);
    sinks.iter().for_each(|sink| sink.add_requirements(&mut requirements));
    let total_size: Option<u64> = sources.iter().map(|source| source.size()).sum();
    // Threads and cache entries take time to set up, which a small input would not repay.
    let size = total_size.and_then(|size| usize::try_from(size).ok());
    let thread_count =
        config.threads.min(size.map_or(usize::MAX, |size| 1 + size.saturating_mul(4) / config.block_size));
    let cache_entries = config.cache_entries.min(size.map_or(usize::MAX, |size| 64 + size / 128));

    let context = ExecutionContext {
        config,
        runtime,
        planner: InputPlanner::new(config, requirements, sources.len()),
        sinks: sinks.iter().map(|sink| &**sink as &dyn Sink).collect(),
        registry: InputRegistry::new(sources.iter().map(|source| source.name())),
        thread_count,
        can_open_ahead: total_size.is_some(),
        first_error: Mutex::new(None),
    };
    let create_processor = |worker_index| BatchProcessor::new(&context, worker_index, cache_entries);
    let mut processors: Vec<_> = (0..thread_count).map(create_processor).collect();
    let block_latency = run_threads(&context, &mut processors, sources)?;
    let mut result = ExecutionResult { thread_count, block_latency, ..ExecutionResult::default() };
    for processor in processors {
        result.record_counts += processor.record_counts;
        processor.list_cache_stats().into_iter().for_each(|stats| result.cache_stats += stats);
    }
    result.is_cut_short = runtime.cancellation.is_cancelled();
    result.inputs = context.registry.into_outcomes();
    Ok(result)
}

/// Returns the latency of the blocks.
fn run_threads<'a>(
    context: &ExecutionContext<'a>,
    processors: &mut [BatchProcessor<'_>],
    sources: Vec<BoxedSource<'a>>,
) -> Result<Histogram<u64>, Error> {
    let mut block_latency = worker::create_latency_histogram();
    thread::scope(|scope| {
        let _guard = context.runtime.cancellation.cancel_on_panic();
        let (sender, receiver) = crossbeam_channel::bounded(2 * context.thread_count);
        let receivers = std::iter::repeat_n(receiver, processors.len());
        let spawn_worker = |(processor, tasks)| scope.spawn(move || worker::run_worker(context, processor, &tasks));
        let workers: Vec<_> = processors.iter_mut().zip(receivers).map(spawn_worker).collect();
        scheduler::dispatch_inputs(context, sources, sender);
        for worker in workers {
            block_latency += worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    });
    if context.runtime.progress.is_cancelled() {
        return Err(Error::Cancelled);
    }
    lock(&context.first_error).take().map_or(Ok(()), Err)?;
    // Workers skip their flush if a closed output cuts the run short.
    processors.iter_mut().filter(|_| context.is_cancelled()).try_for_each(BatchProcessor::flush)?;
    Ok(block_latency)
}
