//! All records over time, for a report's chart.

use std::collections::{BTreeMap, HashMap};

use crate::{
    aggregate::period::{Buckets, Every, SECOND, Zone},
    record::{NO_VALUE, Status},
};

/// The lengths that a chart's buckets may have.
const LENGTHS: [&str; 11] = ["1m", "5m", "15m", "1h", "3h", "6h", "1d", "1w", "1mo", "3mo", "1y"];
/// The most buckets in a chart whose length the user did not choose, and in one whose length they did.
const DEFAULT_MAX_BUCKETS: i64 = 200;
const MAX_BUCKETS: i64 = 1000;

/// Records by the start of their minute or bucket, in seconds since 1970.
#[derive(Clone, Default)]
pub(crate) struct Timeline(HashMap<i64, u64>);

/// The length of a bucket, and the records of each by its start in seconds.
pub(crate) type Chart = (Every, BTreeMap<i64, u64>);

impl Timeline {
    pub(super) fn add(&mut self, start: i64, records: u64) {
        *self.0.entry(start).or_default() += records;
    }

    /// Takes a batch's times, in nanoseconds.
    pub(crate) fn add_records(&mut self, times: &[i64], statuses: &[Status]) {
        let timed = times.iter().zip(statuses).filter(|&(&time, &status)| status == Status::Record && time != NO_VALUE);
        let mut minutes = timed.map(|(time, _)| time.div_euclid(60 * SECOND)).peekable();
        while let Some(minute) = minutes.next() {
            self.add(minute * 60, 1 + std::iter::from_fn(|| minutes.next_if_eq(&minute)).count() as u64);
        }
    }

    pub(crate) fn merge_from(&mut self, other: &Self) {
        other.0.iter().for_each(|(&start, &records)| self.add(start, records));
    }

    /// A length that suits a chart, and the records in each such bucket. `bucket_length` is the length of these buckets.
    pub(super) fn build_chart(&self, bucket_length: Option<Every>, zone: &Zone) -> Option<Chart> {
        let span = self.0.keys().max()?.saturating_sub(*self.0.keys().min()?);
        let lengths = LENGTHS.iter().filter_map(|length| length.parse::<Every>().ok());
        let mut lengths = bucket_length.into_iter().chain(
            lengths.filter(|every| bucket_length.is_none_or(|bucket_length| every.is_multiple_of(bucket_length))),
        );
        let coarsest = lengths.clone().next_back()?;
        let max_bucket_count = if bucket_length.is_some() { MAX_BUCKETS } else { DEFAULT_MAX_BUCKETS };
        let every = lengths.find(|every| span / every.seconds() < max_bucket_count).unwrap_or(coarsest);
        let (mut buckets, mut points) = (Buckets::new(every, zone), BTreeMap::new());
        for (&start, records) in &self.0 {
            *points.entry(buckets.get_start(start)?).or_default() += records;
        }
        Some((every, points))
    }
}
