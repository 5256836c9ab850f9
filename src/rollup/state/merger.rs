//! Checks that saved rollups are compatible, and streams their rows into one aggregator.

use std::{collections::BTreeSet, io::Read, sync::Arc};

use super::{
    Header, SavedState,
    input::{FrameReader, StateInput, read_header},
    overlap::{InputIndex, Overlap},
};
use crate::{
    aggregate::{
        Aggregator, ChunkStore, GroupInserter, Key, Spec,
        accumulator::{AccumulatorSet, MAX_STATES_BYTES, Metric},
        key_encoding::{KeyComponent, is_name_byte, split_bucket},
        varint::{take_bytes, take_varint},
    },
    bytes::Padded,
    error::{Error, StateError},
    rollup::{Aggregation, Timeline, provenance::TimeRange},
    runtime::LazyThreadPool,
    source::Checkpoint,
};

const MAX_VARINT_BYTES: usize = 10;
/// A query name of escaped bytes, with its length and its records.
const MAX_HOST_ENTRY_BYTES: usize = 2048;

/// Why a state could not be added.
enum LoadError {
    State(StateError),
    Job(Error),
}

impl From<StateError> for LoadError {
    fn from(error: StateError) -> Self {
        Self::State(error)
    }
}

impl From<Error> for LoadError {
    fn from(error: Error) -> Self {
        Self::Job(error)
    }
}

/// Adds saved rollups together. After an error it is of no use.
pub(crate) struct StateMerger<'a> {
    store: Arc<ChunkStore>,
    max_groups: usize,
    pool: &'a LazyThreadPool,
    pub(crate) accepts_other_lists: bool,
    pub(crate) accepts_overlap: bool,
    merged: Option<(Header, GroupInserter<'a>)>,
    names: Vec<String>,
    input_index: InputIndex,
    /// The distinct ranges of the inputs so far, of which no two overlap.
    time_ranges: BTreeSet<TimeRange>,
    /// Whether it loads one state to go on from, whose checkpoint it then keeps.
    is_resuming: bool,
    checkpoint: Option<Checkpoint>,
}

impl<'a> StateMerger<'a> {
    pub(crate) fn new(store: Arc<ChunkStore>, max_groups: usize, pool: &'a LazyThreadPool) -> Self {
        Self {
            store,
            max_groups,
            pool,
            accepts_other_lists: false,
            accepts_overlap: false,
            merged: None,
            names: Vec::new(),
            input_index: InputIndex::default(),
            time_ranges: BTreeSet::new(),
            is_resuming: false,
            checkpoint: None,
        }
    }

    pub(crate) fn load_state(mut self, name: &str, state: impl Read) -> Result<SavedState, Error> {
        self.is_resuming = true;
        self.add(name, state)?;
        let header = self.merged.as_mut().and_then(|(header, _)| header.resume.take());
        let Some((header, checkpoint)) = header.zip(self.checkpoint.take()) else {
            return Err(Error::State { name: name.to_owned(), source: StateError::NoCheckpoint });
        };
        Ok(SavedState { header, checkpoint, aggregation: self.finish()? })
    }

    /// Returns the records that the rollup was made from.
    pub(crate) fn add(&mut self, name: &str, state: impl Read) -> Result<u64, Error> {
        let mut input = StateInput::new(state);
        self.load(name, &mut input).map_err(|error| match (input.read_error, error) {
            (Some(source), _) => Error::Input { name: name.to_owned(), source },
            (None, LoadError::State(source)) => Error::State { name: name.to_owned(), source },
            (None, LoadError::Job(error)) => error,
        })
    }

    fn load(&mut self, name: &str, input: &mut StateInput<impl Read>) -> Result<u64, LoadError> {
        let (mut header, checkpoint) = read_header(input)?;
        if self.is_resuming {
            self.checkpoint = checkpoint;
        } else if let Some(checkpoint) = &checkpoint {
            header.provenance.add_checkpoint(checkpoint);
        }
        let record_counts = header.record_counts;
        if let Err(error) = self.merge_header(name, header) {
            // A damaged header may merely look incompatible.
            input.verify_remaining()?;
            return Err(error.into());
        }
        let (header, inserter) = self.merged.as_mut().expect("a header has been merged");
        let mut loader =
            RowLoader { spec: &header.spec, inserter, unclaimed_records: record_counts.records(), buffer: Vec::new() };
        while let Some(mut frame) = input.next_frame()? {
            self.store.check_cancelled()?;
            for _ in 0..frame.parse(MAX_VARINT_BYTES, take_varint)? {
                loader.load_row(&mut frame)?;
            }
            frame.finish()?;
        }
        if loader.unclaimed_records == 0 { Ok(record_counts.kinds.total()) } else { Err(StateError::Damaged.into()) }
    }

