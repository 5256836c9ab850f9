"""sitefold on Apache Spark. Executors need this package too, and get the driver's list."""

import contextlib
import functools
import io
import json
import os
import pathlib
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Unpack

import pyarrow
from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import arrow_udf
from pyspark.sql.pandas.types import from_arrow_schema

from sitefold import SuffixList, resolve
from sitefold._columns import DEFAULT_FIELDS
from sitefold._errors import rewrite_flags
from sitefold._logs import Inputs, roll_up
from sitefold._options import CountOptions, Path, check_names, load_suffix_list, to_list
from sitefold._spark_files import map_files

_STATES = "part int, state binary, absent_fields string"
_SCRATCH = "_sitefold"


def with_site(
    df: DataFrame,
    column: str | Column,
    fields: str | Sequence[str] = DEFAULT_FIELDS,
    *,
    prefix: str = "",
    icann_only: bool = False,
    list: SuffixList | None = None,
) -> DataFrame:
    """Adds fields for a column of hosts or URLs, as `sitefold.resolve` gives them."""
    answer = functools.partial(resolve, fields=fields, icann_only=icann_only, list=SuffixList(list), threads=1)
    schema = answer([]).schema
    for name in {(prefix + name).lower() for name in schema.names} & {name.lower() for name in df.columns}:
        raise ValueError(f"`df` already has a column {name!r}; pass `prefix` to rename the new columns")

    # PySpark prefers to go by the type hints, but its stubs lack that form.
    @arrow_udf(from_arrow_schema(schema))  # type: ignore[call-overload, untyped-decorator]
    def resolve_batch(values: pyarrow.Array) -> pyarrow.Array:
        return answer(values).to_struct_array().combine_chunks()

    added = [F.col(_SCRATCH)[name].alias(prefix + name) for name in schema.names]
    return df.withColumn(_SCRATCH, resolve_batch(column)).select("*", *added).drop(_SCRATCH)


def count(
    spark: SparkSession,
    paths: Path | Collection[Path],
    *,
    partitions: int | None = None,
    **options: Unpack[CountOptions],
) -> DataFrame:
    """Rolls up raw logs on any storage that Spark reads, and returns the rows of `sitefold count` in their order.

    Executors count whole files, and split their rollups into `partitions` parts by key. A task merges each part, so
    choose enough for one part to fit its memory. The default is Spark's default parallelism.
    """
    check_names(options, CountOptions)
    for name in filter(options.get, ["save", "state"]):
        raise TypeError(f"`{name}` is not supported on Spark, which has no single state; write the DataFrame instead")
    threads = options.get("threads") or int(spark.conf.get("spark.task.cpus", None) or 1)
    shared: dict[str, Any] = {**options, "list": load_suffix_list(options), "extra_rules": None, "threads": threads}
    top, globs = shared.pop("top", None), to_list(shared.pop("glob", None) or [])

    # A run without records checks the options, and fixes those that would depend on an executor's clock or zone.
    empty, _ = roll_up("count", io.BytesIO(), shared)
    shared |= {"tz": empty.time_zone, "since": empty.settings.get("--since"), "until": empty.settings.get("--until")}
    site_lists = [pathlib.Path(path).read_bytes() for path in to_list(shared.pop("sites_from", None) or [])]
    parts = partitions or spark.sparkContext.defaultParallelism
    task = functools.partial(_count_files, options=shared, site_lists=site_lists, parts=parts)
    states = map_files(spark, [os.fspath(path) for path in to_list(paths)], globs, task, _STATES)

    merge_options = {
        name: shared.get(name) for name in ["sort", "unicode", "threads", "max_groups", "memory_limit"]
    } | {"top": top}
    schema = from_arrow_schema(pyarrow.table(empty.table(1, _SCRATCH)).schema)
    rows = states.repartitionById(parts, "part").mapInArrow(
        functools.partial(_merge_states, options=merge_options), schema
    )
    if top is not None and options.get("every"):
        rank = F.row_number().over(Window.partitionBy("time").orderBy(_SCRATCH))
        rows = (
            rows.withColumn(f"{_SCRATCH}_rank", rank).where(F.col(f"{_SCRATCH}_rank") <= top).drop(f"{_SCRATCH}_rank")
        )
    rows = rows.orderBy(_SCRATCH)
    return (rows if top is None or options.get("every") else rows.limit(top)).drop(_SCRATCH)


@contextlib.contextmanager
def _write_temp_files(contents: Iterator[bytes]) -> Iterator[list[pathlib.Path]]:
    with tempfile.TemporaryDirectory() as directory:
        paths = []
        for number, content in enumerate(contents):
            paths.append(pathlib.Path(directory, str(number)))
            paths[-1].write_bytes(content)
        yield paths


def _count_files(
    files: Inputs, options: Mapping[str, Any], site_lists: list[bytes], parts: int
) -> Iterator[pyarrow.RecordBatch]:
    with _write_temp_files(iter(site_lists)) as sites_from:
        rows, text = roll_up("count", files, {**options, "sites_from": sites_from or None}, is_part=True)
    summary = json.loads(text)
    absent = pyarrow.array(
        [json.dumps(summary.get("absent_fields", {})) if summary["records"] else None], pyarrow.string()
    )
    for part, state in enumerate(rows.split(parts)):
        yield pyarrow.record_batch(
            {"part": pyarrow.array([part], pyarrow.int32()), "state": [state], "absent_fields": absent}
        )


def _merge_states(batches: Iterator[pyarrow.RecordBatch], options: Mapping[str, Any]) -> Iterator[pyarrow.RecordBatch]:
    absences: list[dict[str, str]] = []

    def contents() -> Iterator[bytes]:
        for batch in batches:
            absences.extend(json.loads(text) for text in batch["absent_fields"].to_pylist() if text)
            yield from (state.as_py() for state in batch["state"])

    # The states are spooled to disk, since their total size can far exceed that of the merged rollup.
    with _write_temp_files(contents()) as states:
        # Every task sends every part a state, so this is a field that no record at all has.
        for field, message in absences[0].items() if absences else []:
            if all(field in absent for absent in absences):
                raise ValueError(rewrite_flags(message))
        if states:
            rows, _ = roll_up("merge", states, {**options, "list": SuffixList("bundled")})
            yield from pyarrow.table(rows.table(options["threads"], _SCRATCH)).to_batches()
