//! Reads each record of changing files once. A run is a series of rounds: each scans the files, matches them to the
//! checkpoint's logs by content, and reads what is new as finite segments.

mod checkpoint;
mod log_text;
mod matcher;
mod pipe;
mod rotation;
mod scan;
mod segment;
mod siblings;
mod tracker;

pub(crate) use checkpoint::Checkpoint;
pub(crate) use rotation::get_live_path;
pub(crate) use scan::Scanner;
pub(crate) use tracker::{LogTracker, RoundKind, SegmentEnd};
