//! A worker's parser for one input, which produces one column for each projected field.

use std::ops::Range;

use fearless_simd::Level;

use super::{
    FieldBinding, Fields, Format, Parser, ProjectedField, Syntax,
    condition::Condition,
    host_columns::HostColumns,
    is_null_token,
    trailing::{TrailingMatch, TrailingValues},
    wrapper::Unwrapper,
};
use crate::record::{Batch, Block, RecordBatch, Role, Span, Status};

/// The fields that a job reads from every record.
#[derive(Clone, Debug, Default)]
pub(crate) struct Projection {
    projected_fields: Vec<ProjectedField>,
    /// `(column, fallback)` pairs: a null value in `column` is replaced by that of `fallback`.
    fallbacks: Vec<(usize, usize)>,
    host_columns: HostColumns,
    /// Columns that are absent unless the record meets a [`Condition`].
    guards: Vec<(Range<usize>, String)>,
    /// The values to look for at the end of each line.
    pub(super) trailing: Option<TrailingValues>,
}

impl Projection {
    /// Projects a value that is resolved as a host, and returns its column. Read it with [`Batch::hosts`].
    pub(crate) fn add_host(&mut self, format: &Format, binding: &FieldBinding) -> usize {
        let first_column = self.add_value(binding);
        for (column, field) in (first_column..).zip(&binding.sources) {
            self.host_columns.add_host(format, column, field);
        }
        first_column
    }

    /// Projects a group key, and returns its columns. Null tokens are text unless the field has a role.
    pub(crate) fn add_key(&mut self, format: &Format, binding: &FieldBinding) -> Range<usize> {
        let columns = self.add_columns(binding);
        if Role::ALL.into_iter().any(|role| format.has_role(binding, role)) {
            (columns.start..self.projected_fields.len()).for_each(|column| self.host_columns.add_nullable(column));
        }
        columns
    }

    /// Projects `binding`, and returns its first column. Each part of a combined value has its own column.
    pub(crate) fn add_value(&mut self, binding: &FieldBinding) -> usize {
        self.add_columns(binding).start
    }

    /// Projects `binding`, and returns all the columns of its value.
    pub(crate) fn add_columns(&mut self, binding: &FieldBinding) -> Range<usize> {
        let columns = self.add_sources(binding);
        if let Some(fallback) = binding.fallback.as_ref().filter(|it| !it.is_combined() && !binding.is_combined()) {
            let fallback_column = self.add_value(fallback);
            self.fallbacks.push((columns.start, fallback_column));
        }
        columns
    }

    /// Adds `binding.sources` without `binding.fallback`, and returns the columns of their value.
    pub(super) fn add_sources(&mut self, binding: &FieldBinding) -> Range<usize> {
        let first = self.projected_fields.len();
        self.projected_fields
            .extend(binding.sources.iter().map(|name| ProjectedField { name: name.clone(), verbatim: false }));
        let end = self.projected_fields.len();
        self.guards.extend(binding.condition.iter().map(|condition| (first..end, condition.clone())));
        if binding.is_combined() {
            return first..end;
        }
        self.fallbacks.extend((first + 1..end).map(|fallback| (first, fallback)));
        first..first + 1
    }

    /// Projects the raw span of the field `name`, and returns its column.
    pub(crate) fn add_verbatim(&mut self, name: &str) -> usize {
        self.projected_fields.push(ProjectedField { name: name.to_owned(), verbatim: true });
        self.projected_fields.len() - 1
    }
}

/// A [`Condition`] that tests a batch's columns.
struct ColumnCondition {
    condition: Condition,
    /// The column of each of the condition's names.
    columns: Vec<usize>,
}

impl ColumnCondition {
    /// Appends the tested fields that `projected_fields` lacks.
    fn new(text: &str, projected_fields: &mut Vec<ProjectedField>) -> Self {
        let condition = Condition::new(text);
        let find_or_add_column = |name: &String| {
            let projected = ProjectedField { name: name.clone(), verbatim: false };
            projected_fields.iter().position(|known| *known == projected).unwrap_or_else(|| {
                projected_fields.push(projected);
                projected_fields.len() - 1
            })
        };
        Self { columns: condition.names.iter().map(find_or_add_column).collect(), condition }
    }

    #[inline(always)]
    fn matches(&self, block: &Block<'_>, batch: &Batch, line: usize) -> bool {
        self.condition.matches(|name| {
            let span = batch.column(self.columns[name])[line];
            (span != Span::ABSENT).then(|| batch.values(block)(span).bytes())
        })
    }
}

