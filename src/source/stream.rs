//! Bytes that can only be read in order.

use std::io::{self, Read};

use super::{RawInput, Source};
use crate::format::{ReadBuffer, ReadStatus};

/// How an input ended, if it has.
pub(crate) type ReadEnd = Option<io::Result<()>>;

impl From<&ReadEnd> for ReadStatus {
    fn from(end: &ReadEnd) -> Self {
        match end {
            None => Self::More,
            Some(Ok(())) => Self::Eof,
            Some(Err(_)) => Self::Error,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReadMode {
    /// Read until the buffer is full.
    Fill,
    /// Return after the first bytes, since more may be long in coming.
    Available,
}

pub(crate) type Stream<'a> = Box<dyn ReadInPlace + 'a>;

pub(crate) trait ReadInPlace: Read + Send {
    /// Reads into `buffer[start..]`. The [`HEADROOM`](crate::format::HEADROOM) bytes before `start` hold this
    /// stream's latest bytes, or nothing of value.
    fn read_in_place(&mut self, buffer: &mut [u8], start: usize) -> io::Result<usize> {
        self.read(&mut buffer[start..])
    }

    /// Replaces the content of `buffer` with up to `len` bytes.
    fn read_block(&mut self, buffer: &mut ReadBuffer, len: usize, mode: ReadMode) -> ReadEnd {
        buffer.fill(len, |bytes, start| read_fully(len, mode, |filled| self.read_in_place(bytes, start + filled)))
    }
}

pub(super) fn box_stream<'a>(reader: impl Read + Send + 'a) -> Stream<'a> {
    struct Plain<R>(R);

    impl<R: Read> Read for Plain<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer)
        }
    }

    impl<R: Read + Send> ReadInPlace for Plain<R> {}

    Box::new(Plain(reader))
}

/// Calls `read` with the count so far, for up to `len` bytes. Returns the count, and how the input ended.
pub(super) fn read_fully(
    len: usize,
    mode: ReadMode,
    mut read: impl FnMut(usize) -> io::Result<usize>,
) -> (usize, ReadEnd) {
    let mut filled = 0;
    while filled < len && (mode == ReadMode::Fill || filled == 0) {
        match read(filled) {
            Ok(0) => return (filled, Some(Ok(()))),
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (filled, Some(Err(error))),
        }
    }
    (filled, None)
}

/// The error of a decoder whose input ends inside a member, frame or stream.
pub(super) fn build_truncation_error() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the compressed data is cut short")
}

/// A caller's reader, or the error that prevents one.
pub(super) struct ReaderSource<'a> {
    pub(super) name: String,
    /// Taken by [`Source::open`].
    pub(super) reader: Option<io::Result<Box<dyn Read + Send + 'a>>>,
}

impl Source for ReaderSource<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn open<'a>(&mut self) -> io::Result<RawInput<'a>>
    where
        Self: 'a,
    {
        Ok(RawInput { stream: self.reader.take().expect("a reader is opened once")?, random_access: None })
    }
}
