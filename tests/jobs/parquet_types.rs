//! A Parquet column widens to hold values that follow the sampled lines.

use bytes::Bytes;
use parquet::{
    file::reader::{FileReader, SerializedFileReader},
    record::Field,
};
use sitefold::{Job, OutputFormat};

use crate::support::*;

const SAMPLE_LINE_COUNT: usize = 1000;

fn write_parquet(job: &Job<'_>, log: &str) -> Bytes {
    let mut options = build_enrich_options("site");
    options.to = Some(OutputFormat::Parquet);
    let (output, summary) = enrich(job, log, &options);
    assert!(summary.is_complete(), "{summary:?}");
    output.into()
}

fn read_column(file: &Bytes, name: &str) -> Vec<Field> {
    let reader = SerializedFileReader::new(file.clone()).unwrap();
    let rows = reader.get_row_iter(None).unwrap().map(|row| row.unwrap().into_columns());
    rows.map(|columns| columns.into_iter().find(|(column, _)| column == name).unwrap().1).collect()
}

fn build_record(name: &str, value: &str) -> String {
    format!("{{\"host\":\"a.com\",\"{name}\":{value}}}\n")
}

/// Converts a field that has the value `early` throughout the sample, and then the values `late`.
fn convert_values(name: &str, early: &str, late: &[&str]) -> Bytes {
    let late_records: String = late.iter().map(|value| build_record(name, value)).collect();
    write_parquet(&job(), &(build_record(name, early).repeat(SAMPLE_LINE_COUNT) + &late_records))
}

#[track_caller]
fn assert_column(name: &str, early: &str, late: &[&str], expected: &[Field]) {
    let file = convert_values(name, early, late);
    assert_eq!(read_column(&file, name)[SAMPLE_LINE_COUNT - 1..], *expected);
    assert_eq!(read_column(&file, "_extra").into_iter().find(|extra| *extra != Field::Null), None);
}

fn to_text<const N: usize>(values: [&str; N]) -> [Field; N] {
    values.map(|value| Field::Str(value.to_owned()))
}

#[test]
fn integers_widen_to_floats() {
    assert_column("n", "0", &["0.25", "-1e-7"], &[0.0, 0.25, -1e-7].map(Field::Double));
    assert_column("n", "9007199254740992", &["0.5"], &[9007199254740992.0, 0.5].map(Field::Double));
    assert_column("n", "1", &["0.10000000000000001"], &[1.0, 0.1].map(Field::Double));
}

#[test]
fn numbers_that_no_float_holds_stay_exact() {
    assert_column("n", "1", &["9007199254740993"], &[1, 9007199254740993].map(Field::Long));
    assert_column("n", "9007199254740993", &["0.5"], &to_text(["9007199254740993", "0.5"]));
    assert_column("n", "0.5", &["-9007199254740993"], &to_text(["0.5", "-9007199254740993"]));
    assert_column("n", "1", &["18446744073709551615"], &to_text(["1", "18446744073709551615"]));
    assert_column("n", "0.5", &["0.1234567890123456789"], &to_text(["0.5", "0.1234567890123456789"]));
    assert_column("n", "0.5", &["1.0e-400"], &to_text(["0.5", "1.0e-400"]));
}

#[test]
fn a_text_column_keeps_the_original_text() {
    assert_column("n", "1.50", &["\"-\"", "\"\"", "\"many\""], &to_text(["1.50", "-", "", "many"]));
    assert_column("n", "true", &["1"], &to_text(["true", "1"]));
    assert_column("n", "7", &["\"007\""], &to_text(["7", "007"]));
    let time = "2026-09-01T12:00:00+02:00";
    assert_column("time", &format!("\"{time}\""), &["\"soon\"", "\"-\""], &to_text([time, "soon", "-"]));
}

#[test]
fn null_tokens_do_not_widen_a_column() {
    assert_column("n", "1", &["null", "\"-\"", "\"\""], &[Field::Long(1), Field::Null, Field::Null, Field::Null]);
}

#[test]
fn timestamps_stay_in_microseconds_and_keep_finer_digits_in_extra() {
    let early = "\"1970-01-02T00:00:00Z\"";
    let expected = [86_400_000_000, 86_400_000_001].map(Field::TimestampMicros);
    assert_column("time", early, &["\"1970-01-02T00:00:00.000001Z\""], &expected);

    let file = convert_values("time", early, &["\"1970-01-02T00:00:00.000000001Z\""]);
    assert_eq!(read_column(&file, "time")[SAMPLE_LINE_COUNT], Field::TimestampMicros(86_400_000_000));
    let expected = Field::Str(r#"{"time":"1970-01-02T00:00:00.000000001Z"}"#.to_owned());
    assert_eq!(read_column(&file, "_extra")[SAMPLE_LINE_COUNT], expected);
}

#[test]
fn spooled_row_groups_widen_identically_for_any_thread_count() {
    const ROW_COUNT: usize = 4500;
    let padding = "x".repeat(8000);
    let build_line = |index: usize| {
        let count = if index == ROW_COUNT - 1 { "0.5" } else { "2" };
        let (price, time) = match index {
            ..2500 => ("1", "1788264000"),
            2500..4499 => ("1.50", "1788264000"),
            _ => ("\"free\"", "\"soon\""),
        };
        format!(
            "{{\"host\":\"a.com\",\"id\":{index},\"count\":{count},\"price\":{price},\"time\":{time},\"pad\":\"{padding}\"}}\n"
        )
    };
    let log: String = (0..ROW_COUNT).map(build_line).collect();
    let mut job = job();
    job.threads = 1;
    let file = write_parquet(&job, &log);
    job.threads = 3;
    job.block_size = 50_000;
    assert_eq!(write_parquet(&job, &log), file);

    assert_eq!(SerializedFileReader::new(file.clone()).unwrap().num_row_groups(), 3);
    let read_samples = |name| {
        let column = read_column(&file, name);
        [0, 3000, ROW_COUNT - 1].map(|index| column[index].clone())
    };
    assert_eq!(read_samples("id"), [0, 3000, 4499].map(Field::Long));
    assert_eq!(read_samples("count"), [2.0, 2.0, 0.5].map(Field::Double));
    assert_eq!(read_samples("price"), to_text(["1", "1.50", "free"]));
    assert_eq!(read_samples("time"), to_text(["1788264000", "1788264000", "soon"]));
}

#[test]
fn only_oversized_lines_give_a_valid_file() {
    let mut job = job();
    job.max_line = 5;
    let file = write_parquet(&job, "www.example.com\n");
    assert_eq!(read_column(&file, "_raw"), to_text(["www.example.com"]));
    assert_eq!(read_column(&file, "_error"), to_text(["oversized"]));
}