pub(crate) struct Reader {
    syntax: Syntax,
    parser: Box<dyn Parser>,
    unwrapper: Option<Unwrapper>,
    requests: ColumnCondition,
    guards: Vec<(Range<usize>, ColumnCondition)>,
    fallbacks: Vec<(usize, usize)>,
    host_columns: HostColumns,
    trailing: Option<TrailingValues>,
    hides_trailing_values: bool,
    trailing_matches: Vec<TrailingMatch>,
    level: Level,
}

impl Reader {
    pub(crate) fn new(format: &Format, projection: &Projection, strict: bool, level: Level) -> Self {
        let mut projected_fields = projection.projected_fields.clone();
        let guards = projection.guards.iter();
        Self {
            guards: guards
                .map(|(columns, text)| (columns.clone(), ColumnCondition::new(text, &mut projected_fields)))
                .collect(),
            requests: ColumnCondition::new(format.requests, &mut projected_fields),
            syntax: format.syntax.clone(),
            parser: format.syntax.parser(&projected_fields, strict),
            unwrapper: (!format.wrappers.is_empty())
                .then(|| Unwrapper::new(&format.wrappers, &projected_fields, strict)),
            fallbacks: projection.fallbacks.clone(),
            host_columns: projection.host_columns.clone(),
            trailing: projection.trailing.clone(),
            hides_trailing_values: !format.may_have_tab_separators(),
            trailing_matches: Vec::new(),
            level,
        }
    }

    pub(crate) fn read(&mut self, block: &Block<'_>, batch: &mut Batch) {
        let title_lines = match &self.syntax {
            Syntax::Table(table) if block.is_first => table.title_lines,
            _ => 0,
        };
        batch.split(self.level, block, title_lines, self.unwrapper.is_none());
        batch.has_directives = matches!(&self.syntax, Syntax::Table(table) if table.dialect.has_directives());
        if let Some(trailing) = &self.trailing {
            trailing.locate(self.hides_trailing_values, block, batch, &mut self.trailing_matches);
        }
        if let Some(unwrapper) = &mut self.unwrapper {
            unwrapper.unwrap(self.level, block, batch);
            self.parser.parse(self.level, &Block { text: unwrapper.text(block), ..*block }, batch);
            unwrapper.finish(block, batch);
        } else {
            self.parser.parse(self.level, block, batch);
        }
        if !self.requests.condition.is_empty() {
            self.mark_non_request_lines(block, batch);
        }
        self.host_columns.prepare(block, batch);
        let lines = batch.len();
        for (columns, condition) in &self.guards {
            for line in 0..lines {
                if batch.statuses[line] == Status::Record && !condition.matches(block, batch, line) {
                    columns.clone().for_each(|column| batch.spans[column * lines + line] = Span::ABSENT);
                }
            }
        }
        for &(column, fallback) in &self.fallbacks {
            for line in 0..lines {
                let first = batch.spans[column * lines + line];
                let second = batch.spans[fallback * lines + line];
                if second != Span::ABSENT && is_null_token(batch.values(block)(first).bytes()) {
                    batch.spans[column * lines + line] = second;
                }
            }
        }
    }

    /// The index of the last batch's first line that is a CSV or TSV header with other columns.
    pub(crate) fn first_changed_header(&self) -> Option<usize> {
        self.parser.first_changed_header()
    }

    /// The last batch's lines that may end in the requested trailing values, in order.
    pub(crate) fn trailing_matches(&self) -> &[TrailingMatch] {
        &self.trailing_matches
    }

    fn mark_non_request_lines(&self, block: &Block<'_>, batch: &mut Batch) {
        let text = self.unwrapper.as_ref().map_or(block.text, |unwrapper| unwrapper.text(block));
        for line in 0..batch.len() {
            let is_other = match batch.statuses[line] {
                Status::Record => !self.requests.matches(block, batch, line),
                // Plain text among structured lines is a message, not a malformed record.
                Status::Malformed => match (&self.syntax, text.window[batch.contents[line].range()].trim_ascii()) {
                    (Syntax::Json, content) => !content.starts_with(b"{") && !content.ends_with(b"}"),
                    (Syntax::Pairs(_), content) => !content.contains(&b'='),
                    _ => false,
                },
                _ => false,
            };
            if is_other {
                batch.statuses[line] = Status::Other;
            }
        }
    }

    /// Replaces `fields` with those of record `line` of the last batch, and returns whether it parsed.
    pub(crate) fn fields(
        &mut self,
        records @ RecordBatch { block, batch }: RecordBatch<'_>,
        line: usize,
        fields: &mut Fields,
    ) -> bool {
        fields.clear();
        let text = self.unwrapper.as_ref().map_or(block.text, |unwrapper| unwrapper.text(block));
        let content = batch.contents[line].range();
        let is_record = self.parser.fields(line, text.slice(content.start, content.end), fields);
        if let Some(unwrapper) = &mut self.unwrapper {
            unwrapper.fields(records, line, fields);
        }
        is_record
    }
}
