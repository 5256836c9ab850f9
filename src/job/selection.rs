//! Turns a user's names and times into a predicate.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use jiff::{Span, Timestamp};

use super::{CountOptions, Job};
use crate::{
    aggregate::period::Zone,
    error::{Error, InputError},
    format::{ParsedValue, TimestampParser, YearRule},
    plan::Predicate,
    record::RecordKind,
    source::Input,
};

/// Which records count. A record has to meet every part that is set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// Hosts or URLs, each of which stands for its whole site.
    pub sites: Vec<String>,
    /// Files of more such names: one a line, or a column of any log.
    pub sites_from: Vec<PathBuf>,
    /// Names whose sites are left out.
    pub exclude_sites: Vec<String>,
    /// The kinds to keep. Empty means all.
    pub kinds: Vec<RecordKind>,
    /// The first time to keep: a date, a time stamp, or a length of time before now such as `2h`.
    pub since: Option<String>,
    /// The first time to leave out, in the same forms.
    pub until: Option<String>,
}

impl Filter {
    /// Whether `since` or `until` is a length of time before now.
    pub(super) fn has_relative_time(&self) -> bool {
        self.since.iter().chain(&self.until).any(|text| text.parse::<Span>().is_ok())
    }
}

impl Job<'_> {
    /// `zone` is that of `since` and `until`.
    pub(super) fn build_predicate(&self, zone: &Zone) -> Result<Predicate, Error> {
        let filter = &self.filter;
        let mut sites = self.resolve_sites("--site", &filter.sites)?;
        filter.sites_from.iter().try_for_each(|path| self.read_sites(path, &mut sites))?;
        let parse_time =
            |option, text: &Option<String>| text.as_deref().map(|text| self.parse_time(option, text, zone)).transpose();
        let predicate = Predicate {
            sites: (!filter.sites.is_empty() || !filter.sites_from.is_empty()).then_some(sites),
            excluded_sites: self.resolve_sites("--exclude-site", &filter.exclude_sites)?,
            kinds: filter.kinds.clone(),
            since: parse_time("--since", &filter.since)?,
            until: parse_time("--until", &filter.until)?,
        };
        if let Some((since, until)) = filter.since.as_ref().zip(filter.until.as_ref())
            && predicate.since >= predicate.until
        {
            return Err(Error::Usage(format!("--since must be before --until, but they are {since:?} and {until:?}")));
        }
        Ok(predicate)
    }

    fn resolve_sites(&self, option: &str, names: &[String]) -> Result<HashSet<String>, Error> {
        let mut resolver = self.create_resolver();
        let mut site = |name: &String| resolver.site_of(name).map(str::to_owned);
        names.iter().map(|name| site(name).map_err(|error| Error::Usage(format!("{option}: {error}")))).collect()
    }

    /// A list of names is a log like any other, so it may be saved in any way that a log may.
    fn read_sites(&self, path: &Path, sites: &mut HashSet<String>) -> Result<(), Error> {
        let job =
            Job { sections: self.sections, threads: self.threads, prefers_site_field: true, ..Job::new(self.list) };
        let (rollup, summary) = job.counts(vec![Input::path(path)], &CountOptions::default())?;
        let build_error = |cause| Error::Usage(format!("cannot read --sites-from {}: {cause}", path.display()));
        if let Some(error) = summary.inputs.iter().find_map(|input| input.error.as_ref()) {
            let advice = "put one name on each line, or give their column the heading `site`";
            return Err(build_error(if let InputError::Format(_) = error {
                advice.to_owned()
            } else {
                error.to_string()
            }));
        }
        let bad_kinds = [RecordKind::Invalid, RecordKind::Malformed, RecordKind::Oversized];
        if let Some(kind) = bad_kinds.into_iter().find(|&kind| summary.kinds[kind] > 0).map(RecordKind::name) {
            return Err(build_error(format!(
                "some entries are {kind}; `sitefold filter FILE --kind {kind}` shows them"
            )));
        }
        sites.extend(rollup.iter().filter_map(|row| row.site()).map(|(site, _)| site.to_owned()));
        sites.remove("");
        Ok(())
    }

    /// In nanoseconds since 1970.
    fn parse_time(&self, option: &str, text: &str, zone: &Zone) -> Result<i64, Error> {
        let parse_relative = || {
            let time =
                Timestamp::now().to_zoned_datetime(zone.rules.clone()).checked_sub(text.parse::<Span>().ok()?.abs());
            time.ok()?.timestamp().as_nanosecond().try_into().ok()
        };
        match TimestampParser::new(zone.rules.clone(), YearRule::NotAfterNow, self.is_day_first())
            .read(text.trim().as_bytes())
        {
            ParsedValue::Value(time) => Ok(time),
            _ => parse_relative().ok_or_else(|| {
                Error::Usage(format!(
                    "{option} takes a time such as 2026-09-01, '2026-09-01 14:30' or 2026-09-01T12:30:00Z, or a time \
                     ago such as 2h or 7d, not {text:?}"
                ))
            }),
        }
    }
}
