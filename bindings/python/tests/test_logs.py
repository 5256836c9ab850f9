"""Jobs over files, and the manual's examples."""

import doctest
import io
import json
import os
import re
import signal
import subprocess
import sys
import threading
from datetime import datetime, timedelta

import pytest
import sitefold
from sitefold import _options


def test_count_equals_the_command(samples, command_rows):
    metrics = ["records", "bytes", "p95", "clients", "last_seen"]
    table = sitefold.count(
        samples / "access.json",
        by=["site", "status"],
        metrics=metrics,
        every=timedelta(hours=1),
        tz="Europe/Paris",
        since=datetime.fromisoformat("2026-09-01 10:30"),
        exclude_site={"example.org"},
        sort="bytes",
        top=3,
        unicode=True,
    )
    options = "--by site,status --every 1h --tz Europe/Paris --since 2026-09-01T08:30Z --exclude-site example.org --sort bytes --top 3 --unicode"
    assert table.to_pylist() == command_rows(samples / "access.json", "--metrics", ",".join(metrics), *options.split())
    assert len(table) == 12
    assert json.loads(table.schema.metadata[b"sitefold.summary"])["records"] == 200


@pytest.mark.parametrize("command", ["count", "merge", "enrich", "filter"])
def test_the_keywords_are_the_commands_options(command):
    text = subprocess.run(
        [sys.executable, "-m", "sitefold", command, "--help"], capture_output=True, text=True, check=True
    ).stdout
    flags = {flag.replace("-", "_") for flag in re.findall(r"^ +(?:-\w, )?--([a-z-]+)", text, re.MULTILINE)}
    unused = {"help", "output", "quiet", "stats", "summary"} | (
        {"to", "follow", "emit", "lateness"} if command in {"count", "merge"} else set()
    )
    assert flags - unused == set(getattr(_options, f"{command.title()}Options").__annotations__)


def test_files_are_written_saved_and_merged(samples, tmp_path):
    summary = sitefold.enrich(io.BytesIO(b"www.a.com\nb.org\n"), tmp_path / "out", add={"ours": "site"}, site="a.com")
    assert (tmp_path / "out").read_text() == "www.a.com\ta.com\n"
    assert summary["excluded"] == 1
    logs = sorted(samples.glob("access.log*"))
    for number, log in enumerate(logs):
        sitefold.count(log, save=tmp_path / f"{number}.sitefold")
    assert sitefold.merge(tmp_path, glob="*.sitefold").to_pylist() == sitefold.count(logs).to_pylist()


def test_errors_are_ordinary_exceptions(samples, tmp_path):
    log = samples / "access.log"
    with pytest.raises(FileNotFoundError, match="absent"):
        sitefold.count([log, tmp_path / "absent"])
    with pytest.raises(FileNotFoundError, match="cannot write"):
        sitefold.enrich(log, tmp_path / "absent" / "out")
    for options, message in [
        ({"metrics": "p95"}, "no known duration"),
        ({"every": "often"}, "bucket length"),
        ({"site": []}, "empty"),
    ]:
        with pytest.raises(ValueError, match=message):
            sitefold.count(log, **options)
    (tmp_path / "rules").write_text("shops.com")
    with pytest.raises(ValueError, match="both an input and an output"):
        sitefold.enrich(log, tmp_path / "rules", extra_rules=[tmp_path / "rules"])
    with pytest.raises(TypeError, match="colour"):
        sitefold.count(log, colour="red")
    with log.open() as text, pytest.raises(TypeError):
        sitefold.count(text)


def test_ctrl_c_interrupts_and_leaves_no_file(tmp_path):
    class Endless:
        timer = None

        def read(self, size):
            if not self.timer:
                self.timer = threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT])
                self.timer.start()
            return b"www.a.com\n" * min(100, size // 10) or b"\n"

    with pytest.raises(KeyboardInterrupt):
        sitefold.enrich(Endless(), tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_the_manual(samples, tmp_path, monkeypatch):
    (tmp_path / "samples").symlink_to(samples)
    monkeypatch.chdir(tmp_path)
    text = (samples.parent / "docs" / "python.md").read_text("utf-8").replace("```", "")
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0))
    assert result.attempted > 5
    assert result.failed == 0


def test_a_state_makes_each_call_read_only_what_is_new(tmp_path):
    log = tmp_path / "log"
    for count in [1, 2]:
        with log.open("a") as file:
            file.write("www.a.com\n")
        assert sitefold.count(log, state=tmp_path / "counts").to_pylist()[0]["records"] == count
        assert sitefold.enrich(log, tmp_path / "out", add="site", state=tmp_path / "records")["records"] == 1
    assert (tmp_path / "out").read_text() == "www.a.com\ta.com\n" * 2
    with pytest.raises(ValueError, match="`metrics` is bytes in this run"):
        sitefold.count(log, metrics="bytes", state=tmp_path / "counts")
    with pytest.raises(ValueError, match="allow_overlap"):
        sitefold.merge([tmp_path / "counts"] * 2)
