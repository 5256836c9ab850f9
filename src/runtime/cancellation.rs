//! Stops all the threads of a run.

use std::{
    sync::{
        Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{Progress, lock};

/// How often a waiting thread checks for cancellation.
pub(crate) const CANCEL_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Set when a sink fails or is closed, a thread panics, or the caller cancels the job.
pub(crate) struct CancellationToken<'a> {
    is_cancelled: AtomicBool,
    progress: &'a Progress,
}

impl<'a> CancellationToken<'a> {
    pub(crate) fn new(progress: &'a Progress) -> Self {
        Self { is_cancelled: AtomicBool::new(false), progress }
    }

    pub(crate) fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed) || self.progress.is_cancelled()
    }

    /// Returns a guard that cancels the run if this thread panics, so that no other thread waits for it forever.
    pub(crate) fn cancel_on_panic(&self) -> impl Drop {
        struct Guard<'a>(&'a AtomicBool);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.fetch_or(std::thread::panicking(), Relaxed);
            }
        }
        Guard(&self.is_cancelled)
    }

    /// Locks `mutex` once `is_ready` holds. Returns `None` if the run is cancelled first.
    pub(crate) fn wait_until<'m, T>(
        &self,
        mutex: &'m Mutex<T>,
        changed: &Condvar,
        is_ready: impl Fn(&T) -> bool,
    ) -> Option<MutexGuard<'m, T>> {
        let mut guard = lock(mutex);
        while !is_ready(&guard) {
            if self.is_cancelled() {
                return None;
            }
            guard = changed.wait_timeout(guard, CANCEL_POLL_INTERVAL).unwrap_or_else(PoisonError::into_inner).0;
        }
        Some(guard)
    }
}
