//! What one input held. Blocks finish in any order, and get their line numbers here.

use std::collections::BTreeMap;

use crate::{error::InputError, format::InputEnd, record::RecordKind};

pub(crate) const MAX_REPORTED_BAD_LINES: usize = 5;

/// Why a line fails its input.
#[derive(Debug)]
pub(super) enum LineError {
    HeaderChanged,
    /// The record already has a field of this name.
    FieldConflict(String),
    AmbiguousDate,
    Strict(RecordKind),
}

impl LineError {
    /// `line` counts from 1.
    pub(super) fn into_input_error(self, line: u64) -> InputError {
        match self {
            Self::HeaderChanged => InputError::HeaderChanged { line },
            Self::FieldConflict(name) => InputError::Clash { line: Some(line), name },
            Self::AmbiguousDate => InputError::AmbiguousDate { line },
            Self::Strict(kind) => InputError::Strict { line, kind },
        }
    }
}

/// Of one block, or of several consecutive ones. Line numbers count from 0 at their start.
#[derive(Debug, Default)]
pub(super) struct BlockStats {
    /// In the decoded input.
    pub(super) end_offset: u64,
    pub(super) line_count: u64,
    pub(super) record_count: u64,
    pub(super) first_bad_lines: Vec<(u64, RecordKind)>,
    pub(super) first_error: Option<(u64, LineError)>,
    /// A bit for each required field that some record has.
    pub(super) present_fields: u128,
    pub(super) input_end: Option<Box<InputEnd>>,
}

impl BlockStats {
    /// Keeps the error of the earliest line.
    pub(super) fn add_error(&mut self, line_number: u64, error: LineError) {
        if self.first_error.as_ref().is_none_or(|(first_line, _)| line_number < *first_line) {
            self.first_error = Some((line_number, error));
        }
    }

    fn append(&mut self, next: Self) {
        let bad_lines = next.first_bad_lines.into_iter().take(MAX_REPORTED_BAD_LINES - self.first_bad_lines.len());
        self.first_bad_lines.extend(bad_lines.map(|(line, kind)| (self.line_count + line, kind)));
        if let Some((line, error)) = next.first_error {
            self.add_error(self.line_count + line, error);
        }
        self.end_offset = next.end_offset;
        self.line_count += next.line_count;
        self.record_count += next.record_count;
        self.present_fields |= next.present_fields;
        self.input_end = self.input_end.take().or(next.input_end);
    }
}

#[derive(Debug, Default)]
pub(super) struct InputStats {
    /// Of the blocks before `next_sequence`.
    pub(super) total: BlockStats,
    next_sequence: u64,
    out_of_order: BTreeMap<u64, BlockStats>,
}

impl InputStats {
    pub(super) fn add(&mut self, sequence: u64, stats: BlockStats) {
        self.out_of_order.insert(sequence, stats);
        while let Some(next) = self.out_of_order.remove(&self.next_sequence) {
            self.total.append(next);
            self.next_sequence += 1;
        }
        if self.out_of_order.is_empty() {
            // An emptied map keeps a large node, and a job may have many inputs.
            self.out_of_order = BTreeMap::new();
        }
    }
}
