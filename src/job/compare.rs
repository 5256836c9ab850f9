//! What another list, or other sections, would do to the sites of some logs.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::{CountOptions, Job, Summary};
use crate::{
    aggregate::Key,
    error::Error,
    host::{Field, Resolver},
    rollup::Cell,
    source::Input,
};

/// Records that belong to another site under the other list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Move {
    /// `split` if they leave for a site below theirs, and `join` if they go to one above it.
    pub change: &'static str,
    /// Their site under the job's list.
    pub from: String,
    /// Their site under the other.
    pub to: String,
    /// Their distinct hosts.
    pub hosts: u64,
    /// How many they are.
    pub records: u64,
}

impl Job<'_> {
    /// Finds the records whose site `other` gives differently, most records first.
    pub fn compare(&self, inputs: Vec<Input<'_>>, mut other: Resolver<'_>) -> Result<(Vec<Move>, Summary), Error> {
        let by_host = CountOptions { by: vec![Key::Resolved(Field::AsciiHost)], ..CountOptions::default() };
        let (rollup, summary) = self.counts(inputs, &by_host)?;
        let mut resolver = self.create_resolver();
        let mut moves = BTreeMap::new();
        for row in rollup.iter() {
            if let Cell::Text(host) = &row.cells()[0]
                && let Some((from, to)) = resolve_site(&mut resolver, host).zip(resolve_site(&mut other, host))
                && from != to
            {
                let change = if to.len() > from.len() { "split" } else { "join" };
                let create_move = || Move { change, from: from.to_owned(), to: to.to_owned(), hosts: 0, records: 0 };
                let entry = moves.entry((from.to_owned(), to.to_owned())).or_insert_with(create_move);
                entry.hosts += 1;
                entry.records += row.records();
            }
        }
        let mut moves: Vec<Move> = moves.into_values().collect();
        moves.sort_by_key(|entry| Reverse(entry.records));
        Ok((moves, summary))
    }
}

/// Of an `ascii_host`, in which only a query name has backslashes.
fn resolve_site<'a>(resolver: &'a mut Resolver<'_>, host: &str) -> Option<&'a str> {
    if host.contains('\\') { resolver.resolve_query_name(host).site() } else { resolver.resolve(host).site() }
}
