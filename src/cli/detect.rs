//! `sitefold detect` and `sitefold formats`

use clap::Args;

use super::{FAILED, columns::format_columns, inputs::InputArgs, print, write_stderr};
use crate::{
    error::Error,
    job::{Detection, Job},
    list::SuffixList,
    text::escape_control_chars,
};

/// Show a log's format, its fields, and which one holds the host
#[derive(Args)]
#[command(after_help = "\
Examples:
  sitefold detect access.log
  sitefold detect access.log --log-format '$remote_addr [$time_local] $host \"$request\" $status'")]
pub(super) struct Detect {
    /// Write one JSON object for each input
    #[arg(long, value_name = "FORMAT", value_parser = ["jsonl"], help_heading = "Output")]
    to: Option<String>,

    #[command(flatten)]
    inputs: InputArgs,
}

impl Detect {
    pub(super) fn run(self) -> Result<u8, Error> {
        let mut job = Job::new(SuffixList::bundled());
        let inputs = self.inputs.apply(&mut job);
        let mut status = 0;
        for (index, detection) in job.detect(inputs)?.iter().enumerate() {
            let text = match self.to {
                Some(_) => serde_json::to_string(detection).expect("a detection has only text") + "\n",
                None => "\n".repeat(index.min(1)) + &describe(detection),
            };
            print(text.as_bytes())?;
            if let Some(error) = &detection.error {
                write_stderr(&format!("sitefold: {}: {error}\n", detection.name));
                status = FAILED;
            }
        }
        Ok(status)
    }
}

fn describe(Detection { name, format, host_fields, roles, fields, error }: &Detection) -> String {
    let Some(format) = format else {
        return format!("{name}: {}\n", if error.is_some() { "unknown" } else { "empty" });
    };
    let mut text = format!("{name}: {format}\n");
    if !host_fields.is_empty() {
        text += &format!("sites come from {}\n", escape_control_chars(&host_fields.join(" and ")));
    }
    text += "roles\n";
    text += &format_columns("  ", roles.iter().map(|sample| [sample.role, &sample.field, &sample.value]));
    text + "fields\n" + &format_columns("  ", fields.iter().map(|sample| [&sample.name, &sample.value]))
}

pub(super) fn list_formats() -> Result<u8, Error> {
    let rows = crate::format::formats().map(|format| {
        let aliases = format.aliases.iter().map(|alias| format!(", {alias}"));
        [format.name.to_owned() + &aliases.collect::<String>(), format.about.to_owned()]
    });
    print(format_columns("", rows).as_bytes()).map(|()| 0)
}
