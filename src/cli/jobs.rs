//! The commands that read files: their dispatch, and what surrounds a run.

use clap::Subcommand;

use super::{
    count::Count,
    enrich::Enrich,
    filter::Filter,
    invocation::{Action, Invocation},
    live::LiveTable,
    merge::Merge,
    print,
    progress::Bar,
    read_args::ReadArgs,
    signals::install_signal_handler,
};
use crate::{
    encode::OutputFormat,
    error::Error,
    job::Emit,
    list::SuffixList,
    sink::{Output, RowDestination},
};

#[derive(Subcommand)]
pub(super) enum JobCommand {
    Enrich(Enrich),
    Count(Count),
    Filter(Filter),
    Merge(Merge),
}

impl JobCommand {
    /// `None` for a merge, whose inputs bring their own list.
    fn get_read_args(&self) -> Option<&ReadArgs> {
        match self {
            Self::Enrich(Enrich { read_args, .. })
            | Self::Count(Count { read_args, .. })
            | Self::Filter(Filter { read_args, .. }) => Some(read_args),
            Self::Merge(_) => None,
        }
    }

    pub(super) fn resolve(self, list: &SuffixList) -> Invocation<'_> {
        let mut invocation = match self {
            Self::Enrich(command) => command.resolve(list),
            Self::Count(command) => command.resolve(list),
            Self::Filter(command) => command.read_args.resolve(list, Action::Filter(command.to)),
            Self::Merge(command) => command.resolve(list),
        };
        invocation.run_args.apply(&mut invocation.job);
        invocation
    }

    /// Runs the job with signal handling, progress and a summary. Returns the exit status.
    pub(super) fn run(self) -> Result<u8, Error> {
        let list = self.get_read_args().map(|read_args| read_args.list.load()).transpose()?;
        let Invocation { job, inputs, mut action, run_args } =
            self.resolve(list.as_deref().unwrap_or(SuffixList::bundled()));
        install_signal_handler(&job)
            .map_err(|cause| Error::Usage(format!("cannot install a signal handler: {cause}")))?;
        if job.follow {
            raise_open_file_limit();
        }
        let is_terminal = run_args.writes_to_terminal();
        let emits_closed = matches!(&action, Action::Count(options) if options.emit == Emit::Closed);
        let shows_table = is_terminal
            && !emits_closed
            && action
                .get_row_options()
                .is_some_and(|rows| *rows.to.get_or_insert(OutputFormat::Table) == OutputFormat::Table);
        // A bar would get in the way of anything that is written to the terminal during the run.
        let has_bar = !run_args.report_args.quiet && (!is_terminal || shows_table && !job.follow);
        let bar = Bar(has_bar.then_some(&job.progress));
        let summary = if shows_table {
            let live_table = LiveTable::default();
            let mut table = Vec::new();
            let destination = RowDestination::Output(Output::Writer(&mut table));
            let result =
                bar.show_during(|| action.execute(&job, inputs, destination, Some(&|rollup| live_table.show(rollup))));
            // Printing the final table reports a terminal that has gone.
            _ = live_table.erase();
            let summary = result?;
            print(&table).map(|()| summary)?
        } else {
            bar.show_during(|| action.execute(&job, inputs, RowDestination::Output(run_args.output()), None))?
        };
        Ok(run_args.report_args.report(&summary))
    }
}

/// A followed file that stays open is read to its end wherever it is moved.
fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }
}
