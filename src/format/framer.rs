//! Frames consecutive reads into blocks of whole records, carrying each read's partial record to the next.

use std::{mem, ops::Range, sync::Arc};

use memchr::{memchr, memchr_iter, memrchr};
use serde::{Deserialize, Serialize};

use super::{Fingerprint, FingerprintBuilder, Frame, Framing, HEADROOM, LineEnd, ReadBuffer, count_leading_nuls};
use crate::record::{Block, OversizedFragment};

/// What follows a read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReadStatus {
    More,
    Eof,
    /// The input failed, perhaps in the middle of a line.
    Error,
}

/// A record that is still open after this many lines at the end of a growing input has an unclosed quote.
const MAX_HELD_LINE_COUNT: usize = 100;

/// What becomes of an unfinished record at the end of an input. Saved rollups hold this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum EndPolicy {
    /// It counts as it stands.
    Final,
    /// A line without its terminator is left for a later read.
    HoldPartialLine,
    /// So are the whole lines of a record that goes on.
    HoldOpenRecord,
}

/// Where an earlier read of an input stopped.
pub(crate) struct ResumePoint {
    pub(crate) fingerprint: FingerprintBuilder,
    /// The latest line that declared columns.
    pub(crate) directive: Option<Arc<[u8]>>,
    pub(crate) end_policy: EndPolicy,
}

/// Where the read of an input stopped.
#[derive(Clone, Debug)]
pub(crate) struct InputEnd {
    pub(crate) fingerprint: Fingerprint,
    pub(crate) directive: Option<Arc<[u8]>>,
    /// Whether an unfinished record was left.
    pub(crate) has_remainder: bool,
}

#[derive(Clone, Debug)]
struct FragmentRange {
    range: Range<usize>,
    starts_line: bool,
    ends_line: bool,
}

/// What a buffer holds after framing, in this order: NUL bytes, a fragment of an oversized line, and whole records.
#[derive(Clone, Debug, Default)]
pub(crate) struct FramedBlock {
    /// These are only counted, and are not in the buffer.
    pub(crate) nul_count: u64,
    fragment: Option<FragmentRange>,
    records: Range<usize>,
    /// Whether a read error cut the last line short.
    pub(crate) is_last_line_truncated: bool,
    /// Runs of lines that make one record, counted from the start of the records.
    joins: Vec<Range<usize>>,
    /// The latest header before the records.
    header: Option<Arc<[u8]>>,
    /// The offset in the decoded input up to which this block and earlier ones hold every byte.
    pub(crate) end_offset: u64,
    /// Whether it starts the input.
    is_first: bool,
    /// Whether it only repeats the header, before the rest of an input that is resumed.
    pub(crate) is_repeated_header: bool,
    /// The latest line that declares columns, up to its end.
    pub(crate) directive: Option<Arc<[u8]>>,
    /// On the block that ends an input whose fingerprint is computed.
    pub(crate) input_end: Option<Box<InputEnd>>,
}

impl FramedBlock {
    pub(crate) fn get_fragment<'a>(&self, buffer: &'a ReadBuffer) -> Option<OversizedFragment<'a>> {
        let FragmentRange { range, starts_line, ends_line } = self.fragment.clone()?;
        Some(OversizedFragment { bytes: buffer.slice(range).bytes(), starts_line, ends_line })
    }

    pub(crate) fn get_block<'a>(&'a self, buffer: &'a ReadBuffer, framing: &Framing) -> Block<'a> {
        Block {
            text: buffer.slice(self.records.clone()),
            newline: framing.newline,
            max_line: framing.max_line,
            is_first: self.is_first,
            joins: &self.joins,
            header: self.header.as_deref(),
        }
    }
}

impl ReadBuffer {
    /// The number of final bytes that hold only single-line records, so that framing need not look at them. It does
    /// not depend on earlier reads, so workers call it in parallel.
    pub(crate) fn scan_simple_lines(&self, framing: &Framing) -> usize {
        let line_ends = memchr(framing.newline, self.data()).zip(memrchr(framing.newline, self.data()));
        // The first line may have begun in an earlier read.
        let lines = line_ends.map(|(first, last)| self.filled.start + first + 1..self.filled.start + last + 1);
        lines
            .filter(|lines| framing.is_plain(self.slice(lines.clone())))
            .map_or(0, |lines| self.filled.end - lines.start)
    }
}

