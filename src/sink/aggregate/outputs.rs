//! Sorts an aggregation, and writes its rows and its saved state.

use std::{fs::Metadata, io::Write, path::PathBuf};

use crate::{
    aggregate::{Key, Spec, accumulator::Metric},
    encode::{OutputFormat, format_table, get_default_table_rows, write_prometheus, write_report, write_rows},
    error::{Error, WriteError},
    rollup::{Aggregation, GroupRetention, Rollup, RowOrder},
    runtime::LazyThreadPool,
    sink::{Output, OutputWriter, PendingOutputs, PermissionLimit, WriteMode},
};

/// How a rollup is written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RowOptions {
    /// `None` means the format that the output's extension implies, or else TSV.
    pub to: Option<OutputFormat>,
    /// How many rows to write, for each time bucket. `None` means all, or what suits a table or a report.
    pub top: Option<usize>,
    /// The column to sort by. `None` means `records`, or else the first metric.
    pub sort: Option<String>,
    /// Whether names are in Unicode rather than punycode.
    pub unicode: bool,
    /// A file for the whole rollup, which [`Job::merge`](crate::Job::merge) reads.
    pub save: Option<PathBuf>,
}

impl RowOptions {
    /// Fails if `sort` names no column of `spec`.
    pub(crate) fn resolve_order(&self, spec: &Spec) -> Result<RowOrder, Error> {
        let default_metric = if spec.metrics.contains(&Metric::Records) { Metric::Records } else { spec.metrics[0] };
        let name = self.sort.clone().unwrap_or_else(|| default_metric.to_string());
        let metric = name.parse::<Metric>().ok().filter(|metric| spec.metrics.contains(metric));
        let column = metric.map_or(name, String::from);
        let names: Vec<String> = spec.columns().into_iter().map(|column| column.name).collect();
        if !names.contains(&column) {
            return Err(Error::Usage(format!("--sort takes one of the columns {}, not {column:?}", names.join(", "))));
        }
        Ok(RowOrder { column, top: self.top, in_unicode: self.unicode })
    }
}

/// Shows the table of each snapshot while inputs are followed.
pub(crate) type LiveDisplay<'a> = &'a (dyn Fn(&Rollup) -> Result<(), Error> + Sync);

pub(crate) enum RowDestination<'a> {
    Output(Output<'a>),
    /// The rows are returned, in memory.
    Caller(&'a mut Option<Rollup>),
}

impl<'a> RowDestination<'a> {
    pub(crate) fn as_output(&self) -> Option<&Output<'a>> {
        if let Self::Output(output) = self { Some(output) } else { None }
    }
}

/// Whether rows hold more of a log than its hosts. `field` is the one that is counted.
fn has_log_fields(spec: &Spec, field: Option<&str>) -> bool {
    !matches!(field, None | Some("host" | "referer")) || spec.keys.iter().any(|key| matches!(key, Key::Logged(_)))
}

/// Where a rollup goes, perhaps many times.
pub(crate) struct RollupOutputs<'a> {
    /// Taken by the final write.
    destination: Option<RowDestination<'a>>,
    options: &'a RowOptions,
    format: OutputFormat,
    pub(crate) live_display: Option<LiveDisplay<'a>>,
    /// An output with log fields is no more readable than these.
    pub(super) input_files: Vec<Metadata>,
    pub(super) pool: &'a LazyThreadPool,
}

impl<'a> RollupOutputs<'a> {
    /// Checks that the files can be created, so that a bad path does not waste a run.
    pub(crate) fn new<'destination: 'a>(
        destination: RowDestination<'destination>,
        options: &'a RowOptions,
        input_files: &[Metadata],
        pool: &'a LazyThreadPool,
    ) -> Result<Self, Error> {
        let output = destination.as_output();
        let format = output.map(|output| output.resolve_format(options.to)).transpose()?.flatten();
        if let Some(path) = output.and_then(Output::as_path)
            && options.to.is_none()
            && path.extension().is_some_and(|extension| extension == "sitefold")
        {
            let path = path.display();
            return Err(Error::Usage(format!(
                "-o {path} would hold rows; use --save to write a rollup that can be merged"
            )));
        }
        let format = format.unwrap_or(OutputFormat::Tsv);
        let destination = match destination {
            RowDestination::Output(output) => RowDestination::Output(output.shorten_lifetime()),
            RowDestination::Caller(result) => RowDestination::Caller(result),
        };
        let outputs = Self {
            destination: Some(destination),
            options,
            format,
            live_display: None,
            input_files: input_files.to_vec(),
            pool,
        };
        for file in [outputs.get_row_file(), outputs.get_state_file()].into_iter().flatten() {
            OutputWriter::open(file, PermissionLimit::default(), WriteMode::Replace, pool)?;
        }
        Ok(outputs)
    }

