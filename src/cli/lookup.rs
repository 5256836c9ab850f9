//! `sitefold lookup`

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader, Read, Write},
};

use clap::{Args, ValueEnum};
use rayon::prelude::*;

use super::{
    columns::{Columns, format_columns},
    list_source::ListSource,
    print,
};
use crate::{
    error::Error,
    host::Resolver,
    inspect::Explanation,
    sink::{Output, OutputWriter},
    source::{DecodedInput, Input},
};

const MAX_LINE: usize = 16 << 20;
const READ_BYTES: usize = 256 << 10;
/// Values that one thread explains at a time.
const VALUES_PER_TASK: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum View {
    Table,
    Detail,
    Json,
    Jsonl,
    Csv,
    Tsv,
}

/// Explain hosts or URLs: site, suffix, and the rules that decide
#[derive(Args)]
#[command(after_help = "\
Examples:
  sitefold lookup www.city.kobe.jp
  sitefold lookup www.example.co.uk https://shop.example.github.io/
  sitefold lookup --icann-only --to csv < hosts.txt")]
pub(super) struct Lookup {
    /// Hosts or URLs. With none, one is read from each line of standard input
    #[arg(value_name = "VALUE")]
    values: Vec<OsString>,

    /// The output format [default: detail for one argument, else table]
    #[arg(long, value_name = "FORMAT")]
    to: Option<View>,

    #[command(flatten)]
    list: ListSource,
}

impl Lookup {
    pub(super) fn run(self) -> Result<u8, Error> {
        let view = self.to.unwrap_or(if self.values.len() == 1 { View::Detail } else { View::Table });
        self.list.with_resolver(|resolver| {
            let mut writer = Writer { view, resolver, columns: Columns::new(), parts: Vec::new(), has_started: false };
            if self.values.is_empty() {
                writer.explain_standard_input()?;
            } else {
                print(
                    &writer.spell(&Vec::from_iter(self.values.iter().map(|value| value.as_encoded_bytes()))).concat(),
                )?;
            }
            print(&writer.finish()).map(|()| 0)
        })
    }
}

struct Writer<'list> {
    view: View,
    resolver: Resolver<'list>,
    columns: Columns<{ Explanation::TABLE_HEADER.len() }>,
    /// The latest answers. Reusing their memory spares each read its page faults.
    parts: Vec<Vec<u8>>,
    has_started: bool,
}

impl Writer<'_> {
    /// Answers for the lines that have come, without waiting for more.
    fn explain_standard_input(&mut self) -> Result<(), Error> {
        let unreadable = |source| Error::Input { name: "standard input".to_owned(), source };
        let unwritable = |source| Error::Output { name: Output::Stdout.name(), source };
        let input = DecodedInput::open_reader(Input::Stdin).map_err(unreadable)?;
        let mut output = OutputWriter::open_stdout().map_err(unwritable)?;
        let mut input = BufReader::with_capacity(READ_BYTES, input);
        while let Some(text) = whole_lines(&mut input).map_err(unreadable)? {
            let lines = text.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
            let values: Vec<&[u8]> = lines.filter(|line| !matches!(line, [] | [b'#', ..])).collect();
            match self.spell(&values).iter().try_for_each(|part| output.write_all(part)) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
                written => written.map_err(unwritable)?,
            }
        }
        Ok(())
    }

    fn spell(&mut self, values: &[&[u8]]) -> &[Vec<u8>] {
        if values.is_empty() {
            return &[];
        }
        let (view, is_first) = (self.view, !std::mem::replace(&mut self.has_started, true));
        if view == View::Table {
            let header = is_first.then(|| Explanation::TABLE_HEADER.map(str::to_owned));
            let dashed = |row: [String; _]| row.map(|cell| if cell.is_empty() { "-".to_owned() } else { cell });
            let mut rows = Vec::new();
            explain_each(&self.resolver, values, &mut rows, |found, rows| rows.push(dashed(found.table_row())));
            self.parts =
                vec![self.columns.format_rows("", header.into_iter().chain(rows.into_iter().flatten())).into()];
            return &self.parts;
        }
        explain_each(&self.resolver, values, &mut self.parts, |found, out| match view {
            View::Csv => found.push_cells(b',', out),
            View::Tsv => found.push_cells(b'\t', out),
            View::Json | View::Jsonl => {
                out.extend_from_slice(if view == View::Json { b",\n" } else { b"" });
                found.push_json(out);
                out.extend((view == View::Jsonl).then_some(b'\n'));
            }
            _ => {
                out.push(b'\n');
                out.extend(format_columns("", found.details().iter().map(|(title, text)| [*title, text])).bytes());
            }
        });

        if is_first {
            // The first value has no separator before it.
            let start = self.start();
            self.parts[0].splice(..usize::from(matches!(view, View::Json | View::Detail)), start.bytes());
        }
        &self.parts
    }

    fn start(&self) -> String {
        match self.view {
            View::Csv => Explanation::header(b','),
            View::Tsv => Explanation::header(b'\t'),
            View::Json => "[".to_owned(),
            _ => String::new(),
        }
    }

    fn finish(self) -> Vec<u8> {
        let start = if self.has_started { String::new() } else { self.start() };
        (start + if self.view == View::Json { "\n]\n" } else { "" }).into()
    }
}

/// Replaces the content of `parts` with what `push` makes of the values, in their order.
fn explain_each<T: Send>(
    resolver: &Resolver<'_>,
    values: &[&[u8]],
    parts: &mut Vec<Vec<T>>,
    push: impl Fn(Explanation<'_>, &mut Vec<T>) + Sync,
) {
    parts.resize_with(values.len().div_ceil(VALUES_PER_TASK), Vec::new);
    let explain = |(values, part): (&[&[u8]], &mut Vec<T>)| {
        // Neighbouring parts share a cache line, so each is filled apart from them.
        let (mut resolver, mut out) = (resolver.clone(), std::mem::take(part));
        out.clear();
        values.iter().for_each(|value| push(resolver.explain(value), &mut out));
        *part = out;
    };
    match &mut parts[..] {
        [only] => explain((values, only)),
        parts => values.par_chunks(VALUES_PER_TASK).zip(parts).for_each(explain),
    }
}

/// What one read gives, and the rest of its last line.
fn whole_lines(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut text = input.fill_buf()?.to_vec();
    if text.is_empty() {
        return Ok(None);
    }
    input.consume(text.len());
    if !matches!(text.last(), Some(b'\n' | b'\r'))
        && input.take(MAX_LINE as u64).read_until(b'\n', &mut text)? == MAX_LINE
    {
        return Err(io::Error::other("a line is longer than 16 MiB"));
    }
    Ok(Some(text))
}
