//! Aggregates records, and writes the rows and the saved state.

mod closed;
mod outputs;

use std::{
    collections::BTreeSet,
    fs::Metadata,
    mem,
    sync::{Arc, Mutex, PoisonError},
};

pub(crate) use closed::ClosedBucketWriter;
pub use outputs::RowOptions;
pub(crate) use outputs::{LiveDisplay, RollupOutputs, RowDestination};

use super::{
    Barrier, FieldConflict, InputBatch, InputIdentity, LocalSink, PendingOutputs, PermissionLimit, RoundReport, Sink,
    SinkState,
};
use crate::{
    aggregate::{
        AggregateInput, Aggregator, ChunkStore, HashAggregator, LocalAggregator, SiteCountAggregator, Spec,
        accumulator::{AccumulatorSet, Metric},
    },
    error::Error,
    host::lru::CacheStats,
    list::Sections,
    plan::{FieldRequirements, JobConfig},
    record::{RecordCounts, RecordKind, RecordTally, Role, Status},
    rollup::{Aggregation, CountedInput, OutputSchema, Provenance, Timeline},
    runtime::{LazyThreadPool, lock},
    source::{BoxedSource, RoundKind},
};

pub(crate) struct AggregateSink<'a> {
    config: &'a JobConfig<'a>,
    spec: Spec,
    /// A report also shows each row's hosts, and all records over time.
    is_for_report: bool,
    aggregator: Aggregator<'a>,
    timeline: Mutex<Timeline>,
    /// What earlier runs have counted.
    base: Option<(Provenance, RecordCounts)>,
    pool: &'a LazyThreadPool,
    /// Exactly one of these is present.
    outputs: Option<Mutex<RollupOutputs<'a>>>,
    closed_buckets: Option<Mutex<ClosedBucketWriter<'a>>>,
}

impl<'a> AggregateSink<'a> {
    fn new(config: &'a JobConfig<'a>, spec: Spec, store: Arc<ChunkStore>, pool: &'a LazyThreadPool) -> Self {
        Self {
            aggregator: Aggregator::new(store, AccumulatorSet::for_metrics(&spec.metrics), config.max_groups, pool),
            config,
            spec,
            is_for_report: false,
            timeline: Mutex::default(),
            base: None,
            pool,
            outputs: None,
            closed_buckets: None,
        }
    }

    /// It writes the totals of all rows.
    pub(crate) fn for_totals(
        config: &'a JobConfig<'a>,
        spec: Spec,
        store: Arc<ChunkStore>,
        outputs: RollupOutputs<'a>,
    ) -> Result<Self, Error> {
        outputs.validate(&spec)?;
        let sink = Self::new(config, spec, store, outputs.pool);
        Ok(Self { is_for_report: outputs.is_report(), outputs: Some(Mutex::new(outputs)), ..sink })
    }

    /// It writes each time bucket's rows once.
    pub(crate) fn for_closed_buckets(
        config: &'a JobConfig<'a>,
        spec: Spec,
        store: Arc<ChunkStore>,
        writer: ClosedBucketWriter<'a>,
        pool: &'a LazyThreadPool,
    ) -> Self {
        Self { closed_buckets: Some(Mutex::new(writer)), ..Self::new(config, spec, store, pool) }
    }

    /// Goes on from what earlier runs have counted. A report then shows only what a state holds, as a merged one does.
    pub(crate) fn resume(&mut self, saved: Option<Aggregation>) {
        self.is_for_report = false;
        if let Some(Aggregation { provenance, record_counts, groups, .. }) = saved {
            self.aggregator.replace_groups(groups);
            self.base = Some((provenance, record_counts));
        }
    }

    fn tracks_hosts(&self) -> bool {
        self.is_for_report || self.spec.metrics.contains(&Metric::Hosts)
    }

    fn collects_timeline(&self) -> bool {
        self.is_for_report && self.spec.every.is_none()
    }

    fn may_be_merged(&self) -> bool {
        self.outputs.as_ref().is_some_and(|outputs| lock(outputs).may_be_merged())
    }

