//! The state of each of a run's inputs.

use std::{
    hash::{BuildHasher, RandomState},
    io,
    sync::{Mutex, PoisonError},
};

use super::stats::{BlockStats, InputStats, MAX_REPORTED_BAD_LINES};
use crate::{
    bytes::stable_hash,
    error::InputError,
    format::{InputEnd, TableHeader},
    plan::{InputPlan, RequiredField},
    record::{RecordKind, Role},
    runtime::lock,
    sink::ChunkId,
};

/// How much of an input's start is part of its tag.
const TAG_BYTES: usize = 4096;

/// What detection found in an input that has lines.
pub(crate) struct DetectedInput {
    pub(crate) format: String,
    pub(crate) host_fields: Vec<String>,
    pub(crate) host_role: Option<Role>,
    pub(crate) required_fields: Vec<RequiredField>,
    pub(crate) table_header: Option<TableHeader>,
    /// The same whenever an unchanged file is read at one path.
    pub(crate) tag: u64,
    pub(crate) is_file: bool,
}

struct InputState {
    name: String,
    detected: Option<DetectedInput>,
    /// The failure to open, register or read it.
    error: Option<InputError>,
    stats: InputStats,
}

/// What became of one input.
pub(crate) struct InputOutcome {
    pub(crate) name: String,
    pub(crate) detected: Option<DetectedInput>,
    pub(crate) error: Option<InputError>,
    /// The decoded bytes that were processed.
    pub(crate) end_offset: u64,
    pub(crate) record_count: u64,
    /// Line numbers count from 1.
    pub(crate) first_bad_lines: Vec<(u64, RecordKind)>,
    /// A bit for each required field that some record has.
    pub(crate) present_fields: u128,
    pub(crate) line_count: u64,
    /// Present if it was read and its fingerprint was asked for.
    pub(crate) input_end: Option<Box<InputEnd>>,
    /// Whether a line failed it after the sinks had been given records.
    pub(crate) has_line_error: bool,
}

impl InputOutcome {
    /// Adds a later segment of the same input.
    pub(crate) fn append(&mut self, next: Self) {
        self.detected = next.detected.or(self.detected.take());
        self.error = self.error.take().or(next.error);
        self.end_offset += next.end_offset;
        self.record_count += next.record_count;
        self.present_fields |= next.present_fields;
        self.first_bad_lines.extend(next.first_bad_lines);
        self.first_bad_lines.truncate(MAX_REPORTED_BAD_LINES);
    }
}

pub(super) struct InputRegistry {
    inputs: Vec<Mutex<InputState>>,
}

impl InputRegistry {
    pub(super) fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let create_state = |name: &str| InputState {
            name: name.to_owned(),
            detected: None,
            error: None,
            stats: InputStats::default(),
        };
        Self { inputs: names.map(create_state).map(Mutex::new).collect() }
    }

    pub(super) fn len(&self) -> usize {
        self.inputs.len()
    }

    /// `head` is the start of the decoded input, and `line_count` the lines that earlier runs have read.
    pub(super) fn set_plan(
        &self,
        input: usize,
        plan: &InputPlan,
        version_tag: Option<String>,
        head: &[u8],
        line_count: u64,
    ) {
        lock(&self.inputs[input]).stats.total.line_count = line_count;
        if plan.is_empty {
            return;
        }
        let is_file = version_tag.is_some();
        let tag = match version_tag {
            Some(tag) => stable_hash(&[tag.as_bytes(), &head[..head.len().min(TAG_BYTES)]].concat()),
            // Nothing distinguishes one stream from another that has the same lines.
            None => RandomState::new().hash_one(input),
        };
        lock(&self.inputs[input]).detected = Some(DetectedInput {
            format: plan.format.title(),
            host_fields: plan.hosts.iter().map(|host| plan.format.describe(host)).collect(),
            host_role: plan.get_host_role(),
            required_fields: plan.required_fields.clone(),
            table_header: plan.format.get_table_header(),
            tag,
            is_file,
        });
    }

    pub(super) fn set_open_error(&self, input: usize, error: InputError) {
        let mut state = lock(&self.inputs[input]);
        state.detected = None;
        state.error = Some(error);
    }

    pub(super) fn set_read_error(&self, input: usize, error: io::Error) {
        lock(&self.inputs[input]).error.get_or_insert(error.into());
    }

    pub(super) fn add_block_stats(&self, id: ChunkId, stats: BlockStats) {
        lock(&self.inputs[id.input]).stats.add(id.sequence, stats);
    }

    pub(super) fn into_outcomes(self) -> Vec<InputOutcome> {
        let build_outcome = |state: Mutex<InputState>| {
            let InputState { name, detected, error, stats } =
                state.into_inner().unwrap_or_else(PoisonError::into_inner);
            let total = stats.total;
            InputOutcome {
                name,
                detected,
                line_count: total.line_count,
                input_end: total.input_end,
                has_line_error: total.first_error.is_some(),
                error: error.or(total.first_error.map(|(line, error)| error.into_input_error(line + 1))),
                end_offset: total.end_offset,
                record_count: total.record_count,
                first_bad_lines: total.first_bad_lines.into_iter().map(|(line, kind)| (line + 1, kind)).collect(),
                present_fields: total.present_fields,
            }
        };
        self.inputs.into_iter().map(build_outcome).collect()
    }
}
