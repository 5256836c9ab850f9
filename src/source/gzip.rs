//! Inflates gzip straight into a worker's buffer. A decoder with a buffer of its own would add a copy to the one
//! part of the job that cannot be shared among threads.

use std::io::{self, BufRead, Read};

use sirocco::{Format, inflate::Decoder};

use super::stream::{ReadInPlace, build_truncation_error};
use crate::format::HEADROOM;

const DEFLATE_WINDOW_BYTES: usize = 32 << 10;
const _: () = assert!(DEFLATE_WINDOW_BYTES <= HEADROOM, "the window goes before each read");

/// Reads every member. Like gzip itself, it accepts zeros after the last.
pub(super) struct Gzip<R> {
    input: R,
    decoder: Box<Decoder>,
    in_member: bool,
    /// The member's latest output, which its next bytes may copy from. The decoder expects it before them.
    history: Vec<u8>,
    /// The decoder may have more output for the input that it has taken.
    was_full: bool,
    /// Reported once the output that came before it has been read.
    error: Option<io::Error>,
    scratch: Vec<u8>,
}

impl<R: BufRead> Gzip<R> {
    pub(super) fn new(input: R) -> Self {
        let decoder = Box::new(Decoder::new(Format::Gzip));
        Self {
            input,
            decoder,
            in_member: false,
            history: Vec::new(),
            was_full: false,
            error: None,
            scratch: Vec::new(),
        }
    }

    /// Returns whether there is another member.
    fn start_member(&mut self) -> io::Result<bool> {
        while let zeros @ 1.. = self.input.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
            self.input.consume(zeros);
        }
        self.decoder.reset();
        self.history.clear();
        Ok(!self.input.fill_buf()?.is_empty())
    }

    /// Decodes after the history at the start of `window`, and returns the number of new bytes.
    fn decode(&mut self, window: &mut [u8]) -> io::Result<usize> {
        let before = self.decoder.total_out();
        let input = if self.was_full { &[] } else { self.input.fill_buf()? };
        if input.is_empty() && !self.was_full {
            return Err(build_truncation_error());
        }
        match self.decoder.decompress(input, window, false) {
            Ok(progress) => {
                (self.in_member, self.was_full) = (!progress.done, progress.full);
                self.input.consume(progress.consumed);
            }
            Err(error) => self.error = Some(error.into()),
        }
        Ok((self.decoder.total_out() - before) as usize)
    }
}

impl<R: BufRead + Send> ReadInPlace for Gzip<R> {
    fn read_in_place(&mut self, buffer: &mut [u8], start: usize) -> io::Result<usize> {
        while start < buffer.len() {
            self.error.take().map_or(Ok(()), Err)?;
            self.in_member = self.in_member || self.start_member()?;
            if !self.in_member {
                break;
            }
            let window = &mut buffer[start - self.history.len()..];
            window[..self.history.len()].copy_from_slice(&self.history);
            let count = self.decode(window)?;
            if count == 0 {
                continue;
            }
            // The decoder moves its new history to the front, over bytes that the caller still needs.
            let decoded = self.history.len() + count;
            let kept = decoded.min(DEFLATE_WINDOW_BYTES);
            self.history.extend_from_slice(&window[self.history.len()..kept]);
            if self.decoder.make_room(window) > 0 {
                self.history.swap_with_slice(&mut window[..kept]);
            } else {
                // It makes no room once it has reached the trailer, so that is read with this window.
                while decoded > kept && self.in_member && self.error.is_none() {
                    self.error = self.decode(window).err().or(self.error.take());
                }
            }
            return Ok(count);
        }
        Ok(0)
    }
}

impl<R: BufRead + Send> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.resize(DEFLATE_WINDOW_BYTES + buffer.len(), 0);
        let count = self.read_in_place(&mut scratch, DEFLATE_WINDOW_BYTES)?;
        buffer[..count].copy_from_slice(&scratch[DEFLATE_WINDOW_BYTES..][..count]);
        self.scratch = scratch;
        Ok(count)
    }
}
