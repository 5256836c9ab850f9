//! Runs a job in rounds from a checkpoint: once over what is new, or for as long as it follows its inputs.

use std::{
    collections::HashMap,
    io,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use super::{
    Job, Summary,
    files::OutputPaths,
    run::{SinkContext, Sinks, finish_sinks, list_identities},
    state::{StateFile, StateRequest},
};
use crate::{
    error::{Error, InputError},
    exec::{ExecutionResult, InputOutcome, execute},
    plan::JobConfig,
    rollup::{OutputPosition, StateMerger},
    runtime::{CANCEL_POLL_INTERVAL, Runtime},
    sink::{Barrier, InputIdentity, RoundReport, SinkState},
    source::{BoxedSource, Checkpoint, Input, InputEntry, LogTracker, RoundKind, Scanner, SegmentEnd},
};

const MIN_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The interval is at least this many times as long as an idle scan takes.
const POLL_BACKOFF_FACTOR: u32 = 30;
const MIN_COMMIT_INTERVAL: Duration = Duration::from_secs(1);
/// The interval is at least this many times as long as a commit takes.
const COMMIT_BACKOFF_FACTOR: u32 = 10;
/// How often the last round is repeated for files that changed under it. The next run reads what is left.
const MAX_FINAL_ROUNDS: usize = 5;

impl Job<'_> {
    pub(super) fn is_resumable(&self) -> bool {
        self.follow || self.state_path.is_some()
    }

    /// Locks the state, if the job has one, once the inputs are known to suit it.
    pub(super) fn lock_state(
        &self,
        request: Option<StateRequest>,
        inputs: &[Input<'_>],
        outputs: &OutputPaths,
    ) -> Result<Option<StateFile>, Error> {
        if !self.is_resumable() {
            return Ok(None);
        }
        if self.state_path.is_some() && inputs.iter().any(Input::is_pipe) {
            return Err(Error::usage(
                "--state needs files or directories, since a pipe cannot be read again; name the logs",
            ));
        }
        let named_files = inputs.iter().filter_map(Input::as_path).map(Input::path);
        outputs.check_inputs(&named_files.map(InputEntry::new).collect::<Vec<_>>())?;
        request.map(StateFile::lock).transpose()
    }

    /// Runs the inputs into the sinks, and commits the outputs and any state.
    pub(super) fn run<'a>(
        &self,
        config: &'a JobConfig<'a>,
        runtime: &'a Runtime<'a>,
        inputs: Vec<Input<'a>>,
        outputs: OutputPaths,
        state: Option<&'a StateFile>,
        build_sinks: impl FnOnce(SinkContext<'_, 'a>) -> Result<Sinks<'a>, Error>,
    ) -> Result<Summary, Error> {
        if !self.is_resumable() {
            return self.run_once(config, runtime, inputs, &outputs, build_sinks);
        }
        let (pipes, files): (Vec<_>, Vec<_>) = inputs.into_iter().partition(Input::is_pipe);
        let paths = files.iter().filter_map(Input::as_path).map(Path::to_owned).collect();
        let pipes = pipes.into_iter().map(InputEntry::new).collect();
        let create_store = || config.store.clone().unwrap_or_else(|| self.create_chunk_store());
        let create_merger = || StateMerger::new(create_store(), usize::MAX, &runtime.pool);
        let saved = state.map(|state| state.load(create_merger())).transpose()?.flatten();
        let is_first_run = saved.as_ref().is_none_or(|saved| !saved.checkpoint.has_progress());
        let (checkpoint, saved) = match saved {
            Some(saved) => (saved.checkpoint, Some((saved.header, saved.aggregation))),
            None => (Checkpoint::new(), None),
        };
        let committed_output = saved.as_ref().and_then(|(header, _)| header.output.clone());
        let scanner = Scanner::new(paths, self.build_filter()?, outputs.paths, outputs.writes_stdout, self.follow);
        thread::scope(|scope| {
            let mut tracker = LogTracker::new(checkpoint, scanner, pipes, scope);
            tracker.has_changes = saved.is_none();
            let kind = self.get_round_kind();
            let sources = tracker.start_round(kind, runtime);
            let lock = state.map(|state| &state.lock);
            let sinks = build_sinks(SinkContext { input_files: &tracker.input_files, lock, saved })?;
            let mut run = ResumableRun {
                job: self,
                config,
                runtime,
                state,
                tracker,
                sinks,
                committed_output,
                totals: RunTotals::default(),
                is_first_run,
            };
            let result = run.run_rounds(kind, sources).and_then(|can_commit| run.finish(can_commit));
            // After a commit there is nothing to roll back. If this fails, the next run reports it.
            _ = state.map(|state| state.roll_back_output(run.committed_output.as_ref()));
            result
        })
    }

    fn get_round_kind(&self) -> RoundKind {
        if self.follow && !self.progress.is_finishing() { RoundKind::Following } else { self.get_final_round_kind() }
    }

    /// Only a state that the user has named promises another run.
    fn get_final_round_kind(&self) -> RoundKind {
        if self.state_path.is_some() { RoundKind::Resumable } else { RoundKind::Last }
    }
}

