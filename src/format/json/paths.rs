//! The projected JSON paths as a small tree, in which `{"a":{"b":1}}` and `{"a.b":1}` lead to the same node.

use crate::{bytes::Needle, format::ProjectedField};

pub(super) const ROOT: usize = 0;
/// A node without edges, for objects and arrays that contain no projected field.
pub(super) const UNPROJECTED: usize = 1;

pub(super) struct Edge {
    /// The key and its closing quote.
    pub(super) key: Needle,
    pub(super) target: usize,
    pub(super) number: usize,
}

pub(super) struct Output {
    pub(super) column: usize,
    pub(super) verbatim: bool,
    /// The path's steps from its first array index on.
    pub(super) rest: Vec<String>,
}

#[derive(Default)]
pub(super) struct Node {
    pub(super) edges: Vec<Edge>,
    pub(super) outputs: Vec<Output>,
}

/// A prefilter for a projected key, relative to its opening quote: `first` at offset 1, and a quote or a dot at
/// `offset`. So `"dns"` and `"dns.type"` share one filter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct KeyFilter {
    pub(super) first: u8,
    /// The byte at `offset`, with the bits of [`Self::QUOTE_DOT_BITS`] set.
    pub(super) last: u8,
    pub(super) offset: u8,
}

impl KeyFilter {
    /// The bits in which a quote differs from a dot.
    pub(super) const QUOTE_DOT_BITS: u8 = b'"' ^ b'.';
    pub(super) const EMPTY_KEY: Self = Self { first: b'"', last: b'.', offset: 1 };
}

pub(super) struct Paths {
    pub(super) nodes: Vec<Node>,
    pub(super) filters: Vec<KeyFilter>,
    pub(super) edge_count: usize,
}

impl Paths {
    pub(super) fn new(projected_fields: &[ProjectedField]) -> Self {
        let mut paths = Self { nodes: vec![Node::default(), Node::default()], filters: Vec::new(), edge_count: 0 };
        let mut prefixes = Vec::new();
        for (column, projected) in projected_fields.iter().enumerate() {
            let output = |rest| Output { column, verbatim: projected.verbatim, rest };
            let node = paths.add(&projected.name, &mut prefixes);
            paths.nodes[node].outputs.push(output(Vec::new()));
            if let Some((path, rest)) = projected.name.split_once('[') {
                let steps = rest.split(['[', ']', '.']).filter(|step| !step.is_empty());
                let node = paths.add(path, &mut prefixes);
                paths.nodes[node].outputs.push(output(steps.map(str::to_owned).collect()));
            }
        }
        paths
    }

    /// Adds a node for each prefix of a path, with an edge from every shorter prefix. Returns the last.
    fn add<'a>(&mut self, path: &'a str, prefixes: &mut Vec<(&'a str, usize)>) -> usize {
        let mut ancestors = vec![(0, ROOT)];
        for end in path.match_indices('.').map(|(dot, _)| dot).chain([path.len()]) {
            let known = prefixes.iter().find(|(prefix, _)| *prefix == &path[..end]).map(|&(_, node)| node);
            let node = known.unwrap_or(self.nodes.len());
            if known.is_none() {
                prefixes.push((&path[..end], node));
                self.nodes.push(Node::default());
                ancestors.iter().for_each(|&(start, from)| self.add_edge(from, &path[start..end], node));
            }
            ancestors.push((end + 1, node));
        }
        ancestors[ancestors.len() - 1].1
    }

    fn add_edge(&mut self, from: usize, key: &str, target: usize) {
        let key = [key.as_bytes(), b"\""].concat();
        let offset = key.iter().position(|&byte| byte == b'.').map_or(key.len(), |dot| dot + 1).min(63);
        let filter =
            KeyFilter { first: key[0], last: key[offset - 1] | KeyFilter::QUOTE_DOT_BITS, offset: offset as u8 };
        if !self.filters.contains(&filter) {
            self.filters.push(filter);
        }
        self.nodes[from].edges.push(Edge { key: Needle::new(&key), target, number: self.edge_count });
        self.edge_count += 1;
    }
}
