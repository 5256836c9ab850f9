//! Encodes the keys of a slice of records.

use std::ops::Range;

use fearless_simd::Simd;

use super::{
    AggregateInput, ColumnIndexes, Key, KeyColumns, Spec,
    accumulator::normalize_client,
    key_encoding::{push_bucket, push_escaped, push_site, push_terminator},
    key_table::KeyBatch,
    period::{Buckets, SECOND},
};
use crate::{
    format::is_empty_or_null_marker,
    host::{CachedResolver, Field, Resolution},
    record::{NO_VALUE, RecordBatch, RecordKind, Role, Status},
};

/// The sites in one column, for a slice of lines.
#[derive(Default)]
struct SiteColumn {
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl SiteColumn {
    #[inline(always)]
    fn resolve<S: Simd>(
        &mut self,
        simd: S,
        resolver: &mut CachedResolver<'_>,
        records: RecordBatch<'_>,
        column: usize,
        lines: Range<usize>,
    ) {
        self.text.clear();
        self.ends.clear();
        self.ends.push(0);
        resolver.prepare(simd, records.get_values(column, lines.clone()));
        for (position, line) in lines.enumerate() {
            if records.batch.statuses()[line] == Status::Record {
                resolver.resolve(simd, position, records.get_host(column, line)).padded_site().push_to(&mut self.text);
            }
            self.ends.push(self.text.len());
        }
    }

    fn get(&self, position: usize) -> Option<&[u8]> {
        Some(&self.text[self.ends[position]..self.ends[position + 1]]).filter(|site| !site.is_empty())
    }
}

pub(super) struct KeyEncoder {
    keys: Vec<Key>,
    buckets: Option<Buckets>,
    pub(super) batch: KeyBatch,
    /// The first line of the current slice.
    first_line: usize,
    referers: SiteColumn,
    request_hosts: SiteColumn,
    scratch: Vec<u8>,
}

impl KeyEncoder {
    pub(super) fn new(spec: &Spec) -> Self {
        Self {
            keys: spec.keys.clone(),
            buckets: spec.every.map(|every| Buckets::new(every, &spec.zone)),
            batch: KeyBatch::default(),
            first_line: 0,
            referers: SiteColumn::default(),
            request_hosts: SiteColumn::default(),
            scratch: Vec::new(),
        }
    }

    /// Resolves the hosts that the keys of `lines` need besides the counted one.
    #[inline(always)]
    pub(super) fn start_slice<S: Simd>(
        &mut self,
        simd: S,
        resolver: &mut CachedResolver<'_>,
        input: &AggregateInput<'_>,
        lines: Range<usize>,
    ) {
        self.first_line = lines.start;
        let ColumnIndexes { referer, request_host, .. } = *input.columns;
        for (sites, column) in [(&mut self.referers, referer), (&mut self.request_hosts, request_host)] {
            if let Some(column) = column {
                sites.resolve(simd, resolver, input.records, column, lines.clone());
            }
        }
    }

    /// Appends the key of a record of the current slice to `batch`.
    #[inline(always)]
    pub(super) fn encode_record(&mut self, host: &Resolution<'_>, input: &AggregateInput<'_>, line: usize) {
        let out = &mut self.batch.text;
        let position = line - self.first_line;
        let mut logged_keys = input.columns.logged_keys.iter();
        for key in &self.keys {
            let start = out.len();
            match key {
                Key::Site => {
                    push_site(out, host.padded_site(), host.host_kind().into());
                    continue;
                }
                Key::Resolved(field) => _ = host.push(*field, out),
                Key::RefererSite => out.extend_from_slice(self.referers.get(position).unwrap_or_default()),
                Key::Party => {
                    let request_site = match input.columns.request_host {
                        Some(_) => self.request_hosts.get(position),
                        None => host.site().map(str::as_bytes),
                    };
                    if let Some((request_site, referer_site)) = request_site.zip(self.referers.get(position)) {
                        out.extend_from_slice(if request_site == referer_site { b"first" } else { b"third" });
                    }
                }
                Key::Logged(_) => {
                    let KeyColumns { columns, is_client } = logged_keys.next().expect("each logged key has columns");
                    for column in columns.clone() {
                        let value = input.records.get_value(column, line);
                        let value = if *is_client { normalize_client(value, &mut self.scratch) } else { value };
                        if !is_empty_or_null_marker(value.bytes()) {
                            if out.len() > start {
                                out.push(b' ');
                            }
                            push_escaped(out, value);
                        }
                    }
                }
            }
            push_terminator(out, out.len() > start);
        }
        if let Some(buckets) = &mut self.buckets {
            let time = Some(input.numbers.values(Role::Time)[line]).filter(|&time| time != NO_VALUE);
            push_bucket(out, time.and_then(|time| buckets.get_start(time.div_euclid(SECOND))));
        }
        self.batch.end_key();
    }

    /// Appends the key of a malformed or oversized record to `batch`.
    pub(super) fn encode_unparsed(&mut self, kind: RecordKind) {
        let out = &mut self.batch.text;
        for key in &self.keys {
            match key {
                Key::Site => out.push(kind as u8),
                Key::Resolved(Field::HostKind) => {
                    out.extend_from_slice(kind.name().as_bytes());
                    push_terminator(out, true);
                }
                _ => push_terminator(out, false),
            }
        }
        if self.buckets.is_some() {
            push_bucket(out, None);
        }
        self.batch.end_key();
    }
}
