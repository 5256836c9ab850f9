//! Writes records in order, with any fields added.

use std::{
    collections::HashMap,
    fs::Metadata,
    io::{self, Read, Write},
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    Barrier, ChunkId, FieldConflict, InputBatch, LocalSink, OutputWriter, PendingOutputs, PermissionLimit,
    RegisteredInput, RoundReport, Sink, SinkState, ordered::ReorderBuffer,
};
use crate::{
    encode::{Enricher, ParquetWriter},
    error::{Error, InputError},
    host::lru::CacheStats,
    plan::{FieldRequirements, JobConfig, OutputPlan, OutputPlanner, SamplingMode},
    record::RecordTally,
    rollup::OutputSchema,
    runtime::{Runtime, lock},
    source::{BoxedSource, RoundKind},
};

/// A buffer that grew past this for a long line is shrunk.
const MAX_RETAINED_BYTES: usize = 8 << 20;

/// The output of one chunk.
#[derive(Default)]
struct OutputChunk {
    /// NUL bytes that go before `bytes`. A run may be longer than memory.
    nul_count: u64,
    bytes: Vec<u8>,
    /// The latest line that declares columns, up to the chunk's end.
    directive: Option<Arc<[u8]>>,
    is_repeated_header: bool,
}

struct RecordWriter<'a> {
    output: OutputWriter<'a>,
    /// If present, it takes the chunks, which are typed rows, and writes `output` at the end.
    parquet: Option<ParquetWriter<'a>>,
    /// The first failure, after which nothing is written.
    result: io::Result<()>,
    /// The latest line in the output that declares columns.
    directive: Option<Arc<[u8]>>,
}

impl RecordWriter<'_> {
    fn write_chunk(&mut self, chunk: &OutputChunk) -> io::Result<()> {
        if let Some(parquet) = &mut self.parquet {
            return parquet.write_all(&chunk.bytes);
        }
        if chunk.directive.is_some()
            && std::mem::replace(&mut self.directive, chunk.directive.clone()) == chunk.directive
            && chunk.is_repeated_header
        {
            return Ok(());
        }
        if chunk.nul_count > 0 {
            io::copy(&mut io::repeat(0).take(chunk.nul_count), &mut self.output)?;
        }
        self.output.write_all(&chunk.bytes)?;
        self.output.flush()
    }
}

pub(crate) struct RecordSink<'a> {
    config: &'a JobConfig<'a>,
    runtime: &'a Runtime<'a>,
    planner: OutputPlanner,
    is_unbuffered: bool,
    /// By input, until its last chunk is written.
    plans: Mutex<HashMap<usize, Arc<OutputPlan>>>,
    reorder_buffer: ReorderBuffer<OutputChunk>,
    writer: Mutex<RecordWriter<'a>>,
}

impl<'a> RecordSink<'a> {
    pub(crate) fn new(
        config: &'a JobConfig<'a>,
        runtime: &'a Runtime<'a>,
        planner: OutputPlanner,
        output: OutputWriter<'a>,
        saved_schema: Option<OutputSchema>,
    ) -> Self {
        let saved_schema = output.has_content().then(|| saved_schema.unwrap_or_default());
        saved_schema.as_ref().inspect(|schema| planner.resume(schema));
        let directive = saved_schema.and_then(|schema| schema.directive).map(Arc::from);
        let parquet = planner
            .writes_typed_rows()
            .then(|| ParquetWriter::new(config.list.version().to_owned(), runtime.pool.get()));
        Self {
            config,
            runtime,
            planner,
            is_unbuffered: output.is_unbuffered() && !config.is_resumable,
            plans: Mutex::default(),
            reorder_buffer: ReorderBuffer::new(config.threads),
            writer: Mutex::new(RecordWriter { output, parquet, result: Ok(()), directive }),
        }
    }

    /// A failure cancels the run. [`Sink::finish`] reports it, unless it is a closed pipe.
    fn write_chunk(&self, id: ChunkId, chunk: &mut OutputChunk) {
        let writer = &mut *lock(&self.writer);
        if writer.result.is_ok() && !chunk.bytes.is_empty() {
            writer.result = self.runtime.time_serial_section(|| writer.write_chunk(chunk));
            if writer.result.is_err() {
                self.runtime.cancellation.cancel();
            }
        }
        chunk.nul_count = 0;
        chunk.bytes.clear();
        chunk.bytes.shrink_to(MAX_RETAINED_BYTES);
        if id.is_last {
            lock(&self.plans).remove(&id.input);
        }
    }
}

