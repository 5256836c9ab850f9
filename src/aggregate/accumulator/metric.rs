//! The metrics and their names.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// Every metric but the percentiles.
const METRIC_NAMES: [(Metric, &str); 10] = [
    (Metric::Records, "records"),
    (Metric::Bytes, "bytes"),
    (Metric::Status(2), "2xx"),
    (Metric::Status(3), "3xx"),
    (Metric::Status(4), "4xx"),
    (Metric::Status(5), "5xx"),
    (Metric::Hosts, "hosts"),
    (Metric::Clients, "clients"),
    (Metric::FirstSeen, "first_seen"),
    (Metric::LastSeen, "last_seen"),
];

/// Something to measure for each group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Metric {
    /// The number of records.
    Records,
    /// The sum of their bytes.
    Bytes,
    /// The records whose status starts with this digit, from 2 to 5.
    Status(u8),
    /// A percentile of duration in milliseconds, within 1%.
    Duration(Percentile),
    /// Distinct hosts, exactly.
    Hosts,
    /// Distinct clients: exact up to 2,048, and then an estimate with a standard error of 0.8%.
    Clients,
    /// The earliest time.
    FirstSeen,
    /// The latest time.
    LastSeen,
}

/// What a column's cells hold.
// An accumulator's value is a count, a duration in nanoseconds, or a time that `decode_time` reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ColumnKind {
    /// [`Cell::Text`](crate::Cell::Text)
    Text,
    /// [`Cell::Count`](crate::Cell::Count)
    Count,
    /// [`Cell::Count`](crate::Cell::Count), of bytes.
    Bytes,
    /// [`Cell::Millis`](crate::Cell::Millis)
    Millis,
    /// [`Cell::Time`](crate::Cell::Time)
    Time,
}

/// A percentile, to a thousandth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Percentile(u32);

impl Percentile {
    /// Takes `p95` or `p99.9`.
    fn parse(name: &str) -> Option<Self> {
        let thousandths = name.strip_prefix('p')?.parse::<f64>().ok()? * 1000.0;
        let is_valid = (0.0..=100_000.0).contains(&thousandths) && (thousandths - thousandths.round()).abs() < 1e-6;
        is_valid.then(|| Self(thousandths.round() as u32))
    }

    pub(crate) fn to_quantile(self) -> f64 {
        f64::from(self.0) / 100_000.0
    }

    /// The position, from 1, of the value that is this percentile of `count` sorted ones.
    pub(super) fn get_rank(self, count: u64) -> u64 {
        ((u128::from(count) * u128::from(self.0)).div_ceil(100_000) as u64).max(1)
    }
}

/// A name that is not a [`Metric`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "there is no metric {0:?}; the metrics are {names}, and percentiles of duration such as p95 or p99.9",
    names = METRIC_NAMES.map(|(_, name)| name).join(", ")
)]
pub struct UnknownMetric(String);

impl FromStr for Metric {
    type Err = UnknownMetric;

    fn from_str(text: &str) -> Result<Self, UnknownMetric> {
        let name = text.trim().to_ascii_lowercase();
        let named = METRIC_NAMES.into_iter().find(|(_, known)| *known == name).map(|(metric, _)| metric);
        named.or_else(|| Percentile::parse(&name).map(Self::Duration)).ok_or_else(|| UnknownMetric(text.to_owned()))
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // A caller can build any class, which `Spec::validate` then refuses by this name.
            Self::Status(class) => write!(out, "{class}xx"),
            Self::Duration(Percentile(thousandths)) => write!(out, "p{}", f64::from(*thousandths) / 1000.0),
            _ => out.write_str(METRIC_NAMES.into_iter().find(|(metric, _)| metric == self).ok_or(fmt::Error)?.1),
        }
    }
}

impl TryFrom<String> for Metric {
    type Error = UnknownMetric;

    fn try_from(name: String) -> Result<Self, UnknownMetric> {
        name.parse()
    }
}

impl From<Metric> for String {
    fn from(metric: Metric) -> Self {
        metric.to_string()
    }
}
