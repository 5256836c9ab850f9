//! `sitefold._native`: carries values between Python and the library.

mod columns;
mod errors;
mod jobs;
mod lists;
mod tables;
mod values;

use errors::{to_python, value_error};
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        columns::resolve,
        jobs::{FolderFilter, Rows, call, command},
        lists::SuffixList,
        tables::Table,
        values::{Lookup, lookup, registrable_domain},
    };
}