pub(crate) struct RecordFramer {
    line_end: LineEnd,
    framing: Framing,
    /// A partial line, after any whole lines of a record that is still open.
    carry: Vec<u8>,
    /// The length of those whole lines.
    open_record_len: usize,
    /// NUL bytes before `carry`.
    nul_count: u64,
    /// The offset in the decoded input of the next read.
    read_offset: u64,
    header: Option<Arc<[u8]>>,
    in_oversized_line: bool,
    has_ended: bool,
    is_at_start: bool,
    /// `None` unless a later run may go on from the end.
    end_policy: Option<EndPolicy>,
    /// Of the text after any leading NUL bytes, up to the latest block's end.
    fingerprint: Option<FingerprintBuilder>,
    /// The offset in the decoded input that `fingerprint` has reached.
    fingerprint_offset: u64,
    /// Those of `nul_count` that precede the text.
    leading_nul_count: u64,
}

impl RecordFramer {
    /// The first read starts at `read_offset`. Of the bytes before it, `nul_count` are NUL.
    pub(crate) fn new(line_end: LineEnd, framing: Framing, read_offset: u64, nul_count: u64) -> Self {
        Self {
            line_end,
            framing,
            carry: Vec::new(),
            open_record_len: 0,
            nul_count,
            read_offset,
            header: None,
            in_oversized_line: false,
            has_ended: false,
            is_at_start: true,
            end_policy: None,
            fingerprint: None,
            fingerprint_offset: read_offset,
            leading_nul_count: nul_count,
        }
    }

    pub(crate) fn enable_fingerprint(&mut self) {
        self.fingerprint = Some(FingerprintBuilder::default());
    }

    pub(crate) fn resume(&mut self, point: ResumePoint) {
        self.fingerprint = Some(point.fingerprint);
        self.header = point.directive;
        self.end_policy = Some(point.end_policy);
    }

