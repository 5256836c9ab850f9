//! A rollup in aligned columns, for reading.

use super::{
    align::{Alignment, ColumnAligner},
    cells::{format_thousands, truncate_chars},
};
use crate::{
    aggregate::{
        Spec,
        accumulator::{ColumnKind, Metric},
        period::format_timestamp,
    },
    rollup::{Cell, Rollup, Row},
    text::escape_control_chars,
};

const ROWS: usize = 20;
const ROWS_PER_BUCKET: usize = 5;
const BAR_WIDTH: usize = 24;
/// The most characters of a key. Any host name fits.
const CELL_WIDTH: usize = 256;

/// The rows of each time bucket, or of the whole table, unless the user chooses.
pub(crate) fn get_default_table_rows(spec: &Spec) -> usize {
    if spec.every.is_some() { ROWS_PER_BUCKET } else { ROWS }
}

/// `rollup` has to be loaded.
pub(crate) fn format_table(rollup: &Rollup) -> String {
    // Only sums have shares.
    let is_sum =
        |metric: &Metric| matches!(metric, Metric::Bytes | Metric::Status(_)) && rollup.spec().metrics.contains(metric);
    let share_metric = rollup.order.column.parse().ok().filter(is_sum);
    let amount = |row: Row<'_>| row.get_value(share_metric.unwrap_or(Metric::Records)).unwrap_or(0) as f64;
    let total = share_metric.map_or(rollup.records() as f64, |_| rollup.sort_column_total as f64).max(1.0);
    let most = rollup.iter().map(amount).fold(1.0, f64::max);

    let columns = rollup.columns();
    let spell = |cell: Cell<'_>| match cell {
        Cell::Null => String::new(),
        Cell::Text(text) => escape_control_chars(&truncate_chars(&text, CELL_WIDTH)),
        Cell::Count(count) => format_thousands(count),
        Cell::Millis(millis) => millis.to_string(),
        Cell::Time(time) => format_timestamp(time, &rollup.spec().zone),
    };
    let header = columns.iter().map(|column| escape_control_chars(&column.name)).chain([" share".to_owned()]).collect();
    let rows = rollup.iter().map(|row| {
        let share = format!("{:5.1}%  {}", 100.0 * amount(row) / total, bar(amount(row) / most));
        row.cells().into_iter().map(spell).chain([share]).collect()
    });
    let rows: Vec<Vec<String>> = [header].into_iter().chain(rows).collect();
    let alignments = columns.iter().map(|column| match column.kind {
        ColumnKind::Text | ColumnKind::Time => Alignment::Left,
        _ => Alignment::Right,
    });
    let text = ColumnAligner::new(alignments.chain([Alignment::Left])).format_rows("", &rows);
    let [shown, rows, records] =
        [rollup.len() as u64, rollup.group_count as u64, rollup.records()].map(format_thousands);
    text + &format!(
        "\n{shown} of {rows} rows, {records} records, list {}\n",
        escape_control_chars(&rollup.list_version())
    )
}

fn bar(fraction: f64) -> String {
    let eighths = ((fraction * (BAR_WIDTH * 8) as f64).round() as usize).max(usize::from(fraction > 0.0));
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
