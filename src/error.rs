//! Why a job, or one of its inputs, failed.

use std::{io, path::PathBuf};

use crate::{format::FormatError, record::RecordKind};

/// A failure of the whole job. No output file was created or changed, unless the job followed its inputs.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The settings are wrong, or do not suit the inputs.
    #[error("{0}")]
    Usage(String),
    /// An output could not be written.
    #[error("cannot write {name}: {source}")]
    Output {
        /// The file's path, or a description.
        name: String,
        /// The cause.
        source: io::Error,
    },
    /// A saved rollup or the stored list could not be read.
    #[error("cannot read {name}: {source}")]
    Input {
        /// The file's path, or a description.
        name: String,
        /// The cause.
        source: io::Error,
    },
    /// A saved rollup cannot be merged.
    #[error("cannot merge {name}: {source}")]
    State {
        /// The file's path, or a description.
        name: String,
        /// The cause.
        source: StateError,
    },
    /// A job cannot go on from its [state](crate::Job::state_path). Nothing was changed.
    #[error("cannot resume from {name}: {source}")]
    Resume {
        /// The file's path.
        name: String,
        /// The cause.
        source: StateError,
    },
    /// A rollup passed this limit, [`Job::max_groups`](crate::Job::max_groups).
    #[error(
        "the count of groups or of group-host pairs exceeds --max-groups={0}; use coarser keys or a filter, or raise it"
    )]
    TooManyGroups(usize),
    /// Groups past [`Job::memory_limit`](crate::Job::memory_limit) could not be kept in a temporary file.
    #[error("cannot spill to a temporary file in {}: {source}; free space there, set TMPDIR, or raise --memory-limit", directory.display())]
    Spill {
        /// The temporary directory.
        directory: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// [`Progress::cancel`](crate::Progress::cancel) was called.
    #[error("interrupted")]
    Cancelled,
}

impl Error {
    pub(crate) fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string())
    }

    /// Whether the settings or the choice of inputs is at fault.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::State { source, .. } | Self::Resume { source, .. } => {
                !matches!(source, StateError::Newer(_) | StateError::Damaged)
            }
            _ => matches!(self, Self::Usage(_)),
        }
    }
}

/// A failure to write an output, or to compute what it holds.
#[derive(Debug, thiserror::Error)]
pub(crate) enum WriteError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Job(#[from] Error),
}

/// A failure of one input. The other inputs are still processed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// It could not be opened, or read to its end.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Its format or its host field is not known.
    #[error(transparent)]
    Format(#[from] FormatError),
    /// It already has a field that was to be added.
    #[error("{} a field {name:?}; give the new fields a --prefix, or --replace the old ones",
        line.map_or("its records already have".to_owned(), |line| format!("line {line} already has")))]
    Clash {
        /// The first such line, if detection did not see it.
        line: Option<u64>,
        /// The field's name.
        name: String,
    },
    /// It is a table that cannot go under an earlier input's header.
    #[error("its columns differ from those of {first}; combine them with --to csv, --to tsv or --to jsonl")]
    OtherColumns {
        /// The earlier input's name.
        first: String,
    },
    /// It is CSV or TSV, and has a second header with other columns.
    #[error(
        "line {line} is a header with different columns, so the rows below it are misread; split the input before \
         that line, and pass the parts as separate files"
    )]
    HeaderChanged {
        /// The first such line.
        line: u64,
    },
    /// It has a date that may have its day or its month first.
    #[error("line {line}: {}", FormatError::DateOrder)]
    AmbiguousDate {
        /// The first such line.
        line: u64,
    },
    /// It has a record that a strict job does not accept.
    #[error("line {line} is {}, which --strict does not allow; correct the line, or drop --strict", kind.name())]
    Strict {
        /// The first such line.
        line: u64,
        /// Malformed or oversized.
        kind: RecordKind,
    },
}

impl InputError {
    /// Whether other settings would read this input.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Format(error) => !matches!(
                error,
                FormatError::Unrecognised { .. } | FormatError::Binary { .. } | FormatError::NotJsonLines
            ),
            Self::Clash { .. } | Self::OtherColumns { .. } | Self::AmbiguousDate { .. } => true,
            _ => false,
        }
    }
}

/// Why a saved rollup cannot be merged or resumed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StateError {
    /// It is some other file.
    #[error("it is not a saved rollup; `sitefold count --save FILE` writes one")]
    Foreign,
    /// It has this later version of the format.
    #[error("it has format version {0}, which needs a newer sitefold")]
    Newer(u32),
    /// It was changed or cut short after it was saved.
    #[error("it is damaged or cut short; restore it from a backup, or count its logs again")]
    Damaged,
    /// It was made with other settings than an earlier one.
    #[error("incompatible rollups: {}", differences.join("; "))]
    Differs {
        /// The earlier one's name.
        first: String,
        /// Each setting that differs, with both values.
        differences: Vec<String>,
    },
    /// It holds records that the one with this name also holds.
    #[error(
        "it holds records that {0} also holds, which would count twice; leave one of them out, or pass --allow-overlap"
    )]
    Repeats(String),
    /// Some of its inputs are, by their content, longer or shorter versions of an earlier rollup's.
    #[error(
        "it holds records of {inputs} that {first} also holds, which would count twice; leave one rollup out, or pass --allow-overlap"
    )]
    Overlaps {
        /// The earlier rollup's name.
        first: String,
        /// The first few of those inputs.
        inputs: String,
    },
    /// It is the state of a job that keeps no running total.
    #[error("it is the state of a run that appends to an output, and holds no total; merge the states of plain counts")]
    NoTotal,
    /// It is a saved rollup that does not say how far its logs were read.
    #[error("it is a saved rollup without a checkpoint; name a new file, and combine the two with `sitefold merge`")]
    NoCheckpoint,
    /// The job differs from the one that made the state, in each of these settings.
    #[error("{}; use the same options, or name a new --state", .0.join("; "))]
    OtherSettings(Vec<String>),
}
