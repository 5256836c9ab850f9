"""Registrable domains (eTLD+1) by the Public Suffix List, for single values, columns and logs.

`sitefold.polars`, `sitefold.duckdb` and `sitefold.spark` each need that library, and are imported on first use.
"""

import importlib
from types import ModuleType

from sitefold._columns import resolve
from sitefold._logs import count, enrich, filter, merge
from sitefold._native import Lookup, SuffixList, lookup, registrable_domain

__all__ = ["Lookup", "SuffixList", "count", "enrich", "filter", "lookup", "merge", "registrable_domain", "resolve"]


def __getattr__(name: str) -> ModuleType:
    if name not in {"duckdb", "polars", "spark"}:
        raise AttributeError(f"module 'sitefold' has no attribute {name!r}")
    return importlib.import_module(f"sitefold.{name}")
