//! Resolves an Arrow column.

use std::{ops::Range, sync::Arc};

use arrow_array::{
    Array, ArrayAccessor, ArrayRef,
    builder::{BooleanBuilder, StringBuilder},
    cast::AsArray,
    ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi},
    make_array,
};
use arrow_schema::DataType;
use pyo3::{exceptions::PyTypeError, prelude::*, types::PyCapsule};
use sitefold::{Addition, Resolver};

use crate::{
    lists::SuffixList,
    tables::{Table, batch_ranges},
    value_error,
};

/// Resolves the chunks of a column, of which there is at least one.
#[pyfunction]
pub(crate) fn resolve(
    py: Python<'_>,
    chunks: Vec<Bound<'_, PyAny>>,
    fields: Vec<String>,
    icann_only: bool,
    list: &SuffixList,
    threads: Option<usize>,
) -> PyResult<Table> {
    let added: Vec<Addition> =
        fields.iter().map(|field| field.parse()).collect::<Result<_, _>>().map_err(value_error)?;
    let names: Vec<String> = added.iter().map(|added| added.name.clone()).collect();
    if names.is_empty() || (1..names.len()).any(|at| names[..at].contains(&names[at])) {
        return Err(value_error(format!("`fields` must have at least one name and no duplicates, not {names:?}")));
    }
    let chunks: Vec<ArrayRef> = chunks.iter().map(import).collect::<PyResult<_>>()?;
    let build_type_error = |chunk: &ArrayRef| {
        PyTypeError::new_err(format!("the column must hold strings or bytes, not {}; cast it first", chunk.data_type()))
    };
    chunks.iter().try_for_each(|chunk| values(&chunk.slice(0, 0)).map(drop).ok_or_else(|| build_type_error(chunk)))?;
    let tasks: Vec<(&ArrayRef, Range<usize>)> =
        chunks.iter().flat_map(|chunk| batch_ranges(chunk.len()).map(move |rows| (chunk, rows))).collect();
    let rows = chunks.iter().map(Array::len).sum();
    py.detach(|| {
        Table::build(&names, (&tasks, rows), threads, |(chunk, rows)| {
            let slice = chunk.slice(rows.start, rows.len());
            resolve_columns(&values(&slice).expect("the type was checked"), &added, list.resolver(icann_only))
        })
    })
}

fn import(chunk: &Bound<'_, PyAny>) -> PyResult<ArrayRef> {
    let (schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>) =
        chunk.call_method0("__arrow_c_array__")?.extract()?;
    let schema = schema.pointer_checked(Some(c"arrow_schema"))?;
    let array = array.pointer_checked(Some(c"arrow_array"))?;
    #[allow(unsafe_code)]
    // SAFETY: by the Arrow PyCapsule interface, capsules with these names hold these structures, which agree with each
    // other. The capsules outlive this block, and `from_raw` marks the array as moved, so it is released only once.
    let data =
        unsafe { from_ffi(FFI_ArrowArray::from_raw(array.as_ptr().cast()), schema.cast::<FFI_ArrowSchema>().as_ref()) };
    data.map(make_array).map_err(value_error)
}

/// A null is empty, which is a missing value. Returns `None` for other types than strings and bytes.
fn values(array: &ArrayRef) -> Option<Vec<&[u8]>> {
    let Some(dictionary) = array.as_any_dictionary_opt() else { return values_at(array, 0..array.len()) };
    // An empty dictionary has no valid key.
    let keys = if dictionary.values().is_empty() { vec![0; array.len()] } else { dictionary.normalized_keys() };
    values_at(
        dictionary.values(),
        keys.into_iter().enumerate().map(|(row, key)| if array.is_null(row) { usize::MAX } else { key }),
    )
}

fn values_at(array: &ArrayRef, rows: impl Iterator<Item = usize>) -> Option<Vec<&[u8]>> {
    fn each<'a, T: AsRef<[u8]> + ?Sized + 'a>(
        array: impl ArrayAccessor<Item = &'a T>,
        rows: impl Iterator<Item = usize>,
    ) -> Vec<&'a [u8]> {
        rows.map(|row| if row < array.len() && array.is_valid(row) { array.value(row).as_ref() } else { &[] }).collect()
    }
    Some(match array.data_type() {
        DataType::Utf8 => each(array.as_string::<i32>(), rows),
        DataType::LargeUtf8 => each(array.as_string::<i64>(), rows),
        DataType::Utf8View => each(array.as_string_view(), rows),
        DataType::Binary => each(array.as_binary::<i32>(), rows),
        DataType::LargeBinary => each(array.as_binary::<i64>(), rows),
        DataType::BinaryView => each(array.as_binary_view(), rows),
        DataType::Null => rows.map(|_| &[][..]).collect(),
        _ => return None,
    })
}

fn resolve_columns(values: &[&[u8]], added: &[Addition], mut resolver: Resolver<'_>) -> Vec<ArrayRef> {
    let mut columns: Vec<_> = added
        .iter()
        .map(|added| (added.field, StringBuilder::with_capacity(values.len(), 16 * values.len())))
        .collect();
    resolver.resolve_batch(
        values,
        #[inline(always)]
        |resolution| {
            for (field, column) in &mut columns {
                column.append_option(resolution.get(*field));
            }
        },
    );
    let finish = |(field, mut column): (sitefold::Field, StringBuilder)| -> ArrayRef {
        if !field.is_flag() {
            return Arc::new(column.finish());
        }
        let mut flags = BooleanBuilder::new();
        flags.extend(column.finish().iter().map(|text| text.map(|text| text == "true")));
        Arc::new(flags.finish())
    };
    columns.into_iter().map(finish).collect()
}
