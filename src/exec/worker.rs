//! A worker thread's loop: it reads and frames chunks, and hands them to its processor.

use std::{
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use crossbeam_channel::Receiver;
use hdrhistogram::Histogram;

use super::{
    BatchProcessor, ExecutionContext,
    task::{ActiveInput, Chunk, RangeReadState, StreamReadState, Task},
};
use crate::{format::ReadBuffer, sink::ChunkId};

/// A stream's chunks are this many blocks long, to repay moving its decoder to another core.
const BLOCKS_PER_STREAM_CHUNK: usize = 4;
/// About the time to inflate a chunk. A worker that slept through it would delay the stream by waking.
const STREAM_SPIN_TIME: Duration = Duration::from_micros(500);

/// Microseconds, to two digits.
pub(super) fn create_latency_histogram() -> Histogram<u64> {
    Histogram::new(2).expect("two digits are a valid precision")
}

/// Processes tasks until the queue closes, flushes the local sinks, and returns the latency of its chunks.
pub(super) fn run_worker<'a>(
    context: &ExecutionContext<'a>,
    processor: &mut BatchProcessor<'_>,
    tasks: &Receiver<Task<'a>>,
) -> Histogram<u64> {
    let _guard = context.runtime.cancellation.cancel_on_panic();
    let mut worker = WorkerThread { context, processor, latency: create_latency_histogram() };
    let mut own_buffer = ReadBuffer::default();
    while let Ok(task) = tasks.recv() {
        match task {
            _ if context.is_cancelled() => {}
            Task::Chunk { input, chunk, buffer } => worker.process_chunk(&input, &chunk, &buffer),
            Task::Ranges(state) => while worker.process_next_range(&state, &mut own_buffer) {},
            Task::Stream(state) => {
                let mut retained = Some(state);
                while let Some(state) = retained.filter(|_| !context.is_cancelled()) {
                    retained = worker.process_next_read(state, &mut own_buffer);
                }
                let idle_since = Instant::now();
                while tasks.is_empty() && idle_since.elapsed() < STREAM_SPIN_TIME {
                    std::thread::yield_now();
                }
            }
        }
    }
    // Flushing here sorts the workers' tables in parallel.
    if !context.is_cancelled() {
        worker.processor.flush().unwrap_or_else(|error| context.fail(error));
    }
    worker.latency
}

struct WorkerThread<'context, 'a, 'processor> {
    context: &'context ExecutionContext<'a>,
    processor: &'context mut BatchProcessor<'processor>,
    latency: Histogram<u64>,
}

impl<'a> WorkerThread<'_, 'a, '_> {
    /// Returns false when no range is left, or the run is cancelled.
    fn process_next_range(&mut self, state: &RangeReadState, buffer: &mut ReadBuffer) -> bool {
        let context = self.context;
        let range_index = state.next_range.fetch_add(1, Relaxed);
        if range_index >= state.range_count || context.is_cancelled() {
            return false;
        }
        let block_size = context.config.block_size as u64;
        let offset = state.bytes.range.start + range_index * block_size;
        let len = (state.bytes.range.end - offset).min(block_size) as usize;
        let result = buffer.fill(len, |bytes, start| state.bytes.reader.read_range(offset, &mut bytes[start..]));
        context.runtime.progress.bytes_read.fetch_add(buffer.len() as u64, Relaxed);
        let is_last = range_index + 1 == state.range_count;
        let end = (result.is_err() || is_last).then_some(result);
        let simple_len = buffer.scan_simple_lines(&state.input.plan.framing);
        let framed = state.framer.run_in_order(range_index, &context.runtime.cancellation, |framer| {
            let status = context.record_read_end(state.input.index, end);
            context.runtime.time_serial_section(|| framer.frame(buffer, status, simple_len))
        });
        let Some(framed) = framed else { return false };
        self.process_chunk(
            &state.input,
            &Chunk { sequence: state.first_sequence + range_index, is_last, framed },
            buffer,
        );
        true
    }

    /// Returns the stream if the queue has no capacity for it.
    fn process_next_read(
        &mut self,
        mut state: Box<StreamReadState<'a>>,
        buffer: &mut ReadBuffer,
    ) -> Option<Box<StreamReadState<'a>>> {
        let context = self.context;
        let input = state.input.clone();
        let len = BLOCKS_PER_STREAM_CHUNK * context.config.block_size;
        let mut read = || state.stream.read_block(buffer, len, state.read_mode);
        let is_only_stream = context.is_ordered() || context.registry.len() == 1;
        let end = if is_only_stream { context.runtime.time_serial_section(read) } else { read() };
        let framed = state.framer.frame(buffer, context.record_read_end(input.index, end), 0);
        let chunk = Chunk { sequence: state.next_sequence, is_last: state.framer.has_ended(), framed };
        state.next_sequence += 1;
        let mut retained = None;
        if chunk.is_last {
            drop(state);
        } else if let Err(error) = state.tasks.clone().try_send(Task::Stream(state))
            && let Task::Stream(state) = error.into_inner()
        {
            retained = Some(state);
        }
        self.process_chunk(&input, &chunk, buffer);
        retained
    }

    fn process_chunk(&mut self, input: &ActiveInput, chunk: &Chunk, buffer: &ReadBuffer) {
        let context = self.context;
        let id = ChunkId { input: input.index, sequence: chunk.sequence, is_last: chunk.is_last };
        context.sinks.iter().for_each(|sink| sink.wait_for_capacity(id));
        let started = Instant::now();
        let result = self.processor.process(id, &input.plan, &chunk.framed, buffer);
        // The histogram grows to fit any value.
        _ = self.latency.record(started.elapsed().as_micros() as u64);
        match result {
            Ok(stats) => context.runtime.time_serial_section(|| context.registry.add_block_stats(id, stats)),
            Err(error) => context.fail(error),
        }
    }
}
