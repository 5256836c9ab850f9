//! Predicates on a record's fields, which identify named formats and separate requests from other lines.

#[derive(Clone, Debug)]
enum Test {
    Present,
    Absent,
    Starts(String),
    Contains(String),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Condition {
    pub(super) names: Vec<String>,
    /// A disjunction of conjunctions. Each test has the index of its field in `names`.
    alternatives: Vec<Vec<(usize, Test)>>,
}

impl Condition {
    /// Parses `name`, `!name`, `name=prefix` and `name~substring`, with a space for AND and `|` for OR.
    pub(super) fn new(text: &str) -> Self {
        let mut names = Vec::<String>::new();
        let mut test = |text: &str| {
            let (name, test) = match (text.strip_prefix('!'), text.split_once('='), text.split_once('~')) {
                (Some(name), ..) => (name, Test::Absent),
                (_, Some((name, start)), _) => (name, Test::Starts(start.to_owned())),
                (.., Some((name, part))) => (name, Test::Contains(part.to_owned())),
                _ => (text, Test::Present),
            };
            let position = names.iter().position(|known| *known == name).unwrap_or(names.len());
            names.extend((position == names.len()).then(|| name.to_owned()));
            (position, test)
        };
        let alternatives =
            text.split_terminator('|').map(|all| all.split_whitespace().map(&mut test).collect()).collect();
        Self { names, alternatives }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// `value` maps an index in [`Self::names`] to that field's value.
    #[inline(always)]
    pub(super) fn matches<'a>(&self, value: impl Fn(usize) -> Option<&'a [u8]>) -> bool {
        let passes = |(position, test): &(usize, Test)| match (test, value(*position)) {
            (Test::Absent, actual) => actual.is_none(),
            (_, None) => false,
            (Test::Present, _) => true,
            (Test::Starts(start), Some(actual)) => actual.starts_with(start.as_bytes()),
            (Test::Contains(part), Some(actual)) => memchr::memmem::find(actual, part.as_bytes()).is_some(),
        };
        self.alternatives.iter().any(|tests| tests.iter().all(passes))
    }
}