    fn build_aggregation(&self, barrier: &Barrier<'_>) -> Result<Aggregation, Error> {
        let mut record_counts = barrier.record_counts;
        let mut provenance = self.build_provenance(barrier)?;
        if let Some((base, base_counts)) = &self.base {
            if let Some((field, base_field)) = provenance.field.as_ref().zip(base.field.as_ref())
                && field != base_field
                && self.config.fields.is_empty()
            {
                return Err(Error::Usage(format!(
                    "the state has counted the {base_field} field, but the new records are counted by {field}; give them a state of their own"
                )));
            }
            provenance.field = base.field.clone().or(provenance.field);
            provenance.list_versions.extend(base.list_versions.iter().cloned());
            provenance.extend_time_range(base);
            record_counts += *base_counts;
        }
        if self.may_be_merged() {
            list_counted_inputs(barrier, &mut provenance);
        }
        Ok(Aggregation {
            spec: self.spec.clone(),
            provenance,
            record_counts,
            timeline: lock(&self.timeline).clone(),
            groups: self.aggregator.get_groups()?,
            has_hosts: self.tracks_hosts(),
        })
    }

    /// Fails if some inputs default to request hosts and others to referrers, which in one count would mean nothing.
    fn build_provenance(&self, barrier: &Barrier<'_>) -> Result<Provenance, Error> {
        let config = self.config;
        let find_input = |role| barrier.inputs.iter().find(|input| input.host_role == Some(role));
        if config.fields.is_empty()
            && let Some((host, referer)) = find_input(Role::Host).zip(find_input(Role::Referer))
        {
            return Err(Error::Usage(format!(
                "{} has the request's host, but {} has only the referrer; count them separately, or pass --field referer",
                host.name, referer.name
            )));
        }
        let roles: BTreeSet<Option<Role>> = barrier.inputs.iter().map(|input| input.host_role).collect();
        let field = match Vec::from_iter(roles)[..] {
            [] => None,
            [Some(role)] => Some(role.name().to_owned()),
            _ => config.fields.first().map(|name| name.trim_start_matches('.').to_lowercase()),
        };
        let extra_rules = config.list.extra_rules().map(|hash| ("--extra-rules".to_owned(), hash.to_owned()));
        Ok(Provenance {
            list_versions: [config.list.version().to_owned()].into(),
            is_icann_only: config.resolver.sections == Sections::IcannOnly,
            field,
            options: config.predicate.describe().chain(extra_rules).collect(),
            inputs: Vec::new(),
        })
    }
}

fn list_counted_inputs(barrier: &Barrier<'_>, provenance: &mut Provenance) {
    if let Some(checkpoint) = barrier.checkpoint {
        return provenance.add_checkpoint(checkpoint);
    }
    let time_range = provenance.get_time_range();
    let describe = |InputIdentity { name, tag, is_file, content, .. }| {
        let path = std::path::absolute(&name).ok().filter(|_| is_file);
        let name = path.map_or(name, |path| path.to_string_lossy().into_owned());
        CountedInput { name, tag: Some(tag), is_file, content, time_range }
    };
    provenance.inputs = barrier.inputs.iter().cloned().map(describe).collect();
}

