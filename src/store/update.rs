//! Fetches the list. Nothing else in sitefold uses the network.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use ureq::{
    Agent, Proxy,
    http::{StatusCode, header},
    tls::{RootCerts, TlsConfig},
};

use super::{
    DownloadMetadata, ListText, METADATA_PREFIX, age_in_days, read_capped, read_stored, read_text, sha256, stored_path,
};
use crate::{
    list::{Section, Sections, SuffixList, stated_version},
    sink::replace_file,
};

/// The list's maintainers ask for no more than one download a day.
const MIN_UPDATE_INTERVAL: Duration = Duration::from_hours(24);
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
const TOTAL_TIMEOUT: Duration = Duration::from_secs(120);
/// In the order of precedence of [`Proxy::try_from_env`].
const PROXY_VARIABLES: [&str; 6] = ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

#[derive(Debug, thiserror::Error)]
pub(crate) enum UpdateError {
    #[error("no user data directory exists; set SITEFOLD_DATA to a writable directory")]
    NoDataDirectory,
    #[error(
        "{0} is not a valid proxy URL; expected [SCHEME://]HOST[:PORT] with http, https, socks4, socks4a, socks5 or socks5h"
    )]
    InvalidProxy(&'static str),
    #[error("the download failed for {url}: {cause}; check the network and proxy settings, or pass a mirror as --url")]
    Download { url: String, cause: String },
    #[error("the download is not a whole suffix list: {0}; retry, or check --url")]
    NotAList(String),
    #[error(
        "the download has version {downloaded_version}, which is older than {installed_version}. To go back, delete the copy that `sitefold list info` names"
    )]
    Older { downloaded_version: String, installed_version: String },
    #[error("cannot write {}: {source}; check the permissions and free space of its directory", path.display())]
    Store { path: PathBuf, source: io::Error },
}

pub(crate) enum Updated {
    CheckedRecently,
    Unchanged,
    To(String),
}

/// Updates the copy in the user's data directory. Its modification time is that of the last server response.
pub(crate) fn update_stored(url: &str, is_forced: bool) -> Result<Updated, UpdateError> {
    let path = stored_path().ok_or(UpdateError::NoDataDirectory)?;
    let to_store_error = |source| UpdateError::Store { path: path.clone(), source };
    let stored = read_stored(&path).ok().flatten();
    let age = fs::metadata(&path).and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
    if !is_forced && stored.is_some() && age.is_some_and(|age| age < MIN_UPDATE_INTERVAL) {
        return Ok(Updated::CheckedRecently);
    }
    let installed_version =
        stored.as_ref().and_then(|(_, text)| stated_version(text)).max(Some(SuffixList::bundled().version().into()));
    let stored = stored.map(|(download_metadata, _)| download_metadata);
    let previous = stored.clone().filter(|download_metadata| download_metadata.url == strip_credentials(url));
    let Some((download_metadata, text)) = download(url, previous.as_ref())? else {
        let file = File::options().write(true).open(&path).map_err(to_store_error)?;
        file.set_modified(SystemTime::now()).map_err(to_store_error)?;
        return Ok(Updated::Unchanged);
    };
    let updated = match (validate_download(&text, installed_version.clone())?, installed_version) {
        (Updated::Unchanged, Some(version))
            if stored.is_some_and(|stored| stored.sha256 != download_metadata.sha256) =>
        {
            Updated::To(version)
        }
        (updated, _) => updated,
    };
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(to_store_error)?;
    let metadata_json = serde_json::to_string(&download_metadata).expect("the metadata has only strings");
    replace_file(&path, format!("{METADATA_PREFIX}{metadata_json}\n{text}").as_bytes()).map_err(to_store_error)?;
    // Caches the compiled form for later runs that lack write access.
    let _ = ListText::current().and_then(|list| list.compile());
    Ok(updated)
}

/// Updates a plain copy, such as the one that is bundled.
pub(crate) fn update_file(url: &str, path: &Path) -> Result<Updated, UpdateError> {
    let (_, text) = download(url, None)?.expect("only a conditional request has no body");
    let updated = validate_download(&text, read_text(path).ok().and_then(|text| stated_version(&text)))?;
    replace_file(path, text.as_bytes()).map_err(|source| UpdateError::Store { path: path.to_owned(), source })?;
    Ok(updated)
}

