//! The names that rotation gives a log.

use std::path::{Path, PathBuf};

const COMPRESSION_EXTENSIONS: [&str; 5] = [".gz", ".zst", ".zstd", ".bz2", ".xz"];
const MIN_DATE_DIGITS: usize = 6;
const MAX_NUMBER_DIGITS: usize = 4;

/// A name that a file may have had before it was rotated or compressed.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct EarlierName {
    pub(super) name: String,
    /// `app.1.log` may also be a worker's own log.
    pub(super) is_certain: bool,
}

/// The name without a compression extension, if it has one, and then without its number or date.
pub(super) fn list_earlier_names(path: &Path) -> Vec<EarlierName> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let uncompressed = COMPRESSION_EXTENSIONS.iter().find_map(|extension| name.strip_suffix(extension));
    let mut names = Vec::from_iter(uncompressed.map(|name| EarlierName { name: name.to_owned(), is_certain: true }));
    let name = uncompressed.unwrap_or(&name);
    // logrotate's `extension` keeps `.log` at the end.
    let kept_extension = name.rfind('.').map(|dot| name.split_at(dot));
    for (stem, extension) in [(name, "")].into_iter().chain(kept_extension) {
        let stamp_start = stem.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_".contains(c)).len();
        for (offset, separator) in stem[stamp_start..].match_indices(['.', '-', '_']) {
            let (base, stamp) = stem.split_at(stamp_start + offset);
            let digit_count = stamp.bytes().filter(u8::is_ascii_digit).count();
            let is_number = separator == "." && (1..=MAX_NUMBER_DIGITS).contains(&digit_count);
            let is_date = digit_count >= MIN_DATE_DIGITS;
            if !base.is_empty() && (is_date || is_number && stamp.len() == digit_count + 1) {
                names.push(EarlierName {
                    name: [base, extension].concat(),
                    is_certain: is_date || extension.is_empty(),
                });
            }
        }
    }
    names
}

/// The path of the log that a file was rotated from, or else its own.
pub(crate) fn get_live_path(path: &Path) -> PathBuf {
    list_earlier_names(path).pop().map_or(path.to_owned(), |earlier| path.with_file_name(earlier.name))
}

/// The same, or the log in the directory above, if only that exists.
pub(super) fn find_live_path(path: &Path) -> PathBuf {
    let live_path = get_live_path(path);
    if live_path.exists() {
        live_path
    } else {
        list_earlier_paths(path).pop().filter(|path| path.exists()).unwrap_or(live_path)
    }
}

/// Each earlier name in the file's directory, and in the one above, from which `olddir` may have moved it.
pub(super) fn list_earlier_paths(path: &Path) -> Vec<PathBuf> {
    let names = list_earlier_names(path);
    let directories = path.ancestors().skip(1).take(2);
    directories.flat_map(|directory| names.iter().map(|earlier| directory.join(&earlier.name))).collect()
}

#[test]
fn numbers_dates_and_compression_are_removed() {
    let cases = [
        ("access.log.1", "access.log"),
        ("access.log.12.gz", "access.log.12 access.log"),
        ("access.log-20270108.zst", "access.log-20270108 access.log"),
        ("web-2_2027-01-08.log", "web.log web-2.log"),
        ("access.1.log", "access.log?"),
        ("access.log", ""),
        ("web-2", ""),
        ("20270108.log", ""),
    ];
    for (name, expected) in cases {
        let format_name = |earlier: EarlierName| earlier.name + if earlier.is_certain { "" } else { "?" };
        let names: Vec<_> = list_earlier_names(Path::new(name)).into_iter().map(format_name).collect();
        assert_eq!(names.join(" "), expected, "{name}");
    }
}
