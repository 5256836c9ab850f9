//! Reads an input's first lines until its format and fields are known.

use memchr::memchr;

use super::{FieldRequirements, JobConfig, SamplingMode, requirements::ResolvedFields};
use crate::{
    bytes::Padded,
    error::InputError,
    format::{
        Detector, FieldBinding, Format, FormatError, LineEnd, count_leading_nuls, explain_detection_error,
        identify_binary_format,
    },
    record::Role,
    source::{DecodedInput, ReadMode},
};

/// Detection stops at the first of these line counts at which it is confident, and at the last in any case.
const SAMPLE_LINE_THRESHOLDS: [usize; 3] = [64, 256, MAX_SAMPLE_LINES];
const MAX_SAMPLE_LINES: usize = 1000;
/// Detection holds this much beyond one longest line.
const MAX_SAMPLE_BYTES: usize = 16 << 20;
/// Without a line feed in this many bytes, a carriage return ends lines.
const LINE_END_SAMPLE_BYTES: usize = 32 << 10;

pub(crate) struct ResolvedFormat {
    pub(crate) format: Format,
    pub(crate) hosts: Vec<FieldBinding>,
    pub(super) fields: ResolvedFields,
}

/// What an input's first lines show.
pub(crate) struct DetectionSample<'a> {
    pub(crate) detector: Detector<'a>,
    pub(super) line_end: LineEnd,
    /// Present if detection ended early.
    pub(super) early_result: Option<Result<ResolvedFormat, FormatError>>,
    /// Whether detection read the input to its end.
    pub(super) is_whole_input: bool,
    /// Whether the input has lines that detection did not see: oversized ones, or any after the sample.
    pub(super) has_unsampled_lines: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Sampler<'a> {
    pub(crate) config: &'a JobConfig<'a>,
    pub(crate) requirements: &'a FieldRequirements,
}

