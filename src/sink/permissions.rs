//! The owner and mode of an output file.

use std::{
    fs::{File, Metadata},
    io,
};

/// The files that an output may be no more readable than. Every output file gets its mode from this.
#[derive(Clone, Copy, Default)]
pub(crate) struct PermissionLimit<'a>(pub(crate) &'a [Metadata]);

#[cfg(unix)]
mod unix {
    use std::{
        fs::Permissions,
        os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    };

    use super::{File, Metadata, PermissionLimit, io};

    const OWNER_BITS: u32 = 0o700;
    const GROUP_BITS: u32 = 0o070;
    const OTHER_BITS: u32 = 0o007;

    impl PermissionLimit<'_> {
        /// Gives a new file the owner, group and mode of the one that it replaces, or else the default mode.
        pub(crate) fn apply_to_new(self, file: &File, replaced: Option<&Metadata>) -> io::Result<()> {
            let Some(replaced) = replaced else { return self.set_mode(file, get_default_mode()?) };
            // Only root can change the owner, and only a member can choose a group.
            let has_same_group = fchown(file, Some(replaced.uid()), Some(replaced.gid()))
                .or_else(|_| fchown(file, None, Some(replaced.gid())))
                .is_ok();
            let mask = if has_same_group { 0o777 } else { get_mode_mask(replaced, file.metadata()?.gid()) };
            self.set_mode(file, replaced.mode() & mask)
        }

        /// Narrows the mode of a file that is appended to.
        pub(crate) fn apply_to_existing(self, file: &File) -> io::Result<()> {
            self.set_mode(file, file.metadata()?.mode())
        }

        fn set_mode(self, file: &File, widest_mode: u32) -> io::Result<()> {
            let current = file.metadata()?;
            let mode =
                self.0.iter().fold(widest_mode & 0o777, |mode, input| mode & get_mode_mask(input, current.gid()));
            if mode == current.mode() & 0o777 { Ok(()) } else { file.set_permissions(Permissions::from_mode(mode)) }
        }
    }

    /// The mode bits that a file of the group `group_id` may have, if only readers of `source` are to read it.
    fn get_mode_mask(source: &Metadata, group_id: u32) -> u32 {
        let group_reads = source.mode() & 0o040 != 0;
        let others_read = source.mode() & 0o004 != 0;
        if source.gid() == group_id {
            OWNER_BITS | if group_reads { GROUP_BITS } else { 0 } | if others_read { OTHER_BITS } else { 0 }
        } else if group_reads && others_read {
            0o777
        } else {
            OWNER_BITS
        }
    }

    /// What the umask leaves of a new file's mode. Reading the umask itself would change it for other threads.
    fn get_default_mode() -> io::Result<u32> {
        let probe = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile();
        probe.map_or(Ok(0o600), |probe| Ok(probe.as_file().metadata()?.mode()))
    }
}

#[cfg(not(unix))]
impl PermissionLimit<'_> {
    pub(crate) fn apply_to_new(self, _: &File, _: Option<&Metadata>) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn apply_to_existing(self, _: &File) -> io::Result<()> {
        Ok(())
    }
}
