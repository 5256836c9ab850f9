//! Compressed input, which is recognised by its first bytes.

use std::io::{self, BufRead, Read};

use super::{
    gzip::Gzip,
    stream::{Stream, box_stream, build_truncation_error},
};

/// A file states the memory that it needs. `xz -9` needs 65 MiB.
const MAX_XZ_MEMORY: u64 = 512 << 20;
/// The base-2 logarithm of the largest zstd window, which is libzstd's own limit: `zstd --long=31` on 64-bit targets.
const MAX_ZSTD_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl Compression {
    /// The most bytes that [`Self::from_magic`] looks at.
    pub(super) const MAGIC_LEN: usize = 6;

    pub(super) fn from_magic(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // Parallel compressors start with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            // A block, or the end of an empty stream, follows the block size.
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, ..] | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72, ..] => {
                Some(Self::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            _ => None,
        }
    }

    pub(super) fn create_decoder<'a>(self, input: impl BufRead + Send + 'a) -> io::Result<Stream<'a>> {
        Ok(match self {
            Self::Gzip => Box::new(Gzip::new(input)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(TaggedInput(input))?;
                decoder.window_log_max(MAX_ZSTD_WINDOW_LOG)?;
                box_stream(DecoderOutput(decoder))
            }
            Self::Bzip2 => box_stream(DecoderOutput(bzip2::bufread::MultiBzDecoder::new(TaggedInput(input)))),
            Self::Xz => {
                let decoder =
                    liblzma::stream::Stream::new_stream_decoder(MAX_XZ_MEMORY, liblzma::stream::CONCATENATED)?;
                box_stream(DecoderOutput(liblzma::bufread::XzDecoder::new_stream(TaggedInput(input), decoder)))
            }
        })
    }
}

/// An error of the reader below a decoder.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct ReaderError(io::Error);

fn tag_error(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), ReaderError(error))
}

/// A decoder's input. It tags its errors, so that [`DecoderOutput`] can tell them from the decoder's.
struct TaggedInput<R>(R);

impl<R: Read> Read for TaggedInput<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(tag_error)
    }
}

impl<R: BufRead> BufRead for TaggedInput<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf().map_err(tag_error)
    }

    fn consume(&mut self, count: usize) {
        self.0.consume(count);
    }
}

/// Rewords a decoder's own errors, and passes on those of its [`TaggedInput`] unchanged.
struct DecoderOutput<D>(D);

impl<D: Read> Read for DecoderOutput<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.downcast() {
            Ok(ReaderError(error)) => error,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => build_truncation_error(),
            // The zstd crate exposes only the message of `ZSTD_error_frameParameter_windowTooLarge`.
            Err(error) if error.to_string().contains("Frame requires too much memory") => io::Error::other(format!(
                "the zstd window exceeds the limit of {} GiB (--long={MAX_ZSTD_WINDOW_LOG})",
                1 << (MAX_ZSTD_WINDOW_LOG - 30)
            )),
            Err(error) => error,
        })
    }
}
