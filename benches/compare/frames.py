"""Columns, jobs and Spark through the Python package."""

import os
import random
import sys
from pathlib import Path
from typing import Any

import hosts
import pyarrow
import pyarrow.parquet
import sitefold
import sitefold.spark
import tldextract
from chdb.session import Session
from measure import BINARY, LIST, Action, medians, process, publish, table
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

COLUMN_ROWS = 5_000_000


def compared(title: str, peer: str, theirs: Action, ours: Action, rounds: int = 5) -> list[str]:
    times = medians({"theirs": theirs, "ours": ours}, rounds)
    return [
        title,
        f"{peer}, {times['theirs']:.3g} s",
        f"{times['ours']:.3g} s",
        f"{times['theirs'] / times['ours']:.2f}",
    ]


def column(directory: Path, names: list[str], rng: random.Random, clickhouse: Session) -> list[str]:
    values = pyarrow.array(rng.choices(names, k=COLUMN_ROWS))
    pyarrow.parquet.write_table(pyarrow.table({"host": values}), directory / "column.parquet")
    clickhouse.query(
        f"CREATE TABLE hosts ENGINE = Memory AS SELECT assumeNotNull(host) host FROM file('{directory}/column.parquet')"
    )
    if sitefold.resolve(values[:50_000], "site")[0].to_pylist() != [*map(hosts.site, values[:50_000].to_pylist())]:
        raise SystemExit("resolve is wrong")
    query = "SELECT cutToFirstSignificantSubdomainCustom(host, 'psl') FROM hosts FORMAT Null"
    return compared(
        f"`resolve`, {COLUMN_ROWS:,} hosts",
        "ClickHouse",
        lambda: clickhouse.query(query),
        lambda: sitefold.resolve(values, "site"),
    )


def on_spark(directory: Path, log: Path) -> list[list[str]]:
    """Both sides count the hosts of the same JSON files by site, and collect the rows."""
    parts = directory / "spark"
    parts.mkdir(exist_ok=True)
    for number in range(4):
        (parts / f"{number}.json").unlink(missing_ok=True)
        (parts / f"{number}.json").hardlink_to(log)
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    mount: dict[str, Any] = {
        "spark.hadoop.fs.viewfs.mounttable.store.link./logs": parts.as_uri(),
        "spark.ui.enabled": "false",
    }
    spark = (
        SparkSession.builder.master("local[*]")
        .config(map=mount)
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )
    split = tldextract.TLDExtract(suffix_list_urls=[LIST.as_uri()], cache_dir=None, include_psl_private_domains=True)
    site = F.udf(lambda host: split(host).top_domain_under_public_suffix, "string", useArrow=True)

    def counted(frame: DataFrame) -> object:
        return frame.groupBy("site").count().orderBy(F.desc("count"), "site").toArrow()

    def logs() -> DataFrame:
        return spark.read.schema("host string").json(str(parts))

    if sitefold.spark.count(spark, parts).toArrow().to_pylist() != sitefold.count(parts).to_pylist():
        raise SystemExit("the count on Spark is wrong")
    actions: dict[str, Action] = {
        "UDF": lambda: counted(logs().select(site("host").alias("site"))),
        "`spark.count`, local files": lambda: sitefold.spark.count(spark, parts).toArrow(),
        "`spark.count`, other storage": lambda: sitefold.spark.count(spark, "viewfs://store/logs").toArrow(),
        "`spark.with_site`, on Spark's JSON reader": lambda: counted(sitefold.spark.with_site(logs(), "host", "site")),
    }
    times = medians(actions, 1)
    spark.stop()
    theirs, size = times.pop("UDF"), f"{4 * log.stat().st_size / 1e9:.1f} GB"
    return [
        [f"{title}, {size}", f"tldextract UDF, {theirs:.3g} s", f"{time:.3g} s", f"{theirs / time:.2f}"]
        for title, time in times.items()
    ]


def run(directory: Path, names: list[str], rng: random.Random, clickhouse: Session, logs: dict[str, Path]) -> None:
    log, unique, small = logs["access.json"], logs["unique.txt"], directory / "small.json"
    with log.open() as lines:
        small.write_text("".join(line for line, _ in zip(lines, range(10_000), strict=False)))
    rows = [
        column(directory, names, rng, clickhouse),
        compared("`count`, json", "the command", process(BINARY, "count", "-q", log), lambda: sitefold.count(log)),
        compared(
            "`count`, unique", "the command", process(BINARY, "count", "-q", unique), lambda: sitefold.count(unique)
        ),
        compared(
            "`count`, 10,000 lines", "the command", process(BINARY, "count", "-q", small), lambda: sitefold.count(small)
        ),
        compared(
            "`enrich`, json",
            "the command",
            process(BINARY, "enrich", "-q", log),
            lambda: sitefold.enrich(log, os.devnull),
        ),
        *on_spark(directory, log),
    ]
    publish("python", table(["Call", "Beside", "Python", "Ratio"], rows))
