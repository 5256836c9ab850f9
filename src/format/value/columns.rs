//! Parses a batch's numbers and timestamps, one column at a time.

use std::ops::Range;

use super::{ParsedValue, TimestampParser, ValueParser};
use crate::{
    bytes::Padded,
    format::{FieldBinding, Format, FormatError, Projection},
    record::{Batch, Block, NO_VALUE, Role, Status},
};

/// Parses the values of one binding from a batch's columns.
#[derive(Clone, Debug)]
struct ColumnParser {
    columns: Range<usize>,
    value_parser: ValueParser,
    fallback: Option<Box<Self>>,
}

impl ColumnParser {
    /// Adds the columns of `binding` and its fallbacks to `projection`.
    fn new(
        format: &Format,
        binding: &FieldBinding,
        timestamp_parser: &TimestampParser,
        projection: &mut Projection,
    ) -> Self {
        Self {
            columns: projection.add_sources(binding),
            value_parser: ValueParser::new(format, binding, timestamp_parser),
            fallback: binding
                .fallback
                .as_ref()
                .map(|fallback| Self::new(format, fallback, timestamp_parser, projection).into()),
        }
    }

    fn get_end_column(&self) -> usize {
        self.fallback.as_ref().map_or(self.columns.end, |fallback| fallback.get_end_column())
    }

    #[inline(always)]
    fn read_batch(&mut self, block: &Block<'_>, batch: &Batch, mut take: impl FnMut(usize, ParsedValue)) {
        let value_at = batch.values(block);
        for (line, (&first, &status)) in batch.column(self.columns.start).iter().zip(batch.statuses()).enumerate() {
            if status == Status::Record {
                let short = self.value_parser.parse_short(value_at(first)).map(ParsedValue::Value);
                take(line, short.unwrap_or_else(|| self.read_line(block, batch, line)));
            }
        }
    }

    #[inline(always)]
    fn read_line(&mut self, block: &Block<'_>, batch: &Batch, line: usize) -> ParsedValue {
        let get_value = |column| batch.values(block)(batch.column(column)[line]).bytes();
        let mut parser = self;
        loop {
            let Range { start, end } = parser.columns;
            match (parser.value_parser.read(get_value(start), (start + 1..end).map(get_value)), &mut parser.fallback) {
                (ParsedValue::Absent, Some(fallback)) => parser = fallback,
                (parsed, _) => return parsed,
            }
        }
    }
}

#[derive(Clone, Debug)]
struct NumericColumn {
    parser: ColumnParser,
    /// One for each line of the last batch.
    values: Vec<i64>,
}

/// The roles that are read as numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct NumericColumns([Option<NumericColumn>; Role::ALL.len()]);

/// The values of a batch that could not be parsed.
#[derive(Clone, Copy, Default)]
pub(crate) struct ParseFailures {
    pub(crate) count: u64,
    /// The first line whose date may have its day or its month first.
    pub(crate) first_ambiguous: Option<usize>,
}

impl NumericColumns {
    /// Parses the role of `binding` as a number. Returns the columns that this adds to `projection`.
    pub(crate) fn add(
        &mut self,
        format: &Format,
        binding: &FieldBinding,
        timestamp_parser: &TimestampParser,
        projection: &mut Projection,
    ) -> Range<usize> {
        let parser = ColumnParser::new(format, binding, timestamp_parser, projection);
        let columns = parser.columns.start..parser.get_end_column();
        let role = parser.value_parser.role;
        self.0[role as usize] = Some(NumericColumn { parser, values: Vec::new() });
        columns
    }

    /// One value for each line. Empty if `role` was not added.
    pub(crate) fn values(&self, role: Role) -> &[i64] {
        self.0[role as usize].as_ref().map_or(&[], |column| &column.values)
    }

    pub(crate) fn read(&mut self, role: Role, block: &Block<'_>, batch: &Batch) -> ParseFailures {
        let mut failures = ParseFailures::default();
        let Some(NumericColumn { parser, values }) = &mut self.0[role as usize] else { return failures };
        values.clear();
        values.resize(batch.len(), NO_VALUE);
        parser.read_batch(block, batch, |line, parsed| match parsed {
            ParsedValue::Value(value) => values[line] = value,
            ParsedValue::Absent => {}
            ParsedValue::Unreadable => failures.count += 1,
            ParsedValue::Ambiguous => {
                failures.count += 1;
                failures.first_ambiguous.get_or_insert(line);
            }
        });
        failures
    }
}

impl Format {
    /// Parses the value of `binding` in each record of `sample`.
    pub(crate) fn parse_sample_values(
        &self,
        sample: Padded<'_>,
        binding: &FieldBinding,
        timestamp_parser: &TimestampParser,
    ) -> Vec<ParsedValue> {
        let mut projection = Projection::default();
        let mut parsed_values = Vec::new();
        let mut parser = ColumnParser::new(self, binding, timestamp_parser, &mut projection);
        self.read_sample(sample, &projection, |_, block, batch| {
            parser.read_batch(block, batch, |_, parsed| parsed_values.push(parsed));
        });
        parsed_values
    }

    /// Returns `timestamp_parser` with the date order and the year range inferred from `sample`.
    pub(crate) fn infer_date_order(
        &self,
        sample: Padded<'_>,
        time: &FieldBinding,
        timestamp_parser: &TimestampParser,
    ) -> Result<TimestampParser, FormatError> {
        let in_order = |is_day_first| timestamp_parser.with_order(timestamp_parser.is_day_first.or(is_day_first));
        let count = |timestamp_parser: &TimestampParser, is_counted: fn(&ParsedValue) -> bool| {
            self.parse_sample_values(sample, time, timestamp_parser).into_iter().filter(is_counted).count()
        };
        let readable = |is_day_first| count(&in_order(Some(is_day_first)), |it| matches!(it, ParsedValue::Value(_)));
        let by_day = readable(true);
        let by_month = readable(false);
        let resolved_parser = in_order((by_day != by_month).then_some(by_day > by_month));
        let parsed_values = self.parse_sample_values(sample, time, &resolved_parser);
        if parsed_values.contains(&ParsedValue::Ambiguous) {
            return Err(FormatError::DateOrder);
        }
        Ok(resolved_parser.with_year_rollover(&parsed_values))
    }

    /// Returns the field that typed output writes as a timestamp, and its parser. If the date and the time of day
    /// are separate fields, this is the time of day.
    pub(crate) fn find_timestamp_column(
        &self,
        sample: Padded<'_>,
        time: &FieldBinding,
        timestamp_parser: &TimestampParser,
    ) -> Option<(String, ValueParser)> {
        let sampled_names = time.sources.iter().filter_map(|name| Some(self.schema.get(name)?.name.clone()));
        let mut sources: Vec<String> = sampled_names.take(if time.is_combined() { usize::MAX } else { 1 }).collect();
        let name = sources.last()?.clone();
        let binding = FieldBinding { sources: sources.clone(), fallback: None, ..time.clone() };
        let parsed_values = self.parse_sample_values(sample, &binding, timestamp_parser);
        let readable_count = parsed_values.iter().filter(|parsed| matches!(parsed, ParsedValue::Value(_))).count();
        sources.pop();
        let value_parser = ValueParser { date_fields: sources, ..ValueParser::new(self, &binding, timestamp_parser) };
        (2 * readable_count > parsed_values.len()).then_some((name, value_parser))
    }
}