    /// For reads that start past the input's header. Returns a block of that line, if the input has one to repeat.
    pub(crate) fn skip_header(&mut self, first_header: Option<&[u8]>) -> Option<(FramedBlock, ReadBuffer)> {
        self.is_at_start = false;
        let line = [first_header.map(|first| self.header.as_deref().unwrap_or(first))?, self.line_end.bytes()].concat();
        let block = FramedBlock {
            records: 0..line.len(),
            header: self.header.clone(),
            is_repeated_header: true,
            directive: self.header.clone(),
            ..FramedBlock::default()
        };
        Some((block, line.into()))
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Frames the input's next read. `simple_len` is the result of [`ReadBuffer::scan_simple_lines`], or 0. Reads
    /// after the end give empty blocks.
    pub(crate) fn frame(&mut self, buffer: &mut ReadBuffer, status: ReadStatus, simple_len: usize) -> FramedBlock {
        let mut block = FramedBlock { is_first: mem::take(&mut self.is_at_start), ..FramedBlock::default() };
        let had_ended = self.has_ended;
        if !had_ended {
            self.has_ended = status != ReadStatus::More;
            self.read_offset += buffer.len() as u64;
            self.skip_leading_nuls(buffer);
            let end_policy = self.has_ended.then(|| self.choose_end_policy(buffer, status));
            if end_policy == Some(EndPolicy::Final) && self.terminate_last_line(buffer) {
                block.is_last_line_truncated = status == ReadStatus::Error;
            }
            if self.has_ended || !self.needs_more_input(buffer) {
                self.split_records(buffer, simple_len, end_policy, &mut block);
            } else {
                self.carry.extend_from_slice(buffer.data());
            }
        }
        block.end_offset = self.read_offset - self.carry.len() as u64 - self.nul_count;
        block.directive = self.header.clone();
        if !had_ended {
            self.update_fingerprint(buffer, &mut block);
        }
        block
    }

    fn choose_end_policy(&self, buffer: &ReadBuffer, status: ReadStatus) -> EndPolicy {
        let is_oversized = self.in_oversized_line || self.carry.len() > self.framing.max_line;
        match self.end_policy {
            // Part of such a line has been passed on already.
            _ if is_oversized && memchr(self.framing.newline, buffer.data()).is_none() => EndPolicy::Final,
            None => EndPolicy::Final,
            Some(_) if status == ReadStatus::Error => EndPolicy::HoldOpenRecord,
            Some(policy) => policy,
        }
    }

    fn update_fingerprint(&mut self, buffer: &ReadBuffer, block: &mut FramedBlock) {
        let Some(fingerprint) = &mut self.fingerprint else { return };
        let text_start = block.fragment.as_ref().map_or(block.records.start, |fragment| fragment.range.start);
        let text = &buffer.bytes[text_start..block.records.end];
        // Leading NUL bytes are before `fingerprint_offset`, and an added line end is after `end_offset`.
        let new_len = block.end_offset.saturating_sub(self.fingerprint_offset);
        let nul_count = block.nul_count.saturating_sub(if block.nul_count > 0 {
            mem::take(&mut self.leading_nul_count)
        } else {
            0
        });
        fingerprint.push_nuls(nul_count);
        fingerprint.push(&text[..(new_len - nul_count) as usize]);
        self.fingerprint_offset += new_len;
        if self.has_ended {
            let has_remainder = !self.carry.is_empty();
            block.input_end = Some(Box::new(InputEnd {
                fingerprint: fingerprint.build(),
                directive: self.header.clone(),
                has_remainder,
            }));
        }
    }

    fn skip_leading_nuls(&mut self, buffer: &mut ReadBuffer) {
        if self.in_oversized_line || self.open_record_len > 0 {
            return;
        }
        let carried_count = count_leading_nuls(&self.carry);
        self.carry.drain(..carried_count);
        let read_count = if self.carry.is_empty() { count_leading_nuls(buffer.data()) } else { 0 };
        buffer.filled.start += read_count;
        self.nul_count += (carried_count + read_count) as u64;
    }

    /// Adds a line end if the input lacks its last one, and returns whether it did.
    fn terminate_last_line(&self, buffer: &mut ReadBuffer) -> bool {
        let last_byte = buffer.data().last().or(self.carry.last()).copied();
        let has_partial_line =
            last_byte.map_or(self.in_oversized_line || self.nul_count > 0, |byte| byte != self.line_end.last_byte());
        if has_partial_line {
            buffer.append_line_end(if last_byte == Some(b'\r') { b"\n" } else { self.line_end.bytes() });
        }
        has_partial_line
    }

    fn needs_more_input(&self, buffer: &ReadBuffer) -> bool {
        let max_line = self.framing.max_line;
        let total_len = self.carry.len() + buffer.len();
        match self.open_record_len {
            0 if self.in_oversized_line || self.carry.len() > max_line => false,
            0 => memrchr(self.framing.newline, buffer.data()).is_none(),
            // A long open record is framed again only when it has grown by half, which keeps the time linear.
            open_len => open_len > HEADROOM && total_len < open_len + open_len / 2 && total_len <= max_line,
        }
    }

    fn split_records(
        &mut self,
        buffer: &mut ReadBuffer,
        simple_len: usize,
        end_policy: Option<EndPolicy>,
        block: &mut FramedBlock,
    ) {
        let newline = self.framing.newline;
        let starts_line = self.carry.len() > self.framing.max_line;
        buffer.prepend(&mut self.carry);
        let Range { mut start, end } = buffer.filled;
        if starts_line || self.in_oversized_line {
            let line_end = memchr(newline, buffer.data()).map(|index| start + index + 1);
            let range = start..line_end.unwrap_or(end);
            self.in_oversized_line = line_end.is_none();
            start = range.end;
            block.fragment = Some(FragmentRange { range, starts_line, ends_line: line_end.is_some() });
        }
        let mut records_end = memrchr(newline, &buffer.bytes[start..end]).map_or(start, |index| start + index + 1);
        let unscanned_end =
            if self.has_ended { records_end } else { end.saturating_sub(simple_len).clamp(start, records_end) };
        block.header = self.header.clone();
        self.open_record_len = 0;
        if !self.framing.is_plain(buffer.slice(start..unscanned_end)) {
            let lines = &buffer.bytes[start..records_end];
            let may_wait = matches!(end_policy, None | Some(EndPolicy::HoldOpenRecord));
            let mut frame = self.framing.frame(lines, may_wait.then_some(end - records_end));
            if self.has_ended && memchr_iter(newline, &lines[frame.len..]).count() > MAX_HELD_LINE_COUNT {
                frame = self.framing.frame(lines, None);
            }
            let Frame { len, joins, header } = frame;
            self.open_record_len = records_end - start - len;
            self.header = header.or(self.header.take());
            records_end = start + len;
            block.joins = joins;
        }
        self.carry.extend_from_slice(&buffer.bytes[records_end..end]);
        block.records = start..records_end;
        if block.fragment.is_some() || !block.records.is_empty() {
            block.nul_count = mem::take(&mut self.nul_count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What one block holds, as text.
    #[derive(Debug, Default, PartialEq)]
    struct Framed {
        nul_count: u64,
        fragment: String,
        records: String,
        end_offset: u64,
        is_last_line_truncated: bool,
    }

    fn frame_reads(reads: &[&[u8]], max_line: usize, last_status: ReadStatus) -> Vec<Framed> {
        let mut framing = Framing::of_cells(b',');
        framing.max_line = max_line;
        let mut framer = RecordFramer::new(LineEnd::Lf, framing, 0, 0);
        let frame_read = |(index, read): (usize, &&[u8])| {
            let mut buffer = ReadBuffer::from(read.to_vec());
            let status = if index + 1 == reads.len() { last_status } else { ReadStatus::More };
            let simple_len = buffer.scan_simple_lines(&framing);
            let block = framer.frame(&mut buffer, status, simple_len);
            let fragment = block.get_fragment(&buffer).map_or(&[][..], |fragment| fragment.bytes);
            Framed {
                nul_count: block.nul_count,
                fragment: String::from_utf8_lossy(fragment).into(),
                records: String::from_utf8_lossy(block.get_block(&buffer, &framing).text.bytes()).into(),
                end_offset: block.end_offset,
                is_last_line_truncated: block.is_last_line_truncated,
            }
        };
        reads.iter().enumerate().map(frame_read).collect()
    }

    fn build_framed(records: &str, end_offset: u64) -> Framed {
        Framed { records: records.to_owned(), end_offset, ..Framed::default() }
    }

    #[test]
    fn a_partial_record_is_carried_and_the_offset_stops_before_it() {
        let expected = [build_framed("a\n", 2), build_framed("", 2), build_framed("bcd\ne\n", 7)];
        assert_eq!(frame_reads(&[b"a\nb", b"c", b"d\ne"], 100, ReadStatus::Eof), expected);
    }

    #[test]
    fn a_quoted_line_break_stays_in_one_block() {
        let expected = [build_framed("a,b\n", 4), build_framed("c,\"d\ne\"\n", 12)];
        assert_eq!(frame_reads(&[b"a,b\nc,\"d\n", b"e\"\n"], 100, ReadStatus::Eof), expected);
    }

    #[test]
    fn an_oversized_line_comes_in_fragments() {
        let blocks = frame_reads(&[b"a\n12345", b"678", b"9\nb\n"], 4, ReadStatus::Eof);
        let parts: Vec<_> = blocks.iter().map(|block| (&*block.fragment, &*block.records)).collect();
        assert_eq!(parts, [("", "a\n"), ("12345678", ""), ("9\n", "b\n")]);
    }

    #[test]
    fn only_a_read_error_marks_a_partial_last_line() {
        for (text, status, expected) in
            [("a\nb", ReadStatus::Error, true), ("a\nb\n", ReadStatus::Error, false), ("a\nb", ReadStatus::Eof, false)]
        {
            assert_eq!(frame_reads(&[text.as_bytes()], 100, status)[0].is_last_line_truncated, expected, "{text:?}");
        }
    }

    #[test]
    fn any_split_into_reads_keeps_every_byte_and_offset() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut text: Vec<u8> = (0..rng.usize(..60)).map(|_| b"aa,\"\n\0"[rng.usize(..6)]).collect();
            text.push(b'\n');
            let reads: Vec<&[u8]> = text.chunks(rng.usize(1..10)).collect();
            let mut joined = String::new();
            for block in frame_reads(&reads, rng.usize(1..30), ReadStatus::Eof) {
                joined.extend(["\0".repeat(block.nul_count as usize), block.fragment, block.records]);
                assert_eq!(block.end_offset, joined.len() as u64, "{reads:?}");
            }
            assert_eq!(joined.as_bytes(), text);
        }
    }
}
