//! Identifies a log by its decoded content. Saved rollups hold fingerprints, so these definitions are fixed.

use serde::{Deserialize, Serialize};

use super::LineEnd;
use crate::bytes::stable_hash;

/// Line hashes come from this much of a log's start.
pub(crate) const HEAD_BYTES: usize = 32 << 10;
/// Logs that share fewer lines may merely begin alike, with a header, a start-up line or a health check.
pub(crate) const DISTINCTIVE_LINE_COUNT: usize = 10;
/// What a block hash and the end hash cover.
const WINDOW_BYTES: usize = 512;

/// Hashes of a log's first `len` bytes. Those of a log that has grown extend those that it had.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub(crate) len: u64,
    /// See [`hash_lines`].
    pub(crate) line_hashes: Vec<u32>,
    /// Of the window before each offset that is a power of two.
    block_hashes: Vec<u32>,
    /// Of the window before `len`.
    end_hash: u64,
}

impl Fingerprint {
    pub(crate) fn is_distinctive(&self) -> bool {
        self.line_hashes.len() == DISTINCTIVE_LINE_COUNT
    }

    /// Whether the hashes allow that. They cover at least the first lines, and samples of the first half.
    pub(crate) fn may_be_prefix_of(&self, other: &Self) -> bool {
        if self.len >= other.len {
            return self == other;
        }
        other.line_hashes.starts_with(&self.line_hashes) && other.block_hashes.starts_with(&self.block_hashes)
    }
}

/// For each of the first lines other than comments, a hash of the text up to its terminator.
pub(crate) fn hash_lines(text: &[u8]) -> Vec<u32> {
    let head = &text[..text.len().min(HEAD_BYTES)];
    let mut hashes = Vec::new();
    let mut start = 0;
    for line in head.split(|&byte| byte == b'\n' || byte == b'\r') {
        if hashes.len() == DISTINCTIVE_LINE_COUNT {
            break;
        }
        if !matches!(line, [] | [b'#', ..]) {
            hashes.push(stable_hash(&head[..start + line.len()]) as u32);
        }
        start += line.len() + 1;
    }
    if head.len() == HEAD_BYTES {
        hashes.resize(DISTINCTIVE_LINE_COUNT, stable_hash(head) as u32);
    }
    hashes
}

/// Computes a fingerprint from a log's bytes in order. It looks at few of them, and the others may be skipped.
#[derive(Clone, Debug, Default)]
pub(crate) struct FingerprintBuilder {
    len: u64,
    head: Vec<u8>,
    block_hashes: Vec<u32>,
    /// The bytes before `len`.
    window: Vec<u8>,
}

impl FingerprintBuilder {
    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    fn get_next_block_end(&self) -> u64 {
        (self.len + 1).next_power_of_two().max(WINDOW_BYTES as u64)
    }

    pub(crate) fn push(&mut self, mut bytes: &[u8]) {
        self.head.extend_from_slice(&bytes[..bytes.len().min(HEAD_BYTES - self.head.len())]);
        while !bytes.is_empty() {
            let block_end = self.get_next_block_end();
            let (part, rest) = bytes.split_at((block_end - self.len).min(bytes.len() as u64) as usize);
            self.window.extend_from_slice(&part[part.len().saturating_sub(WINDOW_BYTES)..]);
            self.window.drain(..self.window.len().saturating_sub(WINDOW_BYTES));
            self.len += part.len() as u64;
            if self.len == block_end {
                self.block_hashes.push(stable_hash(&self.window) as u32);
            }
            bytes = rest;
        }
    }

    /// Advances to `len`. `read` fills a buffer from an offset, for the bytes that are needed.
    pub(crate) fn advance_to<E>(
        &mut self,
        len: u64,
        mut read: impl FnMut(u64, &mut [u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut buffer = [0; WINDOW_BYTES];
        while self.len < len {
            let end = self.get_next_block_end().min(len);
            if self.head.len() == HEAD_BYTES {
                self.len = self.len.max(end - WINDOW_BYTES as u64);
            }
            let buffer = &mut buffer[..(end - self.len).min(WINDOW_BYTES as u64) as usize];
            read(self.len, buffer)?;
            self.push(buffer);
        }
        Ok(())
    }

    pub(super) fn push_nuls(&mut self, count: u64) {
        let fill = |_, bytes: &mut [u8]| {
            bytes.fill(0);
            Ok::<_, std::convert::Infallible>(())
        };
        let Ok(()) = self.advance_to(self.len + count, fill);
    }

    /// Whether the bytes so far end within a line.
    pub(crate) fn ends_within_line(&self) -> bool {
        self.window.last().is_some_and(|&byte| byte != LineEnd::of(&self.head).last_byte())
    }

    pub(crate) fn build(&self) -> Fingerprint {
        if self.len == 0 {
            return Fingerprint::default();
        }
        Fingerprint {
            len: self.len,
            line_hashes: hash_lines(&self.head),
            block_hashes: self.block_hashes.clone(),
            end_hash: stable_hash(&self.window),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_fingerprint(text: &[u8]) -> Fingerprint {
        let mut builder = FingerprintBuilder::default();
        builder.push(text);
        builder.build()
    }

    fn generate_text(line_count: usize) -> Vec<u8> {
        (0..line_count).flat_map(|number| format!("line {number}\n").into_bytes()).collect()
    }

    #[test]
    fn any_mix_of_pushes_and_skips_gives_one_fingerprint() {
        let text = generate_text(30_000);
        let mut rng = fastrand::Rng::with_seed(13);
        for _ in 0..100 {
            let mut builder = FingerprintBuilder::default();
            let len = rng.usize(..text.len()) >> rng.u32(..12);
            while let start = builder.len() as usize
                && start < len
            {
                let end = rng.usize(start..=len);
                if rng.bool() {
                    builder.push(&text[start..end]);
                } else {
                    let read =
                        |offset, buffer: &mut [u8]| std::io::Read::read_exact(&mut &text[offset as usize..], buffer);
                    builder.advance_to(end as u64, read).unwrap();
                }
            }
            assert_eq!(builder.build(), build_fingerprint(&text[..len]), "{len} bytes");
        }
    }

    #[test]
    fn a_grown_log_extends_its_fingerprint_and_another_log_does_not() {
        let whole = build_fingerprint(&generate_text(30_000));
        for line_count in [1, 9, 10, 11, 4000, 29_999] {
            let text = generate_text(line_count);
            assert!(build_fingerprint(&text).may_be_prefix_of(&whole), "{line_count} lines");
            assert!(build_fingerprint(text.trim_ascii_end()).may_be_prefix_of(&whole), "{line_count} lines");
            assert!(!whole.may_be_prefix_of(&build_fingerprint(&text)), "{line_count} lines");
        }
        for (shared_line_count, own_line_count) in [(3, 1), (50, 100)] {
            let text = [generate_text(shared_line_count), b"other\n".repeat(own_line_count)].concat();
            assert!(!build_fingerprint(&text).may_be_prefix_of(&whole), "{shared_line_count} shared lines");
        }
    }
}
