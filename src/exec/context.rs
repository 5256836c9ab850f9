//! What all the threads of a run share.

use std::sync::Mutex;

use super::InputRegistry;
use crate::{
    error::Error,
    format::ReadStatus,
    plan::{InputPlanner, JobConfig},
    runtime::{Runtime, lock},
    sink::Sink,
    source::ReadEnd,
};

pub(super) struct ExecutionContext<'a> {
    pub(super) config: &'a JobConfig<'a>,
    pub(super) runtime: &'a Runtime<'a>,
    pub(super) planner: InputPlanner<'a>,
    pub(super) sinks: Vec<&'a dyn Sink>,
    pub(super) registry: InputRegistry,
    pub(super) thread_count: usize,
    /// Whether inputs can be opened before their turn, which one that waits for a writer cannot.
    pub(super) can_open_ahead: bool,
    pub(super) first_error: Mutex<Option<Error>>,
}

impl ExecutionContext<'_> {
    pub(super) fn is_ordered(&self) -> bool {
        self.sinks.iter().any(|sink| sink.is_ordered())
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.runtime.cancellation.is_cancelled()
    }

    /// Fails the whole run.
    pub(super) fn fail(&self, error: Error) {
        lock(&self.first_error).get_or_insert(error);
        self.runtime.cancellation.cancel();
    }

    /// Records the error that ended an input, if one did.
    pub(super) fn record_read_end(&self, input: usize, end: ReadEnd) -> ReadStatus {
        let status = ReadStatus::from(&end);
        if let Some(Err(error)) = end {
            self.registry.set_read_error(input, error);
        }
        status
    }
}
