//! What threads share: progress, cancellation, locks and the thread pool.

mod cancellation;
mod progress;
mod thread_pool;

use std::{
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

pub(crate) use cancellation::{CANCEL_POLL_INTERVAL, CancellationToken};
pub use progress::Progress;
pub(crate) use thread_pool::LazyThreadPool;

/// The shared state of one run of a job.
pub(crate) struct Runtime<'a> {
    pub(crate) progress: &'a Progress,
    pub(crate) cancellation: CancellationToken<'a>,
    pub(crate) pool: LazyThreadPool,
    started: Instant,
    serial_nanos: AtomicU64,
}

impl<'a> Runtime<'a> {
    pub(crate) fn new(progress: &'a Progress, thread_count: usize) -> Self {
        Self {
            progress,
            cancellation: CancellationToken::new(progress),
            pool: LazyThreadPool::new(thread_count),
            started: Instant::now(),
            serial_nanos: AtomicU64::new(0),
        }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Runs work that only one thread can do at a time, and adds its duration to [`Self::serial_time`].
    pub(crate) fn time_serial_section<T>(&self, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        self.serial_nanos.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
        result
    }

    pub(crate) fn serial_time(&self) -> Duration {
        Duration::from_nanos(self.serial_nanos.load(Relaxed))
    }
}

/// Ignores poisoning: a panic cancels the run and is propagated, so the data is never reported as a result.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
