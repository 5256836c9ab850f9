//! Runs sources into sinks, builds the summary, and commits the outputs.

use std::{
    collections::BTreeMap,
    fs::Metadata,
    io::{self, Write},
    time::Duration,
};

use super::{
    BadLine, InputSummary, Job, Stats, Summary,
    files::{JobInputs, OutputPaths},
};
use crate::{
    error::{Error, InputError},
    exec::{DetectedInput, ExecutionResult, InputOutcome, MAX_REPORTED_BAD_LINES, execute},
    plan::JobConfig,
    record::Role,
    rollup::{Aggregation, ResumeHeader},
    runtime::Runtime,
    sink::{Barrier, InputIdentity, Output, OutputWriter, PendingOutputs, PermissionLimit, Sink, StateLock, WriteMode},
    source::Input,
    store::age_in_days,
};

pub(super) type Sinks<'a> = Vec<Box<dyn Sink + 'a>>;

/// What a command builds its sinks from.
pub(super) struct SinkContext<'files, 'a> {
    /// They limit the permissions of outputs.
    pub(super) input_files: &'files [Metadata],
    /// Of the job's state, if it has one.
    pub(super) lock: Option<&'a StateLock>,
    /// What earlier runs have left.
    pub(super) saved: Option<(ResumeHeader, Aggregation)>,
}

impl Job<'_> {
    /// Reads every input from its start to its end.
    pub(super) fn run_once<'a>(
        &self,
        config: &'a JobConfig<'a>,
        runtime: &'a Runtime<'a>,
        inputs: Vec<Input<'a>>,
        outputs: &OutputPaths,
        build_sinks: impl FnOnce(SinkContext<'_, 'a>) -> Result<Sinks<'a>, Error>,
    ) -> Result<Summary, Error> {
        let JobInputs { sources, files } = self.discover_logs(inputs, outputs)?;
        let sinks = build_sinks(SinkContext { input_files: &files, lock: None, saved: None })?;
        sinks.iter().try_for_each(|sink| sink.start_round(&sources, &files))?;
        runtime.progress.reset(sources.iter().map(|source| source.size()).sum());
        let start_time = runtime.elapsed();
        let result = execute(config, runtime, sources, &sinks)?;
        let barrier = Barrier {
            record_counts: result.record_counts,
            inputs: list_identities(&result.inputs).collect(),
            checkpoint: None,
        };
        let summary = self.build_summary(result, runtime, start_time)?;
        let pending = finish_sinks(sinks, &barrier, &summary)?;
        self.commit(pending, summary, runtime, &files)
    }

    /// Fails if no record has a required field. Reading began at `start_time`.
    pub(super) fn build_summary(
        &self,
        mut result: ExecutionResult,
        runtime: &Runtime<'_>,
        start_time: Duration,
    ) -> Result<Summary, Error> {
        let inputs = std::mem::take(&mut result.inputs);
        let mut stats = build_stats(&result, &inputs);
        stats.seconds = (runtime.elapsed() - start_time).as_secs_f64();
        stats.serial_seconds = runtime.serial_time().as_secs_f64();

        let mut summary = Summary::new(&result.record_counts, self.list.version().to_owned(), self.sections, stats);
        summary.absent_fields = find_absent_fields(&inputs);
        summary.list_age_days = age_in_days(self.list.version());
        summary.extra_rules = self.list.extra_rules().map(str::to_owned);
        summary.output_closed = result.is_cut_short;
        if let Some(message) = summary.absent_fields.values().next().filter(|_| !result.is_cut_short && !self.is_part) {
            return Err(Error::usage(message));
        }
        inputs.into_iter().for_each(|input| self.add_input_summary(&mut summary, input));
        Ok(summary)
    }

    fn add_input_summary(&self, summary: &mut Summary, input: InputOutcome) {
        let InputOutcome { name, detected, error, record_count, first_bad_lines, .. } = input;
        let bad_lines = first_bad_lines.into_iter().take(MAX_REPORTED_BAD_LINES - summary.bad_lines.len());
        summary.bad_lines.extend(bad_lines.map(|(line, kind)| BadLine { input: name.clone(), line, kind }));
        let mut input = InputSummary { name, records: record_count, error, ..InputSummary::default() };
        if let Some(detected) = detected {
            input.format = Some(detected.format);
            input.fields = detected.host_fields;
            input.defaulted_to_referer = self.fields.is_empty() && detected.host_role == Some(Role::Referer);
        }
        summary.inputs.push(input);
    }

    /// Completes the summary, and commits it with the other outputs. If the result is incomplete, those are
    /// `FILE.partial`.
    pub(super) fn commit(
        &self,
        mut pending: PendingOutputs,
        mut summary: Summary,
        runtime: &Runtime<'_>,
        input_files: &[Metadata],
    ) -> Result<Summary, Error> {
        if !summary.is_complete() || summary.output_closed {
            summary.partial_outputs = pending.mark_partial();
        }
        summary.output_closed |= pending.has_closed_stream;
        summary.finish_timing(runtime.elapsed());
        if let Some(path) = &self.summary_path {
            // Even a run without a result has a summary.
            pending.discards_outputs = false;
            // The error of an input may quote a line of it.
            let limit = PermissionLimit(if summary.is_complete() { &[] } else { input_files });
            let output = OutputWriter::open(Output::path(path), limit, WriteMode::Replace, &runtime.pool)?;
            pending.add(output, |output| {
                let json = serde_json::to_string_pretty(&summary).map_err(io::Error::other)?;
                Ok(output.write_all((json + "\n").as_bytes())?)
            })?;
        }
        if self.progress.is_cancelled() {
            return Err(Error::Cancelled);
        }
        pending.commit().map(|()| summary)
    }
}

