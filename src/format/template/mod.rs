//! Lines that follow a template of fields and fixed text, as web servers' log formats do.

mod class;
mod config;
mod parser;
mod part;
mod percent;
mod step;
mod times;
mod variables;

use std::ops::Range;

use class::Class;
pub(super) use config::LogFormat;
pub(super) use parser::TemplateParser;
use part::Part;
use step::{Step, Surroundings};
use times::TimeCode;

use super::escape::Escaping;
use crate::bytes::{Needle, Padded};

/// A token of a format string.
#[derive(Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    Field(Field),
    /// A line that matches this far is a record. Without one, the first distinctive field decides.
    Anchor,
    /// Detection needs a line to match this far. Without one, the anchor decides.
    Evidence,
}

#[derive(Debug, PartialEq, Eq)]
struct Field {
    name: String,
    /// `None` infers the class from `name`.
    class: Option<Class>,
    /// The number of spaces in the value. `None` uses the class's default.
    spaces: Option<usize>,
    /// Set for the time codes of Apache and Squid.
    time: Option<TimeCode>,
}

impl Field {
    fn from_name(name: &str) -> Self {
        Self { name: name.to_owned(), class: None, spaces: None, time: None }
    }

    /// Merges `next` into this field if they form one value or have no separator. Returns whether it did.
    fn try_merge(&mut self, between: &str, next: &Self) -> bool {
        match (self.name.as_str(), between, next.name.as_str()) {
            ("epoch_seconds", ".", "fraction_ms") => *self = Self::from_name("msec"),
            (_, "", _) => (self.name, self.class) = (format!("{}+{}", self.name, next.name), Some(Class::Text)),
            _ => return false,
        }
        true
    }
}

/// The kinds of line that one format writes.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Templates {
    /// Tried in order.
    pub(super) records: Vec<Template>,
    /// Lines that are not requests, tried last.
    pub(super) others: Vec<Template>,
    /// A substring of every request. A line without it is a non-request line, not a malformed one.
    pub(super) marker: &'static str,
}

impl Templates {
    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.records.iter().flat_map(|template| &template.steps)
    }

    pub(super) fn accepts(&self, name: &str) -> bool {
        self.steps().any(|step| Part::from_name(name, step).is_some())
    }

    /// The fields that the templates themselves name, with repeats.
    pub(super) fn field_names(&self) -> impl Iterator<Item = &str> {
        self.steps()
            .filter(|step| !step.name.is_empty() && step.class != Class::Captures)
            .map(|step| step.name.as_str())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Template {
    leading: Needle,
    steps: Vec<Step>,
    /// How many steps a record must match.
    anchor: usize,
    /// How many steps a line must match to count as having this format.
    evidence: usize,
    escaping: Escaping,
}

/// How much of a line a template matched.
#[derive(Clone, Copy)]
struct MatchExtent {
    /// The number of fully matched fields.
    steps: usize,
    /// The offset of the unmatched remainder.
    rest: usize,
}

/// How well a line matches a template. Greater is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MatchScore {
    pub(super) fields: usize,
    pub(super) is_whole: bool,
}

impl Template {
    /// Compiles a named format's template. With `is_padded`, spaces may precede any value.
    pub(super) fn from_variables(text: &str, escaping: Escaping, is_padded: bool) -> Self {
        Self::compile(variables::pieces(text), escaping, is_padded)
    }

