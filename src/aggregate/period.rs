//! Time buckets, which follow the wall clock of a zone.

use std::{fmt, str::FromStr};

use jiff::{
    Timestamp,
    civil::Date,
    fmt::temporal::{DateTimeParser, DateTimePrinter},
    tz::{AmbiguousOffset, Offset, TimeZone},
};
use serde::{Deserialize, Serialize};

pub(crate) const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400;
const WEEK: i64 = 7 * DAY;
/// 5 January 1970.
const FIRST_MONDAY: i64 = 4 * DAY;

/// A time zone, with its canonical name.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Zone {
    pub(crate) name: String,
    pub(crate) rules: TimeZone,
}

impl Zone {
    pub(crate) fn utc() -> Self {
        Self { name: "UTC".to_owned(), rules: TimeZone::UTC }
    }
}

impl TryFrom<String> for Zone {
    type Error = String;

    /// Takes an IANA name, an offset or `local`.
    fn try_from(name: String) -> Result<Self, String> {
        let rules = match name.to_ascii_lowercase().as_str() {
            "utc" | "z" => Ok(TimeZone::UTC),
            "local" => TimeZone::try_system(),
            _ => DateTimeParser::new().parse_time_zone(&name),
        };
        let unknown =
            |_| format!("there is no time zone {name:?}; give one such as Europe/Paris, +02:00, UTC or local");
        let rules = rules.map_err(unknown)?;
        Ok(Self { name: DateTimePrinter::new().time_zone_to_string(&rules).map_err(unknown)?, rules })
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.name
    }
}

/// RFC 3339, from nanoseconds since 1970.
pub(crate) fn format_timestamp(nanos: i64, zone: &Zone) -> String {
    let time = Timestamp::from_nanosecond(nanos.into()).unwrap_or_default();
    if zone.name == "UTC" { time.to_string() } else { time.display_with_offset(zone.rules.to_offset(time)).to_string() }
}

/// The length of a time bucket, such as `5m`, `1h`, `1d`, `1w`, `1mo` or `1y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Every {
    count: i64,
    /// Otherwise it counts seconds on the wall clock.
    counts_months: bool,
}

/// Text that is not an [`Every`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a bucket length; give one such as 30s, 5m, 1h, 1d, 1w, 1mo or 1y, up to 100y")]
pub struct InvalidEvery(String);

/// Longest first. Each has its names, its length, and whether that is in months.
const UNITS: [(&str, i64, bool); 7] = [
    ("y year", 12, true),
    ("mo month", 1, true),
    ("w week", WEEK, false),
    ("d day", DAY, false),
    ("h hour hr", 3600, false),
    ("m minute min", 60, false),
    ("s second sec", 1, false),
];

impl FromStr for Every {
    type Err = InvalidEvery;

    fn from_str(text: &str) -> Result<Self, InvalidEvery> {
        let (digits, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
        let parse = || {
            // `M` is a month in some tools and a minute in others.
            let unit = (unit != "M").then(|| unit.trim().to_ascii_lowercase())?;
            let is_unit = |name: &str| unit == name || name.len() > 1 && unit.strip_suffix('s') == Some(name);
            let (_, length, counts_months) = UNITS.into_iter().find(|(names, ..)| names.split(' ').any(is_unit))?;
            let count = if digits.is_empty() { length } else { i64::from(digits.parse::<u32>().ok()?) * length };
            (1..=if counts_months { 1200 } else { 36_500 * DAY })
                .contains(&count)
                .then_some(Self { count, counts_months })
        };
        parse().ok_or_else(|| InvalidEvery(text.to_owned()))
    }
}

impl fmt::Display for Every {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fits =
            |&(_, length, in_months): &(&str, i64, bool)| in_months == self.counts_months && self.count % length == 0;
        let (names, length, _) = UNITS.into_iter().find(fits).ok_or(fmt::Error)?;
        write!(out, "{}{}", self.count / length, names.split(' ').next().unwrap_or_default())
    }
}

impl TryFrom<String> for Every {
    type Error = InvalidEvery;

    fn try_from(text: String) -> Result<Self, InvalidEvery> {
        text.parse()
    }
}

impl From<Every> for String {
    fn from(every: Every) -> Self {
        every.to_string()
    }
}

impl Every {
    /// The usual length.
    pub(crate) fn seconds(self) -> i64 {
        self.count * if self.counts_months { 2_629_746 } else { 1 }
    }

    /// Whether each of the other's buckets lies within one of these.
    pub(crate) fn is_multiple_of(self, other: Self) -> bool {
        match (self.counts_months, other.counts_months) {
            (true, false) => DAY % other.count == 0,
            (false, true) => false,
            _ => self.count % other.count == 0,
        }
    }

    /// Both are seconds since 1970 on the wall clock.
    fn floor(self, wall: i64) -> Option<i64> {
        if !self.counts_months {
            let origin = if self.count % WEEK == 0 { FIRST_MONDAY } else { 0 };
            return Some(wall - (wall - origin).rem_euclid(self.count));
        }
        let date = Offset::UTC.to_datetime(Timestamp::from_second(wall).ok()?);
        let month = i64::from(date.year()) * 12 + i64::from(date.month()) - 1;
        let first = month - month.rem_euclid(self.count);
        let start = Date::new((first / 12).try_into().ok()?, (first % 12 + 1) as i8, 1).ok()?;
        Some(Offset::UTC.to_timestamp(start.into()).ok()?.as_second())
    }
}

/// Finds the start of a time's bucket. Times are in seconds since 1970.
#[derive(Clone, Debug)]
pub(crate) struct Buckets {
    every: Every,
    zone: TimeZone,
    /// The latest time, what decided its bucket, and that bucket.
    latest: Option<(i64, (i64, Offset), i64)>,
}

impl Buckets {
    pub(crate) fn new(every: Every, zone: &Zone) -> Self {
        Self { every, zone: zone.rules.clone(), latest: None }
    }

    #[inline]
    pub(crate) fn get_start(&mut self, time: i64) -> Option<i64> {
        if let Some((_, _, start)) = self.latest.filter(|(latest, ..)| *latest == time) {
            return Some(start);
        }
        let offset = self.zone.to_offset(Timestamp::from_second(time).ok()?);
        let wall = (self.every.floor(time + i64::from(offset.seconds()))?, offset);
        let start = match self.latest {
            Some((_, latest, start)) if latest == wall => start,
            _ => self.find_start_instant(wall)?,
        };
        self.latest = Some((time, wall, start));
        Some(start)
    }

    /// When the clock showed a bucket's start, for a record at this offset.
    fn find_start_instant(&self, (wall, own): (i64, Offset)) -> Option<i64> {
        let at = |offset: Offset| wall - i64::from(offset.seconds());
        let shown = Offset::UTC.to_datetime(Timestamp::from_second(wall).ok()?);
        Some(match self.zone.to_ambiguous_timestamp(shown).offset() {
            AmbiguousOffset::Unambiguous { offset } => at(offset),
            // An hour that repeats is two buckets, but its day is one.
            AmbiguousOffset::Fold { after, .. } if after == own && self.every.seconds() < DAY => at(after),
            AmbiguousOffset::Fold { before, .. } => at(before),
            AmbiguousOffset::Gap { after, .. } => {
                self.zone.following(Timestamp::from_second(at(after)).ok()?).next()?.timestamp().as_second()
            }
        })
    }
}
