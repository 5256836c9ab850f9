//! An open input as UTF-8: its first bytes, for detection, and the way to the rest.

use std::{
    io::{self, BufReader, Cursor, Read},
    sync::atomic::Ordering::Relaxed,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    ByteRange, Compression, Input, InputEntry, RawInput, ReadEnd, ReadMode, Stream,
    stream::{box_stream, read_fully},
};
use crate::{
    bytes::{PADDING, Padded},
    format::count_leading_nuls,
    runtime::Progress,
};

const HEAD_READ_BYTES: usize = 32 << 10;
const COMPRESSED_BUFFER_BYTES: usize = 128 << 10;
const UTF8_BOM: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct DecodedInput<'a> {
    /// The text read so far, then padding.
    head: Vec<u8>,
    stream: Stream<'a>,
    /// Only for an input that needs no decoding.
    random_access: Option<ByteRange>,
    end: ReadEnd,
    pub(crate) read_mode: ReadMode,
    /// Whether a UTF-8 byte order mark came before the head.
    pub(crate) has_bom: bool,
    /// The NUL bytes that came before the head.
    pub(crate) nul_count: u64,
}

pub(crate) struct InputParts<'a> {
    pub(crate) head: Vec<u8>,
    pub(crate) end: ReadEnd,
    pub(crate) remaining: RemainingInput<'a>,
    pub(super) has_bom: bool,
}

/// What follows the head.
pub(crate) enum RemainingInput<'a> {
    /// What is appended after the input was opened is not read.
    Range(ByteRange),
    Stream(Stream<'a>),
}

struct CountingReader<'a, R> {
    reader: R,
    progress: Option<&'a Progress>,
}

impl<R: Read> Read for CountingReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.progress.inspect(|progress| _ = progress.bytes_read.fetch_add(count as u64, Relaxed));
        Ok(count)
    }
}

impl<'a> DecodedInput<'a> {
    /// `progress` counts the stored bytes that are read, before any decoding.
    pub(crate) fn new(raw: RawInput<'a>, progress: Option<&'a Progress>) -> io::Result<Self> {
        let mut input = Self {
            head: vec![0; PADDING],
            stream: box_stream(CountingReader { reader: raw.stream, progress }),
            read_mode: if raw.random_access.is_some() { ReadMode::Fill } else { ReadMode::Available },
            random_access: raw.random_access,
            end: None,
            has_bom: false,
            nul_count: 0,
        };
        input.read_magic();
        if let Some(compression) = Compression::from_magic(input.head().bytes()) {
            input = input.wrap_decoder(|stream| {
                compression.create_decoder(BufReader::with_capacity(COMPRESSED_BUFFER_BYTES, stream))
            })?;
        }
        input.skip_leading_nuls();
        if is_utf16(input.head().bytes()) {
            input = input
                .wrap_decoder(|stream| Ok(box_stream(DecodeReaderBytesBuilder::new().strip_bom(true).build(stream))))?;
        } else if input.head.starts_with(UTF8_BOM) {
            input.head.drain(..UTF8_BOM.len());
            input.has_bom = true;
        }
        Ok(input)
    }

    /// All the text of one file or stream, in order.
    pub(crate) fn open_reader(input: Input<'a>) -> io::Result<impl Read + use<'a>> {
        Self::new(InputEntry::new(input).into_source().open()?, None)?.into_reader()
    }

    /// Starts again with everything, the head included, passed through a decoder.
    fn wrap_decoder(mut self, build_decoder: impl FnOnce(Stream<'a>) -> io::Result<Stream<'a>>) -> io::Result<Self> {
        self.end.transpose()?;
        self.head.truncate(self.head.len() - PADDING);
        let stream = build_decoder(box_stream(Cursor::new(self.head).chain(self.stream)))?;
        let mut input = Self { head: vec![0; PADDING], stream, random_access: None, end: None, ..self };
        input.read_magic();
        Ok(input)
    }

    /// Keeps a run of any length out of the head.
    fn skip_leading_nuls(&mut self) {
        while let count @ 1.. = count_leading_nuls(self.head().bytes()) {
            self.head.drain(..count);
            self.nul_count += count as u64;
            self.read_magic();
        }
    }

    /// Reads enough to recognise compression and encoding, but does not wait beyond a short first line.
    fn read_magic(&mut self) {
        while self.head().len < Compression::MAGIC_LEN && !self.head().bytes().ends_with(b"\n") && self.read_more() {}
    }

    pub(crate) fn head(&self) -> Padded<'_> {
        Padded::within(&self.head, 0, self.head.len() - PADDING)
    }

    /// The offset of the head in the decoded input.
    pub(crate) fn head_offset(&self) -> u64 {
        self.nul_count + if self.has_bom { UTF8_BOM.len() as u64 } else { 0 }
    }

    /// Extends the head by one read, and returns whether there may be more.
    pub(crate) fn read_more(&mut self) -> bool {
        if self.end.is_none() {
            let len = self.head().len;
            self.head.resize(len + HEAD_READ_BYTES + PADDING, 0);
            let unfilled = &mut self.head[len..len + HEAD_READ_BYTES];
            let (count, end) =
                read_fully(HEAD_READ_BYTES, self.read_mode, |filled| self.stream.read(&mut unfilled[filled..]));
            self.head.truncate(len + count + PADDING);
            self.end = end;
        }
        self.end.is_none()
    }

    /// Whether it needs no decoding, and can be read in any order.
    pub(super) fn is_plain(&self) -> bool {
        self.random_access.is_some()
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    /// The error that ended the input early, if one has.
    pub(crate) fn take_error(&mut self) -> Option<io::Error> {
        self.end.take_if(|end| end.is_err())?.err()
    }

    pub(crate) fn into_reader(mut self) -> io::Result<impl Read + use<'a>> {
        self.head.truncate(self.head.len() - PADDING);
        let remaining_len = self.end.transpose()?.map_or(u64::MAX, |()| 0);
        Ok(Cursor::new(self.head).chain(self.stream.take(remaining_len)))
    }

    pub(crate) fn into_parts(mut self) -> InputParts<'a> {
        let consumed_len = self.head_offset() + self.head().len as u64;
        self.head.truncate(self.head.len() - PADDING);
        let remaining = match self.random_access {
            // Some special files state no length.
            Some(ByteRange { reader, range }) if range.start + consumed_len < range.end => {
                RemainingInput::Range(ByteRange { reader, range: range.start + consumed_len..range.end })
            }
            _ => RemainingInput::Stream(self.stream),
        };
        InputParts { head: self.head, end: self.end, remaining, has_bom: self.has_bom }
    }
}

fn is_utf16(start: &[u8]) -> bool {
    matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}
