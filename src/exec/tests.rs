use std::{
    fs,
    io::{self, Read},
    sync::Mutex,
};

use jiff::tz::TimeZone;

use super::{ExecutionResult, execute};
use crate::{
    aggregate::period::Zone,
    error::{Error, InputError},
    host::{Resolver, lru::CacheStats},
    list::SuffixList,
    plan::{FieldRequirements, JobConfig, Predicate},
    record::RecordTally,
    runtime::{Progress, Runtime, lock},
    sink::{Barrier, ChunkId, FieldConflict, InputBatch, LocalSink, PendingOutputs, RegisteredInput, Sink},
    source::{FolderFilter, Input, InputEntry, OutputFiles, expand_inputs},
};

/// Keeps the text of each chunk.
#[derive(Default)]
struct RecordingSink {
    is_ordered: bool,
    rejected_input: Option<usize>,
    failing_sequence: Option<u64>,
    registered_inputs: Mutex<Vec<usize>>,
    chunks: Mutex<Vec<(ChunkId, Vec<u8>)>>,
}

impl RecordingSink {
    /// Also checks that the input's sequence numbers have no gap, and that only its last chunk is marked so.
    fn reassemble(&self, input: usize) -> String {
        let mut chunks: Vec<_> = lock(&self.chunks).iter().filter(|(id, _)| id.input == input).cloned().collect();
        chunks.sort_by_key(|(id, _)| id.sequence);
        for (index, (id, _)) in chunks.iter().enumerate() {
            assert_eq!(*id, ChunkId { input, sequence: index as u64, is_last: index + 1 == chunks.len() });
        }
        String::from_utf8(chunks.into_iter().flat_map(|(_, text)| text).collect()).unwrap()
    }
}

impl Sink for &RecordingSink {
    fn add_requirements(&self, _: &mut FieldRequirements) {}

    fn is_ordered(&self) -> bool {
        self.is_ordered
    }

    fn register_input(&self, input: &RegisteredInput<'_>) -> Result<(), InputError> {
        if self.rejected_input == Some(input.index) {
            return Err(io::Error::other("rejected").into());
        }
        lock(&self.registered_inputs).push(input.index);
        Ok(())
    }

    fn create_local(&self, _: usize, _: usize) -> Box<dyn LocalSink + '_> {
        Box::new(*self)
    }

    fn finish(self: Box<Self>, _: &Barrier<'_>, _: &mut PendingOutputs) -> Result<(), Error> {
        Ok(())
    }
}

impl LocalSink for &RecordingSink {
    fn consume_batch(&mut self, batch: &mut InputBatch<'_>) -> Result<Option<FieldConflict>, Error> {
        assert!(lock(&self.registered_inputs).contains(&batch.id.input), "{:?} is not registered", batch.id);
        if self.failing_sequence == Some(batch.id.sequence) {
            return Err(Error::usage("the sink failed"));
        }
        lock(&self.chunks).push((batch.id, batch.records.block.text.bytes().to_vec()));
        Ok(None)
    }

    fn flush(&mut self) -> Result<RecordTally, Error> {
        Ok(RecordTally::default())
    }

    fn cache_stats(&self) -> CacheStats {
        CacheStats::default()
    }
}

fn run_inputs(inputs: Vec<Input<'_>>, sinks: &[&RecordingSink], threads: usize) -> Result<ExecutionResult, Error> {
    let config = JobConfig {
        list: SuffixList::bundled(),
        resolver: Resolver::new(SuffixList::bundled()),
        format_choice: None,
        fields: &[],
        assignments: Vec::new(),
        prefers_site_field: false,
        predicate: Predicate::default(),
        zone: Zone::utc(),
        log_zone: TimeZone::UTC,
        year: None,
        is_day_first: None,
        is_resumable: false,
        is_part: false,
        strict: false,
        max_line: 1 << 20,
        max_groups: usize::MAX,
        threads,
        cache_entries: 0,
        cache_budget: None,
        store: None,
        block_size: 1000,
    };
    let progress = Progress::default();
    let runtime = Runtime::new(&progress, threads);
    let entries =
        expand_inputs(inputs, &FolderFilter::new(&[]).unwrap(), &OutputFiles::new(&[""; 0], false), &runtime.pool);
    let sinks: Vec<_> = sinks.iter().map(|&sink| Box::new(sink) as Box<dyn Sink>).collect();
    execute(&config, &runtime, entries.into_iter().map(InputEntry::into_source).collect(), &sinks)
}

fn generate_log(line_count: usize) -> String {
    (0..line_count).map(|number| format!("host{number}.example.com\n")).collect()
}

#[test]
fn every_sink_gets_every_line_of_files_and_streams_once() {
    let logs = [30_000, 1, 20_000, 25_000].map(generate_log);
    let directory = tempfile::tempdir().unwrap();
    let paths = ["first", "second"].map(|name| directory.path().join(name));
    paths.iter().zip(&logs).for_each(|(path, log)| fs::write(path, log).unwrap());
    for (threads, is_ordered) in [(1, false), (1, true), (5, false), (5, true)] {
        let sinks = [RecordingSink { is_ordered, ..RecordingSink::default() }, RecordingSink::default()];
        let streams = logs[2..].iter().map(|log| Input::reader(log.as_bytes()));
        let inputs = paths.iter().map(Input::path).chain(streams).collect();
        let result = run_inputs(inputs, &sinks.each_ref(), threads).unwrap();
        for (index, log) in logs.iter().enumerate() {
            for sink in &sinks {
                assert!(sink.reassemble(index) == *log, "input {index} differs on {threads} threads");
            }
            assert_eq!(result.inputs[index].end_offset, log.len() as u64);
            assert_eq!(result.inputs[index].record_count, log.lines().count() as u64);
        }
        if is_ordered {
            assert_eq!(*lock(&sinks[0].registered_inputs), [0, 1, 2, 3]);
        }
    }
}

#[test]
fn a_failed_input_does_not_stop_the_others() {
    struct BrokenReader;

    impl Read for BrokenReader {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("broken"))
        }
    }

    let log = generate_log(20_000);
    let sink = RecordingSink { is_ordered: true, rejected_input: Some(1), ..RecordingSink::default() };
    let broken = Input::reader(log.as_bytes().chain(BrokenReader));
    let inputs = vec![broken, Input::reader(log.as_bytes()), Input::reader(log.as_bytes())];
    let result = run_inputs(inputs, &[&sink], 3).unwrap();
    let errors: Vec<_> = result.inputs.iter().map(|input| input.error.as_ref().map(ToString::to_string)).collect();
    assert_eq!(errors, [Some("broken".to_owned()), Some("rejected".to_owned()), None]);
    assert_eq!([0, 1, 2].map(|input| sink.reassemble(input).len()), [log.len(), 0, log.len()]);
}

#[test]
fn a_failed_sink_ends_a_run_over_an_endless_stream() {
    let log = generate_log(20_000);
    let sink = RecordingSink { failing_sequence: Some(500), ..RecordingSink::default() };
    let endless = Input::reader(log.as_bytes().chain(io::repeat(b'\n')));
    let error = run_inputs(vec![endless], &[&sink], 4).err();
    assert_eq!(error.map(|error| error.to_string()).as_deref(), Some("the sink failed"));
}
