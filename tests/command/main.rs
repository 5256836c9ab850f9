//! The `sitefold` command, run as a process.

#[macro_use]
#[path = "../assertions/mod.rs"]
mod assertions;

mod compatibility;
mod documented;
mod faults;
mod files;
mod follow;
mod lists;
mod live;
mod lookup;
mod memory;
mod outputs;
mod pipes;
mod resume;
mod rollups;
mod simulation;
mod support;
mod times;
