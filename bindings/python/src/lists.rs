//! `SuffixList`

use std::{
    borrow::Cow,
    io,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use pyo3::prelude::*;
use sitefold::{ListText, Resolver, Sections, read_text};

use crate::{to_python, value_error};

#[derive(FromPyObject)]
enum Source<'py> {
    List(Bound<'py, SuffixList>),
    Name(PathBuf),
}

#[derive(FromPyObject)]
enum Files {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

/// A Public Suffix List, for the `list` argument of any function. It pickles with all its rules.
///
/// `source` is a file, `"bundled"`, another `SuffixList`, or by default the list that the command uses.
/// `extra_rules` names one file of further rules, or several, and `rules` gives further ones directly.
#[pyclass(frozen, module = "sitefold")]
#[derive(Clone)]
pub(crate) struct SuffixList {
    text: Arc<str>,
    extra_rules: String,
    pub(crate) compiled: Arc<Cow<'static, sitefold::SuffixList>>,
}

#[pymethods]
impl SuffixList {
    #[new]
    #[pyo3(signature = (source = None, *, extra_rules = None, rules = Vec::new()))]
    fn new(source: Option<Source<'_>>, extra_rules: Option<Files>, rules: Vec<String>) -> PyResult<Self> {
        let mut list = match source {
            None => Self::or_default(None)?.clone(),
            Some(Source::List(list)) => list.get().clone(),
            Some(Source::Name(name)) => Self::of(ListText::named(&name).map_err(to_python)?)?,
        };
        let files = match extra_rules {
            Some(Files::One(path)) => vec![path],
            Some(Files::Many(paths)) => paths,
            None => Vec::new(),
        };
        for path in files {
            let named = |cause: io::Error| io::Error::new(cause.kind(), format!("{}: {cause}", path.display()));
            list = list.extended(&read_text(&path).map_err(named)?)?;
        }
        list.extended(&rules.join("\n"))
    }

    /// Compiles the text of a list, and that of any extra rules.
    #[staticmethod]
    #[pyo3(signature = (text, extra_rules = ""))]
    fn from_text(text: &str, extra_rules: &str) -> PyResult<Self> {
        let compiled = Arc::new(Cow::Owned(sitefold::SuffixList::parse(text).map_err(value_error)?));
        Self { text: text.into(), extra_rules: String::new(), compiled }.extended(extra_rules)
    }

    /// The list's `VERSION` line, or else a hash of its rules.
    #[getter]
    fn version(&self) -> &str {
        self.compiled.version()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (&str, &str))> {
        Ok((py.get_type::<Self>().getattr("from_text")?, (&self.text, &self.extra_rules)))
    }

    fn __repr__(&self) -> String {
        format!("<SuffixList {}{}>", self.version(), if self.extra_rules.is_empty() { "" } else { " with extra rules" })
    }
}

impl SuffixList {
    fn of(source: ListText) -> PyResult<Self> {
        let compiled = Arc::new(source.compile().map_err(to_python)?);
        Ok(Self { text: source.text.into(), extra_rules: String::new(), compiled })
    }

    fn extended(mut self, rules: &str) -> PyResult<Self> {
        if !rules.is_empty() {
            self.compiled = Arc::new(Cow::Owned(self.compiled.with_extra_rules(rules).map_err(value_error)?));
            self.extra_rules.extend([rules, "\n"]);
        }
        Ok(self)
    }

    /// The default is read once, so that a process never mixes versions.
    #[inline]
    pub(crate) fn or_default(list: Option<&Self>) -> PyResult<&Self> {
        static DEFAULT: OnceLock<SuffixList> = OnceLock::new();
        match list.or(DEFAULT.get()) {
            Some(list) => Ok(list),
            None => Self::of(ListText::current().map_err(to_python)?).map(|list| DEFAULT.get_or_init(|| list)),
        }
    }

    #[inline]
    pub(crate) fn resolver(&self, icann_only: bool) -> Resolver<'_> {
        Resolver::new(&self.compiled).sections(if icann_only { Sections::IcannOnly } else { Sections::All })
    }
}
