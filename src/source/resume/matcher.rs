//! Decides by content which log each file holds.
//!
//! A file is, in this order: its own entry's log, a copy of a file that is present, the continuation of a log whose
//! file is gone, or a new log. Short content is evidence of a copy only together with a rotated name.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    checkpoint::{LogCopy, LogEntry},
    log_text::{FileHead, FileOrigin, ScannedFile, build_changed_error},
    rotation::list_earlier_paths,
};
use crate::{
    format::{DISTINCTIVE_LINE_COUNT, Fingerprint},
    runtime::LazyThreadPool,
};

/// Which file holds each log now.
pub(super) struct Matches {
    /// For each log, an index into the files.
    pub(super) owners: Vec<Option<usize>>,
    /// For each file, its head if it was opened.
    pub(super) heads: Vec<Option<FileHead>>,
    /// By index into the files.
    pub(super) errors: Vec<(usize, io::Error)>,
    /// The files that were inputs at an earlier scan and are still unread, whatever their names are now.
    unread_inputs: HashSet<usize>,
    /// The logs that were at another path before this scan, and that path.
    pub(super) moved_logs: Vec<(usize, String)>,
    /// Whether any entry was added or changed.
    pub(super) has_changes: bool,
}

/// The number of line hashes and the last of them, which covers all those lines.
type LineKey = (usize, u32);

fn get_line_key(line_hashes: &[u32]) -> LineKey {
    (line_hashes.len(), line_hashes.last().copied().unwrap_or(0))
}

/// Updates `logs` to the scanned `files`. `ignored_files` has the id and version of siblings that match no log.
pub(super) fn match_files(
    logs: &mut Vec<LogEntry>,
    files: &[ScannedFile],
    ignored_files: &mut HashSet<(u64, u64)>,
    now: SystemTime,
    pool: &LazyThreadPool,
) -> Matches {
    let mut matches = Matches {
        owners: vec![None; logs.len()],
        heads: files.iter().map(|_| None).collect(),
        errors: Vec::new(),
        moved_logs: Vec::new(),
        unread_inputs: HashSet::new(),
        has_changes: false,
    };
    let mut unknown_files = match_own_files(logs, files, &mut matches, pool);
    // A log may be in a file that was renamed just now, so no other file may claim it.
    if matches.errors.iter().any(|(_, error)| error.kind() == io::ErrorKind::NotFound) {
        return matches;
    }
    let mut known_copies = HashSet::new();
    let file_versions: HashSet<_> =
        unknown_files.iter().map(|&index| (files[index].id, files[index].version)).collect();
    for (log, owner) in logs.iter_mut().zip(&matches.owners) {
        if owner.is_none() && log.missing_since.is_none() {
            log.missing_since = Some(now);
            log.copies.clear();
            ignored_files.clear();
            matches.has_changes = true;
        }
        // A longer copy may hold text that its original lost before it was read.
        log.copies.retain(|copy| {
            copy.len <= log.fingerprint.len && file_versions.contains(&(copy.file_id, Some(copy.version)))
        });
        known_copies.extend(log.copies.iter().map(|copy| copy.file_id));
    }
    unknown_files.retain(|&index| {
        let file = &files[index];
        let is_ignored = file.origin != FileOrigin::Input
            && file.version.is_some_and(|version| ignored_files.contains(&(file.id, version)));
        !is_ignored && !known_copies.contains(&file.id)
    });
    if !unknown_files.is_empty() {
        read_heads(files, &unknown_files, &mut matches, pool);
        for index in Matcher::new(logs, files, &mut matches).match_unknown_files(unknown_files) {
            ignored_files.extend(files[index].version.map(|version| (files[index].id, version)));
        }
    }
    matches.errors.retain(|(index, _)| files[*index].origin != FileOrigin::Sibling);
    matches
}

