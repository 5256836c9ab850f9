//! The lock on a state, and the recovery of an output that a run did not commit.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Seek, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use same_file::Handle;

use super::atomic_file::{canonicalize_output_path, set_removed_on_signal};
use crate::{
    bytes::stable_hash,
    error::Error,
    rollup::{OutputPosition, OutputSchema},
    source::ReadAt,
};

/// How much of an output's end identifies it.
const END_HASH_BYTES: u64 = 4096;

/// A hidden file beside the state. Before each append it is given the length that the output will have, so the next
/// run can tell a killed run's bytes from those of any other writer.
pub(crate) struct StateLock {
    file: File,
    path: PathBuf,
    is_synced: AtomicBool,
}

impl StateLock {
    pub(crate) fn acquire(state_path: &Path) -> Result<Self, Error> {
        let build_error = |source| Error::Output { name: state_path.display().to_string(), source };
        let absolute = canonicalize_output_path(state_path);
        let mut name = absolute.file_name().unwrap_or_default().to_string_lossy().trim_start_matches('.').to_owned();
        name = format!(".{name}.lock");
        let path = absolute.with_file_name(name);
        loop {
            let file =
                File::options().read(true).write(true).create(true).truncate(false).open(&path).map_err(build_error)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::Error(error)) => return Err(build_error(error)),
                Err(TryLockError::WouldBlock) => {
                    return Err(Error::Usage(format!(
                        "another process is using the state {}; wait for it to end, or give this run another --state",
                        state_path.display()
                    )));
                }
            }
            // The previous holder removes the file, perhaps after it was opened here.
            if file.try_clone().and_then(Handle::from_file).ok() == Handle::from_path(&path).ok() {
                let lock = Self { file, path, is_synced: AtomicBool::new(false) };
                set_removed_on_signal(&lock.path, lock.read_intended_len().is_none());
                return Ok(lock);
            }
        }
    }

    fn get_directory(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub(super) fn record_intended_len(&self, len: u64) -> io::Result<()> {
        let is_first = !self.is_synced.swap(true, Relaxed);
        if is_first {
            set_removed_on_signal(&self.path, false);
        }
        (&self.file).rewind()?;
        (&self.file).write_all(&len.to_le_bytes())?;
        // After a power failure the length may be too small, which is refused. Without the file it would go unnoticed.
        if is_first {
            self.file.sync_all()?;
            _ = File::open(self.get_directory()).and_then(|directory| directory.sync_all());
        }
        Ok(())
    }

    /// Declares that the output has no uncommitted bytes.
    fn clear_intended_len(&self) -> io::Result<()> {
        self.file.set_len(0)
    }

    fn read_intended_len(&self) -> Option<u64> {
        let mut bytes = [0; 8];
        self.file.read_range(0, &mut bytes).1.ok().map(|()| u64::from_le_bytes(bytes))
    }

    /// Flushes an output to the disk, and returns its end.
    pub(super) fn sync_output(&self, file: &File, path: &Path, schema: OutputSchema) -> io::Result<OutputPosition> {
        file.sync_data()?;
        let len = file.metadata()?.len();
        let path = canonicalize_output_path(path);
        let path = path.strip_prefix(self.get_directory()).unwrap_or(&path).to_string_lossy().into_owned();
        Ok(OutputPosition { path, len, end_hash: hash_end(file, len)?, schema })
    }

    /// Removes what a run appended past `committed`. `current_path` is tried if the output is no longer where it was.
    pub(crate) fn roll_back_output(
        &self,
        committed: &OutputPosition,
        current_path: Option<&Path>,
    ) -> Result<(), Error> {
        let Some(intended_len) = self.read_intended_len() else { return Ok(()) };
        let saved_path = self.get_directory().join(&committed.path);
        let mut paths = [Some(&*saved_path), current_path.filter(|_| committed.len > 0)].into_iter().flatten();
        let path = paths.find(|path| committed.is_prefix_of(path));
        let name = path.unwrap_or(&saved_path).display().to_string();
        let build_error = |source| Error::Output { name: name.clone(), source };
        if let Some(path) = path {
            let file = File::options().write(true).open(path).map_err(build_error)?;
            let len = file.metadata().map_err(build_error)?.len();
            if len > intended_len.max(committed.len) {
                return Err(Error::Usage(format!(
                    "an interrupted run committed the first {} bytes of {name}, and the rest may not all be its own; \
                     move away what you need of the rest, and then truncate the file to that length",
                    committed.len
                )));
            }
            file.set_len(committed.len).and_then(|()| file.sync_data()).map_err(build_error)?;
        }
        self.clear_intended_len().map_err(build_error)
    }
}

impl Drop for StateLock {
    fn drop(&mut self) {
        set_removed_on_signal(&self.path, false);
        if self.read_intended_len().is_none() {
            _ = fs::remove_file(&self.path);
        }
    }
}

fn hash_end(file: &File, len: u64) -> io::Result<u64> {
    let mut bytes = vec![0; len.min(END_HASH_BYTES) as usize];
    file.read_range(len - bytes.len() as u64, &mut bytes).1.map(|()| stable_hash(&bytes))
}

impl OutputPosition {
    /// Whether the file at `path` starts with the committed output.
    pub(crate) fn is_prefix_of(&self, path: &Path) -> bool {
        path.is_file()
            && File::open(path).and_then(|file| hash_end(&file, self.len)).is_ok_and(|hash| hash == self.end_hash)
    }
}
