//! Jobs over files, which Ctrl-C can interrupt.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io::{self, Read},
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use pyo3::{exceptions::PyRuntimeError, prelude::*, pybacked::PyBackedBytes};
use sitefold::{Input, Job, Progress, Rollup};

use crate::{
    errors::{check_inputs, to_python_with_literals},
    lists::SuffixList,
    tables::Table,
    value_error,
};

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long a cancelled job may take to remove its temporary files. A read of an idle pipe never returns.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(FromPyObject)]
pub(crate) enum Source {
    Path(PathBuf),
    File(Py<PyAny>),
}

/// An object whose `read` gives bytes. The exception that it raises is kept for the caller.
struct PythonFile(Py<PyAny>, Arc<Mutex<Option<PyErr>>>);

impl Read for PythonFile {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        let read = Python::attach(|py| {
            self.0.bind(py).call_method1("read", (buffer.len(),))?.extract::<PyBackedBytes>().map_err(PyErr::from)
        });
        let bytes = read.map_err(|error| {
            self.1.lock().expect("nothing panics under the lock").get_or_insert(error);
            io::Error::other("the file object failed")
        })?;
        io::Write::write_all(&mut buffer, &bytes).map(|()| bytes.len())
    }
}

/// A finished rollup.
#[pyclass(frozen)]
pub(crate) struct Rows(Rollup);

#[pymethods]
impl Rows {
    #[pyo3(signature = (threads, sort_key = None))]
    fn table(&self, py: Python<'_>, threads: Option<usize>, sort_key: Option<String>) -> PyResult<Table> {
        py.detach(|| Table::of_rollup(&self.0, sort_key, threads))
    }

    fn split(&self, py: Python<'_>, parts: NonZeroUsize) -> io::Result<Vec<Vec<u8>>> {
        py.detach(|| self.0.split(parts).collect())
    }

    #[getter]
    fn settings(&self) -> BTreeMap<String, String> {
        self.0.settings()
    }

    #[getter]
    fn time_zone(&self) -> &str {
        self.0.time_zone()
    }
}

/// Selects the files in a directory that the command would read.
#[pyclass(frozen)]
pub(crate) struct FolderFilter(sitefold::FolderFilter);

#[pymethods]
impl FolderFilter {
    #[new]
    fn new(globs: Vec<String>) -> PyResult<Self> {
        sitefold::FolderFilter::new(&globs).map(Self).map_err(value_error)
    }

    fn takes(&self, below: &str, is_directory: bool) -> bool {
        !sitefold::FolderFilter::is_hidden(Path::new(below)) && (is_directory || self.0.takes(Path::new(below)))
    }
}

/// Runs a command on its own thread, since only the main one sees signals. Returns any rows, and the summary as JSON.
#[pyfunction]
pub(crate) fn call(
    py: Python<'_>,
    arguments: Vec<OsString>,
    sources: Vec<Source>,
    list: &SuffixList,
    is_part: bool,
) -> PyResult<(Option<Rows>, String)> {
    let progress = Arc::<Progress>::default();
    let raised = Arc::<Mutex<_>>::default();
    let literals = collect_literals(&arguments, &sources);
    let input = |source| match source {
        Source::Path(path) => Input::Path(path),
        Source::File(file) => Input::reader(PythonFile(file, raised.clone())),
    };
    let inputs = sources.into_iter().map(input).collect();
    let list = list.compiled.clone();
    let own_progress = progress.clone();
    let (sender, results) = mpsc::channel();
    let adjust = move |job: &mut Job<'_>| (job.progress, job.is_part) = (own_progress, is_part);
    thread::spawn(move || sender.send(sitefold::cli::call(arguments, inputs, &list, adjust)).is_ok());
    let result = py.detach(move || {
        loop {
            match results.recv_timeout(SIGNAL_POLL_INTERVAL) {
                Ok(result) => break Ok(result),
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    break Err(PyRuntimeError::new_err("sitefold failed internally"));
                }
                Err(mpsc::RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals()).inspect_err(|_| {
                    progress.cancel();
                    drop(results.recv_timeout(CANCEL_TIMEOUT));
                })?,
            }
        }
    });
    raised.lock().expect("nothing panics under the lock").take().map_or(Ok(()), Err)?;
    let (rollup, summary) = result?.map_err(|error| to_python_with_literals(error, literals.clone()))?;
    check_inputs(&summary, literals)?;
    Ok((rollup.map(Rows), serde_json::to_string(&summary).map_err(value_error)?))
}

/// The values of the `--flag=value` items in `arguments`, and the paths in `sources`.
fn collect_literals(arguments: &[OsString], sources: &[Source]) -> Vec<String> {
    let values = arguments.iter().filter_map(|argument| Some(argument.to_string_lossy().split_once('=')?.1.to_owned()));
    let paths = sources.iter().filter_map(|source| match source {
        Source::Path(path) => Some(path.display().to_string()),
        Source::File(_) => None,
    });
    values.chain(paths).collect()
}

/// Runs the `sitefold` command, and returns its exit status.
#[pyfunction]
pub(crate) fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| sitefold::cli::main(arguments))
}
