//! Files that replace their targets only when all of a job's outputs are complete.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use tempfile::{NamedTempFile, TempPath};

use super::PermissionLimit;
use crate::source::PARTIAL_EXTENSION;

/// This process's named temporary files. The lock is held while one is created, and for the whole of a commit.
static TEMP_FILES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn lock_temp_files() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMP_FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sets whether a signal that ends the process removes this file.
pub(super) fn set_removed_on_signal(path: &Path, is_removed: bool) {
    let mut paths = lock_temp_files();
    paths.retain(|other| other != path);
    paths.extend(is_removed.then(|| path.to_owned()));
}

/// For a process that is about to end on a signal. No file is created or committed while the result is held.
#[cfg(all(unix, feature = "cli"))]
pub(crate) fn remove_temp_files() -> impl Drop {
    let paths = lock_temp_files();
    paths.iter().for_each(|path| _ = fs::remove_file(path));
    paths
}

/// Has `create` make a file under a hidden, unused name beside `target`.
fn create_beside<T>(target: &Path, create: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".sitefold-").make_in(get_directory(target), create)
}

fn get_directory(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The same for any two paths to one file, whether or not it exists yet.
pub(crate) fn canonicalize_output_path(path: &Path) -> PathBuf {
    let canonicalize_parent = || {
        let absolute = std::path::absolute(path).ok()?;
        Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?))
    };
    path.canonicalize().ok().or_else(canonicalize_parent).unwrap_or_else(|| path.to_owned())
}

/// The new content of a file. Dropping it leaves nothing behind.
pub(super) struct AtomicFile {
    pub(super) file: File,
    /// `None` for an anonymous file, which the kernel removes however the process ends.
    temp_path: Option<TempPath>,
    target: PathBuf,
    is_durable: bool,
}

impl AtomicFile {
    pub(super) fn create(target: &Path, limit: PermissionLimit<'_>) -> io::Result<Self> {
        let replaced = fs::metadata(target).ok();
        let target = if replaced.is_some() { target.canonicalize()? } else { std::path::absolute(target)? };
        let directory = get_directory(&target);
        fs::metadata(directory)?;
        let (file, temp_path) = match anonymous::create(directory) {
            Some(file) => (file, None),
            None => {
                let mut paths = lock_temp_files();
                let (file, path) = tempfile::Builder::new().prefix(".sitefold-").tempfile_in(directory)?.into_parts();
                paths.retain(|path| path.exists());
                paths.push(path.to_path_buf());
                (file, Some(path))
            }
        };
        limit.apply_to_new(&file, replaced.as_ref())?;
        Ok(Self { file, temp_path, target, is_durable: false })
    }

    /// Flushes the content to the disk now, and the new name at the commit.
    pub(super) fn make_durable(&mut self) -> io::Result<()> {
        self.is_durable = true;
        self.file.sync_all()
    }

    /// Changes the target to `TARGET.partial`, and returns that path.
    pub(super) fn mark_partial(&mut self) -> &Path {
        let mut name = OsString::from(&self.target);
        name.push(format!(".{PARTIAL_EXTENSION}"));
        self.target = name.into();
        &self.target
    }

    /// Replaces the target. With `keeps_backup`, the result can put the old file back.
    fn replace_target(self, keeps_backup: bool) -> io::Result<Replacement> {
        let temp_path = match self.temp_path {
            Some(path) => path,
            None => create_beside(&self.target, |path| anonymous::link(&self.file, path))?.into_temp_path(),
        };
        let had_target = self.target.exists();
        // Where there are no hard links, a replaced file cannot be restored.
        let create_backup = || create_beside(&self.target, |path| fs::hard_link(&self.target, path)).ok();
        let backup = if keeps_backup && had_target { create_backup() } else { None };
        temp_path.persist(&self.target)?;
        if self.is_durable {
            // Some systems cannot open or flush a directory. The content is on the disk in any case.
            _ = File::open(get_directory(&self.target)).and_then(|directory| directory.sync_all());
        }
        Ok(Replacement { target: self.target, had_target, backup: backup.map(NamedTempFile::into_temp_path) })
    }
}

struct Replacement {
    target: PathBuf,
    had_target: bool,
    backup: Option<TempPath>,
}

impl Replacement {
    fn roll_back(self) {
        match self.backup {
            Some(backup) => _ = backup.persist(&self.target),
            None if !self.had_target => _ = fs::remove_file(&self.target),
            None => {}
        }
    }
}

/// A failed commit, which changed no target.
#[derive(Debug)]
pub(super) struct CommitError {
    pub(super) target: PathBuf,
    pub(super) source: io::Error,
}

/// Replaces all the targets or none.
pub(super) fn commit_files(files: Vec<AtomicFile>) -> Result<(), CommitError> {
    let _blocks_signal_handler = lock_temp_files();
    let file_count = files.len();
    let mut replacements = Vec::new();
    for file in files {
        let target = file.target.clone();
        match file.replace_target(replacements.len() + 1 < file_count) {
            Ok(replacement) => replacements.push(replacement),
            Err(source) => {
                replacements.into_iter().for_each(Replacement::roll_back);
                return Err(CommitError { target, source });
            }
        }
    }
    Ok(())
}

/// Replaces one file that holds no log fields.
pub(crate) fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, content);
    }
    let mut file = AtomicFile::create(path, PermissionLimit::default())?;
    file.file.write_all(content)?;
    commit_files(vec![file]).map_err(|error| error.source)
}

#[cfg(target_os = "linux")]
mod anonymous {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, PathBuf, io};

    fn get_descriptor_path(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// `None` if the file system lacks `O_TMPFILE`, or `/proc` is not mounted.
    pub(super) fn create(directory: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(directory, flags, Mode::RUSR | Mode::WUSR).ok()?);
        get_descriptor_path(&file).exists().then_some(file)
    }

    pub(super) fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, get_descriptor_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod anonymous {
    use super::{File, Path, io};

    pub(super) fn create(_: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_rename_restores_the_other_targets() -> io::Result<()> {
        let directory = tempfile::tempdir()?;
        let targets = ["replaced", "new", "blocked"].map(|name| directory.path().join(name));
        fs::write(&targets[0], "old")?;
        let mut files = Vec::new();
        for target in &targets {
            let mut file = AtomicFile::create(target, PermissionLimit::default())?;
            file.file.write_all(b"new")?;
            files.push(file);
        }
        fs::create_dir(&targets[2])?;

        assert_eq!(commit_files(files).map_err(|error| error.target), Err(targets[2].clone()));
        assert_eq!(fs::read_to_string(&targets[0])?, "old");
        assert_eq!(fs::read_dir(directory.path())?.count(), 2);
        Ok(())
    }
}
