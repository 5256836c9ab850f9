//! Jobs through the library.

#[macro_use]
#[path = "../assertions/mod.rs"]
mod assertions;

mod conversions;
mod encodings;
mod headers;
mod json;
mod nul_runs;
mod pairs;
mod parquet_types;
mod query_names;
mod records;
mod rollups;
mod samples;
mod selection;
mod states;
mod strategies;
mod support;
mod tables;
mod templates;
mod times;
mod trailing;
mod vendors;
mod wrappers;
