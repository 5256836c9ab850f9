//! Resolves single values.

use std::borrow::Cow;

use pyo3::{
    exceptions::PyTypeError,
    prelude::*,
    types::{PyBytes, PyString},
};
use sitefold::{Explanation, Field};

use crate::lists::SuffixList;

/// `None` is a missing value.
#[inline]
fn bytes_of<'a>(value: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, [u8]>> {
    if let Ok(text) = value.cast::<PyString>() {
        return Ok(text
            .to_str()
            .map_or_else(|_| text.to_string_lossy().as_bytes().to_vec().into(), |text| text.as_bytes().into()));
    }
    match value.cast::<PyBytes>() {
        Ok(bytes) => Ok(bytes.as_bytes().into()),
        // pandas has NaN or NA for a missing string.
        Err(_)
            if value.is_none()
                || value.extract::<f64>().is_ok_and(f64::is_nan)
                || value.get_type().name()? == "NAType" =>
        {
            Ok(Cow::Borrowed(&[]))
        }
        Err(_) => {
            Err(PyTypeError::new_err(format!("`value` must be str, bytes or None, not {}", value.get_type().name()?)))
        }
    }
}

/// The registrable domain (eTLD+1) of a host or a URL, in ASCII, or `None` if it has none.
#[pyfunction]
#[pyo3(signature = (value, icann_only = false, list = None))]
pub(crate) fn registrable_domain<'py>(
    value: &Bound<'py, PyAny>,
    icann_only: bool,
    list: Option<&Bound<'py, SuffixList>>,
) -> PyResult<Option<Bound<'py, PyString>>> {
    let mut resolver = SuffixList::or_default(list.map(Bound::get))?.resolver(icann_only);
    Ok(resolver.resolve(bytes_of(value)?).registrable_domain().map(|domain| PyString::new(value.py(), domain)))
}

/// Everything about a host or a URL.
#[pyfunction]
#[pyo3(signature = (value, icann_only = false, list = None))]
pub(crate) fn lookup(value: &Bound<'_, PyAny>, icann_only: bool, list: Option<Py<SuffixList>>) -> PyResult<Lookup> {
    SuffixList::or_default(list.as_ref().map(Py::get))?;
    Ok(Lookup { value: bytes_of(value)?.into_owned(), icann_only, list })
}

/// What `lookup` returns. Each field is an attribute, which is `None` where the value has no such part.
#[pyclass(frozen, eq, module = "sitefold")]
pub(crate) struct Lookup {
    value: Vec<u8>,
    icann_only: bool,
    list: Option<Py<SuffixList>>,
}

impl Lookup {
    /// Resolves the value again, which is cheaper than storing fields that are never read.
    fn with_explanation<T>(&self, callback: impl FnOnce(Explanation<'_>) -> T) -> PyResult<T> {
        let list = SuffixList::or_default(self.list.as_ref().map(Py::get))?;
        Ok(callback(list.resolver(self.icann_only).explain(&self.value)))
    }

    fn fields(&self) -> PyResult<Vec<Option<String>>> {
        self.with_explanation(|explanation| {
            Field::all().map(|field| explanation.resolution().get(field).map(Cow::into_owned)).collect()
        })
    }
}

impl PartialEq for Lookup {
    fn eq(&self, other: &Self) -> bool {
        self.fields().ok() == other.fields().ok()
    }
}

macro_rules! lookup_methods {
    ($($name:ident: $field:ident),*) => {
        #[pymethods]
        impl Lookup {
            $(#[getter]
            fn $name<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyString>>> {
                self.with_explanation(|explanation| explanation.resolution().get(Field::$field).map(|text| PyString::new(py, &text)))
            })*

            #[getter]
            fn mixed_script(&self) -> PyResult<Option<bool>> {
                self.with_explanation(|explanation| explanation.resolution().mixed_script())
            }

            #[getter]
            fn lookalike(&self) -> PyResult<Option<bool>> {
                self.with_explanation(|explanation| explanation.resolution().lookalike())
            }

            #[getter]
            fn matched_rules(&self) -> PyResult<Vec<String>> {
                self.with_explanation(|explanation| explanation.matched_rules().iter().map(ToString::to_string).collect())
            }

            #[getter]
            fn notes(&self) -> PyResult<Vec<String>> {
                self.with_explanation(|explanation| explanation.notes())
            }

            #[allow(clippy::type_complexity, reason = "pickle defines this shape")]
            fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Vec<u8>, bool, Option<&Py<SuffixList>>))> {
                Ok((py.import("sitefold")?.getattr("lookup")?, (self.value.clone(), self.icann_only, self.list.as_ref())))
            }

            fn __repr__(&self) -> PyResult<String> {
                let shown = Field::all().zip(self.fields()?).filter(|(field, _)| !field.is_flag());
                let shown = shown.filter_map(|(field, text)| Some(format!("{}='{}'", field.name(), text?)));
                Ok(format!("Lookup({})", Vec::from_iter(shown).join(", ")))
            }
        }
    };
}

lookup_methods!(
    host_kind: HostKind, registrable_domain: RegistrableDomain, site: Site, icann_domain: IcannDomain,
    public_suffix: PublicSuffix, subdomain: Subdomain, ascii_host: AsciiHost, unicode_host: UnicodeHost, rule: Rule,
    rule_type: RuleType, section: Section, list_version: ListVersion
);
