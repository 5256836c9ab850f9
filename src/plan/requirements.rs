//! The fields that a job reads besides its hosts.

use std::{collections::BTreeSet, ops::Range};

use super::{JobConfig, syntax::RecordSyntax};
use crate::{
    aggregate::{Key, Spec},
    format::{FieldBinding, Format, FormatError, TrailingValues},
    record::Role,
};

/// How many lines detection waits for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum SamplingMode {
    /// A reader waits for each record of a live input, so a confident result does not wait for more lines.
    LowLatency,
    #[default]
    Default,
    /// The output's columns are being fixed, so records that name their own fields need the whole sample.
    FullSchema,
}

/// What the predicate and the sinks need from every input.
#[derive(Default)]
pub(crate) struct FieldRequirements {
    pub(crate) sampling_mode: SamplingMode,
    /// Every input has to have these.
    pub(super) roles: BTreeSet<Role>,
    /// Whether to read times from the inputs that have them.
    pub(crate) collect_timeline: bool,
    /// Whether inputs need fingerprints that stay the same between runs.
    pub(crate) needs_fingerprints: bool,
    /// Whether the request's host is compared with the referrer.
    compares_hosts: bool,
    /// The roles and fields that are keys.
    pub(super) logged_keys: Vec<String>,
    /// How records are written, and the names that they are given.
    pub(super) record_syntax: RecordSyntax,
    pub(super) added_names: Vec<String>,
    /// The values that an already enriched text log ends in.
    pub(super) trailing_values: Option<TrailingValues>,
}

/// One input's fields for those requirements.
pub(super) struct ResolvedFields {
    pub(super) roles: Vec<(Role, FieldBinding)>,
    pub(super) logged_keys: Vec<FieldBinding>,
}

/// A field that some record of the run has to have.
#[derive(Clone)]
pub(crate) struct RequiredField {
    /// Identifies the field in every input.
    pub(crate) bit: usize,
    pub(crate) columns: Range<usize>,
    pub(crate) missing_field_error: FormatError,
}

impl FieldRequirements {
    /// Those of the predicate alone.
    pub(crate) fn new(config: &JobConfig<'_>) -> Self {
        Self { roles: config.predicate.get_time_range().map(|_| Role::Time).into_iter().collect(), ..Self::default() }
    }

    pub(crate) fn add_aggregation(&mut self, spec: &Spec) {
        self.roles.extend(spec.roles());
        self.compares_hosts = spec.keys.contains(&Key::Party);
        let get_name = |key: &Key| if let Key::Logged(name) = key { Some(name.clone()) } else { None };
        self.logged_keys = spec.keys.iter().filter_map(get_name).collect();
    }

    pub(crate) fn requires_role(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    /// `host` is the field that is counted.
    pub(super) fn resolve(&self, format: &Format, host: &FieldBinding) -> Result<ResolvedFields, FormatError> {
        let request_host = (self.compares_hosts && format.has_role(host, Role::Referer)).then_some(Role::Host);
        let roles = self.roles.iter().copied().chain(request_host).map(|role| Ok((role, format.required_role(role)?)));
        Ok(ResolvedFields {
            roles: roles.collect::<Result<_, _>>()?,
            logged_keys: self.logged_keys.iter().map(|name| format.field(name)).collect::<Result<_, _>>()?,
        })
    }

    /// For an input that has no records yet, and so no known fields.
    pub(super) fn create_placeholder_fields(&self) -> ResolvedFields {
        let create_placeholder = |role| FieldBinding { role, ..FieldBinding::of("") };
        ResolvedFields {
            roles: self.roles.iter().map(|&role| (role, create_placeholder(Some(role)))).collect(),
            logged_keys: vec![create_placeholder(None); self.logged_keys.len()],
        }
    }
}
