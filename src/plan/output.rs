//! Decides how each input's records are written, so that together they make one valid output.

use std::{collections::HashSet, sync::Mutex};

use super::{
    FieldRequirements, InputPlan, InputPlanner, JobConfig, SamplingMode,
    syntax::{RecordSyntax, get_spreadsheet},
};
use crate::{
    encode::{Addition, CELL_END, Conversion, FieldSyntax, Layout, Lookup, OutputFormat},
    error::{Error, InputError},
    format::{Table, TrailingValues, ValueType},
    rollup::{OutputSchema, TableColumns},
    runtime::lock,
    source::{BoxedSource, DecodedInput},
};

fn describe_table(table: &Table, input_name: &str) -> TableColumns {
    let names = table.names.iter().map(|name| name.to_lowercase()).collect();
    TableColumns { separator: table.separator, names, input_name: input_name.to_owned() }
}

fn have_same_columns(table: &Table, first: &TableColumns) -> bool {
    describe_table(table, &first.input_name) == *first
}

/// What is added to records, and how they are written.
pub(crate) struct RecordOptions {
    /// `None` keeps each input's format.
    pub(crate) format: Option<OutputFormat>,
    /// For each host field, under their final names.
    pub(crate) additions: Vec<Vec<Addition>>,
    pub(crate) replace: bool,
    /// The values that an already enriched text log would end in.
    pub(crate) trailing_values: Option<TrailingValues>,
}

impl RecordOptions {
    /// What has to be the same for all the records of one output, each under its option's name.
    pub(crate) fn list_settings(&self) -> [(String, String); 3] {
        let additions: Vec<_> =
            self.additions.iter().flatten().map(|added| format!("{}={}", added.name, added.field.name())).collect();
        let format =
            self.format.map(|format| if format == OutputFormat::Json { OutputFormat::JsonLines } else { format });
        let format = format.map_or("each input's own".to_owned(), OutputFormat::name);
        let settings =
            [("--add", additions.join(",")), ("--replace", self.replace.to_string()), ("the output format", format)];
        settings.map(|(name, value)| (name.to_owned(), value))
    }
}

/// How one input's records are written.
pub(crate) struct OutputPlan {
    pub(crate) layout: Layout,
    /// Written before the input's first record.
    pub(crate) preamble: Vec<u8>,
}

/// The columns that the first input with a table has fixed.
#[derive(Default)]
struct OutputSchemaState {
    conversion: Option<Conversion>,
    /// A table that is not converted.
    table: Option<TableColumns>,
    /// Whether several inputs have to be converted to share a table.
    must_convert: bool,
    /// The columns of the inputs that could be sampled in advance.
    union_columns: Vec<(String, Option<ValueType>)>,
    /// Whether anything may precede the next input in the output.
    has_started: bool,
}

pub(crate) struct OutputPlanner {
    options: RecordOptions,
    added_names: Vec<String>,
    syntax: RecordSyntax,
    schema: Mutex<OutputSchemaState>,
}

impl OutputPlanner {
    pub(crate) fn new(options: RecordOptions) -> Result<Self, Error> {
        let syntax = match options.format {
            None => RecordSyntax::Original,
            Some(OutputFormat::Json | OutputFormat::JsonLines) => RecordSyntax::Json,
            Some(OutputFormat::Csv) => RecordSyntax::Table { separator: b',' },
            Some(OutputFormat::Tsv) => RecordSyntax::Table { separator: b'\t' },
            Some(OutputFormat::Parquet) => RecordSyntax::TYPED_ROWS,
            Some(format) => {
                let name = format.name();
                return Err(Error::Usage(format!(
                    "records cannot be written as {name}; pass --to jsonl, csv, tsv or parquet"
                )));
            }
        };
        let added_names = options.additions.iter().flatten().map(|addition| addition.name.clone()).collect();
        Ok(Self { added_names, options, syntax, schema: Mutex::default() })
    }

    /// For an output that already has content.
    pub(crate) fn resume(&self, saved: &OutputSchema) {
        let mut schema = lock(&self.schema);
        schema.has_started = true;
        schema.table.clone_from(&saved.table);
        if let (RecordSyntax::Table { separator }, Some(names)) = (self.syntax, &saved.columns) {
            let columns = names.iter().map(|name| (name.clone(), ValueType::Text)).collect();
            schema.conversion = Some(Conversion::Table { separator, columns });
            schema.must_convert = true;
        }
    }

    pub(crate) fn get_schema(&self) -> OutputSchema {
        let schema = lock(&self.schema);
        let columns = match &schema.conversion {
            Some(Conversion::Table { columns, .. }) => Some(columns.iter().map(|(name, _)| name.clone()).collect()),
            _ => None,
        };
        OutputSchema { columns, table: schema.table.clone(), directive: None }
    }

    pub(crate) fn add_requirements(&self, requirements: &mut FieldRequirements) {
        requirements.record_syntax = self.syntax;
        requirements.added_names.clone_from(&self.added_names);
        requirements.trailing_values.clone_from(&self.options.trailing_values);
        if matches!(self.syntax, RecordSyntax::Table { .. }) {
            requirements.sampling_mode = SamplingMode::FullSchema;
        }
    }

