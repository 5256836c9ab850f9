//! The command line: arguments in, a job and an exit status out.

mod boundary;
mod columns;
mod count;
mod detect;
mod diff;
mod embedded;
mod enrich;
mod filter;
mod inputs;
mod invocation;
mod jobs;
mod list;
mod list_source;
mod live;
mod lookup;
mod merge;
mod progress;
mod read_args;
mod report;
mod rows;
mod run_args;
mod selection;
mod signals;

use std::{ffi::OsString, fs, io::Write, panic, path::PathBuf};

use clap::{CommandFactory, Parser, Subcommand};

pub use embedded::call;

use crate::{
    error::Error,
    sink::{Output, OutputWriter},
    text::escape_control_chars,
};

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;

/// Adds the registrable domain (eTLD+1) to log records, and counts them by site.
#[derive(Parser)]
#[command(
    name = "sitefold",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  sitefold count access.log
  sitefold enrich access.log access.log.2.gz -o enriched.log --counts sites.csv
  sitefold lookup https://www.example.co.uk/"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Job(Box<jobs::JobCommand>),
    Lookup(lookup::Lookup),
    #[command(flatten)]
    CheckCommand(boundary::CheckCommand),
    /// Show, update or compare the Public Suffix List
    #[command(subcommand)]
    List(list::List),
    Detect(detect::Detect),
    /// List the named formats
    Formats,
    /// Write a shell's completion script
    #[command(after_help = "Example:\n  sitefold completions fish > ~/.config/fish/completions/sitefold.fish")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Write the man pages into a directory
    #[command(after_help = "Example:\n  sitefold man ~/.local/share/man/man1")]
    Man {
        directory: PathBuf,
    },
}

/// Runs the `sitefold` command. The first argument is the program's name. Returns the exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = Arguments::parse_from(arguments).command;
    panic::set_hook(Box::new(|panic_info| {
        let cause = panic_info.payload_as_str().unwrap_or_default();
        let location = panic_info.location().map(ToString::to_string);
        write_stderr(&format!(
            "sitefold: stopped by an internal failure: {} ({})\n",
            escape_control_chars(cause),
            location.unwrap_or_default()
        ));
    }));
    panic::catch_unwind(|| run(command)).unwrap_or(FAILED)
}

fn run(command: Command) -> u8 {
    let result = match command {
        Command::Job(command) => command.run(),
        Command::Lookup(command) => command.run(),
        Command::Detect(command) => command.run(),
        Command::Formats => detect::list_formats(),
        // Status 1 is an answer here.
        Command::CheckCommand(question) => question.run().map_err(|error| Error::Usage(error.to_string())),
        Command::List(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "sitefold", &mut script);
            print(&script).map(|()| 0)
        }
        Command::Man { directory } => fs::create_dir_all(&directory)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), &directory))
            .map(|()| 0)
            .map_err(|source| Error::Output { name: directory.display().to_string(), source }),
    };
    result.unwrap_or_else(|error| {
        write_stderr(&format!("sitefold: {}\n", escape_control_chars(&error.to_string())));
        if error.is_usage() { BAD_USAGE } else { FAILED }
    })
}

/// Writes to standard error. Unlike `eprint!`, it does not panic when that is closed.
fn write_stderr(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Writes to standard output, escaping control characters on a terminal. A closed pipe is no failure.
fn print(text: &[u8]) -> Result<(), Error> {
    match OutputWriter::open_stdout().and_then(|mut stdout| stdout.write_all(text)) {
        Err(source) if source.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::Output { name: Output::Stdout.name(), source })
        }
        _ => Ok(()),
    }
}
