//! Writes each time bucket's rows when it closes, and frees them.

use std::{
    io,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use crate::{
    aggregate::{
        Aggregator, Spec,
        period::{Buckets, SECOND},
    },
    encode::{OutputFormat, append_rows},
    error::{Error, WriteError},
    rollup::{Aggregation, GroupRetention, RowOrder},
    runtime::LazyThreadPool,
    sink::{OutputWriter, RoundReport},
    source::RoundKind,
};

/// A log is quiet once it has had no record for this long, and for the lateness.
const MIN_QUIET_TIME: Duration = Duration::from_secs(2);
/// Late records are collected for this long, so that each does not get a row of its own.
const LATE_ROW_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct ClosedBucketWriter<'a> {
    pub(super) output: OutputWriter<'a>,
    format: OutputFormat,
    order: RowOrder,
    lateness: Duration,
    buckets: Buckets,
    /// Buckets that start before this are closed. In seconds since 1970.
    pub(super) closed_before: i64,
    /// In nanoseconds since 1970.
    latest_time: i64,
    latest_record: Instant,
    latest_write: Instant,
    has_late_records: bool,
    has_header: bool,
    /// The records of the rows that this run has written.
    pub(super) written_records: u64,
}

impl<'a> ClosedBucketWriter<'a> {
    pub(crate) fn new(
        output: OutputWriter<'a>,
        format: OutputFormat,
        order: RowOrder,
        spec: &Spec,
        lateness: Duration,
        closed_before: Option<i64>,
    ) -> Self {
        Self {
            has_header: output.has_content(),
            output,
            format,
            order,
            lateness,
            buckets: Buckets::new(spec.every.expect("closed buckets need a bucket length"), &spec.zone),
            closed_before: closed_before.unwrap_or(i64::MIN),
            latest_time: i64::MIN,
            latest_record: Instant::now(),
            latest_write: Instant::now(),
            has_late_records: false,
            written_records: 0,
        }
    }

    /// Takes the times of records that have just been read, in nanoseconds. That of a record without one is the least.
    pub(super) fn observe_times(&mut self, times: impl Iterator<Item = i64> + Clone) {
        if let Some((earliest, latest)) = times.clone().min().zip(times.max()) {
            self.has_late_records |= earliest.div_euclid(SECOND) < self.closed_before;
            self.latest_time = self.latest_time.max(latest);
            self.latest_record = Instant::now();
        }
    }

    /// The start of the first open bucket. The records' own time decides it, and the clock once no more come.
    fn find_first_open_bucket(&mut self, kind: RoundKind) -> i64 {
        let now = Timestamp::now().as_nanosecond() as i64;
        let time = match kind {
            RoundKind::Last => return i64::MAX,
            RoundKind::Following if self.latest_record.elapsed() < self.lateness.max(MIN_QUIET_TIME) => {
                self.latest_time.min(now)
            }
            _ => now,
        };
        let watermark = time.saturating_sub(self.lateness.as_nanos().try_into().unwrap_or(i64::MAX));
        self.buckets.get_start(watermark.div_euclid(SECOND)).unwrap_or(i64::MIN).max(self.closed_before)
    }

    /// `build_aggregation` gives the aggregator's groups with their spec.
    pub(super) fn write_closed(
        &mut self,
        aggregator: &Aggregator<'_>,
        kind: RoundKind,
        pool: &LazyThreadPool,
        build_aggregation: impl FnOnce() -> Result<Aggregation, Error>,
    ) -> Result<RoundReport, Error> {
        let first_open = self.find_first_open_bucket(kind);
        let has_late_rows = self.has_late_records && self.latest_write.elapsed() >= LATE_ROW_INTERVAL;
        if first_open == self.closed_before && !has_late_rows && kind == RoundKind::Following {
            return Ok(RoundReport::default());
        }
        let mut aggregation = build_aggregation()?;
        let mut report = RoundReport::default();
        let [closed, open] = aggregation.groups.split(pool, |group| {
            let start = aggregation.spec.split_key(group.key).1;
            report.late_records +=
                if start.is_some_and(|start| start < self.closed_before) { group.records } else { 0 };
            // Records without a time have no bucket to wait for.
            let is_closed = start.is_none_or(|start| start < first_open);
            self.written_records += if is_closed { group.records } else { 0 };
            is_closed
        })?;
        aggregator.replace_groups(open);
        aggregation.groups = closed;
        let rollup = aggregation.sort(self.order.clone(), GroupRetention::Release, pool)?;
        report.has_changes = rollup.group_count > 0;
        if kind != RoundKind::Last {
            self.closed_before = first_open;
        }
        self.has_late_records = false;
        self.latest_write = Instant::now();
        let needs_header = !std::mem::replace(&mut self.has_header, true);
        let result = append_rows(&rollup, self.format, needs_header, pool, &mut self.output);
        match result.and_then(|()| Ok(self.output.flush_members()?)) {
            Ok(()) => {}
            Err(WriteError::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => report.is_output_closed = true,
            Err(WriteError::Io(source)) => return Err(self.output.build_error(source)),
            Err(WriteError::Job(error)) => return Err(error),
        }
        Ok(report)
    }
}
