//! CSV, TSV, W3C and Zeek.

use fastrand::Rng;
use sitefold::{Input, Output};

use crate::{strategies::assert_same_output, support::*};

#[test]
fn a_table_gives_the_same_sites_however_it_is_saved() {
    for table in [
        "id,host\n1,a.com\n2,b.org\n",
        "ID;Host\r\n1,5;a.com\r\n2,5;b.org\r\n",
        "id\tHOST\n1\ta.com\n2\tb.org",
        "id|host\n1|a.com\n2|b.org\n",
        "\u{feff}\"id\",\"host\"\n\"1\",\"a.com\"\n\"2\",\"b.org\"\n",
        "Sites, by visits\n\nid,host,n\n1,a.com,1\n,,\n2,b.org,1\n\n",
        "Report,,\nSite,Example Corp,\nid,host,n\n1,a.com,1\n2,b.org,1\n",
        "```csv\nhost,n\na.com,1\nb.org,2\nTotal,3\n```\n",
        "sep=;\nid;host\n1;a.com\n2;b.org\n",
        "id, host \n1, \"a.com\"\n2, b.org\n",
        "id,host\n#1,a.com\n# a comment\nid,host\n2,b.org,,\n",
        "note,host\n\"one\nc.net,c.net\n\"\"two\"\"\",a.com\n5\" disk,b.org\n",
        "agent\thost\n\"odd\ta.com\nalso odd\"\tb.org\n",
        "url,referer\n/x,https://a.com/\n/y,https://b.org/\n",
        "host\na.com\nb.org\n",
        "Our sites\nURL\nhttps://a.com/1,2\nhttps://b.org/\n",
        "https://a.com/1,2\nhttps://b.org/3,4\n",
    ] {
        assert_eq!(run_count(&job(), table).unwrap(), "a.com=1 b.org=1", "{table:?}");
    }
}

#[test]
fn a_column_can_be_chosen_by_its_number() {
    assert_eq!(run_count(&job_on("2"), "1,a.com\n2,b.org\n").unwrap(), "a.com=1 b.org=1");
    assert_eq!(run_count(&job_on("2"), "id,target\n1,a.com\n2,b.org\n").unwrap(), "a.com=1 b.org=1");
    assert_contains!(
        run_count(&job(), "1,a.com\n2,b.org\n").unwrap_err().message,
        "choose one with --field. Its fields are 1, 2"
    );
    assert_contains!(
        run_count(&job(), "Top pages,Clicks\nhttps://a.com/,1\n").unwrap_err().message,
        "Its fields are Top pages, Clicks"
    );
    assert_contains!(run_count(&job_on("3"), "1,a.com\n2,b.org\n").unwrap_err().message, "Its fields are 1, 2");
}

#[test]
fn additions_stand_under_their_header() {
    let table = "Title\nhost,a,b\r\nx.a.com,1,\"2\n3\"\r\nb.org\r\nc.net,1,2,3\r\nd.io,1,2,\r\n,1,2\r\ne.com,1,2\ne.com,1,2\ne.com,1,2\n";
    let right = "Title\nhost,a,b,site\r\nx.a.com,1,\"2\n3\",a.com\r\nb.org,,,b.org\r\nc.net,1,2,3\r\nd.io,1,2,d.io,\r\n,1,2,\r\n";
    let (output, summary) = enrich(&job(), table, &build_enrich_options("site"));
    assert_eq!(String::from_utf8(output).unwrap(), right.to_owned() + &"e.com,1,2,e.com\n".repeat(3));
    assert_eq!(summary.bad_lines[0].line, 6);
}

#[test]
fn a_line_that_is_cut_inside_quotes_hides_no_other() {
    let table = "host,agent\na.com,\"Mozil\nb.org,\"curl\"\nb.org,plain\nb.org,\"cut\nb.org,plain\n";
    assert_eq!(run_count(&job(), table).unwrap(), "b.org=3 malformed=2");
}

