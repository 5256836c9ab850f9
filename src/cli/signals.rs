//! What signals do to a job. None leaves a temporary file or interrupts a commit.

use std::io;

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::job::Job;

/// The first SIGINT or SIGTERM ends a job that follows its inputs as usual. Any other signal ends the process.
#[cfg(unix)]
pub(super) fn install_signal_handler(job: &Job<'_>) -> io::Result<()> {
    use std::time::{Duration, Instant};

    use signal_hook::{
        consts::{SIGALRM, SIGHUP, SIGPROF, SIGQUIT, SIGUSR1, SIGUSR2, SIGVTALRM, SIGXCPU, SIGXFSZ},
        iterator::Signals,
        low_level::emulate_default_handler,
    };

    /// `timeout` signals its child and then its whole process group, which is one request.
    const REPEATED_SIGNAL_WINDOW: Duration = Duration::from_millis(250);

    let other_signals = [SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU, SIGXFSZ];
    let mut signals = Signals::new(other_signals.into_iter().filter(has_default_action).chain([SIGINT, SIGTERM]))?;
    let progress = job.progress.clone();
    let is_following = job.follow;
    let handle_signals = move || {
        let mut first_signal_time = None;
        for signal in signals.forever() {
            if is_following
                && matches!(signal, SIGINT | SIGTERM)
                && first_signal_time.get_or_insert_with(Instant::now).elapsed() < REPEATED_SIGNAL_WINDOW
            {
                progress.finish();
            } else {
                let _blocks_commits = crate::sink::remove_temp_files();
                _ = emulate_default_handler(signal);
            }
        }
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(handle_signals).map(drop)
}

/// A signal that is ignored, as SIGHUP is under `nohup`, or that a profiler handles, has to stay so.
#[cfg(unix)]
fn has_default_action(signal: &libc::c_int) -> bool {
    #[allow(unsafe_code)]
    // SAFETY: all-zero bytes are a valid `sigaction`, and without a new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(*signal, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_DFL
    }
}

#[cfg(not(unix))]
pub(super) fn install_signal_handler(job: &Job<'_>) -> io::Result<()> {
    for signal in [SIGINT, SIGTERM].into_iter().filter(|_| job.follow) {
        signal_hook::flag::register_conditional_default(signal, job.progress.finishing.clone())?;
        signal_hook::flag::register(signal, job.progress.finishing.clone())?;
    }
    Ok(())
}
