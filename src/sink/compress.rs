//! Compressed output, as independent members that threads compress in parallel.

use std::{
    io::{self, Write},
    path::Path,
};

use crate::{runtime::LazyThreadPool, source::Compression};

/// Bytes of output in each member, frame or stream. Fixed, so that the thread count does not change the result.
const MEMBER_BYTES: usize = 1 << 20;

impl Compression {
    pub(super) fn from_extension(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            "bz2" => Some(Self::Bzip2),
            "xz" => Some(Self::Xz),
            _ => None,
        }
    }

    fn compress_member(self, data: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip => Ok(sirocco::compress(sirocco::Format::Gzip, sirocco::deflate::Level::DEFAULT, data)),
            Self::Zstd => {
                let mut encoder = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.compress(data)
            }
            Self::Bzip2 => {
                let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::default());
                encoder.write_all(data)?;
                encoder.finish()
            }
            // This preset's dictionary is as long as a member.
            Self::Xz => liblzma::encode_all(data, 1),
        }
    }
}

pub(super) struct Compressor<'pool> {
    compression: Compression,
    pool: &'pool LazyThreadPool,
    pending: Vec<u8>,
    pub(super) has_written: bool,
}

impl<'pool> Compressor<'pool> {
    pub(super) fn new(compression: Compression, pool: &'pool LazyThreadPool) -> Self {
        Self { compression, pool, pending: Vec::new(), has_written: false }
    }

    pub(super) fn write(&mut self, mut data: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let capacity = 2 * MEMBER_BYTES * self.pool.thread_count();
        while let Some((first, rest)) = data.split_at_checked(capacity - self.pending.len()) {
            self.pending.extend_from_slice(first);
            self.write_pending(out)?;
            data = rest;
        }
        self.pending.extend_from_slice(data);
        Ok(())
    }

    /// Even empty output needs a member to be a valid file.
    pub(super) fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.write_pending(out)?;
        if std::mem::replace(&mut self.has_written, true) {
            Ok(())
        } else {
            out.write_all(&self.compression.compress_member(b"")?)
        }
    }

    pub(super) fn write_pending(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let parts = self.pending.chunks(MEMBER_BYTES).collect();
        let members = self.pool.try_map(parts, |data| self.compression.compress_member(data));
        self.has_written |= !self.pending.is_empty();
        self.pending.clear();
        members?.iter().try_for_each(|member| out.write_all(member))
    }
}