#[test]
fn old_columns_are_only_replaced_on_request() {
    let table = "host,Site,n\nx.a.com,old,1\n";
    let mut options = build_enrich_options("site,rule");
    let (_, summary) = enrich(&job(), table, &options);
    assert!(!summary.is_complete(), "{summary:?}");
    options.replace = true;
    assert_eq!(enriched(&job(), table, &options), "host,Site,n,rule\nx.a.com,a.com,1,com\n");
}

#[test]
fn tables_share_one_header() {
    let run = |second: &'static str| {
        let inputs = ["host,n\na.com,1\n", second].map(|text| Input::reader(text.as_bytes()));
        let mut output = Vec::new();
        let summary = job().enrich(inputs.into(), Output::Writer(&mut output), &build_enrich_options("site")).unwrap();
        (String::from_utf8(output).unwrap(), summary.inputs[1].error.as_ref().map(ToString::to_string))
    };
    assert_eq!(run("Title\nHost,N\nb.org,2\n"), ("host,n,site\na.com,1,a.com\nb.org,2,b.org\n".to_owned(), None));
    assert_contains!(run("n,host\n2,b.org\n").1.unwrap(), "--to csv");
}

#[test]
fn columns_follow_the_latest_header() {
    let log = "#Fields: date c-ip\n2026-10-10 ::1\n#Fields: cs-host date \nx.a.com 2026-10-10 \n\"b.org\"   2026-10-10\nc.net\n";
    let right = "#Fields: date c-ip site\n2026-10-10 ::1 -\n#Fields: cs-host date site \nx.a.com 2026-10-10 a.com \n\
                 \"b.org\"   2026-10-10 b.org\nc.net - c.net\n";
    assert_eq!(enriched(&job(), log, &build_enrich_options("site")), right);

    let zeek = "#fields\tts\tquery\n#types\ttime\tstring\n1\t\\x61.com\n2\t(empty)\n#close\tx\n";
    let right =
        "#fields\tts\tquery\tsite\n#types\ttime\tstring\tstring\n1\t\\x61.com\ta.com\n2\t(empty)\t-\n#close\tx\n";
    assert_eq!(enriched(&job(), zeek, &build_enrich_options("site")), right);
}

#[test]
fn cloudfront_needs_no_header() {
    let log = std::fs::read_to_string("samples/formats/cloudfront.log").unwrap();
    let rows: String = log.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();
    assert_eq!(run_count(&job(), rows).unwrap(), run_count(&job(), log).unwrap());
}

#[test]
fn random_cells_never_move_the_host() {
    let mut rng = Rng::with_seed(5);
    let mut cell = || {
        let text: String =
            (0..rng.usize(..12).pow(2)).map(|_| ["a", " ", ",", "\"", "\n", "#", "c.net"][rng.usize(..7)]).collect();
        if text.contains([',', '"', '\n']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
    };
    let rows = (0..3000).map(|row| {
        if row % 500 < 400 { "1,a.com,\"x,y\"\n".to_owned() } else { format!("{},a.com,{}\n", cell(), cell()) }
    });
    let table = "left,host,right\n".to_owned() + &rows.collect::<String>();
    assert_eq!(run_count(&job(), &table).unwrap(), "a.com=3000");
    assert_same_output(table.as_bytes());
}

#[test]
fn blocks_do_not_change_damaged_tables_or_changing_headers() {
    let mut rng = Rng::with_seed(6);
    let long = format!("{},a.com\n", "x".repeat(800));
    let pieces = ["1,a.com\n", "2,b.org\n", "\"open,c.net\n", "close\",d.io\n", "\n", "1,2,3\n", &long];
    let table: String =
        (0..4000).map(|row| pieces[rng.usize(..if row < 200 || row % 300 < 150 { 2 } else { 7 })]).collect();
    assert_same_output(format!("id,host\n{table}").as_bytes());

    let pieces = ["a.com b.org\n", "c.net #Fields:\n", "#Fields: cs-host x\n", "#Fields: x cs-host\n", "#Fields: x\n"];
    let log: String = (0..4000).map(|row| pieces[rng.usize(..if row % 97 == 96 { 5 } else { 2 })]).collect();
    assert_same_output(format!("#Fields: cs-host x\n{log}").as_bytes());
}
