//! Turns an input's detected format into the columns that workers parse.

use std::time::SystemTime;

use super::{
    FieldRequirements, JobConfig, MAX_FIELDS, RequiredField, SamplingMode,
    requirements::ResolvedFields,
    sampling::{DetectionSample, ResolvedFormat, Sampler, detect_text_input},
    syntax::RecordSyntax,
};
use crate::{
    aggregate::{ColumnIndexes, KeyColumns},
    bytes::Padded,
    encode::FieldSyntax,
    error::InputError,
    format::{
        FieldBinding, Format, FormatError, Framing, LineEnd, NumericColumns, Projection, TimestampParser,
        TrailingCheck, ValueParser, ValueType,
    },
    record::Role,
    source::DecodedInput,
};

/// How one input is read.
pub(crate) struct InputPlan {
    pub(crate) format: Format,
    pub(crate) line_end: LineEnd,
    pub(crate) framing: Framing,
    pub(super) has_bom: bool,
    /// Whether the sample has nothing but blank lines and comments.
    pub(crate) is_empty: bool,
    /// Whether the input has lines that detection did not see.
    pub(super) has_unsampled_lines: bool,
    pub(crate) projection: Projection,
    /// The host fields, and the column of each.
    pub(crate) hosts: Vec<FieldBinding>,
    pub(super) host_columns: Vec<usize>,
    pub(crate) columns: ColumnIndexes,
    /// Each worker clones these parsers.
    pub(crate) numbers: NumericColumns,
    pub(crate) required_fields: Vec<RequiredField>,
    /// For each added name, the column that shows where a record already has it. Empty if no record can.
    pub(super) existing_name_columns: Vec<usize>,
    /// The field that typed output writes as a timestamp, and its parser.
    pub(super) timestamp_column: Option<(String, ValueParser)>,
    /// Present if records may end in the values that are to be added.
    pub(super) trailing_check: Option<TrailingCheck>,
}

impl InputPlan {
    /// The role of the first host field, if it has one.
    pub(crate) fn get_host_role(&self) -> Option<Role> {
        let host = &self.hosts[0];
        host.role.or_else(|| Role::ALL.into_iter().find(|&role| self.format.has_role(host, role)))
    }

    /// The fields that a conversion writes, each with the type of its sampled values.
    pub(super) fn list_output_columns(&self) -> impl Iterator<Item = (String, Option<ValueType>)> {
        let duration = self.format.role(Role::Duration).filter(|binding| !binding.is_combined());
        self.format.schema.columns().map(move |name| {
            let is_duration = duration.iter().flat_map(|binding| &binding.sources).any(|source| source == name);
            let value_type = match self.format.schema.get(name).and_then(|stats| stats.value_type) {
                _ if self.timestamp_column.as_ref().is_some_and(|(time, _)| time == name) => Some(ValueType::Time),
                // The first durations may all be 0.
                Some(ValueType::Integer) if is_duration => Some(ValueType::Float),
                sampled_type => sampled_type,
            };
            (name.to_owned(), value_type)
        })
    }
}

pub(crate) struct InputPlanner<'a> {
    config: &'a JobConfig<'a>,
    pub(crate) requirements: FieldRequirements,
    /// Whether the job has exactly one input, so that a field which that lacks is an error at once.
    has_single_input: bool,
}

impl<'a> InputPlanner<'a> {
    pub(crate) fn new(config: &'a JobConfig<'a>, requirements: FieldRequirements, input_count: usize) -> Self {
        Self { config, requirements, has_single_input: input_count == 1 && !config.is_part && !config.is_resumable }
    }

