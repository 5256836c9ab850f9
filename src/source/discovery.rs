//! Expands the paths that the user named into the list of inputs.

use std::{
    borrow::Cow,
    fs::{self, Metadata},
    hash::Hash,
    io,
    path::{Path, PathBuf},
};

use globset::{Glob, GlobSet};
use rayon::iter::{ParallelBridge, ParallelIterator};
use same_file::Handle;
use walkdir::WalkDir;

use super::{
    BoxedSource, Input,
    file::{FileSource, open_file},
    stream::ReaderSource,
};
use crate::runtime::LazyThreadPool;

/// How many files' metadata one thread reads at a time.
const BATCH_FILE_COUNT: usize = 1024;
/// An output whose inputs failed gets this extension. Such files are never inputs.
pub(crate) const PARTIAL_EXTENSION: &str = "partial";

/// One file or stream, not yet opened.
pub(crate) struct InputEntry<'a> {
    /// For messages. Control characters are escaped.
    pub(crate) name: String,
    /// The reason if a directory could not be listed.
    pub(super) input: io::Result<Input<'a>>,
    /// Of a regular file.
    pub(crate) metadata: Option<Metadata>,
}

impl<'a> InputEntry<'a> {
    pub(crate) fn new(input: Input<'a>) -> Self {
        let (name, metadata) = match &input {
            Input::Path(path) => return Self::from_path(&path.clone(), Ok(input)),
            Input::Stdin => ("standard input", open_file(None).and_then(|file| file.metadata()).ok()),
            Input::Reader(_) => ("input", None),
        };
        Self { name: name.to_owned(), input: Ok(input), metadata: metadata.filter(Metadata::is_file) }
    }

    pub(crate) fn into_source(self) -> BoxedSource<'a> {
        let Self { name, input, metadata } = self;
        match input {
            Ok(Input::Path(path)) => Box::new(FileSource { name, path: Some(path), metadata }),
            Ok(Input::Stdin) => Box::new(FileSource { name, path: None, metadata }),
            Ok(Input::Reader(reader)) => Box::new(ReaderSource { name, reader: Some(Ok(reader)) }),
            Err(error) => Box::new(ReaderSource { name, reader: Some(Err(error)) }),
        }
    }

    fn from_path(path: &Path, input: io::Result<Input<'a>>) -> Self {
        let escape = |character: char| {
            if character.is_control() { character.escape_debug().to_string() } else { character.into() }
        };
        let name = decode_name(path.as_os_str().as_encoded_bytes());
        let name = if name.contains(char::is_control) { name.chars().map(escape).collect() } else { name.into_owned() };
        Self { name, input, metadata: fs::metadata(path).ok().filter(Metadata::is_file) }
    }

    /// The same for every name and link of one regular file.
    #[cfg(unix)]
    pub(crate) fn get_file_id(&self) -> Option<impl Hash + Eq + use<>> {
        use std::os::unix::fs::MetadataExt;
        // Some file systems have no inode numbers.
        self.metadata.as_ref().filter(|file| file.ino() != 0).map(|file| (file.dev(), file.ino()))
    }

    #[cfg(not(unix))]
    pub(crate) fn get_file_id(&self) -> Option<impl Hash + Eq + use<>> {
        if let Ok(Input::Path(path)) = &self.input { path.canonicalize().ok() } else { None }
    }

    fn open_handle(&self) -> Option<Handle> {
        match self.input.as_ref().ok()? {
            Input::Path(path) => Handle::from_path(path).ok(),
            Input::Stdin => Handle::stdin().ok(),
            Input::Reader(_) => None,
        }
    }
}

/// Adds a file to `files`, unless one of those has its permissions. They limit the permissions of outputs.
pub(crate) fn add_distinct_permissions(files: &mut Vec<Metadata>, file: &Metadata) {
    let get_permissions = |metadata: &Metadata| {
        cfg_select! {
            unix => { (std::os::unix::fs::MetadataExt::gid(metadata), metadata.permissions()) }
            _ => { metadata.permissions() }
        }
    };
    if files.iter().all(|known| get_permissions(known) != get_permissions(file)) {
        files.push(file.clone());
    }
}

/// The regular files that a job writes, and their lengths.
pub(crate) struct OutputFiles(Vec<(Handle, u64)>);

impl OutputFiles {
    pub(crate) fn new(paths: &[impl AsRef<Path>], writes_stdout: bool) -> Self {
        let files = paths.iter().filter(|path| path.as_ref().is_file()).map(Handle::from_path);
        let add_len = |handle: Handle| {
            handle.as_file().metadata().ok().filter(Metadata::is_file).map(|file| (handle, file.len()))
        };
        Self(files.chain(writes_stdout.then(Handle::stdout)).flatten().filter_map(add_len).collect())
    }

    /// Whether the entry is one of them, by whatever name. Comparing lengths spares opening most inputs.
    pub(crate) fn contains(&self, entry: &InputEntry<'_>) -> bool {
        let Some(metadata) = &entry.metadata else { return false };
        self.0.iter().any(|(handle, len)| *len == metadata.len() && entry.open_handle().as_ref() == Some(handle))
    }
}

