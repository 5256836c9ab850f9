//! Prepares the columns that hold hosts: null tokens become empty, and DNS query names are told apart from URLs.

use super::{Format, Syntax, is_null_token};
use crate::{
    bytes::Padded,
    record::{Batch, Block, Span, Status},
};

/// Ends of field names that mean a query name in any log, without punctuation or array indexes.
const QUERY_NAME_SUFFIXES: [&str; 7] =
    ["qname", "queryname", "rrname", "questionname", "dnsquery", "dnsquestion", "querydomain"];
/// Names that mean a query name beside one of [`DNS_FIELDS`].
const AMBIGUOUS_NAMES: [&str; 5] = ["query", "question", "name", "domain", "fqdn"];
const DNS_FIELDS: [&str; 7] = ["qtype", "qtypename", "querytype", "qclass", "rrtype", "rcode", "rcodename"];

/// `dns.queries[0].rrname` is `dnsqueriesrrname`.
fn normalize_name(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase()).collect()
}

impl Format {
    /// Whether a field holds DNS query names rather than hosts or URLs.
    pub(super) fn is_query_name(&self, field: &str) -> bool {
        let name = normalize_name(field);
        let has_dns_field = || self.schema.fields.iter().any(|it| DNS_FIELDS.contains(&&*normalize_name(&it.name)));
        self.query_name_field == field
            || QUERY_NAME_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
            || AMBIGUOUS_NAMES.contains(&&*name) && has_dns_field()
    }
}

/// The columns of one input that need more than parsing.
#[derive(Clone, Debug, Default)]
pub(super) struct HostColumns {
    query_names: Vec<usize>,
    /// Columns in which a null token such as `NULL` means that there is no value.
    nullable: Vec<usize>,
}

impl HostColumns {
    /// Adds the column of a field that is resolved as a host.
    pub(super) fn add_host(&mut self, format: &Format, column: usize, field: &str) {
        if format.is_query_name(field) {
            self.query_names.push(column);
        } else if format.syntax != Syntax::Lines {
            // In a bare list of hosts, as in a DNS query, `NA` is Namibia's top-level domain.
            self.add_nullable(column);
        }
    }

    pub(super) fn add_nullable(&mut self, column: usize) {
        self.nullable.push(column);
    }

    pub(super) fn prepare(&self, block: &Block<'_>, batch: &mut Batch) {
        for &column in &self.nullable {
            // The test has no early exit, so that it compiles to vector instructions.
            if batch.column(column).iter().fold(false, |has_candidate, span| has_candidate | span.may_be_null_token()) {
                clear_null_tokens(block, batch, column);
            }
        }
        for &column in &self.query_names {
            for line in 0..batch.len() {
                let is_record = batch.statuses()[line] == Status::Record;
                if is_record && !is_plain_name(batch.values(block)(batch.column(column)[line])) {
                    batch.mark_query_name(block, column, line);
                }
            }
        }
    }
}

fn clear_null_tokens(block: &Block<'_>, batch: &mut Batch, column: usize) {
    for line in 0..batch.len() {
        let span = batch.column(column)[line];
        let is_record = batch.statuses()[line] == Status::Record;
        if is_record && span.may_be_null_token() && is_null_token(batch.values(block)(span).bytes()) {
            batch.set_span(column, line, Span::EMPTY);
        }
    }
}

/// Whether a name has only the bytes of a host, and so resolves alike as a query name and as a URL.
#[inline(always)]
fn is_plain_name(name: Padded<'_>) -> bool {
    name.all(|byte| byte.is_ascii_alphanumeric() | (byte == b'.') | (byte == b'-') | (byte == b'_'))
}
