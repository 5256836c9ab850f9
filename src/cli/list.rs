//! `sitefold list`

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::{Map, Value, json};

use super::{
    FAILED, columns::format_columns, diff::Diff, list_source::ListSource, print, report::format_count, write_stderr,
};
use crate::{
    encode::cells::format_thousands,
    error::Error,
    list::SuffixList,
    store::{
        age_in_days, sha256,
        update::{Updated, update_file, update_stored},
    },
    text::escape_control_chars,
};

#[derive(Subcommand)]
pub(super) enum List {
    /// Show the version, source and size of the list in use
    Info {
        /// Write JSON instead
        #[arg(long, value_name = "FORMAT", value_parser = ["json"])]
        to: Option<String>,
        #[command(flatten)]
        list: ListSource,
    },
    /// Download the latest list into your data directory, at most once a day
    #[command(
        after_help = "The variable SITEFOLD_DATA names another directory. ALL_PROXY, HTTPS_PROXY, HTTP_PROXY and NO_PROXY apply."
    )]
    Update {
        /// Download from this mirror
        #[arg(long, default_value = SuffixList::SOURCE)]
        url: String,
        /// Ask the server even if it was asked within a day
        #[arg(long)]
        force: bool,
        /// Update this file instead
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    Diff(Box<Diff>),
}

impl List {
    pub(super) fn run(self) -> Result<u8, Error> {
        let updated = match self {
            Self::Info { to, list } => return print(info(&list, to.is_some())?.as_bytes()).map(|()| 0),
            Self::Diff(command) => return command.run(),
            Self::Update { url, output: Some(path), .. } => update_file(&url, &path),
            Self::Update { url, force, .. } => update_stored(&url, force),
        };
        let text = match updated {
            Ok(Updated::CheckedRecently) => "the list was checked within a day; --force checks again\n".to_owned(),
            Ok(Updated::Unchanged) => "the list is up to date\n".to_owned(),
            Ok(Updated::To(version)) => format!("updated the list to {version}\n"),
            Err(error) => {
                write_stderr(&format!(
                    "sitefold: the list is unchanged: {}\n",
                    escape_control_chars(&error.to_string())
                ));
                return Ok(FAILED);
            }
        };
        print(text.as_bytes()).map(|()| 0)
    }
}

fn info(source: &ListSource, in_json: bool) -> Result<String, Error> {
    let text = source.text()?;
    let list = source.extend(text.compile()?)?;
    let version = list.version();
    let hash = sha256(&text.text);
    let counts = list.rule_counts();
    let location = text.path.as_ref().map_or("bundled".to_owned(), |path| path.display().to_string());
    let licence = (text.url.is_some() || text.text.contains("mozilla.org/MPL/2.0")).then_some(SuffixList::LICENCE);
    if in_json {
        let by_type = |[listed, wildcard, exception]: [usize; 3]| json!({"listed": listed, "wildcard": wildcard, "exception": exception});
        let rules: Map<String, Value> =
            counts.into_iter().map(|(section, counts)| (section.name().into(), by_type(counts))).collect();
        let info = json!({
            "version": version, "age_days": age_in_days(version), "source": location, "url": text.url, "sha256": hash,
            "rules": rules, "licence": licence,
        });
        return Ok(format!("{info:#}\n"));
    }
    let mut rows = vec![
        ["version".to_owned(), version.to_owned()],
        ["age".to_owned(), age_in_days(version).map_or("unknown".to_owned(), |days| format_count(days as u64, "day"))],
        ["source".to_owned(), location + &text.url.map_or(String::new(), |url| format!(", from {url}"))],
        ["SHA-256".to_owned(), hash],
        ["rules".to_owned(), format_thousands(counts.values().flatten().sum::<usize>() as u64)],
    ];
    for (section, counts) in counts {
        let [all, listed, wildcard, exception] =
            [counts.iter().sum(), counts[0], counts[1], counts[2]].map(|count| format_thousands(count as u64));
        rows.push([
            format!("  {}", section.name()),
            format!("{all}: {listed} listed, {wildcard} wildcard, {exception} exception"),
        ]);
    }
    rows.push(["licence".to_owned(), licence.unwrap_or("not stated").to_owned()]);
    Ok(format_columns("", rows))
}
