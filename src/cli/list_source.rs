//! The options that choose the suffix list.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use clap::Args;

use crate::{
    error::Error,
    host::Resolver,
    list::{Sections, SuffixList},
    store::{ListText, read_text},
};

#[derive(Args)]
#[command(next_help_heading = "Suffix list")]
pub(super) struct ListSource {
    /// Ignore the list's private section, so that shop.github.io belongs to github.io
    #[arg(long)]
    icann_only: bool,

    /// Use this file, or `bundled` [default: current, the newer of the bundled and the updated list]
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,

    /// Add the suffixes in this file, one rule a line
    #[arg(long, value_name = "FILE")]
    extra_rules: Vec<PathBuf>,
}

impl ListSource {
    pub(super) fn sections(&self) -> Sections {
        if self.icann_only { Sections::IcannOnly } else { Sections::All }
    }

    pub(super) fn text(&self) -> Result<ListText, Error> {
        ListText::named(self.list.as_deref().unwrap_or(Path::new("current")))
    }

    pub(super) fn load(&self) -> Result<Cow<'static, SuffixList>, Error> {
        self.extend(self.text()?.compile()?)
    }

    /// Adds the extra rules.
    pub(super) fn extend(&self, list: Cow<'static, SuffixList>) -> Result<Cow<'static, SuffixList>, Error> {
        self.extra_rules.iter().try_fold(list, |list, path| {
            let extended =
                || Ok::<_, Box<dyn std::error::Error>>(Cow::Owned(list.with_extra_rules(&read_text(path)?)?));
            extended().map_err(|cause| Error::Usage(format!("cannot use {} as extra rules: {cause}", path.display())))
        })
    }

    pub(super) fn with_resolver<T>(&self, callback: impl FnOnce(Resolver<'_>) -> Result<T, Error>) -> Result<T, Error> {
        callback(Resolver::new(&*self.load()?).sections(self.sections()))
    }

    /// The files that are read, and so must not be written.
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.list.iter().chain(&self.extra_rules)
    }
}
