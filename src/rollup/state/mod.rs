//! Saved rollups. `docs/saved-rollups.md` describes the format.

mod input;
mod merger;
mod overlap;
mod resume;
mod writer;

pub(crate) use merger::StateMerger;
pub(crate) use resume::{OutputPosition, OutputSchema, ResumeHeader, SavedState, TableColumns};
use serde::{Deserialize, Serialize};

use super::Provenance;
use crate::{aggregate::Spec, record::RecordCounts};

const MAGIC: &[u8; 8] = b"sitefold";
const VERSION: u32 = 2;
/// The most bytes of a frame, compressed or not.
const MAX_FRAME_BYTES: u64 = u32::MAX as u64;

#[derive(Serialize, Deserialize)]
struct Header {
    spec: Spec,
    provenance: Provenance,
    #[serde(rename = "accounting")]
    record_counts: RecordCounts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    resume: Option<ResumeHeader>,
}
