"""Runs the comparison, and rewrites its parts of docs/performance.md."""

import argparse
import hashlib
import os
import random
import tempfile
from pathlib import Path

import frames
import hosts
import jobs
import lookups
import surface
import workloads
from measure import machine, publish

PARTS = ["lookups", "jobs", "python", "surface"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run only this part")
    parser.add_argument("--hosts", type=Path, help="a file of lower-case ASCII host names, instead of generated ones")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="1 gives logs of about 400 MB")
    options = parser.parse_args()
    parts, rng = options.only or PARTS, random.Random(options.seed)
    names = options.hosts.read_text("utf-8-sig").lower().split() if options.hosts else hosts.generated(rng)

    text = "\n".join(names)
    directory = Path(
        tempfile.gettempdir(),
        f"sitefold-{hashlib.sha256(text.encode()).hexdigest()[:8]}-{options.seed}-{options.scale:g}",
    )
    directory.mkdir(exist_ok=True)
    (directory / "names").write_text(text)
    # An updated list would differ from the one that answers are judged by.
    os.environ["SITEFOLD_DATA"] = str(directory)
    print(f"The logs are kept in {directory}.")
    publish(
        "machine", f"Measured on {machine()}, on {len(names):,} {'given' if options.hosts else 'generated'} host names."
    )

    clickhouse = jobs.clickhouse_in(directory)
    if "lookups" in parts:
        lookups.run(directory, names, rng)
    if "jobs" in parts:
        jobs.run(directory, directory / "names", options.seed, options.scale, clickhouse)
    if "python" in parts:
        logs = {
            name: workloads.ensure(name, directory, directory / "names", options.seed, options.scale)
            for name in ["access.json", "unique.txt"]
        }
        frames.run(directory, names, rng, clickhouse, logs)
    if "surface" in parts:
        surface.run(directory / "surface", names, int(400e6 * options.scale))


if __name__ == "__main__":
    main()
