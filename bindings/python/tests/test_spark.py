"""Spark, with executors in processes of their own on loopback."""

import bz2
import gzip
import lzma
import os
import sys
from datetime import UTC, datetime

import pyspark
import pytest
import sitefold
import sitefold.spark
from pyspark.sql import SparkSession

METRICS = "records,bytes,5xx,p95,hosts,clients,first_seen"


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("logs")
    rows = [
        f"{datetime.fromtimestamp(1_790_000_000 + n * 3, UTC).isoformat()},h{n % 7}.site{n * n % 211}.co.uk,"
        f'10.0.{n % 31}.{n % 251},{200 + n % 4 * 100},{n},{n % 977},"a\nb"\r\n'
        for n in range(60_000)
    ]
    header = "time,host,client,status,bytes,duration_ms,note\r\n"
    for number, (name, encode) in enumerate(
        [
            ("a b%[1].csv", bytes),
            ("b.csv.gz", gzip.compress),
            ("c.csv.xz", lzma.compress),
            ("d.csv.bz2", bz2.compress),
            ("no-extension", gzip.compress),
        ]
    ):
        (directory / name).write_bytes(encode((header + "".join(rows[number::5])).encode()))
    (directory / "utf16.csv").write_text(header + rows[0].replace("site0", "bücher") + rows[1], "utf-16", newline="")
    (directory / "empty").touch()
    return directory


@pytest.fixture(scope="module")
def spark(logs, tmp_path_factory):
    home = os.path.dirname(pyspark.__file__)
    os.environ |= {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_HOME": home,
        "SPARK_SCALA_VERSION": "2.13",
    }
    os.environ["SPARK_LOCAL_DIRS"] = os.environ["SPARK_WORKER_DIR"] = str(tmp_path_factory.mktemp("spark"))
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "4",
        # Any file would be split if Spark had its way.
        "spark.sql.files.maxPartitionBytes": "65536",
        # Storage that only the JVM can read.
        "spark.hadoop.fs.viewfs.mounttable.store.link./logs": logs.as_uri(),
    }
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def test_with_site_uses_the_drivers_list(spark):
    frame = spark.createDataFrame([(1, "www.ann.shops.com"), (2, None), (3, "a.co.uk")], "id int, host string")
    added = sitefold.spark.with_site(
        frame, "host", ["site", "host_kind"], list=sitefold.SuffixList(rules=["shops.com"])
    )
    assert [tuple(row) for row in added.collect()] == [
        (1, "www.ann.shops.com", "ann.shops.com", "domain"),
        (2, None, None, "missing"),
        (3, "a.co.uk", "a.co.uk", "domain"),
    ]
    with pytest.raises(ValueError, match="already has a column"):
        sitefold.spark.with_site(added, "host")


@pytest.mark.parametrize("storage", ["local", "viewfs"])
def test_count_equals_the_command(spark, logs, command_rows, storage):
    path = logs if storage == "local" else "viewfs://store/logs"
    rows = (
        sitefold.spark.count(spark, path, metrics=METRICS, sort="bytes", unicode=True, partitions=3)
        .toArrow()
        .to_pylist()
    )
    assert rows == command_rows(logs, "--metrics", METRICS, "--sort", "bytes", "--unicode")
    assert sum(row["records"] for row in rows) == 60_002


def test_buckets_selection_and_extra_rules(spark, logs, command_rows, tmp_path):
    (tmp_path / "sites").write_text("h1.site1.co.uk\nh2.site1.co.uk\nsite4.co.uk\nsite9.co.uk\n")
    (tmp_path / "rules").write_text("site1.co.uk\n")
    options = {
        "every": "6h",
        "tz": "Asia/Tokyo",
        "top": 3,
        "sites_from": tmp_path / "sites",
        "extra_rules": tmp_path / "rules",
        "glob": "*.{csv,csv.*}",
    }
    expected = command_rows(logs, *(f"--{name.replace('_', '-')}={value}" for name, value in options.items()))
    assert sitefold.spark.count(spark, logs, **options).toArrow().to_pylist() == expected
    assert "h1.site1.co.uk" in {row["site"] for row in expected}


def test_a_retried_task_does_not_count_twice(spark, logs, command_rows, tmp_path, monkeypatch):
    def failing_once(*arguments, **options):
        yield from sitefold.spark._count_files(*arguments, **options)
        context = pyspark.TaskContext.get()
        if context.partitionId() == 0 and context.attemptNumber() == 0:
            (tmp_path / "failed").touch()
            raise RuntimeError("after its states were emitted")

    monkeypatch.setattr(sitefold.spark, "_count_files", failing_once)
    assert sitefold.spark.count(spark, logs).toArrow().to_pylist() == command_rows(logs)
    assert (tmp_path / "failed").exists()


def test_files_and_fields_are_found_as_the_command_finds_them(spark, command_rows, tmp_path):
    directory = tmp_path / "logs"
    directory.mkdir()
    (directory / "_.log").write_text('{"host":"a.com"}\n')
    (directory / "other.log").write_text('{"status":400}\n')
    (directory / ".hidden").write_text('{"host":"b.com"}\n')
    (directory / "latest").symlink_to("_.log")
    assert sitefold.spark.count(spark, directory, field="host").toArrow().to_pylist() == command_rows(
        directory, "--field", "host"
    )
    with pytest.raises(Exception, match="has the field"):
        sitefold.spark.count(spark, directory / "*.log", field="hots").collect()
