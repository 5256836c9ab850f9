//! What a saved rollup holds, besides its checkpoint, for a run to go on from it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{rollup::Aggregation, source::Checkpoint};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ResumeHeader {
    /// What has to be the same in every run, each under its option's name.
    pub(crate) settings: BTreeMap<String, String>,
    /// Whether the rows cover everything that was read, so that they can be merged.
    pub(crate) is_total: bool,
    pub(crate) output: Option<OutputPosition>,
    /// The rows of buckets that start before this have been written. In seconds since 1970.
    pub(crate) closed_before: Option<i64>,
}

/// The committed end of a file that is appended to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OutputPosition {
    /// Relative to the state's directory if it is below that, and otherwise absolute.
    pub(crate) path: String,
    pub(crate) len: u64,
    /// Of the bytes just before `len`.
    pub(crate) end_hash: u64,
    pub(crate) schema: OutputSchema,
}

/// What earlier records have fixed about an output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OutputSchema {
    /// The columns of converted records.
    pub(crate) columns: Option<Vec<String>>,
    /// A table that is not converted.
    pub(crate) table: Option<TableColumns>,
    /// The latest line that declared columns.
    pub(crate) directive: Option<Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TableColumns {
    pub(crate) separator: u8,
    /// In lower case.
    pub(crate) names: Vec<String>,
    pub(crate) input_name: String,
}

/// A state, as it is loaded.
pub(crate) struct SavedState {
    pub(crate) header: ResumeHeader,
    pub(crate) checkpoint: Checkpoint,
    pub(crate) aggregation: Aggregation,
}
