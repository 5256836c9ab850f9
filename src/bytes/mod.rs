//! Byte-level building blocks of the hot loops: padded slices, a short-key hash and vector helpers.

#![cfg_attr(not(feature = "pipeline"), allow(dead_code, reason = "some of these only serve the pipeline"))]

#[cfg(feature = "pipeline")]
mod checksum;
#[cfg(feature = "pipeline")]
mod masks;
#[cfg(feature = "pipeline")]
mod needle;
mod padded;
mod vector;

pub(crate) use padded::*;
pub use vector::VectorWidth;
pub(crate) use vector::*;
#[cfg(feature = "pipeline")]
pub(crate) use {checksum::*, masks::*, needle::Needle};
