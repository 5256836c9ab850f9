"""Whole jobs beside ClickHouse, DuckDB, Polars and GoAccess. As a program, it runs one peer once."""

import csv
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import hosts
import polars
import workloads
from chdb.session import Session
from measure import BINARY, LIST, chart, medians, peak_megabytes, process, publish, reading, seconds, table

JSON_HOST = "simpleJSONExtractString(line, 'host')"
REFERER_HOST = """domain(splitByChar('"', line, 5)[4])"""
METRICS = "records,bytes,5xx,p95,hosts,clients"


@dataclass(frozen=True)
class Job:
    file: str
    args: list[str]
    host: str  # ClickHouse expression for a line's host


JOBS = {
    "hosts": Job("hosts.txt", ["count"], "line"),
    "unique": Job("unique.txt", ["count"], "line"),
    "combined": Job("combined.log", ["count"], REFERER_HOST),
    "json": Job("access.json", ["count"], JSON_HOST),
    "enrich": Job("access.json", ["enrich"], JSON_HOST),
    "gzip": Job("access.json.gz", ["count"], JSON_HOST),
    "csv": Job("access.csv", ["count"], "splitByChar(',', line, 7)[6]"),
    "metrics": Job("access.json", ["count", "--metrics", METRICS], JSON_HOST),
}


def site(host: str) -> str:
    return f"cutToFirstSignificantSubdomainCustom({host}, 'psl')"


def peers(name: str, path: Path, clickhouse: Session) -> dict[str, Callable[[], object]]:
    host, lines = JOBS[name].host, f"file('{path}', 'LineAsString')"

    def ch(query: str) -> Callable[[], object]:
        return lambda: clickhouse.query(f"{query} INTO OUTFILE '/dev/null' APPEND FORMAT TSVRaw")

    def duck(columns: str, source: str) -> Callable[[], object]:
        query = f"SELECT host, count(*) c{columns} FROM {source} GROUP BY host ORDER BY c DESC, host"
        return lambda: duckdb.sql(f"COPY ({query}) TO '/dev/null'")

    def polar(frame: polars.LazyFrame) -> Callable[[], object]:
        counts = frame.group_by("host").len().sort(["len", "host"], descending=[True, False])
        return lambda: counts.collect(engine="streaming").write_csv("/dev/null")

    if name == "enrich":
        return {
            "ClickHouse": ch(
                f"""SELECT concat(left(line, -1), ',"registrable_domain":"', {site(host)}, '"}}') FROM {lines}"""
            )
        }
    if name == "metrics":
        schema = "host String, bytes UInt64, status UInt16, request_time Float64, remote_addr String"
        types = "{host: 'text', bytes: 'int8', status: 'int', request_time: 'double', remote_addr: 'text'}"
        return {
            "ClickHouse": ch(
                f"SELECT {site('host')} s, count() c, sum(bytes), countIf(status >= 500), quantile(0.95)(request_time),"
                f" uniq(host), uniq(remote_addr) FROM file('{path}', 'JSONEachRow', '{schema}') GROUP BY s ORDER BY c DESC, s"
            ),
            "DuckDB": duck(
                ", sum(bytes), count_if(status >= 500), quantile_disc(request_time, 0.95), count(DISTINCT remote_addr)",
                f"read_ndjson('{path}', columns = {types})",
            ),
        }
    by_host = f"SELECT {host} h, count() n FROM {lines} GROUP BY h"
    found = {
        "ClickHouse": ch(f"SELECT {site(host)} s, count() c FROM {lines} GROUP BY s ORDER BY c DESC, s"),
        "ClickHouse, hosts first": ch(f"SELECT {site('h')} s, sum(n) c FROM ({by_host}) GROUP BY s ORDER BY c DESC, s"),
    }
    if name in ("hosts", "unique"):
        found["DuckDB"] = duck("", f"read_csv('{path}', columns = {{host: 'text'}}, auto_detect = false, quote = '')")
        found["Polars"] = polar(
            polars.scan_csv(path, has_header=False, schema={"host": polars.String}, quote_char=None)
        )
    if name == "csv":
        found["DuckDB"] = duck("", f"read_csv('{path}')")
        found["Polars"] = polar(polars.scan_csv(path))
    return found


