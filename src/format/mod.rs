//! Log formats: a few syntaxes, the named formats over them, and detection.

mod batch;
mod binary;
mod buffer;
mod condition;
mod detect;
mod error;
mod escape;
mod fields;
mod fingerprint;
mod framer;
mod framing;
mod host_columns;
mod json;
mod lines;
mod named;
mod null;
mod pairs;
mod reader;
mod roles;
mod select;
mod table;
mod template;
mod trailing;
mod value;
mod wrapper;

use std::sync::Arc;

pub(crate) use binary::{explain_detection_error, identify_binary_format};
pub(crate) use buffer::{HEADROOM, ReadBuffer};
use detect::InferredSchema;
pub(crate) use detect::{Detector, FormatChoice};
pub use error::FormatError;
use fearless_simd::Level;
pub(crate) use fields::{EXTRA, Fields, NamedValue, ValueKind, ValueType};
pub(crate) use fingerprint::{DISTINCTIVE_LINE_COUNT, Fingerprint, FingerprintBuilder, HEAD_BYTES, hash_lines};
pub(crate) use framer::{EndPolicy, FramedBlock, InputEnd, ReadStatus, RecordFramer, ResumePoint};
pub(crate) use framing::{Frame, Framing};
pub(crate) use json::Validator;
pub(crate) use lines::{LineEnd, count_leading_nuls};
pub use named::{FormatInfo, formats};
pub(crate) use null::{NULL_MARKER, is_empty_or_null_marker, is_null_marker, is_null_token};
pub(crate) use pairs::Pairs;
pub(crate) use reader::{Projection, Reader};
pub(crate) use select::{Assignment, FieldBinding};
pub(crate) use table::{Dialect, Table, TableHeader};
use template::Templates;
pub(crate) use trailing::{TrailingCheck, TrailingValues};
pub(crate) use value::{NumericColumns, ParsedValue, TimestampParser, ValueParser, YearRule};
use wrapper::Wrappers;

use crate::{
    bytes::Padded,
    record::{Batch, Block, Role},
};

/// A field that a parser extracts.
#[derive(Clone, Debug, PartialEq, Eq)]
struct ProjectedField {
    name: String,
    /// Whether to return the raw span, with quotes and escapes, so that the value can be replaced.
    verbatim: bool,
}

/// The parser of one syntax. Its projected fields become the columns of its batches.
trait Parser: Send {
    /// Parses `batch.contents`, which are spans of `block.text`.
    fn parse(&mut self, level: Level, block: &Block<'_>, batch: &mut Batch);

    /// Appends all fields of `line` to `fields`, and returns whether it is a record. `index` is its index in the last
    /// batch.
    fn fields(&mut self, index: usize, line: Padded<'_>, fields: &mut Fields) -> bool;

    /// The index of the last batch's first line that is a header which the parser cannot follow.
    fn first_changed_header(&self) -> Option<usize> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Lines,
    Json,
    Pairs(Pairs),
    Table(Arc<Table>),
    Templates(Arc<Templates>),
}

impl Syntax {
    fn parser(&self, projected_fields: &[ProjectedField], strict: bool) -> Box<dyn Parser> {
        match self {
            Self::Lines => Box::new(lines::LineParser { columns: projected_fields.len() }),
            Self::Json => Box::new(json::JsonParser::new(projected_fields, strict)),
            Self::Pairs(pairs) => Box::new(pairs::PairParser::new(*pairs, projected_fields)),
            Self::Table(table) => Box::new(table::TableParser::new(table.clone(), projected_fields, strict)),
            Self::Templates(templates) => {
                Box::new(template::TemplateParser::new(templates.clone(), projected_fields, strict))
            }
        }
    }

    /// Whether each record names its own fields.
    pub(crate) fn is_open(&self) -> bool {
        matches!(self, Self::Json | Self::Pairs(_))
    }

    /// Whether a record may have the field `name` although the sample lacks it.
    fn accepts(&self, name: &str) -> bool {
        match self {
            Self::Lines => false,
            Self::Json | Self::Pairs(_) => true,
            Self::Table(table) => {
                table.dialect != Dialect::Spreadsheet || table::position(&table.names, name).is_some()
            }
            Self::Templates(templates) => templates.accepts(name),
        }
    }
}

/// How to read one input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub(crate) name: &'static str,
    pub(crate) syntax: Syntax,
    pub(crate) wrappers: Wrappers,
    /// The condition that separates requests from other lines. Empty if all lines are requests.
    requests: &'static str,
    /// Roles that the format assigns, as [`FieldBinding::parse`] reads them. Others follow from the fields' names.
    roles: Vec<(Role, String)>,
    /// A field that holds DNS query names although its name does not show that. Empty if there is none.
    query_name_field: &'static str,
    /// In a named format, `--field host` means the role, even if a field has that name.
    is_named: bool,
    /// The `strftime` layout that a format string gives the time role.
    time_layout: Option<Arc<str>>,
    pub(crate) schema: InferredSchema,
}

impl Format {
    /// The name, with any wrappers: `combined in docker`.
    pub(crate) fn title(&self) -> String {
        [self.name].into_iter().chain(self.wrappers.names().rev()).collect::<Vec<_>>().join(" in ")
    }

    /// The header line of a table that has one and no wrappers.
    pub(crate) fn get_header_line(&self) -> Option<&[u8]> {
        self.table().map(|table| &table.header[..]).filter(|line| !line.is_empty() && self.wrappers.is_empty())
    }

    /// The header of a CSV or TSV log that has no wrappers.
    pub(crate) fn get_table_header(&self) -> Option<TableHeader> {
        let table = self.table().filter(|table| table.dialect == Dialect::Spreadsheet)?;
        self.get_header_line().map(|line| TableHeader { line: line.to_vec(), separator: table.separator })
    }

    pub(crate) fn table(&self) -> Option<&Table> {
        if let Syntax::Table(table) = &self.syntax { Some(table) } else { None }
    }
}
