//! The HTML report: one page with its style, its script and its data.

use std::io::Write;

use serde_json::{Value, json};

use super::cells::truncate_chars;
use crate::{
    aggregate::{Column, accumulator::Metric, period::format_timestamp},
    error::{Error, WriteError},
    host::to_unicode,
    record::RecordKind,
    rollup::{Aggregation, Cell, GroupRetention, Rollup, Row, RowOrder},
    runtime::LazyThreadPool,
};

const MAX_ROWS: usize = 10_000;
const MAX_CELL_CHARACTERS: usize = 500;
const TOP_SITES: usize = 15;
const HOSTS_PER_ROW: usize = 5;

pub(crate) fn write_report(
    aggregation: Aggregation,
    order: RowOrder,
    pool: &LazyThreadPool,
    out: &mut dyn Write,
) -> Result<(), WriteError> {
    // Without `<`, no text can end the element that holds the data.
    let data = build_data(aggregation, order, pool)?.to_string().replace('<', "\\u003c");
    let parts =
        [("/*STYLE*/", include_str!("style.css")), ("/*DATA*/", &data), ("/*SCRIPT*/", include_str!("script.js"))];
    let mut page = include_str!("page.html");
    for (mark, content) in parts {
        let (before, after) = page.split_once(mark).expect("the page has the marks in this order");
        out.write_all(before.as_bytes())?;
        out.write_all(content.as_bytes())?;
        page = after;
    }
    Ok(out.write_all(page.as_bytes())?)
}

fn build_data(aggregation: Aggregation, order: RowOrder, pool: &LazyThreadPool) -> Result<Value, Error> {
    let counts = aggregation.record_counts;
    let kinds = RecordKind::ALL.map(|kind| (kind.name(), counts.kinds[kind]));
    let mut data = json!({
        "list_version": aggregation.provenance.list_version(),
        "settings": list_settings(&aggregation),
        "records": counts.records(),
        "timeline": build_timeline(&aggregation)?,
        "accounting": {
            "kinds": kinds.into_iter().filter(|(_, records)| *records > 0).collect::<Vec<_>>(),
            "excluded": counts.excluded,
            "other_lines": counts.other_lines,
            "unreadable": counts.unreadable().collect::<Vec<_>>(),
        },
    });
    // The chart shows time, so everything else has one group for each key.
    let aggregation = aggregation.merge_time_buckets(pool)?;
    let sort_by_records = |view: Aggregation| {
        let order =
            RowOrder { column: Metric::Records.to_string(), top: Some(TOP_SITES), in_unicode: order.in_unicode };
        view.sort(order, GroupRetention::Release, pool)?.load()
    };
    let sites = aggregation.group_by_site(pool)?.map(sort_by_records).transpose()?;
    let top_sites =
        sites.iter().flat_map(|sites| sites.iter().map(|row| json!([encode_cells(sites, row)[0], row.records()])));
    data["top_sites"] = top_sites.collect();
    data["site_count"] = json!(sites.map(|sites| sites.group_count));
    data["totals"] = list_totals(&sort_by_records(aggregation.compute_totals(pool)?)?).into();
    add_table(&mut data, aggregation, order, pool)?;
    Ok(data)
}

fn add_table(
    data: &mut Value,
    mut aggregation: Aggregation,
    mut order: RowOrder,
    pool: &LazyThreadPool,
) -> Result<(), Error> {
    if !aggregation.spec.metrics.contains(&Metric::Records) {
        aggregation.spec.metrics.insert(0, Metric::Records);
    }
    if !aggregation.spec.columns().iter().any(|column| column.name == order.column) {
        order.column = Metric::Records.to_string();
    }
    order.top = Some(order.top.unwrap_or(MAX_ROWS).min(MAX_ROWS));
    let table = aggregation.clone().sort(order, GroupRetention::Release, pool)?.load()?;
    data["columns"] = json!(table.columns());
    data["rows"] = table.iter().map(|row| encode_cells(&table, row)).collect();
    data["row_count"] = table.group_count.into();
    data["omitted_records"] = (table.records() - table.iter().map(|row| row.records()).sum::<u64>()).into();
    data["sorted_by"] = json!(table.order.column);
    data["hosts"] = Value::Null;
    if aggregation.has_hosts {
        let mut top_hosts = table.find_top_hosts(&aggregation, HOSTS_PER_ROW)?;
        for (host, _) in top_hosts.iter_mut().flatten().filter(|_| table.order.in_unicode) {
            *host = to_unicode(host).into_owned();
        }
        data["hosts"] = json!(top_hosts);
    }
    Ok(())
}

fn encode_cells(rollup: &Rollup, row: Row<'_>) -> Vec<Value> {
    let encode_cell = |cell: Cell<'_>| match cell {
        Cell::Null => Value::Null,
        Cell::Text(text) => json!(truncate_chars(&text, MAX_CELL_CHARACTERS)),
        Cell::Count(count) => count.into(),
        Cell::Millis(millis) => millis.into(),
        Cell::Time(time) => format_timestamp(time, &rollup.spec().zone).into(),
    };
    row.cells().into_iter().map(encode_cell).collect()
}

/// Each metric but the records, which the page has in any case.
fn list_totals(totals: &Rollup) -> Vec<Value> {
    let values = totals.iter().flat_map(|row| encode_cells(totals, row));
    let encode_total =
        |(column, value): (Column, Value)| json!({"name": column.name, "kind": column.kind, "value": value});
    let columns = totals.columns().into_iter().zip(values);
    columns.filter(|(column, _)| column.name != Metric::Records.to_string()).map(encode_total).collect()
}

fn build_timeline(aggregation: &Aggregation) -> Result<Option<Value>, Error> {
    let Some((every, points)) = aggregation.build_chart()? else { return Ok(None) };
    let zone = &aggregation.spec.zone;
    let encode_point = |(start, records): (i64, u64)| {
        json!([format_timestamp(start.saturating_mul(1_000_000_000), zone), start * 1000, records])
    };
    let points: Vec<Value> = points.into_iter().map(encode_point).collect();
    Ok(Some(json!({"zone": zone.name, "every": every, "step_ms": every.seconds() * 1000, "points": points})))
}

fn list_settings(aggregation: &Aggregation) -> Vec<(String, String)> {
    let mut settings: Vec<_> = aggregation.provenance.settings(&aggregation.spec).into_iter().collect();
    let get_note = |metric: &Metric| match metric {
        Metric::Clients => Some(("clients", "exact up to 2,048, then estimated with a standard error of 0.8%")),
        Metric::Duration(_) => Some(("percentiles", "within 1%")),
        _ => None,
    };
    let notes: std::collections::BTreeMap<_, _> = aggregation.spec.metrics.iter().filter_map(get_note).collect();
    settings.extend(notes.into_iter().map(|(name, note)| (name.to_owned(), note.to_owned())));
    settings
}
