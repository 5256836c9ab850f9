//! Finds the projected keys in a JSON record and checks that its strings close and its brackets balance.
//!
//! Each 64 bytes give a mask of quotes and a mask of events: brackets, backslashes, and quotes that may open a
//! projected key. Only events are visited, and the count of quotes before one says whether it is inside a string.

use std::convert::identity;

use fearless_simd::prelude::*;

use super::{
    paths::{KeyFilter, Output, Paths, ROOT, UNPROJECTED},
    text::{after_colon, object_bounds, skip_space, value_end},
    validator::Validator,
};
use crate::{
    bytes::{Chunk, Padded, find_any},
    format::{
        batch::Row,
        escape::{Escaping, closing_quote},
    },
};

pub(super) struct Scanner {
    paths: Paths,
    state: State,
}

#[derive(Default)]
struct State {
    /// For each open bracket inside the record, its closing byte and the node outside it.
    open: Vec<(u8, u32)>,
    node: usize,
    /// The offset of the last projected key's value, and that key's node.
    entering: (usize, usize),
    /// For each edge, the last record that followed it. The first of duplicate keys wins.
    visited_in_record: Vec<u64>,
    record: u64,
    key: Vec<u8>,
    validator: Validator,
}

impl Scanner {
    pub(super) fn new(paths: Paths) -> Self {
        Self { state: State { visited_in_record: vec![0; paths.edge_count], ..State::default() }, paths }
    }

    /// Returns `None` if the line is not one object.
    #[inline(always)]
    pub(super) fn scan<S: Simd>(&mut self, simd: S, line: Padded<'_>, row: &mut Row<'_>) -> Option<()> {
        let Self { paths, state } = self;
        let (open, close) = object_bounds(line.bytes())?;
        let body = Padded { len: close, ..line };
        state.open.clear();
        state.node = ROOT;
        state.entering = (0, UNPROJECTED);
        state.record += 1;

        let (&first_filter, other_filters) = paths.filters.split_first().unwrap_or((&KeyFilter::EMPTY_KEY, &[]));
        let mut start = open + 1;
        let mut quotes_before = 0;
        'chunks: while start < close {
            let window = &line.window[start..start + 128];
            let chunk = Chunk::at(simd, window, 0);
            let following = Chunk::at(simd, window, 1);
            let in_body = u64::MAX >> 64usize.saturating_sub(close - start);
            let quotes = chunk.0.simd_eq(b'"');
            // With bit 5 set, `[`, `\` and `]` become `{`, `|` and `}`.
            let mut events = ((chunk.0 | 0x20) - b'{').simd_le(2);
            let keys = identity(
                #[inline(always)]
                |filter: &KeyFilter| {
                    let end = Chunk::at(simd, window, usize::from(filter.offset) % 64);
                    quotes
                        & following.0.simd_eq(filter.first)
                        & (end.0 | KeyFilter::QUOTE_DOT_BITS).simd_eq(filter.last)
                },
            );
            events |= keys(&first_filter);
            for filter in other_filters {
                events |= keys(filter);
            }
            let quotes = quotes.to_bitmask() & in_body;
            let mut events = events.to_bitmask() & in_body;
            while events != 0 {
                let at = start + events.trailing_zeros() as usize;
                let in_string = (quotes_before + (quotes & !events & (events - 1)).count_ones()) % 2 == 1;
                events &= events - 1;
                match (line.window[at], in_string) {
                    (b'\\', true) => {
                        start = state.skip_escaped_string(simd, paths, body, at, row)?;
                        quotes_before = 0;
                        continue 'chunks;
                    }
                    (_, true) => {}
                    (b'"', false) => {
                        let edges = &paths.nodes[state.node].edges;
                        if let Some(edge) = edges.iter().find(|edge| edge.key.is_at(body, at + 1)) {
                            state.follow_edge(
                                simd,
                                paths,
                                (edge.number, edge.target),
                                body,
                                at + 1 + edge.key.len(),
                                row,
                            );
                        }
                    }
                    (bracket @ (b'{' | b'['), false) => {
                        state.open.push((bracket + 2, state.node as u32));
                        let is_projected = bracket == b'{' && state.entering.0 == at;
                        state.node = if is_projected { state.entering.1 } else { UNPROJECTED };
                    }
                    (bracket @ (b'}' | b']'), false) => {
                        state.node = state.open.pop().filter(|(closing, _)| *closing == bracket)?.1 as usize;
                    }
                    _ => {}
                }
            }
            start += 64;
            quotes_before += quotes.count_ones();
        }
        (quotes_before % 2 == 0 && state.open.is_empty()).then_some(())
    }
}

impl State {
    /// Follows `edge` to `target`, if the string that ends before `after_key` is a key.
    #[inline(always)]
    fn follow_edge<S: Simd>(
        &mut self,
        simd: S,
        paths: &Paths,
        (edge, target): (usize, usize),
        body: Padded<'_>,
        after_key: usize,
        row: &mut Row<'_>,
    ) {
        let Some(value) = after_colon(body.bytes(), after_key) else { return };
        if std::mem::replace(&mut self.visited_in_record[edge], self.record) == self.record {
            return;
        }
        self.entering = (value, target);
        for output in &paths.nodes[target].outputs {
            if row.has(output.column) {
                continue;
            }
            if !output.verbatim && output.rest.is_empty() {
                let (start, end) = match body.window[value] {
                    b'"' => (value + 1, find_any(simd, body, value + 1, *b"\"\\")),
                    b'0'..=b'9' => (value, find_any(simd, body, value, *b",} ")),
                    _ => (value, value),
                };
                if end > start && body.window[end] != b'\\' {
                    row.set(output.column, start..end);
                    continue;
                }
            }
            self.store_value(output, body.bytes(), value, row);
        }
    }

    #[inline(never)]
    fn store_value(&mut self, output: &Output, body: &[u8], start: usize, row: &mut Row<'_>) {
        let end = value_end(body, start);
        let column = output.column;
        match &body[start..end] {
            _ if output.verbatim => row.set(column, start..end),
            whole if !output.rest.is_empty() => {
                self.validator.follow(whole, &output.rest, |value| row.set_decoded(column, Escaping::None, value));
            }
            // Headers come as lists of one value.
            [b'[', ..] => match skip_space(body, start + 1) {
                first if body.get(first) == Some(&b'[') => row.set(column, start..end),
                first => self.store_value(output, body, first, row),
            },
            [b'"', escaped @ .., b'"'] => row.set_decoded(column, Escaping::Backslash, escaped),
            b"null" => row.set(column, start..start),
            _ => row.set(column, start..end),
        }
    }

    /// Skips the string that has an escape at `backslash`, and returns the offset after it.
    #[inline(always)]
    fn skip_escaped_string<S: Simd>(
        &mut self,
        simd: S,
        paths: &Paths,
        body: Padded<'_>,
        backslash: usize,
        row: &mut Row<'_>,
    ) -> Option<usize> {
        let text = body.bytes();
        let close = closing_quote(text, backslash)?;
        if after_colon(text, close + 1).is_some() {
            let open = memchr::memrchr(b'"', &text[..backslash])?;
            self.key.clear();
            Escaping::Backslash.decode(&text[open + 1..=close], &mut self.key);
            if let Some(edge) = paths.nodes[self.node].edges.iter().find(|edge| edge.key.bytes() == self.key) {
                self.follow_edge(simd, paths, (edge.number, edge.target), body, close + 1, row);
            }
        }
        Some(close + 1)
    }
}
