"""Single values and columns."""

import multiprocessing
import pickle

import duckdb
import pandas
import polars
import pyarrow
import pytest
import sitefold

VALUES = ["https://WWW.Bücher.co.uk:8443/x", None, "shop.example.github.io", "gov.uk", "a..b", "192.0.2.7", ""]
SITES = ["xn--bcher-kva.co.uk", None, "example.github.io", "gov.uk", None, "192.0.2.7", None]
KINDS = ["domain", "missing", "domain", "suffix", "invalid", "ip", "missing"]


def test_single_values():
    assert [(sitefold.lookup(value).site, sitefold.lookup(value).host_kind) for value in VALUES] == list(
        zip(SITES, KINDS, strict=True)
    )
    found = sitefold.lookup(b"www.city.kobe.jp")
    assert (found.rule, found.subdomain, found.mixed_script, found.matched_rules[1]) == (
        "!city.kobe.jp",
        "www",
        False,
        "*.kobe.jp",
    )
    assert pickle.loads(pickle.dumps(found)) == found != sitefold.lookup("city.kobe.jp")
    assert sitefold.registrable_domain("a.github.io", icann_only=True) == "github.io"
    assert [sitefold.registrable_domain(value) for value in ["gov.uk", "a\udc80.com", float("nan"), pandas.NA]] == [
        None
    ] * 4
    with pytest.raises(TypeError, match="not int"):
        sitefold.registrable_domain(1)


def test_a_list_pickles_with_its_rules(tmp_path):
    (tmp_path / "list.dat").write_text("// VERSION: small\ncom\n")
    own = sitefold.SuffixList(tmp_path / "list.dat", rules=["shops.com"])
    (tmp_path / "list.dat").unlink()
    copy = pickle.loads(pickle.dumps(own))
    assert (copy.version, sitefold.registrable_domain("www.a.shops.com", list=copy)) == ("small", "a.shops.com")
    assert sitefold.resolve(["www.a.co.uk"], "site", list=copy)["site"].to_pylist() == ["co.uk"]
    with pytest.raises(ValueError, match="line 2"):
        sitefold.SuffixList(rules=["a.com", "b..com"])


@pytest.mark.parametrize(
    "make",
    [
        list,
        iter,
        *(
            lambda values, type=type: pyarrow.array(values, type)
            for type in ["string", "large_string", "string_view", "binary"]
        ),
        lambda values: pyarrow.array(values).dictionary_encode(),
        lambda values: pyarrow.array(values).dictionary_encode(null_encoding="encode"),
        lambda values: pyarrow.array(["x.org", None, *values, "y.org"]).slice(2, len(values)),
        lambda values: pyarrow.array(["x.org", None, *values], "string_view").slice(2),
        lambda values: pyarrow.chunked_array([values[:3], [], values[3:]], "string"),
        polars.Series,
        lambda values: polars.Series(values, dtype=polars.Categorical),
        *(lambda values, dtype=dtype: pandas.Series(values, dtype=dtype) for dtype in ["str", "object", "category"]),
    ],
)
def test_every_kind_of_column(make):
    table = sitefold.resolve(make(VALUES * 10_000), ["site", "kind=host_kind"])
    assert table.to_pydict() == {"site": SITES * 10_000, "kind": KINDS * 10_000}


def test_odd_columns():
    assert sitefold.resolve([]).shape == sitefold.resolve(pyarrow.chunked_array([], "string")).shape == (0, 3)
    for nulls in [[None], pandas.Series([float("nan")]), pyarrow.array([None], "string").dictionary_encode()]:
        assert sitefold.resolve(nulls, "host_kind")[0].to_pylist() == ["missing"]
    assert sitefold.resolve(["аpple.com", "a.com", None], "mixed_script")[0].to_pylist() == [True, False, None]
    for column in [[1], "a.com"]:
        with pytest.raises(TypeError):
            sitefold.resolve(column)
    with pytest.raises(ValueError, match="no field"):
        sitefold.resolve(VALUES, "colour")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_resolve():
    values = VALUES * 10_000
    expected = sitefold.resolve(values)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(sitefold.resolve, [values]).get(60) == expected


def test_polars_and_duckdb():
    frame = polars.DataFrame({"host": VALUES})
    assert frame.lazy().select(sitefold.polars.field("host")).collect()["site"].to_list() == SITES
    rows = sitefold.duckdb.register(duckdb.connect()).sql("SELECT site(host), host_kind(host) FROM frame").fetchall()
    assert rows == list(zip(SITES, KINDS, strict=True))
