//! Reads the decoded text of a file that may be renamed, truncated or rewritten at any time.

use std::{
    fs::{File, Metadata},
    io::{self, Read},
    path::PathBuf,
    sync::Arc,
    time::SystemTime,
};

use super::checkpoint::{compute_file_id, compute_file_version};
use crate::{
    format::{Fingerprint, FingerprintBuilder, HEAD_BYTES, LineEnd, ReadBuffer, hash_lines},
    runtime::Progress,
    source::{ByteRange, DecodedInput, InputParts, RawInput, ReadAt, ReadMode, RemainingInput},
};

/// How much of a file's start is read again after each read.
const GUARD_BYTES: usize = 2048;
const SKIP_BYTES: usize = 256 << 10;

/// A regular file, as a scan found it.
#[derive(Clone)]
pub(super) struct ScannedFile {
    pub(super) name: String,
    /// Absolute.
    pub(super) path: PathBuf,
    pub(super) metadata: Metadata,
    pub(super) id: u64,
    pub(super) version: Option<u64>,
    /// It reaches the file under any later name.
    pub(super) handle: Option<Arc<File>>,
    pub(super) origin: FileOrigin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileOrigin {
    /// An input, or a file that had an input's name since the first run.
    Input,
    /// It has a rotated name of an input, and is read only if it continues a known log.
    Sibling,
    /// It has left the inputs, and only its handle reaches it.
    Detached,
}

impl ScannedFile {
    pub(super) fn new(name: String, path: PathBuf, metadata: Metadata, origin: FileOrigin, now: SystemTime) -> Self {
        let id = compute_file_id(&metadata, &path);
        let version = compute_file_version(&metadata, &path, now);
        Self { name, path, id, version, metadata, handle: None, origin }
    }

    pub(super) fn open_handle(&self) -> io::Result<Arc<File>> {
        if let Some(handle) = &self.handle {
            return Ok(handle.clone());
        }
        let file = File::open(&self.path)?;
        if compute_file_id(&file.metadata()?, &self.path) == self.id {
            Ok(Arc::new(file))
        } else {
            Err(build_changed_error())
        }
    }

    /// The text as long as it was at the scan.
    pub(super) fn open_raw<'a>(&self) -> io::Result<RawInput<'a>> {
        let file = self.open_handle()?;
        let end = self.metadata.len();
        let start = find_data_start(&file).min(end);
        let mut first_bytes = vec![0; GUARD_BYTES.min((end - start) as usize)];
        file.read_range(start, &mut first_bytes).1.map_err(|_| build_changed_error())?;
        Ok(RawInput::from_range(ByteRange {
            reader: Arc::new(GuardedFile { file, start, first_bytes }),
            range: start..end,
        }))
    }

    pub(super) fn open_text<'a>(&self, progress: Option<&'a Progress>) -> io::Result<LogText<'a>> {
        let mut input = DecodedInput::new(self.open_raw()?, progress)?;
        while input.head().len < HEAD_BYTES && input.read_more() {}
        let is_plain = input.is_plain();
        Ok(LogText { parts: input.into_parts(), is_plain })
    }

    /// Of its first `len` bytes, or of as many as it has.
    pub(super) fn compute_fingerprint(&self, len: u64) -> io::Result<Fingerprint> {
        Ok(self.open_text(None)?.skip(len)?.build())
    }
}

/// Skips the hole that `copytruncate` leaves before a writer that does not append.
fn find_data_start(_file: &File) -> u64 {
    cfg_select! {
        target_os = "linux" => { rustix::fs::seek(_file, rustix::fs::SeekFrom::Data(0)).unwrap_or(0) }
        _ => { 0 }
    }
}

/// The file is no longer the one that was scanned. Another scan finds where its log is.
pub(super) fn build_changed_error() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "the file was replaced or truncated while it was read")
}

/// Fails a read if the file has been truncated, even if it has grown again, so that two logs' bytes never mix.
struct GuardedFile {
    file: Arc<File>,
    start: u64,
    first_bytes: Vec<u8>,
}

