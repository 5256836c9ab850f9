//! Host parsing, normalization and resolution.

mod authority;
#[cfg(feature = "pipeline")]
mod cached;
mod field;
mod ipv4;
#[cfg(feature = "pipeline")]
pub(crate) mod lru;
mod query_name;
mod resolution;
mod resolver;
mod scripts;

pub(crate) use authority::typed_name;
#[cfg(feature = "pipeline")]
pub(crate) use cached::{CachedResolver, HostValue};
pub use field::{Field, UnknownField};
pub(crate) use resolution::to_unicode;
pub use resolution::{HostKind, Resolution};
pub use resolver::Resolver;
