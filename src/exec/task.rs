//! The units of work that the scheduler sends to workers.

use std::sync::{Arc, atomic::AtomicU64};

use crossbeam_channel::Sender;

use super::ticket_lock::TicketLock;
use crate::{
    format::{FramedBlock, ReadBuffer, RecordFramer},
    plan::InputPlan,
    source::{ByteRange, ReadMode, Stream},
};

/// An input that is being read.
pub(super) struct ActiveInput {
    /// Its position among the job's inputs.
    pub(super) index: usize,
    pub(super) plan: InputPlan,
}

/// One framed read of an input.
pub(super) struct Chunk {
    /// The number of the input's chunks before it.
    pub(super) sequence: u64,
    pub(super) is_last: bool,
    pub(super) framed: FramedBlock,
}

pub(super) enum Task<'a> {
    /// A chunk that the scheduler has read: one of an input's first.
    Chunk { input: Arc<ActiveInput>, chunk: Chunk, buffer: ReadBuffer },
    /// Every worker gets one, and claims ranges until none is left.
    Ranges(Arc<RangeReadState>),
    /// A worker reads one chunk, and passes the task on before it processes that.
    Stream(Box<StreamReadState<'a>>),
}

pub(super) struct RangeReadState {
    pub(super) input: Arc<ActiveInput>,
    pub(super) bytes: ByteRange,
    pub(super) first_sequence: u64,
    pub(super) range_count: u64,
    pub(super) next_range: AtomicU64,
    /// Framing runs in range order because it needs the previous range's partial record.
    pub(super) framer: TicketLock<RecordFramer>,
}

pub(super) struct StreamReadState<'a> {
    pub(super) input: Arc<ActiveInput>,
    pub(super) stream: Stream<'a>,
    pub(super) read_mode: ReadMode,
    pub(super) framer: RecordFramer,
    pub(super) next_sequence: u64,
    pub(super) tasks: Sender<Task<'a>>,
    /// The scheduler waits until this is dropped.
    pub(super) _completion: Sender<()>,
}
