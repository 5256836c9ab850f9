"""Times processes and calls, and writes tables into the manual."""

import html
import os
import platform
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
LIST = REPOSITORY / "data" / "public_suffix_list.dat"
BINARY = REPOSITORY / "target" / "release" / "sitefold"
PAGE = REPOSITORY / "docs" / "performance.md"

Action = Callable[[], object]


def seconds(action: Action) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def medians(actions: Mapping[str, Action], rounds: int) -> dict[str, float]:
    """The actions take turns, so that a busy moment slows them all. The first round only warms up."""
    times = [{name: seconds(action) for name, action in actions.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(each[name] for each in times[1:]) for name in actions}


def process(*command: object, env: Mapping[str, str] | None = None) -> Action:
    return lambda: subprocess.run(
        [*map(str, command)], stdout=subprocess.DEVNULL, check=True, env={**os.environ, **(env or {})}
    )


def peak_megabytes(*command: object) -> int:
    """A child's peak starts at its parent's size, so a small program has to be the parent."""
    result = subprocess.run(
        ["time", "-f", "%M", *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    return round(int(result.stderr.split()[-1]) * 1024 / 1e6)


def reading(*paths: Path) -> Action:
    """The floor: one thread that reads the files and does nothing else."""

    def read() -> None:
        buffer = bytearray(256 << 10)
        for path in paths:
            with path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass

    return read


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", info)
    vectors = "AVX-512" if "avx512vbmi" in info else "AVX2" if "avx2" in info else platform.machine()
    return f"{os.cpu_count()} cores of {model[1] if model else platform.processor()} with {vectors}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def publish(name: str, text: str) -> None:
    """Replaces what stands between the page's two marks of this name."""
    print(text, end="\n\n", flush=True)
    mark = f"<!-- {name} -->"
    before, _, after = PAGE.read_text("utf-8").split(mark)
    PAGE.write_text(f"{before}{mark}\n{text}\n{mark}{after}", "utf-8")


def chart(name: str, title: str, bars: Mapping[str, float], unit: str, is_ours: Callable[[str], bool]) -> str:
    """Writes a bar chart beside the page, and returns the link to it."""
    scale, height = 380 / max(bars.values()), 46 + 24 * len(bars)
    parts = [f'<rect width="680" height="{height}" fill="#fff"/><text x="12" y="22" font-weight="bold">{title}</text>']
    for index, (label, value) in enumerate(bars.items()):
        top, width, colour = 36 + 24 * index, max(1, value * scale), "#1b5cc4" if is_ours(label) else "#9aa5b5"
        parts.append(
            f'<text x="192" y="{top + 13}" text-anchor="end">{html.escape(label)}</text>'
            f'<rect x="200" y="{top}" width="{width:.0f}" height="17" rx="2" fill="{colour}"/>'
            f'<text x="{206 + width:.0f}" y="{top + 13}">{value:,.{int(value < 20)}f}{unit}</text>'
        )
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="680" height="{height}" font-family="sans-serif" font-size="13">'
    PAGE.with_name(f"{name}.svg").write_text("\n".join([start, *parts, "</svg>\n"]), "utf-8")
    return f"![{title}]({name}.svg)"