/// Gives each log to the file in which it was last seen, if that still starts with it. Returns the other files.
fn match_own_files(
    logs: &mut [LogEntry],
    files: &[ScannedFile],
    matches: &mut Matches,
    pool: &LazyThreadPool,
) -> Vec<usize> {
    // After `copytruncate` several entries have one file, and its own is the one that is not missing.
    let mut log_indexes = HashMap::with_capacity(logs.len());
    for (index, log) in logs.iter().enumerate() {
        let known_index = log_indexes.entry(log.file_id).or_insert(index);
        if log.missing_since.is_none() {
            *known_index = index;
        }
    }
    let mut unknown_files = Vec::new();
    let mut changed_files = Vec::new();
    for (file_index, file) in files.iter().enumerate() {
        match log_indexes.get(&file.id) {
            Some(&index) if file.version.is_some() && logs[index].read_version == file.version => {
                matches.assign(&mut logs[index], index, file, file_index);
            }
            Some(&index) if logs[index].fingerprint.len == 0 => {
                // Nothing of it has been read, so it may yet turn out to be a copy.
                matches.unread_inputs.insert(file_index);
                unknown_files.push(file_index);
            }
            Some(&index) if file.metadata.len() > 0 => changed_files.push((file_index, index)),
            _ => unknown_files.push(file_index),
        }
    }
    let verify = |(file_index, index): (usize, usize)| {
        let expected = &logs[index].fingerprint;
        let result = files[file_index].open_text(None).and_then(|mut text| {
            let head = FileHead::new(&text);
            Ok((text.skip(expected.len)?.build() == *expected).then_some(head))
        });
        (file_index, index, result)
    };
    for (file_index, index, result) in pool.map(changed_files, verify) {
        match result {
            Ok(None) => {
                logs[index].read_version = None;
                unknown_files.push(file_index);
                continue;
            }
            Ok(head) => matches.heads[file_index] = head,
            Err(error) => matches.errors.push((file_index, error)),
        }
        matches.assign(&mut logs[index], index, &files[file_index], file_index);
    }
    unknown_files
}

fn read_heads(files: &[ScannedFile], indexes: &[usize], matches: &mut Matches, pool: &LazyThreadPool) {
    let read_head = |index: usize| {
        let mut text = files[index].open_text(None)?;
        let head = FileHead::new(&text);
        // This reports a file that gives an error in place of text.
        text.skip(1).map(|_| head)
    };
    for (&index, result) in indexes.iter().zip(pool.map(indexes.to_vec(), read_head)) {
        match result {
            Ok(head) => matches.heads[index] = Some(head),
            Err(error) => matches.errors.push((index, error)),
        }
    }
}

impl Matches {
    fn assign(&mut self, log: &mut LogEntry, log_index: usize, file: &ScannedFile, file_index: usize) {
        self.owners[log_index] = Some(file_index);
        if log.file_id != file.id {
            log.file_id = file.id;
            log.read_version = None;
            self.has_changes = true;
        }
        if log.missing_since.take().is_some()
            || log.path.as_bytes() != file.path.as_os_str().as_encoded_bytes()
                && log.path != file.path.to_string_lossy()
        {
            self.moved_logs
                .push((log_index, std::mem::replace(&mut log.path, file.path.to_string_lossy().into_owned())));
            self.has_changes = true;
        }
    }
}

/// Finds the logs of files that no entry names.
struct Matcher<'a> {
    logs: &'a mut Vec<LogEntry>,
    files: &'a [ScannedFile],
    matches: &'a mut Matches,
    /// The logs without a file.
    missing_logs: HashMap<LineKey, HashMap<Fingerprint, Vec<usize>>>,
    /// The logs whose first lines are distinctive, and those in detached files by their first line.
    logs_by_lines: HashMap<LineKey, Vec<usize>>,
    logs_by_path: HashMap<PathBuf, Vec<usize>>,
    /// Of whole files, by their index.
    fingerprints: HashMap<usize, Fingerprint>,
}

