//! Classifies one line by format.

use std::{cmp::Reverse, sync::Arc};

use super::FormatChoice;
use crate::{
    bytes::Padded,
    format::{
        Fields, Pairs, Parser, Syntax, Table,
        named::{Compiled, FORMATS, NamedSyntax},
        template::{MatchScore, Template},
        wrapper::{Layer, Wrappers},
    },
    host::{HostKind, Resolver},
    list::SuffixList,
};

pub(super) struct Vote {
    /// An index in [`FORMATS`]; 0 for a custom format string.
    pub(super) format: usize,
    pub(super) wrappers: Wrappers,
    pub(super) is_piece: bool,
}

/// The match score for a syntax that has no template.
const WHOLE: MatchScore = MatchScore { fields: 0, is_whole: true };

pub(super) struct Voter<'a> {
    chosen: Option<&'a FormatChoice>,
    json: Box<dyn Parser>,
    fields: Fields,
}

impl<'a> Voter<'a> {
    pub(super) fn new(chosen: Option<&'a FormatChoice>) -> Self {
        Self { chosen, json: Syntax::Json.parser(&[], false), fields: Fields::default() }
    }

    /// Uses the innermost of `layers` that matches a format, since a template's free text can also match a prefix.
    pub(super) fn vote(&mut self, layers: &[Layer<'_>]) -> Option<Vote> {
        // Docker's envelope is not a log format, unless the user chose one.
        let is_docker = layers.get(1).is_some_and(|layer| layer.wrappers.container.is_some_and(|it| it.is_docker()));
        let mut best = None;
        for layer in layers[usize::from(is_docker && self.chosen.is_none())..].iter().rev() {
            if let Some((fit, format)) =
                self.find_best_match(layer.line).filter(|(fit, _)| fit.is_whole || best.is_none())
            {
                best = Some(Vote { format, wrappers: layer.wrappers.clone(), is_piece: false });
                if fit.is_whole || self.chosen.is_none() {
                    break;
                }
            }
        }
        best
    }

    fn find_best_match(&mut self, line: Padded<'_>) -> Option<(MatchScore, usize)> {
        self.fields.clear();
        let is_json = self.json.fields(0, line, &mut self.fields);
        let best_of = |templates: &[Template]| templates.iter().filter_map(|template| template.fit(line)).max();
        match self.chosen {
            Some(FormatChoice::Custom(custom)) => match &custom.syntax {
                Syntax::Templates(templates) => Some((best_of(&templates.records)?, 0)),
                _ => is_json.then_some((WHOLE, 0)),
            },
            Some(&FormatChoice::Named(position)) => match &FORMATS[position].definition.syntax {
                NamedSyntax::Text(_) => Some((best_of(&FORMATS[position].templates.records)?, position)),
                NamedSyntax::Json => is_json.then_some((WHOLE, position)),
                NamedSyntax::Pairs(pairs) => pairs.matches_line(line.bytes()).then_some((WHOLE, position)),
                NamedSyntax::Lines | NamedSyntax::Table { .. } => None,
            },
            None if is_json => self.find_by_signature(|syntax| matches!(syntax, NamedSyntax::Json)),
            None => self.match_templates(line).or_else(|| self.match_other_syntaxes(line)),
        }
    }

    fn matches_signature(&self, format: &Compiled) -> bool {
        format.signature.is_empty() || format.signature.matches(|name| self.fields.get(&format.signature.names[name]))
    }

    fn find_by_signature(&self, has_syntax: impl Fn(&NamedSyntax) -> bool) -> Option<(MatchScore, usize)> {
        FORMATS
            .iter()
            .position(|format| has_syntax(&format.definition.syntax) && self.matches_signature(format))
            .map(|position| (WHOLE, position))
    }

    fn parse_as(&mut self, syntax: Syntax, line: Padded<'_>) {
        self.fields.clear();
        syntax.parser(&[], false).fields(0, line, &mut self.fields);
    }

    fn match_templates(&mut self, line: Padded<'_>) -> Option<(MatchScore, usize)> {
        // Every template has spaces, and a list of hosts has many lines.
        memchr::memchr(b' ', line.bytes())?;
        let fits = FORMATS.iter().enumerate().filter_map(|(position, format)| {
            let fit = format.evidence().iter().filter_map(|template| template.fit(line)).max()?;
            if !format.signature.is_empty() {
                self.parse_as(Syntax::Templates(format.templates.clone()), line);
            }
            self.matches_signature(format).then_some((fit, position))
        });
        fits.max_by_key(|&(fit, position)| (fit, Reverse(position)))
    }

    fn match_other_syntaxes(&mut self, line: Padded<'_>) -> Option<(MatchScore, usize)> {
        if let Some(pairs) = [Pairs::Ltsv, Pairs::Logfmt].into_iter().find(|pairs| pairs.matches_line(line.bytes())) {
            self.parse_as(Syntax::Pairs(pairs), line);
            return self.find_by_signature(|syntax| matches!(syntax, NamedSyntax::Pairs(known) if *known == pairs));
        }
        let position = FORMATS.iter().position(|format| match format.definition.syntax {
            NamedSyntax::Table { dialect, separators, header }
                if !header.is_empty() && line.bytes().contains(&separators[0]) =>
            {
                self.parse_as(
                    Syntax::Table(Arc::new(Table::with_header(dialect, separators[0], header.as_bytes()))),
                    line,
                );
                self.matches_signature(format)
            }
            NamedSyntax::Lines => is_host_or_url(line.bytes().trim_ascii()),
            _ => false,
        });
        position.map(|position| (WHOLE, position))
    }
}

/// Whether `text` is one word, such as `localhost`. Such lines are a list of hosts if no format matches.
pub(super) fn is_word(text: &[u8]) -> bool {
    !text.iter().any(|byte| matches!(byte, 0..=b' ' | b',' | b';' | b'"' | b'{'))
}

fn is_host_or_url(text: &[u8]) -> bool {
    let is_url = text.split(u8::is_ascii_whitespace).next().is_some_and(|word| word.windows(3).any(|at| at == b"://"));
    let kind = Resolver::new(SuffixList::bundled()).resolve(text).host_kind();
    let is_host = matches!(kind, HostKind::Domain | HostKind::Ip | HostKind::App);
    is_host && (is_word(text) || is_url) || is_url && kind == HostKind::Suffix
}
