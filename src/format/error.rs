//! Errors of format detection and field resolution.

/// Why an input cannot be parsed with the given options.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// No format fits the first lines.
    #[error(
        "the format is not recognised. The first line is {first_line:?}. Give the server's format string with \
         --log-format, or a name from `sitefold formats` with --format"
    )]
    Unrecognised {
        /// The start of the first line that is not blank.
        first_line: String,
    },
    /// The input is not text.
    #[error("the input is {kind}, not a text log; {advice}")]
    Binary {
        /// What it is, with an article.
        kind: &'static str,
        /// How to get a log from it.
        advice: &'static str,
    },
    /// The input is one JSON document.
    #[error(
        "the input is a JSON array or indented JSON, not one object a line; convert it with `jq -c '.[]'` or `jq -c .`"
    )]
    NotJsonLines,
    /// No format has this name.
    #[error("unknown --format {0:?}; the formats are {names}",
        names = super::formats().map(|format| format.name).collect::<Vec<_>>().join(", "))]
    UnknownName(String),
    /// A server's format string is invalid, for this reason.
    #[error("invalid --log-format: {0}")]
    BadLogFormat(String),
    /// The first lines do not match the requested format.
    #[error("{lacking}. The first line is {first_line:?}. Correct that option, or omit it to detect the format")]
    Mismatch {
        /// A description of the mismatch.
        lacking: &'static str,
        /// The start of the first line that is not blank.
        first_line: String,
    },
    /// Two formats match, and they would give different results.
    #[error("ambiguous format: lines match both {0} and {1}; choose with --format {0} or --format {1}")]
    Ambiguous(&'static str, &'static str),
    /// No field is known to hold a host.
    #[error(
        "this {format} log has no known host field; choose one with --field. Its fields are {}",
        format_field_list(fields)
    )]
    NoHost {
        /// The format's name.
        format: &'static str,
        /// The fields in the sample.
        fields: Vec<String>,
    },
    /// A metric, a key or a filter needs a role that no field has.
    #[error(
        "this {format} log has no known {role} field; if it has one, name it with --role {role}=FIELD. Its fields \
         are {}",
        format_field_list(fields)
    )]
    NoSuchRole {
        /// The role's name.
        role: &'static str,
        /// The format's name.
        format: &'static str,
        /// The fields in the sample.
        fields: Vec<String>,
    },
    /// This text is not a valid role assignment.
    #[error(
        "--role takes ROLE=FIELD or duration=FIELD:UNIT, not {0:?}; the roles are {names}",
        names = crate::record::Role::ALL.map(crate::record::Role::name).join(", ")
    )]
    BadRole(String),
    /// This field has durations without a unit.
    #[error(
        "the unit of {0:?} is not known; pass --role duration={name}:ms with the unit ns, us, ms or s",
        name = .0.escape_debug()
    )]
    NoUnit(String),
    /// The dates may have their day or their month first.
    #[error("ambiguous date order, as in 05/02/2026; pass --date-order dmy or --date-order mdy")]
    DateOrder,
    /// No record has the requested field.
    #[error(
        "no record of this {format} log has the field {field:?}; check the name. Its fields are {}",
        format_field_list(fields)
    )]
    NoSuchField {
        /// The requested field.
        field: String,
        /// The format's name.
        format: &'static str,
        /// The fields in the sample.
        fields: Vec<String>,
    },
}

/// The names come from the log, so control characters are escaped.
fn format_field_list(fields: &[String]) -> String {
    const MAX_LISTED_FIELDS: usize = 60;
    let names = fields.iter().take(MAX_LISTED_FIELDS).map(|name| name.escape_debug().take(80).collect());
    let more = (fields.len() > MAX_LISTED_FIELDS).then(|| format!("and {} more", fields.len() - MAX_LISTED_FIELDS));
    names.chain(more).collect::<Vec<String>>().join(", ")
}
