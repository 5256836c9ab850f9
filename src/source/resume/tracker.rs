//! Plans each round's segments, and advances the checkpoint by what was read.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs::Metadata,
    io,
    path::Path,
    thread::Scope,
    time::{Duration, Instant, SystemTime},
};

use super::{
    checkpoint::{Checkpoint, LogEntry},
    log_text::{FileHead, FileOrigin, ScannedFile},
    matcher::{Matches, match_files},
    pipe::{FollowedPipe, MAX_BUFFERED_BYTES},
    rotation::{find_live_path, list_earlier_names, list_earlier_paths},
    scan::{Listing, ROTATED_FILE_IDLE_TIMEOUT, ScanFailure, Scanner},
    segment::FileSegment,
};
use crate::{
    format::{EndPolicy, InputEnd, TableHeader},
    runtime::Runtime,
    source::{BoxedSource, InputEntry, add_distinct_permissions, stream::ReaderSource},
};

/// A record that spans lines is written at once, so one that stays open for this long has an unclosed quote.
const OPEN_RECORD_TIMEOUT: Duration = Duration::from_secs(5);
/// A writer that buffers may leave half a line for as long as its traffic pauses.
const LIVE_FILE_IDLE_TIMEOUT: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RoundKind {
    /// More rounds follow soon.
    Following,
    /// A later run goes on from the checkpoint.
    Resumable,
    /// No later run is promised, so open buckets close, and a rotated file's last line counts as it stands.
    Last,
}

/// How the reading of a segment ended.
pub(crate) struct SegmentEnd {
    /// `None` if none of it was read.
    pub(crate) input_end: Option<InputEnd>,
    /// In the whole log.
    pub(crate) line_count: u64,
    pub(crate) table_header: Option<TableHeader>,
    /// `Other` for a failure that is not one of reading.
    pub(crate) error_kind: Option<io::ErrorKind>,
}

enum SegmentOwner {
    File { log_index: usize, version: Option<u64>, end_policy: EndPolicy, may_be_incomplete: bool },
    Pipe { index: usize, end_policy: EndPolicy },
    Failure,
}

pub(crate) struct LogTracker {
    pub(crate) checkpoint: Checkpoint,
    scanner: Scanner,
    pipes: Vec<FollowedPipe>,
    ignored_files: HashSet<(u64, u64)>,
    /// By file id, since when a log has ended in the same unfinished record.
    held_since: HashMap<u64, Instant>,
    /// For each source of the current round.
    segment_owners: Vec<SegmentOwner>,
    has_scanned: bool,
    may_have_deleted_logs: bool,
    /// One input for each distinct set of permissions.
    pub(crate) input_files: Vec<Metadata>,
    /// Whether the checkpoint has changed since the caller cleared this.
    pub(crate) has_changes: bool,
    /// Whether files changed under the round, or a pipe is busy, so that the next one should start at once.
    pub(crate) needs_next_round: bool,
}

