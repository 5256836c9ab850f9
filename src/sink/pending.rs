//! A job's output files, which are committed together or not at all.

use std::{io, path::PathBuf};

use super::{
    OutputWriter,
    atomic_file::{AtomicFile, commit_files},
};
use crate::error::{Error, WriteError};

#[derive(Default)]
pub(crate) struct PendingOutputs {
    files: Vec<AtomicFile>,
    /// It accounts for failed inputs, so it is never partial.
    state_files: Vec<AtomicFile>,
    /// Set if inputs failed and none gave a record, so that there is nothing to write.
    pub(crate) discards_outputs: bool,
    /// Whether the reader of a stream closed it before the end, which is no failure.
    pub(crate) has_closed_stream: bool,
}

impl PendingOutputs {
    /// Has `write` complete an output, and adds its file if it has one.
    pub(crate) fn add<'a>(
        &mut self,
        mut output: OutputWriter<'a>,
        write: impl FnOnce(&mut OutputWriter<'a>) -> Result<(), WriteError>,
    ) -> Result<(), Error> {
        if self.discards_outputs {
            return Ok(());
        }
        let name = output.name.clone();
        match write(&mut output).and_then(|()| Ok(output.finish()?)) {
            Ok(file) => self.files.extend(file),
            Err(WriteError::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => self.has_closed_stream = true,
            Err(WriteError::Io(source)) => return Err(Error::Output { name, source }),
            Err(WriteError::Job(error)) => return Err(error),
        }
        Ok(())
    }

    /// Changes each target so far to `FILE.partial`, and returns those paths.
    pub(crate) fn mark_partial(&mut self) -> Vec<PathBuf> {
        self.files.iter_mut().map(|file| file.mark_partial().to_owned()).collect()
    }

    pub(crate) fn add_state(&mut self, state: Self) {
        self.state_files = state.files;
    }

    pub(crate) fn commit(mut self) -> Result<(), Error> {
        self.files.append(&mut self.state_files);
        commit_files(self.files)
            .map_err(|error| Error::Output { name: error.target.display().to_string(), source: error.source })
    }
}