/// ureq skips a proxy variable that it cannot parse, and would then connect directly.
fn read_proxy() -> Result<Option<Proxy>, UpdateError> {
    for name in PROXY_VARIABLES {
        if let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) {
            // The value may hold a password, so the error omits it.
            value.to_str().and_then(|url| Proxy::new(url).ok()).ok_or(UpdateError::InvalidProxy(name))?;
            break;
        }
    }
    Ok(Proxy::try_from_env())
}

/// Returns `None` if the list is unchanged since the `previous` download.
fn download(url: &str, previous: Option<&DownloadMetadata>) -> Result<Option<(DownloadMetadata, String)>, UpdateError> {
    let to_download_error = |cause: &dyn std::fmt::Display| {
        let public_url = strip_credentials(url);
        UpdateError::Download { cause: cause.to_string().replace(url, &public_url), url: public_url }
    };

    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let config = Agent::config_builder()
        .proxy(read_proxy()?)
        .tls_config(tls.build())
        .https_only(!url.starts_with("http://"))
        .timeout_connect(Some(IDLE_TIMEOUT))
        .timeout_per_read(Some(IDLE_TIMEOUT))
        .timeout_global(Some(TOTAL_TIMEOUT))
        .user_agent(concat!("sitefold/", env!("CARGO_PKG_VERSION")));
    let mut request = Agent::from(config.build()).get(url);
    let conditions = previous
        .iter()
        .flat_map(|it| [(header::IF_NONE_MATCH, &it.etag), (header::IF_MODIFIED_SINCE, &it.last_modified)]);
    for (name, value) in conditions.filter_map(|(name, value)| Some((name, value.as_ref()?))) {
        request = request.header(name, value);
    }
    let mut response = request.call().map_err(|error| to_download_error(&error))?;
    match response.status() {
        StatusCode::OK => {}
        StatusCode::NOT_MODIFIED if previous.is_some() => return Ok(None),
        status => return Err(to_download_error(&format!("the server answered {status}"))),
    }
    let text = read_capped(response.body_mut().as_reader()).map_err(|error| to_download_error(&error))?;
    let [etag, last_modified] =
        [header::ETAG, header::LAST_MODIFIED].map(|name| Some(response.headers().get(name)?.to_str().ok()?.to_owned()));
    Ok(Some((DownloadMetadata { url: strip_credentials(url), etag, last_modified, sha256: sha256(&text) }, text)))
}

/// Accepts a complete list that is no older than `installed_version`.
fn validate_download(text: &str, installed_version: Option<String>) -> Result<Updated, UpdateError> {
    let list = SuffixList::parse(text).map_err(|error| UpdateError::NotAList(error.to_string()))?;
    let counts = list.rule_counts();
    if !counts.keys().copied().eq([Section::Icann, Section::Private]) {
        return Err(UpdateError::NotAList("it lacks the ICANN or the private section".to_owned()));
    }
    let rules: usize = counts.values().flatten().sum();
    if 2 * rules < SuffixList::bundled().rules(Sections::All).len() {
        return Err(UpdateError::NotAList(format!("it has only {rules} rules")));
    }
    let downloaded_version = list.version().to_owned();
    age_in_days(&downloaded_version).ok_or(UpdateError::NotAList("it has no VERSION line with a date".to_owned()))?;
    match installed_version {
        Some(installed_version) if downloaded_version < installed_version => {
            Err(UpdateError::Older { downloaded_version, installed_version })
        }
        Some(installed_version) if downloaded_version == installed_version => Ok(Updated::Unchanged),
        _ => Ok(Updated::To(downloaded_version)),
    }
}

/// A mirror's password or signed query is neither stored nor shown.
fn strip_credentials(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("//").map_or(0, |at| at + 2));
    let rest = rest.split(['?', '#']).next().unwrap_or(rest);
    let user_len = rest.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
    [scheme, &rest[user_len..]].concat()
}
