//! The table that is redrawn on a terminal while files are followed.

use std::{
    io,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use console::{Term, truncate_str};

use crate::{encode::format_table, error::Error, rollup::Rollup, sink::Output};

#[derive(Default)]
pub(super) struct LiveTable {
    lines: AtomicUsize,
}

impl LiveTable {
    pub(super) fn show(&self, rollup: &Rollup) -> Result<(), Error> {
        let terminal = Term::buffered_stdout();
        let text = format_table(rollup);
        // Lines that wrap or scroll could not be erased.
        let (height, width) = terminal.size();
        let lines = truncate_to_height(
            text.lines().collect(),
            usize::from(height).saturating_sub(1),
            rollup.spec().every.is_some(),
        );
        let draw = || {
            terminal.clear_last_lines(self.lines.swap(lines.len(), Relaxed))?;
            lines.iter().try_for_each(|line| {
                terminal.write_line(&truncate_str(line, usize::from(width).saturating_sub(1), ""))
            })?;
            terminal.flush()
        };
        draw().map_err(|source| Error::Output { name: Output::Stdout.name(), source })
    }

    /// Clears the space for the final table.
    pub(super) fn erase(&self) -> io::Result<()> {
        match self.lines.load(Relaxed) {
            0 => Ok(()),
            lines => Term::stdout().clear_line().and_then(|()| Term::stdout().clear_last_lines(lines)),
        }
    }
}

/// Keeps the header and the two lines under the rows. Of rows in time buckets, the latest matter most.
fn truncate_to_height(mut lines: Vec<&str>, height: usize, keeps_last: bool) -> Vec<&str> {
    let rows = lines.len().saturating_sub(3);
    let surplus = lines.len().saturating_sub(height).min(rows);
    let start = if keeps_last { 1 } else { 1 + rows - surplus };
    lines.drain(start..start + surplus);
    lines
}
