"""The lookup page, as Chromium shows it from a file."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

PAGE = Path(os.environ.get("SITEFOLD_PAGE") or Path(__file__).resolve().parents[2] / "target" / "lookup.html")


@pytest.fixture
def lookup(page):
    page.goto(PAGE.resolve().as_uri())
    expect(page.locator("#status")).to_contain_text("as you type")
    return page


def rows(page):
    return page.eval_on_selector_all(
        "tr.answer", "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def detail(page):
    return dict(
        zip(page.locator("#detail dt").all_inner_texts(), page.locator("#detail dd").all_inner_texts(), strict=True)
    )


def test_answers_follow_the_text_and_the_switch(lookup):
    lookup.fill("#values", "www.example.co.uk, shop.example.github.io;www.city.kobe.jp\n\nexample.com..")
    assert [row[1:7] for row in rows(lookup)] == [
        ["example.co.uk", "co.uk", "www", "co.uk", "listed", "ICANN"],
        ["example.github.io", "github.io", "shop", "github.io", "listed", "private"],
        ["city.kobe.jp", "kobe.jp", "www", "!city.kobe.jp", "exception", "ICANN"],
        ["–"] * 6,
    ]
    expect(lookup.locator("tr.invalid + .notes")).to_contain_text("empty label")
    lookup.get_by_role("button", name="www.city.kobe.jp").click()
    assert detail(lookup)["matched rules"] == "jp (ICANN), *.kobe.jp (ICANN), !city.kobe.jp (ICANN)"
    lookup.get_by_label("ICANN section only").check()
    assert rows(lookup)[1][1] == "github.io"
    expect(lookup.locator("#about")).to_contain_text("Mozilla Public License")


def test_the_keyboard_reaches_everything(lookup):
    lookup.keyboard.type("a.github.io,b.github.io")
    for key in ["Tab", "Space", "Tab", "Tab", "ArrowDown"]:
        lookup.keyboard.press(key)
    assert (detail(lookup)["value"], detail(lookup)["registrable domain"]) == ("b.github.io", "github.io")


def test_ten_thousand_lines_are_paged_and_download_like_the_command(lookup, sitefold):
    values = [f"www.site{n}.co.uk" for n in range(9997)] + ["=1+1", "аpple.com", "[::1]"]
    lookup.locator("#values").evaluate("(box, text) => { box.value = text; box.oninput(); }", "\n".join(values))
    expect(lookup.locator("#status")).to_have_text("10,000 values: 9,998 domain, 1 invalid, 1 ip")
    lookup.click("#next")
    assert [row[0] for row in rows(lookup)] == values[100:200]
    with lookup.expect_download() as download:
        lookup.click("#download")
    assert download.value.path().read_text("utf-8-sig") == sitefold(
        "lookup", "--list", "bundled", "--to", "csv", *values
    )


def test_input_stays_text_and_fits_a_phone(lookup):
    lookup.set_viewport_size({"width": 360, "height": 700})
    markup = '<img src="x" onerror="window.injected = 1">'
    lookup.fill("#values", f"{markup}\n{'w' * 500}\na\u202eb.com")
    assert [rows(lookup)[0][0], rows(lookup)[2][0]] == [markup, "a\\u{202e}b.com"]
    assert lookup.evaluate("[window.injected ?? 0, document.documentElement.scrollWidth]") == [0, 360]
