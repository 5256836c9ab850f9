//! Resolves hosts against the Public Suffix List, and enriches and counts logs by site.
//!
//! A [`Resolver`] answers for single values and batches:
//!
//! ```
//! use sitefold::{HostKind, Resolver, SuffixList};
//!
//! let mut resolver = Resolver::new(SuffixList::bundled());
//! assert_eq!(resolver.resolve("shop.example.github.io").site(), Some("example.github.io"));
//! assert_eq!(resolver.resolve("gov.uk").host_kind(), HostKind::Suffix);
//! ```
//!
//! A `Job` runs the command's pipeline over files, readers and writers.
//!
//! | Cargo feature   | Gives                                            |
//! |-----------------|--------------------------------------------------|
//! | none            | Lookups, with no threads, files or network       |
//! | `pipeline`      | `Job`: log formats, compression and threads      |
//! | `cli` (default) | The `sitefold` command                           |

mod bytes;
mod host;
mod inspect;
mod list;
mod text;

pub use bytes::VectorWidth;
pub use host::{Field, HostKind, Resolution, Resolver, UnknownField};
pub use inspect::{CookieVerdict, Explanation, NotAHost};
pub use list::{ListError, Problem, Rule, RuleType, Section, Sections, SuffixList};

#[cfg(feature = "pipeline")]
mod aggregate;
#[cfg(feature = "pipeline")]
mod encode;
#[cfg(feature = "pipeline")]
mod error;
#[cfg(feature = "pipeline")]
mod exec;
#[cfg(feature = "pipeline")]
mod format;
#[cfg(feature = "pipeline")]
mod job;
#[cfg(feature = "pipeline")]
mod plan;
#[cfg(feature = "pipeline")]
mod record;
#[cfg(feature = "pipeline")]
mod rollup;
#[cfg(feature = "pipeline")]
mod runtime;
#[cfg(feature = "pipeline")]
mod sink;
#[cfg(feature = "pipeline")]
mod source;
#[cfg(feature = "pipeline")]
mod store;

#[cfg(feature = "pipeline")]
pub use {
    aggregate::{
        Column, Key,
        accumulator::{ColumnKind, Metric, Percentile, UnknownMetric},
        period::{Every, InvalidEvery},
    },
    encode::{Addition, OutputFormat, UnknownOutputFormat},
    error::{Error, InputError, StateError},
    format::{FormatError, FormatInfo, formats},
    job::{
        BadLine, CountOptions, DateOrder, Detection, Emit, EnrichOptions, FieldSample, Filter, InputSummary, Job,
        MergeOptions, Move, RoleSample, Stats, Summary,
    },
    record::{RecordKind, RecordTally, UnknownKind},
    rollup::{Cell, Rollup, Row},
    runtime::Progress,
    sink::{Output, RowOptions},
    source::{FolderFilter, Input},
    store::{ListText, read_text},
};

#[cfg(feature = "cli")]
pub mod cli;
