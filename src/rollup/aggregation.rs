//! Groups in key order with what they were made from, and coarser views of them.

use super::{Provenance, Timeline, timeline::Chart};
use crate::{
    aggregate::{
        Aggregator, GroupInserter, Key, SortedRuns, Spec,
        accumulator::{AccumulatorSet, Metric},
        key_encoding::push_site,
    },
    bytes::Padded,
    error::Error,
    record::RecordCounts,
    runtime::LazyThreadPool,
};

/// Clones share the groups.
#[derive(Clone)]
pub(crate) struct Aggregation {
    pub(crate) spec: Spec,
    pub(crate) provenance: Provenance,
    pub(crate) record_counts: RecordCounts,
    /// Empty unless it was collected for a report.
    pub(crate) timeline: Timeline,
    pub(crate) groups: SortedRuns,
    /// Whether each group has its hosts.
    pub(crate) has_hosts: bool,
}

/// Whether a coarser view keeps each group's hosts and metrics.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    RecordsOnly,
    Metrics,
    MetricsAndHosts,
}

impl Aggregation {
    /// The same records under `keys`, with no time buckets. `encode_key` writes each group's new key, or returns false
    /// to drop the group.
    fn regroup(
        &self,
        keys: Vec<Key>,
        detail: Detail,
        pool: &LazyThreadPool,
        encode_key: impl Fn(Padded<'_>, &mut Vec<u8>) -> bool,
    ) -> Result<Self, Error> {
        let metrics = if detail == Detail::RecordsOnly { vec![Metric::Records] } else { self.spec.metrics.clone() };
        let accumulators = AccumulatorSet::for_metrics(&metrics);
        let mut inserter =
            GroupInserter::new(Aggregator::new(self.groups.store.clone(), accumulators, usize::MAX, pool));
        let mut reader = self.groups.read_groups()?;
        let mut key = Vec::new();
        while let Some(group) = reader.next_group()? {
            key.clear();
            if !encode_key(group.key, &mut key) {
                continue;
            }
            let (accumulators, index) = inserter.add_group(Padded::pad(&mut key), group.records)?;
            accumulators.merge_payloads(index, group.payload);
            while detail == Detail::MetricsAndHosts
                && let Some((host, records)) = reader.next_host()?
            {
                inserter.add_host(host.bytes(), records)?;
            }
        }
        Ok(Self {
            spec: Spec { keys, metrics, every: None, zone: self.spec.zone.clone() },
            provenance: self.provenance.clone(),
            record_counts: self.record_counts,
            timeline: Timeline::default(),
            groups: inserter.finish()?,
            has_hosts: self.has_hosts && detail == Detail::MetricsAndHosts,
        })
    }

    /// A group for each key over the whole time.
    pub(crate) fn merge_time_buckets(self, pool: &LazyThreadPool) -> Result<Self, Error> {
        if self.spec.every.is_none() {
            return Ok(self);
        }
        self.regroup(self.spec.keys.clone(), Detail::MetricsAndHosts, pool, |key, out| {
            self.spec.split_key(key).0.push_to(out);
            true
        })
    }

    /// One group for all records, if there are any.
    pub(crate) fn compute_totals(&self, pool: &LazyThreadPool) -> Result<Self, Error> {
        let detail = if self.spec.metrics.contains(&Metric::Hosts) { Detail::MetricsAndHosts } else { Detail::Metrics };
        self.regroup(Vec::new(), detail, pool, |_, _| true)
    }

    /// The records of each site, if that is among the keys. Records without a site are dropped.
    pub(crate) fn group_by_site(&self, pool: &LazyThreadPool) -> Result<Option<Self>, Error> {
        let encode_site = |key: Padded<'_>, out: &mut Vec<u8>| {
            let site = self.spec.find_site(key).filter(|site| site.escaped.len > 0);
            site.inspect(|site| push_site(out, site.escaped, site.kind())).is_some()
        };
        let has_site = self.spec.keys.contains(&Key::Site);
        has_site.then(|| self.regroup(vec![Key::Site], Detail::RecordsOnly, pool, encode_site)).transpose()
    }

    /// The records over time, in buckets that suit a chart.
    pub(crate) fn build_chart(&self) -> Result<Option<Chart>, Error> {
        let mut timeline = self.timeline.clone();
        if self.spec.every.is_some() {
            let mut reader = self.groups.read_groups()?;
            while let Some(group) = reader.next_group()? {
                if let (_, Some(start)) = self.spec.split_key(group.key) {
                    timeline.add(start, group.records);
                }
            }
        }
        Ok(timeline.build_chart(self.spec.every, &self.spec.zone))
    }
}
