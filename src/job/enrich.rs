//! Writing records: with fields added, or as they are.

use std::path::PathBuf;

use super::{CountOptions, Job, Summary};
use crate::{
    encode::{Addition, OutputFormat},
    error::Error,
    format::TrailingValues,
    host::Field,
    plan::{OutputPlanner, RecordOptions},
    runtime::Runtime,
    sink::{
        AggregateSink, Output, OutputWriter, PermissionLimit, RecordSink, RollupOutputs, RowDestination, Sink,
        WriteMode,
    },
    source::Input,
};

/// What is added to records, and how they are written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EnrichOptions {
    /// By default the registrable domain, the public suffix and the kind of host.
    pub add: Vec<Addition>,
    /// Goes before each added name.
    pub prefix: String,
    /// Whether to overwrite fields that already have those names.
    pub replace: bool,
    /// `None` means the format that the output's extension implies, or else each input's own.
    pub to: Option<OutputFormat>,
    /// A file for the counts by site, from the same pass.
    pub counts: Option<PathBuf>,
}

impl Default for EnrichOptions {
    fn default() -> Self {
        let add = [Field::RegistrableDomain, Field::PublicSuffix, Field::HostKind].map(Addition::from).into();
        Self { add, prefix: String::new(), replace: false, to: None, counts: None }
    }
}

impl Job<'_> {
    /// Writes every line of the inputs, in order, with fields added to each record. With a filter, it writes the
    /// matching records and the headers that they need.
    ///
    /// An input that fails does not make this an error: see [`Summary::is_complete`].
    pub fn enrich(
        &self,
        inputs: Vec<Input<'_>>,
        output: Output<'_>,
        options: &EnrichOptions,
    ) -> Result<Summary, Error> {
        let additions = self.build_additions(options)?;
        let format = output.resolve_format(options.to)?;
        // A prefix says that the fields are new ones, as it does in the syntaxes that have names.
        let may_be_enriched = format.is_none() && (options.replace || options.prefix.is_empty());
        let fields = options.add.iter().map(|addition| addition.field).collect();
        let trailing_values = may_be_enriched.then_some(TrailingValues { fields, host_count: additions.len() });
        let records = RecordOptions { format, additions, replace: options.replace, trailing_values };
        self.write_records("enrich", inputs, output, records, options.counts.as_ref())
    }

    /// Writes the records that match [`Self::filter`](Job#structfield.filter), and the headers that they need.
    ///
    /// They are unchanged, unless `to` or the output's extension names another syntax.
    pub fn filter(
        &self,
        inputs: Vec<Input<'_>>,
        output: Output<'_>,
        to: Option<OutputFormat>,
    ) -> Result<Summary, Error> {
        if self.filter == Default::default() {
            return Err(Error::usage(
                "a filter needs a selection; pass --site, --sites-from, --exclude-site, --kind, --since or --until",
            ));
        }
        if self.fields.len() > 1 {
            return Err(Error::Usage(format!("a filter takes one --field, not {}", self.fields.join(" and "))));
        }
        let format = output.resolve_format(to)?;
        let records = RecordOptions { format, additions: vec![Vec::new()], replace: false, trailing_values: None };
        self.write_records("filter", inputs, output, records, None)
    }

    /// With `counts_path`, it also writes the counts by site from the same pass.
    fn write_records(
        &self,
        command: &str,
        inputs: Vec<Input<'_>>,
        output: Output<'_>,
        records: RecordOptions,
        counts_path: Option<&PathBuf>,
    ) -> Result<Summary, Error> {
        if records.format == Some(OutputFormat::Parquet) && self.is_resumable() {
            return Err(Error::usage(
                "records cannot be appended to Parquet; with --follow or --state, write jsonl, csv or tsv",
            ));
        }
        let mut config = self.validate_config()?;
        let counts = counts_path.map(|path| (path, self.apply_memory_limit(&mut config)));
        let runtime = Runtime::new(&self.progress, config.threads);
        let mut settings = self.list_read_settings(&config, command);
        settings.extend(records.list_settings());
        settings.extend(counts_path.map(|_| ("--counts".to_owned(), "set".to_owned())));
        let planner = OutputPlanner::new(records)?;
        let outputs = self.validate_outputs(Some(&output), counts_path.cloned().as_slice())?;
        let state =
            self.lock_state(self.request_state(settings, output.as_replaceable_path(), &inputs), &inputs, &outputs)?;

        let by_site = CountOptions::default();
        self.run(&config, &runtime, inputs, outputs, state.as_ref(), |context| {
            let (header, saved_counts) = context.saved.unzip();
            let mut sinks: Vec<Box<dyn Sink>> = Vec::new();
            if let Some((path, store)) = counts {
                let destination = RowDestination::Output(Output::path(path));
                let outputs = RollupOutputs::new(destination, &by_site.rows, context.input_files, &runtime.pool)?;
                let mut sink = AggregateSink::for_totals(&config, by_site.build_spec(&config.zone)?, store, outputs)?;
                if self.state_path.is_some() || saved_counts.is_some() {
                    sink.resume(saved_counts);
                }
                sinks.push(Box::new(sink));
            }
            let limit = PermissionLimit(context.input_files);
            let output = if self.is_resumable() {
                OutputWriter::open_appended(output, limit, context.lock, &runtime.pool)?
            } else {
                OutputWriter::open(output, limit, WriteMode::Replace, &runtime.pool)?
            };
            let saved_schema = header.and_then(|header| header.output).map(|position| position.schema);
            sinks.insert(0, Box::new(RecordSink::new(&config, &runtime, planner, output, saved_schema)));
            Ok(sinks)
        })
    }

    /// The additions for each host field, under their final names.
    fn build_additions(&self, options: &EnrichOptions) -> Result<Vec<Vec<Addition>>, Error> {
        // Such a name needs no quoting in any syntax, and no spreadsheet runs it.
        let is_plain = |character: char| character.is_alphanumeric() || "_.-".contains(character);
        let prefixes: Vec<String> = match &self.fields[..] {
            [] | [_] => vec![options.prefix.clone()],
            several => {
                let sanitize_name = |field: &str| {
                    let words: Vec<_> =
                        field.split(|character| !is_plain(character)).filter(|word| !word.is_empty()).collect();
                    words.join("_").trim_start_matches(['.', '-']).to_owned()
                };
                several.iter().map(|field| format!("{}{}_", options.prefix, sanitize_name(field))).collect()
            }
        };
        let apply_prefix = |prefix: &String| {
            options
                .add
                .iter()
                .map(|addition| Addition { name: format!("{prefix}{}", addition.name), field: addition.field })
                .collect()
        };
        let additions: Vec<Vec<Addition>> = prefixes.iter().map(apply_prefix).collect();
        let names: Vec<&str> = additions.iter().flatten().map(|addition| addition.name.as_str()).collect();
        for (index, name) in names.iter().enumerate() {
            if name.is_empty() || name.starts_with('-') || !name.chars().all(is_plain) {
                return Err(Error::Usage(format!(
                    "--add and --prefix give the invalid name {name:?}; use letters, digits, '_', '.' and '-'"
                )));
            }
            if names[..index].contains(name) {
                return Err(Error::Usage(format!("the field {name:?} would be added twice; rename one in --add")));
            }
        }
        if names.is_empty() {
            Err(Error::Usage("--add is empty; name a field such as site".to_owned()))
        } else {
            Ok(additions)
        }
    }
}
