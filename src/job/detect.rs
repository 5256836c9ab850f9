//! Shows how inputs would be read, without reading them whole.

use jiff::Timestamp;
use serde::Serialize;

use super::{Job, files::JobInputs, summary::serialize_error};
use crate::{
    bytes::Padded,
    error::{Error, InputError},
    format::{Detector, FieldBinding, Format, FormatError, ParsedValue, Projection, TimestampParser, is_null_token},
    plan::{FieldRequirements, Sampler, detect_text_input},
    record::{Role, Status},
    source::{BoxedSource, DecodedInput, Input},
};

/// How one input would be read.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Detection {
    /// Its path, or a description.
    pub name: String,
    /// Its format, unless it is empty or none fits.
    pub format: Option<String>,
    /// The fields that hosts would come from.
    pub host_fields: Vec<String>,
    /// The roles that its fields play.
    pub roles: Vec<RoleSample>,
    /// The fields of its first records.
    pub fields: Vec<FieldSample>,
    /// Why it cannot be read as the job asks.
    #[serde(serialize_with = "serialize_error")]
    pub error: Option<InputError>,
}

/// A field, and its first value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FieldSample {
    /// What `--field` calls it.
    pub name: String,
    /// Empty if no record of the sample has one.
    pub value: String,
}

/// A role, and the field that plays it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RoleSample {
    /// `host`, `referer`, `client`, `status`, `bytes`, `duration` or `time`.
    pub role: &'static str,
    /// The field, or the fields that make its value.
    pub field: String,
    /// Its first value, with a duration in milliseconds and a time in UTC.
    pub value: String,
}

impl Job<'_> {
    /// Looks at the first lines of each input.
    pub fn detect(&self, inputs: Vec<Input<'_>>) -> Result<Vec<Detection>, Error> {
        let config = self.validate_config()?;
        let JobInputs { sources, .. } = self.discover_logs(inputs, &self.validate_outputs(None, &[])?)?;
        let sampler = Sampler { config: &config, requirements: &FieldRequirements::new(&config) };
        let detect_source = |source: BoxedSource<'_>| {
            let mut detection = Detection { name: source.name().to_owned(), ..Detection::default() };
            detection.error = fill_detection(&mut detection, source, sampler).err();
            detection
        };
        Ok(sources.into_iter().map(detect_source).collect())
    }
}

/// On an error, `detection` keeps what was found before it.
fn fill_detection(
    detection: &mut Detection,
    mut source: BoxedSource<'_>,
    sampler: Sampler<'_>,
) -> Result<(), InputError> {
    let time_parser = sampler.config.build_timestamp_parser(source.modification_time());
    let mut input = DecodedInput::new(source.open()?, None)?;
    let detector = sampler.sample_input(&mut input).detector;
    input.take_error().map_or(Ok(()), Err)?;
    detect_text_input(&mut input, |_| describe_sample(detection, &detector, sampler, &time_parser))
}

fn describe_sample(
    detection: &mut Detection,
    detector: &Detector<'_>,
    sampler: Sampler<'_>,
    time_parser: &TimestampParser,
) -> Result<(), FormatError> {
    if !detector.has_lines() {
        return Ok(());
    }
    let mut format = detector.detect()?.format;
    detection.format = Some(format.title());
    let fields = format.schema.fields.iter();
    detection.fields =
        fields.map(|field| FieldSample { name: field.name.clone(), value: field.example.clone() }).collect();
    sampler.config.assignments.iter().try_for_each(|assignment| format.assign(assignment))?;
    let sample_role = |role: Role| {
        let binding = format.role(role).filter(|binding| format.has(binding))?;
        let value = find_first_value(&format, detector.sample(), &binding, time_parser).unwrap_or_default();
        Some(RoleSample { role: role.name(), field: format.describe(&binding), value })
    };
    detection.roles = Role::ALL.into_iter().filter_map(sample_role).collect();
    let resolved = sampler.resolve_fields(detector, format)?;
    detection.host_fields = resolved.hosts.iter().map(|host| resolved.format.describe(host)).collect();
    Ok(())
}

fn find_first_value(
    format: &Format,
    sample: Padded<'_>,
    binding: &FieldBinding,
    time_parser: &TimestampParser,
) -> Option<String> {
    let time_parser = format.infer_date_order(sample, binding, time_parser).unwrap_or_else(|_| time_parser.clone());
    let number =
        format.parse_sample_values(sample, binding, &time_parser).into_iter().find(|it| *it != ParsedValue::Absent);
    match (binding.role?, number) {
        (Role::Duration, Some(ParsedValue::Value(nanos))) => return Some(format!("{} ms", nanos as f64 / 1e6)),
        (Role::Time, Some(ParsedValue::Value(nanos))) => {
            return Some(Timestamp::from_nanosecond(nanos.into()).ok()?.to_string());
        }
        _ => {}
    }
    let mut projection = Projection::default();
    let column = projection.add_value(binding);
    format.read_sample(sample, &projection, |_, block, batch| {
        let records =
            batch.column(column).iter().zip(batch.statuses()).filter(|(_, status)| **status == Status::Record);
        let text = records.map(|(&span, _)| batch.values(block)(span).bytes()).find(|text| !is_null_token(text))?;
        Some(String::from_utf8_lossy(text).into_owned())
    })
}
