//! Lists the files that may hold the inputs' logs: the inputs themselves, and their rotated files.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::{
    checkpoint::{Checkpoint, get_inode},
    log_text::{FileOrigin, ScannedFile, build_changed_error},
    siblings::{RotationEvidence, list_rotated_files},
};
use crate::{
    runtime::LazyThreadPool,
    source::{FolderFilter, Input, InputEntry, OutputFiles, expand_inputs},
};

/// A server goes on writing to a renamed log until it is told to reopen it.
pub(super) const ROTATED_FILE_IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// Opening more would slow down a run over many unchanged files.
const MAX_RETAINED_IN_ONE_RUN: usize = 256;

/// A file that could not be listed or opened.
pub(super) struct ScanFailure {
    pub(super) name: String,
    pub(super) error: io::Error,
}

#[derive(Default)]
pub(super) struct Listing {
    pub(super) files: Vec<ScannedFile>,
    pub(super) failures: Vec<ScanFailure>,
    /// Named inputs that do not exist, as between a rotation and the new file.
    pub(super) absent_paths: Vec<(PathBuf, ScanFailure)>,
    /// Whether files were renamed during the scan, so that it may lack some.
    pub(super) is_stale: bool,
}

/// An open file, as the latest scan found it.
struct RetainedFile {
    file: ScannedFile,
    /// When it was last among the inputs or changed.
    last_activity: SystemTime,
}

pub(crate) struct Scanner {
    paths: Vec<PathBuf>,
    filter: FolderFilter,
    output_paths: Vec<PathBuf>,
    writes_stdout: bool,
    /// Files stay open so that what is written to them is read, wherever they are moved.
    retained: HashMap<u64, RetainedFile>,
    max_retained_count: usize,
}

impl Scanner {
    pub(crate) fn new(
        paths: Vec<PathBuf>,
        filter: FolderFilter,
        output_paths: Vec<PathBuf>,
        writes_stdout: bool,
        follows: bool,
    ) -> Self {
        Self {
            paths,
            filter,
            output_paths,
            writes_stdout,
            retained: HashMap::new(),
            max_retained_count: (get_max_open_files() / 2).min(if follows {
                usize::MAX
            } else {
                MAX_RETAINED_IN_ONE_RUN
            }),
        }
    }

    pub(super) fn has_paths(&self) -> bool {
        !self.paths.is_empty()
    }

    /// Lists each file once.
    pub(super) fn scan(&mut self, checkpoint: &Checkpoint, now: SystemTime, pool: &LazyThreadPool) -> Listing {
        let outputs = OutputFiles::new(&self.output_paths, self.writes_stdout);
        let working_directory = std::env::current_dir().unwrap_or_default();
        let mut listing = self.list_inputs(&outputs, &working_directory, now, pool);
        let evidence = LazyCell::new(|| RotationEvidence::new(checkpoint));
        for (directory, names) in self.list_watched_names(&listing.files, &working_directory) {
            for rotated in list_rotated_files(&directory, &names) {
                let relative_path = rotated.path.strip_prefix(&working_directory).unwrap_or(&rotated.path);
                let entry = InputEntry::new(Input::path(relative_path));
                listing.is_stale |= entry.metadata.is_none() && !rotated.path.exists();
                if !outputs.contains(&entry)
                    && let Some(metadata) = entry.metadata
                {
                    let origin =
                        if evidence.is_input(&rotated, &metadata) { FileOrigin::Input } else { FileOrigin::Sibling };
                    listing.files.push(ScannedFile::new(entry.name, rotated.path, metadata, origin, now));
                }
            }
        }
        let mut file_ids = HashSet::with_capacity(listing.files.len());
        listing.files.retain(|file| file_ids.insert(file.id));
        self.attach_handles(&mut listing.files, &file_ids, now);
        listing
    }

    fn list_inputs(
        &self,
        outputs: &OutputFiles,
        working_directory: &Path,
        now: SystemTime,
        pool: &LazyThreadPool,
    ) -> Listing {
        let mut listing = Listing::default();
        let inputs = self.paths.iter().map(Input::path).collect();
        for InputEntry { name, input, metadata } in expand_inputs(inputs, &self.filter, outputs, pool) {
            let (path, error) = match (input, metadata) {
                (Ok(Input::Path(path)), Some(metadata)) => {
                    listing.files.push(ScannedFile::new(
                        name,
                        working_directory.join(path),
                        metadata,
                        FileOrigin::Input,
                        now,
                    ));
                    continue;
                }
                (Ok(Input::Path(path)), None) => {
                    let error = path.metadata().err().unwrap_or_else(build_changed_error);
                    (Some(path).filter(|path| self.paths.contains(path) && !path.exists()), error)
                }
                (input, _) => (None, input.err().unwrap_or_else(build_changed_error)),
            };
            match path {
                _ if error.kind() != io::ErrorKind::NotFound => listing.failures.push(ScanFailure { name, error }),
                Some(path) => listing.absent_paths.push((working_directory.join(path), ScanFailure { name, error })),
                None => listing.is_stale = true,
            }
        }
        listing
    }

    /// By directory, the names of inputs whose rotated files are not inputs themselves.
    fn list_watched_names(
        &self,
        files: &[ScannedFile],
        working_directory: &Path,
    ) -> BTreeMap<PathBuf, HashSet<OsString>> {
        let named_files = self.paths.iter().filter(|path| !path.is_dir()).map(|path| working_directory.join(path));
        let matched_files = files.iter().take_while(|_| self.filter.has_patterns()).map(|file| file.path.clone());
        let mut names = BTreeMap::<_, HashSet<_>>::new();
        for path in named_files.chain(matched_files) {
            if let Some((directory, name)) = path.parent().zip(path.file_name()) {
                names.entry(directory.to_owned()).or_default().insert(name.to_owned());
            }
        }
        names
    }

    fn attach_handles(&mut self, files: &mut Vec<ScannedFile>, file_ids: &HashSet<u64>, now: SystemTime) {
        for file in files.iter_mut() {
            if let Some(retained) = self.retained.get_mut(&file.id) {
                file.handle = retained.file.handle.clone();
                *retained = RetainedFile { file: file.clone(), last_activity: now };
            } else if self.retained.len() < self.max_retained_count
                && file.origin == FileOrigin::Input
                && get_inode(&file.metadata).is_some()
                && let Ok(handle) = file.open_handle()
            {
                file.handle = Some(handle);
                self.retained.insert(file.id, RetainedFile { file: file.clone(), last_activity: now });
            }
        }
        self.retained.retain(|id, RetainedFile { file, last_activity }| {
            if file_ids.contains(id) {
                return true;
            }
            let Ok(metadata) = file.open_handle().and_then(|handle| handle.metadata()) else { return false };
            if metadata.len() != file.metadata.len() {
                *last_activity = now;
            }
            let rescanned = ScannedFile::new(file.name.clone(), file.path.clone(), metadata, FileOrigin::Detached, now);
            *file = ScannedFile { id: *id, handle: file.handle.take(), ..rescanned };
            // It is listed once more after the timeout, when its last line is final.
            files.push(file.clone());
            now < *last_activity + ROTATED_FILE_IDLE_TIMEOUT
        });
    }
}

fn get_max_open_files() -> usize {
    const MAX_OPEN_FILES: u64 = 16_384;
    let limit = cfg_select! {
        unix => { rustix::process::getrlimit(rustix::process::Resource::Nofile).current }
        _ => { Some(512) }
    };
    limit.unwrap_or(MAX_OPEN_FILES).min(MAX_OPEN_FILES) as usize
}
