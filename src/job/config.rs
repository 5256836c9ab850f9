//! Validates and parses a job's settings before any input is read.

use std::sync::Arc;

use jiff::tz::TimeZone;

use super::{DEFAULT_CACHE_ENTRIES, Job, MAX_THREADS};
use crate::{
    aggregate::{ChunkStore, MemoryBudget, get_default_memory_limit, period::Zone},
    error::Error,
    format::{Assignment, FormatChoice},
    host::lru::MAX_CACHE_ENTRIES,
    plan::{JobConfig, MAX_FIELDS},
};

/// With the largest block, positions in a block still fit in 31 bits.
const MAX_MAX_LINE: usize = 1 << 30;
const MAX_BLOCK_SIZE: usize = 64 << 20;
const MIN_MEMORY_LIMIT: usize = 64 << 10;

/// How a date such as `05/02/2026` is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// As 5 February.
    DayFirst,
    /// As 2 May.
    MonthFirst,
}

impl Job<'_> {
    pub(super) fn validate_limits(&self) -> Result<(), Error> {
        let limits = [
            ("--threads", self.threads, 1..=MAX_THREADS),
            ("--cache", self.cache_entries, 0..=MAX_CACHE_ENTRIES),
            ("--max-line", self.max_line, 1..=MAX_MAX_LINE),
            ("--max-groups", self.max_groups, 1..=usize::MAX),
            ("--memory-limit", self.memory_limit.unwrap_or(usize::MAX), MIN_MEMORY_LIMIT..=usize::MAX),
            ("--year", self.year.map_or(2000, |year| year.max(0) as usize), 1970..=2200),
            ("block_size", self.block_size, 1..=MAX_BLOCK_SIZE),
            ("the number of --field options", self.fields.len(), 0..=MAX_FIELDS),
        ];
        match limits.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((name, value, range)) => Err(Error::Usage(match range.into_inner() {
                (min, usize::MAX) => format!("{name} must be at least {min}, not {value}"),
                (min, max) => format!("{name} must be from {min} to {max}, not {value}"),
            })),
            None => Ok(()),
        }
    }

    pub(super) fn validate_config(&self) -> Result<JobConfig<'_>, Error> {
        self.validate_limits()?;
        let format_choice = match (&self.format, &self.log_format) {
            (Some(_), Some(_)) => return Err(Error::usage("pass --format or --log-format, not both")),
            (Some(name), None) => Some(FormatChoice::from_name(name)),
            (None, config) => config.as_deref().map(FormatChoice::from_config),
        };
        let assignments: Result<_, _> = self.roles.iter().map(|text| Assignment::parse(text)).collect();
        let parse_zone = |option: &str, name: &String| {
            Zone::try_from(name.clone()).map_err(|message| Error::Usage(format!("{option}: {message}")))
        };
        let zone = self.time_zone.as_ref().map_or(Ok(Zone::utc()), |name| parse_zone("--tz", name))?;
        let log_zone = match &self.log_time_zone {
            Some(name) => parse_zone("--log-tz", name)?.rules,
            // A relative time compares the log with this machine's clock. Other runs do not depend on the machine.
            None if self.time_zone.is_none() && self.filter.has_relative_time() => {
                TimeZone::try_system().unwrap_or(TimeZone::UTC)
            }
            None => zone.rules.clone(),
        };
        Ok(JobConfig {
            list: self.list,
            resolver: self.create_resolver(),
            predicate: self.build_predicate(&zone)?,
            format_choice: format_choice.transpose().map_err(Error::usage)?,
            fields: &self.fields,
            assignments: assignments.map_err(Error::usage)?,
            prefers_site_field: self.prefers_site_field,
            zone,
            log_zone,
            year: self.year,
            is_day_first: self.is_day_first(),
            is_resumable: self.is_resumable(),
            is_part: self.is_part,
            strict: self.strict,
            max_line: self.max_line,
            max_groups: self.max_groups,
            threads: self.threads,
            cache_entries: self.cache_entries,
            cache_budget: None,
            store: None,
            block_size: self.block_size,
        })
    }

    /// For a job that aggregates: fits its threads and default caches to the memory limit, and returns its store.
    pub(super) fn apply_memory_limit(&self, config: &mut JobConfig<'_>) -> Arc<ChunkStore> {
        let store = self.create_chunk_store();
        config.threads = store.budget.thread_count();
        config.cache_budget = (self.cache_entries == DEFAULT_CACHE_ENTRIES).then_some(store.budget);
        config.store.insert(store).clone()
    }

    pub(super) fn create_chunk_store(&self) -> Arc<ChunkStore> {
        let budget = MemoryBudget::new(self.memory_limit.unwrap_or_else(get_default_memory_limit), self.threads);
        ChunkStore::new(budget, tempfile::env::temp_dir(), self.progress.clone())
    }

    pub(super) fn is_day_first(&self) -> Option<bool> {
        self.date_order.map(|order| order == DateOrder::DayFirst)
    }
}
