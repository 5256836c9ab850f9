//! Where bytes come from. To add a kind of input, implement [`Source`].

mod decoded;
mod decompress;
mod discovery;
mod file;
mod gzip;
mod resume;
mod stream;

use std::{
    io::{self, Read},
    ops::Range,
    path::PathBuf,
    sync::Arc,
    time::SystemTime,
};

pub(crate) use decoded::{DecodedInput, InputParts, RemainingInput};
pub(crate) use decompress::Compression;
pub use discovery::FolderFilter;
pub(crate) use discovery::{InputEntry, OutputFiles, PARTIAL_EXTENSION, add_distinct_permissions, expand_inputs};
pub(crate) use resume::{Checkpoint, LogTracker, RoundKind, Scanner, SegmentEnd, get_live_path};
pub(crate) use stream::{ReadEnd, ReadMode, Stream};

use crate::format::ResumePoint;

/// Something to read logs from. Compression and text encoding are recognised by content.
#[non_exhaustive]
pub enum Input<'a> {
    /// A file, or a directory, which means the files in and below it.
    Path(PathBuf),
    /// Standard input.
    Stdin,
    /// Any reader.
    Reader(Box<dyn Read + Send + 'a>),
}

impl<'a> Input<'a> {
    /// Reads from a file or a directory.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self::Path(path.into())
    }

    /// Reads from any reader.
    pub fn reader(reader: impl Read + Send + 'a) -> Self {
        Self::Reader(Box::new(reader))
    }

    pub(crate) fn as_path(&self) -> Option<&std::path::Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    /// Whether it is anything but a regular file or a directory, and so can be read only once.
    pub(crate) fn is_pipe(&self) -> bool {
        let Self::Path(path) = self else { return true };
        path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
    }
}

pub(crate) type BoxedSource<'a> = Box<dyn Source + 'a>;

/// One input of a job, before decompression.
pub(crate) trait Source: Send {
    /// For messages. Control characters are escaped.
    fn name(&self) -> &str;

    fn open<'a>(&mut self) -> io::Result<RawInput<'a>>
    where
        Self: 'a;

    /// Opens it ahead of [`Self::open`], to sample it. `None` if its bytes can be read only once.
    fn open_preview(&self) -> Option<io::Result<RawInput<'_>>> {
        None
    }

    /// The stored size of an input that does not wait for a writer.
    fn size(&self) -> Option<u64> {
        None
    }

    /// When such an input was last written.
    fn modification_time(&self) -> Option<SystemTime> {
        None
    }

    /// Text that is the same whenever this unchanged input is read again. Saved rollups hold a hash of it.
    fn build_version_tag(&self) -> Option<String> {
        None
    }

    /// If it resumes a log, the part to read. [`Self::open`] then gives only the log's start, for detection.
    fn open_segment<'a>(&mut self) -> io::Result<Option<Segment<'a>>>
    where
        Self: 'a,
    {
        Ok(None)
    }
}

/// The decoded text of a log from where an earlier read stopped.
pub(crate) struct Segment<'a> {
    pub(crate) parts: InputParts<'a>,
    pub(crate) start: ResumePoint,
    /// The log's lines before it.
    pub(crate) line_count: u64,
    /// Whether any header is in the log's start only.
    pub(crate) lacks_header: bool,
    pub(crate) has_bom: bool,
    /// Whether it may be left for a later round if the log has too few lines to show its format.
    pub(crate) may_defer: bool,
}

/// An open input's stored bytes.
pub(crate) struct RawInput<'a> {
    stream: Box<dyn Read + Send + 'a>,
    /// The same bytes, if they can be read in any order.
    random_access: Option<ByteRange>,
}

impl<'a> RawInput<'a> {
    fn from_stream(stream: impl Read + Send + 'a) -> Self {
        Self { stream: Box::new(stream), random_access: None }
    }

    fn from_range(bytes: ByteRange) -> Self {
        Self { stream: Box::new(bytes.clone()), random_access: Some(bytes) }
    }
}

#[derive(Clone)]
pub(crate) struct ByteRange {
    pub(crate) reader: Arc<dyn ReadAt>,
    pub(crate) range: Range<u64>,
}

impl Read for ByteRange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (self.range.end - self.range.start).min(buffer.len() as u64) as usize;
        let count = if len > 0 { self.reader.read_at(self.range.start, &mut buffer[..len])? } else { 0 };
        self.range.start += count as u64;
        Ok(count)
    }
}

/// Bytes that several threads can read at once.
pub(crate) trait ReadAt: Send + Sync {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;

    /// Fills `buffer`. Returns the number of bytes read, and an error if that is too few.
    fn read_range(&self, offset: u64, buffer: &mut [u8]) -> (usize, io::Result<()>) {
        let len = buffer.len();
        let (count, end) = stream::read_fully(len, ReadMode::Fill, |filled| {
            self.read_at(offset + filled as u64, &mut buffer[filled..])
        });
        let build_error =
            |()| Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the file was truncated while it was read"));
        (count, end.map_or(Ok(()), |end| end.and_then(build_error)))
    }
}
