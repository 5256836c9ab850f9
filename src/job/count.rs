//! Aggregating records by site and other keys.

use std::{path::PathBuf, time::Duration};

use super::{Job, Summary, state::StateRequest};
use crate::{
    aggregate::{
        Key, Spec,
        accumulator::Metric,
        period::{Every, Zone},
    },
    encode::OutputFormat,
    error::Error,
    host::Field,
    rollup::Rollup,
    runtime::Runtime,
    sink::{
        AggregateSink, ClosedBucketWriter, LiveDisplay, Output, OutputWriter, PermissionLimit, RollupOutputs,
        RowDestination, RowOptions,
    },
    source::Input,
};

/// What is counted, and how the rows are written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CountOptions {
    /// What to group by. By default the site.
    pub by: Vec<Key>,
    /// What to measure. By default the records. A metric to sort by is added.
    pub metrics: Vec<Metric>,
    /// Also groups by time, in buckets of this length.
    pub every: Option<Every>,
    /// When the rows are written.
    pub emit: Emit,
    /// With [`Emit::Closed`], how long after its end a bucket stays open. By default ten seconds.
    pub lateness: Duration,
    /// How the rows are sorted and written.
    pub rows: RowOptions,
}

/// When a count writes its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// All rows at the end, and in snapshots while inputs are followed.
    #[default]
    Total,
    /// Each time bucket's rows when it closes. They are appended to the output, and then freed.
    Closed,
}

impl Default for CountOptions {
    fn default() -> Self {
        Self {
            by: vec![Key::Site],
            metrics: vec![Metric::Records],
            every: None,
            emit: Emit::Total,
            lateness: Duration::from_secs(10),
            rows: RowOptions::default(),
        }
    }
}