    /// Fails if rows of `spec` cannot be written as asked.
    pub(crate) fn validate(&self, spec: &Spec) -> Result<(), Error> {
        if self.format == OutputFormat::Prometheus && spec.every.is_some() {
            return Err(Error::usage("the Prometheus format holds running totals, not time buckets; drop --every"));
        }
        self.options.resolve_order(spec).map(drop)
    }

    pub(super) fn is_report(&self) -> bool {
        self.format == OutputFormat::Html
    }

    pub(super) fn may_be_merged(&self) -> bool {
        self.options.save.is_some() || matches!(self.destination, Some(RowDestination::Caller(_)))
    }

    /// `None` for a stream, which a snapshot cannot replace.
    fn get_row_file(&self) -> Option<Output<'static>> {
        self.destination.as_ref()?.as_output()?.as_replaceable_path().map(Output::path)
    }

    fn get_state_file(&self) -> Option<Output<'static>> {
        self.options.save.as_ref().map(Output::path).filter(|state| state.as_replaceable_path().is_some())
    }

    /// Writes the final result.
    pub(crate) fn write(mut self, aggregation: Aggregation, pending: &mut PendingOutputs) -> Result<(), Error> {
        self.validate(&aggregation.spec)?;
        let order = self.options.resolve_order(&aggregation.spec)?;
        if let Some(path) = &self.options.save {
            self.write_state(&aggregation, Output::path(path), pending)?;
        }
        match self.destination.take().expect("the final result is written once") {
            RowDestination::Output(output) => self.write_rows(aggregation, order, output, pending),
            RowDestination::Caller(result) => {
                *result = Some(aggregation.sort(order, GroupRetention::Keep, self.pool)?.load()?);
                Ok(())
            }
        }
    }

    /// Replaces the files, and updates any live display.
    pub(super) fn write_snapshot(&self, aggregation: Aggregation) -> Result<(), Error> {
        let order = self.options.resolve_order(&aggregation.spec)?;
        let mut pending = PendingOutputs::default();
        if let Some(file) = self.get_state_file() {
            self.write_state(&aggregation, file, &mut pending)?;
        }
        if let Some(display) = self.live_display {
            display(&self.sort_for_table(aggregation.clone(), order.clone())?)?;
        }
        if let Some(file) = self.get_row_file() {
            self.write_rows(aggregation, order, file, &mut pending)?;
        }
        pending.commit()
    }

    fn write_state(
        &self,
        aggregation: &Aggregation,
        output: Output<'_>,
        pending: &mut PendingOutputs,
    ) -> Result<(), Error> {
        let output =
            OutputWriter::open(output, PermissionLimit(&self.input_files), WriteMode::ReplaceDurably, self.pool)?;
        pending.add(output, |output| aggregation.save(self.pool, output))
    }

    fn write_rows(
        &self,
        aggregation: Aggregation,
        order: RowOrder,
        output: Output<'_>,
        pending: &mut PendingOutputs,
    ) -> Result<(), Error> {
        let is_limited = has_log_fields(&aggregation.spec, aggregation.provenance.field.as_deref());
        let limit = PermissionLimit(if is_limited { &self.input_files } else { &[] });
        let output = OutputWriter::open(output, limit, WriteMode::Replace, self.pool)?;
        pending.add(output, |output| -> Result<(), WriteError> {
            match self.format {
                OutputFormat::Html => write_report(aggregation, order, self.pool, output),
                OutputFormat::Table => {
                    Ok(output.write_all(format_table(&self.sort_for_table(aggregation, order)?).as_bytes())?)
                }
                OutputFormat::Prometheus => {
                    write_prometheus(&aggregation.sort(order, GroupRetention::Release, self.pool)?, output)
                }
                format => {
                    write_rows(&aggregation.sort(order, GroupRetention::Release, self.pool)?, format, self.pool, output)
                }
            }
        })
    }

    fn sort_for_table(&self, aggregation: Aggregation, mut order: RowOrder) -> Result<Rollup, Error> {
        order.top.get_or_insert(get_default_table_rows(&aggregation.spec));
        aggregation.sort(order, GroupRetention::Release, self.pool)?.load()
    }
}
