//! Which records a job selects.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
};

use crate::{
    aggregate::period::{Zone, format_timestamp},
    bytes::stable_hash,
    record::{NO_VALUE, RecordKind},
};

/// A saved rollup names up to this many sites, and has a hash of a longer list.
const MAX_NAMED_SITES: usize = 10;

/// A record has to meet every part that is set.
#[derive(Debug, Default)]
pub(crate) struct Predicate {
    pub(crate) sites: Option<HashSet<String>>,
    pub(crate) excluded_sites: HashSet<String>,
    /// Empty means any.
    pub(crate) kinds: Vec<RecordKind>,
    /// The first time to keep, in nanoseconds since 1970.
    pub(crate) since: Option<i64>,
    /// The first time to drop.
    pub(crate) until: Option<i64>,
}

impl Predicate {
    pub(crate) fn matches_all(&self) -> bool {
        self.sites.is_none()
            && self.excluded_sites.is_empty()
            && self.kinds.is_empty()
            && self.get_time_range().is_none()
    }

    /// It never contains [`NO_VALUE`].
    #[inline(always)]
    pub(super) fn get_time_range(&self) -> Option<Range<i64>> {
        self.since.or(self.until).map(|_| self.since.unwrap_or(NO_VALUE + 1)..self.until.unwrap_or(i64::MAX))
    }

    #[inline(always)]
    pub(crate) fn matches(&self, site: Option<&str>, kind: RecordKind, time: Option<&i64>) -> bool {
        self.get_time_range().is_none_or(|range| time.is_some_and(|time| range.contains(time)))
            && (self.kinds.is_empty() || self.kinds.contains(&kind))
            && self.sites.as_ref().is_none_or(|sites| site.is_some_and(|site| contains_site(sites, site)))
            && !site.is_some_and(|site| contains_site(&self.excluded_sites, site))
    }

    /// For a malformed or oversized record.
    pub(crate) fn matches_unparsed(&self, kind: RecordKind) -> bool {
        self.matches(None, kind, None)
    }

    /// Each part that is set, as its option's name and a canonical value. Saved rollups hold these.
    pub(crate) fn describe(&self) -> impl Iterator<Item = (String, String)> {
        let kinds: BTreeSet<_> = self.kinds.iter().collect();
        let kind_names: Vec<&str> = kinds.into_iter().map(|kind| kind.name()).collect();
        let format_time = |time| format_timestamp(time, &Zone::utc());
        let options = [
            ("--site", self.sites.as_ref().map(describe_sites)),
            ("--exclude-site", (!self.excluded_sites.is_empty()).then(|| describe_sites(&self.excluded_sites))),
            ("--kind", (!kind_names.is_empty()).then(|| kind_names.join(","))),
            ("--since", self.since.map(format_time)),
            ("--until", self.until.map(format_time)),
        ];
        options.into_iter().filter_map(|(option, value)| Some((option.to_owned(), value?)))
    }
}

/// Comparing with a few names is faster than hashing one.
#[inline(always)]
fn contains_site(sites: &HashSet<String>, site: &str) -> bool {
    if sites.len() <= 4 { sites.iter().any(|other| other == site) } else { sites.contains(site) }
}

fn describe_sites(sites: &HashSet<String>) -> String {
    let mut sorted: Vec<&str> = sites.iter().map(String::as_str).collect();
    sorted.sort_unstable();
    match sorted.len() {
        1..=MAX_NAMED_SITES => sorted.join(","),
        count => format!("{count} sites (hash {:016x})", stable_hash(sorted.join(",").as_bytes())),
    }
}