pub(super) fn list_identities(inputs: &[InputOutcome]) -> impl Iterator<Item = InputIdentity> {
    inputs.iter().filter_map(|input| {
        let &DetectedInput { host_role, tag, is_file, .. } = input.detected.as_ref()?;
        let content = input.input_end.as_ref().filter(|_| input.record_count > 0).map(|end| end.fingerprint.clone());
        Some(InputIdentity { name: input.name.clone(), host_role, tag, is_file, content })
    })
}

pub(super) fn finish_sinks(
    sinks: Sinks<'_>,
    barrier: &Barrier<'_>,
    summary: &Summary,
) -> Result<PendingOutputs, Error> {
    let mut pending = PendingOutputs::default();
    // A sink that cut the run short reports the cause when it is finished.
    pending.discards_outputs = !summary.has_result() && !summary.output_closed;
    sinks.into_iter().try_for_each(|sink| sink.finish(barrier, &mut pending)).map(|()| pending)
}

fn build_stats(result: &ExecutionResult, inputs: &[InputOutcome]) -> Stats {
    let latency = &result.block_latency;
    Stats {
        bytes: inputs.iter().map(|input| input.end_offset).sum(),
        threads: result.thread_count,
        lookups: result.cache_stats.lookups,
        cache_hits: result.cache_stats.hits,
        blocks: latency.len(),
        block_p50_micros: latency.value_at_quantile(0.5),
        block_p99_micros: latency.value_at_quantile(0.99),
        block_max_micros: latency.max(),
        ..Stats::default()
    }
}

/// The message for each required field that no record has, by its bit. A field may first appear anywhere in a log, so
/// only the whole run can show that.
fn find_absent_fields(inputs: &[InputOutcome]) -> BTreeMap<usize, String> {
    let present_fields = inputs.iter().fold(0, |bits, input| bits | input.present_fields);
    let was_read_whole =
        |input: &&InputOutcome| input.record_count > 0 && !matches!(input.error, Some(InputError::Io(_)));
    let Some(input) = inputs.iter().find(was_read_whole) else { return BTreeMap::new() };
    let required_fields = input.detected.iter().flat_map(|detected| &detected.required_fields);
    let absent_fields = required_fields.filter(|field| present_fields >> field.bit & 1 == 0);
    absent_fields.map(|field| (field.bit, format!("{}: {}", input.name, field.missing_field_error))).collect()
}