    fn merge_header(&mut self, name: &str, mut header: Header) -> Result<(), StateError> {
        if !self.is_resuming && header.resume.take().is_some_and(|resume| !resume.is_total) {
            return Err(StateError::NoTotal);
        }
        let inputs = std::mem::take(&mut header.provenance.inputs);
        let time_ranges: BTreeSet<_> = inputs.iter().map(|input| input.time_range).collect();
        if let Some((merged, _)) = &mut self.merged {
            // A rollup without records has no field, and fits any.
            header.provenance.field = header.provenance.field.or(merged.provenance.field.clone());
            merged.provenance.field = merged.provenance.field.take().or(header.provenance.field.clone());
            let fits =
                |range: &TimeRange| self.time_ranges.iter().all(|other| other == range || !other.overlaps(*range));
            if time_ranges.iter().all(fits) || self.accepts_overlap {
                merged.provenance.extend_time_range(&header.provenance);
                header.provenance.extend_time_range(&merged.provenance);
            }
            let differences = list_differences(&header, merged, &self.names[0], self.accepts_other_lists);
            if !differences.is_empty() {
                return Err(StateError::Differs { first: self.names[0].clone(), differences });
            }
        }
        match self.input_index.find_overlap(&inputs).filter(|_| !self.accepts_overlap) {
            Some(Overlap::SameInput(owner)) => return Err(StateError::Repeats(self.names[owner].clone())),
            Some(Overlap::Content(owner, inputs)) => {
                return Err(StateError::Overlaps { first: self.names[owner].clone(), inputs });
            }
            None => self.input_index.extend(inputs, self.names.len()),
        }
        self.time_ranges.extend(time_ranges);
        self.names.push(name.to_owned());
        let Some((merged, _)) = &mut self.merged else {
            let accumulators = AccumulatorSet::for_metrics(&header.spec.metrics);
            let aggregator = Aggregator::new(self.store.clone(), accumulators, self.max_groups, self.pool);
            self.merged = Some((header, GroupInserter::new(aggregator)));
            return Ok(());
        };
        merged.provenance.list_versions.extend(header.provenance.list_versions);
        merged.record_counts += header.record_counts;
        if merged.record_counts.is_valid() { Ok(()) } else { Err(StateError::Damaged) }
    }

    /// At least one state has to have been added.
    pub(crate) fn finish(self) -> Result<Aggregation, Error> {
        let (Header { spec, mut provenance, record_counts, .. }, inserter) = self.merged.expect("a merge has an input");
        provenance.inputs = self.input_index.inputs;
        let has_hosts = spec.metrics.contains(&Metric::Hosts);
        Ok(Aggregation {
            spec,
            provenance,
            record_counts,
            has_hosts,
            timeline: Timeline::default(),
            groups: inserter.finish()?,
        })
    }
}

fn list_differences(header: &Header, first: &Header, first_name: &str, accepts_other_lists: bool) -> Vec<String> {
    let [settings, first_settings] = [header, first].map(|header| header.provenance.settings(&header.spec));
    let describe = |option: &String| {
        let [value, first_value] =
            [&settings, &first_settings].map(|all| all.get(option).map_or("not set", String::as_str));
        (value != first_value).then(|| format!("{option} is {value} in this rollup and {first_value} in {first_name}"))
    };
    let options: BTreeSet<&String> = settings.keys().chain(first_settings.keys()).collect();
    let mut differences: Vec<String> = options.into_iter().filter_map(describe).collect();
    if !accepts_other_lists && header.provenance.list_versions != first.provenance.list_versions {
        let [version, first_version] = [header, first].map(|header| header.provenance.list_version());
        differences.push(format!(
            "the list is {version} in this rollup and {first_version} in {first_name}, which --mix-lists accepts"
        ));
    }
    differences
}

/// Validates and inserts the rows of one state. A right checksum does not rule out rows that sitefold would not write.
struct RowLoader<'merger, 'a> {
    spec: &'merger Spec,
    inserter: &'merger mut GroupInserter<'a>,
    /// The header's records that no row has accounted for yet.
    unclaimed_records: u64,
    /// The latest key or host.
    buffer: Vec<u8>,
}

impl RowLoader<'_, '_> {
    fn load_row(&mut self, frame: &mut FrameReader<'_>) -> Result<(), LoadError> {
        let key_len = frame.parse(MAX_VARINT_BYTES, |rest| usize::try_from(take_varint(rest)?).ok())?;
        let key = frame.parse(key_len, |rest| Some(Padded::copied(rest.split_off(..key_len)?, &mut self.buffer)))?;
        let records = frame.parse(MAX_VARINT_BYTES, take_varint)?;
        self.unclaimed_records = self.unclaimed_records.checked_sub(records).ok_or(StateError::Damaged)?;
        if records == 0 || !is_valid_key(self.spec, key) {
            return Err(StateError::Damaged.into());
        }
        let (accumulators, index) = self.inserter.add_group(key, records)?;
        frame.parse(MAX_STATES_BYTES, |states| accumulators.merge_saved_states(index, states, records))?;

        let has_hosts = self.spec.metrics.contains(&Metric::Hosts);
        let mut unclaimed_records = records;
        for _ in 0..frame.parse(MAX_VARINT_BYTES, take_varint)? {
            let host_records = frame.parse(MAX_HOST_ENTRY_BYTES, |rest| {
                let is_valid = |host: &&[u8]| has_hosts && host.iter().all(|&byte| is_name_byte(byte) || byte == b'\\');
                take_bytes(rest).filter(is_valid)?.clone_into(&mut self.buffer);
                take_varint(rest)
            })?;
            unclaimed_records = unclaimed_records.checked_sub(host_records).ok_or(StateError::Damaged)?;
            self.inserter.add_host(&self.buffer, host_records)?;
        }
        Ok(())
    }
}

fn is_valid_key(spec: &Spec, key: Padded<'_>) -> bool {
    let components = if spec.every.is_some() { split_bucket(key).map(|(components, _)| components) } else { Some(key) };
    components.is_some_and(|mut rest| {
        let take_valid = |key: &Key| KeyComponent::take(&mut rest).is_some_and(|it| it.is_valid(*key == Key::Site));
        spec.keys.iter().all(take_valid) && rest.len == 0
    })
}
