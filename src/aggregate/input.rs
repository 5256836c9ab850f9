//! What an aggregation reads from a batch.

use std::ops::Range;

use crate::{format::NumericColumns, record::RecordBatch};

/// A batch of records, and where it has what an aggregation reads.
pub(crate) struct AggregateInput<'a> {
    pub(crate) records: RecordBatch<'a>,
    pub(crate) numbers: &'a NumericColumns,
    pub(crate) columns: &'a ColumnIndexes,
}

/// The columns of one input's batches that hold text for its groups.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnIndexes {
    /// The host that is counted.
    pub(crate) host: usize,
    /// The host that `party` compares, if the counted one is the referrer.
    pub(crate) request_host: Option<usize>,
    pub(crate) referer: Option<usize>,
    pub(crate) client: Option<usize>,
    /// One for each [`Key::Logged`].
    pub(crate) logged_keys: Vec<KeyColumns>,
}

/// The columns whose values, joined by spaces, make one key.
#[derive(Clone, Debug)]
pub(crate) struct KeyColumns {
    pub(crate) columns: Range<usize>,
    pub(crate) is_client: bool,
}