/// What all the rounds so far have read.
#[derive(Default)]
struct RunTotals {
    result: ExecutionResult,
    /// By name, an index into the result's inputs.
    input_indexes: HashMap<String, usize>,
    /// The first input of each host role.
    identities: Vec<InputIdentity>,
    late_records: u64,
}

impl RunTotals {
    fn add(&mut self, round: ExecutionResult) {
        for identity in list_identities(&round.inputs) {
            if self.identities.iter().all(|known| known.host_role != identity.host_role) {
                self.identities.push(identity);
            }
        }
        let total = &mut self.result;
        total.record_counts += round.record_counts;
        total.cache_stats += round.cache_stats;
        total.block_latency += round.block_latency;
        total.thread_count = total.thread_count.max(round.thread_count);
        total.is_cut_short |= round.is_cut_short;
        for input in round.inputs {
            let index = *self.input_indexes.entry(input.name.clone()).or_insert(total.inputs.len());
            match total.inputs.get_mut(index) {
                Some(earlier) => earlier.append(input),
                None => total.inputs.push(input),
            }
        }
    }
}

struct ResumableRun<'job, 'a> {
    job: &'job Job<'job>,
    config: &'a JobConfig<'a>,
    runtime: &'a Runtime<'a>,
    state: Option<&'a StateFile>,
    tracker: LogTracker,
    sinks: Sinks<'a>,
    committed_output: Option<OutputPosition>,
    totals: RunTotals,
    is_first_run: bool,
}

