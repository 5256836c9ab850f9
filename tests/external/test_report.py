"""The HTML report, as Chromium shows it from a file."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

START = datetime(2026, 9, 1, tzinfo=UTC)
METRICS = "records,bytes,5xx,p95,hosts,clients"
CLIENT_PREFIX = "203.0.113."
MARKUP = [
    "</script><script>window.injected = 1</script>",
    '<img src="missing.png" onerror="window.injected = 1">',
    "<!--<script> &amp; <b>bold</b>",
    "/*STYLE*/ /*DATA*/ /*SCRIPT*/",
]
LONG_AGENT = "W" * 400


def record(host, minute=0, **fields):
    return {
        "time": (START + timedelta(minutes=minute)).isoformat(),
        "host": host,
        "remote_addr": f"{CLIENT_PREFIX}{minute % 20 + 1}",
        "status": 200,
        "bytes": 1000,
        "request_time": 0.05,
        "user_agent": "curl/8.5.0",
    } | fields


@pytest.fixture(scope="module")
def report(sitefold, tmp_path_factory):
    def write(records, *options):
        directory = tmp_path_factory.mktemp("report")
        log, html = directory / "access.json", directory / "report.html"
        log.write_text("".join(json.dumps(each) + "\n" for each in records), encoding="utf-8")
        sitefold("count", log, *options, "-o", html)
        return html

    return write


@pytest.fixture(scope="module")
def traffic(report):
    records = [record("www.example.com", minute) for minute in range(900)]
    records += [record("api.example.com", minute) for minute in range(300)]
    records += [record("shop.example.co.uk", minute, status=503) for minute in range(200)]
    records += [record("alice.github.io", minute, bytes=90_000) for minute in range(95)]
    records += [record("-", minute) for minute in range(5)]
    return report(records, "--metrics", METRICS)


@pytest.fixture(scope="module")
def agents(report):
    records = [record("example.com", user_agent=agent) for agent in [*MARKUP, LONG_AGENT]]
    return report(records, "--by", "site,user_agent")


@pytest.fixture(scope="module")
def many_sites(report):
    return report(record(f"www.site{number:05}.com", number) for number in range(12_000))


def fact(page, group, name):
    return page.locator(f"#{group} > div").filter(has=page.get_by_text(name, exact=True)).locator("dd")


def sites(page):
    return page.locator(".row td:first-child")


def test_asks_for_nothing_but_the_file(page, activity, traffic):
    page.goto(traffic.as_uri(), wait_until="networkidle")
    assert activity.requests == [traffic.as_uri()]
    assert activity.errors == []


def test_totals(page, traffic):
    page.goto(traffic.as_uri())
    totals = {"Records": "1,500", "Sites": "3", "Bytes": "9.96 MB", "5xx": "200", "Hosts": "4", "Clients": "20"}
    for name, value in totals.items():
        expect(fact(page, "totals", name)).to_have_text(value)
    assert float(fact(page, "totals", "p95 duration").inner_text().removesuffix(" ms")) == pytest.approx(50, rel=0.01)
    expect(page.locator("#top-sites .clip")).to_have_text(["example.com", "example.co.uk", "alice.github.io"])
    expect(page.locator("#top-sites li").first.locator(".number")).to_have_text(["1,200", "80.0%"])
    expect(page.locator("#omitted")).to_be_hidden()


def test_accounting_and_list_version(page, traffic):
    page.goto(traffic.as_uri())
    for name, value in {"Records read": "1,500", "domain": "1,495", "missing": "5"}.items():
        expect(fact(page, "accounting", name)).to_have_text(value)
    expect(page.locator("#list-version")).to_have_text(re.compile(r"\d{4}-\d\d-\d\d"))


def test_timeline_reads_out_by_keyboard_and_pointer(page, traffic):
    page.goto(traffic.as_uri())
    chart, readout = page.get_by_role("slider"), page.locator("#readout")
    chart.press("Home")
    expect(readout).to_contain_text("2026-09-01 00:00:00")
    chart.press("End")
    expect(readout).to_contain_text("2026-09-01 14:")
    chart.hover(position={"x": 10, "y": 50})
    expect(readout).to_contain_text("2026-09-01 00:00:00")


def test_search(page, traffic):
    page.goto(traffic.as_uri())
    search = page.get_by_role("searchbox")
    search.fill("EXAMPLE")
    expect(sites(page)).to_have_text(["example.com", "example.co.uk"])
    search.fill("api.")
    expect(sites(page)).to_have_text(["example.com"])
    search.fill("nowhere")
    expect(page.get_by_role("status")).to_have_text("No rows match")
    search.clear()
    expect(sites(page)).to_have_count(4)


def test_sort(page, traffic):
    page.goto(traffic.as_uri())
    header = page.locator("th[aria-sort]")
    expect(header).to_have_text("records")
    expect(header).to_have_attribute("aria-sort", "descending")

    page.get_by_role("button", name="bytes", exact=True).click()
    expect(header).to_have_text("bytes")
    expect(sites(page)).to_have_text(["alice.github.io", "example.com", "example.co.uk", "(missing)"])
    page.keyboard.press("Enter")
    expect(header).to_have_attribute("aria-sort", "ascending")
    expect(sites(page)).to_have_text(["(missing)", "example.co.uk", "example.com", "alice.github.io"])

    page.get_by_role("button", name="site", exact=True).click()
    expect(sites(page)).to_have_text(["alice.github.io", "example.co.uk", "example.com", "(missing)"])


def test_row_expands_to_its_hosts(page, traffic):
    page.goto(traffic.as_uri())
    toggle = page.get_by_role("button", name="Details of example.com")
    toggle.press("Enter")
    expect(toggle).to_have_attribute("aria-expanded", "true")
    expect(page.locator(".detail .clip")).to_have_text(["www.example.com", "api.example.com"])
    expect(page.locator(".detail .number")).to_have_text(["900", "75.0%", "300", "25.0%"])
    toggle.click()
    expect(page.locator(".detail")).to_have_count(0)


def test_markup_stays_text(page, agents):
    page.goto(agents.as_uri())
    for markup in MARKUP:
        expect(page.get_by_title(markup, exact=True)).to_have_text(markup)
    expect(page.locator("img, b, a, main script")).to_have_count(0)
    assert page.evaluate("window.injected") is None


def test_holds_no_client_address(traffic):
    assert CLIENT_PREFIX not in traffic.read_text(encoding="utf-8")


def test_says_what_it_leaves_out(page, many_sites):
    page.goto(many_sites.as_uri())
    expect(fact(page, "totals", "Sites")).to_have_text("12,000")
    expect(page.locator("#omitted")).to_be_visible()
    expect(page.locator("#omitted")).to_contain_text("first 10,000 of 12,000 rows")
    expect(page.locator("#omitted")).to_contain_text("2,000 rows, with 2,000 records")
    page.get_by_role("searchbox").fill("site11999")
    expect(page.get_by_role("status")).to_have_text("No rows match (2,000 more rows left out)")


def test_pages(page, many_sites):
    page.goto(many_sites.as_uri())
    expect(sites(page)).to_have_count(25)
    page.get_by_role("button", name="Next").click()
    expect(sites(page).first).to_have_text("site00025.com")
    page.get_by_role("searchbox").fill("site0999")
    expect(page.get_by_role("status")).to_contain_text("1–10 of 10 matching rows")


def test_no_records(page, report):
    page.goto(report([record("example.com")], "--site", "example.org").as_uri())
    expect(fact(page, "totals", "Records")).to_have_text("0")
    expect(fact(page, "accounting", "Left out by filters")).to_have_text("1")
    expect(page.get_by_role("status")).to_have_text("No records")
    expect(page.locator("#timeline")).to_be_hidden()


def test_log_without_times(page, report):
    page.goto(report([{"host": "example.com"}]).as_uri())
    expect(sites(page)).to_have_text(["example.com"])
    expect(page.locator("#timeline")).to_be_hidden()


@pytest.mark.parametrize("name", ["traffic", "agents", "many_sites"])
def test_fits_a_phone(page, request, name):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(request.getfixturevalue(name).as_uri())
    for toggle in page.locator(".toggle").all()[:5]:
        toggle.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