impl ReadAt for GuardedFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(offset, buffer)?;
        let first_bytes = &mut [0; GUARD_BYTES][..self.first_bytes.len()];
        let (guard_len, _) = self.file.read_range(self.start, first_bytes);
        if count > 0 && first_bytes[..guard_len] == self.first_bytes { Ok(count) } else { Err(build_changed_error()) }
    }
}

/// A file's decoded text, after any leading NUL bytes and byte order mark.
pub(super) struct LogText<'a> {
    pub(super) parts: InputParts<'a>,
    /// Whether it is stored as it is, so that it may grow.
    pub(super) is_plain: bool,
}

/// What the start of a file's text shows.
pub(super) struct FileHead {
    pub(super) line_hashes: Vec<u32>,
    /// How many of those are of complete lines, and so cannot change.
    pub(super) complete_line_count: usize,
    /// Where the last complete line ends, if the head is the whole text.
    pub(super) complete_len: Option<u64>,
    pub(super) is_plain: bool,
}

impl FileHead {
    pub(super) fn new(text: &LogText<'_>) -> Self {
        let head = &text.parts.head;
        let complete_lines = if head.len() < HEAD_BYTES { trim_partial_line(head) } else { head };
        Self {
            line_hashes: hash_lines(head),
            complete_line_count: hash_lines(complete_lines).len(),
            complete_len: (head.len() < HEAD_BYTES).then_some(complete_lines.len() as u64),
            is_plain: text.is_plain,
        }
    }
}

pub(super) fn trim_partial_line(text: &[u8]) -> &[u8] {
    // A final carriage return may be half of a line end.
    let line_end = LineEnd::of(text.strip_suffix(b"\r").unwrap_or(text));
    &text[..memchr::memrchr(line_end.last_byte(), text).map_or(0, |index| index + 1)]
}

impl LogText<'_> {
    /// Skips `len` bytes, or all that there are, and returns their fingerprint. Cut compression only ends the text.
    pub(super) fn skip(&mut self, len: u64) -> io::Result<FingerprintBuilder> {
        let InputParts { head, end, remaining, .. } = &mut self.parts;
        let mut builder = FingerprintBuilder::default();
        builder.push(head.drain(..len.min(head.len() as u64) as usize).as_slice());
        match remaining {
            _ if builder.len() == len || end.is_some() => {}
            RemainingInput::Range(ByteRange { reader, range }) => {
                let text_start = range.start - builder.len();
                let read = |offset, buffer: &mut [u8]| reader.read_range(text_start + offset, buffer).1;
                builder.advance_to(len.min(range.end - text_start), read)?;
                range.start = text_start + builder.len();
                *end = range.is_empty().then_some(Ok(()));
            }
            RemainingInput::Stream(stream) => {
                let mut buffer = ReadBuffer::default();
                while builder.len() < len && end.is_none() {
                    *end = stream.read_block(&mut buffer, SKIP_BYTES, ReadMode::Fill);
                    let (skipped, rest) =
                        buffer.data().split_at((len - builder.len()).min(buffer.len() as u64) as usize);
                    builder.push(skipped);
                    rest.clone_into(head);
                }
            }
        }
        let is_failure = |end: &mut io::Result<()>| {
            builder.len() < len && end.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::UnexpectedEof)
        };
        end.take_if(is_failure).transpose()?;
        Ok(builder)
    }

    /// Removes a line end that came only after its line was counted.
    pub(super) fn skip_late_line_end(&mut self, builder: &mut FingerprintBuilder) -> io::Result<()> {
        let InputParts { head, end, remaining, .. } = &mut self.parts;
        if head.len() < 2 && end.is_none() {
            match remaining {
                RemainingInput::Stream(stream) => _ = stream.take(2).read_to_end(head)?,
                RemainingInput::Range(ByteRange { reader, range }) => {
                    let next = &mut [0; 2][..(range.end - range.start).min(2) as usize];
                    reader.read_range(range.start, next).1?;
                    head.extend_from_slice(next);
                    range.start += next.len() as u64;
                    *end = range.is_empty().then_some(Ok(()));
                }
            }
        }
        let line_end = [&b"\r\n"[..], b"\n"].into_iter().find(|line_end| head.starts_with(line_end));
        builder.push(head.drain(..line_end.map_or(0, <[u8]>::len)).as_slice());
        Ok(())
    }
}
