//! A job's settings, validated and parsed.

use std::{sync::Arc, time::SystemTime};

use jiff::{Timestamp, tz::TimeZone};

use super::Predicate;
use crate::{
    aggregate::{ChunkStore, MemoryBudget, period::Zone},
    format::{Assignment, FormatChoice, TimestampParser, YearRule},
    host::Resolver,
    list::SuffixList,
    record::Role,
};

/// The most host fields. Each has a bit among the required fields.
pub(crate) const MAX_FIELDS: usize = 64;

/// Fields without a comment are those of [`Job`](crate::Job).
pub(crate) struct JobConfig<'a> {
    pub(crate) list: &'a SuffixList,
    /// It has the job's sections and vector width. Each user clones it.
    pub(crate) resolver: Resolver<'a>,
    /// `None` detects each input's format.
    pub(crate) format_choice: Option<FormatChoice>,
    pub(crate) fields: &'a [String],
    pub(crate) assignments: Vec<Assignment>,
    pub(crate) prefers_site_field: bool,
    pub(crate) predicate: Predicate,
    /// Of time buckets and of times in the output.
    pub(crate) zone: Zone,
    /// Of timestamps that have none.
    pub(crate) log_zone: TimeZone,
    pub(crate) year: Option<i16>,
    pub(crate) is_day_first: Option<bool>,
    /// Whether inputs are read as segments, which never wait for a writer.
    pub(crate) is_resumable: bool,
    pub(crate) is_part: bool,
    pub(crate) strict: bool,
    pub(crate) max_line: usize,
    pub(crate) max_groups: usize,
    pub(crate) threads: usize,
    pub(crate) cache_entries: usize,
    /// Lowers `cache_entries` for each worker, in a count that leaves that at its default.
    pub(crate) cache_budget: Option<MemoryBudget>,
    /// Of a job that aggregates.
    pub(crate) store: Option<Arc<ChunkStore>>,
    pub(crate) block_size: usize,
}

impl JobConfig<'_> {
    /// The field that the user has assigned this role to.
    pub(super) fn get_assigned_field(&self, role: Role) -> Option<&String> {
        self.assignments.iter().rfind(|assignment| assignment.role == role).map(|assignment| &assignment.field)
    }

    /// `modification_time` is that of an input that has stopped growing.
    pub(crate) fn build_timestamp_parser(&self, modification_time: Option<SystemTime>) -> TimestampParser {
        let modified = modification_time.and_then(|time| Timestamp::try_from(time).ok());
        let year_rule = self.year.map(YearRule::StartsIn).or(modified.map(YearRule::from_modification_time));
        TimestampParser::new(self.log_zone.clone(), year_rule.unwrap_or(YearRule::NotAfterNow), self.is_day_first)
    }
}
