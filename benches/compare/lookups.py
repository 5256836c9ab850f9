"""Single lookups, beside other implementations.

Each peer is a program that takes a file of values, and the list. In each of four passes it times runs of 64 calls,
and prints their nanoseconds on one line. Then it prints each value's registrable domain, or an empty line.
"""

import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import hosts
from hdrh.histogram import HdrHistogram
from measure import BINARY, LIST, REPOSITORY, chart, medians, process, publish, table

RUN, PASSES, VALUES, ROUNDS = 64, 4, 64 * 900, 3
TOOLS = REPOSITORY / "target" / "compare"
RUST = BINARY.parent / "examples" / "peers"
PYTHON = [sys.executable, Path(__file__).with_name("peers") / "in_python.py"]


@dataclass(frozen=True)
class Peer:
    command: list[object]
    takes_urls: bool = False
    has_own_list: bool = False

    def run(self, values: list[str], directory: Path) -> tuple[list[list[int]], list[str]]:
        path = directory / "values"
        path.write_text("".join(f"{value}\n" for value in values + values[:1] * (-len(values) % RUN)), "utf-8")
        lines = subprocess.run(
            [*map(str, self.command), path, LIST], stdout=subprocess.PIPE, check=True, encoding="utf-8"
        ).stdout.split("\n")
        # The first pass warms up.
        return [[*map(int, line.split())] for line in lines[1:PASSES]], [
            *map(hosts.in_ascii, lines[PASSES:][: len(values)])
        ]


PEERS = {
    "sitefold, batch": Peer([RUST, "batch"], takes_urls=True),
    "sitefold, single calls": Peer([RUST, "single"], takes_urls=True),
    "sitefold, Python": Peer([*PYTHON, "sitefold"], takes_urls=True),
    "psl": Peer([RUST, "psl"], has_own_list=True),
    "publicsuffix": Peer([RUST, "publicsuffix"]),
    "psl2": Peer([RUST, "psl2"], has_own_list=True),
    "libpsl": Peer([TOOLS / "libpsl"]),
    "Go x/net": Peer([TOOLS / "go"], has_own_list=True),
    "tldts": Peer(["node", TOOLS / "tldts.mjs"], takes_urls=True, has_own_list=True),
    "PyDomainExtractor": Peer([*PYTHON, "pydomainextractor"], takes_urls=True),
    "tldextract": Peer([*PYTHON, "tldextract"], takes_urls=True),
}


def from_other_list(peer: Peer, wrong: list[tuple[str, str]], directory: Path) -> int:
    """How many wrong answers a plain probe puts down to a rule that the peer's list lacks, or has beyond ours."""
    if not wrong or not peer.has_own_list:
        return 0
    probes = []
    for value, answer in wrong:
        rule = hosts.prevailing(hosts.host_of(value))[0].lstrip("!").replace("*", "probe")
        probes += [f"a.b.{rule}", f"a.b.{answer.partition('.')[2] or hosts.host_of(value)}"]
    differs = [
        answer != hosts.registrable_domain(probe)
        for probe, answer in zip(probes, peer.run(probes, directory)[1], strict=True)
    ]
    return sum(lacks or has_more for lacks, has_more in zip(differs[::2], differs[1::2], strict=True))


def run(directory: Path, names: list[str], rng: random.Random) -> None:
    inputs = hosts.inputs(rng, names, VALUES)
    times: dict[str, dict[str, float]] = {name: {} for name in PEERS}
    differences: dict[str, dict[str, str]] = {name: {} for name in PEERS}
    latencies = {name: HdrHistogram(1, 10**9, 3) for name in PEERS}
    for kind, values in inputs.items():
        right = [hosts.registrable_domain(hosts.host_of(value)) for value in values]
        able = {name: peer for name, peer in PEERS.items() if kind != "URL" or peer.takes_urls}
        rounds = [{name: peer.run(values, directory) for name, peer in able.items()} for _ in range(ROUNDS)]
        for name, peer in able.items():
            passes = [each for results in rounds for each in results[name][0]]
            times[name][kind] = min(map(sum, passes)) / VALUES
            for nanos in (nanos for each in passes for nanos in each if kind == "shuffled"):
                latencies[name].record_value(nanos)
            answers = zip(values, rounds[0][name][1], right, strict=True)
            wrong = [(value, answer) for value, answer, expected in answers if answer != expected]
            if wrong and name.startswith("sitefold"):
                raise SystemExit(f"{name} is wrong: {wrong[:5]}")
            by_list = from_other_list(peer, wrong, directory)
            differences[name][kind] = f"{len(wrong):,}" + (f" ({by_list:,})" if by_list else "")

    def row(name: str) -> list[str]:
        cells = [
            f"{times[name][kind]:,.0f} / {differences[name][kind]}" if kind in times[name] else "" for kind in inputs
        ]
        return [
            name,
            *cells,
            ", ".join(f"{latencies[name].get_value_at_percentile(rank) / RUN:,.0f}" for rank in [50, 99]),
        ]

    bars = {name: times[name]["shuffled"] for name in sorted(PEERS, key=lambda name: times[name]["shuffled"])}
    picture = chart("lookups", "Time for one lookup of a shuffled host", bars, " ns", lambda name: "sitefold" in name)
    publish("lookups", picture + "\n\n" + table(["", *inputs, "p50, p99"], map(row, PEERS)))
    publish(
        "cache",
        _cache(directory, inputs | {"unique": [f"www.s{rng.getrandbits(40):x}.com" for _ in range(VALUES * 50)]}),
    )


def _cache(directory: Path, inputs: dict[str, list[str]]) -> str:
    rows, lines = [], VALUES * 50
    for kind, values in inputs.items():
        path = directory / "repeated"
        path.write_text("".join(f"{value}\n" for value in values) * (lines // len(values)), "utf-8")
        jobs = {
            f"{command} {cache}": process(BINARY, command, "-q", "--threads=1", *cache, path)
            for command in ["count", "enrich"]
            for cache in [[], ["--cache=0"]]
        }
        rows.append([kind, *(f"{time * 1e9 / lines:.0f}" for time in medians(jobs, 3).values())])
    return table(["Input", "`count`", "with `--cache 0`", "`enrich`", "with `--cache 0`"], rows)
