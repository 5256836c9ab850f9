//! Lists on disk: a user's own files, and the copy that `sitefold list update` keeps.

mod compiled;
#[cfg(feature = "cli")]
pub(crate) mod update;

use std::{
    borrow::Cow,
    io::{self, Read},
    path::{Path, PathBuf},
};

use jiff::{Timestamp, civil::Date, tz::Offset};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    error::Error,
    list::{SuffixList, stated_version},
    source::{DecodedInput, Input},
};

/// Fifty times the published list.
const MAX_LIST_BYTES: u64 = 16 << 20;
const BUNDLED_TEXT: &str = include_str!("../../data/public_suffix_list.dat");
/// The prefix of the metadata line above the stored list. One file holds both, so that one rename replaces both.
const METADATA_PREFIX: &str = "// sitefold: ";

/// Where the stored copy came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct DownloadMetadata {
    url: String,
    etag: Option<String>,
    last_modified: Option<String>,
    sha256: String,
}

/// The text of a list, and where it is from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListText {
    /// In the format of `public_suffix_list.dat`.
    pub text: Cow<'static, str>,
    /// `None` for the bundled list.
    pub path: Option<PathBuf>,
    /// Where it was downloaded from, if that is known.
    pub url: Option<String>,
}

impl ListText {
    /// The list that is compiled into this build.
    pub fn bundled() -> Self {
        Self { text: BUNDLED_TEXT.into(), path: None, url: Some(SuffixList::SOURCE.to_owned()) }
    }

    /// The newer of the bundled list and the one that `sitefold list update` stored. It fails if that is damaged.
    pub fn current() -> Result<Self, Error> {
        let Some(path) = stored_path() else { return Ok(Self::bundled()) };
        let stored = read_stored(&path).map_err(|source| Error::Input {
            name: format!("the updated list {}", path.display()),
            source: io::Error::other(format!("{source}; run `sitefold list update`, or use --list bundled")),
        })?;
        let newer = stored.filter(|(_, text)| stated_version(text).as_deref() > Some(SuffixList::bundled().version()));
        Ok(newer.map_or_else(Self::bundled, |(download_metadata, text)| Self {
            text: text.into(),
            path: Some(path),
            url: Some(download_metadata.url),
        }))
    }

    /// Accepts `bundled`, `current`, or the path of a file.
    pub fn named(name: &Path) -> Result<Self, Error> {
        match name.to_str() {
            Some("bundled") => Ok(Self::bundled()),
            Some("current") => Self::current(),
            _ => read_text(name).map_err(|cause| build_list_error(name, cause)).map(|text| Self {
                text: text.into(),
                path: Some(name.into()),
                url: None,
            }),
        }
    }

    /// Prepares the list for lookups, which for the bundled one is already done.
    pub fn compile(&self) -> Result<Cow<'static, SuffixList>, Error> {
        let Some(path) = &self.path else { return Ok(Cow::Borrowed(SuffixList::bundled())) };
        let compile = || SuffixList::parse(&self.text).map_err(|cause| build_list_error(path, cause));
        let is_stored = self.url.is_some();
        if is_stored { compiled::load_or_compile(path, &self.text, compile) } else { compile() }.map(Cow::Owned)
    }
}

fn build_list_error(path: &Path, cause: impl std::fmt::Display) -> Error {
    let path = path.display();
    let source = SuffixList::SOURCE;
    Error::Usage(format!("cannot use {path} as a suffix list: {cause}. Give a copy of {source}, or `bundled`"))
}

/// Reads a list or a file of extra rules.
pub fn read_text(path: &Path) -> io::Result<String> {
    read_capped(DecodedInput::open_reader(Input::path(path))?)
}

fn read_capped(reader: impl Read) -> io::Result<String> {
    let mut text = String::with_capacity(2 * BUNDLED_TEXT.len());
    let len = reader.take(MAX_LIST_BYTES + 1).read_to_string(&mut text)?;
    if len as u64 > MAX_LIST_BYTES { Err(io::Error::other("it is larger than 16 MiB")) } else { Ok(text) }
}

fn stored_path() -> Option<PathBuf> {
    let chosen = std::env::var_os("SITEFOLD_DATA").filter(|directory| !directory.is_empty()).map(PathBuf::from);
    Some(chosen.or_else(|| Some(dirs::data_local_dir()?.join("sitefold")))?.join("public_suffix_list.dat"))
}

/// Returns `None` if `path` does not exist, or its directory is inaccessible.
fn read_stored(path: &Path) -> io::Result<Option<(DownloadMetadata, String)>> {
    if !path.exists() {
        return Ok(None);
    }
    let mut text = read_capped(std::fs::File::open(path)?)?;
    let first_line: String = text.drain(..text.find('\n').map_or(0, |end| end + 1)).collect();
    let download_metadata =
        first_line.strip_prefix(METADATA_PREFIX).and_then(|json| serde_json::from_str::<DownloadMetadata>(json).ok());
    let download_metadata = download_metadata
        .filter(|download_metadata| download_metadata.sha256 == sha256(&text))
        .ok_or(io::Error::other("it is damaged"))?;
    Ok(Some((download_metadata, text)))
}

pub(crate) fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// For a version that starts with its date, as the published list's does.
pub(crate) fn age_in_days(version: &str) -> Option<i64> {
    let published = Offset::UTC.to_timestamp(version.get(..10)?.parse::<Date>().ok()?.into()).ok()?;
    Some((Timestamp::now().as_second() - published.as_second()).max(0) / 86_400)
}