    fn sampler(&self) -> Sampler<'_> {
        Sampler { config: self.config, requirements: &self.requirements }
    }

    /// Extends the head of `input` by as much as detection needs.
    pub(crate) fn plan_input(
        &self,
        input: &mut DecodedInput<'_>,
        modification_time: Option<SystemTime>,
    ) -> Result<InputPlan, InputError> {
        let sample = self.sampler().sample_input(input);
        self.plan_sample(sample, input, modification_time)
    }

    /// With `may_defer`, returns `None` if the input has too few lines so far for a confident result.
    pub(crate) fn plan_growing_input(
        &self,
        input: &mut DecodedInput<'_>,
        modification_time: Option<SystemTime>,
        may_defer: bool,
    ) -> Result<Option<InputPlan>, InputError> {
        let sample = self.sampler().sample_input(input);
        if may_defer
            && sample.is_whole_input
            && self.sampler().try_finish_detection(&sample.detector, SamplingMode::LowLatency).is_none()
        {
            return Ok(None);
        }
        self.plan_sample(sample, input, modification_time).map(Some)
    }

    fn plan_sample(
        &self,
        sample: DetectionSample<'_>,
        input: &mut DecodedInput<'_>,
        modification_time: Option<SystemTime>,
    ) -> Result<InputPlan, InputError> {
        let time_parser = self.config.build_timestamp_parser(modification_time);
        detect_text_input(input, |input| self.build_plan(sample, input.has_bom, &time_parser))
    }

    fn build_plan(
        &self,
        sample: DetectionSample<'_>,
        has_bom: bool,
        time_parser: &TimestampParser,
    ) -> Result<InputPlan, FormatError> {
        let DetectionSample { detector, line_end, early_result, is_whole_input, has_unsampled_lines } = sample;
        let ResolvedFormat { format, hosts, fields } =
            early_result.unwrap_or_else(|| self.sampler().resolve_fields(&detector, detector.detect()?.format))?;
        let config = self.config;
        let is_empty = !detector.has_lines();
        let mut projection = Projection::default();
        let host_columns: Vec<usize> = hosts.iter().map(|host| projection.add_host(&format, host)).collect();
        let mut required_fields = Vec::new();
        let host_names = config.fields.iter().chain(config.get_assigned_field(Role::Host));
        for (bit, ((name, host), &column)) in host_names.zip(&hosts).zip(&host_columns).enumerate() {
            let missing_field_error = format.no_such_field(name);
            // This fails before anything is written.
            if self.has_single_input && is_whole_input && !is_empty && !format.has(host) {
                return Err(missing_field_error);
            }
            required_fields.push(RequiredField { bit, columns: column..column + 1, missing_field_error });
        }
        let mut plan = InputPlan {
            framing: format.framing(line_end.last_byte(), config.max_line, config.resolver.level()),
            columns: ColumnIndexes { host: host_columns[0], ..ColumnIndexes::default() },
            format,
            line_end,
            has_bom,
            is_empty,
            has_unsampled_lines,
            projection,
            hosts,
            host_columns,
            numbers: NumericColumns::default(),
            required_fields,
            existing_name_columns: Vec::new(),
            timestamp_column: None,
            trailing_check: None,
        };
        self.project_roles(&mut plan, &fields, detector.sample(), time_parser)?;
        self.project_keys(&mut plan, &fields);
        self.project_optional_time(&mut plan, detector.sample(), time_parser);
        self.project_added_fields(&mut plan, detector.sample());
        Ok(plan)
    }

    /// Adds the required roles to `plan.projection`, and records their column indexes.
    fn project_roles(
        &self,
        plan: &mut InputPlan,
        fields: &ResolvedFields,
        sample: Padded<'_>,
        time_parser: &TimestampParser,
    ) -> Result<(), FormatError> {
        let InputPlan { format, projection, columns: indexes, numbers, required_fields, .. } = plan;
        for &(role, ref binding) in &fields.roles {
            let columns = match role {
                Role::Host | Role::Referer => {
                    let column = projection.add_host(format, binding);
                    let index = if role == Role::Host { &mut indexes.request_host } else { &mut indexes.referer };
                    *index = Some(column);
                    column..column + 1
                }
                Role::Client => {
                    let columns = projection.add_columns(binding);
                    indexes.client = Some(columns.start);
                    columns
                }
                Role::Time => {
                    numbers.add(format, binding, &format.infer_date_order(sample, binding, time_parser)?, projection)
                }
                _ => numbers.add(format, binding, time_parser, projection),
            };
            let assigned_field = self.config.get_assigned_field(role);
            let missing_field_error =
                assigned_field.map_or_else(|| format.no_such_role(role), |name| format.no_such_field(name));
            required_fields.push(RequiredField { bit: MAX_FIELDS + role as usize, columns, missing_field_error });
        }
        Ok(())
    }

    fn project_keys(&self, plan: &mut InputPlan, fields: &ResolvedFields) {
        let keys = fields.logged_keys.iter().zip(&self.requirements.logged_keys);
        for (bit, (binding, name)) in (MAX_FIELDS + Role::ALL.len()..).zip(keys) {
            let columns = plan.projection.add_key(&plan.format, binding);
            let is_client = plan.format.has_role(binding, Role::Client);
            plan.columns.logged_keys.push(KeyColumns { columns: columns.clone(), is_client });
            plan.required_fields.push(RequiredField {
                bit,
                columns,
                missing_field_error: plan.format.no_such_field(name),
            });
        }
    }

    /// A timeline and a timestamp column use the time if the input has a readable one.
    fn project_optional_time(&self, plan: &mut InputPlan, sample: Padded<'_>, time_parser: &TimestampParser) {
        let needs_timeline = self.requirements.collect_timeline && !self.requirements.requires_role(Role::Time);
        let needs_column = self.requirements.record_syntax == RecordSyntax::TYPED_ROWS;
        if (needs_timeline || needs_column)
            && let Some(binding) = plan.format.role(Role::Time)
            && let Ok(time_parser) = plan.format.infer_date_order(sample, &binding, time_parser)
        {
            if needs_timeline {
                plan.numbers.add(&plan.format, &binding, &time_parser, &mut plan.projection);
            }
            if needs_column {
                plan.timestamp_column = plan.format.find_timestamp_column(sample, &binding, &time_parser);
            }
        }
    }

    /// Projects what shows whether a record already has the fields that are to be added.
    fn project_added_fields(&self, plan: &mut InputPlan, sample: Padded<'_>) {
        let requirements = &self.requirements;
        if FieldSyntax::of(&plan.format) == FieldSyntax::Trailing {
            if let Some(values) = &requirements.trailing_values {
                let host_columns = plan.host_columns.clone();
                let mut resolver = self.config.resolver.clone();
                plan.trailing_check =
                    values.plan_check(&plan.format, sample, &mut plan.projection, host_columns, &mut resolver);
            }
        } else if requirements.record_syntax.matches(&plan.format) {
            plan.existing_name_columns =
                requirements.added_names.iter().map(|name| plan.projection.add_verbatim(name)).collect();
        }
    }
}
