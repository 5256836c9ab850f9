//! What is measured for each group. To add a metric, name it in `metric.rs`, and list its accumulator in [`REGISTRY`].

mod bytes;
mod clients;
mod durations;
mod metric;
mod statuses;
mod time_range;

pub(super) use clients::{Sketch, create_sketch, normalize_client};
pub use metric::{ColumnKind, Metric, Percentile, UnknownMetric};
pub(crate) use time_range::decode_time;

use super::{
    AggregateInput,
    varint::{push_bytes, take_bytes, take_tag},
};
use crate::{
    bytes::prefetch,
    record::{NO_VALUE, Role},
};

/// Saved rows hold a state or a placeholder for each, in this order, so a new entry needs a new format version.
const REGISTRY: [Registration; 5] = [
    bytes::REGISTRATION,
    statuses::REGISTRATION,
    time_range::REGISTRATION,
    durations::REGISTRATION,
    clients::REGISTRATION,
];

/// The first byte of every state that is an `Option` in version 1 of saved rollups.
const PRESENT: u8 = 1;
/// What a saved row has in place of the state of an accumulator that is not in use.
const ABSENT: u8 = 0;
/// The most bytes in all the serialized states of one group.
pub(crate) const MAX_STATES_BYTES: usize = 128 << 10;

/// Up to [`LOOKUP_BATCH_SIZE`](crate::host::lru::LOOKUP_BATCH_SIZE) records, and their groups.
pub(super) struct UpdateBatch<'a> {
    pub(super) input: &'a AggregateInput<'a>,
    pub(super) lines: &'a [usize],
    pub(super) groups: &'a [u32],
}

impl UpdateBatch<'_> {
    /// The group and the value of each record that has one for `role`.
    #[inline(always)]
    fn get_numbers(&self, role: Role) -> impl Iterator<Item = (usize, i64)> {
        let values = self.input.numbers.values(role);
        let numbers = self.lines.iter().zip(self.groups).map(|(&line, &group)| (group as usize, values[line]));
        numbers.filter(|&(_, value)| value != NO_VALUE)
    }
}

/// One state for each group of a table. Results may not depend on the order of updates or merges.
trait Accumulator: Send {
    /// New groups have the empty state.
    fn resize(&mut self, group_count: usize);

    /// Prefetches the states of `groups`.
    fn prefetch(&self, groups: &[u32]);

    /// Prefetches what the states of `groups` point to, once those are in the cache.
    fn prefetch_heap(&self, _groups: &[u32]) {}

    fn update_batch(&mut self, batch: &UpdateBatch<'_>);

    /// Consumes one serialized state and adds it to `group`. Returns `None` if `records` records cannot give that state.
    fn merge_from(&mut self, group: usize, state: &mut &[u8], records: u64) -> Option<()>;

    /// Makes a group's state canonical: the same, and smallest, whatever the order of updates and merges.
    fn normalize(&mut self, _group: usize) {}

    /// Appends a group's state. Saved rollups hold these bytes for normalized states, so their format is fixed.
    fn serialize(&self, group: usize, out: &mut Vec<u8>);

    /// Computes a metric for a group that has `records` records. `None` is null.
    fn evaluate(&mut self, group: usize, metric: Metric, records: u64) -> Option<u64>;

    fn size_bytes(&self) -> usize;
}

/// How an accumulator serves its metrics.
struct Registration {
    serves: fn(Metric) -> bool,
    /// What it reads from each record.
    role: Role,
    column_kind: ColumnKind,
    create: fn() -> Box<dyn Accumulator>,
}

impl Metric {
    /// `None` for records and hosts, which the table itself counts.
    fn registry_index(self) -> Option<usize> {
        REGISTRY.iter().position(|registration| (registration.serves)(self))
    }

    /// The role that it is read from.
    pub(crate) fn role(self) -> Option<Role> {
        self.registry_index().map(|index| REGISTRY[index].role)
    }

