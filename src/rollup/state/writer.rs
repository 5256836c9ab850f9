//! Streams groups into a saved rollup.

use std::{
    hash::Hasher,
    io::{self, Write},
    mem,
    num::NonZeroUsize,
};

use twox_hash::XxHash3_64;

use super::{Header, MAGIC, MAX_FRAME_BYTES, ResumeHeader, VERSION};
use crate::{
    aggregate::{
        Chunk, GroupReader, Spec,
        accumulator::Metric,
        period::Zone,
        varint::{push_bytes, push_varint},
    },
    bytes::stable_hash,
    error::WriteError,
    record::RecordCounts,
    rollup::{Aggregation, Provenance},
    runtime::LazyThreadPool,
    source::Checkpoint,
};

/// A frame ends with the first row that reaches this size.
const FRAME_BYTES: usize = 256 << 10;

fn compress(content: &[u8]) -> io::Result<Vec<u8>> {
    zstd::bulk::compress(content, 1)
}

fn write_frame_len(out: &mut dyn Write, content_len: usize, compressed_len: usize) -> io::Result<()> {
    if content_len.max(compressed_len) as u64 > MAX_FRAME_BYTES {
        return Err(io::Error::other("one group takes more than 4 GiB; drop the hosts metric, or add a key to --by"));
    }
    out.write_all(&(compressed_len as u32).to_le_bytes())
}

/// Hashes what is written through it.
struct ChecksumWriter<'a> {
    out: &'a mut dyn Write,
    checksum: XxHash3_64,
}

impl Write for ChecksumWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&count| self.checksum.write(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Writes a whole state, whose frames of rows `write_rows` gives.
fn write_state(
    header: &Header,
    checkpoint: Option<&Checkpoint>,
    out: &mut dyn Write,
    write_rows: impl FnOnce(&mut dyn Write) -> Result<(), WriteError>,
) -> Result<(), WriteError> {
    let json = serde_json::to_vec(header).map_err(io::Error::other)?;
    let inputs = postcard::to_vec(&(&header.provenance.inputs, checkpoint)).map_err(io::Error::other)?;
    let mut writer = ChecksumWriter { out, checksum: XxHash3_64::new() };
    writer.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
    for content in [json, inputs] {
        let compressed = compress(&content)?;
        write_frame_len(&mut writer, content.len(), compressed.len())?;
        writer.write_all(&compressed)?;
    }
    write_rows(&mut writer)?;
    Ok(writer.out.write_all(&writer.checksum.finish().to_le_bytes())?)
}

/// Encodes rows into frames.
struct FrameWriter<'a, W> {
    aggregation: &'a Aggregation,
    /// Hosts that were only collected for a report are left out.
    saves_hosts: bool,
    pool: &'a LazyThreadPool,
    out: W,
    /// The rows of the current frame.
    rows: Vec<u8>,
    row_count: u64,
    /// The content of frames that wait to be compressed in parallel.
    full_frames: Vec<Vec<u8>>,
    /// The hosts of the current row.
    hosts: Vec<u8>,
}

impl<'a, W: Write> FrameWriter<'a, W> {
    fn new(aggregation: &'a Aggregation, pool: &'a LazyThreadPool, out: W) -> Self {
        Self {
            aggregation,
            saves_hosts: aggregation.spec.metrics.contains(&Metric::Hosts),
            pool,
            out,
            rows: Vec::new(),
            row_count: 0,
            full_frames: Vec::new(),
            hosts: Vec::new(),
        }
    }

    /// Adds the reader's current group.
    fn push_row(&mut self, reader: &mut GroupReader) -> Result<(), WriteError> {
        let groups = &self.aggregation.groups;
        let group = reader.get_group();
        push_bytes(&mut self.rows, group.key.bytes());
        push_varint(&mut self.rows, group.records);
        reader.push_saved_states(&mut self.rows);
        self.row_count += 1;

        // The hosts' number and the frame's length come first, so a long list waits, compressed, in the store.
        let mut stored_hosts = Vec::new();
        let mut stored_content_len = 0;
        let mut host_count = 0;
        while self.saves_hosts
            && let Some((host, records)) = reader.next_host()?
        {
            push_bytes(&mut self.hosts, host.bytes());
            push_varint(&mut self.hosts, records);
            host_count += 1;
            if self.hosts.len() >= FRAME_BYTES {
                stored_content_len += self.hosts.len();
                stored_hosts.push(groups.store.store(&compress(&mem::take(&mut self.hosts))?)?);
            }
        }
        push_varint(&mut self.rows, host_count);
        if !stored_hosts.is_empty() {
            return self.write_long_frame(&stored_hosts, stored_content_len);
        }
        self.rows.append(&mut self.hosts);
        if self.rows.len() >= FRAME_BYTES {
            let content = self.take_content();
            self.full_frames.push(content);
        }
        if self.full_frames.len() >= 4 * self.pool.thread_count() {
            self.write_full_frames()?;
        }
        Ok(())
    }

