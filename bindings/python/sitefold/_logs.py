"""Jobs over log files."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, Unpack

from sitefold import _native
from sitefold._options import (
    CountOptions,
    EnrichOptions,
    FilterOptions,
    MergeOptions,
    Path,
    build_arguments,
    check_names,
    load_suffix_list,
)

if TYPE_CHECKING:
    import pyarrow


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


Inputs = Path | Readable | Iterable[Path | Readable]


def count(paths: Inputs, **options: Unpack[CountOptions]) -> pyarrow.Table:
    """Rolls up logs as `sitefold count` does, and returns the rows.

    `paths` are files, directories or binary file objects. The schema's metadata has the summary, as JSON under
    `sitefold.summary`. Any input that fails raises an exception.
    """
    check_names(options, CountOptions)
    return _build_table(*roll_up("count", paths, options), options.get("threads"))


def merge(paths: Inputs, **options: Unpack[MergeOptions]) -> pyarrow.Table:
    """Adds saved rollups together as `sitefold merge` does, and returns the rows."""
    check_names(options, MergeOptions)
    return _build_table(*roll_up("merge", paths, options), options.get("threads"))


def enrich(paths: Inputs, output: Path, **options: Unpack[EnrichOptions]) -> dict[str, Any]:
    """Writes every record to `output` with its site added, as `sitefold enrich` does, and returns the summary."""
    check_names(options, EnrichOptions)
    return dict(json.loads(_call("enrich", paths, {**options, "output": os.fspath(output)})[1]))


def filter(paths: Inputs, output: Path, **options: Unpack[FilterOptions]) -> dict[str, Any]:
    """Writes the selected records to `output`, as `sitefold filter` does, and returns the summary."""
    check_names(options, FilterOptions)
    return dict(json.loads(_call("filter", paths, {**options, "output": os.fspath(output)})[1]))


def roll_up(command: str, paths: Inputs, options: Mapping[str, Any], is_part: bool = False) -> tuple[_native.Rows, str]:
    rows, summary = _call(command, paths, options, is_part)
    assert rows is not None
    return rows, summary


def _call(
    command: str, paths: Any, options: Mapping[str, Any], is_part: bool = False
) -> tuple[_native.Rows | None, str]:
    sources = [paths] if isinstance(paths, str | os.PathLike) or hasattr(paths, "read") else [*paths]
    return _native.call([command, *build_arguments(options)], sources, load_suffix_list(options), is_part)


def _build_table(rows: _native.Rows, summary: str, threads: int | None) -> pyarrow.Table:
    import pyarrow

    metadata = {"sitefold.list_version": json.loads(summary)["list_version"], "sitefold.summary": summary}
    return pyarrow.table(rows.table(threads)).replace_schema_metadata(metadata)
