//! The progress bar of a long run on a terminal.

use std::{
    io::{self, IsTerminal},
    thread,
    time::Duration,
};

use crossbeam_channel::RecvTimeoutError;
use indicatif::{ProgressBar, ProgressStyle};

use crate::runtime::Progress;

/// Shorter runs show no bar.
const DELAY: Duration = Duration::from_millis(500);

/// `None` disables the bar.
pub(super) struct Bar<'a>(pub(super) Option<&'a Progress>);

impl Bar<'_> {
    pub(super) fn show_during<T>(self, run: impl FnOnce() -> T) -> T {
        let Some(progress) = self.0.filter(|_| io::stderr().is_terminal()) else { return run() };
        let (running, finished) = crossbeam_channel::bounded::<()>(0);
        thread::scope(|scope| {
            scope.spawn(move || {
                let mut bar = None;
                let mut timeout = DELAY;
                while finished.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
                    bar.get_or_insert_with(|| build_bar(progress.total_bytes())).set_position(progress.bytes_read());
                    timeout = Duration::from_millis(100);
                }
                bar.inspect(ProgressBar::finish_and_clear);
            });
            let _running = running;
            run()
        })
    }
}

fn build_bar(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {bytes}, {bytes_per_sec}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
}
