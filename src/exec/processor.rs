//! What a worker does with one chunk: it parses it, filters it, and gives it to each sink.

use super::{
    ExecutionContext,
    filter::FilterOperator,
    stats::{BlockStats, LineError, MAX_REPORTED_BAD_LINES},
};
use crate::{
    error::Error,
    format::{FramedBlock, NumericColumns, ReadBuffer, Reader},
    host::lru::CacheStats,
    plan::{InputPlan, JobConfig},
    record::{Batch, RecordBatch, RecordCounts, RecordKind, RecordTally, Role, Span, Status},
    sink::{ChunkId, InputBatch, LocalSink},
};

/// What parses the latest input.
struct InputParsers {
    input: usize,
    reader: Reader,
    numbers: NumericColumns,
}

pub(super) struct BatchProcessor<'a> {
    config: &'a JobConfig<'a>,
    requires_time: bool,
    parsers: Option<InputParsers>,
    batch: Batch,
    filter: Option<FilterOperator<'a>>,
    sinks: Vec<Box<dyn LocalSink + 'a>>,
    /// The kinds of selected records are added at each flush.
    pub(super) record_counts: RecordCounts,
}

impl<'a> BatchProcessor<'a> {
    pub(super) fn new(context: &ExecutionContext<'a>, worker_index: usize, cache_entries: usize) -> Self {
        let config = context.config;
        let has_filter = !config.predicate.matches_all();
        let cache_count = context.sinks.len() + usize::from(has_filter);
        let max_entries =
            config.cache_budget.map_or(usize::MAX, |budget| budget.get_cache_entries(worker_index) / cache_count);
        let cache_entries = cache_entries.min(max_entries);
        Self {
            config,
            requires_time: context.planner.requirements.requires_role(Role::Time),
            parsers: None,
            batch: Batch::default(),
            filter: has_filter.then(|| FilterOperator::new(&config.predicate, config.resolver.clone(), cache_entries)),
            sinks: context.sinks.iter().map(|sink| sink.create_local(worker_index, cache_entries)).collect(),
            record_counts: RecordCounts::default(),
        }
    }

    pub(super) fn process(
        &mut self,
        id: ChunkId,
        plan: &InputPlan,
        framed: &FramedBlock,
        buffer: &ReadBuffer,
    ) -> Result<BlockStats, Error> {
        let config = self.config;
        let block = &framed.get_block(buffer, &plan.framing);
        let batch = &mut self.batch;
        self.parsers.take_if(|parsers| parsers.input != id.input);
        let InputParsers { reader, numbers, .. } = self.parsers.get_or_insert_with(|| InputParsers {
            input: id.input,
            reader: Reader::new(&plan.format, &plan.projection, config.strict, config.resolver.level()),
            numbers: plan.numbers.clone(),
        });
        reader.read(block, batch);
        if framed.is_last_line_truncated {
            batch.mark_last_line_malformed();
        }

        let fragment = framed.get_fragment(buffer);
        // An oversized line counts in the block that ends it.
        let oversized_count = u64::from(fragment.is_some_and(|fragment| fragment.ends_line));
        let get_line_number = |batch: &Batch, line| oversized_count + batch.line_number(line) as u64;
        let mut stats = compute_block_stats(plan, batch, oversized_count);
        stats.end_offset = framed.end_offset;
        stats.input_end = framed.input_end.clone();
        if framed.is_repeated_header {
            stats = BlockStats::default();
            batch.mark_lines_as_headers();
        } else {
            self.record_counts.other_lines += oversized_count + batch.len() as u64 - stats.record_count;
        }
        if let Some(line) = reader.first_changed_header() {
            stats.add_error(get_line_number(batch, line), LineError::HeaderChanged);
        }
        if let Some(&(line_number, kind)) = stats.first_bad_lines.first().filter(|_| config.strict) {
            stats.add_error(line_number, LineError::Strict(kind));
        }
        let time_failures = numbers.read(Role::Time, block, batch);
        self.record_counts.unreadable[Role::Time as usize] += time_failures.count;
        if let Some(line) = time_failures.first_ambiguous.filter(|_| self.requires_time) {
            stats.add_error(get_line_number(batch, line), LineError::AmbiguousDate);
        }

        let oversized = fragment.filter(|_| config.predicate.matches_unparsed(RecordKind::Oversized));
        let drops_fragment = fragment.is_some() && oversized.is_none();
        if let Some(filter) = &mut self.filter {
            let mut excluded = filter.apply(block, batch, plan.columns.host, numbers.values(Role::Time));
            excluded[RecordKind::Oversized] += if drops_fragment { oversized_count } else { 0 };
            self.record_counts.exclude(excluded);
        }
        for role in [Role::Status, Role::Bytes, Role::Duration] {
            self.record_counts.unreadable[role as usize] += numbers.read(role, block, batch).count;
        }

        let nul_count = if drops_fragment { 0 } else { framed.nul_count };
        let records = RecordBatch { block, batch };
        let mut input_batch = InputBatch { id, plan, framed, nul_count, oversized, records, numbers, reader };
        for sink in &mut self.sinks {
            if let Some(conflict) = sink.consume_batch(&mut input_batch)? {
                stats.add_error(get_line_number(batch, conflict.line), LineError::FieldConflict(conflict.name));
            }
        }
        Ok(stats)
    }

    /// Flushes the local sinks, which brings `record_counts` up to date.
    pub(super) fn flush(&mut self) -> Result<(), Error> {
        // Every sink sees the same records, so any one's tally serves.
        let mut tally = RecordTally::default();
        for sink in &mut self.sinks {
            tally = sink.flush()?;
        }
        self.record_counts.kinds += tally;
        Ok(())
    }

    pub(super) fn list_cache_stats(&self) -> Vec<CacheStats> {
        self.sinks
            .iter()
            .map(|sink| sink.cache_stats())
            .chain(self.filter.iter().map(FilterOperator::cache_stats))
            .collect()
    }
}

/// `oversized_count` is 1 if an oversized line ends before the batch's lines.
fn compute_block_stats(plan: &InputPlan, batch: &Batch, oversized_count: u64) -> BlockStats {
    let mut stats = BlockStats {
        line_count: oversized_count + batch.line_number(batch.len()) as u64,
        record_count: oversized_count + batch.len() as u64,
        first_bad_lines: Vec::from_iter((oversized_count > 0).then_some((0, RecordKind::Oversized))),
        ..BlockStats::default()
    };
    if !Status::are_all_records(batch.statuses()) {
        for (line, status) in batch.statuses().iter().enumerate().filter(|(_, status)| **status != Status::Record) {
            match status.parse_error_kind() {
                Some(kind) if stats.first_bad_lines.len() < MAX_REPORTED_BAD_LINES => {
                    stats.first_bad_lines.push((oversized_count + batch.line_number(line) as u64, kind));
                }
                Some(_) => {}
                None => stats.record_count -= 1,
            }
        }
    }
    for field in &plan.required_fields {
        let is_present =
            field.columns.clone().any(|column| batch.column(column).iter().any(|&span| span != Span::ABSENT));
        stats.present_fields |= u128::from(is_present) << field.bit;
    }
    stats
}
