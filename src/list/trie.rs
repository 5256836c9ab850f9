//! The list's formal algorithm, as a walk over the flat trie from a name's last label.

use std::convert::identity;

use super::{
    layout::{ROOT, Tables, bucket_of, link, path_hash, rules_at, section_code, slot_of},
    rules::{Rule, RuleType, Section},
};
use crate::bytes::{HashKey, Padded, array_at, word_at};

/// Which of the list's sections apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sections {
    /// Both sections, as browsers use them.
    #[default]
    All = 0b11,
    /// The private section is ignored.
    IcannOnly = 0b01,
}

/// The prevailing rule for a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Match {
    pub(crate) suffix_start: u8,
    /// Equals `suffix_start` when the name is itself a suffix.
    pub(crate) domain_start: u8,
    /// The [`RuleType`] above two bits of [`Section`].
    rule: u8,
}

impl Match {
    pub(crate) const NONE: Self = Self { suffix_start: 0, domain_start: 0, rule: 0 };

    pub(crate) fn rule_type(self) -> RuleType {
        [RuleType::Listed, RuleType::Wildcard, RuleType::Exception, RuleType::Default][usize::from(self.rule >> 2 & 3)]
    }

    pub(crate) fn section(self) -> Section {
        Section::ALL[usize::from(self.rule & 3)]
    }
}

#[derive(Clone)]
pub(crate) struct Trie {
    pub(super) tables: Tables,
    key: HashKey,
}

impl Trie {
    pub(crate) const fn new(tables: Tables) -> Self {
        Self { key: HashKey::from_seed(tables.seed), tables }
    }

    /// Matches any checked name.
    pub(crate) fn find(&self, name: Padded<'_>, sections: Sections) -> Match {
        self.walk(name, sections, |end| memchr::memrchr(b'.', &name.window[..end]).map_or(0, |dot| dot + 1))
    }

    /// Matches a checked name of under 64 bytes, given a bit for each of its dots.
    #[inline(always)]
    pub(crate) fn find_short(&self, name: Padded<'_>, dots: u64, sections: Sections) -> Match {
        self.walk(
            name,
            sections,
            #[inline(always)]
            |end| 64 - (dots & ((1 << (end & 63)) - 1)).leading_zeros() as usize,
        )
    }

    /// Every rule that matches a checked name, shortest first. The default rule is not among them.
    pub(crate) fn matching_rules(&self, name: Padded<'_>, sections: Sections) -> Vec<Rule> {
        let mut matches = Vec::new();
        let mut end = name.len;
        let mut parent = ROOT;
        let mut hash = None;
        for len in name.bytes().rsplit(|&byte| byte == b'.').map(<[u8]>::len) {
            let start = end - len;
            let label = name.slice(end - len, end);
            let Some((slot, rules)) = self.edge(parent, label, *hash.insert(path_hash(hash, label, &self.key))) else {
                break;
            };
            let applies = |rule: &Rule| {
                rule.section as u8 & sections as u8 != 0 && (start > 0 || rule.rule_type != RuleType::Wildcard)
            };
            matches.extend(rules_at(rules, &String::from_utf8_lossy(&name.bytes()[start..])).filter(applies));
            end = start.saturating_sub(1);
            parent = slot;
        }
        matches
    }

    /// The slot and the rules of the node that a label leads to.
    #[inline(always)]
    fn edge(&self, parent: u32, label: Padded<'_>, hash: u64) -> Option<(u32, u32)> {
        let Tables { edges, tags, pilots, tails, .. } = &self.tables;
        let slot = slot_of(hash, pilots[bucket_of(hash, pilots.len())], tags.len());
        if tags[slot] != hash as u8 {
            return None;
        }
        let edge = &edges[slot];
        if word_at(edge, 0) != label.head() || u32::from_le_bytes(*array_at(edge, 8)) != link(parent, label.len) {
            return None;
        }
        let rules = u32::from_le_bytes(*array_at(edge, 12));
        (label.len <= 8 || tails[(rules >> 8) as usize..].starts_with(&label.bytes()[8..]))
            .then_some((slot as u32, rules))
    }

    /// `label_start` gives the start of the label that ends at a position.
    #[inline(always)]
    fn walk(&self, name: Padded<'_>, sections: Sections, label_start: impl Fn(usize) -> usize) -> Match {
        let applies = |code: u32| code & sections as u32 != 0;
        let rule_of = |rule_type: RuleType, code: u32| (rule_type as u32) << 2 | code;

        let mut end = name.len;
        let mut start = label_start(name.len);
        let mut suffix_start = start;
        let mut rule = rule_of(RuleType::Default, 0);
        let mut parent = ROOT;
        let mut hash = 0;
        // Follows one label's edge, and returns whether the walk continues.
        let mut step = identity(
            #[inline(always)]
            |is_first: bool| {
                let label = name.slice(start, end);
                hash = path_hash((!is_first).then_some(hash), label, &self.key);
                let Some((slot, rules)) = self.edge(parent, label, hash) else { return false };
                let exception = section_code(rules, RuleType::Exception);
                if applies(exception) {
                    suffix_start = end + 1;
                    rule = rule_of(RuleType::Exception, exception);
                    return false;
                }
                let listed = section_code(rules, RuleType::Listed);
                if applies(listed) {
                    suffix_start = start;
                    rule = rule_of(RuleType::Listed, listed);
                }
                if start == 0 {
                    return false;
                }
                end = start - 1;
                start = label_start(start - 1);
                parent = slot;
                let wildcard = section_code(rules, RuleType::Wildcard);
                if applies(wildcard) {
                    suffix_start = start;
                    rule = rule_of(RuleType::Wildcard, wildcard);
                }
                true
            },
        );
        if step(true) {
            while step(false) {}
        }
        let domain_start = label_start(suffix_start.saturating_sub(1));
        Match { suffix_start: suffix_start as u8, domain_start: domain_start as u8, rule: rule as u8 }
    }
}
