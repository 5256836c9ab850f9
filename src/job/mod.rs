//! The public options. Each command assembles sources and sinks, runs them, and returns a summary.

mod compare;
mod config;
mod count;
mod detect;
mod enrich;
mod files;
mod merge;
mod resume;
mod run;
mod selection;
mod state;
mod summary;

use std::{num::NonZeroUsize, path::PathBuf, sync::Arc};

pub use compare::Move;
pub use config::DateOrder;
pub use count::{CountOptions, Emit};
pub use detect::{Detection, FieldSample, RoleSample};
pub use enrich::EnrichOptions;
pub use merge::MergeOptions;
pub use selection::Filter;
pub use summary::{BadLine, InputSummary, Stats, Summary};

use crate::{
    bytes::VectorWidth,
    host::Resolver,
    list::{Sections, SuffixList},
    runtime::Progress,
};

const MAX_THREADS: usize = 1024;
const DEFAULT_CACHE_ENTRIES: usize = 200_000;

/// How logs are read. Change the fields, then call a method such as [`Self::enrich`] or [`Self::count`].
///
/// ```
/// use sitefold::{EnrichOptions, Input, Job, Output, SuffixList};
///
/// let log = r#"{"host":"shop.example.co.uk"}"#;
/// let mut options = EnrichOptions::default();
/// options.add = vec!["site".parse()?];
///
/// let mut enriched = Vec::new();
/// let job = Job::new(SuffixList::bundled());
/// let summary = job.enrich(vec![Input::reader(log.as_bytes())], Output::Writer(&mut enriched), &options)?;
///
/// assert!(summary.is_complete());
/// assert_eq!(enriched, b"{\"host\":\"shop.example.co.uk\",\"site\":\"example.co.uk\"}\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job<'list> {
    /// The list to resolve against.
    pub list: &'list SuffixList,
    /// Which of its sections apply.
    pub sections: Sections,
    /// The name of the inputs' format. `None` detects each input's.
    pub format: Option<String>,
    /// Instead of a name: an nginx `log_format`, Apache `LogFormat` or Squid `logformat` string.
    pub log_format: Option<String>,
    /// Where the host is: a role, a column or a JSON path. Empty means the format's default.
    pub fields: Vec<String>,
    /// Fields for roles that the format does not know, each as `ROLE=FIELD` or `duration=FIELD:UNIT`.
    pub roles: Vec<String>,
    /// Which records count.
    pub filter: Filter,
    /// The zone of time buckets, of times in the output and of the filter's times. `None` means UTC.
    pub time_zone: Option<String>,
    /// The zone of time stamps that have none. `None` means `time_zone`, or the system's zone if that is also `None`
    /// and the filter has a relative time.
    pub log_time_zone: Option<String>,
    /// The year in which each input starts, if its time stamps have none. `None` means the latest that the file's age
    /// allows.
    pub year: Option<i16>,
    /// How to read `05/02/2026`. `None` takes the order that an input's first lines show.
    pub date_order: Option<DateOrder>,
    /// Whether to go on reading files as they grow, until [`Progress::finish`].
    pub follow: bool,
    /// A file in which a count, an enrichment or a filter keeps how far it has read, so that each run reads only what
    /// is new. A count gives the running total, and records are appended to their output.
    pub state_path: Option<PathBuf>,
    /// Whether other jobs read the rest of the logs. A field that no record has is then no error, and the summary lists it.
    pub is_part: bool,
    /// The most groups in a rollup, and the most group-host pairs. By default there is no limit.
    pub max_groups: usize,
    /// The bytes that a count or a merge may use before it spills to a temporary file. `None` means half of what the
    /// machine or the cgroup allows. Rows that are returned in a [`Rollup`](crate::Rollup) are in memory in any case.
    pub memory_limit: Option<usize>,
    /// Patterns that narrow the files of a directory.
    pub globs: Vec<String>,
    /// A file for the summary as JSON, which is committed with the job's other outputs.
    pub summary_path: Option<PathBuf>,
    /// Files that the caller will write. Like the job's own outputs, they cannot be inputs.
    pub reserved_paths: Vec<PathBuf>,
    /// Files that the caller has read, such as a list. Like the inputs, they cannot be outputs.
    pub protected_paths: Vec<PathBuf>,
    /// Whether a malformed or oversized record fails its input, and all of a record is judged.
    pub strict: bool,
    /// The most bytes in a line that is parsed.
    pub max_line: usize,
    /// Worker threads.
    pub threads: usize,
    /// Entries in each worker's cache; 0 turns it off. At the default, a count gives workers beyond the second fewer.
    pub cache_entries: usize,
    /// Bytes that a worker takes at a time.
    pub block_size: usize,
    /// The widest vector instructions to use.
    pub vector_width: VectorWidth,
    /// For watching or cancelling a run from another thread.
    pub progress: Arc<Progress>,
    /// Whether a `site` or `domain` field is preferred to the host role, as in a `--sites-from` file.
    pub(crate) prefers_site_field: bool,
}

impl<'list> Job<'list> {
    /// The default settings: detected formats, both sections, and a thread for each core.
    pub fn new(list: &'list SuffixList) -> Self {
        Self {
            list,
            sections: Sections::All,
            format: None,
            log_format: None,
            fields: Vec::new(),
            roles: Vec::new(),
            filter: Filter::default(),
            time_zone: None,
            log_time_zone: None,
            year: None,
            date_order: None,
            follow: false,
            state_path: None,
            is_part: false,
            max_groups: usize::MAX,
            memory_limit: None,
            globs: Vec::new(),
            summary_path: None,
            reserved_paths: Vec::new(),
            protected_paths: Vec::new(),
            strict: false,
            max_line: 16 << 20,
            threads: std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MAX_THREADS),
            cache_entries: DEFAULT_CACHE_ENTRIES,
            block_size: 256 << 10,
            vector_width: VectorWidth::Widest,
            progress: Arc::default(),
            prefers_site_field: false,
        }
    }

    fn create_resolver(&self) -> Resolver<'list> {
        Resolver::new(self.list).sections(self.sections).vector_width(self.vector_width)
    }
}
