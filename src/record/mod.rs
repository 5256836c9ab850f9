//! Batches of parsed records, and how records are counted by kind.

mod batch;
mod kind;
mod role;

use std::ops::Range;

pub(crate) use batch::{Batch, Block, DECODED, Ragged, Span, Status, content_end};
pub(crate) use kind::RecordCounts;
pub use kind::{RecordKind, RecordTally, UnknownKind};
pub(crate) use role::Role;

use crate::{bytes::Padded, host::HostValue};

/// Stands for a number or a time that is absent or unreadable.
pub(crate) const NO_VALUE: i64 = i64::MIN;

/// A block's text with its parsed lines.
#[derive(Clone, Copy)]
pub(crate) struct RecordBatch<'a> {
    pub(crate) block: &'a Block<'a>,
    pub(crate) batch: &'a Batch,
}

impl<'a> RecordBatch<'a> {
    #[inline(always)]
    pub(crate) fn get_value(self, column: usize, line: usize) -> Padded<'a> {
        self.batch.values(self.block)(self.batch.column(column)[line])
    }

    #[inline(always)]
    pub(crate) fn get_host(self, column: usize, line: usize) -> HostValue<'a> {
        self.batch.hosts(self.block)(self.batch.column(column)[line])
    }

    #[inline(always)]
    pub(crate) fn get_values(
        self,
        column: usize,
        lines: Range<usize>,
    ) -> impl ExactSizeIterator<Item = Padded<'a>> + Clone {
        self.batch.column(column)[lines].iter().copied().map(self.batch.values(self.block))
    }
}

/// Part of a line that is too long to hold. The last fragment has the line end.
#[derive(Clone, Copy)]
pub(crate) struct OversizedFragment<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) starts_line: bool,
    pub(crate) ends_line: bool,
}

impl<'a> OversizedFragment<'a> {
    pub(crate) fn whole_line(bytes: &'a [u8]) -> Self {
        Self { bytes, starts_line: true, ends_line: true }
    }
}
