"""Logs in shapes that the code was not tuned to, at any size."""

import bz2
import gzip
import json
import lzma
import random
import subprocess
from collections.abc import Callable
from pathlib import Path

import workloads

SMALL_LINES = 10_000
BASE_LINES = 100_000
COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "gz": lambda text: gzip.compress(text, 6),
    "zst": lambda text: subprocess.run(["zstd"], input=text, capture_output=True, check=True).stdout,
    "bz2": bz2.compress,
    "xz": lambda text: lzma.compress(text, preset=1),
}
# Other ways to store the JSON log: the encoding, and for a directory the bytes of text in each file.
STORAGE: dict[str, tuple[Callable[[bytes], bytes], int | None]] = {
    **{f"json.{kind}": (compress, None) for kind, compress in COMPRESSORS.items()},
    "utf16": (lambda text: text.decode().encode("utf-16"), None),
    "small-files": (bytes, 40_000),
    "gzip-files": (COMPRESSORS["gz"], 4_000_000),
    "large-gzip-files": (COMPRESSORS["gz"], 200_000_000),
}


def lines_by_shape(rng: random.Random, hosts: list[str]) -> dict[str, list[str]]:
    requests = list(workloads.requests(rng, hosts, BASE_LINES))
    names, lines, combined = (
        [each.host for each in requests],
        [*map(workloads.json_line, requests)],
        [*map(workloads.combined, requests)],
    )
    context = {
        "spans": [{"id": n, "name": "query", "tags": {"host": "db.internal", "text": "x" * 40}} for n in range(48)]
    }
    return {
        "json": lines,
        "combined": combined,
        "crlf": [line + "\r" for line in combined],
        "hosts": names,
        "long": [f"{'a1b2c3d4e5f6' * 4}.edge-{len(name)}.eu-west-1.internal.{name}" for name in names],
        "idn": [f"{['büchér', 'пример', '例え'][len(name) % 3]}.{name}" for name in names],
        "mixed-case": ["".join(rng.choice([letter, letter.upper()]) for letter in name) for name in names],
        "urls": [f"https://{each.host}:8443{each.path}" for each in requests],
        "nested": [json.dumps({"trace": context, "host": name}, separators=(",", ":")) for name in names[:SMALL_LINES]],
        "spaced": [json.dumps(json.loads(line) | {"note": 'é "q"\n'}).replace("/", "\\/") for line in lines],
        "logfmt": [" ".join(f"{key}={json.dumps(value)}" for key, value in json.loads(line).items()) for line in lines],
        "docker": [
            json.dumps(
                {"log": line + "\n", "stream": "stdout", "time": "2026-09-21T14:13:20.123456789Z"},
                separators=(",", ":"),
            )
            for line in combined
        ],
        "syslog": [f"Sep 21 14:13:20 edge nginx[7]: {line}" for line in combined],
    }


def write(path: Path, shape: str, lines_of: dict[str, list[str]], size: int | None) -> int:
    """Writes about `size` bytes of text, or else a small log. Returns the bytes of text."""
    lines = lines_of["json" if shape in STORAGE else shape]
    encode, file_size = STORAGE.get(shape, (bytes, None))
    text = "".join(f"{line}\n" for line in lines[: None if size else SMALL_LINES]).encode()
    total, paths = size or len(text), [path]
    if file_size:
        path.mkdir()
        paths = [path / str(number) for number in range(max(10, total // file_size))]
    share = total // len(paths)
    text = text[: text.rfind(b"\n", 0, share) + 1]
    first, repeats = encode(text), round(share / len(text))
    # Compressed members may follow each other, but a byte order mark stands once.
    pieces = [first, *[first.removeprefix(b"\xff\xfe")] * (repeats - 1)]
    for each in paths:
        with each.open("wb") as file:
            file.writelines(pieces)
    return len(paths) * repeats * len(text)
