//! The commands that read files, for bindings in other languages, which so get every option and its checks.

use std::ffi::OsString;

use clap::Parser;

use super::{Arguments, Command, invocation::Invocation};
use crate::{
    error::Error,
    job::{Job, Summary},
    list::SuffixList,
    rollup::Rollup,
    sink::RowDestination,
    source::Input,
};

/// Runs `count`, `merge`, `enrich` or `filter` with its options, on these inputs and with this list.
/// `adjust` sets what has no option, such as the progress.
///
/// It reports nothing and handles no signal. `count` and `merge` return their rows instead of writing them.
pub fn call(
    arguments: Vec<OsString>,
    inputs: Vec<Input<'_>>,
    list: &SuffixList,
    adjust: impl FnOnce(&mut Job<'_>),
) -> Result<(Option<Rollup>, Summary), Error> {
    // The `-` stands in for the inputs.
    let parsed = Arguments::try_parse_from(["sitefold".into()].into_iter().chain(arguments).chain(["-".into()]));
    let get_first_paragraph =
        |text: String| text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default().to_owned();
    let Command::Job(command) = parsed.map_err(|error| Error::Usage(get_first_paragraph(error.to_string())))?.command
    else {
        return Err(Error::usage("only count, merge, enrich and filter can be called"));
    };
    let Invocation { mut job, mut action, run_args, .. } = command.resolve(list);
    adjust(&mut job);
    let mut rollup = None;
    let destination = match action.get_row_options() {
        Some(_) => RowDestination::Caller(&mut rollup),
        None => RowDestination::Output(run_args.output()),
    };
    let summary = action.execute(&job, inputs, destination, None)?;
    Ok((rollup, summary))
}
