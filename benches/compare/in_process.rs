//! Runs a job through the library, on the system's allocator, and prints the seconds that the call took.

use std::{env, process::ExitCode, time::Instant};

fn main() -> ExitCode {
    let started = Instant::now();
    let status = sitefold::cli::main(env::args_os());
    eprintln!("{}", started.elapsed().as_secs_f64());
    status.into()
}