def clickhouse_in(directory: Path) -> Session:
    config = directory / "clickhouse.xml"
    config.write_text(
        f"<clickhouse><top_level_domains_path>{LIST.parent}/</top_level_domains_path>"
        f"<top_level_domains_lists><psl>{LIST.name}</psl></top_level_domains_lists></clickhouse>"
    )
    return Session(f":memory:?config-file={config}")


def check(job: Job, path: Path, clickhouse: Session) -> None:
    """ClickHouse finds the hosts, and the formal algorithm their sites."""
    query = f"SELECT {job.host} h, count() FROM file('{path}', 'LineAsString') WHERE h NOT IN ('', 'host') GROUP BY h"
    expected: Counter[str] = Counter()
    for host, records in (row.split("\t") for row in clickhouse.query(query, "TSVRaw").bytes().decode().splitlines()):
        expected[hosts.site(host)] += int(records)
    is_count = job.args[0] == "count"
    output = subprocess.run(
        [BINARY, *job.args, path, "-q", *([] if is_count else ["--add=site"])], stdout=subprocess.PIPE, check=True
    ).stdout
    if is_count:
        found = {
            row["site"]: int(row["records"])
            for row in csv.DictReader(output.decode().splitlines(), delimiter="\t")
            if row["site"]
        }
    else:
        found = dict(polars.read_ndjson(output, schema={"site": polars.String})["site"].value_counts().rows())
    if found != expected:
        raise SystemExit(f"sitefold's counts of {path} are wrong")


def run(directory: Path, hosts_file: Path, seed: int, scale: float, clickhouse: Session) -> None:
    rows, ratios = [], {}
    for name, job in JOBS.items():
        path = workloads.ensure(job.file, directory, hosts_file, seed, scale)
        check(job, path, clickhouse)
        ours = [BINARY, *job.args, path, "-q"]
        times = medians(peers(name, path, clickhouse) | {"ours": process(*ours), "floor": reading(path)}, 5)
        own, floor = times.pop("ours"), times.pop("floor")
        peer = min(times, key=times.__getitem__)
        ratios[name] = times[peer] / own
        memory = peak_megabytes(sys.executable, "-B", __file__, name, path, peer)
        small = workloads.ensure(job.file, directory / "small", hosts_file, seed, scale / 50)
        small_times = medians(peers(name, small, clickhouse) | {"ours": process(BINARY, *job.args, small, "-q")}, 11)
        small_ratio = 1 / small_times.pop("ours") * min(small_times.values())
        theirs = f"{peer.partition(',')[0]}, {times[peer]:.2f} s, {memory:,} MB"
        rows.append(
            [
                name,
                f"{path.stat().st_size / 1e6:,.0f} MB",
                f"{floor:.2f} s",
                theirs,
                f"{own:.2f} s, {peak_megabytes(*ours)} MB",
                f"{ratios[name]:.1f}",
                f"{small_ratio:.1f}",
            ]
        )
        if name == "combined":
            command = ["goaccess", path, "--log-format=COMBINED", "--no-progress", "-o", directory / "goaccess.csv"]
            peaks: list[int] = []
            time = seconds(lambda: peaks.append(peak_megabytes(*command)))  # noqa: B023
            rows.append(
                [*rows[-1][:3], f"GoAccess, {time:.0f} s, {peaks[0]:,} MB", rows[-1][4], f"{time / own:.0f}", ""]
            )
    picture = chart("jobs", "The fastest peer's time over sitefold's", ratios, "×", lambda _: True)
    publish(
        "jobs",
        picture + "\n\n" + table(["Job", "Input", "Reading it", "Peer", "sitefold", "Ratio", "On a fiftieth"], rows),
    )


if __name__ == "__main__":
    job_name, log, peer_name = sys.argv[1:]
    peers(job_name, Path(log), clickhouse_in(Path(log).parent))[peer_name]()
