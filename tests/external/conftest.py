"""Fixtures for the tests that check sitefold's output with independent programs."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

REPOSITORY = Path(__file__).resolve().parents[2]


@dataclass
class Activity:
    """What a page has asked for and complained of."""

    requests: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


@pytest.fixture(scope="session")
def sitefold() -> Callable[..., str]:
    """Runs the binary with the given arguments, and returns its standard output."""
    binary = os.environ.get("SITEFOLD") or REPOSITORY / "target" / "release" / "sitefold"

    def run(*arguments: object) -> str:
        command = [binary, *map(str, arguments)]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def activity() -> Activity:
    return Activity()


@pytest.fixture
def page(browser: Browser, activity: Activity) -> Iterator[Page]:
    """An offline page that records into `activity`, and fails its test on an error or a request beyond the file."""
    # A zone unlike the reports' shows up any use of the browser's own.
    context = browser.new_context(offline=True, timezone_id="Pacific/Auckland")
    page = context.new_page()
    page.on("request", lambda request: activity.requests.append(request.url))
    page.on("pageerror", lambda error: activity.errors.append(str(error)))
    # A request that the Content-Security-Policy blocks appears only on the console.
    page.on("console", lambda message: activity.errors.append(message.text) if message.type == "error" else None)
    yield page
    url = page.url
    context.close()
    assert activity.errors == []
    assert set(activity.requests) <= {url}
