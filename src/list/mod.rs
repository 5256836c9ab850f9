//! The Public Suffix List: from its text to a trie.

pub(crate) mod label;
mod layout;
mod rules;
mod trie;

use std::{borrow::Cow, collections::BTreeMap, fmt};

pub use label::Problem;
use layout::Tables;
#[cfg(feature = "pipeline")]
pub(crate) use rules::stated_version;
pub use rules::{ListError, Rule, RuleType, Section};
pub use trie::Sections;
pub(crate) use trie::{Match, Trie};

/// A Public Suffix List, compiled for lookups. Threads share one.
#[derive(Clone)]
pub struct SuffixList {
    pub(crate) trie: Trie,
    version: Cow<'static, str>,
    extra_rules: Option<String>,
}

macro_rules! built {
    ($include:ident, $name:literal) => {
        $include!(concat!(env!("OUT_DIR"), "/", $name))
    };
}

/// Keeps every edge within one cache line.
#[repr(align(64))]
struct Aligned<T: ?Sized>(T);

static BUNDLED_EDGES: &Aligned<[u8]> = &Aligned(*built!(include_bytes, "edges"));

static BUNDLED: SuffixList = SuffixList {
    trie: Trie::new(Tables {
        edges: Cow::Borrowed(BUNDLED_EDGES.0.as_chunks().0),
        tags: Cow::Borrowed(built!(include_bytes, "tags")),
        pilots: Cow::Borrowed(built!(include_bytes, "pilots").as_chunks().0),
        tails: Cow::Borrowed(built!(include_bytes, "tails")),
        seed: u64::from_le_bytes(*built!(include_bytes, "seed")),
    }),
    version: Cow::Borrowed(built!(include_str, "version")),
    extra_rules: None,
};

impl SuffixList {
    /// Where the list is published.
    pub const SOURCE: &str = "https://publicsuffix.org/list/public_suffix_list.dat";
    /// The published list's licence.
    pub const LICENCE: &str = "Mozilla Public License 2.0";

    /// The list that was compiled into this build. It costs nothing to load.
    pub fn bundled() -> &'static Self {
        &BUNDLED
    }

    /// Compiles a list in the format of `public_suffix_list.dat`.
    pub fn parse(text: &str) -> Result<Self, ListError> {
        let list = rules::parse_list(text)?;
        Ok(Self { trie: Trie::new(Tables::build(&list.rules)?), version: list.version.into(), extra_rules: None })
    }

    /// The same list with a user's own rules, one a line. They apply whichever sections do.
    ///
    /// ```
    /// # use sitefold::{Resolver, SuffixList};
    /// let list = SuffixList::bundled().with_extra_rules("customers.example.com")?;
    /// assert_eq!(Resolver::new(&list).resolve("www.ann.customers.example.com").site(), Some("ann.customers.example.com"));
    /// # Ok::<(), sitefold::ListError>(())
    /// ```
    pub fn with_extra_rules(&self, text: &str) -> Result<Self, ListError> {
        let rules = [self.trie.tables.rules(), rules::parse_extra_rules(text)?].concat();
        let extra: Vec<Rule> = rules.iter().filter(|rule| rule.section == Section::Extra).cloned().collect();
        let extra_rules = (!extra.is_empty()).then(|| rules::fingerprint(&extra));
        Ok(Self { trie: Trie::new(Tables::build(&rules)?), version: self.version.clone(), extra_rules })
    }

    /// A hash of the extra rules, if there are any.
    pub fn extra_rules(&self) -> Option<&str> {
        self.extra_rules.as_deref()
    }

    /// The rules that apply with these sections, sorted by name.
    pub fn rules(&self, sections: Sections) -> Vec<Rule> {
        let mut rules = self.trie.tables.rules();
        rules.retain(|rule| rule.section as u8 & sections as u8 != 0);
        rules.sort_unstable();
        rules
    }

    /// The number of rules in each section, and of each type among them: listed, wildcard and exception.
    pub fn rule_counts(&self) -> BTreeMap<Section, [usize; 3]> {
        let mut counts = BTreeMap::<Section, [usize; 3]>::new();
        self.trie
            .tables
            .rules()
            .iter()
            .for_each(|rule| counts.entry(rule.section).or_default()[rule.rule_type as usize] += 1);
        counts
    }

    /// The list's `VERSION` line, or else a hash of its rules.
    pub fn version(&self) -> &str {
        &self.version
    }
}

#[cfg(feature = "pipeline")]
impl SuffixList {
    /// The compiled arrays, which only a build with the same bundled arrays can use.
    pub(crate) fn arrays(&self) -> Arrays<'_> {
        let Tables { edges, tags, pilots, tails, seed } = &self.trie.tables;
        ([edges.as_flattened(), tags, pilots.as_flattened(), tails], *seed, &self.version)
    }

    pub(crate) fn from_arrays(([edges, tags, pilots, tails], seed, version): Arrays<'_>) -> Self {
        let edges = edges.as_chunks().0.to_vec().into();
        let pilots = pilots.as_chunks().0.to_vec().into();
        let tables = Tables { edges, tags: tags.to_vec().into(), pilots, tails: tails.to_vec().into(), seed };
        Self { trie: Trie::new(tables), version: version.to_owned().into(), extra_rules: None }
    }
}

/// With the seed and the version.
#[cfg(feature = "pipeline")]
pub(crate) type Arrays<'a> = ([&'a [u8]; 4], u64, &'a str);

impl fmt::Debug for SuffixList {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("SuffixList").field("version", &self.version).finish_non_exhaustive()
    }
}
