//! Decides how each input is read and how its records are written. A plan is immutable once built.

mod config;
mod input;
mod output;
mod predicate;
mod requirements;
mod sampling;
mod syntax;

pub(crate) use config::{JobConfig, MAX_FIELDS};
pub(crate) use input::{InputPlan, InputPlanner};
pub(crate) use output::{OutputPlan, OutputPlanner, RecordOptions};
pub(crate) use predicate::Predicate;
pub(crate) use requirements::{FieldRequirements, RequiredField, SamplingMode};
pub(crate) use sampling::{Sampler, detect_text_input};
