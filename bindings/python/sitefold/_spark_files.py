"""Gets whole files, in order and as streams, to Spark's Python workers."""

import io
import itertools
import pathlib
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pyarrow
import pyarrow.compute
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sitefold._logs import Inputs
from sitefold._native import FolderFilter

# Takes one task's files, and gives rows of the schema that comes with it.
Task = Callable[[Inputs], Iterator[pyarrow.RecordBatch]]

TASK_BYTES = 1 << 30
# `monotonically_increasing_id` counts a partition's rows in this many bits.
ROW_NUMBER_BITS = 33


def map_files(spark: SparkSession, paths: list[str], globs: list[str], task: Task, schema: str) -> DataFrame:
    """Runs `task` over the files that Spark finds at `paths`. Each file goes to one task."""
    files = dict(file for path in paths for file in _list_files(spark, path, FolderFilter(globs)))
    if not files:
        raise FileNotFoundError(f"there is no file with content at {', '.join(paths)}")
    if all(urlsplit(uri).scheme == "file" for uri in files):
        return _open_directly(spark, files, task, schema)
    return _stream_through_spark(spark, files, task, schema)


def _list_files(spark: Any, path: str, path_filter: FolderFilter) -> Iterator[tuple[str, int]]:
    """The URI and size of each file, by the command's rules. Spark's own listing leaves out files without a word."""
    root = spark._jvm.org.apache.hadoop.fs.Path(path)
    storage = root.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())

    def walk(status: Any, below: str) -> Iterator[tuple[str, int]]:
        uri, is_directory = status.getPath().toUri().toASCIIString(), status.isDirectory()
        if below and (not path_filter.takes(below[1:], is_directory) or _repeats(uri, below, is_directory)):
            return
        if is_directory:
            for child in storage.listStatus(status.getPath()):
                yield from walk(child, f"{below}/{child.getPath().getName()}")
        elif status.getLen():
            yield uri, status.getLen()

    matches = [storage.getFileStatus(root)] if storage.exists(root) else storage.globStatus(root)
    if not matches:
        raise FileNotFoundError(f"there is nothing at {path}")
    for status in matches:
        yield from walk(status, "")


def _repeats(uri: str, below: str, is_directory: bool) -> bool:
    """Whether this is a local link that would loop, or count a file of the same tree twice."""
    path = pathlib.Path(url2pathname(urlsplit(uri).path))
    if urlsplit(uri).scheme != "file" or not path.is_symlink():
        return False
    return is_directory or path.resolve().is_relative_to(path.parents[below.count("/") - 1].resolve())


def _open_directly(spark: SparkSession, files: dict[str, int], task: Task, schema: str) -> DataFrame:
    count = min(len(files), max(spark.sparkContext.defaultParallelism, sum(files.values()) // TASK_BYTES))
    by_size = [url2pathname(urlsplit(uri).path) for uri in sorted(files, key=files.__getitem__)]

    def run(batches: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        for batch in batches:
            for number in batch["id"].to_pylist():
                yield from task(by_size[number::count])

    return spark.range(count, numPartitions=count).mapInArrow(run, schema)


def _stream_through_spark(spark: SparkSession, files: dict[str, int], task: Task, schema: str) -> DataFrame:
    """Only the JVM has Spark's storage drivers and credentials, and its only streaming reader gives lines."""
    for uri in files:
        if uri.rpartition("/")[2].startswith(("_", ".")):
            raise ValueError(f"Spark cannot read {uri} because of its name; rename it, or leave it out with glob")
    session = spark.newSession()
    for name, value in spark.conf.getAll.items():
        if session.conf.get(name, None) != value:
            session.conf.set(name, value)
    # With these, no file is split and no two share a partition.
    for name in ["maxPartitionBytes", "openCostInBytes"]:
        session.conf.set(f"spark.sql.files.{name}", 2 * max(files.values()) + TASK_BYTES)
    session.conf.unset("spark.sql.files.maxPartitionNum")
    is_first = F.monotonically_increasing_id() % (1 << ROW_NUMBER_BITS) == 0
    file = [F.when(is_first, F.col(f"_metadata.{name}")).alias(name) for name in ["file_path", "file_size"]]
    literal_paths = [re.sub(r"[][{}*?\\]", r"\\\g<0>", unquote(uri)) for uri in files]
    lines = session.read.text(literal_paths, lineSep="\n").select(F.col("value").cast("binary"), *file)

    def run(batches: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        for first in batches:
            try:
                yield from task(_Stream(_rejoined(itertools.chain([first], batches), first["file_size"][0].as_py())))
            except Exception as error:
                error.add_note(f"The input is {first['file_path'][0]}.")
                raise

    return spark.createDataFrame(lines.mapInArrow(run, schema).rdd, schema)


def _rejoined(batches: Iterator[pyarrow.RecordBatch], file_size: int) -> Iterator[bytes]:
    """A file's bytes. Spark splits a compression that it does not know like text, so every byte matters."""
    size = 0
    for number, batch in enumerate(batches):
        lines = batch["value"]
        whole = pyarrow.compute.binary_join(
            pyarrow.ListArray.from_arrays([0, len(lines)], lines), pyarrow.scalar(b"\n", lines.type)
        )
        piece = (b"\n" if number else b"") + whole[0].as_py()
        size += len(piece)
        yield piece
    if size == file_size - 1:
        yield b"\n"


class _Stream:
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._piece = io.BytesIO()

    def read(self, size: int, /) -> bytes:
        if data := self._piece.read(size):
            return data
        self._piece = io.BytesIO(next(self._pieces, b""))
        return self._piece.read(size)
