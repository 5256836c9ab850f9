//! Recognises the values that an earlier `enrich` appended to a text log. They have no names, so only their
//! content tells them from the log's own trailing fields.

use memchr::{memchr, memrchr_iter};

use super::{EXTRA, Fields, Format, Projection, Reader};
use crate::format::null::{NULL_MARKER, is_empty_or_null_marker};
use crate::{
    bytes::Padded,
    host::{Field, HostKind, HostValue, Resolution, Resolver},
    list::SuffixList,
    record::{Batch, Block, RecordBatch, Span, Status},
};

/// The tab-separated values that a job appends: `fields` for each of `host_count` hosts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TrailingValues {
    pub(crate) fields: Vec<Field>,
    pub(crate) host_count: usize,
}

/// How one input's records are checked for [`TrailingValues`].
#[derive(Clone, Debug)]
pub(crate) struct TrailingCheck {
    values: TrailingValues,
    host_columns: Vec<usize>,
    /// Whether every sampled record has the values.
    pub(crate) is_in_sample: bool,
    /// Whether their syntax alone identifies them, whichever host they describe.
    skips_host_check: bool,
}

/// Where a line's trailing values start, if they have the right syntax.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TrailingMatch {
    pub(crate) line: usize,
    /// The offset of the first tab in the block.
    pub(crate) offset: usize,
}

impl TrailingValues {
    /// Whether one line is enough evidence. A lone site or dash may be the log's own field.
    fn is_distinctive(&self) -> bool {
        self.fields.len() > 1 && self.fields.iter().any(|field| matches!(field, Field::HostKind | Field::ListVersion))
    }

    /// Returns the offset of the tab before the first value, if each value has its field's syntax.
    fn find_start(&self, line: &[u8]) -> Option<usize> {
        let mut tabs = memrchr_iter(b'\t', line);
        let mut end = line.len();
        for &field in self.fields.iter().rev().cycle().take(self.fields.len() * self.host_count) {
            let tab = tabs.next()?;
            if !has_syntax_of(field, &line[tab + 1..end]) {
                return None;
            }
            end = tab;
        }
        Some(end)
    }

    /// Whether `text`, which starts with a tab, describes `hosts` under some version of the suffix list.
    fn match_hosts<'a>(
        &self,
        text: &[u8],
        mut hosts: impl Iterator<Item = HostValue<'a>>,
        resolver: &mut Resolver<'_>,
    ) -> bool {
        let mut values = text[1..].split(|&byte| byte == b'\t');
        hosts.all(|host| {
            let resolution = resolver.resolve_host(host);
            self.fields.iter().zip(&mut values).all(|(&field, value)| {
                is_value_of(&resolution, field, value)
                    || self.is_outdated_value(&resolution, field, value)
                    || is_value_of(&Resolver::new(SuffixList::bundled()).resolve_host(host), field, value)
            })
        })
    }

    fn match_plain_host(&self, text: &[u8], host: &[u8], resolver: &mut Resolver<'_>) -> bool {
        let mut buffer = Vec::new();
        let host = HostValue { text: Padded::copied(host, &mut buffer), is_query_name: false };
        self.match_hosts(text, std::iter::repeat_n(host, self.host_count), resolver)
    }

    /// Whether `text` describes a domain that is one of its own values.
    fn is_self_consistent(&self, text: &[u8], resolver: &mut Resolver<'_>) -> bool {
        text.split(|&byte| byte == b'\t').any(|value| {
            resolver.resolve(value).host_kind() == HostKind::Domain && self.match_plain_host(text, value, resolver)
        })
    }

    /// Whether other suffix rules could have given `value`.
    fn is_outdated_value(&self, resolution: &Resolution<'_>, field: Field, value: &[u8]) -> bool {
        let Some(host) = resolution.public_suffix().and(resolution.ascii_host()).map(str::as_bytes) else {
            return field == Field::ListVersion;
        };
        match field {
            Field::RegistrableDomain | Field::Site | Field::IcannDomain | Field::PublicSuffix => {
                host.strip_suffix(value).is_some_and(|rest| rest.ends_with(b"."))
                    || self.is_distinctive() && (value == host || value == NULL_MARKER)
            }
            Field::HostKind => matches!(value, b"domain" | b"suffix"),
            Field::AsciiHost | Field::UnicodeHost => false,
            Field::Subdomain | Field::Rule if self.fields.len() == 1 => false,
            _ => value != NULL_MARKER || self.fields.len() > 1,
        }
    }

    /// Whether `sample` is an enriched list of hosts, which would otherwise be detected as TSV without a header.
    pub(crate) fn is_enriched_host_list(&self, sample: &[u8], resolver: &mut Resolver<'_>) -> bool {
        let lines = sample.split(|&byte| byte == b'\n');
        let mut records = lines.filter(|line| Status::of_content(line) == Status::Record && line.contains(&b'\t'));
        let is_enriched = |line: &[u8]| {
            self.find_start(line).is_some_and(|start| self.match_plain_host(&line[start..], &line[..start], resolver))
        };
        let has_host = |line: &[u8]| line.rsplit(|&byte| byte == b'\t').take(self.fields.len()).any(is_host_evidence);
        records.clone().any(has_host) && records.all(is_enriched)
    }

    /// Lists a batch's lines that end in such values. With `hides_values` the parser does not see them, so that
    /// they cannot become part of a line's last field.
    pub(super) fn locate(
        &self,
        hides_values: bool,
        block: &Block<'_>,
        batch: &mut Batch,
        matches: &mut Vec<TrailingMatch>,
    ) {
        matches.clear();
        if memchr(b'\t', block.text.bytes()).is_none() {
            return;
        }
        for (line, content) in batch.contents.iter_mut().enumerate() {
            let range = content.range();
            if let Some(len) = self.find_start(&block.text.window[range.clone()]) {
                let offset = range.start + len;
                matches.push(TrailingMatch { line, offset });
                if hides_values {
                    *content = Span::of(range.start..offset);
                }
            }
        }
    }

    /// Adds the values to `projection`, unless they cannot be identified in this input.
    pub(crate) fn plan_check(
        &self,
        format: &Format,
        sample: Padded<'_>,
        projection: &mut Projection,
        host_columns: Vec<usize>,
        resolver: &mut Resolver<'_>,
    ) -> Option<TrailingCheck> {
        let mut check =
            TrailingCheck { values: self.clone(), host_columns, is_in_sample: false, skips_host_check: false };
        projection.trailing = Some(self.clone());
        if memchr(b'\t', sample.bytes()).is_some() {
            format.read_sample(sample, projection, |reader, block, batch| {
                let get_text = |trailing: &TrailingMatch| {
                    &block.text.window[trailing.offset..batch.content(block, trailing.line).end]
                };
                let texts: Vec<&[u8]> = reader.trailing_matches().iter().map(get_text).collect();
                let has_host = texts.iter().any(|text| text.split(|&byte| byte == b'\t').any(is_host_evidence));
                check.skips_host_check =
                    self.is_distinctive() && texts.iter().any(|text| self.is_self_consistent(text, resolver));
                let mut records = (0..batch.len()).filter(|&line| batch.statuses()[line] == Status::Record);
                check.is_in_sample = has_host
                    && records.all(|line| {
                        check.find_offset(reader.trailing_matches(), block, batch, line, resolver).is_some()
                            && (self.is_distinctive()
                                || !format.may_have_tab_separators()
                                || has_extra_text(reader, block, batch, line))
                    });
            });
        }
        check.skips_host_check &= check.is_in_sample;
        if !check.is_in_sample && !self.is_distinctive() {
            projection.trailing = None;
            return None;
        }
        Some(check)
    }
}

