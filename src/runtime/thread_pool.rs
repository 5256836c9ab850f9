//! The threads for merging, formatting and compressing.

use std::sync::OnceLock;

use rayon::prelude::*;

/// Starts its threads on first use, so that small jobs never pay for them.
pub(crate) struct LazyThreadPool {
    thread_count: usize,
    pool: OnceLock<rayon::ThreadPool>,
}

impl LazyThreadPool {
    pub(crate) fn new(thread_count: usize) -> Self {
        Self { thread_count, pool: OnceLock::new() }
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.thread_count
    }

    pub(crate) fn get(&self) -> &rayon::ThreadPool {
        self.pool.get_or_init(|| {
            rayon::ThreadPoolBuilder::new().num_threads(self.thread_count).build().expect("threads can be started")
        })
    }

    pub(crate) fn map<T: Send, R: Send>(&self, items: Vec<T>, task: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
        let Ok(results) = self.try_map(items, |item| Ok::<_, std::convert::Infallible>(task(item)));
        results
    }

    /// Applies `task` to each item in parallel, and returns the results in order.
    pub(crate) fn try_map<T: Send, R: Send, E: Send>(
        &self,
        items: Vec<T>,
        task: impl Fn(T) -> Result<R, E> + Sync + Send,
    ) -> Result<Vec<R>, E> {
        if self.thread_count == 1 || items.len() <= 1 {
            return items.into_iter().map(task).collect();
        }
        self.get().install(|| items.into_par_iter().with_max_len(1).map(task).collect())
    }
}
