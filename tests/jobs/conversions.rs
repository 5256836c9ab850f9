//! `--to jsonl`, `csv` and `tsv`.

use std::fs;

use sitefold::{EnrichOptions, Input, Output};

use crate::support::*;

fn to(target: &str) -> EnrichOptions {
    let mut options = build_enrich_options("site");
    options.to = target.parse().ok();
    options
}

#[test]
fn a_table_is_valid_and_loses_nothing() {
    let regular_lines = "{\"host\":\"a.com\",\"n\":1}\n".repeat(1000);
    let irregular_lines: [&[u8]; 3] = [
        b"{\"n\":\"=1,\\\"\xff\\n\",\"host\":\"-b.org\",\"late\":[1],\"n\":2}\n",
        b"{\"host\":\"a.com\",\"n\":-1.5,\"_raw\":\"x\"}\n",
        b"@cut\"\n",
    ];
    let log = [regular_lines.as_bytes(), &irregular_lines.concat()].concat();
    let output = |target| String::from_utf8(enrich(&job(), &log, &to(target)).0).unwrap();
    let right = "host,n,site,_extra,_raw,_error\n\
                 '-b.org,\"'=1,\"\"\\xFF\n\",'-b.org,\"{\"\"late\"\":[1],\"\"n\"\":2}\",,\n\
                 a.com,-1.5,a.com,\"{\"\"_raw\"\":\"\"x\"\"}\",,\n\
                 ,,,,\"'@cut\"\"\",malformed\n";
    assert_eq!(output("csv").replace("a.com,1,a.com,,,\n", ""), right);
    assert_contains!(output("tsv"), "\n-b.org\t\"=1,\"\"\\xFF\n\"\t-b.org\t");
}

#[test]
fn json_never_has_a_name_twice() {
    let right = "{\"host\":\"a.com\",\"_extra\":{\"host\":\"b.org\",\"_extra\":\"loose\"},\"site\":\"a.com\"}\n";
    assert_eq!(enriched(&job(), "host=a.com host=b.org loose\n", &to("jsonl")), right);
    let right = "{\"host\":\"a.com\",\"host_2\":\"b\",\"3\":\"c\",\"site\":\"a.com\"}\n";
    assert_eq!(enriched(&job(), "host,host,\na.com,b,c\n", &to("jsonl")), right);
}

#[test]
fn only_files_that_differ_are_converted_to_share_a_table() {
    let directory = tempfile::tempdir().unwrap();
    let run = |second: &str| {
        fs::write(directory.path().join("1"), "host;n\na.com;1\n").unwrap();
        fs::write(directory.path().join("2"), second).unwrap();
        let mut output = Vec::new();
        job().enrich(vec![Input::path(directory.path())], Output::Writer(&mut output), &to("csv")).unwrap();
        String::from_utf8(output).unwrap()
    };
    assert_eq!(run("host;n\nb.org;2\n"), "host;n;site\na.com;1;a.com\nb.org;2;b.org\n");
    assert_eq!(run("m=2 host=b.org\n"), "host,n,m,site,_extra,_raw,_error\na.com,1,,a.com,,,\nb.org,,2,b.org,,,\n");
}

#[test]
fn the_formula_guard_changes_only_formulas() {
    let convert_cell = |value: &str| {
        let output = enriched(&job(), &format!("{{\"n\":\"{value}\",\"host\":\"a.com\"}}\n"), &to("csv"));
        output.lines().nth(1).unwrap().strip_suffix(",a.com,a.com,,,").unwrap().trim_matches('"').to_owned()
    };
    for value in ["-", "-1e-7", "+1.5E+10", "-2e3", "-.5", "+5", "-5.", "-1,5"] {
        assert_eq!(convert_cell(value), value);
    }
    for formula in ["-1+2", "+1-2", "-e5", "-1e", "-1e5+A1", "--1", "-A1", "=1", "@x", "-.", "+"] {
        assert_eq!(convert_cell(formula), format!("'{formula}"));
    }
}

#[test]
fn oversized_lines_convert_to_table_rows() {
    let mut job = job();
    job.max_line = 30;
    let long = "x".repeat(40);
    assert_eq!(
        enriched(&job, &format!("{long}\n"), &to("csv")),
        format!("site,_extra,_raw,_error\n,,\"{long}\",oversized\n")
    );

    let log = format!("{long}\n").repeat(1500) + "{\"host\":\"a.com\"}\n{\"host\":\"b.org\",\"n\":1}\n";
    let rows = format!(",,,,\"{long}\",oversized\n").repeat(1500);
    let expected = format!("host,n,site,_extra,_raw,_error\n{rows}a.com,,a.com,,,\nb.org,1,b.org,,,\n");
    assert_eq!(enriched(&job, &log, &to("csv")), expected);
}

#[test]
fn an_input_of_oversized_lines_shares_the_table_of_the_others() {
    let mut job = job();
    job.max_line = 30;
    let long = "x".repeat(40);
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("1"), format!("{long}\n")).unwrap();
    for second in ["host,n\na.com,1\n", "{\"host\":\"a.com\",\"n\":1}\n"] {
        fs::write(directory.path().join("2"), second).unwrap();
        let mut output = Vec::new();
        job.enrich(vec![Input::path(directory.path())], Output::Writer(&mut output), &to("csv")).unwrap();
        let expected = format!("host,n,site,_extra,_raw,_error\n,,,,\"{long}\",oversized\na.com,1,a.com,,,\n");
        assert_eq!(String::from_utf8(output).unwrap(), expected);
    }
}
