//! `sitefold list diff`

use std::{collections::HashSet, path::PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::{
    columns::format_columns,
    inputs::InputArgs,
    list_source::ListSource,
    print,
    progress::Bar,
    report::{describe, format_count, report_failures},
    write_stderr,
};
use crate::{
    encode::cells::{format_thousands, push_row},
    error::Error,
    host::Resolver,
    job::{Job, Move, Summary},
    list::{Rule, Sections},
    store::ListText,
};

/// The list name that means the other list without its private section.
const ICANN: &str = "icann";
const TABLE_ROWS: usize = 20;

/// Show the rules that differ between two lists, and the sites of some logs that would split or join
#[derive(Args)]
#[command(
    mut_arg("files", |logs| logs.help("Logs or directories of logs. - is standard input")),
    mut_arg("list", |list| list.hide(true).conflicts_with("old")),
    after_help = "\
Examples:
  sitefold list diff bundled current
  sitefold list diff current public_suffix_list.dat access.log*
  sitefold list diff current icann access.log"
)]
pub(super) struct Diff {
    /// A file, `bundled`, `current`, or `icann` for the other list without its private section
    old: PathBuf,

    /// The same
    new: PathBuf,

    /// csv and tsv have the moves if there are logs, and else the rules
    #[arg(long, value_name = "FORMAT", default_value = "table", value_parser = ["table", "json", "csv", "tsv"])]
    to: String,

    /// Show only the first N rules and moves [default: 20 in a table with logs, else all]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    #[command(flatten)]
    inputs: InputArgs,

    #[command(flatten)]
    list: ListSource,
}

struct Differences {
    /// A description of each side.
    sides: [String; 2],
    /// Each rule with its change, `added` or `removed`.
    rules: Vec<(&'static str, Rule)>,
    logs: Option<(Vec<Move>, Summary)>,
}

impl Diff {
    pub(super) fn run(self) -> Result<u8, Error> {
        let side = |own: &PathBuf, other| {
            let (name, sections) =
                if own == ICANN { (other, Sections::IcannOnly) } else { (own, self.list.sections()) };
            Ok::<_, Error>((self.list.extend(ListText::named(name)?.compile()?)?, sections))
        };
        let sides = [side(&self.old, &self.new)?, side(&self.new, &self.old)?];
        let [old, new] = sides.each_ref().map(|(list, sections)| list.rules(*sections));
        let only_in = |change, own: &[Rule], other: &[Rule]| -> Vec<_> {
            own.iter().filter(|rule| other.binary_search(rule).is_err()).map(|rule| (change, rule.clone())).collect()
        };
        let mut rules = [only_in("removed", &old, &new), only_in("added", &new, &old)].concat();
        rules.sort_by(|left, right| left.1.name.cmp(&right.1.name));

        let mut job = Job { sections: sides[0].1, ..Job::new(&sides[0].0) };
        let inputs = self.inputs.has_files().then(|| self.inputs.apply(&mut job));
        let compare = |inputs| job.compare(inputs, Resolver::new(&sides[1].0).sections(sides[1].1));
        let logs = inputs.map(|inputs| Bar(Some(&job.progress)).show_during(|| compare(inputs))).transpose()?;
        let sides = sides.each_ref().map(|(list, sections)| {
            format!("{}{}", list.version(), if *sections == Sections::All { "" } else { ", ICANN section only" })
        });

        let top = self.top.unwrap_or(if logs.is_some() && self.to == "table" { TABLE_ROWS } else { usize::MAX });
        let differences = Differences { sides, rules, logs };
        print(&match self.to.as_str() {
            "table" => differences.table(top).into(),
            "json" => format!("{:#}\n", differences.json(top)).into(),
            name => differences.delimited(if name == "csv" { b',' } else { b'\t' }, top),
        })?;
        let summary = differences.logs.map(|(_, summary)| summary).inspect(|summary| write_stderr(&describe(summary)));
        Ok(summary.as_ref().map_or(0, report_failures))
    }
}

impl Differences {
    fn rule_rows(&self, top: usize) -> impl Iterator<Item = [String; 3]> {
        let rows = self
            .rules
            .iter()
            .take(top)
            .map(|(change, rule)| [change.to_string(), rule.to_string(), rule.section.name().into()]);
        [["change", "rule", "section"].map(String::from)].into_iter().chain(rows)
    }

    fn table(&self, top: usize) -> String {
        let format_omitted = |rows: usize| {
            if rows > top { format!("and {} more\n", format_thousands((rows - top) as u64)) } else { String::new() }
        };
        let added = self.rules.iter().filter(|(change, _)| *change == "added").count() as u64;
        let mut text = format!("old  {}\nnew  {}\n\n", self.sides[0], self.sides[1]);
        if !self.rules.is_empty() && top > 0 {
            text += &(format_columns("", self.rule_rows(top)) + &format_omitted(self.rules.len()));
        }
        text += &format!(
            "{} added, {} removed\n",
            format_count(added, "rule"),
            format_thousands(self.rules.len() as u64 - added)
        );
        let Some((moves, summary)) = &self.logs else { return text };
        text.push('\n');
        if !moves.is_empty() && top > 0 {
            text += &(format_columns("", move_rows(moves, top)) + &format_omitted(moves.len()));
        }
        let sites = |change| {
            moves.iter().filter(|it| it.change == change).map(|it| &it.from).collect::<HashSet<_>>().len() as u64
        };
        let moved = format_thousands(moved_records(moves));
        let records = format_count(summary.records, "record");
        text + &format!(
            "{moved} of {records} would move: {} would split, and {} would join another\n",
            format_count(sites("split"), "site"),
            format_thousands(sites("join"))
        )
    }

    fn json(&self, top: usize) -> Value {
        let rules = self
            .rule_rows(top)
            .skip(1)
            .map(|[change, rule, section]| json!({"change": change, "rule": rule, "section": section}));
        let mut json = json!({"old": self.sides[0], "new": self.sides[1], "rules": Vec::from_iter(rules)});
        if let Some((moves, summary)) = &self.logs {
            json["records"] = summary.records.into();
            json["moved_records"] = moved_records(moves).into();
            json["moves"] = json!(moves[..moves.len().min(top)]);
        }
        json
    }

    fn delimited(&self, separator: u8, top: usize) -> Vec<u8> {
        let mut out = Vec::new();
        match &self.logs {
            Some((moves, _)) => move_rows(moves, top).for_each(|row| push_row(&mut out, row, separator)),
            None => self.rule_rows(top).for_each(|row| push_row(&mut out, row, separator)),
        }
        out
    }
}

fn move_rows(moves: &[Move], top: usize) -> impl Iterator<Item = [String; 5]> {
    let row =
        |it: &Move| [it.change.into(), it.from.clone(), it.to.clone(), it.hosts.to_string(), it.records.to_string()];
    [["change", "from", "to", "hosts", "records"].map(String::from)].into_iter().chain(moves.iter().take(top).map(row))
}

fn moved_records(moves: &[Move]) -> u64 {
    moves.iter().map(|moved| moved.records).sum()
}
