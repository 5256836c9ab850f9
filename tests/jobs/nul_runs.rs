//! Runs of NUL bytes, which `copytruncate` and crashes leave in logs.

use sitefold::{Input, Output, OutputFormat};

use crate::support::{build_enrich_options, combined, enrich, job, run_count};

#[test]
fn a_run_of_nuls_costs_no_record_and_enrich_keeps_it() {
    let json = "{\"host\":\"www.a.com\"}\n".to_owned();
    for line in [json, combined("http://a.com/", "-"), "a.com\n".to_owned()] {
        let enriched_line = String::from_utf8(enrich(&job(), &line, &build_enrich_options("site")).0).unwrap();
        for (nul_count, block_size) in [(1, 7), (300, 7), (300, 4096), (100_000, 4096), (100_000, 1 << 20)] {
            let nuls = "\0".repeat(nul_count);
            let build_log = |line: &str| format!("{nuls}{}{nuls}{line}{nuls}\n", line.repeat(100));
            let mut job = job();
            job.block_size = block_size;
            job.max_line = 200;
            assert_eq!(run_count(&job, build_log(&line)).unwrap(), "a.com=101", "{nul_count} {block_size} {line}");
            let (output, summary) =
                enrich(&job, build_log(&line).trim_end_matches('\n'), &build_enrich_options("site"));
            assert_eq!(output, build_log(&enriched_line).as_bytes(), "{nul_count} {block_size} {line}");
            assert_eq!(summary.other_lines, 1);
        }
    }
}

#[test]
fn a_run_longer_than_the_detection_sample_does_not_hide_the_format() {
    let log = format!("{}host,status\na.com,200\n", "\0".repeat(40 << 20));
    assert_eq!(run_count(&job(), log).unwrap(), "a.com=1");
}

#[test]
fn nuls_go_with_their_record_and_are_not_converted() {
    let nuls = "\0".repeat(100_000);
    let log = format!("{nuls}b.com\n{}{nuls}a.com\n{nuls}b.com\n", "b.com\n".repeat(100));
    let expected_outputs =
        [(None, format!("{nuls}a.com\n")), (Some(OutputFormat::JsonLines), "{\"value\":\"a.com\"}\n".to_owned())];
    for (format, expected) in expected_outputs {
        for block_size in [64, 1 << 20] {
            let mut job = job();
            job.block_size = block_size;
            job.filter.sites = vec!["a.com".to_owned()];
            let mut output = Vec::new();
            job.filter(vec![Input::reader(log.as_bytes())], Output::Writer(&mut output), format).unwrap();
            assert_eq!(output, expected.as_bytes(), "{format:?} {block_size}");
        }
    }
}
