//! Chunks of bytes that stay in memory within a budget, and otherwise spill to a temporary file.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Seek, SeekFrom, Write},
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use super::MemoryBudget;
use crate::{
    error::Error,
    runtime::{Progress, lock},
    source::ReadAt,
};

pub(crate) struct ChunkStore {
    pub(crate) budget: MemoryBudget,
    memory_bytes: AtomicUsize,
    directory: PathBuf,
    /// Created for the first chunk that spills.
    spill_file: Mutex<Option<SpillFile>>,
    /// Every long operation on runs reads chunks, so cancellation is checked there.
    progress: Arc<Progress>,
}

/// It has no name and mode 0600, so no other user can open it and it cannot outlive the process.
struct SpillFile {
    file: Arc<File>,
    len: u64,
    /// The offsets of released extents, by their size. Reusing them keeps the file near the size of the live chunks.
    free_extents: HashMap<u64, Vec<u64>>,
}

/// Few distinct sizes make reuse likely. The unused end of an extent is a hole.
fn get_extent_size(len: usize) -> u64 {
    len.next_power_of_two() as u64
}

impl ChunkStore {
    pub(crate) fn new(budget: MemoryBudget, directory: PathBuf, progress: Arc<Progress>) -> Arc<Self> {
        Arc::new(Self { budget, memory_bytes: AtomicUsize::new(0), directory, spill_file: Mutex::new(None), progress })
    }

    pub(crate) fn store(self: &Arc<Self>, bytes: &[u8]) -> Result<Chunk, Error> {
        if self.memory_bytes.load(Relaxed) + bytes.len() <= self.budget.run_bytes() {
            self.memory_bytes.fetch_add(bytes.len(), Relaxed);
            return Ok(Chunk { store: self.clone(), location: Location::Memory(bytes.into()), len: bytes.len() });
        }
        let location = self.spill(bytes).map_err(|source| self.build_error(source))?;
        Ok(Chunk { store: self.clone(), location, len: bytes.len() })
    }

    fn spill(&self, bytes: &[u8]) -> io::Result<Location> {
        let mut guard = lock(&self.spill_file);
        let spill = match &mut *guard {
            Some(spill) => spill,
            None => {
                let file = Arc::new(tempfile::tempfile_in(&self.directory)?);
                guard.insert(SpillFile { file, len: 0, free_extents: HashMap::new() })
            }
        };
        let size = get_extent_size(bytes.len());
        let offset = spill.free_extents.get_mut(&size).and_then(Vec::pop).unwrap_or(spill.len);
        spill.len = spill.len.max(offset + size);
        (&*spill.file).seek(SeekFrom::Start(offset))?;
        (&*spill.file).write_all(bytes)?;
        Ok(Location::Disk { file: spill.file.clone(), offset })
    }

    pub(crate) fn check_cancelled(&self) -> Result<(), Error> {
        if self.progress.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    fn build_error(&self, source: io::Error) -> Error {
        Error::Spill { directory: self.directory.clone(), source }
    }

    /// The size of the temporary file.
    #[cfg(test)]
    pub(super) fn spilled_bytes(&self) -> u64 {
        lock(&self.spill_file).as_ref().map_or(0, |spill| spill.len)
    }
}

enum Location {
    Memory(Arc<[u8]>),
    Disk { file: Arc<File>, offset: u64 },
}

/// Immutable bytes. Dropping the chunk releases its memory or its extent.
pub(crate) struct Chunk {
    store: Arc<ChunkStore>,
    location: Location,
    len: usize,
}

impl Chunk {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn read(&self) -> Result<Arc<[u8]>, Error> {
        self.store.check_cancelled()?;
        match &self.location {
            Location::Memory(bytes) => Ok(bytes.clone()),
            Location::Disk { file, offset } => {
                let mut bytes: Arc<[u8]> = std::iter::repeat_n(0, self.len).collect();
                // On Windows, a positional read moves the file's cursor.
                let _excludes_writes = cfg!(windows).then(|| lock(&self.store.spill_file));
                let (_, result) = file.read_range(*offset, Arc::make_mut(&mut bytes));
                result.map(|()| bytes).map_err(|source| self.store.build_error(source))
            }
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        match self.location {
            Location::Memory(_) => _ = self.store.memory_bytes.fetch_sub(self.len, Relaxed),
            Location::Disk { offset, .. } => {
                if let Some(spill) = &mut *lock(&self.store.spill_file) {
                    spill.free_extents.entry(get_extent_size(self.len)).or_default().push(offset);
                }
            }
        }
    }
}
