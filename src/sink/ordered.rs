//! Puts the output of chunks, which finish in any order, back into the order of input and sequence.

use std::{
    collections::VecDeque,
    mem,
    sync::{Condvar, Mutex},
};

use super::ChunkId;
use crate::runtime::{CancellationToken, lock};

struct InputCursor {
    input: usize,
    next_sequence: u64,
}

struct State<T> {
    /// The unfinished inputs, in order of registration.
    cursors: VecDeque<InputCursor>,
    waiting: Vec<(ChunkId, T)>,
    /// Buffers that have been written, for reuse.
    spare: Vec<T>,
    is_writing: bool,
}

impl<T> State<T> {
    fn is_next(&self, id: ChunkId) -> bool {
        self.cursors.front().is_some_and(|cursor| cursor.input == id.input && cursor.next_sequence == id.sequence)
    }

    fn advance(&mut self, id: ChunkId) {
        self.cursors[0].next_sequence += 1;
        if id.is_last {
            self.cursors.pop_front();
        }
    }
}

/// The worker whose chunk is next writes it, and any that were waiting for it.
pub(super) struct ReorderBuffer<T> {
    state: Mutex<State<T>>,
    advanced: Condvar,
    /// How many chunks may wait before workers are held back, which bounds memory.
    capacity: usize,
}

impl<T: Default> ReorderBuffer<T> {
    pub(super) fn new(capacity: usize) -> Self {
        let state = State { cursors: VecDeque::new(), waiting: Vec::new(), spare: Vec::new(), is_writing: false };
        Self { state: Mutex::new(state), advanced: Condvar::new(), capacity }
    }

    pub(super) fn register_input(&self, input: usize) {
        lock(&self.state).cursors.push_back(InputCursor { input, next_sequence: 0 });
    }

    /// The next chunk never waits, and is always dispatched before later ones, so this cannot deadlock.
    pub(super) fn wait_for_capacity(&self, id: ChunkId, cancellation: &CancellationToken<'_>) {
        let is_ready = |state: &State<T>| state.waiting.len() < self.capacity || !state.is_writing && state.is_next(id);
        drop(cancellation.wait_until(&self.state, &self.advanced, is_ready));
    }

    /// Takes `output`, and leaves a buffer to reuse. Calls to `write` never overlap; each has to empty its argument.
    pub(super) fn submit(&self, id: ChunkId, output: &mut T, mut write: impl FnMut(ChunkId, &mut T)) {
        let mut state = lock(&self.state);
        if state.is_writing || !state.is_next(id) {
            let spare = state.spare.pop().unwrap_or_default();
            state.waiting.push((id, mem::replace(output, spare)));
            return;
        }
        state.is_writing = true;
        let mut written_id = id;
        loop {
            drop(state);
            write(written_id, output);
            state = lock(&self.state);
            state.advance(written_id);
            self.advanced.notify_all();
            let Some(index) = state.waiting.iter().position(|(id, _)| state.is_next(*id)) else { break };
            let (next_id, next_output) = state.waiting.remove(index);
            written_id = next_id;
            state.spare.push(mem::replace(output, next_output));
        }
        state.is_writing = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each chunk is its input, its sequence and whether it is the last. Returns the order of writing.
    fn write_chunks(chunks: &[(usize, u64, bool)]) -> Vec<String> {
        let buffer = ReorderBuffer::new(8);
        buffer.register_input(0);
        buffer.register_input(1);
        let mut written = Vec::new();
        for &(input, sequence, is_last) in chunks {
            let mut output = format!("{input}.{sequence}");
            buffer
                .submit(ChunkId { input, sequence, is_last }, &mut output, |_, output| written.push(mem::take(output)));
        }
        written
    }

    #[test]
    fn chunks_are_written_by_input_and_sequence() {
        let chunks = [(1, 1, true), (0, 1, true), (1, 0, false), (0, 0, false)];
        assert_eq!(write_chunks(&chunks), ["0.0", "0.1", "1.0", "1.1"]);
    }
}
