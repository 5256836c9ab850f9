//! The options that select and describe the inputs.

use std::path::PathBuf;

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};

use crate::{
    job::{DateOrder, Job},
    source::Input,
};

#[derive(Args)]
pub(super) struct InputArgs {
    /// Logs or directories of logs, compressed or not. None, or -, is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Where the host is: a role (host, referer, client), a column's name or number, or a JSON path
    #[arg(long, value_name = "NAME", help_heading = "Input")]
    field: Vec<String>,

    /// Give a role to a field: client=peer, or duration=took:ms with a unit (ns, us, ms, s)
    #[arg(long, value_name = "ROLE=FIELD", help_heading = "Input")]
    role: Vec<String>,

    /// Read this format instead of detecting it; `sitefold formats` lists them
    #[arg(long, value_name = "NAME", help_heading = "Input")]
    format: Option<String>,

    /// Read lines that follow this nginx log_format, Apache LogFormat or Squid logformat
    #[arg(long, value_name = "STRING", help_heading = "Input", allow_hyphen_values = true)]
    log_format: Option<String>,

    /// In directories, read only the files that match, such as 'access.log*'
    #[arg(long, value_name = "PATTERN", help_heading = "Input")]
    glob: Vec<String>,

    /// The zone of time buckets, --since, --until and times in the output: Europe/Paris, +02:00, local [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, help_heading = "Time")]
    tz: Option<String>,

    /// The zone of time stamps that have none [default: that of --tz; without it, local if --since or --until is a time ago]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, help_heading = "Time")]
    log_tz: Option<String>,

    /// The year in which each input starts, if its time stamps have none [default: the latest that the file's age allows]
    #[arg(long, value_name = "YEAR", help_heading = "Time")]
    year: Option<i16>,

    /// Whether 05/02/2026 has its day or its month first
    #[arg(long, value_name = "ORDER", value_parser = date_order(), help_heading = "Time")]
    date_order: Option<DateOrder>,
}

impl InputArgs {
    pub(super) fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    pub(super) fn apply(self, job: &mut Job<'_>) -> Vec<Input<'static>> {
        job.fields = self.field;
        job.format = self.format;
        job.log_format = self.log_format;
        job.globs = self.glob;
        job.roles = self.role;
        job.time_zone = self.tz;
        job.log_time_zone = self.log_tz;
        job.year = self.year;
        job.date_order = self.date_order;
        to_inputs(self.files)
    }
}

/// None, or `-`, is standard input.
pub(super) fn to_inputs(files: Vec<PathBuf>) -> Vec<Input<'static>> {
    let input = |path: PathBuf| if path.as_os_str() == "-" { Input::Stdin } else { Input::Path(path) };
    if files.is_empty() { vec![Input::Stdin] } else { files.into_iter().map(input).collect() }
}

fn date_order() -> impl TypedValueParser<Value = DateOrder> {
    PossibleValuesParser::new(["dmy", "mdy"])
        .map(|name| if name == "dmy" { DateOrder::DayFirst } else { DateOrder::MonthFirst })
}
