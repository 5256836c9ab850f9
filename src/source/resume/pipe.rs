//! A followed pipe or reader. A thread buffers its text, and each round takes what has arrived.

use std::{
    io::{self, Cursor, Read},
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread::Scope,
    time::Instant,
};

use super::log_text::trim_partial_line;
use crate::{
    format::{EndPolicy, FingerprintBuilder, HEAD_BYTES, ResumePoint},
    runtime::lock,
    source::{
        DecodedInput, Input, InputEntry, InputParts, RawInput, ReadEnd, ReadMode, RemainingInput, Segment, Source,
        stream::{box_stream, read_fully},
    },
};

const READ_BYTES: usize = 256 << 10;
/// The writer is held back while this much waits for a round.
pub(super) const MAX_BUFFERED_BYTES: usize = 16 << 20;
/// How much of the start is kept for detection.
const SAMPLE_BYTES: usize = 512 << 10;

#[derive(Default)]
struct PipeBuffer {
    bytes: Vec<u8>,
    end: ReadEnd,
    /// Set when the job no longer reads.
    is_closed: bool,
}

#[derive(Default)]
struct SharedBuffer {
    buffer: Mutex<PipeBuffer>,
    drained: Condvar,
}

impl SharedBuffer {
    fn fill_from(&self, input: Input<'_>) {
        let pump = || {
            let mut reader = DecodedInput::open_reader(input)?;
            let mut bytes = vec![0; READ_BYTES];
            loop {
                let (count, end) = read_fully(READ_BYTES, ReadMode::Available, |_| reader.read(&mut bytes));
                let is_full = |buffer: &mut PipeBuffer| buffer.bytes.len() >= MAX_BUFFERED_BYTES && !buffer.is_closed;
                let mut buffer =
                    self.drained.wait_while(lock(&self.buffer), is_full).unwrap_or_else(PoisonError::into_inner);
                buffer.bytes.extend_from_slice(&bytes[..count]);
                if end.is_some() || buffer.is_closed {
                    return end.unwrap_or(Ok(()));
                }
            }
        };
        let result = pump();
        lock(&self.buffer).end = Some(result);
    }
}

pub(super) struct FollowedPipe {
    name: String,
    shared: Arc<SharedBuffer>,
    /// The text that has arrived and is not consumed.
    pub(super) pending: Vec<u8>,
    sample: Vec<u8>,
    pub(super) consumed_len: u64,
    pub(super) line_count: u64,
    pub(super) directive: Option<Arc<[u8]>>,
    /// Since when `pending` has started with the same unfinished record.
    pub(super) held_since: Option<Instant>,
    pub(super) hold_policy: Option<EndPolicy>,
    pub(super) has_ended: bool,
    end: ReadEnd,
}

impl FollowedPipe {
    pub(super) fn spawn<'scope>(entry: InputEntry<'scope>, scope: &'scope Scope<'scope, '_>) -> Self {
        let shared = Arc::<SharedBuffer>::default();
        let writer = shared.clone();
        // A read cannot be interrupted, so a thread that borrows nothing is detached.
        match entry.input {
            Ok(Input::Stdin) => drop(std::thread::spawn(move || writer.fill_from(Input::Stdin))),
            Ok(Input::Path(path)) => drop(std::thread::spawn(move || writer.fill_from(Input::Path(path)))),
            Ok(input) => drop(scope.spawn(move || writer.fill_from(input))),
            Err(error) => lock(&writer.buffer).end = Some(Err(error)),
        }
        Self {
            name: entry.name,
            shared,
            pending: Vec::new(),
            sample: Vec::new(),
            consumed_len: 0,
            line_count: 0,
            directive: None,
            held_since: None,
            hold_policy: None,
            has_ended: false,
            end: None,
        }
    }

    /// Returns the number of new bytes, or `None` if nothing has happened.
    pub(super) fn receive(&mut self) -> Option<usize> {
        let mut buffer = lock(&self.shared.buffer);
        let count = buffer.bytes.len();
        self.pending.append(&mut buffer.bytes);
        self.end = buffer.end.take();
        self.has_ended |= self.end.is_some();
        self.shared.drained.notify_one();
        (count > 0 || self.end.is_some()).then_some(count)
    }

    pub(super) fn consume(&mut self, len: u64) {
        extend_sample(&mut self.sample, self.pending.drain(..len as usize).as_slice());
        self.consumed_len += len;
        self.held_since = None;
    }

    pub(super) fn create_segment(&mut self, end_policy: EndPolicy, may_defer: bool) -> PipeSegment {
        let mut sample = self.sample.clone();
        extend_sample(
            &mut sample,
            if end_policy == EndPolicy::Final { &self.pending } else { trim_partial_line(&self.pending) },
        );
        let rest = Cursor::new(self.pending.get(HEAD_BYTES..).unwrap_or_default().to_vec());
        let failure = self.end.take().and_then(Result::err);
        let parts = InputParts {
            head: self.pending[..self.pending.len().min(HEAD_BYTES)].to_vec(),
            end: None,
            remaining: RemainingInput::Stream(box_stream(rest.chain(FailingReader(failure)))),
            has_bom: false,
        };
        let start =
            ResumePoint { fingerprint: FingerprintBuilder::default(), directive: self.directive.clone(), end_policy };
        let segment = Segment {
            parts,
            start,
            line_count: self.line_count,
            lacks_header: self.consumed_len > 0,
            has_bom: false,
            may_defer,
        };
        PipeSegment { name: self.name.clone(), size: self.pending.len() as u64, sample, segment: Some(segment) }
    }
}

/// Appends whole lines until `sample` is long enough.
fn extend_sample(sample: &mut Vec<u8>, lines: &[u8]) {
    if let Some(missing_len @ 1..) = SAMPLE_BYTES.checked_sub(sample.len()) {
        let line_end = lines.get(missing_len..).and_then(|rest| memchr::memchr(b'\n', rest));
        sample.extend_from_slice(&lines[..line_end.map_or(lines.len(), |index| missing_len + index + 1)]);
    }
}

impl Drop for FollowedPipe {
    fn drop(&mut self) {
        lock(&self.shared.buffer).is_closed = true;
        self.shared.drained.notify_one();
    }
}

/// Gives an error if it has one, and then ends.
struct FailingReader(Option<io::Error>);

impl Read for FailingReader {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

pub(super) struct PipeSegment {
    name: String,
    size: u64,
    sample: Vec<u8>,
    segment: Option<Segment<'static>>,
}

impl Source for PipeSegment {
    fn name(&self) -> &str {
        &self.name
    }

    fn open<'a>(&mut self) -> io::Result<RawInput<'a>> {
        Ok(RawInput::from_stream(Cursor::new(std::mem::take(&mut self.sample))))
    }

    fn open_preview(&self) -> Option<io::Result<RawInput<'_>>> {
        Some(Ok(RawInput::from_stream(&self.sample[..])))
    }

    fn open_segment<'a>(&mut self) -> io::Result<Option<Segment<'a>>> {
        Ok(self.segment.take())
    }

    fn size(&self) -> Option<u64> {
        Some(self.size)
    }
}