impl<'a> Matcher<'a> {
    fn new(logs: &'a mut Vec<LogEntry>, files: &'a [ScannedFile], matches: &'a mut Matches) -> Self {
        let mut missing_logs = HashMap::<_, HashMap<_, Vec<_>>>::new();
        for (index, LogEntry { fingerprint, .. }) in logs.iter().enumerate() {
            if matches.owners[index].is_none() && fingerprint.len > 0 {
                let by_fingerprint = missing_logs.entry(get_line_key(&fingerprint.line_hashes)).or_default();
                by_fingerprint.entry(fingerprint.clone()).or_default().push(index);
            }
        }
        let mut matcher = Self {
            logs,
            files,
            matches,
            missing_logs,
            logs_by_lines: HashMap::new(),
            logs_by_path: HashMap::new(),
            fingerprints: HashMap::new(),
        };
        (0..matcher.logs.len()).for_each(|index| matcher.index_log(index));
        matcher
    }

    fn index_log(&mut self, index: usize) {
        let log = &self.logs[index];
        let owner = self.matches.owners[index];
        let head = owner.and_then(|owner| self.matches.heads[owner].as_ref());
        let line_hashes = head.map_or(&log.fingerprint.line_hashes, |head| &head.line_hashes);
        if line_hashes.len() == DISTINCTIVE_LINE_COUNT {
            self.logs_by_lines.entry(get_line_key(line_hashes)).or_default().push(index);
        }
        if owner.is_some_and(|owner| self.files[owner].origin == FileOrigin::Detached) {
            self.logs_by_lines.entry(get_line_key(&line_hashes[..line_hashes.len().min(1)])).or_default().push(index);
        }
        self.logs_by_path.entry(log.path.clone().into()).or_default().push(index);
    }

    /// Returns the files that belong to no log.
    fn match_unknown_files(mut self, mut indexes: Vec<usize>) -> Vec<usize> {
        indexes.retain(|&index| self.matches.heads[index].is_some());
        // An original comes before its copies.
        indexes.sort_by_key(|&index| (!self.get_head(index).is_plain, self.files[index].path.as_os_str().len(), index));
        // A shorter copy is not certain, so those are matched once every log that can be continued has its file.
        for accepts_shorter_copies in [false, true] {
            indexes.retain(|&index| {
                let result = self.match_file(index, accepts_shorter_copies);
                result.map_err(|error| self.matches.errors.push((index, error))) == Ok(false)
            });
        }
        indexes
    }

