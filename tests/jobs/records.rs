//! What happens to each record, good or bad.

use sitefold::{InputError, OutputFormat, RecordKind};

use crate::support::*;

#[test]
fn json_gains_members_and_keeps_its_bytes() {
    let log = "{\"host\":\"a.co.uk\", \"n\":1.50 }  \r\n\n{}\n{\"host\":\"b.com\"\n{\"host\":null}";
    assert_eq!(
        enriched(&job(), log, &build_enrich_options("site")),
        "{\"host\":\"a.co.uk\", \"n\":1.50 ,\"site\":\"a.co.uk\"}  \r\n\n{\"site\":null}\n{\"host\":\"b.com\"\n\
         {\"host\":null,\"site\":null}\r\n"
    );
}

#[test]
fn text_gains_tab_separated_values() {
    let output = enriched(&job(), "# hosts\nwww.a.com\n\ngov.uk\r\n", &Default::default());
    assert_eq!(output, "# hosts\nwww.a.com\ta.com\tcom\tdomain\n\ngov.uk\t-\tgov.uk\tsuffix\r\n");
}

#[test]
fn the_host_is_never_guessed_from_other_text() {
    let json =
        r#"{"agent":"\"host\":\"x.org\"","inner":{"host":"y.org"},"list":["host"],"host":"a.com","host":"z.org"}"#;
    assert_eq!(run_count(&job(), json).unwrap(), "a.com=1");
    let log = combined("-", "bot +http://x.org/") + &combined("http://a.com/", r#"\" \"http://y.org/"#);
    let log = log + &combined(r"http://b\x2Ecom/", "").replace("GET /", r#"GET /\" 200 1 \"http://z.org/"#);
    assert_eq!(run_count(&job(), log).unwrap(), "missing=1 a.com=1 b.com=1");
}

#[test]
fn combined_lines_as_servers_write_them() {
    let line = combined("http://a.com/", "curl");
    let variants = [
        line.replace("- - [", "- john doe ["),
        line.replace("192.0.2.1", "2001:db8::1, 192.0.2.1"),
        line.replace("GET / HTTP/1.1", ""),
        line.replace("200 5", "400 -"),
        line.replace("curl\"", "cut off"),
        line.replace('\n', " \"198.51.100.1\" 0.003\n"),
        format!("  {line}"),
    ];
    assert_eq!(run_count(&job(), line.repeat(3) + &variants.concat()).unwrap(), "a.com=10");
    assert_eq!(run_count(&job(), line.repeat(3) + &line[..line.find("m/").unwrap()]).unwrap(), "a.com=3 malformed=1");
    assert_eq!(run_count(&job(), format!("www.b.org:443 {line}")).unwrap(), "b.org=1");
    assert_eq!(run_count(&job_on("referer"), format!("www.b.org:443 {line}")).unwrap(), "a.com=1");
    assert_eq!(run_count(&job_on("client"), &line).unwrap(), "192.0.2.1=1");
}

#[test]
fn bad_lines_are_counted_located_and_kept() {
    let mut job = job();
    job.max_line = 40;
    let log = format!("{{\"host\":\"a.com\"}}\nnoise\n\n{{\"host\":\"{}\"}}\n", "x".repeat(100_000));
    let (output, summary) = enrich(&job, &log, &build_enrich_options("site"));
    assert_eq!(output, log.replacen('}', ",\"site\":\"a.com\"}", 1).as_bytes());
    let bad: Vec<_> = summary.bad_lines.iter().map(|bad| (bad.line, bad.kind)).collect();
    assert_eq!(bad, [(2, RecordKind::Malformed), (4, RecordKind::Oversized)]);
    assert_eq!(summary.records, 3);
    assert_eq!(summary.other_lines, 1);
    assert!(summary.is_complete(), "{summary:?}");
    assert_eq!(run_count(&job, &log).unwrap(), "malformed=1 oversized=1 a.com=1");
}

#[test]
fn strict_validates_the_whole_record() {
    let mut job = job();
    let log = "{\"host\":\"a.com\"}\n{\"host\":\"a.com\",\"n\":nope}\n";
    assert_eq!(run_count(&job, log).unwrap(), "a.com=2");
    job.strict = true;
    let error = run_count(&job, log).unwrap_err();
    assert_eq!(error.partial_rows, "malformed=1 a.com=1");
    assert_starts_with!(error.message, "line 2 is malformed, which --strict does not allow");
}

#[test]
fn a_name_is_never_added_twice() {
    let mut options = build_enrich_options("site,host_kind");
    let old = "{\"site\":[1],\"host\":\"a.com\"}\n";
    let (output, summary) = enrich(&job(), old, &options);
    assert!(output.is_empty(), "{output:?}");
    assert!(
        matches!(summary.inputs[0].error, Some(InputError::Clash { line: None, .. })),
        "{:?}",
        summary.inputs[0].error
    );
    let (output, summary) = enrich(&job(), "{\"host\":\"a.com\"}\n".repeat(2000) + old, &options);
    assert_ends_with!(output, old.as_bytes());
    assert!(
        matches!(summary.inputs[0].error, Some(InputError::Clash { line: Some(2001), .. })),
        "{:?}",
        summary.inputs[0].error
    );

    options.replace = true;
    assert_eq!(enriched(&job(), old, &options), "{\"site\":\"a.com\",\"host\":\"a.com\",\"host_kind\":\"domain\"}\n");
    options.replace = false;
    options.prefix = "psl_".into();
    assert_ends_with!(enriched(&job(), old, &options), ",\"psl_site\":\"a.com\",\"psl_host_kind\":\"domain\"}\n");
}

#[test]
fn conversion_writes_valid_json_and_loses_nothing() {
    let mut options = build_enrich_options("site");
    options.to = Some(OutputFormat::JsonLines);
    let log = combined("http://a.com/", r#"\"\xFF\xC3\xA9"#).replace('\n', " 0.003\n") + "noise \"\n";
    let output = enriched(&job(), &log, &options);
    let records: Vec<serde_json::Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let first = serde_json::json!({
        "remote_addr": "192.0.2.1", "ident": null, "remote_user": null, "time_local": "10/Oct/2026:13:55:36 +0000",
        "request": "GET / HTTP/1.1", "status": 200, "body_bytes_sent": 5, "http_referer": "http://a.com/",
        "http_user_agent": "\"\\xFFé", "_extra": "0.003", "site": "a.com",
    });
    assert_eq!(records, [first, serde_json::json!({"_error": "malformed", "_raw": "noise \""})]);
}

#[test]
fn an_unknown_field_or_format_error_lists_the_sample_content() {
    assert_ends_with!(
        run_count(&job_on("hots"), r#"{"host":"a.com","n":1}"#).unwrap_err().message,
        "\"hots\"; check the name. Its fields are host, n"
    );
    assert_contains!(run_count(&job(), r#"{"n":1}"#).unwrap_err().message, "choose one with --field. Its fields are n");
    assert_contains!(run_count(&job(), "Dear reader, this is a letter.\n").unwrap_err().message, "not recognised");
    let late = "{\"n\":1}\n".repeat(5000) + "{\"late\":\"a.com\"}\n";
    assert_eq!(run_count(&job_on("late"), late).unwrap(), "missing=5000 a.com=1");
}

#[test]
#[should_panic(expected = "the writer broke")]
fn a_worker_that_panics_stops_the_others() {
    struct Breaking;
    impl std::io::Write for Breaking {
        fn write(&mut self, _: &[u8]) -> std::io::Result<usize> {
            panic!("the writer broke")
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut job = job();
    let log = "a.com\n".repeat(100_000);
    job.threads = 4;
    job.block_size = 1000;
    let _ = job.enrich(
        vec![sitefold::Input::reader(log.as_bytes())],
        sitefold::Output::Writer(&mut Breaking),
        &build_enrich_options("site"),
    );
}
