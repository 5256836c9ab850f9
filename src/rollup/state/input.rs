//! Streams the frames of a saved rollup, and verifies its checksum.

use std::{
    hash::Hasher,
    io::{self, BufRead, BufReader, Read},
};

use twox_hash::XxHash3_64;

use super::{Header, MAGIC, MAX_FRAME_BYTES, VERSION};
use crate::{error::StateError, rollup::CountedInput, source::Checkpoint};

/// The least that a frame's window is refilled by.
const READ_BYTES: usize = 256 << 10;

pub(super) struct StateInput<R> {
    reader: BufReader<R>,
    checksum: XxHash3_64,
    /// Tells a failed read from damaged content, since the zstd decoder reports both alike.
    pub(super) read_error: Option<io::Error>,
}

impl<R: Read> Read for StateInput<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.reader.read(buffer) {
            Ok(count) => {
                self.checksum.write(&buffer[..count]);
                Ok(count)
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Err(error),
            Err(error) => Err(self.read_error.insert(error).kind().into()),
        }
    }
}

impl<R: Read> StateInput<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader: BufReader::new(reader), checksum: XxHash3_64::new(), read_error: None }
    }

    fn read_array<const N: usize>(&mut self) -> Result<[u8; N], StateError> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes).map(|()| bytes).map_err(|_| StateError::Damaged)
    }

    fn read_version(&mut self) -> Result<u32, StateError> {
        if self.read_array() != Ok(*MAGIC) {
            return Err(StateError::Foreign);
        }
        match u32::from_le_bytes(self.read_array()?) {
            version @ 1..=VERSION => Ok(version),
            version @ 1..256 => Err(StateError::Newer(version)),
            _ => Err(StateError::Damaged),
        }
    }

    /// Returns `None` after the last frame, if the checksum is right.
    pub(super) fn next_frame(&mut self) -> Result<Option<FrameReader<'_>>, StateError> {
        let expected_checksum = self.checksum.finish();
        // These are the checksum if nothing follows, and otherwise a frame's length and its start.
        let bytes: [u8; 8] = self.read_array()?;
        match self.reader.fill_buf().map(<[u8]>::is_empty) {
            Ok(true) if bytes == expected_checksum.to_le_bytes() => return Ok(None),
            Ok(true) => return Err(StateError::Damaged),
            Ok(false) => {}
            Err(error) => {
                self.read_error = Some(error);
                return Err(StateError::Damaged);
            }
        }
        let [len, start] = [bytes.as_chunks::<4>().0[0], bytes.as_chunks::<4>().0[1]];
        let remaining_len = u32::from_le_bytes(len).checked_sub(4).ok_or(StateError::Damaged)?;
        let compressed = io::Cursor::new(start).chain(self.take(remaining_len.into()));
        let decoder = zstd::Decoder::new(compressed).map_err(|_| StateError::Damaged)?;
        Ok(Some(FrameReader {
            content: Box::new(decoder.take(MAX_FRAME_BYTES)),
            window: Vec::new(),
            position: 0,
            has_ended: false,
        }))
    }

    /// Reads to the end, only to verify the checksum.
    pub(super) fn verify_remaining(&mut self) -> Result<(), StateError> {
        while let Some(mut frame) = self.next_frame()? {
            io::copy(&mut frame.content, &mut io::sink()).map_err(|_| StateError::Damaged)?;
        }
        Ok(())
    }
}

/// Reads everything before the rows, from any version.
pub(super) fn read_header(input: &mut StateInput<impl Read>) -> Result<(Header, Option<Checkpoint>), StateError> {
    let version = input.read_version()?;
    let json = input.next_frame()?.ok_or(StateError::Damaged)?.parse(usize::MAX, |json| Some(json.to_vec()))?;
    let mut header: Header = serde_json::from_slice(&json).map_err(|_| StateError::Damaged)?;
    if header.spec.validate().is_err() || !header.record_counts.is_valid() {
        return Err(StateError::Damaged);
    }
    let checkpoint;
    (header.provenance.inputs, checkpoint) = match version {
        1 => (migrate_version1_inputs(&json, &header).ok_or(StateError::Damaged)?, None),
        _ => input
            .next_frame()?
            .ok_or(StateError::Damaged)?
            .parse(usize::MAX, |bytes| postcard::from_bytes(bytes).ok())?,
    };
    Ok((header, checkpoint))
}

/// Version 1 has only a tag for each input, in its JSON.
fn migrate_version1_inputs(json: &[u8], header: &Header) -> Option<Vec<CountedInput>> {
    let json: serde_json::Value = serde_json::from_slice(json).ok()?;
    let time_range = header.provenance.get_time_range();
    let build_input =
        |tag| CountedInput { name: String::new(), tag: Some(tag), is_file: true, content: None, time_range };
    json["provenance"]["inputs"].as_array()?.iter().map(|tag| tag.as_u64().map(build_input)).collect()
}

/// The content of one frame, of which only a window is in memory.
pub(super) struct FrameReader<'a> {
    content: Box<dyn Read + 'a>,
    window: Vec<u8>,
    position: usize,
    has_ended: bool,
}

impl FrameReader<'_> {
    /// Gives `parse` at least `min_len` bytes, or all that remain. What it takes off the slice is consumed.
    #[inline]
    pub(super) fn parse<T>(
        &mut self,
        min_len: usize,
        parse: impl FnOnce(&mut &[u8]) -> Option<T>,
    ) -> Result<T, StateError> {
        if !self.has_ended && self.window.len() - self.position < min_len {
            self.window.drain(..self.position);
            self.position = 0;
            let len = min_len.saturating_add(READ_BYTES) as u64;
            let count = (&mut self.content).take(len).read_to_end(&mut self.window).map_err(|_| StateError::Damaged)?;
            self.has_ended = (count as u64) < len;
        }
        let mut rest = &self.window[self.position..];
        let value = parse(&mut rest).ok_or(StateError::Damaged)?;
        self.position = self.window.len() - rest.len();
        Ok(value)
    }

    /// Fails if any content is left.
    pub(super) fn finish(mut self) -> Result<(), StateError> {
        self.parse(1, |rest| rest.is_empty().then_some(()))
    }
}
