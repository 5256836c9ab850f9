//! How far each log has been read. Saved rollups hold this in postcard encoding, so its layout is fixed.

use std::{
    fs::Metadata,
    path::Path,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use crate::{
    bytes::{HashKey, stable_hash},
    format::{EndPolicy, Fingerprint, TableHeader},
};

/// The entries of this many deleted files are kept, in case they come back.
const MAX_DELETED_LOGS: usize = 1000;
/// A directory that is gone may only be unmounted, so all its entries are kept for this long.
const MISSING_DIRECTORY_RETENTION: Duration = Duration::from_hours(30 * 24);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// Random. It is the same in every version of one state.
    pub(crate) id: u64,
    /// When the first run started. Rotated files that are older were never under an input's name.
    pub(super) start_time: SystemTime,
    pub(crate) logs: Vec<LogEntry>,
}

/// One log, whichever file holds it now.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LogEntry {
    /// Of the text that has been consumed. Its length is the offset to resume at.
    pub(crate) fingerprint: Fingerprint,
    /// The lines before that offset.
    pub(super) line_count: u64,
    /// The absolute path at which it was last seen.
    pub(crate) path: String,
    /// The file in which it was last seen.
    pub(super) file_id: u64,
    /// That file's version when it was read to its end. `None` if it has to be opened again.
    pub(super) read_version: Option<u64>,
    /// Set if that read left an unfinished record.
    pub(super) hold_policy: Option<EndPolicy>,
    /// The header of a CSV or TSV log.
    pub(super) table_header: Option<TableHeader>,
    /// Whether the file lacks that header, which it has from the log that it replaced.
    pub(super) inherits_header: bool,
    /// The latest line that declared columns.
    pub(super) directive: Option<Vec<u8>>,
    pub(super) copies: Vec<LogCopy>,
    pub(super) missing_since: Option<SystemTime>,
}

/// Another file that holds the first `len` bytes of a log, such as one that is being compressed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LogCopy {
    pub(super) file_id: u64,
    pub(super) version: u64,
    pub(super) len: u64,
}

impl Checkpoint {
    pub(crate) fn new() -> Self {
        Self { id: HashKey::random().hash_word(1), start_time: SystemTime::now(), logs: Vec::new() }
    }

    /// Whether any text has been consumed.
    pub(crate) fn has_progress(&self) -> bool {
        self.logs.iter().any(|log| log.fingerprint.len > 0)
    }

    /// Bounds the entries whose files are gone.
    pub(crate) fn remove_deleted_logs(&mut self, now: SystemTime) {
        let is_missing = |log: &LogEntry| log.missing_since.is_some() && log.copies.is_empty();
        self.logs.retain(|log| !is_missing(log) || log.fingerprint.len > 0);
        let mut missing_logs: Vec<_> = self.logs.iter().enumerate().filter(|(_, log)| is_missing(log)).collect();
        missing_logs.sort_by_key(|(_, log)| log.missing_since);
        missing_logs.truncate(missing_logs.len().saturating_sub(MAX_DELETED_LOGS));
        let mut is_removed = vec![false; self.logs.len()];
        missing_logs.into_iter().for_each(|(index, log)| is_removed[index] = log.is_deleted(now));
        let mut flags = is_removed.into_iter();
        self.logs.retain(|_| flags.next() != Some(true));
    }
}

impl LogEntry {
    /// A file that is merely not among this run's inputs is not deleted.
    fn is_deleted(&self, now: SystemTime) -> bool {
        let path = Path::new(&self.path);
        match path.metadata() {
            Ok(metadata) => self.read_version.is_none() || compute_file_id(&metadata, path) != self.file_id,
            Err(_) if path.parent().is_some_and(Path::is_dir) => true,
            Err(_) => self.missing_since.is_some_and(|since| since + MISSING_DIRECTORY_RETENTION < now),
        }
    }
}

fn to_nanos(time: SystemTime) -> u128 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos()
}

/// The device and the inode number, where the system has those.
pub(super) fn get_inode(_metadata: &Metadata) -> Option<[u128; 2]> {
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            (_metadata.ino() != 0).then(|| [_metadata.dev().into(), _metadata.ino().into()])
        }
        _ => { None }
    }
}

fn hash_numbers<const N: usize>(numbers: [u128; N]) -> u64 {
    stable_hash(numbers.map(u128::to_le_bytes).as_flattened())
}

fn hash_path(path: &Path) -> u64 {
    stable_hash(path.as_os_str().as_encoded_bytes())
}

/// Stays the same when a file is renamed, if it has an inode. It says which content to compare first.
pub(super) fn compute_file_id(metadata: &Metadata, path: &Path) -> u64 {
    // Inode numbers are reused at once, but not with the same time of creation.
    let created = metadata.created().map_or(0, to_nanos);
    get_inode(metadata).map_or_else(|| hash_path(path), |[device, inode]| hash_numbers([device, inode, created]))
}

/// Changes with a file's content. `None` while a write could still leave its modification time unchanged.
pub(super) fn compute_file_version(metadata: &Metadata, path: &Path, now: SystemTime) -> Option<u64> {
    let modified = to_nanos(metadata.modified().ok()?);
    let resolution =
        if modified.is_multiple_of(1_000_000_000) { Duration::from_secs(2) } else { Duration::from_millis(20) };
    // Without a time of creation, only the path tells a file from an earlier one with its inode.
    let path_hash = if metadata.created().is_ok() { 0 } else { hash_path(path) };
    let version = hash_numbers([modified, metadata.len().into(), path_hash.into()]);
    (to_nanos(now).abs_diff(modified) > resolution.as_nanos()).then_some(version)
}