    pub(crate) fn column_kind(self) -> ColumnKind {
        self.registry_index().map_or(ColumnKind::Count, |index| REGISTRY[index].column_kind)
    }
}

fn prefetch_states<T>(states: &[T], groups: &[u32]) {
    groups.iter().for_each(|&group| prefetch(states.as_ptr().wrapping_add(group as usize)));
}

/// Which accumulators are in use: a bit for each entry of [`REGISTRY`].
///
/// A group's payload is the length-prefixed state of each, in that order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct AccumulatorSet(u32);

impl AccumulatorSet {
    pub(crate) fn for_metrics(metrics: &[Metric]) -> Self {
        Self(metrics.iter().filter_map(|metric| metric.registry_index()).fold(0, |bits, index| bits | 1 << index))
    }

    fn contains(self, index: usize) -> bool {
        self.0 >> index & 1 == 1
    }

    pub(super) fn create(self) -> Accumulators {
        let indexes = (0..REGISTRY.len()).filter(|&index| self.contains(index));
        Accumulators {
            set: self,
            members: indexes.map(|index| (REGISTRY[index].create)()).collect(),
            scratch: Vec::new(),
        }
    }
}

/// The accumulators of one table.
pub(crate) struct Accumulators {
    set: AccumulatorSet,
    members: Vec<Box<dyn Accumulator>>,
    scratch: Vec<u8>,
}

impl Accumulators {
    #[inline]
    pub(super) fn resize(&mut self, group_count: usize) {
        self.members.iter_mut().for_each(|member| member.resize(group_count));
    }

    pub(super) fn prefetch(&self, groups: &[u32]) {
        self.members.iter().for_each(|member| member.prefetch(groups));
    }

    pub(super) fn prefetch_heap(&self, groups: &[u32]) {
        self.members.iter().for_each(|member| member.prefetch_heap(groups));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub(super) fn normalize(&mut self, group: usize) {
        self.members.iter_mut().for_each(|member| member.normalize(group));
    }

    /// The value of a metric that one of these accumulators serves, as its [`ColumnKind`] defines it.
    pub(super) fn evaluate(&mut self, group: usize, metric: Metric, records: u64) -> Option<u64> {
        let position = (self.set.0 & ((1 << metric.registry_index()?) - 1)).count_ones() as usize;
        self.members[position].evaluate(group, metric, records)
    }

    pub(super) fn update_batch(&mut self, batch: &UpdateBatch<'_>) {
        self.prefetch_heap(batch.groups);
        self.members.iter_mut().for_each(|member| member.update_batch(batch));
    }

    #[inline]
    pub(super) fn size_bytes(&self) -> usize {
        self.members.iter().map(|member| member.size_bytes()).sum()
    }

    /// Replaces `payload` with that of a group.
    #[inline]
    pub(super) fn serialize(&mut self, group: usize, payload: &mut Vec<u8>) {
        payload.clear();
        for member in &self.members {
            self.scratch.clear();
            member.serialize(group, &mut self.scratch);
            push_bytes(payload, &self.scratch);
        }
    }

    /// Adds any number of payloads, end to end, that [`Self::serialize`] wrote for the same set.
    pub(crate) fn merge_payloads(&mut self, group: usize, mut payloads: &[u8]) {
        while !payloads.is_empty() && !self.is_empty() {
            for member in &mut self.members {
                let state = take_bytes(&mut payloads);
                let merged = state.and_then(|mut state| member.merge_from(group, &mut state, u64::MAX));
                merged.expect("a payload that this process wrote is valid");
            }
        }
    }

    /// Appends a group's states as a saved row holds them.
    pub(super) fn push_saved_states(&mut self, group: usize, out: &mut Vec<u8>) {
        self.normalize(group);
        let mut members = self.members.iter();
        for index in 0..REGISTRY.len() {
            match self.set.contains(index).then(|| members.next()).flatten() {
                Some(member) => member.serialize(group, out),
                None => out.push(ABSENT),
            }
        }
    }

    /// Consumes the states of a saved row that has `records` records. Returns `None` if they are invalid.
    pub(crate) fn merge_saved_states(&mut self, group: usize, states: &mut &[u8], records: u64) -> Option<()> {
        let mut members = self.members.iter_mut();
        for index in 0..REGISTRY.len() {
            if self.set.contains(index) {
                members.next()?.merge_from(group, states, records)?;
            } else {
                take_tag(states, ABSENT)?;
            }
        }
        Some(())
    }
}
