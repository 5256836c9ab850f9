//! The result of an aggregation: its sorted rows, coarser views of it, and its saved state.

mod aggregation;
mod order;
mod provenance;
mod row;
mod rows;
mod state;
mod timeline;

pub(crate) use aggregation::Aggregation;
pub(crate) use order::RowOrder;
pub(crate) use provenance::{CountedInput, Provenance};
pub(crate) use row::CellSink;
pub use row::{Cell, Row};
pub(crate) use rows::GroupRetention;
pub use rows::Rollup;
pub(crate) use state::{OutputPosition, OutputSchema, ResumeHeader, SavedState, StateMerger, TableColumns};
pub(crate) use timeline::Timeline;
