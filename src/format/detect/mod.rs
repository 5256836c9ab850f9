//! Detects an input's format from a sample of its first lines. Each line votes for the format that matches it best.
//! Tables cannot be identified from one line, and are inferred from the whole sample.

mod schema;
mod vote;

use std::{cmp::Reverse, sync::Arc};

pub(crate) use schema::InferredSchema;
use vote::{Vote, Voter, is_word};

use super::{
    Dialect, FieldBinding, Format, FormatError, Syntax, Table,
    named::{self, FORMATS, NamedSyntax, Variant},
    roles::REQUEST_TARGET,
    table::{self, Guess},
    template::LogFormat,
    wrapper::{WrapperDetector, Wrappers},
};
use crate::{
    bytes::{PADDING, Padded},
    record::Role,
};

/// A format that the user chose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FormatChoice {
    Named(usize),
    #[allow(private_interfaces, reason = "callers only pass it on")]
    Custom(LogFormat),
}

impl FormatChoice {
    pub(crate) fn from_name(name: &str) -> Result<Self, FormatError> {
        let position = named::position(&name.to_ascii_lowercase().replace('-', "_"));
        position.map(Self::Named).ok_or_else(|| FormatError::UnknownName(name.to_owned()))
    }

    pub(crate) fn from_config(config: &str) -> Result<Self, FormatError> {
        LogFormat::parse(config).map(Self::Custom)
    }
}

pub(crate) struct DetectionResult {
    pub(crate) format: Format,
    /// Whether more lines are unlikely to change the format.
    pub(crate) is_confident: bool,
}

pub(crate) struct Detector<'a> {
    chosen: Option<&'a FormatChoice>,
    /// The field names that the user requested.
    requested_fields: &'a [String],
    voter: Voter<'a>,
    wrapper_detector: WrapperDetector,
    /// The sampled lines, each with a line feed, then padding.
    text: Vec<u8>,
    /// The sampled lines without their wrappers, and the union of the wrappers. `None` once a line has no wrapper.
    unwrapped: Option<(Vec<u8>, Wrappers)>,
    /// The number of lines that are neither blank nor comments.
    lines: usize,
    words: usize,
    /// Whether the last line is a partial container line, which the next line continues.
    continues: bool,
    first_line: String,
    /// One for each line that fits a format, in order.
    votes: Vec<Vote>,
    /// The length of `text` before the first line of a format that is not a bare syntax.
    before_named: Option<usize>,
    /// The table that the first `#Fields` directive declares.
    directive_table: Option<(Table, Wrappers)>,
    /// Whether the first row after that directive is tab-separated.
    has_tabs: Option<bool>,
}

fn position(name: &str) -> usize {
    named::position(name).expect("detection only names formats that exist")
}

impl<'a> Detector<'a> {
    pub(crate) fn new(chosen: Option<&'a FormatChoice>, requested_fields: &'a [String]) -> Self {
        Self {
            chosen,
            requested_fields,
            voter: Voter::new(chosen),
            wrapper_detector: WrapperDetector::new(),
            text: vec![0; PADDING],
            unwrapped: Some(Default::default()),
            lines: 0,
            words: 0,
            continues: false,
            first_line: String::new(),
            votes: Vec::new(),
            before_named: None,
            directive_table: None,
            has_tabs: None,
        }
    }

    pub(crate) fn has_lines(&self) -> bool {
        self.lines > 0
    }

