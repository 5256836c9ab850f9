//! What syslog and container runtimes put around a log's lines.

mod container;
mod prefix;
mod syslog;
mod unwrapper;

pub(super) use container::{Container, Piece};
use prefix::Prefix;
pub(super) use unwrapper::Unwrapper;

use super::{Fields, Parser, json::JsonParser};
use crate::bytes::Padded;

/// The field that holds a wrapper's timestamp.
pub(super) const TIME: &str = "_time";
/// The field that holds the text before a wrapped line.
const PREFIX: &str = "_prefix";

/// Outermost first. A line may lack any of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wrappers {
    pub(super) container: Option<Container>,
    prefixes: Vec<Prefix>,
}

impl Wrappers {
    pub(crate) fn is_empty(&self) -> bool {
        self.container.is_none() && self.prefixes.is_empty()
    }

    /// Whether each line is a JSON object with the log's line in a string.
    pub(crate) fn is_json(&self) -> bool {
        matches!(self.container, Some(Container::Json { .. }))
    }

    pub(super) fn names(&self) -> impl DoubleEndedIterator<Item = &'static str> {
        self.container.map(Container::name).into_iter().chain(self.prefixes.iter().map(|prefix| prefix.name()))
    }

    /// Adds the wrappers of `other`.
    pub(super) fn merge(&mut self, other: &Self) {
        self.container = self.container.max(other.container);
        self.prefixes.extend(&other.prefixes);
        self.prefixes.sort();
        self.prefixes.dedup();
    }
}

/// A line after removing `wrappers`.
pub(super) struct Layer<'a> {
    pub(super) wrappers: Wrappers,
    pub(super) line: Padded<'a>,
}

/// Finds the wrappers of single lines, whose format is not known.
pub(super) struct WrapperDetector {
    json: JsonParser,
    outer: Fields,
    inner: Vec<u8>,
}

impl WrapperDetector {
    pub(super) fn new() -> Self {
        Self { json: JsonParser::new(&[], false), outer: Fields::default(), inner: Vec::new() }
    }

    /// The line itself comes first, and the innermost text last.
    pub(super) fn unwrap_layers<'a>(&'a mut self, mut line: Padded<'a>) -> Vec<Layer<'a>> {
        let mut wrappers = Wrappers::default();
        let mut layers = vec![Layer { wrappers: wrappers.clone(), line }];
        self.outer.clear();
        if let Some(start) = Container::cri_prefix(line.bytes()) {
            wrappers.container = Some(Container::Cri);
            line = line.slice(start, line.len);
        } else if self.json.fields(0, line, &mut self.outer)
            && let Some((container, inner)) = Container::from_json(line.bytes(), &self.outer)
        {
            wrappers.container = Some(container);
            line = Padded::copied(inner.trim_ascii_end(), &mut self.inner);
        }
        layers.extend(wrappers.container.map(|_| Layer { wrappers: wrappers.clone(), line }));
        for prefix in Prefix::ALL {
            if let Some(prefix_match) = prefix.find(line.bytes()) {
                wrappers.prefixes.push(prefix);
                line = line.slice(prefix_match.len, line.len);
                layers.push(Layer { wrappers: wrappers.clone(), line });
            }
        }
        layers
    }
}
