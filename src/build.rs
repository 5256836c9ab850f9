//! Compiles the bundled list with the library's own parser, so that a run starts without building a trie.

#![allow(dead_code, reason = "the shared modules also hold what only lookups need")]

use std::{env, error::Error, fs, path::Path};

#[path = "list/label.rs"]
mod label;
#[path = "list/layout.rs"]
mod layout;
#[path = "bytes/padded.rs"]
mod padded;
#[path = "list/rules.rs"]
mod rules;

mod bytes {
    pub(crate) use crate::padded::*;
}

const LIST: &str = "data/public_suffix_list.dat";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={LIST}");
    let list = rules::parse_list(&fs::read_to_string(LIST)?)?;
    let tables = layout::Tables::build(&list.rules)?;
    let output_directory = env::var("OUT_DIR")?;
    let output_directory = Path::new(&output_directory);
    fs::write(output_directory.join("edges"), tables.edges.as_flattened())?;
    fs::write(output_directory.join("pilots"), tables.pilots.as_flattened())?;
    fs::write(output_directory.join("tags"), &tables.tags)?;
    fs::write(output_directory.join("tails"), &tables.tails)?;
    fs::write(output_directory.join("seed"), tables.seed.to_le_bytes())?;
    fs::write(output_directory.join("version"), list.version)?;
    Ok(())
}