impl Format {
    /// Whether text after a tab may be a field of this text format. Only a user's format string has such fields.
    pub(super) fn may_have_tab_separators(&self) -> bool {
        self.name == "log-format"
    }
}

impl TrailingCheck {
    /// Returns the offset in the block at which a record's earlier values start.
    pub(crate) fn find_offset(
        &self,
        matches: &[TrailingMatch],
        block: &Block<'_>,
        batch: &Batch,
        line: usize,
        resolver: &mut Resolver<'_>,
    ) -> Option<usize> {
        let offset = matches[matches.binary_search_by_key(&line, |trailing| trailing.line).ok()?].offset;
        let text = &block.text.window[offset..batch.content(block, line).end];
        let hosts = self.host_columns.iter().map(|&column| batch.hosts(block)(batch.column(column)[line]));
        (self.skips_host_check || self.values.match_hosts(text, hosts, resolver)).then_some(offset)
    }
}

/// Whether a record's last tab is not a separator of its format: it starts extra text, or lies within a field.
fn has_extra_text(reader: &mut Reader, block: &Block<'_>, batch: &Batch, line: usize) -> bool {
    let mut fields = Fields::default();
    reader.fields(RecordBatch { block, batch }, line, &mut fields);
    fields.iter().any(|field| field.name == EXTRA.as_bytes() || field.value.contains(&b'\t'))
}

/// Logs have dashes and words such as `invalid` of their own.
fn is_host_evidence(value: &[u8]) -> bool {
    !is_empty_or_null_marker(value) && !matches!(value, b"missing" | b"invalid")
}

fn is_value_of(resolution: &Resolution<'_>, field: Field, value: &[u8]) -> bool {
    resolution.get(field).as_deref().map_or(NULL_MARKER, str::as_bytes) == value
}

fn has_syntax_of(field: Field, value: &[u8]) -> bool {
    use HostKind::{App, Domain, Invalid, Ip, Missing, Suffix};
    match field {
        Field::HostKind => {
            [Domain, Suffix, Ip, App, Missing, Invalid].iter().any(|kind| kind.name().as_bytes() == value)
        }
        Field::MixedScript | Field::Lookalike => matches!(value, b"true" | b"false" | NULL_MARKER),
        Field::ListVersion => value.len() > NULL_MARKER.len(),
        Field::RuleType | Field::Section => value == NULL_MARKER || value.iter().all(u8::is_ascii_lowercase),
        _ => !value.iter().any(|byte| matches!(byte, b' ' | b'"' | b'=' | b'A'..=b'Z')),
    }
}