/// Which of a directory's files a job reads, for callers that list other storage themselves.
#[derive(Clone, Debug)]
pub struct FolderFilter(GlobSet);

impl FolderFilter {
    /// With patterns, a file's name or its path below the directory has to match one.
    pub fn new(globs: &[String]) -> io::Result<Self> {
        let globs: Result<Vec<Glob>, _> = globs.iter().map(|pattern| Glob::new(pattern)).collect();
        globs.and_then(GlobSet::new).map(Self).map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))
    }

    pub(super) fn has_patterns(&self) -> bool {
        !self.0.is_empty()
    }

    /// Whether a file or a directory is left out, with all that it holds.
    pub fn is_hidden(path: &Path) -> bool {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    }

    /// Whether to read a file that is not hidden, given its path below the directory.
    pub fn takes(&self, relative_path: &Path) -> bool {
        let matches =
            self.0.is_match(relative_path) || relative_path.file_name().is_some_and(|name| self.0.is_match(name));
        (self.0.is_empty() || matches)
            && relative_path.extension().is_none_or(|extension| extension != PARTIAL_EXTENSION)
    }
}

/// Replaces directories with their files, in natural order. `filter` narrows those, and `outputs` are left out.
pub(crate) fn expand_inputs<'a>(
    inputs: Vec<Input<'a>>,
    filter: &FolderFilter,
    outputs: &OutputFiles,
    pool: &LazyThreadPool,
) -> Vec<InputEntry<'a>> {
    let mut entries = Vec::new();
    for input in inputs {
        match input {
            Input::Path(directory) if directory.is_dir() => {
                entries.extend(list_directory(&directory, filter, pool).filter(|entry| !outputs.contains(entry)));
            }
            input => entries.push(InputEntry::new(input)),
        }
    }
    entries
}

/// In a large directory, threads read the files' metadata while the walk goes on.
fn list_directory<'a>(
    directory: &Path,
    filter: &FolderFilter,
    pool: &LazyThreadPool,
) -> impl Iterator<Item = InputEntry<'a>> {
    let build_entries = |files: Vec<Result<PathBuf, walkdir::Error>>| -> Vec<_> {
        let build_entry = |file: Result<PathBuf, walkdir::Error>| match file {
            Ok(path) => InputEntry::new(Input::Path(path)),
            Err(error) => {
                let path = error.path().unwrap_or(directory).to_owned();
                InputEntry::from_path(&path, Err(error.into()))
            }
        };
        files.into_iter().map(build_entry).collect()
    };
    let mut walk = walk_directory(directory, filter);
    let mut batches = std::iter::from_fn(|| {
        Some(Vec::from_iter(walk.by_ref().take(BATCH_FILE_COUNT))).filter(|files| !files.is_empty())
    });
    let first_batch = batches.next().unwrap_or_default();
    let mut entries = Vec::new();
    if first_batch.len() == BATCH_FILE_COUNT {
        let later_batches = batches.enumerate().par_bridge().map(|(index, files)| (index, build_entries(files)));
        entries = pool.get().install(|| later_batches.collect());
        entries.sort_unstable_by_key(|&(index, _)| index);
    }
    build_entries(first_batch).into_iter().chain(entries.into_iter().flat_map(|(_, batch)| batch))
}

/// A link to a file in the same tree would count it twice, and links to directories can loop.
fn walk_directory(directory: &Path, filter: &FolderFilter) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> {
    let walk = WalkDir::new(directory).min_depth(1).sort_by(|left, right| {
        // Siblings have one directory, so their names start at one offset.
        let [left, right] = [left, right].map(|entry| entry.path().as_os_str());
        let start = left
            .as_encoded_bytes()
            .iter()
            .rposition(|&byte| std::path::is_separator(byte.into()))
            .map_or(0, |index| index + 1);
        let [left_name, right_name] = [left, right].map(|path| decode_name(&path.as_encoded_bytes()[start..]));
        natord::compare(&left_name, &right_name).then_with(|| left.cmp(right))
    });
    let root = directory.canonicalize().unwrap_or_default();
    let visible = walk.into_iter().filter_entry(|entry| !FolderFilter::is_hidden(entry.path()));
    let is_selected = move |entry: &walkdir::DirEntry| {
        let path = entry.path();
        let links_outside = || path.canonicalize().is_ok_and(|target| target.is_file() && !target.starts_with(&root));
        let is_file = entry.file_type().is_file() || entry.path_is_symlink() && links_outside();
        is_file && path.strip_prefix(directory).is_ok_and(|relative_path| filter.takes(relative_path))
    };
    visible
        .filter(move |entry| entry.as_ref().map_or(true, &is_selected))
        .map(|entry| entry.map(walkdir::DirEntry::into_path))
}

/// Validation is several times as fast as the lossy conversion.
fn decode_name(name: &[u8]) -> Cow<'_, str> {
    str::from_utf8(name).map_or_else(|_| String::from_utf8_lossy(name), Cow::Borrowed)
}
