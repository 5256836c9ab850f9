//! Finds the rotated files of a named log, and decides which of them are inputs.

use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    fs::Metadata,
    path::{Path, PathBuf},
    time::SystemTime,
};

use walkdir::WalkDir;

use super::{
    checkpoint::Checkpoint,
    rotation::{get_live_path, list_earlier_names},
};
use crate::source::FolderFilter;

pub(super) struct RotatedFile {
    pub(super) path: PathBuf,
    /// The named log from which rotation leads to `path`.
    named_path: PathBuf,
    /// False if it may be a worker's log (`app.1.log`) or, in a subdirectory, another server's.
    is_certain: bool,
}

/// The files in a directory and its subdirectories whose earlier name is among `names`.
pub(super) fn list_rotated_files(directory: &Path, names: &HashSet<OsString>) -> impl Iterator<Item = RotatedFile> {
    let walk = WalkDir::new(directory).min_depth(1).max_depth(2).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.depth() == 0 || !FolderFilter::is_hidden(entry.path())).flatten();
    entries.filter(|entry| entry.file_type().is_file()).filter_map(|entry| {
        let earlier =
            list_earlier_names(entry.path()).into_iter().find(|earlier| names.contains(OsStr::new(&earlier.name)))?;
        let is_certain = earlier.is_certain && entry.depth() == 1;
        Some(RotatedFile { path: entry.into_path(), named_path: directory.join(earlier.name), is_certain })
    })
}

/// What a checkpoint shows of how its logs are rotated.
pub(super) struct RotationEvidence<'a> {
    start_time: SystemTime,
    /// The live paths of the rotated files that hold a log.
    rotation_patterns: HashSet<PathBuf>,
    /// The paths from which text has been read.
    read_paths: HashSet<&'a Path>,
}

impl<'a> RotationEvidence<'a> {
    pub(super) fn new(checkpoint: &'a Checkpoint) -> Self {
        let get_pattern = |path: &Path| Some(get_live_path(path)).filter(|live_path| live_path != path);
        let logs = checkpoint.logs.iter();
        Self {
            start_time: checkpoint.start_time,
            rotation_patterns: logs.clone().filter_map(|log| get_pattern(Path::new(&log.path))).collect(),
            read_paths: logs.filter(|log| log.fingerprint.len > 0).map(|log| Path::new(&log.path)).collect(),
        }
    }

    /// Whether the file is read even if its content continues no log.
    pub(super) fn is_input(&self, file: &RotatedFile, metadata: &Metadata) -> bool {
        let is_after_start = |time: std::io::Result<SystemTime>| time.is_ok_and(|time| time > self.start_time);
        if !is_after_start(metadata.modified()) {
            return false;
        }
        let live_path = get_live_path(&file.path);
        if file.is_certain || self.rotation_patterns.contains(&live_path) {
            return true;
        }
        // Content cannot identify the copy of a log that is still unread, so a new file that no other log explains is it.
        !self.read_paths.contains(file.named_path.as_path())
            && is_after_start(metadata.created().or_else(|_| metadata.modified()))
            && (live_path == file.named_path || !live_path.exists())
    }
}
