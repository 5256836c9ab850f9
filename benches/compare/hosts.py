"""The hosts to look up, and the list's formal algorithm to judge answers by."""

import random
import string
from urllib.parse import urlsplit

from measure import LIST
from workloads import zipf


def in_ascii(name: str) -> str:
    return ".".join(
        label if label.isascii() else "xn--" + label.encode("punycode").decode() for label in name.split(".")
    )


def _rules(text: str) -> list[str]:
    return [line for line in text.splitlines() if line and not line.startswith("//")]


ICANN, PRIVATE = map(_rules, LIST.read_text("utf-8").split("===BEGIN PRIVATE DOMAINS==="))
RULES = set(map(in_ascii, ICANN + PRIVATE))


def host_of(value: str) -> str:
    return in_ascii(urlsplit(value).hostname or "" if "://" in value else value)


def prevailing(host: str) -> tuple[str, int]:
    """The rule that wins, and the number of labels in the suffix."""
    labels, found = host.split("."), ("*", 1)
    for count in range(1, len(labels) + 1):
        name, wildcard = ".".join(labels[-count:]), ".".join(["*", *labels[-count:][1:]])
        if f"!{name}" in RULES:
            return f"!{name}", count - 1
        found = (name, count) if name in RULES else (wildcard, count) if wildcard in RULES else found
    return found


def site(host: str) -> str:
    return ".".join(host.split(".")[-prevailing(host)[1] - 1 :])


def registrable_domain(host: str) -> str:
    return site(host) if prevailing(host)[1] <= host.count(".") else ""


def _word(rng: random.Random, letters: str = string.ascii_lowercase) -> str:
    return "".join(rng.choices(letters, k=rng.randint(4, 14)))


def _under(rng: random.Random, rule: str) -> str:
    return f"{_word(rng)}.{rule.lstrip('!').replace('*', _word(rng))}"


def generated(rng: random.Random) -> list[str]:
    """Most are under a few common suffixes, and the rest under any rule."""
    common, rules = ["com"] * 4 + ["org", "net", "de", "io", "co.uk", "github.io"], sorted(RULES)
    prefixes = ["", "", "www.", "www.", "blog.", "cdn.eu."]
    return [
        rng.choice(prefixes) + _under(rng, rng.choice(common if rng.random() < 0.8 else rules)) for _ in range(60_000)
    ]


def inputs(rng: random.Random, hosts: list[str], count: int) -> dict[str, list[str]]:
    shuffled = rng.sample(hosts * (count // len(hosts) + 1), count)
    international = [rule for rule in ICANN if not rule.isascii()] + ["com", "de"] * 200
    return {
        "shuffled": shuffled,
        "skewed": list(zipf(rng, hosts, count)),
        "deep": [".".join([*(_word(rng) for _ in range(5)), host]) for host in shuffled],
        "private": [
            _under(rng, rng.choice(PRIVATE)) if rng.random() < 0.9 else rng.choice(PRIVATE).lstrip("*.")
            for _ in shuffled
        ],
        "IDN": [f"{_word(rng, rng.choice(['abcdeéüö', 'абвгдеж']))}.{rng.choice(international)}" for _ in shuffled],
        "URL": [f"https://{host}/{_word(rng)}?q={_word(rng)}" for host in shuffled],
    }
