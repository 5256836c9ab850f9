//! Parses lines against a format's templates.

use std::{convert::identity, ops::Range, sync::Arc};

use fearless_simd::{Level, Simd, dispatch};

use memchr::memmem::Finder;

use super::{Class, Part, Template, Templates, part::captures};
use crate::format::null::is_null_marker;
use crate::{
    bytes::Padded,
    format::{
        Parser, ProjectedField,
        batch::{Cursor, PARSE_CHUNK_LINES, Values, push_record_indexes, split_chunks},
        fields::{EXTRA, Fields, ValueKind},
    },
    record::{Batch, Block, Span, Status},
};

/// The projected fields of one template.
struct TemplateProjection {
    /// For each step that has to be matched, the columns that its parts go to.
    outputs: Vec<Vec<(usize, Part)>>,
}

pub(in crate::format) struct TemplateParser {
    templates: Arc<Templates>,
    /// One for each of `templates.records`, then for each of `templates.others`.
    projections: Vec<TemplateProjection>,
    marker: Finder<'static>,
    columns: usize,
    /// The lines that still match the current template.
    cursors: Vec<Cursor>,
    /// The indexes of the lines that no template has matched yet.
    unparsed: Vec<u32>,
    value_spans: Vec<Range<usize>>,
}

impl TemplateParser {
    pub(in crate::format) fn new(templates: Arc<Templates>, projected_fields: &[ProjectedField], strict: bool) -> Self {
        let select = |template: &Template| {
            let mut outputs = vec![Vec::new(); if strict { template.steps.len() } else { template.anchor }];
            for (column, projected) in projected_fields.iter().enumerate() {
                let mut parts = template.steps.iter().map(|step| Part::from_name(&projected.name, step)).enumerate();
                if let Some((index, part)) = parts.find_map(|(index, part)| Some((index, part?))) {
                    outputs.resize(outputs.len().max(index + 1), Vec::new());
                    outputs[index].push((column, part));
                }
            }
            TemplateProjection { outputs }
        };
        Self {
            projections: templates.records.iter().chain(&templates.others).map(select).collect(),
            marker: Finder::new(templates.marker),
            value_spans: Vec::new(),
            templates,
            columns: projected_fields.len(),
            cursors: Vec::new(),
            unparsed: Vec::new(),
        }
    }

    /// Parses the lines in `unparsed`, and leaves in it those that match no template.
    #[inline(always)]
    fn parse_chunk<S: Simd>(
        &mut self,
        simd: S,
        text: &[u8],
        (contents, statuses): (&[Span], &mut [Status]),
        values: &mut Values<'_>,
    ) {
        let Self { cursors, unparsed, .. } = self;
        let Templates { records, others, marker } = &*self.templates;
        let mut value_spans = [Span::ABSENT; PARSE_CHUNK_LINES];
        for (position, (template, TemplateProjection { outputs })) in
            records.iter().chain(others).zip(&self.projections).enumerate()
        {
            if unparsed.is_empty() {
                return;
            }
            if position == records.len() {
                unparsed.iter().for_each(|&number| statuses[number as usize] = Status::Other);
            }
            cursors.clear();
            cursors.extend(unparsed.drain(..).map(|number| Cursor::at_start(contents, number)));
            if template.leading.len() > 0 || cursors.iter().any(|cursor| text[cursor.at as usize] <= b' ') {
                cursors.retain_mut(|cursor| {
                    let first = template.first_field(cursor.line(text), cursor.at as usize);
                    unparsed.extend(first.is_none().then_some(cursor.number));
                    first.map(|at| cursor.at = at as u32).is_some()
                });
            }
            for (index, (step, parts)) in template.steps.iter().zip(outputs).enumerate() {
                let slow_path = identity(
                    #[inline(never)]
                    |cursor: &mut Cursor| {
                        let mut row = values.row(cursor.number as usize, 0);
                        let line = cursor.line(text);
                        let mut steps = index;
                        if let Some(field) = step.find(line, cursor.at as usize) {
                            for &(column, part) in parts {
                                match part.within(text, field.value.clone()) {
                                    Some(value) if field.may_be_escaped => {
                                        row.set_decoded(column, template.escaping, &text[value])
                                    }
                                    Some(value) => row.set(column, value),
                                    None => {}
                                }
                            }
                            cursor.at = field.next as u32;
                            steps = index + 1;
                            if field.continues || steps == outputs.len() {
                                return true;
                            }
                        }
                        // A line that ends between two fields merely lacks the later ones.
                        if steps < template.anchor || !line.bytes()[cursor.at as usize..].trim_ascii().is_empty() {
                            row.clear();
                            unparsed.push(cursor.number);
                        }
                        false
                    },
                );
                step.advance(simd, (text, cursors), &mut value_spans, slow_path);
                for &(column, part) in parts {
                    store_value_spans(part, text, (cursors, &value_spans), values.column(column));
                }
            }
            if position == 0 && !marker.is_empty() {
                let lacks_marker =
                    |number: &mut u32| self.marker.find(&text[contents[*number as usize].range()]).is_none();
                unparsed.extract_if(.., lacks_marker).for_each(|number| statuses[number as usize] = Status::Other);
            }
        }
    }
}

