//! The part of a log that one round reads.

use std::{
    io::{self, Cursor, Read},
    sync::Arc,
    time::SystemTime,
};

use super::log_text::{ScannedFile, build_changed_error, trim_partial_line};
use crate::{
    format::{EndPolicy, Fingerprint, HEAD_BYTES, ResumePoint, TableHeader, hash_lines},
    runtime::Progress,
    source::{DecodedInput, RawInput, Segment, Source},
};

/// The unread part of a file.
pub(super) struct FileSegment<'a> {
    pub(super) file: ScannedFile,
    /// What the file has to start with. For a new log only `first_line_hashes` show that.
    pub(super) consumed: Fingerprint,
    pub(super) first_line_hashes: Vec<u32>,
    pub(super) line_count: u64,
    pub(super) directive: Option<Arc<[u8]>>,
    pub(super) inherited_header: Option<TableHeader>,
    pub(super) end_policy: EndPolicy,
    pub(super) may_defer: bool,
    pub(super) progress: &'a Progress,
    /// A short text, which [`Source::open_segment`] keeps for [`Source::open`].
    pub(super) whole_text: Option<Vec<u8>>,
}

impl FileSegment<'_> {
    fn get_sample(&self, text: &[u8]) -> Vec<u8> {
        if self.end_policy == EndPolicy::Final { text } else { trim_partial_line(text) }.to_vec()
    }

    /// Detection sees the log from its start, so it gives what it would in one run over all of it.
    fn open_sample<'a>(&self) -> io::Result<RawInput<'a>> {
        let header =
            Cursor::new(self.inherited_header.as_ref().map_or(Vec::new(), |header| [&header.line[..], b"\n"].concat()));
        if let Some(text) = &self.whole_text {
            return Ok(RawInput::from_stream(header.chain(Cursor::new(self.get_sample(text)))));
        }
        let input = DecodedInput::new(self.file.open_raw()?, None)?;
        Ok(RawInput::from_stream(header.chain(input.into_reader()?)))
    }
}

impl Source for FileSegment<'_> {
    fn name(&self) -> &str {
        &self.file.name
    }

    fn open<'a>(&mut self) -> io::Result<RawInput<'a>>
    where
        Self: 'a,
    {
        let sample = self.open_sample();
        self.whole_text = None;
        sample
    }

    fn open_preview(&self) -> Option<io::Result<RawInput<'_>>> {
        Some(self.open_sample())
    }

    fn open_segment<'a>(&mut self) -> io::Result<Option<Segment<'a>>>
    where
        Self: 'a,
    {
        let mut text = self.file.open_text(Some(self.progress))?;
        let head = &text.parts.head;
        let has_same_start = hash_lines(head).starts_with(&self.first_line_hashes);
        self.whole_text = (head.len() < HEAD_BYTES).then(|| head.clone());
        let mut fingerprint = text.skip(self.consumed.len)?;
        if !has_same_start || fingerprint.build() != self.consumed {
            return Err(build_changed_error());
        }
        if fingerprint.ends_within_line() {
            text.skip_late_line_end(&mut fingerprint)?;
        }
        Ok(Some(Segment {
            lacks_header: fingerprint.len() > 0 || self.inherited_header.is_some(),
            has_bom: text.parts.has_bom && fingerprint.len() == 0,
            start: ResumePoint { fingerprint, directive: self.directive.clone(), end_policy: self.end_policy },
            parts: text.parts,
            line_count: self.line_count,
            may_defer: self.may_defer,
        }))
    }

    fn size(&self) -> Option<u64> {
        let len = self.file.metadata.len();
        Some(len.checked_sub(self.consumed.len).unwrap_or(len))
    }

    fn modification_time(&self) -> Option<SystemTime> {
        self.file.metadata.modified().ok()
    }
}