impl Sink for RecordSink<'_> {
    fn add_requirements(&self, requirements: &mut FieldRequirements) {
        if self.is_unbuffered {
            requirements.sampling_mode = SamplingMode::LowLatency;
        }
        self.planner.add_requirements(requirements);
    }

    fn is_ordered(&self) -> bool {
        true
    }

    fn start_round(&self, sources: &[BoxedSource<'_>], input_files: &[Metadata]) -> Result<(), Error> {
        self.planner.infer_union_schema(self.config, sources);
        lock(&self.writer).output.limit_permissions(PermissionLimit(input_files))
    }

    fn register_input(&self, input: &RegisteredInput<'_>) -> Result<(), InputError> {
        let plan = self.planner.plan_output(input.name, input.plan)?;
        lock(&self.plans).insert(input.index, Arc::new(plan));
        self.reorder_buffer.register_input(input.index);
        Ok(())
    }

    fn create_local(&self, _: usize, cache_entries: usize) -> Box<dyn LocalSink + '_> {
        let resolver = self.config.resolver.clone();
        let level = resolver.level();
        let enricher = Enricher::new(resolver, level, cache_entries);
        Box::new(LocalRecordSink { sink: self, enricher, current: None, chunk: OutputChunk::default() })
    }

    fn wait_for_capacity(&self, id: ChunkId) {
        self.reorder_buffer.wait_for_capacity(id, &self.runtime.cancellation);
    }

    fn end_round(&self, _: &Barrier<'_>, _: RoundKind) -> Result<RoundReport, Error> {
        let output = &mut lock(&self.writer).output;
        output.flush_members().map(|()| RoundReport::default()).map_err(|source| output.build_error(source))
    }

    fn checkpoint(&self, _: &Barrier<'_>, state: &mut SinkState) -> Result<(), Error> {
        let writer = lock(&self.writer);
        let directive = writer.directive.as_deref().map(<[u8]>::to_vec);
        state.output = writer.output.sync(OutputSchema { directive, ..self.planner.get_schema() })?;
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Barrier<'_>, pending: &mut PendingOutputs) -> Result<(), Error> {
        let RecordWriter { output, parquet, result, .. } =
            self.writer.into_inner().unwrap_or_else(PoisonError::into_inner);
        pending.add(output, |output| {
            result?;
            if let Some(mut parquet) = parquet {
                if !parquet.has_header() {
                    parquet.write_all(&self.planner.encode_default_header())?;
                }
                parquet.finish(output)?;
            }
            Ok(())
        })
    }
}

struct LocalRecordSink<'sink, 'a> {
    sink: &'sink RecordSink<'a>,
    enricher: Enricher<'a>,
    /// The latest input, and its plan.
    current: Option<(usize, Arc<OutputPlan>)>,
    chunk: OutputChunk,
}

impl LocalSink for LocalRecordSink<'_, '_> {
    fn consume_batch(&mut self, batch: &mut InputBatch<'_>) -> Result<Option<FieldConflict>, Error> {
        self.current.take_if(|(input, _)| *input != batch.id.input);
        let (_, plan) = self.current.get_or_insert_with(|| {
            let plan = lock(&self.sink.plans)[&batch.id.input].clone();
            self.enricher.start_input(&plan.layout);
            (batch.id.input, plan)
        });
        let layout = &plan.layout;
        let first_status = batch.records.batch.statuses().first();
        let keeps_first_line =
            batch.oversized.is_some() || first_status.is_some_and(|&status| layout.keeps_line(status));
        if keeps_first_line && layout.conversion.is_none() {
            self.chunk.nul_count = batch.nul_count;
        }
        self.chunk.directive.clone_from(&batch.framed.directive);
        self.chunk.is_repeated_header = batch.framed.is_repeated_header;
        let out = &mut self.chunk.bytes;
        if batch.id.sequence == 0 {
            out.extend_from_slice(&plan.preamble);
        }
        if let Some(fragment) = batch.oversized {
            self.enricher.write_oversized(layout, fragment, out);
        }
        let conflict = self.enricher.write(layout, batch.reader, batch.records, out);
        self.sink.reorder_buffer.submit(batch.id, &mut self.chunk, |id, chunk| self.sink.write_chunk(id, chunk));
        Ok(conflict.map(|conflict| FieldConflict { line: conflict.line, name: layout.names[conflict.name].clone() }))
    }

    fn flush(&mut self) -> Result<RecordTally, Error> {
        Ok(self.enricher.take_tally())
    }

    fn cache_stats(&self) -> CacheStats {
        self.enricher.cache_stats()
    }
}