/// Fills `column` from the `value_spans` of a step's fast path.
fn store_value_spans(
    part: Part,
    text: &[u8],
    (cursors, value_spans): (&[Cursor], &[Span; PARSE_CHUNK_LINES]),
    column: &mut [Span],
) {
    for cursor in cursors {
        let span = value_spans[cursor.position()];
        let target = &mut column[cursor.number as usize];
        if span != Span::ABSENT {
            *target =
                if part == Part::Whole { span } else { part.within(text, span.range()).map_or(Span::ABSENT, Span::of) };
        }
    }
}

impl Parser for TemplateParser {
    fn parse(&mut self, level: Level, block: &Block<'_>, batch: &mut Batch) {
        let (contents, statuses, mut values) = batch.start(self.columns);
        for group in split_chunks(contents.len()) {
            push_record_indexes(group, statuses, &mut self.unparsed);
            dispatch!(level, simd => self.parse_chunk(simd, block.text.window, (contents, &mut *statuses), &mut values));
            self.unparsed.drain(..).for_each(|number| statuses[number as usize] = Status::Malformed);
        }
        batch.finish();
    }

    /// Uses the first template that matches the whole line, or else the longest match.
    fn fields(&mut self, _: usize, line: Padded<'_>, fields: &mut Fields) -> bool {
        let mut best_rest = None;
        let start = fields.len();
        for template in &self.templates.records {
            self.value_spans.clear();
            let extent = template.match_whole(line, |_, value| self.value_spans.push(value));
            let rest = line.bytes()[extent.rest..].trim_ascii();
            let is_whole = extent.steps == template.steps.len() || rest.is_empty();
            if extent.steps < template.anchor || !is_whole && best_rest.is_some_and(|best| rest.len() >= best) {
                continue;
            }
            best_rest = Some(rest.len());
            fields.truncate(start);
            for (step, value) in template.steps.iter().zip(&self.value_spans).filter(|(step, _)| !step.name.is_empty())
            {
                let name = step.name.as_bytes();
                let value = &line.window[value.clone()];
                let mut push =
                    |name: &[u8], kind, value| fields.push(name, kind, |text| template.escaping.decode(value, text));
                match step.class {
                    Class::Captures => (1..).zip(captures(value)).for_each(|(number, capture)| {
                        push(format!("{}.{number}", step.name).as_bytes(), ValueKind::Text, &value[capture]);
                    }),
                    _ if is_null_marker(value) => push(name, ValueKind::Null, b""),
                    Class::Number => push(name, ValueKind::Literal, value),
                    _ => push(name, ValueKind::Text, value),
                }
            }
            if !rest.is_empty() {
                fields.push_text(EXTRA.as_bytes(), rest);
            }
            if is_whole {
                break;
            }
        }
        best_rest.is_some()
    }
}
