"""Rewrites the engine's error messages to name keywords instead of command-line flags."""

import re
from collections.abc import Iterable

from sitefold._options import CountOptions, EnrichOptions, MergeOptions

_KEYWORDS = {"output", *CountOptions.__annotations__, *MergeOptions.__annotations__, *EnrichOptions.__annotations__}

# The values that a message may suggest after a flag and a space. Any other word there is prose.
_SUGGESTED_VALUES = {
    "date_order": r"dmy|mdy",
    "format": r"(?<=choose with --format )\w+|(?<=or --format )\w+$",
    "list": r"bundled",
    "role": r"\w+=[^\s,;]*[^\s,;.]",
    "to": r"csv|tsv|jsonl|parquet",
}

_VERBATIM_PATTERNS = [
    r'"(?:\\.|[^"\\])*"',  # A string from a log or an argument.
    r"`[^`]*`",  # A shell command.
    r"invalid value '.*?'(?= for ')",  # An argument that clap rejects.
    r"Its fields are .*",  # The field names of a log.
]

_FLAG = r"(?<![^\s(])--[a-z][a-z-]*(?![\w/-])"
_CLAP_FLAG = r"'(?P<clap_flag>--[a-z-]+)(?: <[^']*)?'"
_SUGGESTION = "|".join(rf"--{name.replace('_', '-')} (?:{values})" for name, values in _SUGGESTED_VALUES.items())


def rewrite_flags(message: str, literals: Iterable[str] = ()) -> str:
    """Returns `message` with each flag replaced by its keyword.

    Quoted text is not altered. Nor are `literals`: the paths and argument values that `message` may have unquoted.
    """
    ambiguous_literals = {text for text in literals if re.search(rf'{_FLAG}|["`]', text)}
    verbatim = [*map(re.escape, sorted(ambiguous_literals, key=len, reverse=True)), *_VERBATIM_PATTERNS]
    flags = [rf"(?<!\S)(?P<suggestion>{_SUGGESTION})\b", _CLAP_FLAG, rf"(?P<flag>{_FLAG})(?P<number>=\d+)?"]
    return re.sub("|".join(verbatim + flags), _replace_flag, message, flags=re.DOTALL)


def _replace_flag(match: re.Match[str]) -> str:
    flag, _, value = (match["suggestion"] or match["clap_flag"] or match["flag"] or "").partition(" ")
    keyword = flag.removeprefix("--").replace("-", "_")
    if keyword not in _KEYWORDS:
        return match[0]
    return f"`{keyword}={value!r}`" if value else f"`{keyword}{match['number'] or ''}`"