impl Job<'_> {
    /// Rolls up the inputs' records, and writes the rows.
    ///
    /// An input that fails does not make this an error: see [`Summary::is_complete`].
    pub fn count(&self, inputs: Vec<Input<'_>>, output: Output<'_>, options: &CountOptions) -> Result<Summary, Error> {
        self.count_with_snapshots(inputs, RowDestination::Output(output), options, None)
    }

    /// Rolls up the inputs' records, and returns the rows. It writes nothing but a saved state.
    ///
    /// ```
    /// use sitefold::{CountOptions, Input, Job, SuffixList};
    ///
    /// let hosts = Input::reader("a.example.com\nexample.org\nb.example.com\n".as_bytes());
    /// let (rollup, _) = Job::new(SuffixList::bundled()).counts(vec![hosts], &CountOptions::default())?;
    /// let rows: Vec<_> = rollup.iter().filter_map(|row| Some((row.site()?.0, row.records()))).collect();
    /// assert_eq!(rows, [("example.com", 2), ("example.org", 1)]);
    /// # Ok::<(), sitefold::Error>(())
    /// ```
    pub fn counts(&self, inputs: Vec<Input<'_>>, options: &CountOptions) -> Result<(Rollup, Summary), Error> {
        self.collect_rollup(|destination| self.count_with_snapshots(inputs, destination, options, None))
    }

    /// Has `run` send its rows to the caller.
    pub(super) fn collect_rollup(
        &self,
        run: impl FnOnce(RowDestination<'_>) -> Result<Summary, Error>,
    ) -> Result<(Rollup, Summary), Error> {
        let mut rollup = None;
        let summary = run(RowDestination::Caller(&mut rollup))?;
        Ok((rollup.expect("a run that succeeds finishes its sinks"), summary))
    }

    /// While inputs are followed, `live_display` gets the table of each snapshot.
    pub(crate) fn count_with_snapshots(
        &self,
        inputs: Vec<Input<'_>>,
        destination: RowDestination<'_>,
        options: &CountOptions,
        live_display: Option<LiveDisplay<'_>>,
    ) -> Result<Summary, Error> {
        if self.fields.len() > 1 {
            return Err(Error::Usage(format!("a count takes one --field, not {}", self.fields.join(" and "))));
        }
        let mut config = self.validate_config()?;
        let store = self.apply_memory_limit(&mut config);
        let runtime = Runtime::new(&self.progress, config.threads);
        let spec = options.build_spec(&config.zone)?;
        let mut settings = self.list_read_settings(&config, "count");
        settings.extend(spec.list_settings());
        let outputs = self.validate_outputs(destination.as_output(), options.rows.save.as_slice())?;
        if options.emit == Emit::Closed {
            let (output, format) = self.validate_closed_output(destination, options)?;
            settings.insert("--emit".to_owned(), format!("closed, as {}", format.name()));
            let request = self.request_state(settings, output.as_replaceable_path(), &inputs);
            let state = self.lock_state(request, &inputs, &outputs)?;
            return self.run(&config, &runtime, inputs, outputs, state.as_ref(), |context| {
                let limit = PermissionLimit(context.input_files);
                let output = OutputWriter::open_appended(output, limit, context.lock, &runtime.pool)?;
                let (header, saved) = context.saved.unzip();
                let closed_before = header.and_then(|header| header.closed_before);
                let order = options.rows.resolve_order(&spec)?;
                let writer = ClosedBucketWriter::new(output, format, order, &spec, options.lateness, closed_before);
                let mut sink = AggregateSink::for_closed_buckets(&config, spec, store, writer, &runtime.pool);
                sink.resume(saved);
                Ok(vec![Box::new(sink)])
            });
        }

        // A followed count goes on from the rollup that it saves, and so never discards one.
        let mut rows = options.rows.clone();
        let is_state = |path: &mut PathBuf| {
            self.follow && self.state_path.is_none() && Output::path(&path).as_replaceable_path().is_some()
        };
        let state_path = rows.save.take_if(is_state).or(self.state_path.clone());
        let request =
            state_path.map(|path| StateRequest { path, belongs_to_output: false, settings, appended_path: None });
        let state = self.lock_state(request, &inputs, &outputs)?;
        self.run(&config, &runtime, inputs, outputs, state.as_ref(), |context| {
            let mut outputs = RollupOutputs::new(destination, &rows, context.input_files, &runtime.pool)?;
            outputs.live_display = live_display;
            let mut sink = AggregateSink::for_totals(&config, spec, store, outputs)?;
            if self.state_path.is_some() || context.saved.is_some() {
                sink.resume(context.saved.map(|(_, aggregation)| aggregation));
            }
            Ok(vec![Box::new(sink)])
        })
    }

    fn validate_closed_output<'a>(
        &self,
        destination: RowDestination<'a>,
        options: &CountOptions,
    ) -> Result<(Output<'a>, OutputFormat), Error> {
        let RowDestination::Output(output) = destination else {
            return Err(Error::usage("--emit closed appends rows to an output, so it cannot return them"));
        };
        let format = output.resolve_format(options.rows.to)?.unwrap_or(OutputFormat::Tsv);
        let message = match format {
            _ if options.every.is_none() => "--emit closed needs time buckets; pass --every".to_owned(),
            _ if !self.is_resumable() => "--emit closed needs --follow or --state".to_owned(),
            _ if options.rows.save.is_some() => "--emit closed keeps no total for --save; drop one of them".to_owned(),
            OutputFormat::Csv | OutputFormat::Tsv | OutputFormat::JsonLines => return Ok((output, format)),
            _ => format!("--emit closed cannot append rows as {}; pass --to jsonl, csv or tsv", format.name()),
        };
        Err(Error::Usage(message))
    }
}

impl CountOptions {
    pub(super) fn build_spec(&self, zone: &Zone) -> Result<Spec, Error> {
        let mut keys = self.by.clone();
        if keys.contains(&Key::Site) {
            keys.retain(|key| *key != Key::Resolved(Field::HostKind));
        }
        let sort_name = self.rows.sort.as_ref().filter(|name| !keys.contains(&Key::Logged(name.to_string())));
        let sort_metric = sort_name.and_then(|name| name.parse().ok()).filter(|metric| !self.metrics.contains(metric));
        let metrics = self.metrics.iter().copied().chain(sort_metric).collect();
        let spec = Spec { keys, metrics, every: self.every, zone: zone.clone() };
        spec.validate().map_err(Error::Usage)?;
        self.rows.resolve_order(&spec).map(|_| spec)
    }
}
