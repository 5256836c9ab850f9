//! The year of timestamps that have none. A rule is fixed for a whole input, so blocks parse in any order.

use jiff::{
    Timestamp, ToSpan,
    civil::{Date, DateTime},
    tz::Offset,
};

/// How far a record may precede its input's first ones and keep its year, as in rotated files joined newest first.
const MAX_DISORDER_DAYS: i64 = 45;

#[derive(Clone, Copy, Debug)]
pub(crate) enum YearRule {
    /// The latest year that puts the date no later than the day after it is read.
    NotAfterNow,
    /// The latest year that puts the date no later than this one.
    NotAfter(Date),
    /// The year of the input's first timestamp. [`Self::resolve`] lets later ones pass New Year.
    StartsIn(i16),
}

impl YearRule {
    /// For a file that was last written at `modified`.
    pub(crate) fn from_modification_time(modified: Timestamp) -> Self {
        Self::NotAfter(get_next_day(modified))
    }

    pub(super) fn infer_date(self, month: i8, day: i8) -> Option<Date> {
        let last_day = match self {
            Self::NotAfterNow => get_next_day(Timestamp::now()),
            Self::NotAfter(last_day) => last_day,
            Self::StartsIn(year) => Date::new(year, 12, 31).ok()?,
        };
        // Leap years are at most eight years apart.
        (0..8).filter_map(|age| Date::new(last_day.year() - age, month, day).ok()).find(|date| *date <= last_day)
    }

    /// Turns `StartsIn` into the twelve months that the input covers. `times` are its first timestamps by this rule.
    pub(super) fn resolve(self, times: impl Iterator<Item = DateTime>) -> Self {
        let Self::StartsIn(year) = self else { return self };
        let mut times: Vec<DateTime> = times.filter(|time| time.year() == year).collect();
        times.dedup();
        let Some(first_day) = times.first().map(|time| time.date()) else { return self };
        let passes_new_year = |earlier: DateTime, later: DateTime| earlier.month() - later.month() > 6;
        let is_descending = |&[left, right]: &[DateTime; 2]| {
            passes_new_year(right, left) || right < left && !passes_new_year(left, right)
        };
        if times.len() > 2 && times.array_windows().all(is_descending) {
            return Self::NotAfter(first_day.saturating_add(1.day()));
        }
        let has_rollover = times.array_windows().any(|&[left, right]| passes_new_year(left, right));
        let earliest_day = if has_rollover {
            first_day.saturating_sub(1.day())
        } else {
            let earliest_sampled_day = times.iter().map(|time| time.date()).fold(first_day, Date::min);
            earliest_sampled_day.saturating_sub(MAX_DISORDER_DAYS.days())
        };
        let last_day = earliest_day.saturating_add(1.year()).saturating_sub(1.day());
        Self::NotAfter(last_day.max(first_day.last_of_year()))
    }
}

/// The log's zone may be wrong, so the day after `time` is allowed.
fn get_next_day(time: Timestamp) -> Date {
    Offset::UTC.to_datetime(time).date().saturating_add(1.day())
}
