//! The list's text format: one rule a line, in an ICANN and a private section.

use std::fmt;

use super::label::{Problem, check_name, international_to_ascii};
use crate::bytes::{HashKey, Padded};

/// The part of the list that a rule comes from.
///
/// The values are the trie's codes: the low bit is set for the rules that also apply with ICANN only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Section {
    /// No rule matched, so the default rule `*` applies.
    Unlisted = 0,
    /// Suffixes that registries operate.
    Icann = 1,
    /// Suffixes that their owners have submitted, such as `github.io`.
    Private = 2,
    /// The user's own rules.
    Extra = 3,
}

impl Section {
    /// In the order of their codes.
    pub(crate) const ALL: [Self; 4] = [Self::Unlisted, Self::Icann, Self::Private, Self::Extra];

    /// The value of the `section` field.
    pub fn name(self) -> &'static str {
        ["unlisted", "icann", "private", "extra"][self as usize]
    }
}

/// How a rule matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RuleType {
    /// `co.uk`
    Listed = 0,
    /// `*.kobe.jp`
    Wildcard = 1,
    /// `!city.kobe.jp`
    Exception = 2,
    /// `*`, which applies where no other rule does.
    Default = 3,
}

impl RuleType {
    /// The value of the `rule_type` field.
    pub fn name(self) -> &'static str {
        ["listed", "wildcard", "exception", "default"][self as usize]
    }

    /// The prefix of a rule of this type.
    pub(crate) fn marker(self) -> &'static str {
        ["", "*.", "!", "*"][self as usize]
    }
}

/// Why a text is not a usable list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ListError {
    /// A line that is neither a rule nor a comment.
    #[error("line {line}: {text:?} is not a rule: {problem}; correct the line, or comment it out with //")]
    Rule {
        /// Counted from 1.
        line: usize,
        /// The start of the line.
        text: String,
        /// What is wrong with the name.
        problem: Problem,
    },
    /// The text has no rule.
    #[error("the list has no rules")]
    Empty,
    /// A line of extra rules that has more than one word.
    #[error("line {0} has more than one word; put one rule on each line, and // before a comment")]
    Words(usize),
    /// A section begins and does not end.
    #[error("the list is truncated: a section has no END line")]
    CutShort,
    /// Neither a section marker nor a top-level domain, as in a file of host names.
    #[error("the list has no section marker and no rule for a top-level domain")]
    NoTopLevelRule,
    /// More labels than the trie can index.
    #[error("the list exceeds the limit of a million distinct suffixes")]
    TooLarge,
}

/// A rule of a list. It displays in the list's notation, in ASCII.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Rule {
    /// In ASCII, without `*.` or `!`.
    pub name: String,
    /// How it matches.
    pub rule_type: RuleType,
    /// Where it comes from.
    pub section: Section,
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.rule_type.marker(), self.name)
    }
}

pub(crate) struct ParsedList {
    pub(crate) rules: Vec<Rule>,
    pub(crate) version: String,
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'))
}

/// Parses a whole list. Rules outside any section count as ICANN's.
pub(crate) fn parse_list(text: &str) -> Result<ParsedList, ListError> {
    let mut rules = Vec::new();
    let mut open_section = None;
    let mut has_sections = false;
    for (index, line) in lines(text).enumerate() {
        match line.trim().strip_prefix("//").map(str::trim) {
            Some("===BEGIN ICANN DOMAINS===") => open_section = Some(Section::Icann),
            Some("===BEGIN PRIVATE DOMAINS===") => open_section = Some(Section::Private),
            Some("===END ICANN DOMAINS===" | "===END PRIVATE DOMAINS===") => {
                (open_section, has_sections) = (None, true)
            }
            Some(_) => {}
            None => rules.extend(parse_rule(line, index + 1, open_section.unwrap_or(Section::Icann))?),
        }
    }
    if open_section.is_some() {
        return Err(ListError::CutShort);
    }
    if rules.is_empty() {
        return Err(ListError::Empty);
    }
    if !has_sections && rules.iter().all(|rule| rule.name.contains('.')) {
        return Err(ListError::NoTopLevelRule);
    }
    let version = stated_version(text).unwrap_or_else(|| fingerprint(&rules));
    Ok(ParsedList { rules, version })
}

/// Parses a user's own rules. The list would ignore a second word, but here that is likelier to be a mistake.
pub(crate) fn parse_extra_rules(text: &str) -> Result<Vec<Rule>, ListError> {
    let mut rules = Vec::new();
    for (number, line) in (1..).zip(lines(text)) {
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with("//") && !word.starts_with('#'));
        rules.extend(parse_rule(words.next().unwrap_or_default(), number, Section::Extra)?);
        words.next().map_or(Ok(()), |_| Err(ListError::Words(number)))?;
    }
    Ok(rules)
}

/// The version that a list states, without parsing its rules.
pub(crate) fn stated_version(text: &str) -> Option<String> {
    lines(text).find_map(|line| parse_version_comment(line.trim().strip_prefix("//")?.trim()))
}

/// The version goes into records unescaped, so only plain characters make one.
fn parse_version_comment(comment: &str) -> Option<String> {
    let version = comment.strip_prefix("VERSION:")?.trim();
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte);
    (version.starts_with(char::is_alphanumeric) && version.bytes().all(is_plain)).then(|| version.to_owned())
}

/// A rule ends at the first white space. A blank line and the default rule give none.
fn parse_rule(line: &str, number: usize, section: Section) -> Result<Option<Rule>, ListError> {
    let Some(word) = line.split_whitespace().next().filter(|word| *word != "*") else { return Ok(None) };
    let (rule_type, name) = [RuleType::Wildcard, RuleType::Exception]
        .into_iter()
        .find_map(|rule_type| Some((rule_type, word.strip_prefix(rule_type.marker())?)))
        .unwrap_or((RuleType::Listed, word));
    let normal = || {
        let name =
            if name.is_ascii() { name.to_ascii_lowercase() } else { international_to_ascii(name.as_bytes())?.into() };
        check_name(name.as_bytes())?;
        // An exception's suffix is the rule less its first label.
        if rule_type == RuleType::Exception && !name.contains('.') { Err(Problem::EmptyLabel) } else { Ok(name) }
    };
    let name =
        normal().map_err(|problem| ListError::Rule { line: number, text: word.chars().take(60).collect(), problem })?;
    Ok(Some(Rule { name, rule_type, section }))
}

/// The version of a list that states none. It is independent of rule order and comments.
pub(crate) fn fingerprint(rules: &[Rule]) -> String {
    let mut lines: Vec<String> = rules.iter().map(|rule| format!("{} {rule}", rule.section.name())).collect();
    lines.sort_unstable();
    lines.dedup();
    let mut text = lines.join("\n").into_bytes();
    format!("rules-{:016x}", Padded::pad(&mut text).hash(&HashKey::from_seed(0)))
}
