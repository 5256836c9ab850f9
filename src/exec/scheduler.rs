//! Opens inputs, registers them with the sinks, and turns them into tasks.

use std::{
    mem,
    sync::{Arc, Mutex, atomic::AtomicU64},
    thread,
};

use crossbeam_channel::{RecvTimeoutError, Sender, bounded};

use super::{
    ExecutionContext,
    task::{ActiveInput, Chunk, RangeReadState, StreamReadState, Task},
    ticket_lock::TicketLock,
};
use crate::{
    error::InputError,
    format::{ReadBuffer, ReadStatus, RecordFramer},
    runtime::{CANCEL_POLL_INTERVAL, lock},
    sink::RegisteredInput,
    source::{BoxedSource, DecodedInput, InputParts, ReadEnd, ReadMode, RemainingInput, Source},
};

/// The most of one stream that is decoded while earlier inputs are written. Small chunks take more than their text.
const MAX_PREFETCH_BYTES: usize = 16 << 20;
const MAX_PREFETCH_CHUNKS: usize = 64;

/// Returns when every task is sent.
pub(super) fn dispatch_inputs<'a>(
    context: &ExecutionContext<'a>,
    sources: Vec<BoxedSource<'a>>,
    tasks: Sender<Task<'a>>,
) {
    let scheduler = Scheduler { context, tasks, input_order: TicketLock::new(()) };
    let is_sequential = context.is_ordered() && !context.can_open_ahead;
    let thread_count = if is_sequential { 1 } else { context.thread_count.min(sources.len()) };
    let queue = Mutex::new(sources.into_iter().enumerate());
    let dispatch_queue = || {
        let _guard = context.runtime.cancellation.cancel_on_panic();
        let take_next = || lock(&queue).next();
        while !context.is_cancelled()
            && let Some((index, source)) = take_next()
        {
            scheduler.dispatch_input(index, source);
        }
    };
    thread::scope(|scope| {
        let _guard = context.runtime.cancellation.cancel_on_panic();
        for _ in 1..thread_count {
            scope.spawn(dispatch_queue);
        }
        dispatch_queue();
    });
}

/// An input whose format is known, and whose first chunks have been read.
struct PrefetchedInput<'a> {
    input: Arc<ActiveInput>,
    name: String,
    chunks: Vec<(Chunk, ReadBuffer)>,
    /// A read error counts only once the input is dispatched.
    end: ReadEnd,
    remaining: RemainingInput<'a>,
    read_mode: ReadMode,
    framer: RecordFramer,
    next_sequence: u64,
}

impl PrefetchedInput<'_> {
    fn push_chunk(&mut self, mut buffer: ReadBuffer) {
        let framed = self.framer.frame(&mut buffer, ReadStatus::from(&self.end), 0);
        self.chunks.push((Chunk { sequence: self.next_sequence, is_last: self.framer.has_ended(), framed }, buffer));
        self.next_sequence += 1;
    }

    /// Reads one more chunk, if the input is a stream that has not ended.
    fn read_chunk(&mut self, block_size: usize) -> bool {
        let RemainingInput::Stream(stream) = &mut self.remaining else { return false };
        if self.framer.has_ended() {
            return false;
        }
        let mut buffer = ReadBuffer::default();
        self.end = stream.read_block(&mut buffer, block_size, self.read_mode);
        self.push_chunk(buffer);
        true
    }
}

struct Scheduler<'context, 'a> {
    context: &'context ExecutionContext<'a>,
    tasks: Sender<Task<'a>>,
    /// For ordered sinks, inputs are opened in parallel and dispatched in order.
    input_order: TicketLock<()>,
}

