"""Answers for a whole column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sitefold import _native

if TYPE_CHECKING:
    import pyarrow

DEFAULT_FIELDS = ("registrable_domain", "public_suffix", "host_kind")


def field_names(fields: str | Sequence[str]) -> Sequence[str]:
    return fields.split(",") if isinstance(fields, str) else fields


def resolve(
    column: Any,
    fields: str | Sequence[str] = DEFAULT_FIELDS,
    *,
    icann_only: bool = False,
    list: _native.SuffixList | None = None,
    threads: int | None = None,
) -> pyarrow.Table:
    """Resolves a column of hosts or URLs in parallel, and returns a table with a row for each.

    `column` is a list, or a column of strings or bytes from pyarrow, Polars, pandas or any library with the Arrow C
    interface. A null is a missing host. A field can be renamed, as in `"referrer=site"`.
    """
    # Importing pyarrow takes longer than many lookups, so programs that have no tables are spared it.
    import pyarrow

    if isinstance(column, str | bytes):
        raise TypeError("resolve takes a column; lookup takes one value")
    if hasattr(column, "__arrow_c_stream__"):
        chunked = pyarrow.chunked_array(column)
        chunks = chunked.chunks or [pyarrow.nulls(0, chunked.type)]
    else:
        array = pyarrow.array(column, from_pandas=True)
        chunks = getattr(array, "chunks", [array])
    # A column that has no values may have any type, such as the floats that pandas gives it.
    chunks = [pyarrow.nulls(len(chunk)) if chunk.null_count == len(chunk) else chunk for chunk in chunks]
    return pyarrow.table(_native.resolve(chunks, field_names(fields), icann_only, _native.SuffixList(list), threads))