    fn compile(pieces: Vec<Piece>, escaping: Escaping, is_padded: bool) -> Self {
        let mut leading = String::new();
        let mut anchor = None;
        let mut evidence = None;
        let mut fields: Vec<(Field, String)> = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Text(text) => fields.last_mut().map_or(&mut leading, |(_, after)| after).push_str(&text),
                Piece::Field(field) => {
                    match fields.last_mut().map(|(last, after)| (last.try_merge(after, &field), after)) {
                        Some((true, between)) => between.clear(),
                        _ => fields.push((field, String::new())),
                    }
                }
                Piece::Anchor => anchor = Some(fields.len()),
                Piece::Evidence => evidence = Some(fields.len()),
            }
        }
        let mut closers = Vec::new();
        let mut steps = Vec::<Step>::new();
        track_enclosures(&leading, &mut closers);
        for (index, (field, after)) in fields.iter().enumerate() {
            let is_enclosed = closers.last().is_some_and(|&closer| after.as_bytes().first() == Some(&closer));
            track_enclosures(after, &mut closers);
            let class = field.class.unwrap_or(Class::of(field.name.trim_start_matches('_')));
            let mut name = if field.name.starts_with('_') { String::new() } else { field.name.clone() };
            if !name.is_empty() && steps.iter().any(|step| step.name == name) {
                name = format!("{name}_{}", index + 1);
            }
            let surroundings = Surroundings {
                is_enclosed,
                is_padded: is_padded && !is_enclosed,
                spaces: if is_enclosed { 0 } else { field.spaces.unwrap_or(class.spaces()) },
                spaces_after: (field.name == "http_user_agent" && !is_enclosed && after.starts_with(' '))
                    .then(|| count_spaces_after(&fields[index..]))
                    .flatten(),
                has_port: after == ":" && fields.get(index + 1).is_some_and(|(next, _)| next.name.ends_with("port")),
            };
            steps.push(Step::new(name, class, after.as_bytes(), surroundings, escaping));
        }
        let first_distinctive = steps.iter().position(|step| step.class.is_distinctive());
        let anchor = anchor.or(first_distinctive.map(|index| index + 1)).unwrap_or(steps.len());
        Self { leading: Needle::new(leading.as_bytes()), steps, anchor, evidence: evidence.unwrap_or(anchor), escaping }
    }

    /// Returns `None` if the line does not have this format.
    pub(super) fn fit(&self, line: Padded<'_>) -> Option<MatchScore> {
        let extent = self.match_whole(line, |_, _| {});
        (extent.steps >= self.evidence)
            .then_some(MatchScore { is_whole: extent.steps == self.steps.len(), fields: extent.steps })
    }

    /// Where the first field starts, if the line that starts at `start` has the leading text.
    #[inline(always)]
    fn first_field(&self, line: Padded<'_>, mut start: usize) -> Option<usize> {
        if line.window[start] <= b' ' && (self.leading.len() == 0 || !self.leading.is_at(line, start)) {
            start = line.len - line.bytes()[start..].trim_ascii_start().len();
        }
        (self.leading.len() == 0 || self.leading.is_at(line, start)).then_some(start + self.leading.len())
    }

    /// Matches `line`, and calls `on_field` with each step's index and value range.
    fn match_whole(&self, line: Padded<'_>, mut on_field: impl FnMut(usize, Range<usize>)) -> MatchExtent {
        let Some(mut rest) = self.first_field(line, 0) else { return MatchExtent { steps: 0, rest: 0 } };
        for (index, step) in self.steps.iter().enumerate() {
            let Some(field) = step.find(line, rest) else { return MatchExtent { steps: index, rest } };
            on_field(index, field.value);
            rest = field.next;
            if !field.continues {
                return MatchExtent { steps: index + 1, rest };
            }
        }
        MatchExtent { steps: self.steps.len(), rest }
    }
}

/// The spaces that follow the first of these fields in every line, if the later ones have a fixed number.
fn count_spaces_after(fields: &[(Field, String)]) -> Option<usize> {
    let in_value = |(field, _): &(Field, String)| {
        let class = field.class.unwrap_or(Class::of(&field.name));
        let is_free_text =
            class == Class::List || field.name.starts_with("http_") && !matches!(&field.name[5..], "host" | "referer");
        (!is_free_text).then(|| field.spaces.unwrap_or(class.spaces()))
    };
    let in_text: usize = fields.iter().map(|(_, after)| after.matches(' ').count()).sum();
    Some(in_text + fields[1..].iter().map(in_value).sum::<Option<usize>>()?)
}

/// Keeps the stack of quotes and brackets that a template's fixed text has opened.
fn track_enclosures(text: &str, closers: &mut Vec<u8>) {
    for byte in text.bytes() {
        match byte {
            _ if closers.last() == Some(&byte) => drop(closers.pop()),
            b'"' | b'\'' => closers.push(byte),
            b'[' => closers.push(b']'),
            b'(' => closers.push(b')'),
            b'{' => closers.push(b'}'),
            _ => {}
        }
    }
}