impl<'a> ResumableRun<'_, 'a> {
    /// Returns whether the checkpoint covers exactly what the sinks were given.
    fn run_rounds(&mut self, mut kind: RoundKind, mut sources: Vec<BoxedSource<'a>>) -> Result<bool, Error> {
        self.runtime
            .progress
            .reset(sources.iter().map(|source| source.size()).sum::<Option<u64>>().filter(|_| !self.job.follow));
        self.commit_output_start()?;
        let mut next_commit = Instant::now();
        let mut needs_snapshot = true;
        let mut poll_interval = MIN_POLL_INTERVAL;
        let mut final_round_count = 0;
        loop {
            needs_snapshot |= !sources.is_empty();
            let can_commit = self.run_round(sources)?;
            self.tracker.finish_round();
            let has_failed = self.totals.result.inputs.iter().any(|input| input.error.is_some());
            final_round_count += usize::from(kind != RoundKind::Following);
            let is_done = kind != RoundKind::Following
                && (!self.tracker.needs_next_round || final_round_count == MAX_FINAL_ROUNDS);
            if !can_commit {
                return Ok(false);
            }
            let is_last = is_done || has_failed || self.tracker.has_ended();
            if self
                .end_round(if is_last { self.job.get_final_round_kind() } else { RoundKind::Following })?
                .is_output_closed
            {
                self.totals.result.is_cut_short = true;
                return Ok(false);
            }
            if is_last {
                return Ok(true);
            }
            if kind == RoundKind::Following
                && Instant::now() >= next_commit
                && (needs_snapshot || self.tracker.has_changes)
            {
                let started = Instant::now();
                self.commit_state()?;
                let barrier = self.build_barrier();
                self.sinks.iter().try_for_each(|sink| sink.publish(&barrier))?;
                needs_snapshot = false;
                next_commit = Instant::now() + MIN_COMMIT_INTERVAL.max(started.elapsed() * COMMIT_BACKOFF_FACTOR);
            }
            if !self.tracker.needs_next_round {
                self.wait(poll_interval)?;
            }
            kind = self.job.get_round_kind();
            let started = Instant::now();
            sources = self.tracker.start_round(kind, self.runtime);
            if sources.is_empty() {
                poll_interval = MIN_POLL_INTERVAL.max(started.elapsed() * POLL_BACKOFF_FACTOR);
            }
        }
    }

    /// Returns whether the checkpoint still covers exactly what the sinks were given.
    fn run_round(&mut self, sources: Vec<BoxedSource<'a>>) -> Result<bool, Error> {
        if sources.is_empty() {
            return Ok(true);
        }
        self.sinks.iter().try_for_each(|sink| sink.start_round(&sources, &self.tracker.input_files))?;
        let mut round = execute(self.config, self.runtime, sources, &self.sinks)?;
        let mut can_commit = !round.is_cut_short;
        for (index, input) in round.inputs.iter_mut().enumerate() {
            let end = take_segment_end(input);
            // Text before a cut is sound. Text before any other fault may not be, and will differ once it is repaired.
            let has_unsound_text =
                end.input_end.is_some() && end.error_kind.is_some_and(|kind| kind != io::ErrorKind::UnexpectedEof);
            if self.tracker.finish_segment(index, end) && !input.has_line_error {
                input.error = None;
            } else {
                can_commit &= !has_unsound_text;
            }
        }
        self.totals.add(round);
        Ok(can_commit)
    }

    fn end_round(&mut self, kind: RoundKind) -> Result<RoundReport, Error> {
        let mut total = RoundReport::default();
        for sink in &self.sinks {
            let report = sink.end_round(&self.build_barrier(), kind)?;
            self.tracker.has_changes |= report.has_changes;
            self.totals.late_records += report.late_records;
            total.is_output_closed |= report.is_output_closed;
        }
        Ok(total)
    }

    fn wait(&mut self, interval: Duration) -> Result<(), Error> {
        let deadline = Instant::now() + interval;
        let progress = self.runtime.progress;
        while Instant::now() < deadline && !progress.is_finishing() && !progress.is_cancelled() {
            thread::sleep(CANCEL_POLL_INTERVAL.min(deadline - Instant::now()));
        }
        if progress.is_cancelled() { self.commit_state().and(Err(Error::Cancelled)) } else { Ok(()) }
    }

    fn build_barrier(&self) -> Barrier<'_> {
        Barrier {
            record_counts: self.totals.result.record_counts,
            inputs: self.totals.identities.clone(),
            checkpoint: Some(&self.tracker.checkpoint),
        }
    }

    fn collect_sink_state(&self) -> Result<SinkState, Error> {
        let mut state = SinkState::default();
        let barrier = self.build_barrier();
        self.sinks.iter().try_for_each(|sink| sink.checkpoint(&barrier, &mut state)).map(|()| state)
    }

    /// A killed run's bytes can be removed only if the state says where they start.
    fn commit_output_start(&mut self) -> Result<(), Error> {
        if self.state.is_some_and(StateFile::has_appended_output)
            && self.collect_sink_state()?.output != self.committed_output
        {
            self.tracker.has_changes = true;
            self.commit_state()?;
        }
        Ok(())
    }

    fn commit_state(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.tracker.has_changes)
            && let Some(state) = self.state
        {
            let sink_state = self.collect_sink_state()?;
            let output = sink_state.output.clone();
            state
                .write(sink_state, &self.tracker.checkpoint, &self.tracker.input_files, &self.runtime.pool)?
                .commit()?;
            self.committed_output = output;
        }
        Ok(())
    }

    /// Commits the state together with the sinks' files.
    fn finish(&mut self, can_commit: bool) -> Result<Summary, Error> {
        let state = self.state.filter(|_| can_commit && self.tracker.has_changes);
        let sink_state = state.map(|_| self.collect_sink_state()).transpose()?;
        let output = sink_state.as_ref().map(|sink_state| sink_state.output.clone());
        let mut result = std::mem::take(&mut self.totals.result);
        let barrier = Barrier {
            record_counts: result.record_counts,
            inputs: std::mem::take(&mut self.totals.identities),
            checkpoint: Some(&self.tracker.checkpoint),
        };
        // A field that the few new records of a later run lack is no mistake.
        if !self.is_first_run {
            result.inputs.iter_mut().for_each(|input| input.present_fields = u128::MAX);
        }
        let mut summary = self.job.build_summary(result, self.runtime, Duration::ZERO)?;
        summary.late_records = self.totals.late_records;
        summary.unfinished_inputs = self.tracker.count_unfinished_inputs();
        let (checkpoint, input_files, pool) = (&self.tracker.checkpoint, &self.tracker.input_files, &self.runtime.pool);
        let pending = thread::scope(|scope| {
            // Most of this is waiting for the disk, so the rows are written meanwhile.
            let state_writer = state
                .zip(sink_state)
                .map(|(state, sinks)| scope.spawn(move || state.write(sinks, checkpoint, input_files, pool)));
            let mut pending = finish_sinks(std::mem::take(&mut self.sinks), &barrier, &summary)?;
            if let Some(writer) = state_writer {
                pending.add_state(writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            Ok::<_, Error>(pending)
        })?;
        let summary = self.job.commit(pending, summary, self.runtime, input_files)?;
        self.committed_output = output.unwrap_or(self.committed_output.take());
        Ok(summary)
    }
}

fn take_segment_end(input: &mut InputOutcome) -> SegmentEnd {
    SegmentEnd {
        input_end: input.input_end.take().map(|end| *end),
        line_count: input.line_count,
        table_header: input.detected.as_mut().and_then(|detected| detected.table_header.take()),
        error_kind: input.error.as_ref().map(|error| match error {
            InputError::Io(error) if !input.has_line_error => error.kind(),
            _ => io::ErrorKind::Other,
        }),
    }
}
