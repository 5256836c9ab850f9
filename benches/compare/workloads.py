"""Seeded log files for the speed comparison: given host names, Zipf traffic, uneven line lengths."""

from __future__ import annotations

import gzip
import itertools
import json
import random
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

AGENTS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_%d like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148",
    "Mozilla/5.0 (X11; Linux x86_64; rv:%d.0) Gecko/20100101 Firefox/140.0",
    "Mozilla/5.0 (compatible; examplebot/2.%d; +http://bot.example.net/about.html)",
    "curl/8.%d.1",
]
WORDS = [
    "api",
    "v1",
    "v2",
    "static",
    "img",
    "assets",
    "users",
    "search",
    "cart",
    "blog",
    "2026",
    "posts",
    "index.html",
    "app.js",
    "main.css",
    "logo.png",
]
STATUSES = [200] * 80 + [304] * 8 + [301] * 4 + [404] * 6 + [500, 503]
START = 1_790_000_000


class Request(NamedTuple):
    second: int
    client: str
    host: str
    path: str
    status: int
    size: int
    duration: float
    referer: str
    agent: str


def zipf(rng: random.Random, hosts: list[str], count: int) -> Iterator[str]:
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(hosts) + 1)))
    for done in range(0, count, 100_000):
        yield from rng.choices(hosts, cum_weights=weights, k=min(100_000, count - done))


def requests(rng: random.Random, hosts: list[str], count: int) -> Iterator[Request]:
    agents = [agent % version for agent in AGENTS for version in range(1, 140, 7)]
    clients = [f"10.{rng.randrange(256)}.{rng.randrange(256)}.{rng.randrange(256)}" for _ in range(200_000)]
    paths = [
        "/" + "/".join(rng.choices(WORDS, k=rng.randint(1, 5))) + (f"?id={rng.getrandbits(40):x}" if i % 3 == 0 else "")
        for i in range(50_000)
    ]
    pick = rng.choice
    for i, (host, other) in enumerate(zip(zipf(rng, hosts, count), zipf(rng, hosts, count))):
        referer = f"https://{other}{pick(paths)}" if rng.random() < 0.7 else "-"
        agent = pick(agents) if i % 200 else 'Reader "beta" \\ 1.0'
        size, duration = int(rng.expovariate(1 / 20_000)), round(rng.expovariate(1 / 0.08), 3)
        yield Request(START + i // 20, pick(clients), host, pick(paths), pick(STATUSES), size, duration, referer, agent)


def escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


def combined(r: Request) -> str:
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(r.second))
    agent = escaped(r.agent)
    return f'{r.client} - - [{stamp}] "GET {r.path} HTTP/1.1" {r.status} {r.size} "{r.referer}" "{agent}"'


def iso(r: Request) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(r.second))


def json_line(r: Request) -> str:
    record = {
        "time": iso(r),
        "remote_addr": r.client,
        "method": "GET",
        "path": r.path,
        "status": r.status,
        "bytes": r.size,
        "host": r.host,
        "request_time": r.duration,
        "referer": r.referer,
        "user_agent": r.agent,
    }
    return json.dumps(record, separators=(",", ":"))


def csv_line(r: Request) -> str:
    agent = r.agent.replace('"', '""')
    return f'{iso(r)},{r.client},{r.path},{r.status},{r.size},{r.host},{r.referer},"{agent}"'


def lines(name: str, rng: random.Random, hosts: list[str], scale: float) -> Iterator[str]:
    def some(count: int) -> Iterator[Request]:
        return requests(rng, hosts, int(count * scale))

    match name:
        case "hosts.txt":
            return zipf(rng, hosts, int(20_000_000 * scale))
        case "unique.txt":  # nearly every line is a new site, so no cache helps
            tails = [host.rpartition(".")[2] for host in hosts]
            return (f"www.s{rng.getrandbits(36):x}.{rng.choice(tails)}" for _ in range(int(4_000_000 * scale)))
        case "combined.log":
            return map(combined, some(2_000_000))
        case "access.json":
            return map(json_line, some(1_500_000))
        case "access.csv":
            header = "time,remote_addr,path,status,bytes,host,referer,user_agent"
            return itertools.chain([header], map(csv_line, some(2_000_000)))
    raise ValueError(f"no workload named {name}")


def ensure(name: str, directory: Path, hosts_file: Path, seed: int, scale: float) -> Path:
    """Return the workload's path, writing the file first if it is absent."""
    path = directory / name
    if path.exists():
        return path
    directory.mkdir(parents=True, exist_ok=True)
    partial = directory / f"{name}.partial"
    if name.endswith(".gz"):
        plain = ensure(name.removesuffix(".gz"), directory, hosts_file, seed, scale)
        with plain.open("rb") as source, gzip.open(partial, "wb", compresslevel=6) as target:
            shutil.copyfileobj(source, target)
    else:
        with partial.open("w") as target:
            rows = lines(name, random.Random(seed), hosts_file.read_text().split(), scale)
            target.writelines(f"{row}\n" for row in rows)
    return partial.rename(path)
