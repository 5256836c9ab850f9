//! Counts of records by kind. Each record has exactly one.

use std::{
    ops::{AddAssign, Index, IndexMut},
    str::FromStr,
};

use serde::{Deserialize, Serialize, Serializer};

use super::{Role, Status};
use crate::host::HostKind;

/// A [`HostKind`], or the reason that a record's host was not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the first six are those of `HostKind`")]
pub enum RecordKind {
    Domain,
    Suffix,
    Ip,
    App,
    Missing,
    Invalid,
    /// The line does not fit the format.
    Malformed,
    /// The line is longer than the limit.
    Oversized,
}

impl RecordKind {
    /// Every kind, in the order of the variants.
    pub const ALL: [Self; 8] = [
        Self::Domain,
        Self::Suffix,
        Self::Ip,
        Self::App,
        Self::Missing,
        Self::Invalid,
        Self::Malformed,
        Self::Oversized,
    ];

    #[inline(always)]
    pub(crate) fn has_host(self) -> bool {
        matches!(self, Self::Domain | Self::Suffix | Self::Ip)
    }

    /// The value of the `host_kind` column.
    pub fn name(self) -> &'static str {
        ["domain", "suffix", "ip", "app", "missing", "invalid", "malformed", "oversized"][self as usize]
    }
}

/// A name that is not a [`RecordKind`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no kind {0:?}; the kinds are {names}", names = RecordKind::ALL.map(RecordKind::name).join(", "))]
pub struct UnknownKind(String);

impl FromStr for RecordKind {
    type Err = UnknownKind;

    fn from_str(name: &str) -> Result<Self, UnknownKind> {
        let is_named = |kind: &Self| kind.name().eq_ignore_ascii_case(name.trim());
        Self::ALL.into_iter().find(is_named).ok_or_else(|| UnknownKind(name.to_owned()))
    }
}

impl From<HostKind> for RecordKind {
    #[inline]
    fn from(kind: HostKind) -> Self {
        Self::ALL[kind as usize]
    }
}

impl Status {
    /// The kind of a record whose host was not read.
    pub(crate) fn parse_error_kind(self) -> Option<RecordKind> {
        match self {
            Self::Malformed => Some(RecordKind::Malformed),
            Self::Oversized => Some(RecordKind::Oversized),
            _ => None,
        }
    }
}

/// A number of records for each [`RecordKind`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RecordTally([u64; 8]);

impl RecordTally {
    /// All records, of whatever kind.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

impl Index<RecordKind> for RecordTally {
    type Output = u64;

    fn index(&self, kind: RecordKind) -> &u64 {
        &self.0[kind as usize]
    }
}

impl IndexMut<RecordKind> for RecordTally {
    fn index_mut(&mut self, kind: RecordKind) -> &mut u64 {
        &mut self.0[kind as usize]
    }
}

impl AddAssign for RecordTally {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
    }
}

impl Serialize for RecordTally {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(RecordKind::ALL.map(|kind| (kind.name(), self[kind])))
    }
}

/// Saved rollups hold a tally as its eight numbers.
#[derive(Serialize, Deserialize)]
#[serde(remote = "RecordTally")]
struct SavedTally([u64; 8]);

/// Accounts for every line that was read.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RecordCounts {
    /// Every record, whether or not it was selected.
    #[serde(with = "SavedTally")]
    pub(crate) kinds: RecordTally,
    pub(crate) excluded: u64,
    pub(crate) other_lines: u64,
    /// Values by their [`Role`].
    pub(crate) unreadable: [u64; Role::ALL.len()],
}

impl RecordCounts {
    pub(crate) fn exclude(&mut self, records: RecordTally) {
        self.kinds += records;
        self.excluded += records.total();
    }

    /// The records that were selected.
    pub(crate) fn records(&self) -> u64 {
        self.kinds.total() - self.excluded
    }

    /// The name and the number of values, for each role that has unreadable ones.
    pub(crate) fn unreadable(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Role::ALL.map(Role::name).into_iter().zip(self.unreadable).filter(|&(_, values)| values > 0)
    }

    /// Whether two such counts can be added without overflow, as those of any real logs can.
    pub(crate) fn is_valid(&self) -> bool {
        let mut numbers = self.kinds.0.iter().chain(&self.unreadable).chain([&self.other_lines]);
        numbers.all(|&number| number < 1 << 58) && self.excluded <= self.kinds.total()
    }
}

impl AddAssign for RecordCounts {
    fn add_assign(&mut self, other: Self) {
        self.kinds += other.kinds;
        self.excluded += other.excluded;
        self.other_lines += other.other_lines;
        self.unreadable.iter_mut().zip(other.unreadable).for_each(|(sum, count)| *sum += count);
    }
}
