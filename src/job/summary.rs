//! What a run did.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::{Serialize, Serializer};

use crate::{
    error::InputError,
    list::Sections,
    record::{RecordCounts, RecordKind, RecordTally},
};

/// What a run did. It serialises to the JSON that `--summary` writes.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Each file or stream, in order.
    pub inputs: Vec<InputSummary>,
    /// The records read, of every kind.
    pub records: u64,
    /// The same by kind.
    pub kinds: RecordTally,
    /// Those of the records that the filter left out.
    pub excluded: u64,
    /// The values that metrics or the filter could not read, by their role.
    pub unreadable: BTreeMap<&'static str, u64>,
    /// In a [part](crate::Job::is_part), why each field that no record has would be an error, by a number that every part
    /// gives it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub absent_fields: BTreeMap<usize, String>,
    /// Blank lines, headers, comments and lines that are not requests.
    pub other_lines: u64,
    /// With [`Emit::Closed`](crate::Emit::Closed), the records that came after their bucket had closed.
    pub late_records: u64,
    /// The logs that end in an unfinished record, which a later run with the same state reads.
    pub unfinished_inputs: usize,
    /// The first few malformed and oversized lines.
    pub bad_lines: Vec<BadLine>,
    /// The version of the list in use.
    pub list_version: String,
    /// The days since it was published, if its version says.
    pub list_age_days: Option<i64>,
    /// A hash of the extra rules, if there are any.
    pub extra_rules: Option<String>,
    /// `all` or `icann`.
    pub sections: &'static str,
    /// The files that hold the result because an input failed.
    pub partial_outputs: Vec<PathBuf>,
    /// Whether the reader of the output closed it before the end.
    pub output_closed: bool,
    /// How fast it went.
    pub stats: Stats,
}

impl Summary {
    pub(super) fn new(counts: &RecordCounts, list_version: String, sections: Sections, stats: Stats) -> Self {
        Self {
            inputs: Vec::new(),
            absent_fields: BTreeMap::new(),
            records: counts.kinds.total(),
            kinds: counts.kinds,
            excluded: counts.excluded,
            unreadable: counts.unreadable().collect(),
            other_lines: counts.other_lines,
            late_records: 0,
            unfinished_inputs: 0,
            bad_lines: Vec::new(),
            list_version,
            list_age_days: None,
            extra_rules: None,
            sections: if sections == Sections::All { "all" } else { "icann" },
            partial_outputs: Vec::new(),
            output_closed: false,
            stats,
        }
    }

    /// Whether every input was read whole.
    pub fn is_complete(&self) -> bool {
        self.inputs.iter().all(|input| input.error.is_none())
    }

    /// Sets `seconds` to the total wall time, and adds the time outside the scan to `serial_seconds`.
    pub(super) fn finish_timing(&mut self, total_time: Duration) {
        let scan_seconds = std::mem::replace(&mut self.stats.seconds, total_time.as_secs_f64());
        self.stats.serial_seconds += self.stats.seconds - scan_seconds;
    }

    /// Whether there is anything to write, which there is not when inputs failed and none gave a record.
    pub(super) fn has_result(&self) -> bool {
        self.is_complete() || self.records > 0
    }
}

/// One file or stream.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct InputSummary {
    /// Its path, or a description.
    pub name: String,
    /// Its format, unless it is empty or was not read.
    pub format: Option<String>,
    /// The fields that the hosts came from.
    pub fields: Vec<String>,
    /// Whether the referrer was used because the format has no request host.
    pub defaulted_to_referer: bool,
    /// Its records, of every kind.
    pub records: u64,
    /// Why it failed.
    #[serde(serialize_with = "serialize_error")]
    pub error: Option<InputError>,
}

pub(super) fn serialize_error<S: Serializer>(error: &Option<InputError>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(ToString::to_string).serialize(serializer)
}

/// A line that was passed through unread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BadLine {
    /// The input's name.
    pub input: String,
    /// Counted from 1.
    pub line: u64,
    /// Malformed or oversized.
    pub kind: RecordKind,
}

/// Throughput, cache use and latency.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// From start to finish.
    pub seconds: f64,
    /// The part of that in which threads cannot share the work, or may not: before and after reading, and their turns.
    pub serial_seconds: f64,
    /// Of log text, after decompression.
    pub bytes: u64,
    /// Workers in use.
    pub threads: usize,
    /// Hosts that were resolved.
    pub lookups: u64,
    /// Those that a worker's cache answered.
    pub cache_hits: u64,
    /// Blocks processed.
    pub blocks: u64,
    /// The median time to process a block.
    pub block_p50_micros: u64,
    /// Its 99th percentile.
    pub block_p99_micros: u64,
    /// Its maximum.
    pub block_max_micros: u64,
}
