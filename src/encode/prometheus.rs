//! A rollup in the Prometheus text format, for node_exporter's textfile collector.

use std::{collections::HashSet, io::Write};

use crate::{
    aggregate::{Spec, accumulator::Metric},
    error::WriteError,
    rollup::{Cell, Rollup},
};

/// Labels that Prometheus or a metric family has for itself.
const RESERVED_LABELS: [&str; 3] = ["le", "quantile", "status_class"];

/// A metric's name after `sitefold_`, its type and its description.
fn describe_family(metric: Metric) -> [&'static str; 3] {
    match metric {
        Metric::Records => ["records_total", "counter", "Log records."],
        Metric::Bytes => ["bytes_total", "counter", "Response bytes."],
        Metric::Status(_) => ["responses_total", "counter", "Records by the class of their status."],
        Metric::Duration(_) => ["duration_seconds", "summary", "Percentiles of duration over all records."],
        Metric::Hosts => ["hosts", "gauge", "Distinct hosts."],
        Metric::Clients => ["clients", "gauge", "Distinct clients, estimated above 2048."],
        Metric::FirstSeen => ["first_seen_timestamp_seconds", "gauge", "The time of the earliest record."],
        Metric::LastSeen => ["last_seen_timestamp_seconds", "gauge", "The time of the latest record."],
    }
}

/// A distinct, valid label name for each key column.
fn list_label_names(spec: &Spec) -> Vec<String> {
    let mut used_names: HashSet<String> = RESERVED_LABELS.map(str::to_owned).into();
    let build_name = |column: &str| {
        let words: Vec<_> =
            column.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let mut name = words.join("_").to_ascii_lowercase();
        while !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !used_names.insert(name.clone()) {
            name.insert_str(0, "field_");
        }
        name
    };
    spec.columns().iter().filter(|column| column.is_key).map(|column| &*column.name).map(build_name).collect()
}

fn format_label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

/// The rollup has no time buckets.
pub(crate) fn write_prometheus(rollup: &Rollup, out: &mut dyn Write) -> Result<(), WriteError> {
    let label_names = list_label_names(rollup.spec());
    let mut metrics: Vec<_> = (label_names.len()..).zip(rollup.spec().metrics.iter().copied()).collect();
    metrics.sort_by_key(|&(_, metric)| metric);
    let mut text = Vec::new();
    // All the samples of a family have to be together.
    for family in metrics.chunk_by(|left, right| describe_family(left.1) == describe_family(right.1)) {
        let [name, metric_type, description] = describe_family(family[0].1);
        writeln!(out, "# HELP sitefold_{name} {description}\n# TYPE sitefold_{name} {metric_type}")?;
        for chunk_index in 0..rollup.chunk_count() {
            rollup.for_each_row(chunk_index..chunk_index + 1, |row| {
                let cells = row.cells();
                for &(column, metric) in family {
                    let value = match cells[column] {
                        Cell::Count(count) => count.to_string(),
                        Cell::Millis(millis) => ((millis * 1e6).round() / 1e9).to_string(),
                        Cell::Time(nanos) => (nanos as f64 / 1e9).to_string(),
                        _ => continue,
                    };
                    let format_key = |(name, cell): (&String, &Cell<'_>)| {
                        format_label(name, if let Cell::Text(text) = cell { text } else { "" })
                    };
                    let own_label = match metric {
                        Metric::Status(_) => Some(format_label("status_class", &metric.to_string())),
                        Metric::Duration(percentile) => {
                            Some(format_label("quantile", &percentile.to_quantile().to_string()))
                        }
                        _ => None,
                    };
                    let labels: Vec<_> = label_names.iter().zip(&cells).map(format_key).chain(own_label).collect();
                    text.extend(format!("sitefold_{name}{{{}}} {value}\n", labels.join(",")).bytes());
                }
            })?;
            out.write_all(&text)?;
            text.clear();
        }
    }
    Ok(())
}
