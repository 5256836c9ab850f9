//! Arrow tables: made in parallel, and handed to Python through the C stream interface.

use std::{ops::Range, sync::Arc};

use arrow_array::{
    ArrayRef, RecordBatch, RecordBatchIterator,
    builder::{BinaryBuilder, Float64Builder, Int64Builder, StringBuilder, TimestampMicrosecondBuilder},
    ffi_stream::FFI_ArrowArrayStream,
};
use pyo3::{prelude::*, types::PyCapsule};
use rayon::prelude::*;
use sitefold::{Cell, ColumnKind, Rollup};

use crate::value_error;

/// The number of rows in one parallel task.
const BATCH_ROWS: usize = 1 << 15;

/// There is always at least one range.
pub(crate) fn batch_ranges(len: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len.max(1)).step_by(BATCH_ROWS).map(move |start| start..len.min(start + BATCH_ROWS))
}

/// `pyarrow.table` takes this.
#[pyclass(frozen)]
pub(crate) struct Table(Vec<RecordBatch>);

#[pymethods]
impl Table {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The protocol lets a producer ignore the request.
        drop(requested_schema);
        let batches = RecordBatchIterator::new(self.0.clone().into_iter().map(Ok), self.0[0].schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), c"arrow_array_stream")
    }
}

impl Table {
    /// Calls `make` for the columns of one batch per item of `tasks`, which is not empty. `rows` is the total row
    /// count.
    pub(crate) fn build<T: Sync>(
        names: &[String],
        (tasks, rows): (&[T], usize),
        threads: Option<usize>,
        make: impl Fn(&T) -> Vec<ArrayRef> + Sync,
    ) -> PyResult<Self> {
        let batch = |task| {
            RecordBatch::try_from_iter_with_nullable(
                names.iter().zip(make(task)).map(|(name, column)| (name, column, true)),
            )
        };
        let batches: Result<_, _> = if rows <= BATCH_ROWS || threads == Some(1) {
            tasks.iter().map(batch).collect()
        } else {
            // A persistent pool would deadlock in a forked child, such as a worker of `multiprocessing`.
            let pool =
                rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build().map_err(value_error)?;
            pool.install(|| tasks.par_iter().map(batch).collect())
        };
        batches.map(Self).map_err(value_error)
    }

    /// `sort_key` names a last column, of bytes that sort as the rows do.
    pub(crate) fn of_rollup(rollup: &Rollup, sort_key: Option<String>, threads: Option<usize>) -> PyResult<Self> {
        let columns = rollup.columns();
        let sort_keys = sort_key.is_some().then(|| rollup.sort_keys());
        let names: Vec<String> = columns.iter().map(|column| column.name.clone()).chain(sort_key).collect();
        Self::build(&names, (&Vec::from_iter(batch_ranges(rollup.len())), rollup.len()), threads, |range| {
            let mut builders: Vec<Builder> =
                columns.iter().map(|column| Builder::new(column.kind, range.len(), rollup)).collect();
            for row in rollup.rows(range.clone()) {
                let mut builders = builders.iter_mut();
                row.for_each_cell(|cell| builders.next().expect("each cell has a column").push(cell));
            }
            let sort_keys = sort_keys.as_ref().map(|sort_key| {
                let mut keys = BinaryBuilder::new();
                rollup.rows(range.clone()).for_each(|row| keys.append_value(sort_key(row)));
                Arc::new(keys.finish()) as ArrayRef
            });
            builders.iter_mut().map(Builder::finish).chain(sort_keys).collect()
        })
    }
}

/// The types are those of the command's Parquet files.
enum Builder {
    Text(StringBuilder),
    Count(Int64Builder),
    Millis(Float64Builder),
    Time(TimestampMicrosecondBuilder),
}

impl Builder {
    fn new(kind: ColumnKind, rows: usize, rollup: &Rollup) -> Self {
        match kind {
            ColumnKind::Count | ColumnKind::Bytes => Self::Count(Int64Builder::with_capacity(rows)),
            ColumnKind::Millis => Self::Millis(Float64Builder::with_capacity(rows)),
            ColumnKind::Time => {
                Self::Time(TimestampMicrosecondBuilder::with_capacity(rows).with_timezone(rollup.time_zone()))
            }
            _ => Self::Text(StringBuilder::with_capacity(rows, 8 * rows)),
        }
    }

    #[inline]
    fn push(&mut self, cell: Cell<'_>) {
        match (self, cell) {
            (Self::Text(column), Cell::Text(text)) => column.append_value(text),
            (Self::Count(column), Cell::Count(count)) => column.append_value(count as i64),
            (Self::Millis(column), Cell::Millis(millis)) => column.append_value(millis),
            (Self::Time(column), Cell::Time(nanos)) => column.append_value(nanos.div_euclid(1000)),
            (Self::Text(column), _) => column.append_null(),
            (Self::Count(column), _) => column.append_null(),
            (Self::Millis(column), _) => column.append_null(),
            (Self::Time(column), _) => column.append_null(),
        }
    }

    fn finish(&mut self) -> ArrayRef {
        match self {
            Self::Text(column) => Arc::new(column.finish()),
            Self::Count(column) => Arc::new(column.finish()),
            Self::Millis(column) => Arc::new(column.finish()),
            Self::Time(column) => Arc::new(column.finish()),
        }
    }
}