/// Methods that return an `Option` return `None` when the input fails or the run is cancelled.
impl<'a> Scheduler<'_, 'a> {
    fn dispatch_input(&self, index: usize, mut source: BoxedSource<'a>) {
        let ticket = index as u64;
        let context = self.context;
        let mut input = self.open_input(index, &mut *source);
        if !context.is_ordered() {
            input.and_then(|input| self.dispatch_whole(input));
            return;
        }
        // Decoding ahead keeps compressed files from being decoded one at a time.
        let block_size = context.config.block_size;
        if let Some(input) = input.as_mut().filter(|input| input.read_mode == ReadMode::Fill) {
            while input.chunks.len() <= MAX_PREFETCH_CHUNKS.min(MAX_PREFETCH_BYTES / block_size)
                && !self.input_order.is_next(ticket)
                && !context.is_cancelled()
                && input.read_chunk(block_size)
            {}
        }
        self.input_order.run_in_order(ticket, &context.runtime.cancellation, |()| self.dispatch_whole(input?));
    }

    /// May wait for the input's first lines.
    fn open_input(&self, index: usize, source: &mut (dyn Source + 'a)) -> Option<PrefetchedInput<'a>> {
        self.try_open_input(index, source).map_err(|error| self.context.registry.set_open_error(index, error)).ok()?
    }

    /// Returns `None` for a segment that is left for a later round.
    fn try_open_input(
        &self,
        index: usize,
        source: &mut (dyn Source + 'a),
    ) -> Result<Option<PrefetchedInput<'a>>, InputError> {
        let context = self.context;
        let needs_fingerprint = context.planner.requirements.needs_fingerprints;
        let version_tag = if needs_fingerprint { source.build_version_tag() } else { None };
        let segment = source.open_segment()?;
        let mut decoded = DecodedInput::new(source.open()?, segment.is_none().then_some(context.runtime.progress))?;
        decoded.has_bom |= segment.as_ref().is_some_and(|segment| segment.has_bom);
        let may_defer = segment.as_ref().is_some_and(|segment| segment.may_defer);
        let Some(plan) = context.planner.plan_growing_input(&mut decoded, source.modification_time(), may_defer)?
        else {
            return Ok(None);
        };
        let line_count = segment.as_ref().map_or(0, |segment| segment.line_count);
        context.registry.set_plan(index, &plan, version_tag, decoded.head().bytes(), line_count);
        let mut chunks = Vec::new();
        let (framer, read_mode, parts) = if let Some(segment) = segment {
            let mut framer = RecordFramer::new(plan.line_end, plan.framing, 0, 0);
            framer.resume(segment.start);
            let is_empty = segment.parts.head.is_empty() && segment.parts.end.is_some();
            if segment.lacks_header
                && let Some((framed, buffer)) = framer.skip_header(plan.format.get_header_line().filter(|_| !is_empty))
            {
                chunks.push((Chunk { sequence: 0, is_last: false, framed }, buffer));
            }
            (framer, ReadMode::Fill, segment.parts)
        } else {
            let mut framer = RecordFramer::new(plan.line_end, plan.framing, decoded.head_offset(), decoded.nul_count);
            if needs_fingerprint && !context.config.is_part {
                framer.enable_fingerprint();
            }
            (framer, decoded.read_mode, decoded.into_parts())
        };
        let InputParts { head, end, remaining, .. } = parts;
        let mut input = PrefetchedInput {
            input: Arc::new(ActiveInput { index, plan }),
            name: source.name().to_owned(),
            next_sequence: chunks.len() as u64,
            chunks,
            end,
            remaining,
            read_mode,
            framer,
        };
        input.push_chunk(head.into());
        Ok(Some(input))
    }

    fn register_input(&self, prefetched: &PrefetchedInput<'a>) -> Option<()> {
        let ActiveInput { index, ref plan } = *prefetched.input;
        let input = RegisteredInput { index, name: &prefetched.name, plan };
        let result = self.context.sinks.iter().try_for_each(|sink| sink.register_input(&input));
        result.map_err(|error| self.context.registry.set_open_error(index, error)).ok()
    }

    fn send_chunks(&self, prefetched: &mut PrefetchedInput<'a>) -> Option<()> {
        for (chunk, buffer) in mem::take(&mut prefetched.chunks) {
            self.tasks.send(Task::Chunk { input: prefetched.input.clone(), chunk, buffer }).ok()?;
        }
        if self.context.is_cancelled() {
            return None;
        }
        self.context.record_read_end(prefetched.input.index, prefetched.end.take());
        Some(())
    }

    /// Returns once all of the input's tasks precede any later input's in the queue.
    fn dispatch_whole(&self, mut prefetched: PrefetchedInput<'a>) -> Option<()> {
        self.register_input(&prefetched)?;
        self.send_chunks(&mut prefetched)?;
        let PrefetchedInput { input, remaining, read_mode, framer, next_sequence, .. } = prefetched;
        match remaining {
            _ if framer.has_ended() => {}
            RemainingInput::Stream(stream) => {
                let (_completion, completed) = bounded(0);
                let tasks = self.tasks.clone();
                let state = StreamReadState { input, stream, read_mode, framer, next_sequence, tasks, _completion };
                self.tasks.send(Task::Stream(Box::new(state))).ok()?;
                while completed.recv_timeout(CANCEL_POLL_INTERVAL) == Err(RecvTimeoutError::Timeout)
                    && !self.context.is_cancelled()
                {}
            }
            RemainingInput::Range(bytes) => {
                let range_count = (bytes.range.end - bytes.range.start).div_ceil(self.context.config.block_size as u64);
                let state = Arc::new(RangeReadState {
                    input,
                    bytes,
                    first_sequence: next_sequence,
                    range_count,
                    next_range: AtomicU64::new(0),
                    framer: TicketLock::new(framer),
                });
                for _ in 0..range_count.min(self.context.thread_count as u64) {
                    self.tasks.send(Task::Ranges(state.clone())).ok()?;
                }
            }
        }
        Some(())
    }
}
