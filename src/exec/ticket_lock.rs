//! A value that numbered callers use in order.

use std::sync::{
    Condvar, Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::runtime::CancellationToken;

/// The usual wait is the rest of another worker's read, which is shorter than a sleep and a wake-up.
const SPIN_COUNT: usize = 1000;

pub(super) struct TicketLock<T> {
    value: Mutex<T>,
    /// Changes only under the lock.
    next_ticket: AtomicU64,
    changed: Condvar,
}

impl<T> TicketLock<T> {
    pub(super) fn new(value: T) -> Self {
        Self { value: Mutex::new(value), next_ticket: AtomicU64::new(0), changed: Condvar::new() }
    }

    pub(super) fn is_next(&self, ticket: u64) -> bool {
        self.next_ticket.load(Relaxed) == ticket
    }

    /// Runs `action` after those of all lower tickets. Returns `None` if the run is cancelled first.
    pub(super) fn run_in_order<R>(
        &self,
        ticket: u64,
        cancellation: &CancellationToken<'_>,
        action: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        for _ in (0..SPIN_COUNT).take_while(|_| !self.is_next(ticket)) {
            std::hint::spin_loop();
        }
        let mut value = cancellation.wait_until(&self.value, &self.changed, |_| self.is_next(ticket))?;
        let result = action(&mut value);
        self.next_ticket.store(ticket + 1, Relaxed);
        drop(value);
        self.changed.notify_all();
        Some(result)
    }
}
