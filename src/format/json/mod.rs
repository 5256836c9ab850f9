//! JSON lines: one object a line.

mod paths;
mod scan;
mod shape;
mod text;
mod validator;

use fearless_simd::{Level, Simd, dispatch};
use paths::Paths;
use scan::Scanner;
use shape::ObjectShape;
use text::object_bounds;
pub(crate) use validator::Validator;

use super::{
    Parser, ProjectedField,
    batch::{Cursor, Values, push_record_indexes, split_chunks},
    fields::Fields,
};
use crate::{
    bytes::Padded,
    record::{Batch, Block, Span, Status},
};

/// The minimum number of scanned lines in a chunk that triggers inference of an [`ObjectShape`].
const MIN_SCANNED_LINES: usize = 16;
/// The maximum number of chunks between two inference attempts.
const MAX_BACKOFF_CHUNKS: u32 = 1024;

pub(super) struct JsonParser {
    scanner: Scanner,
    shape: Option<ObjectShape>,
    /// The chunks until the next inference attempt, and the next backoff interval. The interval doubles with each
    /// attempt, and shrinks while the shape matches. `None` disables inference.
    backoff: Option<(u32, u32)>,
    columns: usize,
    validator: Validator,
    /// Whether every value is validated, projected or not.
    strict: bool,
    cursors: Vec<Cursor>,
    /// The indexes of the chunk's unparsed lines.
    unparsed: Vec<u32>,
    path: Vec<u8>,
}

impl JsonParser {
    pub(super) fn new(projected_fields: &[ProjectedField], strict: bool) -> Self {
        // The target of an array index is not determined by the object shape.
        let uses_shapes = !strict && !projected_fields.iter().any(|projected| projected.name.contains('['));
        Self {
            scanner: Scanner::new(Paths::new(projected_fields)),
            shape: None,
            backoff: uses_shapes.then_some((0, 1)),
            columns: projected_fields.len(),
            validator: Validator::default(),
            strict,
            cursors: Vec::new(),
            unparsed: Vec::new(),
            path: Vec::new(),
        }
    }

    /// Parses the lines in `unparsed`, and leaves in it those that needed the scanner.
    #[inline(always)]
    fn parse_chunk<S: Simd>(
        &mut self,
        simd: S,
        text: Padded<'_>,
        (contents, statuses): (&[Span], &mut [Status]),
        values: &mut Values<'_>,
    ) {
        if let Some(shape) = &self.shape {
            self.cursors.clear();
            self.cursors.extend(self.unparsed.drain(..).map(|number| Cursor::at_start(contents, number)));
            shape.read(simd, (text.window, &mut self.cursors), values, &mut self.unparsed);
            self.unparsed.iter().for_each(|&number| values.row(number as usize, 0).clear());
        }
        for &number in &self.unparsed {
            let range = contents[number as usize].range();
            let line = text.slice(range.start, range.end);
            let is_record = self.scanner.scan(simd, line, &mut values.row(number as usize, range.start)).is_some()
                && (!self.strict || is_valid(&mut self.validator, line.bytes()));
            if !is_record {
                statuses[number as usize] = Status::Malformed;
            }
        }
    }

    /// Drops a shape that many lines did not match. Once the backoff expires, infers a new one from the first of them.
    fn update_shape(&mut self, text: &[u8], (contents, statuses): (&[Span], &[Status]), values: &mut Values<'_>) {
        let Some((remaining_chunks, backoff)) = &mut self.backoff else { return };
        if self.unparsed.len() < MIN_SCANNED_LINES {
            *backoff = 1.max(*backoff - 1);
            return;
        }
        self.shape = None;
        if *remaining_chunks > 0 {
            *remaining_chunks -= 1;
            return;
        }
        *remaining_chunks = *backoff;
        *backoff = MAX_BACKOFF_CHUNKS.min(2 * *backoff);
        let number = self.unparsed[0] as usize;
        let record = contents[number].range();
        if statuses[number] == Status::Record && is_valid(&mut self.validator, &text[record.clone()]) {
            let column_spans: Vec<Span> = (0..self.columns).map(|column| values.column(column)[number]).collect();
            self.shape = ObjectShape::of(text, record, &column_spans);
        }
    }
}

fn is_valid(validator: &mut Validator, line: &[u8]) -> bool {
    object_bounds(line).is_some_and(|(open, close)| validator.is_valid(&line[open..=close]))
}

impl Parser for JsonParser {
    fn parse(&mut self, level: Level, block: &Block<'_>, batch: &mut Batch) {
        let (contents, statuses, mut values) = batch.start(self.columns);
        for group in split_chunks(contents.len()) {
            self.unparsed.clear();
            push_record_indexes(group, statuses, &mut self.unparsed);
            dispatch!(level, simd => self.parse_chunk(simd, block.text, (contents, &mut *statuses), &mut values));
            self.update_shape(block.text.window, (contents, statuses), &mut values);
        }
        batch.finish();
    }

    fn fields(&mut self, _: usize, line: Padded<'_>, fields: &mut Fields) -> bool {
        self.path.clear();
        object_bounds(line.bytes())
            .and_then(|(open, close)| text::flatten(&line.window[open..=close], &mut self.path, 0, fields))
            .is_some()
    }
}
