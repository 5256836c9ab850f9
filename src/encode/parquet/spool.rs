//! Holds encoded row groups in an anonymous temporary file until the column types are final.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
};

use bytes::Bytes;

use super::column::Chunk;

/// A chunk as byte ranges of the spool.
pub(super) type SpooledChunk = Chunk<Range<u64>>;

/// Every `store` must precede the first `load`.
pub(super) struct Spool {
    file: File,
    len: u64,
}

impl Spool {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile().map_err(add_context)?, len: 0 })
    }

    pub(super) fn store(&mut self, Chunk { column_type, metadata, pages, source }: Chunk) -> io::Result<SpooledChunk> {
        Ok(Chunk { column_type, metadata, pages: self.append(&pages)?, source: self.append(&source)? })
    }

    pub(super) fn load(&mut self, Chunk { column_type, metadata, pages, source }: SpooledChunk) -> io::Result<Chunk> {
        Ok(Chunk { column_type, metadata, pages: self.read_range(pages)?, source: self.read_range(source)? })
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<Range<u64>> {
        self.file.write_all(bytes).map_err(add_context)?;
        let start = self.len;
        self.len += bytes.len() as u64;
        Ok(start..self.len)
    }

    fn read_range(&mut self, range: Range<u64>) -> io::Result<Bytes> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.seek(SeekFrom::Start(range.start)).map_err(add_context)?;
        self.file.read_exact(&mut bytes).map_err(add_context)?;
        Ok(bytes.into())
    }
}

fn add_context(error: io::Error) -> io::Error {
    let directory = tempfile::env::temp_dir();
    let message = format!("temporary file in {}: {error}; set TMPDIR to use another directory", directory.display());
    io::Error::new(error.kind(), message)
}
