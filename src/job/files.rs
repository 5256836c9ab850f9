//! A job's inputs and outputs, checked against each other before anything is read.

use std::{
    collections::HashSet,
    fs::Metadata,
    path::{Path, PathBuf},
};

use super::Job;
use crate::{
    error::Error,
    runtime::LazyThreadPool,
    sink::{Output, canonicalize_output_path},
    source::{BoxedSource, FolderFilter, Input, InputEntry, OutputFiles, add_distinct_permissions, expand_inputs},
};

/// What a job reads.
pub(super) struct JobInputs<'a> {
    pub(super) sources: Vec<BoxedSource<'a>>,
    /// One for each distinct set of permissions among them. They limit the permissions of outputs.
    pub(super) files: Vec<Metadata>,
}

impl<'a> From<Vec<InputEntry<'a>>> for JobInputs<'a> {
    fn from(entries: Vec<InputEntry<'a>>) -> Self {
        let mut files = Vec::new();
        entries.iter().flat_map(|entry| &entry.metadata).for_each(|file| add_distinct_permissions(&mut files, file));
        Self { files, sources: entries.into_iter().map(InputEntry::into_source).collect() }
    }
}

/// Everything that a job writes, none of which can be an input.
pub(super) struct OutputPaths {
    pub(super) paths: Vec<PathBuf>,
    pub(super) writes_stdout: bool,
}

impl OutputPaths {
    pub(super) fn check_inputs(&self, entries: &[InputEntry<'_>]) -> Result<(), Error> {
        let files = OutputFiles::new(&self.paths, self.writes_stdout);
        entries
            .iter()
            .find(|entry| files.contains(entry))
            .map_or(Ok(()), |entry| Err(build_input_is_output_error(&entry.name)))
    }
}

impl Job<'_> {
    pub(super) fn validate_outputs(
        &self,
        output: Option<&Output<'_>>,
        other_outputs: &[PathBuf],
    ) -> Result<OutputPaths, Error> {
        let own_paths = self.summary_path.iter().chain(&self.state_path).chain(&self.reserved_paths);
        let others = other_outputs.iter().chain(own_paths).map(PathBuf::as_path);
        let paths: Vec<&Path> = output.and_then(Output::as_path).into_iter().chain(others).collect();
        let is_special_file = |path: &Path| path.metadata().is_ok_and(|file| !file.is_file());
        for (index, path) in paths.iter().enumerate().filter(|(_, path)| !is_special_file(path)) {
            let is_same_path = |other: &Path| canonicalize_output_path(other) == canonicalize_output_path(path);
            if paths[..index].iter().copied().any(is_same_path) {
                return Err(Error::Usage(format!(
                    "{} is named as two outputs; give each its own file",
                    path.display()
                )));
            }
            if self.filter.sites_from.iter().chain(&self.protected_paths).any(|input| is_same_path(input)) {
                return Err(build_input_is_output_error(&path.display()));
            }
        }
        let writes_stdout = matches!(output, Some(Output::Stdout));
        Ok(OutputPaths { paths: paths.into_iter().map(Path::to_owned).collect(), writes_stdout })
    }

    pub(super) fn build_filter(&self) -> Result<FolderFilter, Error> {
        FolderFilter::new(&self.globs).map_err(|error| Error::Usage(format!("--glob: {error}")))
    }

    /// Expands directories. No output can be among the result.
    pub(super) fn expand_inputs<'a>(
        &self,
        inputs: Vec<Input<'a>>,
        outputs: &OutputPaths,
    ) -> Result<Vec<InputEntry<'a>>, Error> {
        let output_files = OutputFiles::new(&outputs.paths, outputs.writes_stdout);
        let entries = expand_inputs(inputs, &self.build_filter()?, &output_files, &LazyThreadPool::new(self.threads));
        if entries.is_empty() {
            return Err(Error::usage("there is no file to read; check the directory and any --glob"));
        }
        outputs.check_inputs(&entries).map(|()| entries)
    }

    /// The logs to read, with each file once, however it is named or linked.
    pub(super) fn discover_logs<'a>(
        &self,
        inputs: Vec<Input<'a>>,
        outputs: &OutputPaths,
    ) -> Result<JobInputs<'a>, Error> {
        let mut entries = self.expand_inputs(inputs, outputs)?;
        let mut file_ids = HashSet::new();
        entries.retain(|entry| entry.get_file_id().is_none_or(|id| file_ids.insert(id)));
        Ok(entries.into())
    }
}

fn build_input_is_output_error(name: &dyn std::fmt::Display) -> Error {
    Error::Usage(format!("{name} is both an input and an output; write to another file"))
}
