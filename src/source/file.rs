//! Files, and standard input. Files are never mapped: rotation truncates them, which would kill the process.

use std::{
    fs::{File, Metadata},
    io::{self, Seek},
    path::PathBuf,
    sync::Arc,
    time::SystemTime,
};

use super::{ByteRange, RawInput, ReadAt, Source};

impl ReadAt for File {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(self, buffer, offset);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(self, buffer, offset);
    }
}

/// `None` means standard input.
pub(super) fn open_file(path: Option<&PathBuf>) -> io::Result<File> {
    match path {
        Some(path) => File::open(path),
        None => same_file::Handle::stdin()?.as_file().try_clone(),
    }
}

pub(super) fn open_raw_input<'a>(path: Option<&PathBuf>) -> io::Result<RawInput<'a>> {
    let mut file = Arc::new(open_file(path)?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Ok(RawInput::from_stream(file));
    }
    // Standard input may not be at its start.
    let start = file.stream_position().unwrap_or(metadata.len());
    let random_access = ByteRange { reader: file.clone(), range: start..metadata.len() };
    Ok(RawInput { stream: Box::new(file), random_access: Some(random_access) })
}

pub(super) struct FileSource {
    pub(super) name: String,
    /// `None` for standard input.
    pub(super) path: Option<PathBuf>,
    /// Of a regular file.
    pub(super) metadata: Option<Metadata>,
}

impl Source for FileSource {
    fn name(&self) -> &str {
        &self.name
    }

    fn open<'a>(&mut self) -> io::Result<RawInput<'a>>
    where
        Self: 'a,
    {
        open_raw_input(self.path.as_ref())
    }

    fn open_preview(&self) -> Option<io::Result<RawInput<'_>>> {
        (self.path.is_some() && self.metadata.is_some()).then(|| open_raw_input(self.path.as_ref()))
    }

    fn size(&self) -> Option<u64> {
        self.metadata.as_ref().map(Metadata::len)
    }

    fn modification_time(&self) -> Option<SystemTime> {
        self.metadata.as_ref()?.modified().ok()
    }

    fn build_version_tag(&self) -> Option<String> {
        Some(format!("{:?}", (self.path.as_ref()?.canonicalize().ok(), self.size()?, self.modification_time())))
    }
}