impl<'a> Sampler<'a> {
    pub(crate) fn sample_input(&self, input: &mut DecodedInput<'_>) -> DetectionSample<'a> {
        let config = self.config;
        while !input.head().bytes().contains(&b'\n') && input.head().len < LINE_END_SAMPLE_BYTES && input.read_more() {}
        let line_end = LineEnd::of(input.head().bytes());
        let mode = self.requirements.sampling_mode;
        let is_live = mode == SamplingMode::LowLatency && input.read_mode == ReadMode::Available;
        let threshold_mode = if mode == SamplingMode::LowLatency { SamplingMode::Default } else { mode };
        let mut detector = Detector::new(config.format_choice.as_ref(), config.fields);
        let mut line_start = 0;
        let mut search_start = 0;
        let mut line_count = 0;
        let mut checked_line_count = 0;
        let mut has_oversized_line = false;
        let early_result = loop {
            let head = input.head();
            let end = match memchr(line_end.last_byte(), &head.bytes()[search_start..]) {
                Some(offset) => search_start + offset,
                None if input.has_ended() && line_start < head.len => head.len,
                None if input.has_ended() || head.len > config.max_line + MAX_SAMPLE_BYTES => break None,
                None => {
                    if is_live
                        && std::mem::replace(&mut checked_line_count, line_count) < line_count
                        && let Some(result) = self.try_finish_detection(&detector, mode)
                    {
                        break Some(result);
                    }
                    search_start = head.len;
                    input.read_more();
                    continue;
                }
            };
            let start = line_start + count_leading_nuls(&head.bytes()[line_start..end]);
            let line = head.slice(start, end - usize::from(head.bytes()[start..end].ends_with(b"\r")));
            let is_oversized = end - start > config.max_line;
            detector.observe(if is_oversized { Padded { len: 0, ..line } } else { line });
            line_start = head.len.min(end + 1);
            search_start = line_start;
            has_oversized_line |= is_oversized;
            // Leading oversized lines do not use up the sample.
            if is_oversized && !detector.has_lines() {
                continue;
            }
            line_count += 1;
            if line_count >= MAX_SAMPLE_LINES && detector.has_lines() {
                break None;
            }
            if SAMPLE_LINE_THRESHOLDS.contains(&line_count)
                && let Some(result) = self.try_finish_detection(&detector, threshold_mode)
            {
                break Some(result);
            }
        };
        DetectionSample {
            detector,
            line_end,
            is_whole_input: early_result.is_none() && input.has_ended() && line_count < MAX_SAMPLE_LINES,
            early_result,
            has_unsampled_lines: has_oversized_line || !input.has_ended(),
        }
    }

    /// Returns the result of detection if more lines are unlikely to change it.
    pub(super) fn try_finish_detection(
        &self,
        detector: &Detector<'_>,
        mode: SamplingMode,
    ) -> Option<Result<ResolvedFormat, FormatError>> {
        let format = detector.detect().ok().filter(|result| result.is_confident && detector.has_lines())?.format;
        let fields_may_change =
            format.syntax.is_open() || format.table().is_some_and(|table| table.dialect.has_directives());
        let resolved = match self.resolve_fields(detector, format) {
            Err(error @ (FormatError::NoSuchRole { .. } | FormatError::NoUnit(_))) if !fields_may_change => {
                return Some(Err(error));
            }
            resolved => resolved.ok()?,
        };
        let host = &resolved.hosts[0];
        // Later records, or a later header, may have the host for which the referrer is the fallback.
        let is_fallback = self.config.fields.is_empty() && host.role != Some(Role::Host);
        // Only the whole sample shows whether every record meets the host's condition.
        let is_final = match mode {
            SamplingMode::LowLatency => true,
            SamplingMode::Default => !(fields_may_change && is_fallback) && host.condition.is_none(),
            SamplingMode::FullSchema => !fields_may_change && host.condition.is_none(),
        };
        let mut bindings = resolved.hosts.iter().chain(resolved.fields.roles.iter().map(|(_, binding)| binding));
        (is_final && bindings.all(|binding| resolved.format.is_confident_in(binding))).then_some(Ok(resolved))
    }

    /// Binds the host fields and the required roles and keys to fields of `format`.
    pub(crate) fn resolve_fields(
        &self,
        detector: &Detector<'_>,
        mut format: Format,
    ) -> Result<ResolvedFormat, FormatError> {
        let config = self.config;
        if !detector.has_lines() {
            let hosts = vec![format.default_field().unwrap_or(FieldBinding::of("")); config.fields.len().max(1)];
            return Ok(ResolvedFormat { format, hosts, fields: self.requirements.create_placeholder_fields() });
        }
        if let Some(values) = &self.requirements.trailing_values
            && config.format_choice.is_none()
            && config.fields.iter().all(|field| field.parse::<usize>().is_err())
            && format.table().is_some()
            && values.is_enriched_host_list(detector.sample().bytes(), &mut config.resolver.clone())
        {
            format = detector.build_lines_format();
        }
        config.assignments.iter().try_for_each(|assignment| format.assign(assignment))?;
        let hosts: Vec<FieldBinding> = match config.fields {
            [] if config.get_assigned_field(Role::Host).is_some() => vec![format.required_role(Role::Host)?],
            [] if config.prefers_site_field
                && let Some(site) = format.find_site_field() =>
            {
                vec![site]
            }
            [] => vec![format.default_field()?],
            names => names.iter().map(|name| format.field(name)).collect::<Result<_, _>>()?,
        };
        Ok(ResolvedFormat { fields: self.requirements.resolve(&format, &hosts[0])?, format, hosts })
    }
}

/// Calls `detect` on a sampled input unless it is binary. A read error or binary content explains a failure.
pub(crate) fn detect_text_input<T>(
    input: &mut DecodedInput<'_>,
    detect: impl FnOnce(&DecodedInput<'_>) -> Result<T, FormatError>,
) -> Result<T, InputError> {
    let head = input.head().bytes();
    let result = match identify_binary_format(head) {
        Some(error) => Err(error),
        None if head.is_empty() && input.nul_count > 0 => Err(FormatError::UNKNOWN_BINARY),
        None => detect(input).map_err(|error| explain_detection_error(error, head)),
    };
    result.map_err(|error| input.take_error().map_or(error.into(), InputError::Io))
}
