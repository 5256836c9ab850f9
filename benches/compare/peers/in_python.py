"""The Python libraries, by the protocol in ../lookups.py."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pydomainextractor
import sitefold
import tldextract

RUN, PASSES = 64, 4


def library(name: str, suffix_list: Path, has_urls: bool) -> tuple[Callable[[str], Any], Callable[[Any], str]]:
    """The call that is timed, and what makes a registrable domain of its result."""
    if name == "sitefold":
        return sitefold.registrable_domain, lambda found: found or ""
    if name == "tldextract":
        urls = [suffix_list.as_uri()]
        split = tldextract.TLDExtract(suffix_list_urls=urls, cache_dir=None, include_psl_private_domains=True)
        return split, lambda found: found.top_domain_under_public_suffix
    extractor = pydomainextractor.DomainExtractor(suffix_list.read_text("utf-8"))
    parts = extractor.extract_from_url if has_urls else extractor.extract
    return parts, lambda found: found["domain"] and f"{found['domain']}.{found['suffix']}"


def main() -> None:
    name, path, suffix_list = sys.argv[1:]
    values = Path(path).read_text("utf-8").split()
    find, spell = library(name, Path(suffix_list), "://" in values[0])
    for _ in range(PASSES):
        for first in range(0, len(values), RUN):
            some, start = values[first : first + RUN], time.perf_counter_ns()
            for value in some:
                find(value)
            print(time.perf_counter_ns() - start, end=" ")
        print()
    print(*(spell(find(value)) for value in values), sep="\n")


if __name__ == "__main__":
    main()