impl Sink for AggregateSink<'_> {
    fn add_requirements(&self, requirements: &mut FieldRequirements) {
        requirements.add_aggregation(&self.spec);
        requirements.collect_timeline = self.collects_timeline();
        requirements.needs_fingerprints = self.may_be_merged();
    }

    fn start_round(&self, _: &[BoxedSource<'_>], input_files: &[Metadata]) -> Result<(), Error> {
        self.outputs.as_ref().inspect(|outputs| lock(outputs).input_files = input_files.to_vec());
        self.closed_buckets
            .as_ref()
            .map_or(Ok(()), |writer| lock(writer).output.limit_permissions(PermissionLimit(input_files)))
    }

    fn create_local(&self, worker_index: usize, cache_entries: usize) -> Box<dyn LocalSink + '_> {
        let resolver = self.config.resolver.clone();
        let aggregator: Box<dyn LocalAggregator> = if self.spec.is_site_count() && !self.is_for_report {
            Box::new(SiteCountAggregator::new(&self.aggregator, worker_index, resolver, cache_entries))
        } else {
            let tracks_hosts = self.tracks_hosts();
            Box::new(HashAggregator::new(
                &self.aggregator,
                worker_index,
                resolver,
                cache_entries,
                &self.spec,
                tracks_hosts,
            ))
        };
        Box::new(LocalAggregateSink { sink: self, aggregator, timeline: Timeline::default() })
    }

    fn end_round(&self, barrier: &Barrier<'_>, kind: RoundKind) -> Result<RoundReport, Error> {
        let Some(mut writer) = self.closed_buckets.as_ref().map(lock) else { return Ok(RoundReport::default()) };
        writer.write_closed(&self.aggregator, kind, self.pool, || self.build_aggregation(barrier))
    }

    fn checkpoint(&self, barrier: &Barrier<'_>, state: &mut SinkState) -> Result<(), Error> {
        let mut aggregation = self.build_aggregation(barrier)?;
        if let Some(writer) = self.closed_buckets.as_ref().map(lock) {
            // A state's rows have to sum to its selected records.
            aggregation.record_counts.excluded += writer.written_records;
            state.closed_before = Some(writer.closed_before);
            state.output = writer.output.sync(OutputSchema::default())?;
        }
        state.aggregation = Some(aggregation);
        Ok(())
    }

    fn publish(&self, barrier: &Barrier<'_>) -> Result<(), Error> {
        self.aggregator.compact()?;
        let aggregation = self.build_aggregation(barrier)?;
        self.outputs.as_ref().map_or(Ok(()), |outputs| lock(outputs).write_snapshot(aggregation))
    }

    fn finish(self: Box<Self>, barrier: &Barrier<'_>, pending: &mut PendingOutputs) -> Result<(), Error> {
        let aggregation = self.build_aggregation(barrier)?;
        let Self { aggregator, outputs, closed_buckets, .. } = *self;
        // Its references would keep the chunks in memory while they are sorted.
        drop(aggregator);
        if let Some(writer) = closed_buckets {
            pending.add(writer.into_inner().unwrap_or_else(PoisonError::into_inner).output, |_| Ok(()))?;
        }
        outputs.map_or(Ok(()), |outputs| {
            outputs.into_inner().unwrap_or_else(PoisonError::into_inner).write(aggregation, pending)
        })
    }
}

struct LocalAggregateSink<'sink, 'a> {
    sink: &'sink AggregateSink<'a>,
    aggregator: Box<dyn LocalAggregator + 'sink>,
    timeline: Timeline,
}

impl LocalSink for LocalAggregateSink<'_, '_> {
    fn consume_batch(&mut self, batch: &mut InputBatch<'_>) -> Result<Option<FieldConflict>, Error> {
        if batch.oversized.is_some_and(|fragment| fragment.ends_line) {
            self.aggregator.add_unparsed(RecordKind::Oversized);
        }
        let statuses = batch.records.batch.statuses();
        if !Status::are_all_records(statuses) {
            statuses
                .iter()
                .filter_map(|status| status.parse_error_kind())
                .for_each(|kind| self.aggregator.add_unparsed(kind));
        }
        if self.sink.collects_timeline() {
            self.timeline.add_records(batch.numbers.values(Role::Time), statuses);
        }
        if let Some(writer) = &self.sink.closed_buckets {
            let times = batch.numbers.values(Role::Time).iter().zip(statuses);
            lock(writer).observe_times(times.filter(|(_, status)| **status == Status::Record).map(|(time, _)| *time));
        }
        let input = AggregateInput { records: batch.records, numbers: batch.numbers, columns: &batch.plan.columns };
        self.aggregator.add_batch(&input).map(|()| None)
    }

    fn flush(&mut self) -> Result<RecordTally, Error> {
        lock(&self.sink.timeline).merge_from(&mem::take(&mut self.timeline));
        self.aggregator.flush()
    }

    fn cache_stats(&self) -> CacheStats {
        self.aggregator.cache_stats()
    }
}
