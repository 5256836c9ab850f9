from collections.abc import Sequence
from os import PathLike
from typing import Literal, TypeAlias, final

_Path: TypeAlias = str | PathLike[str]
_Value: TypeAlias = str | bytes | None

@final
class SuffixList:
    def __new__(
        cls,
        source: _Path | SuffixList | None = None,
        *,
        extra_rules: _Path | Sequence[_Path] | None = None,
        rules: Sequence[str] = (),
    ) -> SuffixList: ...
    @staticmethod
    def from_text(text: str, extra_rules: str = "") -> SuffixList: ...
    @property
    def version(self) -> str: ...

@final
class Lookup:
    host_kind: Literal["domain", "suffix", "ip", "app", "missing", "invalid"]
    registrable_domain: str | None
    site: str | None
    icann_domain: str | None
    public_suffix: str | None
    subdomain: str | None
    ascii_host: str | None
    unicode_host: str | None
    rule: str | None
    rule_type: Literal["listed", "wildcard", "exception", "default"] | None
    section: Literal["icann", "private", "extra", "unlisted"] | None
    list_version: str
    mixed_script: bool | None
    lookalike: bool | None
    matched_rules: list[str]
    notes: list[str]

@final
class Table:
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...

@final
class FolderFilter:
    def __init__(self, globs: list[str]) -> None: ...
    def takes(self, below: str, is_directory: bool) -> bool: ...

class Rows:
    settings: dict[str, str]
    time_zone: str
    def table(self, threads: int | None, sort_key: str | None = None) -> Table: ...
    def split(self, parts: int) -> list[bytes]: ...

def lookup(value: _Value, icann_only: bool = False, list: SuffixList | None = None) -> Lookup: ...
def registrable_domain(value: _Value, icann_only: bool = False, list: SuffixList | None = None) -> str | None: ...
def resolve(
    chunks: Sequence[object], fields: Sequence[str], icann_only: bool, list: SuffixList, threads: int | None
) -> Table: ...
def call(
    arguments: Sequence[str], sources: Sequence[object], list: SuffixList, is_part: bool
) -> tuple[Rows | None, str]: ...
def command(arguments: Sequence[str]) -> int: ...