    /// Returns whether the file now belongs to a log.
    fn match_file(&mut self, index: usize, accepts_shorter_copies: bool) -> io::Result<bool> {
        let is_input = self.files[index].origin == FileOrigin::Input || self.matches.unread_inputs.contains(&index);
        if !is_input && self.list_missing_fingerprints(index).is_empty() {
            return Ok(false);
        }
        if self.match_copy(index)? || self.match_continuation(index)? {
            return Ok(true);
        }
        match self.find_longer_log(index)? {
            None if is_input => self.add_log(index),
            Some((log_index, len)) if accepts_shorter_copies => self.add_copy(log_index, index, len),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn get_head(&self, file_index: usize) -> &FileHead {
        self.matches.heads[file_index].as_ref().expect("only a file that has been opened is matched")
    }

    fn get_fingerprint(&mut self, file_index: usize) -> io::Result<Fingerprint> {
        if !self.fingerprints.contains_key(&file_index) {
            self.fingerprints.insert(file_index, self.files[file_index].compute_fingerprint(u64::MAX)?);
        }
        Ok(self.fingerprints[&file_index].clone())
    }

    fn claim(&mut self, log_index: usize, file_index: usize) {
        self.matches.assign(&mut self.logs[log_index], log_index, &self.files[file_index], file_index);
        self.index_log(log_index);
    }

    fn add_log(&mut self, file_index: usize) {
        self.logs.push(LogEntry::default());
        self.matches.owners.push(None);
        self.claim(self.logs.len() - 1, file_index);
    }

    fn add_copy(&mut self, log_index: usize, file_index: usize, len: u64) {
        let file = &self.files[file_index];
        self.logs[log_index].copies.extend(file.version.map(|version| LogCopy { file_id: file.id, version, len }));
    }

    /// The logs at a path from which rotation leads to this file.
    fn list_logs_by_name(&self, path: &Path) -> Vec<usize> {
        list_earlier_paths(path).iter().filter_map(|path| self.logs_by_path.get(path)).flatten().copied().collect()
    }

    /// The logs that this file may be a copy of, whatever its name.
    fn list_logs_by_lines(&self, file_index: usize) -> impl Iterator<Item = usize> {
        let line_hashes = &self.get_head(file_index).line_hashes;
        let distinctive_key = (line_hashes.len() == DISTINCTIVE_LINE_COUNT).then(|| get_line_key(line_hashes));
        let keys = distinctive_key.into_iter().chain([get_line_key(&line_hashes[..line_hashes.len().min(1)])]);
        keys.filter_map(|key| self.logs_by_lines.get(&key)).flatten().copied()
    }

    /// Matches a file of which a present one is a longer or a shorter version. The longer one holds the log.
    fn match_copy(&mut self, file_index: usize) -> io::Result<bool> {
        let mut log_indexes = self.list_logs_by_name(&self.files[file_index].path);
        log_indexes.extend(self.list_logs_by_lines(file_index));
        for log_index in log_indexes {
            let Some(owner) = self.matches.owners[log_index] else { continue };
            let head = self.get_head(file_index);
            let owner_hashes = self.matches.heads[owner]
                .as_ref()
                .map_or(&self.logs[log_index].fingerprint.line_hashes, |head| &head.line_hashes);
            if !owner_hashes.starts_with(&head.line_hashes[..head.complete_line_count]) {
                continue;
            }
            let own = self.get_fingerprint(file_index)?;
            if self.files[owner].compute_fingerprint(own.len)? == own {
                self.add_copy(log_index, file_index, own.len);
                return Ok(true);
            }
            // The comparison shows nothing if the owner has been truncated since it was matched.
            let consumed = &self.logs[log_index].fingerprint;
            if self.files[owner].compute_fingerprint(consumed.len)? != *consumed {
                return Err(build_changed_error());
            }
            let owners = self.get_fingerprint(owner)?;
            if owners.is_distinctive() && self.files[file_index].compute_fingerprint(owners.len)? == owners {
                self.claim(log_index, file_index);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Those of the missing logs whose first lines this file has.
    fn list_missing_fingerprints(&self, file_index: usize) -> Vec<Fingerprint> {
        let line_hashes = &self.get_head(file_index).line_hashes;
        let keys = (0..=line_hashes.len()).map(|count| get_line_key(&line_hashes[..count]));
        keys.filter_map(|key| self.missing_logs.get(&key)).flat_map(HashMap::keys).cloned().collect()
    }

    /// Matches a file that starts with all that was read of a missing log, and prefers the longest such log.
    fn match_continuation(&mut self, file_index: usize) -> io::Result<bool> {
        let mut candidates = self.list_missing_fingerprints(file_index);
        candidates.sort_by_key(|fingerprint| Reverse(fingerprint.len));
        for same_len in candidates.chunk_by(|left, right| left.len == right.len) {
            let own = self.files[file_index].compute_fingerprint(same_len[0].len)?;
            if same_len.contains(&own)
                && let Some(by_fingerprint) = self.missing_logs.get_mut(&get_line_key(&own.line_hashes))
                && let Some(log_index) = by_fingerprint.get_mut(&own).and_then(Vec::pop)
            {
                by_fingerprint.retain(|_, log_indexes| !log_indexes.is_empty());
                self.claim(log_index, file_index);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A missing log of which this file is a shorter copy, and the file's length. The log's end was read between the
    /// copy and the truncation.
    fn find_longer_log(&self, file_index: usize) -> io::Result<Option<(usize, u64)>> {
        let mut log_indexes = self.list_logs_by_name(&self.files[file_index].path);
        let head = self.get_head(file_index);
        if head.complete_len.is_none() {
            log_indexes.extend(self.list_logs_by_lines(file_index));
        }
        log_indexes.retain(|&index| self.matches.owners[index].is_none());
        if log_indexes.is_empty() {
            return Ok(None);
        }
        let own = self.files[file_index].compute_fingerprint(head.complete_len.unwrap_or(u64::MAX))?;
        let log_index = log_indexes
            .into_iter()
            .find(|&index| !own.line_hashes.is_empty() && own.may_be_prefix_of(&self.logs[index].fingerprint));
        Ok(log_index.map(|log_index| (log_index, own.len)))
    }
}