    fn take_content(&mut self) -> Vec<u8> {
        let mut content = Vec::with_capacity(10 + self.rows.len());
        push_varint(&mut content, mem::take(&mut self.row_count));
        content.append(&mut self.rows);
        content
    }

    fn write_full_frames(&mut self) -> io::Result<()> {
        let compress_frame = |content: Vec<u8>| compress(&content).map(|compressed| (content.len(), compressed));
        for (content_len, compressed) in self.pool.try_map(mem::take(&mut self.full_frames), compress_frame)? {
            write_frame_len(&mut self.out, content_len, compressed.len())?;
            self.out.write_all(&compressed)?;
        }
        Ok(())
    }

    /// Ends the current frame with a row's stored hosts and then its other ones. Concatenated zstd decodes as one.
    fn write_long_frame(&mut self, stored_hosts: &[Chunk], stored_content_len: usize) -> Result<(), WriteError> {
        self.write_full_frames()?;
        let start = self.take_content();
        let content_len = start.len() + stored_content_len + self.hosts.len();
        let start = compress(&start)?;
        let end = compress(&mem::take(&mut self.hosts))?;
        let stored_len: usize = stored_hosts.iter().map(Chunk::len).sum();
        write_frame_len(&mut self.out, content_len, start.len() + stored_len + end.len())?;
        self.out.write_all(&start)?;
        for chunk in stored_hosts {
            self.out.write_all(&chunk.read()?)?;
        }
        Ok(self.out.write_all(&end)?)
    }

    fn finish(mut self) -> io::Result<W> {
        if self.row_count > 0 {
            let content = self.take_content();
            self.full_frames.push(content);
        }
        self.write_full_frames().map(|()| self.out)
    }
}

fn build_empty_header() -> Header {
    let spec = Spec { keys: Vec::new(), metrics: vec![Metric::Records], every: None, zone: Zone::utc() };
    Header { spec, provenance: Provenance::default(), record_counts: RecordCounts::default(), resume: None }
}

impl Aggregation {
    fn build_header(&self) -> Header {
        Header {
            spec: self.spec.clone(),
            provenance: self.provenance.clone(),
            record_counts: self.record_counts,
            resume: None,
        }
    }

    /// Writes the groups in key order, so the bytes do not depend on threads or memory.
    fn write_rows(&self, pool: &LazyThreadPool, out: &mut dyn Write) -> Result<(), WriteError> {
        let mut writer = FrameWriter::new(self, pool, out);
        let mut reader = self.groups.read_groups()?;
        while reader.next_group()?.is_some() {
            writer.push_row(&mut reader)?;
        }
        writer.finish()?;
        Ok(())
    }

    pub(crate) fn save(&self, pool: &LazyThreadPool, out: &mut dyn Write) -> Result<(), WriteError> {
        write_state(&self.build_header(), None, out, |out| self.write_rows(pool, out))
    }

    /// Saves a state that a run can go on from. Without an aggregation it has no rows.
    pub(crate) fn save_state(
        aggregation: Option<&Self>,
        resume: ResumeHeader,
        checkpoint: &Checkpoint,
        pool: &LazyThreadPool,
        out: &mut dyn Write,
    ) -> Result<(), WriteError> {
        let mut header = aggregation.map_or_else(build_empty_header, Self::build_header);
        header.resume = Some(resume);
        // The checkpoint has them.
        header.provenance.inputs.clear();
        write_state(&header, Some(checkpoint), out, |out| aggregation.map_or(Ok(()), |rows| rows.write_rows(pool, out)))
    }

    /// A state for each part, which has the groups whose keys hash to its position.
    pub(in crate::rollup) fn split_state(&self, parts: NonZeroUsize) -> Result<Vec<Vec<u8>>, WriteError> {
        let pool = LazyThreadPool::new(1);
        let mut writers: Vec<_> = (0..parts.get()).map(|_| (FrameWriter::new(self, &pool, Vec::new()), 0)).collect();
        let mut reader = self.groups.read_groups()?;
        while let Some(group) = reader.next_group()? {
            let (writer, records) = &mut writers[(stable_hash(group.key.bytes()) % parts.get() as u64) as usize];
            *records += group.records;
            writer.push_row(&mut reader)?;
        }
        let mut states = Vec::new();
        for (index, (writer, records)) in writers.into_iter().enumerate() {
            let mut header = self.build_header();
            header.provenance.options.insert("the part".to_owned(), format!("{} of {parts}", index + 1));
            header.record_counts.excluded = header.record_counts.kinds.total() - records;
            let mut state = Vec::new();
            write_state(&header, None, &mut state, |out| Ok(out.write_all(&writer.finish()?)?))?;
            states.push(state);
        }
        Ok(states)
    }
}
