"""Keywords: how they become the command's arguments, and how errors name them."""

import io
import re

import pytest
import sitefold
from sitefold._errors import rewrite_flags
from sitefold._options import build_arguments


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"by": "site,status"}, ["--by=site,status"]),
        ({"by": ["a,b", "site"]}, [r"--by=a\,b", "--by=site"]),
        ({"metrics": ["records,bytes"]}, ["--metrics=records,bytes"]),
        ({"memory_limit": "512M"}, ["--memory-limit=512M"]),
        ({"memory_limit": 1 << 30}, ["--memory-limit=1073741824"]),
        ({"memory_limit": None}, []),
    ],
)
def test_keywords_become_arguments(options, expected):
    assert list(build_arguments(options)) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("raise --max-groups if there is memory", "raise `max_groups` if there is memory"),
        ("group count exceeds --max-groups=10", "group count exceeds `max_groups=10`"),
        ("give --format or --log-format, not both", "give `format` or `log_format`, not both"),
        ("pass --date-order dmy or --date-order mdy", "pass `date_order='dmy'` or `date_order='mdy'`"),
        ("choose with --format alb or --format elb", "choose with `format='alb'` or `format='elb'`"),
        ("name it with --role time=FIELD. Its", "name it with `role='time=FIELD'`. Its"),
        ("invalid value 'x' for '--every <LENGTH>': bad", "invalid value 'x' for `every`: bad"),
        ("invalid value 'a --top' for '--kind <KINDS>'", "invalid value 'a --top' for `kind`"),
        ("the argument '--strict' cannot be used", "the argument `strict` cannot be used"),
        (r'the first line is "a \" --top b". Pass --format', r'the first line is "a \" --top b". Pass `format`'),
        ("one with --field. Its fields are a, --top", "one with `field`. Its fields are a, --top"),
        ("cannot read logs/--top: use --strict", "cannot read logs/--top: use `strict`"),
        ("`sitefold count --save FILE` writes one", "`sitefold count --save FILE` writes one"),
        ("exceeds 2 GiB (--long=31)", "exceeds 2 GiB (--long=31)"),
    ],
)
def test_flags_are_rewritten_as_keywords(message, expected):
    assert rewrite_flags(message) == expected


@pytest.mark.parametrize("path", ["a --top b.log", "--top", 'a"b.log'])
def test_literals_are_not_rewritten(path):
    assert rewrite_flags(f'{path}: pass --field, not "x"', [path]) == f'{path}: pass `field`, not "x"'


@pytest.mark.parametrize(
    ("options", "keyword"),
    [({"max_groups": 1}, "max_groups"), ({"every": "often"}, "every"), ({"memory_limit": "lots"}, "memory_limit")],
)
def test_a_job_error_names_the_keyword(options, keyword):
    with pytest.raises(ValueError, match=f"`{keyword}") as raised:
        sitefold.count(io.BytesIO(b"a.com\nb.com\nc.com\n"), **options)
    assert "--" not in str(raised.value)


def test_an_input_error_keeps_its_path(tmp_path):
    path = tmp_path / "a --top b.json"
    path.write_text('{"n":1}\n')
    with pytest.raises(ValueError, match=re.escape(f"{path}: ") + ".*`field`"):
        sitefold.count(tmp_path)


def test_a_list_item_of_by_is_one_key():
    table = sitefold.count(io.BytesIO(b'{"host":"a.com","a,b":"x"}\n'), by=["a,b"])
    assert table.to_pylist() == [{"a,b": "x", "records": 1}]