    /// The header comes first, so it depends on all the inputs. Failures are reported when each is read.
    pub(crate) fn infer_union_schema(&self, config: &JobConfig<'_>, sources: &[BoxedSource<'_>]) {
        let schema = &mut *lock(&self.schema);
        let has_header = schema.conversion.is_some() || schema.table.is_some();
        if has_header || sources.len() <= 1 || !matches!(self.syntax, RecordSyntax::Table { .. }) {
            return;
        }
        let mut requirements = FieldRequirements::new(config);
        self.add_requirements(&mut requirements);
        let input_planner = InputPlanner::new(config, requirements, sources.len());
        let mut first_table = None;
        let mut known_columns = HashSet::new();
        for source in sources {
            let Some(raw_input) = source.open_preview() else {
                schema.must_convert = true;
                continue;
            };
            let Ok(mut input) = raw_input.and_then(|raw| DecodedInput::new(raw, None)) else { continue };
            let Ok(plan) = input_planner.plan_input(&mut input, source.modification_time()) else { continue };
            if plan.is_empty {
                // Oversized lines need the `_raw` column.
                schema.must_convert |= plan.has_unsampled_lines;
                continue;
            }
            let matches_first =
                |table: &Table| have_same_columns(table, first_table.get_or_insert_with(|| describe_table(table, "")));
            schema.must_convert |=
                !self.syntax.matches(&plan.format) || !get_spreadsheet(&plan.format).is_some_and(matches_first);
            schema
                .union_columns
                .extend(plan.list_output_columns().filter(|column| known_columns.insert(column.clone())));
        }
    }

    pub(crate) fn writes_typed_rows(&self) -> bool {
        self.syntax == RecordSyntax::TYPED_ROWS
    }

    /// The header of typed rows, for inputs that gave none.
    pub(crate) fn encode_default_header(&self) -> Vec<u8> {
        let mut header = Vec::new();
        Conversion::table(CELL_END, &[], &self.added_names).push_header(&self.options.additions.concat(), &mut header);
        header
    }

    /// Has to be called for the inputs in output order.
    pub(crate) fn plan_output(&self, input_name: &str, plan: &InputPlan) -> Result<OutputPlan, InputError> {
        let mut schema = lock(&self.schema);
        let converts = schema.must_convert || schema.conversion.is_some() || !self.syntax.matches(&plan.format);
        // An input that comes in a later round cannot change the header.
        if let Some(table) = schema.table.as_ref().filter(|_| converts && !plan.is_empty) {
            return Err(InputError::OtherColumns { first: table.input_name.clone() });
        }
        let is_first = !std::mem::replace(&mut schema.has_started, true);
        drop(schema);
        if let Some(name) = self.find_name_conflict(plan, converts).filter(|_| !self.options.replace) {
            return Err(InputError::Clash { line: None, name: name.clone() });
        }
        let mut preamble = Vec::new();
        let mut conversion = None;
        let mut shares_header = false;
        if converts {
            conversion = Some(self.plan_conversion(plan, &mut preamble));
        } else {
            shares_header = self.has_earlier_header(input_name, plan)?;
            if plan.has_bom && is_first {
                preamble.extend_from_slice("\u{feff}".as_bytes());
            }
        }
        let syntax = conversion.as_ref().map_or(FieldSyntax::of(&plan.format), Conversion::syntax);
        let additions = plan.host_columns.iter().zip(&self.options.additions);
        let layout = Layout {
            syntax,
            conversion,
            shares_header,
            lookups: additions.map(|(&column, additions)| Lookup::new(column, additions, syntax)).collect(),
            existing: if converts { Vec::new() } else { plan.existing_name_columns.clone() },
            names: self.added_names.clone(),
            trailing: plan.trailing_check.clone(),
            replace: self.options.replace,
            time: plan.timestamp_column.as_ref().map(|(_, parser)| parser.clone()),
        };
        Ok(OutputPlan { layout, preamble })
    }

    /// An added name that the sampled records already have.
    fn find_name_conflict(&self, plan: &InputPlan, converts: bool) -> Option<&String> {
        let format = &plan.format;
        if plan.trailing_check.as_ref().is_some_and(|check| check.is_in_sample) {
            return self.added_names.first();
        }
        let shares_namespace =
            converts || FieldSyntax::of(format) != FieldSyntax::Trailing && !format.wrappers.is_json();
        let is_same_name =
            |column: &str, name: &str| column == name || format.table().is_some() && column.eq_ignore_ascii_case(name);
        let is_column = |name: &&String| format.schema.columns().any(|column| is_same_name(column, name));
        self.added_names.iter().find(is_column).filter(|_| shares_namespace)
    }

    /// The first input that needs a table's header gets it in `preamble`.
    fn plan_conversion(&self, plan: &InputPlan, preamble: &mut Vec<u8>) -> Conversion {
        let mut schema = lock(&self.schema);
        match (self.syntax, &schema.conversion) {
            (_, Some(conversion)) => conversion.clone(),
            (RecordSyntax::Table { separator }, None) if !plan.is_empty || plan.has_unsampled_lines => {
                let columns: Vec<_> = schema.union_columns.iter().cloned().chain(plan.list_output_columns()).collect();
                let conversion = Conversion::table(separator, &columns, &self.added_names);
                conversion.push_header(&self.options.additions.concat(), preamble);
                schema.conversion.insert(conversion).clone()
            }
            _ => Conversion::Json,
        }
    }

    /// Whether an earlier input's header stands for this one's. Fails if their columns differ.
    fn has_earlier_header(&self, input_name: &str, plan: &InputPlan) -> Result<bool, InputError> {
        let Some(table) = get_spreadsheet(&plan.format).filter(|_| !plan.is_empty) else { return Ok(false) };
        match &mut lock(&self.schema).table {
            Some(first_table) if have_same_columns(table, first_table) => Ok(true),
            Some(first_table) => Err(InputError::OtherColumns { first: first_table.input_name.clone() }),
            unset => {
                *unset = Some(describe_table(table, input_name));
                Ok(false)
            }
        }
    }
}
