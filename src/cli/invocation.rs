//! A command's arguments, resolved to one call of a job.

use super::run_args::RunArgs;
use crate::{
    encode::OutputFormat,
    error::Error,
    job::{CountOptions, EnrichOptions, Job, MergeOptions, Summary},
    sink::{LiveDisplay, RowDestination, RowOptions},
    source::Input,
};

/// What a job does with its inputs.
pub(super) enum Action {
    Enrich(EnrichOptions),
    Count(CountOptions),
    Filter(Option<OutputFormat>),
    Merge(MergeOptions),
}

pub(super) struct Invocation<'list> {
    pub(super) job: Job<'list>,
    pub(super) inputs: Vec<Input<'static>>,
    pub(super) action: Action,
    pub(super) run_args: RunArgs,
}

impl Action {
    /// `None` if it writes records.
    pub(super) fn get_row_options(&mut self) -> Option<&mut RowOptions> {
        match self {
            Self::Count(CountOptions { rows, .. }) | Self::Merge(MergeOptions { rows, .. }) => Some(rows),
            Self::Enrich(_) | Self::Filter(_) => None,
        }
    }

    /// Only rows can go to the caller.
    pub(super) fn execute(
        &self,
        job: &Job<'_>,
        inputs: Vec<Input<'_>>,
        destination: RowDestination<'_>,
        live_display: Option<LiveDisplay<'_>>,
    ) -> Result<Summary, Error> {
        match (self, destination) {
            (Self::Count(options), destination) => job.count_with_snapshots(inputs, destination, options, live_display),
            (Self::Merge(options), destination) => job.merge_to(inputs, destination, options),
            (Self::Enrich(options), RowDestination::Output(output)) => job.enrich(inputs, output, options),
            (Self::Filter(format), RowDestination::Output(output)) => job.filter(inputs, output, *format),
            (_, RowDestination::Caller(_)) => unreachable!("records are written to an output"),
        }
    }
}
