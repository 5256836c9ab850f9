//! A running job, as another thread sees it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

/// Shows how far a job is, and lets another thread end it.
#[derive(Debug, Default)]
pub struct Progress {
    pub(crate) bytes_read: AtomicU64,
    total_bytes: AtomicU64,
    cancelled: AtomicBool,
    /// A signal handler can share this.
    pub(crate) finishing: Arc<AtomicBool>,
}

impl Progress {
    /// The bytes read so far, as they are stored.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Relaxed)
    }

    /// The size of all inputs, if they are files.
    pub fn total_bytes(&self) -> Option<u64> {
        Some(self.total_bytes.load(Relaxed)).filter(|&total| total > 0)
    }

    /// Ends the job with [`Error::Cancelled`](crate::Error::Cancelled) once its current reads return.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Has a job that follows its inputs read what they hold now, and then end as usual.
    pub fn finish(&self) {
        self.finishing.store(true, Relaxed);
    }

    /// Starts a run over inputs of this total size.
    pub(crate) fn reset(&self, total_bytes: Option<u64>) {
        self.bytes_read.store(0, Relaxed);
        self.total_bytes.store(total_bytes.unwrap_or(0), Relaxed);
    }

    pub(crate) fn is_finishing(&self) -> bool {
        self.finishing.load(Relaxed)
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}
