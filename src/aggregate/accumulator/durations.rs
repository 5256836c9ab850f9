//! Percentiles of duration. Durations are kept to eight significant bits, which keeps any percentile within 1%, and
//! makes it the same however the records were split.

use hdrhistogram::Histogram;

use super::{Accumulator, ColumnKind, Metric, Percentile, Registration, UpdateBatch, prefetch_states};
use crate::{
    aggregate::varint::{push_varint, take_varint},
    bytes::prefetch,
    record::Role,
};

pub(super) const REGISTRATION: Registration = Registration {
    serves: |metric| matches!(metric, Metric::Duration(_)),
    role: Role::Duration,
    column_kind: ColumnKind::Millis,
    create: || Box::new(LatencyHistograms::default()),
};

/// A longer list takes about as much memory as a histogram.
const MAX_LIST_LEN: usize = 4096;

/// A number of halvings above the seven bits that follow a duration's leading one. hdrhistogram has the same
/// buckets at two digits.
#[inline(always)]
fn get_bucket_index(nanos: u64) -> u16 {
    let shift = (nanos | 0xff).ilog2() - 7;
    ((u64::from(shift) << 7) + (nanos >> shift)) as u16
}

/// The least and the greatest duration of a bucket.
#[inline(always)]
fn get_bucket_bounds(bucket: u16) -> (u64, u64) {
    let shift = (bucket >> 7).saturating_sub(1);
    let least = u64::from(bucket - (shift << 7)) << shift;
    (least, least | ((1 << shift) - 1))
}

/// A state is the number of buckets that occur, and then the index and the count of each.
#[inline(always)]
fn push_buckets(out: &mut Vec<u8>, buckets: impl Iterator<Item = (u16, u64)> + Clone) {
    push_varint(out, buckets.clone().count() as u64);
    for (bucket, count) in buckets {
        push_varint(out, bucket.into());
        push_varint(out, count);
    }
}

#[inline(always)]
fn take_bucket(state: &mut &[u8]) -> Option<(u16, u64)> {
    let bucket = take_varint(state).filter(|&bucket| bucket <= get_bucket_index(i64::MAX as u64).into())?;
    Some((bucket as u16, take_varint(state)?))
}

/// In nanoseconds. The roundest number of a bucket stands for it, as logs write round ones.
fn get_roundest_value(bucket: u16) -> Option<u64> {
    let (least, greatest) = get_bucket_bounds(bucket);
    let units = std::iter::successors(Some(1u64), |unit| unit.checked_mul(10));
    units.map(|unit| greatest - greatest % unit).take_while(|&round| round >= least).last()
}

fn list_recorded_buckets(histogram: &Histogram<u64>) -> impl Iterator<Item = (u16, u64)> {
    histogram.iter_recorded().map(|step| (get_bucket_index(step.value_iterated_to()), step.count_at_value()))
}

/// One group's durations.
enum LatencyHistogram {
    /// The bucket index of each.
    List(Vec<u16>),
    Dense(Box<Histogram<u64>>),
}

impl LatencyHistogram {
    /// Adds to `heap_bytes` what it allocates.
    #[inline(always)]
    fn add(&mut self, bucket: u16, count: u64, heap_bytes: &mut usize) {
        match self {
            Self::List(buckets) if count == 1 && buckets.len() < buckets.capacity() => buckets.push(bucket),
            _ => {
                let size_before = self.get_heap_bytes();
                self.grow_and_add(bucket, count);
                *heap_bytes = *heap_bytes + self.get_heap_bytes() - size_before;
            }
        }
    }

    fn grow_and_add(&mut self, bucket: u16, count: u64) {
        match self {
            Self::List(buckets) if count <= MAX_LIST_LEN.saturating_sub(buckets.len()) as u64 => {
                buckets.extend(std::iter::repeat_n(bucket, count as usize));
            }
            Self::List(buckets) => {
                let buckets = std::mem::take(buckets);
                *self = Self::Dense(Box::new(Histogram::new(2).expect("two digits are a valid precision")));
                buckets.into_iter().for_each(|bucket| self.grow_and_add(bucket, 1));
                self.grow_and_add(bucket, count);
            }
            // The histogram grows to fit any bucket.
            Self::Dense(histogram) => drop(histogram.record_n(get_bucket_bounds(bucket).0, count)),
        }
    }

