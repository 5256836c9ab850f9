//! Adding saved rollups together.

use super::{InputSummary, Job, Stats, Summary, files::JobInputs};
use crate::{
    error::Error,
    list::Sections,
    rollup::{Rollup, StateMerger},
    runtime::Runtime,
    sink::{Output, PendingOutputs, RollupOutputs, RowDestination, RowOptions},
    source::{DecodedInput, Input},
};

/// What a merge accepts, and how its rows are written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MergeOptions {
    /// Whether to accept rollups that follow different versions of the list.
    pub mix_lists: bool,
    /// Whether to accept rollups that seem to hold the same records, which then count twice.
    pub allow_overlap: bool,
    /// How the rows are sorted and written. The state may replace one of the inputs.
    pub rows: RowOptions,
}

impl Job<'_> {
    /// Adds saved rollups together, and writes the rows. Any input that fails is an error.
    ///
    /// The rollups bring their own settings. Of the job's, only globs, threads, the limits on groups and memory, and progress apply.
    pub fn merge(&self, inputs: Vec<Input<'_>>, output: Output<'_>, options: &MergeOptions) -> Result<Summary, Error> {
        self.merge_to(inputs, RowDestination::Output(output), options)
    }

    /// Adds saved rollups together, and returns the rows.
    pub fn merged(&self, inputs: Vec<Input<'_>>, options: &MergeOptions) -> Result<(Rollup, Summary), Error> {
        self.collect_rollup(|destination| self.merge_to(inputs, destination, options))
    }

    pub(crate) fn merge_to(
        &self,
        inputs: Vec<Input<'_>>,
        destination: RowDestination<'_>,
        options: &MergeOptions,
    ) -> Result<Summary, Error> {
        self.validate_limits()?;
        self.validate_outputs(destination.as_output(), options.rows.save.as_slice())?;
        let store = self.create_chunk_store();
        let runtime = Runtime::new(&self.progress, store.budget.thread_count());
        // The saved state may replace an input. A state that is named twice is refused, not skipped.
        let JobInputs { sources, files } =
            self.expand_inputs(inputs, &self.validate_outputs(destination.as_output(), &[])?)?.into();
        let outputs = RollupOutputs::new(destination, &options.rows, &files, &runtime.pool)?;
        self.progress.reset(sources.iter().map(|source| source.size()).sum());

        let mut merger = StateMerger::new(store, self.max_groups, &runtime.pool);
        merger.accepts_other_lists = options.mix_lists;
        merger.accepts_overlap = options.allow_overlap;
        let mut inputs = Vec::new();
        for mut source in sources {
            let name = source.name().to_owned();
            let state = source.open().and_then(|raw| DecodedInput::new(raw, Some(&self.progress))?.into_reader());
            let records = merger.add(&name, state.map_err(|source| Error::Input { name: name.clone(), source })?)?;
            inputs.push(InputSummary {
                name,
                format: Some("saved rollup".to_owned()),
                records,
                ..InputSummary::default()
            });
        }
        let aggregation = merger.finish()?;
        let provenance = &aggregation.provenance;
        let sections = if provenance.is_icann_only { Sections::IcannOnly } else { Sections::All };
        let stats =
            Stats { bytes: self.progress.bytes_read(), threads: runtime.pool.thread_count(), ..Stats::default() };
        let mut summary = Summary::new(&aggregation.record_counts, provenance.list_version(), sections, stats);
        let fields = Vec::from_iter(provenance.field.clone());
        summary.inputs.extend(inputs.into_iter().map(|input| InputSummary { fields: fields.clone(), ..input }));
        let mut pending = PendingOutputs::default();
        outputs.write(aggregation, &mut pending)?;
        self.commit(pending, summary, &runtime, &files)
    }
}
