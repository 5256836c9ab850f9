"""The command's options as keywords. The command's own parser checks their values."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal, TypedDict

from sitefold._native import SuffixList

Path = str | os.PathLike[str]
Names = str | Collection[str]
Time = str | date | timedelta


class RunOptions(TypedDict, total=False):
    glob: Names | None
    threads: int | None
    max_groups: int | None
    memory_limit: int | str | None


class ReadOptions(RunOptions, total=False):
    field: Names | None
    role: Names | Mapping[str, str] | None
    format: str | None
    log_format: str | None
    state: Path | None
    strict: bool
    max_line: int | str | None
    cache: int | None
    tz: str | None
    log_tz: str | None
    year: int | None
    date_order: Literal["dmy", "mdy"] | None
    site: Names | None
    sites_from: Path | Collection[Path] | None
    exclude_site: Names | None
    kind: Names | None
    since: Time | None
    until: Time | None
    icann_only: bool
    list: SuffixList | Path | None
    extra_rules: Path | Sequence[Path] | None


class RowOptions(RunOptions, total=False):
    top: int | None
    sort: str | None
    unicode: bool
    save: Path | None


class CountOptions(ReadOptions, RowOptions, total=False):
    by: Names | None
    metrics: Names | None
    every: str | timedelta | None


class MergeOptions(RowOptions, total=False):
    mix_lists: bool
    allow_overlap: bool


class FilterOptions(ReadOptions, total=False):
    to: Literal["jsonl", "csv", "tsv", "parquet"] | None
    follow: bool


class EnrichOptions(FilterOptions, total=False):
    add: Names | Mapping[str, str] | None
    prefix: str | None
    replace: bool
    counts: Path | None


def check_names(options: Mapping[str, Any], known: type) -> None:
    for name in options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")


def load_suffix_list(options: Mapping[str, Any]) -> SuffixList:
    return SuffixList(options.get("list"), extra_rules=options.get("extra_rules"))


def build_arguments(options: Mapping[str, Any]) -> Iterator[str]:
    """Yields the flags for `options`. The suffix list's paths are included so that no output can overwrite them."""
    for name, value in options.items():
        if isinstance(value, SuffixList) or value is None or value is False:
            continue
        values = to_list(value)
        # Omitting the flag would apply its default.
        if not values and name in {"site", "sites_from", "kind", "by", "metrics", "add"}:
            raise ValueError(f"`{name}` is empty; pass at least one value, or omit it")
        if name == "by" and not isinstance(value, str | bytes):
            # Each item is one key, but the command splits --by at unescaped commas.
            values = [_format_value(item).replace(",", r"\,") for item in values]
        flag = "--" + name.replace("_", "-")
        yield from [flag] if value is True else (f"{flag}={_format_value(item)}" for item in values)


def to_list(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [f"{name}={field}" for name, field in value.items()]
    return [*value] if isinstance(value, Collection) and not isinstance(value, str | bytes) else [value]


def _format_value(value: object) -> str:
    if isinstance(value, timedelta):
        return f"{round(value.total_seconds())}s"
    return os.fsdecode(value) if isinstance(value, os.PathLike | bytes) else str(value)