    #[inline(always)]
    fn get_heap_bytes(&self) -> usize {
        match self {
            Self::List(buckets) => buckets.capacity() * size_of::<u16>(),
            Self::Dense(histogram) => histogram.distinct_values() * size_of::<u64>(),
        }
    }

    /// By nearest rank. `None` if there are no durations.
    fn find_bucket(&mut self, percentile: Percentile) -> Option<u16> {
        match self {
            Self::List(buckets) => {
                let index = percentile.get_rank(buckets.len() as u64) as usize - 1;
                (index < buckets.len()).then(|| *buckets.select_nth_unstable(index).1)
            }
            Self::Dense(histogram) => {
                let rank = percentile.get_rank(histogram.len());
                let mut cumulative_count = 0;
                let reaches_rank = |&(_, count): &(u16, u64)| {
                    cumulative_count += count;
                    cumulative_count >= rank
                };
                list_recorded_buckets(histogram).find(reaches_rank).map(|(bucket, _)| bucket)
            }
        }
    }

    /// Prefetches what the next addition touches first.
    #[inline(always)]
    fn prefetch(&self) {
        match self {
            Self::List(buckets) => prefetch(buckets.as_ptr_range().end),
            Self::Dense(histogram) => prefetch(&raw const **histogram),
        }
    }
}

#[derive(Default)]
struct LatencyHistograms {
    histograms: Vec<LatencyHistogram>,
    heap_bytes: usize,
}

impl Accumulator for LatencyHistograms {
    fn resize(&mut self, group_count: usize) {
        self.histograms.resize_with(group_count, || LatencyHistogram::List(Vec::new()));
        if group_count == 0 {
            self.heap_bytes = 0;
        }
    }

    fn prefetch(&self, groups: &[u32]) {
        prefetch_states(&self.histograms, groups);
    }

    fn prefetch_heap(&self, groups: &[u32]) {
        groups.iter().for_each(|&group| self.histograms[group as usize].prefetch());
    }

    fn update_batch(&mut self, batch: &UpdateBatch<'_>) {
        for (group, nanos) in batch.get_numbers(Role::Duration) {
            self.histograms[group].add(get_bucket_index(nanos as u64), 1, &mut self.heap_bytes);
        }
    }

    fn merge_from(&mut self, group: usize, state: &mut &[u8], mut records: u64) -> Option<()> {
        let bucket_count = take_varint(state)?;
        if let LatencyHistogram::List(buckets) = &mut self.histograms[group] {
            let old_capacity = buckets.capacity();
            buckets.reserve(bucket_count.min(MAX_LIST_LEN.saturating_sub(buckets.len()) as u64) as usize);
            self.heap_bytes += (buckets.capacity() - old_capacity) * size_of::<u16>();
        }
        for _ in 0..bucket_count {
            let (bucket, count) = take_bucket(state)?;
            records = records.checked_sub(count)?;
            self.histograms[group].add(bucket, count, &mut self.heap_bytes);
        }
        Some(())
    }

    fn normalize(&mut self, group: usize) {
        if let LatencyHistogram::List(buckets) = &mut self.histograms[group] {
            buckets.sort_unstable();
        }
    }

    fn serialize(&self, group: usize, out: &mut Vec<u8>) {
        match &self.histograms[group] {
            LatencyHistogram::List(buckets) => {
                push_buckets(out, buckets.chunk_by(u16::eq).map(|same| (same[0], same.len() as u64)));
            }
            LatencyHistogram::Dense(histogram) => {
                push_buckets(out, Vec::from_iter(list_recorded_buckets(histogram)).into_iter());
            }
        }
    }

    fn evaluate(&mut self, group: usize, metric: Metric, _: u64) -> Option<u64> {
        let Metric::Duration(percentile) = metric else { return None };
        self.histograms[group].find_bucket(percentile).and_then(get_roundest_value)
    }

    fn size_bytes(&self) -> usize {
        size_of_val(&self.histograms[..]) + self.heap_bytes
    }
}
