"""Every command, input shape, output and option, through each interface, on a small and on two large logs."""

import json
import os
import random
import shlex
import shutil
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import shapes
import sitefold
from measure import BINARY, REPOSITORY, medians, peak_megabytes, process, publish, reading, seconds, table

IN_PROCESS = REPOSITORY / "target" / "stock" / "examples" / "in_process"
ALL_METRICS = "records,bytes,2xx,3xx,4xx,5xx,p50,p95,p99,hosts,clients,first_seen,last_seen"
# The arguments for each shape besides `count`. `FILE` stands for the input, which otherwise comes last.
CASES = {
    "json": [
        "count < FILE",
        "cat FILE | sitefold count",
        "count --strict",
        "count --cache 0",
        "count --icann-only --unicode --to json",
        "count --metrics ALL",
        "count --by party,referer_site,status",
        "count --by path -o OUT.parquet",
        "count -o OUT.html --save OUT.sitefold",
        "filter --exclude-site example.com",
        "list diff bundled icann",
        "enrich",
        "enrich --field host --field referer --counts OUT.csv",
        *(f"enrich -o OUT.{extension}" for extension in ["csv", "parquet", "json.gz", "json.zst"]),
    ],
    "combined": ["count --every 1h --tz Europe/Paris --since 2026-01-01", "enrich", "enrich --to jsonl"],
    "hosts": [
        "enrich",
        "enrich --add icann_domain,unicode_host,rule,mixed_script,lookalike",
        "lookup --to jsonl < FILE",
    ],
    **{shape: ["enrich"] for shape in ["idn", "small-files", "gzip-files", "large-gzip-files"]},
}
# The threads with which to measure a serial share. It takes two to decode files ahead.
SERIAL_CASES = {
    ("json", "count"): 1,
    ("json", "count --metrics ALL"): 1,
    ("json", "enrich"): 1,
    ("combined", "count"): 1,
    ("gzip-files", "count"): 1,
    ("gzip-files", "enrich"): 2,
    ("large-gzip-files", "count"): 1,
    ("large-gzip-files", "enrich"): 2,
}

# Runs a case once, and gives the seconds that it took.
Timer = Callable[[], float]


def expand_arguments(arguments: str, path: Path) -> str:
    return arguments.replace("ALL", ALL_METRICS).replace("OUT", shlex.quote(str(path.with_name("out"))))


def shell(program: Path, arguments: str, path: Path) -> list[str]:
    line = arguments if "sitefold " in arguments else f"exec sitefold {arguments}"
    line += "" if "FILE" in line else " FILE"
    line += "" if "lookup" in line or "list diff" in line else " -q"
    line = expand_arguments(line.replace("sitefold ", "PROGRAM ", 1), path)
    return ["sh", "-c", line.replace("PROGRAM", shlex.quote(str(program))).replace("FILE", shlex.quote(str(path)))]


def in_rust(arguments: str, path: Path) -> Timer:
    command = shell(IN_PROCESS, arguments, path)
    return lambda: float(
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True).stderr.split()[-1]
    )


def in_python(arguments: str, path: Path) -> Timer | None:
    """Options become keywords, and standard input a file object. A count returns its rows instead of writing them."""
    name, *words = shlex.split(
        expand_arguments(arguments.removeprefix("cat FILE | sitefold ").removesuffix("< FILE"), path)
    )
    if name not in {"count", "enrich", "filter"}:
        return None
    options: dict[str, Any] = {}
    for word, following in zip(words, [*words[1:], "-"], strict=False):
        if word.startswith("-"):
            key = word.lstrip("-").replace("-", "_")
            options[key] = following.startswith("-") or [*options.get(key, []), following]
    output = options.pop("o", [os.devnull])
    if name == "count":
        output = []
        options.pop("to", None)

    def call() -> None:
        if "FILE" not in arguments:
            getattr(sitefold, name)(path, *output, **options)
            return
        with path.open("rb") as file:
            getattr(sitefold, name)(file, *output, **options)

    return lambda: seconds(call)


def timed(arguments: str, path: Path, rounds: int) -> tuple[list[float | None], int]:
    """The seconds through the command, Rust and Python; and the command's peak memory, unless the log is small."""
    command, peaks = shell(BINARY, arguments, path), [0]
    run = process(*command) if path.name == "small" else lambda: peaks.append(peak_megabytes(*command))
    timers = [lambda: seconds(run), in_rust(arguments, path), in_python(arguments, path)]
    times: list[list[float]] = [[], [], []]
    # Slow cases are steady enough in one round.
    while len(times[0]) < rounds and sum(times[0]) < 2:
        for timer, own in zip(timers, times, strict=True):
            for output in path.parent.glob("out.*"):
                output.unlink()
            own += [timer()] if timer else []
    return [statistics.median(own) if own else None for own in times], max(peaks)


def serial_share(arguments: str, path: Path, threads: int) -> float:
    def stats(threads: int) -> Any:
        process(*shell(BINARY, f"{arguments} --threads {threads} --summary OUT.json", path))()
        return json.loads(path.with_name("out.json").read_text())["stats"]

    alone = stats(1)
    return float((alone if threads == 1 else stats(threads))["serial_seconds"] / alone["seconds"])


def run(directory: Path, hosts: list[str], large: int) -> None:
    lines_of, floor = shapes.lines_by_shape(random.Random(77), hosts), 0.0
    rows, shares = [], []
    for shape in [*lines_of, *shapes.STORAGE]:
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        target_sizes = {"small": None, "large": large, "huge": 10 * large}
        sizes = {name: shapes.write(directory / name, shape, lines_of, size) for name, size in target_sizes.items()}
        os.sync()
        floor = floor or sizes["huge"] / medians({"": reading(directory / "huge")}, 3)[""]
        for arguments in ["count", *CASES.get(shape, [])]:
            title = f"`{arguments.replace('|', '&#124;')}`"
            small, _ = timed(arguments, directory / "small", 5)
            (usual, *_), usual_peak = timed(arguments, directory / "large", 3)
            huge, peak = timed(arguments, directory / "huge", 1)
            assert usual, arguments
            assert huge[0], arguments
            rate = sizes["huge"] / huge[0]
            cells = [
                " / ".join(f"{time * 1e3:.0f}" if time else "-" for time in small),
                " / ".join(f"{sizes['huge'] / time / 1e6:,.0f}" if time else "-" for time in huge),
                f"{floor / rate:.1f}",
                f"{sizes['large'] / usual / rate:.1f}",
                f"{usual_peak}, {peak}",
            ]
            print(shape, arguments, *cells, sep="  ", flush=True)
            rows.append((rate, [shape, title, *cells]))
            if threads := SERIAL_CASES.get((shape, arguments)):
                share = serial_share(arguments, directory / "huge", threads)
                shares.append([shape, title, f"{share:.1%}", f"{1 / (share + (1 - share) / 32):.0f}"])
    shutil.rmtree(directory)
    header = ["Input", "Command", "Small, ms", "MB/s", "Times the floor", "Growth", "Peak MB"]
    note = f"The large logs have {large / 1e6:,.0f} and {large / 1e5:,.0f} MB of text. The floor is {floor / 1e6:,.0f} MB/s."
    publish("surface", f"{note}\n\n{table(header, (row for _, row in sorted(rows)))}")
    publish("scaling", table(["Input", "Command", "Serial share", "Bound on 32 cores"], shares))
