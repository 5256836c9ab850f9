"""Metrics, time buckets and Parquet, against DuckDB as an independent reader and calculator."""

import json
import random
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

SUFFIXES = ["com", "co.uk", "github.io"]
# Paris leaves summer time in the middle of the log.
START = datetime(2026, 10, 23, tzinfo=UTC)
METRICS = "records,bytes,2xx,3xx,4xx,5xx,hosts,first_seen,last_seen,clients,p50,p95,p99"
EXPECTED = """
    count(*), sum(bytes), count_if(status // 100 = 2), count_if(status // 100 = 3), count_if(status // 100 = 4),
    count_if(status // 100 = 5), count(DISTINCT lower(host)), min(time), max(time), count(DISTINCT remote_addr),
    quantile_disc(request_time * 1000, 0.5), quantile_disc(request_time * 1000, 0.95),
    quantile_disc(request_time * 1000, 0.99)
"""


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    rng = random.Random(1)
    path = tmp_path_factory.mktemp("log") / "edge.json"
    with path.open("w") as file:
        for _ in range(200_000):
            rank = int(rng.paretovariate(0.6)) % 3000
            site = f"site{rank}.{SUFFIXES[rank % 3]}"
            record = {
                "time": (START + timedelta(milliseconds=rng.randrange(4 * 86_400_000))).isoformat(),
                "remote_addr": f"10.0.{rng.randrange(200)}.{rng.randrange(256)}",
                "host": rng.choice([str.lower, str.upper])(f"h{rng.randrange(30)}.{site}"),
                "status": rng.choice([101, 200, 200, 204, 301, 404, 500, 503]),
                "bytes": rng.randrange(1 << 33),
                "request_time": round(rng.lognormvariate(-3, 2), 6),
                "cached": rng.random() < 0.5,
                "truth": site,
            }
            print(json.dumps(record), file=file)
    return path


@pytest.fixture(scope="module")
def database(log):
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'Europe/Paris'")
    connection.execute(
        "CREATE TABLE log AS SELECT * FROM read_json(?, columns = ?)",
        [
            str(log),
            {
                "time": "TIMESTAMPTZ",
                "remote_addr": "TEXT",
                "host": "TEXT",
                "status": "BIGINT",
                "bytes": "BIGINT",
                "request_time": "DOUBLE",
                "cached": "BOOLEAN",
                "truth": "TEXT",
            },
        ],
    )
    return connection


def types_of(database, path):
    return dict(row[:2] for row in database.execute(f"DESCRIBE FROM '{path}'").fetchall())


@pytest.mark.parametrize(
    ("every", "start"),
    [(None, "0"), ("1h", "floor(epoch(time) / 3600) * 3600"), ("1d", "epoch(date_trunc('day', time))")],
)
def test_metrics_and_buckets_agree(sitefold, log, database, tmp_path, every, start):
    output = tmp_path / "rows.parquet"
    sitefold(
        "count", log, "--metrics", METRICS, "--tz", "Europe/Paris", *["--every", every] * bool(every), "-o", output
    )
    expected = database.execute(f"SELECT {start}, truth, {EXPECTED} FROM log GROUP BY 1, 2 ORDER BY 1, 2").fetchall()
    columns = ", ".join(f'"{name}"' for name in METRICS.split(","))
    found = database.execute(
        f"SELECT {'epoch(time)' if every else 0}, site, {columns} FROM '{output}' ORDER BY 1, 2"
    ).fetchall()

    assert len(found) == len(expected) > 1000
    for ours, theirs in zip(found, expected, strict=True):
        assert ours[:-4] == theirs[:-4]
        assert ours[-4] == pytest.approx(theirs[-4], rel=0.03 if theirs[-4] > 2048 else 0)
        assert ours[-3:] == pytest.approx(theirs[-3:], rel=0.01)


def test_a_rollup_is_typed_and_names_its_list(sitefold, log, database, tmp_path):
    state, output = tmp_path / "state", tmp_path / "rows.parquet"
    rows = sitefold("count", log, "--metrics", "records,p95,last_seen", "--save", state, "--to", "json", "--top", 1)
    sitefold("merge", state, "-o", output)
    assert types_of(database, output) == {
        "site": "VARCHAR",
        "host_kind": "VARCHAR",
        "records": "BIGINT",
        "p95": "DOUBLE",
        "last_seen": "TIMESTAMP WITH TIME ZONE",
    }
    metadata = database.execute(f"SELECT decode(key), decode(value) FROM parquet_kv_metadata('{output}')").fetchall()
    assert metadata == [("sitefold.list_version", json.loads(rows)["list_version"])]


def test_enriched_records_keep_their_values_and_order(sitefold, log, database, tmp_path):
    output = tmp_path / "records.parquet"
    sitefold("enrich", log, "--add", "site", "-o", output)
    added = dict.fromkeys(["site", "_extra", "_raw", "_error"], "VARCHAR")
    assert types_of(database, output) == {row[0]: row[1] for row in database.execute("DESCRIBE log").fetchall()} | added
    found = database.execute(f"FROM '{output}'").fetchall()
    assert found == database.execute("SELECT *, truth, NULL, NULL, NULL FROM log").fetchall()


def test_values_that_fit_no_column_are_not_lost(sitefold, database, tmp_path):
    log, output = tmp_path / "odd.json", tmp_path / "odd.parquet"
    log.write_text('{"host":"a.com","n":1}\n' * 1000 + '{"host":"","n":"many","late":true}\n{"host":\n')
    sitefold("enrich", log, "--add", "site", "-o", output)
    (host, n, site, extra, *_), malformed = database.execute(f"FROM '{output}' OFFSET 1000").fetchall()
    assert (host, n, site, json.loads(extra)) == ("", "many", None, {"late": True})
    assert malformed == (None, None, None, None, '{"host":', "malformed")


@pytest.mark.parametrize("command", ["count", "enrich"])
def test_an_empty_log_gives_an_empty_table(sitefold, database, tmp_path, command):
    sitefold(command, "-o", tmp_path / "empty.parquet")
    assert database.execute(f"SELECT count(host_kind) FROM '{tmp_path}/empty.parquet'").fetchall() == [(0,)]