    pub(crate) fn sample(&self) -> Padded<'_> {
        Padded::within(&self.text, 0, self.text.len() - PADDING)
    }

    pub(crate) fn observe(&mut self, line: Padded<'_>) {
        let start = self.sample().len;
        self.text.truncate(start);
        [line.bytes(), b"\n", &[0; PADDING]].into_iter().for_each(|part| self.text.extend_from_slice(part));
        let layers = self.wrapper_detector.unwrap_layers(line);
        let (inner, wrappers) =
            layers.last().map(|layer| (layer.line.bytes(), &layer.wrappers)).expect("a line is a layer");
        let text = line.bytes().trim_ascii();
        self.unwrapped.take_if(|_| wrappers.is_empty() && !text.is_empty());
        if let Some((unwrapped, all_wrappers)) = &mut self.unwrapped {
            unwrapped.extend(inner.iter().map(|&byte| if byte == b'\n' { b' ' } else { byte }).chain(*b"\n"));
            all_wrappers.merge(wrappers);
        }
        if self.directive_table.is_none() && self.before_named.is_none() {
            self.directive_table = Table::from_directive(inner.trim_ascii_end()).map(|table| (table, wrappers.clone()));
        }
        if text.is_empty() || inner.starts_with(b"#") {
            return;
        }
        if self.lines == 0 {
            self.first_line = String::from_utf8_lossy(&text[..text.len().min(120)]).into_owned();
        }
        self.lines += 1;
        self.words += usize::from(is_word(text));
        let continues = wrappers.container.is_some_and(|container| container.may_continue(line.bytes()));
        let is_piece = std::mem::replace(&mut self.continues, continues) || continues;
        if self.directive_table.is_some() {
            self.has_tabs.get_or_insert(inner.contains(&b'\t'));
        } else if let Some(vote) = self.voter.vote(&layers) {
            if self.chosen.is_none() && !FORMATS[vote.format].definition.is_generic {
                self.before_named.get_or_insert(start);
            }
            // A partial line may match another format, so its vote counts only until a complete line votes.
            if self.votes.first().is_some_and(|first| first.is_piece && !is_piece) {
                self.votes.clear();
            }
            if self.votes.first().is_none_or(|first| first.is_piece == is_piece) {
                self.votes.push(Vote { is_piece, ..vote });
            }
        }
    }

    pub(crate) fn detect(&self) -> Result<DetectionResult, FormatError> {
        let mut result = match self.chosen {
            Some(chosen) => self.detect_chosen(chosen)?,
            None => self.detect_by_votes()?,
        };
        let format = &mut result.format;
        // A single open-proxy probe must not classify the input as a forward proxy's log.
        if let Some(target) =
            format.schema.get(REQUEST_TARGET).filter(|_| format.roles.is_empty() && self.requested_fields.is_empty())
        {
            let absolute = target.values - target.paths;
            result.is_confident &= absolute == 0 || 4 * absolute < target.values || absolute > 2 + 3 * target.paths;
            if target.may_name_hosts() && matches!(format.name, "common" | "combined") && self.chosen.is_none() {
                *format = self.format(position("forward_proxy_clf"), format.wrappers.clone(), None);
            }
        }
        Ok(result)
    }

    pub(crate) fn build_lines_format(&self) -> Format {
        self.format(position("lines"), Wrappers::default(), None)
    }

    fn detect_chosen(&self, chosen: &FormatChoice) -> Result<DetectionResult, FormatError> {
        let mismatch = |lacking| FormatError::Mismatch { lacking, first_line: self.first_line.clone() };
        let is_confident = !self.votes.is_empty();
        let position = match chosen {
            FormatChoice::Named(position) => *position,
            FormatChoice::Custom(_) if self.has_lines() && !is_confident => {
                return Err(mismatch("no line fits the --log-format"));
            }
            FormatChoice::Custom(LogFormat { syntax, roles, time_layout }) => {
                let format = self.with_schema("log-format", syntax.clone(), self.wrappers(0), "", roles.clone(), true);
                return Ok(DetectionResult {
                    format: Format { time_layout: time_layout.clone(), ..format },
                    is_confident,
                });
            }
        };
        let format = || self.format(position, self.wrappers(position), None);
        match (&FORMATS[position].definition.syntax, &self.directive_table) {
            (NamedSyntax::Table { .. }, None) if !self.has_lines() => {
                Ok(DetectionResult { format: format(), is_confident })
            }
            (NamedSyntax::Table { dialect: Dialect::Spreadsheet, separators, .. }, _) => {
                let (guess, wrappers) = self
                    .spreadsheet(separators)
                    .ok_or(mismatch("no line is a row of the table that --format specifies"))?;
                Ok(self.build_spreadsheet_result(guess, wrappers))
            }
            (NamedSyntax::Table { .. }, Some(_)) => Ok(self.build_directive_result(position)),
            (NamedSyntax::Table { header: "", .. }, None) => {
                Err(mismatch("no #Fields line names the columns, which this --format requires"))
            }
            (NamedSyntax::Table { .. } | NamedSyntax::Lines, _) => {
                Ok(DetectionResult { format: format(), is_confident: self.has_lines() })
            }
            _ => Ok(DetectionResult { format: format(), is_confident }),
        }
    }

    fn detect_by_votes(&self) -> Result<DetectionResult, FormatError> {
        if let Some((table, _)) = &self.directive_table {
            let is_cloudfront =
                ["x-edge-location", "x-host-header"].iter().any(|name| table::position(&table.names, name).is_some());
            let name = if table.dialect == Dialect::Zeek {
                "zeek_tsv"
            } else if is_cloudfront {
                "cloudfront"
            } else {
                "iis_w3c"
            };
            return Ok(self.build_directive_result(position(name)));
        }
        let contenders = self.rank_formats();
        let lines = position("lines");
        let (leader, votes) = contenders.first().copied().unwrap_or((lines, 0));
        let is_json = matches!(FORMATS[leader].definition.syntax, NamedSyntax::Json);
        let is_list = leader == lines;
        let is_document = matches!(self.first_line.replace(' ', "").as_bytes(), b"{" | b"[" | [b'[', b'{', ..]);
        if is_document && (is_list || is_json && 2 * votes < self.lines) {
            return Err(FormatError::NotJsonLines);
        }
        if (is_list || !is_json && self.before_named != Some(0))
            && let Some((guess, wrappers)) = self.spreadsheet(b"\t;,|")
        {
            let has_columns = guess.table.names.len() > 1;
            let is_above_logs = self.is_above_named(guess.table.title_lines);
            let is_named = guess.is_known && is_above_logs && 2 * guess.regular >= guess.rows;
            // URLs may contain commas, and parse correctly as whole lines.
            let is_other_text = is_list && (self.votes.len() < self.lines || !self.requested_fields.is_empty());
            if is_named || has_columns && is_other_text && guess.rows > 0 && 5 * guess.regular >= 4 * guess.rows {
                return Ok(self.build_spreadsheet_result(guess, wrappers));
            }
        }
        // A stray host name among other text does not make a list of hosts.
        if is_list && votes.max(self.words) * (2 + usize::from(votes > 0)) < self.lines {
            return match &self.unwrapped {
                Some((_, wrappers)) if wrappers.is_json() => Ok(DetectionResult {
                    format: self.format(position("json"), Wrappers::default(), None),
                    is_confident: false,
                }),
                _ => Err(FormatError::Unrecognised { first_line: self.first_line.clone() }),
            };
        }
        let rivals = contenders.iter().skip(1).filter(|&&(rival, _)| !self.is_outranked(rival, leader));
        let rival_votes: usize = rivals.map(|(_, votes)| votes).sum();
        let is_confident = votes > 0 && FORMATS[leader].definition.superseded_by.is_empty() && 8 * rival_votes <= votes;
        Ok(DetectionResult {
            format: self.select_format(leader, votes, contenders.get(1..).unwrap_or_default())?,
            is_confident,
        })
    }

    fn is_above_named(&self, line: usize) -> bool {
        self.before_named.is_none_or(|len| memchr::memchr_iter(b'\n', &self.text[..len]).count() > line)
    }

    /// Returns `leader`, unless only one of `rivals` has a host field. Fails if a rival would use another role.
    fn select_format(&self, leader: usize, votes: usize, rivals: &[(usize, usize)]) -> Result<Format, FormatError> {
        let mut best = self.format(leader, self.wrappers(leader), None);
        let role = |format: &Format| format.default_field().ok().and_then(|field| field.role);
        for &(position, rival_votes) in rivals.iter().filter(|&&(rival, _)| !self.is_outranked(rival, leader)) {
            let rival = self.format(position, self.wrappers(position), None);
            match (role(&best), role(&rival)) {
                (None, Some(_)) if rival.syntax != Syntax::Lines => best = rival,
                (Some(ours), Some(theirs))
                    if ours != theirs && best.is_named && rival.is_named && rival_votes * 4 >= votes =>
                {
                    if self.requested_fields.is_empty() {
                        return Err(FormatError::Ambiguous(best.name, rival.name));
                    }
                    // The format that has a host also reads the lines that lack one.
                    best = if theirs == Role::Host { rival } else { best };
                }
                _ => {}
            }
        }
        Ok(best)
    }

    /// Whether the lines of `format` are only the non-request lines of `by`.
    fn is_outranked(&self, format: usize, by: usize) -> bool {
        let [ours, theirs] = [format, by].map(|position| FORMATS[position].definition);
        let has_other_lines = !theirs.requests.is_empty() || !FORMATS[by].templates.marker.is_empty();
        let is_same_syntax = matches!(
            (&ours.syntax, &theirs.syntax),
            (NamedSyntax::Json, NamedSyntax::Json) | (NamedSyntax::Pairs(_), NamedSyntax::Pairs(_))
        );
        ours.superseded_by == FORMATS[by].name
            || ours.is_generic && !theirs.is_generic && (has_other_lines || is_same_syntax)
    }

    /// Returns each format's index and vote count, best first. The first line is often truncated, so its vote counts
    /// only in a small sample.
    fn rank_formats(&self) -> Vec<(usize, usize)> {
        let mut tally: Vec<(usize, usize)> = Vec::new();
        let may_be_truncated =
            |first: &Vote| self.votes[1..].iter().all(|vote| !self.is_outranked(vote.format, first.format));
        for vote in self.votes.iter().skip(usize::from(self.votes.len() > 2 && may_be_truncated(&self.votes[0]))) {
            match tally.iter_mut().find(|(format, _)| *format == vote.format) {
                Some((_, count)) => *count += 1,
                None => tally.push((vote.format, 1)),
            }
        }
        let formats: Vec<usize> = tally.iter().map(|&(format, _)| format).collect();
        tally.reverse();
        tally.sort_by_key(|&(format, votes)| {
            let is_outranked = formats.iter().any(|&other| self.is_outranked(format, other));
            (is_outranked, Reverse(if FORMATS[format].definition.is_generic { votes } else { votes * 10 }))
        });
        tally
    }

    fn wrappers(&self, format: usize) -> Wrappers {
        let mut wrappers = Wrappers::default();
        self.votes.iter().filter(|vote| vote.format == format).for_each(|vote| wrappers.merge(&vote.wrappers));
        wrappers
    }

    fn spreadsheet(&self, separators: &[u8]) -> Option<(Guess, Wrappers)> {
        let (text, wrappers) = match &self.unwrapped {
            Some((text, wrappers)) => (&text[..], wrappers.clone()),
            None => (self.sample().bytes(), Wrappers::default()),
        };
        Some((Guess::best(text, separators, self.requested_fields)?, wrappers))
    }

    fn build_spreadsheet_result(&self, guess: Guess, wrappers: Wrappers) -> DetectionResult {
        let name = if guess.table.separator == b'\t' && guess.table.names.len() > 1 { "tsv" } else { "csv" };
        let is_confident = guess.regular >= if guess.is_known { 1 } else { 3 };
        DetectionResult { format: self.format(position(name), wrappers, Some(guess.table)), is_confident }
    }

    fn build_directive_result(&self, position: usize) -> DetectionResult {
        let (mut table, wrappers) = self.directive_table.clone().expect("a #Fields directive was sampled");
        if table.dialect == Dialect::W3c && self.has_tabs == Some(true) {
            table.separator = b'\t';
        }
        DetectionResult { format: self.format(position, wrappers, Some(table)), is_confident: self.has_tabs.is_some() }
    }

    fn format(&self, position: usize, wrappers: Wrappers, table: Option<Table>) -> Format {
        let format = &FORMATS[position];
        let syntax = match format.definition.syntax {
            NamedSyntax::Lines => Syntax::Lines,
            NamedSyntax::Json => Syntax::Json,
            NamedSyntax::Pairs(pairs) => Syntax::Pairs(pairs),
            NamedSyntax::Text(_) => Syntax::Templates(format.templates.clone()),
            NamedSyntax::Table { dialect, separators, header } => {
                let table =
                    table.unwrap_or_else(|| Table::implied(dialect, separators[0], header, self.sample().bytes()));
                Syntax::Table(Arc::new(Table { is_bare: wrappers.is_empty(), ..table }))
            }
        };
        let roles = format.definition.roles.iter().map(|&(role, fields)| (role, fields.to_owned())).collect();
        let mut detected = self.with_schema(
            format.name,
            syntax,
            wrappers,
            format.definition.requests,
            roles,
            !format.definition.is_generic,
        );
        detected.query_name_field = format.definition.query_name_field;
        match (format.definition.detect_variant)(&detected.schema, self.sample().bytes()) {
            Some(Variant::Role(role, definition)) => detected.roles.insert(0, (role, definition.to_owned())),
            Some(Variant::Requests(condition)) => detected.requests = condition,
            None => {}
        }
        detected
    }

    fn with_schema(
        &self,
        name: &'static str,
        syntax: Syntax,
        wrappers: Wrappers,
        requests: &'static str,
        roles: Vec<(Role, String)>,
        is_named: bool,
    ) -> Format {
        let format = Format {
            name,
            syntax,
            wrappers,
            requests,
            roles,
            query_name_field: "",
            is_named,
            time_layout: None,
            schema: InferredSchema::default(),
        };
        Format { schema: InferredSchema::take(&format, self.sample()), ..format }
    }
}

impl Format {
    /// Whether a larger sample is unlikely to yield a better field than `binding`.
    pub(crate) fn is_confident_in(&self, binding: &FieldBinding) -> bool {
        let is_assigned = self.roles.iter().any(|(role, _)| Some(*role) == binding.role);
        let is_common = |name: &String| {
            let stats = self.schema.get(name.split('[').next().unwrap_or(name));
            stats.is_some_and(|stats| 2 * stats.records > self.schema.records || binding.role.is_none())
        };
        let awaits_decimal_mark = binding.role == Some(Role::Duration)
            && binding.sources.iter().filter_map(|name| self.schema.get(name)).any(|stats| stats.marks.is_ambiguous());
        !awaits_decimal_mark && (!self.syntax.is_open() || is_assigned || binding.sources.iter().any(is_common))
    }
}
