"""These tests run against the installed package."""

import subprocess
import sys
from pathlib import Path

import pyarrow.parquet
import pytest


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).resolve().parents[3] / "samples"


@pytest.fixture
def command_rows(tmp_path):
    """The rows that the wheel's own `sitefold count` writes."""

    def run(*arguments):
        command = [
            Path(sys.executable).with_name("sitefold"),
            "count",
            *arguments,
            "-q",
            "-o",
            tmp_path / "rows.parquet",
        ]
        subprocess.run(command, check=True)
        return pyarrow.parquet.read_table(tmp_path / "rows.parquet").to_pylist()

    return run
