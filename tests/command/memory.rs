//! Counts and merges under `--memory-limit`.

use std::fs;

use crate::support::TestDirectory;

const METRICS: &str = "records,bytes,2xx,p95,hosts,clients,last_seen";

/// One site has a third of the records, with a distinct host for nearly each.
fn create_directory() -> TestDirectory {
    let mut rng = fastrand::Rng::with_seed(7);
    let generate_line = |index| {
        let host = match index % 3 {
            0 => format!("h{}.large.org", rng.u32(..)),
            _ => format!("h{}.site{}.com", rng.u8(..3), rng.u32(..6000)),
        };
        format!(
            "{{\"time\":{},\"host\":\"{host}\",\"remote_addr\":\"10.0.{}.{}\",\"status\":{},\"bytes\":{},\"request_time\":0.{}}}\n",
            1_792_800_000 + index * 10,
            rng.u8(..),
            rng.u8(..),
            [200, 404][rng.usize(..2)],
            rng.u16(..),
            rng.u16(..),
        )
    };
    let lines: Vec<String> = (0..24_000).map(generate_line).collect();
    TestDirectory::with(&[("logs/1", &lines[..10_000].concat()), ("logs/2", &lines[10_000..].concat())])
}

#[test]
fn every_output_is_the_same_under_a_limit() {
    let directory = create_directory();
    let cases = [
        ("--metrics records".to_owned(), "tsv"),
        ("--metrics records --top 20".to_owned(), "csv"),
        (format!("--metrics {METRICS} --sort bytes"), "json"),
        (format!("--metrics {METRICS} --by site,status --every 1d"), "parquet"),
        ("--every 1h --top 3".to_owned(), "tsv"),
        ("--by host --sort host".to_owned(), "tsv"),
        (format!("--metrics {METRICS}"), "html"),
        (format!("--metrics {METRICS} --to table"), "txt"),
    ];
    for (options, extension) in cases {
        let [unlimited, limited] = ["--threads 4", "--memory-limit 64K"].map(|limit| {
            directory.output(&format!("count logs {options} {limit} -o out.{extension}"));
            fs::read(directory.path(&format!("out.{extension}"))).unwrap()
        });
        assert!(limited == unlimited, "the {extension} outputs differ for {options}");
    }
}

#[test]
fn rollups_are_saved_and_merged_under_a_limit() {
    let directory = create_directory();
    let options = format!("--metrics {METRICS} --by site,status");
    for name in ["1", "2"] {
        directory.output(&format!("count logs/{name} {options} --memory-limit 64K --save {name}.sitefold"));
    }
    directory.output("merge 1.sitefold 2.sitefold --memory-limit 64K --save both.sitefold");
    let expected = directory.output(&format!("count logs {options}"));
    assert!(directory.output("merge both.sitefold") == expected, "the merged rows differ");
}

#[cfg(unix)]
#[test]
fn a_failed_spill_names_the_directory_and_leaves_the_old_output() {
    let directory = create_directory();
    directory.write("out", "old");
    let mut command = directory.command("count logs --memory-limit 64K -o out");
    let output = command.env("TMPDIR", "absent").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let message = String::from_utf8(output.stderr).unwrap();
    for expected in ["absent", "TMPDIR", "--memory-limit"] {
        assert_contains!(message, expected);
    }
    assert_eq!(directory.read("out"), "old");
}

#[test]
fn a_limit_that_is_too_small_is_a_usage_error() {
    let directory = TestDirectory::with(&[("log", "a.com\n")]);
    directory.assert_fails("count log --memory-limit 512", 2, "--memory-limit must be at least 65536, not 512");
}
