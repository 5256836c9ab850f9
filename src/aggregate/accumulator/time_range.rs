//! The earliest and the latest time.

use super::{Accumulator, ColumnKind, Metric, PRESENT, Registration, UpdateBatch, prefetch_states};
use crate::{
    aggregate::varint::{push_signed, take_signed, take_tag},
    record::Role,
};

pub(super) const REGISTRATION: Registration = Registration {
    serves: |metric| matches!(metric, Metric::FirstSeen | Metric::LastSeen),
    role: Role::Time,
    column_kind: ColumnKind::Time,
    create: || Box::new(TimeRanges::default()),
};

/// Keeps the order of times before and after 1970.
fn encode_time(nanos: i64) -> u64 {
    (nanos ^ i64::MIN) as u64
}

/// Returns the nanoseconds since 1970 of a value in a [`ColumnKind::Time`] column.
pub(crate) fn decode_time(value: u64) -> i64 {
    value as i64 ^ i64::MIN
}

/// In nanoseconds since 1970.
#[derive(Clone, Copy, PartialEq, Eq)]
struct TimeRange {
    first: i64,
    last: i64,
}

impl TimeRange {
    const EMPTY: Self = Self { first: i64::MAX, last: i64::MIN };

    #[inline(always)]
    fn extend(&mut self, other: Self) {
        self.first = self.first.min(other.first);
        self.last = self.last.max(other.last);
    }
}

fn take_state(state: &mut &[u8]) -> Option<TimeRange> {
    take_tag(state, PRESENT)?;
    Some(TimeRange { first: take_signed(state)?, last: take_signed(state)? })
}

#[derive(Default)]
struct TimeRanges(Vec<TimeRange>);

impl Accumulator for TimeRanges {
    fn resize(&mut self, group_count: usize) {
        self.0.resize(group_count, TimeRange::EMPTY);
    }

    fn prefetch(&self, groups: &[u32]) {
        prefetch_states(&self.0, groups);
    }

    fn update_batch(&mut self, batch: &UpdateBatch<'_>) {
        batch
            .get_numbers(Role::Time)
            .for_each(|(group, time)| self.0[group].extend(TimeRange { first: time, last: time }));
    }

    fn merge_from(&mut self, group: usize, state: &mut &[u8], _: u64) -> Option<()> {
        take_state(state).map(|range| self.0[group].extend(range))
    }

    fn serialize(&self, group: usize, out: &mut Vec<u8>) {
        out.push(PRESENT);
        push_signed(out, self.0[group].first);
        push_signed(out, self.0[group].last);
    }

    fn evaluate(&mut self, group: usize, metric: Metric, _: u64) -> Option<u64> {
        let range = self.0[group];
        (range != TimeRange::EMPTY)
            .then(|| encode_time(if metric == Metric::FirstSeen { range.first } else { range.last }))
    }

    fn size_bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}
