//! Which rows of CSV and TSV are records, and which are headers, titles or totals.

use sitefold::{Input, InputError};

use crate::support::*;

#[test]
fn a_record_that_starts_with_total_is_counted() {
    for (table, expected) in [
        ("customer,host\nTotal,www.total.com\nAcme,acme.com\n", "acme.com=1 total.com=1"),
        ("customer,host\nAcme,acme.com\n\"Grand Total\",192.0.2.1\n", "192.0.2.1=1 acme.com=1"),
        ("customer,host,agent\nAcme,acme.com,curl\nTotal,,curl\n", "missing=1 acme.com=1"),
        ("customer,host\nAcme,acme.com\nTOTAL,intranet\n", "acme.com=1 intranet=1"),
        ("note,host\nx,acme.com\n```,b.org\n", "acme.com=1 b.org=1"),
        ("#Fields: cs-username cs-host\nTotal total.com\n", "total.com=1"),
    ] {
        assert_eq!(run_count(&job(), table).unwrap(), expected, "{table:?}");
    }
}

#[test]
fn a_row_of_totals_is_not_counted() {
    for table in [
        "id,host,n,share\n1,a.com,1,9%\nTotal,,\"1,234.5\",100%\n",
        "id,host,n\n1,a.com,1\n\"Grand Total\",-,3 GB\n",
        "host,method,n\na.com,GET,1\nTotal,All,1\n",
    ] {
        assert_eq!(run_count(&job(), table).unwrap(), "a.com=1", "{table:?}");
    }
}

#[test]
fn a_table_without_a_header_loses_no_row() {
    for table in [
        "link,a.com,x\nimage,a.com,y\nimage,a.com,z\n",
        "image,a.com,x\nlink,a.com,y\nimage,a.com,z\n",
        ",a.com,\nimage,a.com,y\nimage,a.com,z\n",
        "alice,a.example\nbob,b.example\ncarol,c.example\n",
        "alice,localhost\nbob,a.com\ncarol,a.com\n",
        "alice,-\nbob,a.com\ncarol,a.com\n",
        "GET,intranet\nGET,a.com\nPUT,a.com\n",
    ] {
        let (_, summary) = job_on("2").counts(vec![Input::reader(table.as_bytes())], &Default::default()).unwrap();
        assert!(summary.is_complete(), "{table:?}: {summary:?}");
        assert_eq!(summary.records, 3, "{table:?}");
    }
}

#[test]
fn a_record_that_resembles_the_header_is_counted() {
    for (table, expected) in [
        ("type,host\nhost,a.com\ntype,a.com\n", "a.com=2"),
        ("type,host\nx,a.com\nhost,localhost\nlink,intranet\n", "a.com=1 intranet=1 localhost=1"),
        ("type,host\nx,a.com\nhost,host\n", "a.com=1 host=1"),
        ("host,status\na.com,200\nhost,200\n", "a.com=1 host=1"),
        ("host,a,b\nx.io,link,site\nx.io,1,2\n", "x.io=2"),
        ("host\na.com\nlink\n", "a.com=1 link=1"),
    ] {
        assert_eq!(run_count(&job(), table).unwrap(), expected, "{table:?}");
    }
}

#[test]
fn a_repeated_header_may_differ_in_case_and_quoting() {
    for header in ["\u{feff}host,n", "\"host\",\"n\"", "\u{feff}\"Host\",\"N\"\r", "HOST, n"] {
        assert_eq!(
            run_count(&job(), format!("host,n\na.com,1\n{header}\nb.org,2\n")).unwrap(),
            "a.com=1 b.org=1",
            "{header:?}"
        );
    }
}

#[test]
fn a_title_may_name_a_host() {
    for title in ["Site,example.com\n", "Property:,example.com\n", "example.com,\n", "Report for example.com\n"] {
        assert_eq!(
            run_count(&job(), format!("{title}name,host\nx,a.com\ny,b.org\n")).unwrap(),
            "a.com=1 b.org=1",
            "{title:?}"
        );
    }
}

#[test]
fn a_changed_header_is_refused_at_its_line() {
    let second_parts = [
        "referer,host\nhttps://r.com/,b.com\n",
        "\u{feff}\"Referer\",\"Host\"\r\nhttps://r.com/,b.com\r\n",
        "id,time,host,referer,status\n1,2,b.com,https://r.com/,200\n",
        "host,referer,2026\nb.com,https://r.com/,1\n",
        "host\nb.com\n",
        "host,origin\nb.com,https://r.com/\n",
        "domain,visits\nb.com,1\n",
        "referer;host\nhttps://r.com/;b.com\n",
    ];
    for second_part in second_parts {
        for row_count in [1, 3, 1500] {
            let rows = "a.com,https://r.com/\n".repeat(row_count);
            let table = format!("host,referer\n{rows}{}", second_part.repeat(2));
            for (threads, block_size) in [(1, 1 << 20), (3, 61)] {
                let mut job = job();
                job.threads = threads;
                job.block_size = block_size;
                let (_, summary) = job.counts(vec![Input::reader(table.as_bytes())], &Default::default()).unwrap();
                let error = &summary.inputs[0].error;
                assert!(
                    matches!(error, Some(InputError::HeaderChanged { line }) if *line == row_count as u64 + 2),
                    "{second_part:?} after {row_count} rows, block_size {block_size}: {error:?}"
                );
            }
        }
    }
}

#[test]
fn records_above_a_header_are_not_a_title() {
    let table = "1,a.com\n2,a.com\nid,host\n3,b.org\n";
    assert_contains!(run_count(&job(), table).unwrap_err().message, "choose one with --field");
    assert_contains!(run_count(&job_on("2"), table).unwrap_err().message, "line 3 is a header with different columns");
}
