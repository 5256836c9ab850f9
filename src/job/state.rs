//! The file in which a resumable job keeps its checkpoint: locked, checked against the settings, and replaced.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{File, Metadata},
    io,
    path::{Path, PathBuf},
};

use super::Job;
use crate::{
    error::{Error, StateError},
    list::Sections,
    plan::JobConfig,
    rollup::{Aggregation, OutputPosition, ResumeHeader, SavedState, StateMerger},
    runtime::LazyThreadPool,
    sink::{Output, OutputWriter, PendingOutputs, PermissionLimit, SinkState, StateLock, WriteMode},
    source::{Checkpoint, Input},
};

/// Each setting under its option's name.
pub(super) type Settings = BTreeMap<String, String>;

/// Where a job keeps its state, and what that has to agree with.
pub(super) struct StateRequest {
    pub(super) path: PathBuf,
    /// Whether it is the hidden state of a followed output, and so is void once that output is removed.
    pub(super) belongs_to_output: bool,
    pub(super) settings: Settings,
    /// The file that is appended to, if there is one.
    pub(super) appended_path: Option<PathBuf>,
}

impl Job<'_> {
    /// The settings that decide which records are read, and what they mean.
    pub(super) fn list_read_settings(&self, config: &JobConfig<'_>, command: &str) -> Settings {
        let join = |values: &[String]| (!values.is_empty()).then(|| values.join(" "));
        let mut settings: Settings = config.predicate.describe().collect();
        let own = [
            ("the command", Some(command.to_owned())),
            ("sections", Some(if self.sections == Sections::All { "all" } else { "icann" }.to_owned())),
            ("--extra-rules", self.list.extra_rules().map(str::to_owned)),
            ("--field", join(&self.fields)),
            ("--role", join(&self.roles)),
            ("--format", self.format.clone()),
            ("--log-format", self.log_format.clone()),
            ("--tz", Some(config.zone.name.clone())),
            ("--log-tz", self.log_time_zone.clone()),
            ("--year", self.year.map(|year| year.to_string())),
            (
                "--date-order",
                self.is_day_first().map(|is_day_first| if is_day_first { "dmy" } else { "mdy" }.to_owned()),
            ),
            // A time ago is another instant in each run.
            ("--since", self.filter.since.clone().filter(|_| self.filter.has_relative_time())),
            ("--until", self.filter.until.clone().filter(|_| self.filter.has_relative_time())),
        ];
        settings.extend(own.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
        settings
    }

    /// The job's own state, or else a hidden one beside a file that a followed job appends to. What a pipe gave cannot
    /// be read again, so such a job has none.
    pub(super) fn request_state(
        &self,
        settings: Settings,
        appended_path: Option<&Path>,
        inputs: &[Input<'_>],
    ) -> Option<StateRequest> {
        let hidden_path = appended_path.filter(|_| self.follow && !inputs.iter().any(Input::is_pipe)).map(|path| {
            path.with_file_name(format!(".{}.sitefold", path.file_name().unwrap_or_default().to_string_lossy()))
        });
        Some(StateRequest {
            path: self.state_path.clone().or(hidden_path)?,
            belongs_to_output: self.state_path.is_none(),
            settings,
            appended_path: appended_path.map(Path::to_owned),
        })
    }
}

pub(super) struct StateFile {
    request: StateRequest,
    pub(super) lock: StateLock,
}

impl StateFile {
    pub(super) fn lock(request: StateRequest) -> Result<Self, Error> {
        if request.path.exists() && !request.path.is_file() {
            return Err(Error::Usage(format!("the state {} is not a regular file; name one", request.path.display())));
        }
        Ok(Self { lock: StateLock::acquire(&request.path)?, request })
    }

    /// Returns `None` if there is nothing to go on from. It rolls back what a killed run appended.
    pub(super) fn load(&self, merger: StateMerger<'_>) -> Result<Option<SavedState>, Error> {
        let StateRequest { path, appended_path, .. } = &self.request;
        let name = path.display().to_string();
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file.map_err(|source| Error::Input { name: name.clone(), source })?,
        };
        if self.request.belongs_to_output && appended_path.as_ref().is_some_and(|path| !path.exists()) {
            return Ok(None);
        }
        let mut saved = merger.load_state(&name, file).map_err(|error| match error {
            Error::State { name, source } => Error::Resume { name, source },
            error => error,
        })?;
        // A first run that failed may have had the wrong settings.
        let is_in_use = saved.checkpoint.has_progress() || saved.aggregation.record_counts.kinds.total() > 0;
        let differences = list_differences(&self.request.settings, &saved.header.settings);
        if is_in_use && !differences.is_empty() {
            return Err(Error::Resume { name, source: StateError::OtherSettings(differences) });
        }
        self.roll_back_output(saved.header.output.as_ref())?;
        saved
            .header
            .output
            .take_if(|committed| !appended_path.as_ref().is_some_and(|path| committed.is_prefix_of(path)));
        Ok((is_in_use || differences.is_empty()).then_some(saved))
    }

    pub(super) fn has_appended_output(&self) -> bool {
        self.request.appended_path.is_some()
    }

    pub(super) fn roll_back_output(&self, committed: Option<&OutputPosition>) -> Result<(), Error> {
        committed
            .map_or(Ok(()), |committed| self.lock.roll_back_output(committed, self.request.appended_path.as_deref()))
    }

    /// Returns the new state, ready to be committed.
    pub(super) fn write(
        &self,
        sinks: SinkState,
        checkpoint: &Checkpoint,
        input_files: &[Metadata],
        pool: &LazyThreadPool,
    ) -> Result<PendingOutputs, Error> {
        let SinkState { aggregation, output, closed_before } = sinks;
        let is_total = aggregation.is_some() && closed_before.is_none();
        let header = ResumeHeader { settings: self.request.settings.clone(), is_total, output, closed_before };
        let limit = PermissionLimit(input_files);
        let output = OutputWriter::open(Output::path(&self.request.path), limit, WriteMode::ReplaceDurably, pool)?;
        let mut pending = PendingOutputs::default();
        pending
            .add(output, |output| Aggregation::save_state(aggregation.as_ref(), header, checkpoint, pool, output))?;
        Ok(pending)
    }
}

fn list_differences(settings: &Settings, saved_settings: &Settings) -> Vec<String> {
    let describe = |name: &String| {
        let [value, saved_value] =
            [settings, saved_settings].map(|all| all.get(name).map_or("not set", String::as_str));
        (value != saved_value).then(|| format!("{name} is {value} in this run and {saved_value} in the state"))
    };
    settings.keys().chain(saved_settings.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(describe).collect()
}