impl LogTracker {
    pub(crate) fn new<'scope>(
        checkpoint: Checkpoint,
        scanner: Scanner,
        pipes: Vec<InputEntry<'scope>>,
        scope: &'scope Scope<'scope, '_>,
    ) -> Self {
        Self {
            checkpoint,
            scanner,
            input_files: pipes.iter().filter_map(|entry| entry.metadata.clone()).collect(),
            pipes: pipes.into_iter().map(|entry| FollowedPipe::spawn(entry, scope)).collect(),
            ignored_files: HashSet::new(),
            held_since: HashMap::new(),
            segment_owners: Vec::new(),
            has_scanned: false,
            may_have_deleted_logs: false,
            has_changes: false,
            needs_next_round: false,
        }
    }

    /// Whether every input is a pipe that its writer has closed.
    pub(crate) fn has_ended(&self) -> bool {
        !self.scanner.has_paths() && self.pipes.iter().all(|pipe| pipe.has_ended)
    }

    /// The inputs that end in a record which waits for its end.
    pub(crate) fn count_unfinished_inputs(&self) -> usize {
        self.checkpoint.logs.iter().filter(|log| log.hold_policy.is_some() && log.missing_since.is_none()).count()
    }

    /// Returns a source for each log that has unread text, and for each file that failed.
    pub(crate) fn start_round<'a>(&mut self, kind: RoundKind, runtime: &'a Runtime<'a>) -> Vec<BoxedSource<'a>> {
        let now = SystemTime::now();
        let is_first_scan = !std::mem::replace(&mut self.has_scanned, true);
        let has_progress = self.checkpoint.has_progress();
        let Listing { files, mut failures, absent_paths, is_stale } =
            self.scanner.scan(&self.checkpoint, now, &runtime.pool);
        for file in files.iter().filter(|file| file.origin == FileOrigin::Input) {
            add_distinct_permissions(&mut self.input_files, &file.metadata);
        }
        let unknown_inputs = absent_paths.into_iter().filter(|(path, _)| is_first_scan && self.is_unknown_input(path));
        failures.extend(unknown_inputs.map(|(_, failure)| failure));
        let mut matches = match_files(&mut self.checkpoint.logs, &files, &mut self.ignored_files, now, &runtime.pool);
        self.has_changes |= matches.has_changes;
        self.may_have_deleted_logs |= matches.has_changes || is_first_scan;
        // A log that has moved to a sibling shows that other siblings are inputs too.
        let is_in_sibling = |log_index: usize| {
            matches.owners[log_index].is_some_and(|index| files[index].origin == FileOrigin::Sibling)
        };
        self.needs_next_round = is_stale || matches.moved_logs.iter().any(|&(log_index, _)| is_in_sibling(log_index));
        let mut failed_files = BTreeSet::new();
        for (index, error) in std::mem::take(&mut matches.errors) {
            failed_files.insert(index);
            if error.kind() == io::ErrorKind::NotFound {
                self.needs_next_round = true;
            } else {
                failures.push(ScanFailure { name: files[index].name.clone(), error });
            }
        }

        let owned_logs =
            matches.owners.iter().enumerate().filter_map(|(log_index, owner)| Some((log_index, (*owner)?)));
        let is_unread = |&(log_index, file_index): &(usize, usize)| {
            (matches.heads[file_index].is_some() || self.checkpoint.logs[log_index].hold_policy.is_some())
                && !failed_files.contains(&file_index)
        };
        let mut unread_logs: Vec<_> = owned_logs.filter(is_unread).collect();
        // A first run has the order of a run without a state. Otherwise older text comes first.
        let is_chronological = has_progress || kind != RoundKind::Resumable;
        unread_logs.sort_by_cached_key(|&(_, index)| {
            let rotation_time =
                files[index].metadata.modified().ok().filter(|_| is_chronological && is_rotated(&files[index]));
            (rotation_time.is_none(), rotation_time, index)
        });
        self.inherit_headers(&unread_logs, &files, &matches);

        self.segment_owners.clear();
        let mut sources: Vec<BoxedSource<'a>> = Vec::new();
        for ScanFailure { name, error } in failures {
            sources.push(Box::new(ReaderSource { name, reader: Some(Err(error)) }));
            self.segment_owners.push(SegmentOwner::Failure);
        }
        for (log_index, file_index) in unread_logs {
            let head = matches.heads[file_index].as_ref();
            sources.extend(self.plan_file_segment(log_index, &files[file_index], head, kind, runtime));
        }
        sources.extend((0..self.pipes.len()).filter_map(|index| self.plan_pipe_segment(index, kind)));
        sources
    }

    fn is_unknown_input(&self, path: &Path) -> bool {
        let is_from_path = |log: &LogEntry| {
            Path::new(&log.path) == path
                || list_earlier_paths(Path::new(&log.path)).iter().any(|earlier| earlier == path)
        };
        !self.checkpoint.logs.iter().any(is_from_path)
    }

    /// A writer that puts a header only in a new file puts none in one that `copytruncate` has emptied.
    fn inherit_headers(&mut self, unread_logs: &[(usize, usize)], files: &[ScannedFile], matches: &Matches) {
        let logs = &mut self.checkpoint.logs;
        let is_new = |&&(log_index, file_index): &&(usize, usize)| {
            logs[log_index].fingerprint.len == 0 && matches.heads[file_index].is_some()
        };
        let new_logs: Vec<_> = unread_logs.iter().filter(is_new).collect();
        if new_logs.is_empty() {
            return;
        }
        let get_header = |(log, path): (&LogEntry, &String)| {
            let header = log.table_header.clone().filter(|_| log.fingerprint.len > 0)?;
            Some((find_live_path(Path::new(path)), header))
        };
        let earlier_paths = matches.moved_logs.iter().map(|(index, path)| (&logs[*index], path));
        let headers: HashMap<_, _> =
            earlier_paths.chain(logs.iter().map(|log| (log, &log.path))).filter_map(get_header).collect();
        for &(log_index, file_index) in new_logs {
            let file = &files[file_index];
            let is_continued =
                |header: &&TableHeader| file.open_text(None).is_ok_and(|text| header.is_continued_by(&text.parts.head));
            logs[log_index].table_header = headers.get(&find_live_path(&file.path)).filter(is_continued).cloned();
            logs[log_index].inherits_header = logs[log_index].table_header.is_some();
        }
    }

    /// Without a `head` the file is unchanged, and is read only if its unfinished record has waited long enough.
    fn plan_file_segment<'a>(
        &mut self,
        log_index: usize,
        file: &ScannedFile,
        head: Option<&FileHead>,
        kind: RoundKind,
        runtime: &'a Runtime<'a>,
    ) -> Option<BoxedSource<'a>> {
        let log = &mut self.checkpoint.logs[log_index];
        if file.metadata.len() == 0 {
            // Its entry only serves to recognise the file once it has been written and renamed.
            self.has_changes |= std::mem::replace(&mut log.read_version, file.version) != file.version;
            return None;
        }
        let idle_time = file.metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
        let is_plain = head.is_none_or(|head| head.is_plain);
        let idle_timeout = match kind {
            _ if !is_plain => Duration::ZERO,
            RoundKind::Last if is_rotated(file) => Duration::ZERO,
            _ if is_rotated(file) => ROTATED_FILE_IDLE_TIMEOUT,
            _ => LIVE_FILE_IDLE_TIMEOUT,
        };
        let held_time = self.held_since.get(&file.id).map_or(idle_time, |since| since.elapsed().max(idle_time));
        let end_policy = if idle_time >= idle_timeout { EndPolicy::Final } else { choose_hold_policy(held_time, kind) };
        let is_deferred = log.fingerprint.len == 0 && kind != RoundKind::Following;
        if head.is_none() && log.hold_policy == Some(end_policy) && !is_deferred {
            return None;
        }
        let may_be_incomplete = !is_plain && idle_time < ROTATED_FILE_IDLE_TIMEOUT;
        self.segment_owners.push(SegmentOwner::File {
            log_index,
            version: file.version,
            end_policy,
            may_be_incomplete,
        });
        Some(Box::new(FileSegment {
            file: file.clone(),
            consumed: log.fingerprint.clone(),
            first_line_hashes: head.map_or(Vec::new(), |head| head.line_hashes[..head.complete_line_count].to_vec()),
            line_count: log.line_count,
            directive: log.directive.as_deref().map(Into::into),
            inherited_header: log.table_header.clone().filter(|_| log.inherits_header),
            end_policy,
            may_defer: kind == RoundKind::Following && end_policy != EndPolicy::Final && log.fingerprint.len == 0,
            progress: runtime.progress,
            whole_text: None,
        }))
    }

    fn plan_pipe_segment<'a>(&mut self, index: usize, kind: RoundKind) -> Option<BoxedSource<'a>> {
        let pipe = &mut self.pipes[index];
        let received_len = pipe.receive();
        self.needs_next_round |= kind == RoundKind::Following && received_len > Some(MAX_BUFFERED_BYTES / 16);
        let held_time = pipe.held_since.map_or(Duration::ZERO, |since| since.elapsed());
        let end_policy = match kind {
            _ if pipe.has_ended => EndPolicy::Final,
            RoundKind::Following => choose_hold_policy(held_time, kind),
            _ => EndPolicy::HoldPartialLine,
        };
        let is_waiting = pipe.hold_policy == Some(end_policy) && kind == RoundKind::Following;
        if received_len.is_none() && (pipe.pending.is_empty() || is_waiting) {
            return None;
        }
        self.segment_owners.push(SegmentOwner::Pipe { index, end_policy });
        let may_defer = kind == RoundKind::Following && !pipe.has_ended && pipe.consumed_len == 0;
        Some(Box::new(pipe.create_segment(end_policy, may_defer)))
    }

    /// Has to follow every round, once all its segments are finished.
    pub(crate) fn finish_round(&mut self) {
        if std::mem::take(&mut self.may_have_deleted_logs) {
            self.checkpoint.remove_deleted_logs(SystemTime::now());
        }
    }

    /// Takes the end of the round's source at `index`. Returns whether its read error only means that the file is
    /// being rotated or compressed.
    pub(crate) fn finish_segment(&mut self, index: usize, end: SegmentEnd) -> bool {
        let SegmentEnd { input_end, line_count, table_header, error_kind } = end;
        match self.segment_owners[index] {
            SegmentOwner::Failure => false,
            SegmentOwner::Pipe { index, end_policy } => {
                let pipe = &mut self.pipes[index];
                if let Some(InputEnd { fingerprint, directive, .. }) = input_end.filter(|end| end.fingerprint.len > 0) {
                    pipe.consume(fingerprint.len);
                    pipe.line_count = line_count;
                    pipe.directive = directive;
                    self.has_changes = true;
                }
                if pipe.has_ended {
                    pipe.pending.clear();
                }
                pipe.held_since = pipe.held_since.or(Some(Instant::now())).filter(|_| !pipe.pending.is_empty());
                pipe.hold_policy = Some(end_policy);
                false
            }
            SegmentOwner::File { log_index, version, end_policy, may_be_incomplete } => {
                let log = &mut self.checkpoint.logs[log_index];
                let old_progress = (log.fingerprint.len, log.read_version, log.hold_policy);
                log.read_version = version.filter(|_| error_kind.is_none());
                let is_held = error_kind.is_none() && input_end.as_ref().is_none_or(|end| end.has_remainder);
                log.hold_policy = is_held.then_some(end_policy);
                if let Some(InputEnd { fingerprint, directive, .. }) = input_end {
                    log.fingerprint = fingerprint;
                    log.line_count = line_count;
                    log.directive = directive.map(|line| line.to_vec());
                    log.table_header = table_header.or(log.table_header.take());
                }
                if log.fingerprint.len != old_progress.0 || log.hold_policy.is_none() {
                    self.held_since.remove(&log.file_id);
                }
                if log.hold_policy.is_some() {
                    self.held_since.entry(log.file_id).or_insert_with(Instant::now);
                }
                self.has_changes |= old_progress != (log.fingerprint.len, log.read_version, log.hold_policy);
                let was_changed = error_kind == Some(io::ErrorKind::NotFound);
                self.needs_next_round |= was_changed;
                was_changed || may_be_incomplete && error_kind == Some(io::ErrorKind::UnexpectedEof)
            }
        }
    }
}

fn choose_hold_policy(held_time: Duration, kind: RoundKind) -> EndPolicy {
    if held_time < OPEN_RECORD_TIMEOUT && kind != RoundKind::Last {
        EndPolicy::HoldOpenRecord
    } else {
        EndPolicy::HoldPartialLine
    }
}

/// Whether its name says that its writer has moved on to another file, or will.
fn is_rotated(file: &ScannedFile) -> bool {
    file.origin != FileOrigin::Input
        || list_earlier_names(&file.path).iter().any(|earlier| file.path.with_file_name(&earlier.name).exists())
}
