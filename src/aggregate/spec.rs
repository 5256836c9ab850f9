//! A rollup's keys and metrics, and the columns that follow from them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    accumulator::{ColumnKind, Metric},
    key_encoding::{KeyComponent, split_bucket},
    period::{Every, Zone},
};
use crate::{bytes::Padded, host::Field, record::Role};

const MAX_KEYS: usize = 32;
/// The column of time buckets.
const TIME: &str = "time";

/// Something to group records by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
#[non_exhaustive]
pub enum Key {
    /// The site, which brings its `host_kind` column.
    Site,
    /// Another part of the host's resolution.
    Resolved(Field),
    /// The referrer's site.
    RefererSite,
    /// `first` if the host and the referrer have the same site, and `third` if they have different ones.
    Party,
    /// A role, or a field of the log. A leading dot rules out any other meaning of the name.
    Logged(String),
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        match name.trim() {
            "site" => Self::Site,
            "referer_site" | "referrer_site" => Self::RefererSite,
            "party" => Self::Party,
            name => name.parse().map_or_else(|_| Self::Logged(name.to_owned()), Self::Resolved),
        }
    }
}

impl From<String> for Key {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.name().to_owned()
    }
}

impl Key {
    fn name(&self) -> &str {
        match self {
            Self::Site => "site",
            Self::Resolved(field) => field.name(),
            Self::RefererSite => "referer_site",
            Self::Party => "party",
            Self::Logged(name) => name,
        }
    }

    pub(crate) fn column_name(&self) -> &str {
        self.name().strip_prefix('.').unwrap_or(self.name())
    }

    /// Whether its values are host names, or parts of one.
    pub(crate) fn is_name(&self) -> bool {
        !matches!(self, Self::Logged(_) | Self::Party)
    }
}

/// A column of a rollup.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Column {
    /// Its heading.
    pub name: String,
    /// What its cells hold, where they are not null.
    pub kind: ColumnKind,
    /// Whether records are grouped by it.
    pub is_key: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Spec {
    pub(crate) keys: Vec<Key>,
    pub(crate) metrics: Vec<Metric>,
    pub(crate) every: Option<Every>,
    pub(crate) zone: Zone,
}

impl Spec {
    /// Returns a usage message if the keys or metrics are invalid.
    pub(crate) fn validate(&self) -> Result<(), String> {
        if self.keys.len() > MAX_KEYS {
            return Err(format!("--by takes at most {MAX_KEYS} keys, not {}", self.keys.len()));
        }
        if self.metrics.is_empty() {
            return Err("--metrics is empty; name a metric such as records".to_owned());
        }
        if let Some(unknown) = self.metrics.iter().find_map(|metric| metric.to_string().parse::<Metric>().err()) {
            return Err(unknown.to_string());
        }
        let columns = self.columns();
        match columns.iter().enumerate().find(|(at, column)| columns[..*at].iter().any(|it| it.name == column.name)) {
            Some((_, column)) => {
                Err(format!("two columns would be named {:?}; remove one from --by or --metrics", column.name))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn columns(&self) -> Vec<Column> {
        let key = |name: &str, kind| Column { name: name.to_owned(), kind, is_key: true };
        let mut columns: Vec<Column> = self.every.iter().map(|_| key(TIME, ColumnKind::Time)).collect();
        for each in &self.keys {
            columns.push(key(each.column_name(), ColumnKind::Text));
            columns.extend((*each == Key::Site).then(|| key(Field::HostKind.name(), ColumnKind::Text)));
        }
        let metric = |metric: &Metric| Column { name: metric.to_string(), kind: metric.column_kind(), is_key: false };
        columns.extend(self.metrics.iter().map(metric));
        columns
    }

    /// Each part that is set, under its option's name and in a canonical form.
    pub(crate) fn list_settings(&self) -> Vec<(String, String)> {
        let metrics = self.metrics.iter().collect::<BTreeSet<&Metric>>().into_iter().map(Metric::to_string);
        let settings = [
            ("--by", Some(self.keys.iter().cloned().map(Key::into).collect::<Vec<String>>().join(","))),
            ("--metrics", Some(metrics.collect::<Vec<_>>().join(","))),
            ("--every", self.every.map(|every| every.to_string())),
            ("--tz", self.every.map(|_| self.zone.name.clone())),
        ];
        settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    /// Whether this is only a count by site, which has its own aggregator.
    pub(crate) fn is_site_count(&self) -> bool {
        self.keys == [Key::Site] && self.metrics == [Metric::Records] && self.every.is_none()
    }

    /// A key's components, and the start of its time bucket in seconds.
    #[inline(always)]
    pub(crate) fn split_key<'a>(&self, key: Padded<'a>) -> (Padded<'a>, Option<i64>) {
        self.every.and_then(|_| split_bucket(key)).unwrap_or((key, None))
    }

    /// The site among a key's components, if it is one of the keys.
    pub(crate) fn find_site<'a>(&self, key: Padded<'a>) -> Option<KeyComponent<'a>> {
        KeyComponent::find(key, self.keys.iter().position(|key| *key == Key::Site)?)
    }

    /// The roles that every input has to have.
    pub(crate) fn roles(&self) -> impl Iterator<Item = Role> {
        let compares_referer = self.keys.iter().any(|key| matches!(key, Key::RefererSite | Key::Party));
        (self.metrics.iter().filter_map(|metric| metric.role()))
            .chain(self.every.map(|_| Role::Time))
            .chain(compares_referer.then_some(Role::Referer))
    }
}
