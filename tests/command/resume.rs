//! `--state`: each run reads only what is new.

#![cfg(unix)]

use std::{
    fs::{self, File},
    io::{Read, Write},
    ops::Range,
    process::Command,
    time::{Duration, SystemTime},
};

use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};

use crate::support::{BINARY, TestDirectory};

const COUNT: &str = "count logs --state state";
const ENRICH: &str = "enrich logs --add site --state state -o out";

fn format_records(numbers: Range<usize>) -> String {
    numbers.map(|number| format!("{{\"host\":\"www.a.com\",\"n\":{number}}}\n")).collect()
}

#[track_caller]
fn count_records(directory: &TestDirectory, arguments: &str) -> usize {
    directory
        .output(arguments)
        .lines()
        .skip(1)
        .map(|row| row.rsplit('\t').next().unwrap().parse::<usize>().unwrap())
        .sum()
}

fn compress(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn set_age(directory: &TestDirectory, name: &str, age: Duration) {
    File::open(directory.path(name)).unwrap().set_modified(SystemTime::now() - age).unwrap();
}

#[test]
fn the_running_total_equals_one_run_and_can_be_merged() {
    let lines: Vec<_> =
        fs::read_to_string("samples/access.json").unwrap().split_inclusive('\n').map(str::to_owned).collect();
    let directory = TestDirectory::with(&[("logs/log", "")]);
    let options = "--every 1h --metrics records,bytes,p95,hosts,clients,last_seen";
    for part in lines.chunks(70) {
        directory.append("logs/log", &part.concat());
        let expected = directory.output(&format!("count logs {options}"));
        assert_eq!(directory.output(&format!("{COUNT} {options}")), expected);
        assert_eq!(directory.output("merge state"), expected);
    }
    directory.output(&format!("count logs {options} --save whole"));
    directory.assert_fails("merge state whole", 2, "logs/log");
    directory.assert_fails(&format!("count logs {options} --state whole"), 2, "without a checkpoint");
}

#[test]
fn logs_that_begin_alike_are_two_logs() {
    for shared_count in [1, 30] {
        let start = format_records(0..shared_count);
        let directory = TestDirectory::with(&[("logs/web1/log", &start)]);
        assert_eq!(count_records(&directory, COUNT), shared_count);
        directory.write("logs/web2/log", start + &format_records(100..103));
        directory.output(COUNT);
        directory.append("logs/web1/log", &format_records(200..205));
        assert_eq!(count_records(&directory, COUNT), 2 * shared_count + 8);
    }
}

#[test]
fn a_copy_under_any_name_counts_once() {
    let directory = TestDirectory::with(&[("logs/log", &format_records(0..20))]);
    directory.write("logs/backup/copy.gz", compress(&format_records(0..20)));
    assert_eq!(count_records(&directory, COUNT), 20);
    fs::remove_file(directory.path("logs/log")).unwrap();
    directory.write("logs/other", format_records(0..25));
    assert_eq!(count_records(&directory, COUNT), 25);
}

#[test]
fn a_copy_that_lacks_what_was_read_before_the_truncation_is_not_new() {
    for record_count in [5, 5000] {
        let directory = TestDirectory::with(&[("logs/log", &format_records(0..record_count))]);
        directory.output(COUNT);
        directory.write("logs/log.1", format_records(0..record_count - 2));
        directory.write("logs/log", format_records(9000..9001));
        assert_eq!(count_records(&directory, COUNT), record_count + 1);
    }
}

#[test]
fn a_named_file_includes_what_it_is_rotated_to_but_no_older_files() {
    let directory = TestDirectory::with(&[("log", &format_records(10..20)), ("log.1", &format_records(0..10))]);
    set_age(&directory, "log.1", Duration::from_hours(1));
    let count = "count log --state state";
    assert_eq!(count_records(&directory, count), 10);
    fs::rename(directory.path("log.1"), directory.path("log.2")).unwrap();
    directory.write("old/log.1.gz", compress(&format_records(10..25)));
    fs::remove_file(directory.path("log")).unwrap();
    assert_eq!(count_records(&directory, count), 15);
    directory.assert_fails("count other --state state", 1, "other");
}

#[test]
fn a_named_file_is_followed_into_another_directory_through_several_rotations() {
    let directory = TestDirectory::with(&[("a.log", ""), ("other/a.1.log", "")]);
    let count = "count a.log --state state";
    assert_eq!(count_records(&directory, count), 0);
    directory.append("a.log", &format_records(0..3));
    directory.write("old/a.1.log", format_records(3..5));
    set_age(&directory, "old/a.1.log", Duration::ZERO);
    fs::rename(directory.path("a.log"), directory.path("old/a.2.log")).unwrap();
    directory.write("a.log", format_records(5..6));
    directory.write("other/a.1.log", format_records(100..200));
    assert_eq!(count_records(&directory, count), 6);
}

#[test]
fn a_named_file_that_is_copied_and_truncated_before_its_first_read_is_counted() {
    for rotated_name in ["a.log.1", "a.1.log", "old/a.log.1", "old/a.1.log"] {
        let directory = TestDirectory::with(&[("a.log", ""), ("other/a.log", "")]);
        let count = "count a.log --state state";
        assert_eq!(count_records(&directory, count), 0);
        // File times lag the clock by up to a tick.
        std::thread::sleep(Duration::from_millis(20));
        directory.write(rotated_name, format_records(0..3));
        directory.append("a.log", &format_records(3..5));
        directory.write("other/a.log.1", format_records(100..200));
        assert_eq!(count_records(&directory, count), 5, "{rotated_name}");
    }
}

#[test]
fn a_last_line_without_its_end_waits_until_the_file_is_settled() {
    let directory = TestDirectory::with(&[("logs/log", "a.com\nb.co")]);
    assert_contains!(directory.run(ENRICH).stderr, "waiting  for the end of the last record in 1 log");
    directory.append("logs/log", "m\nc.com");
    directory.output(ENRICH);
    assert_eq!(directory.read("out"), "a.com\ta.com\nb.com\tb.com\n");
    set_age(&directory, "logs/log", Duration::from_hours(25));
    directory.output(ENRICH);
    directory.append("logs/log", "\nd.com\n");
    directory.write("logs/more.gz", compress("e.com"));
    directory.output(ENRICH);
    assert_eq!(directory.read("out"), "a.com\ta.com\nb.com\tb.com\nc.com\tc.com\nd.com\td.com\ne.com\te.com\n");
}

#[test]
fn a_quoted_line_break_may_be_written_in_two_parts() {
    let directory = TestDirectory::with(&[("logs/log", "host,note\na.com,x\nb.com,\"one\n")]);
    directory.output(ENRICH);
    directory.append("logs/log", "two\"\n");
    directory.output(ENRICH);
    assert_eq!(directory.read("out"), "host,note,site\na.com,x,a.com\nb.com,\"one\ntwo\",b.com\n");
}

#[test]
fn an_output_has_one_header_and_a_new_output_gets_its_own() {
    let cases = [
        ("host\na.com\n", "b.com\n", "", "host,site"),
        ("host,n\na.com,1\n", "b.com,2\n", "", "host,n,site"),
        ("{\"host\":\"a.com\"}\n", "{\"n\":2,\"host\":\"b.com\"}\n", " --to csv", "host,"),
        ("#Fields: cs-host sc-status\na.com 200\n", "b.com 404\n", "", "#Fields: cs-host sc-status site"),
    ];
    for (start, record, options, header) in cases {
        let directory = TestDirectory::with(&[("logs/log", start)]);
        for (line_count, is_removed) in [(2, false), (3, false), (2, true), (3, false)] {
            if is_removed {
                fs::remove_file(directory.path("out")).unwrap();
            }
            directory.output(&format!("{ENRICH}{options}"));
            let output = directory.read("out");
            assert_starts_with!(output, header);
            assert_eq!(output.lines().count(), line_count, "{output}");
            directory.append("logs/log", record);
        }
    }
}

#[test]
fn columns_that_a_log_declares_later_still_apply_when_it_is_resumed() {
    let directory = TestDirectory::with(&[
        ("logs/a", "#Fields: cs-host sc-status\na.com 200\n#Fields: sc-status cs-host\n200 b.com\n"),
        ("logs/b", "#Fields: cs-host sc-bytes\nc.com 5\n"),
    ]);
    directory.output(ENRICH);
    directory.append("logs/a", "404 d.com\n");
    directory.output(ENRICH);
    assert_ends_with!(directory.read("out"), "c.com 5 c.com\n#Fields: sc-status cs-host site\n404 d.com d.com\n");
}

#[test]
fn compressed_records_and_their_counts_are_continued() {
    let directory = TestDirectory::with(&[("logs/log", "")]);
    for _ in 0..3 {
        directory.output("enrich logs --add site --state state -o out.gz --counts counts.csv");
        directory.append("logs/log", "a.com\n");
    }
    let mut text = String::new();
    MultiGzDecoder::new(File::open(directory.path("out.gz")).unwrap()).read_to_string(&mut text).unwrap();
    assert_eq!(text, "a.com\ta.com\n".repeat(2));
    assert_eq!(directory.read("counts.csv"), "site,host_kind,records\na.com,domain,2\n");
}

#[test]
fn other_options_a_damaged_state_and_a_second_process_change_nothing() {
    let directory = TestDirectory::with(&[("logs/log", &format_records(0..5))]);
    directory.assert_fails(&format!("{ENRICH} --field typo"), 2, "typo");
    directory.output(ENRICH);
    directory.append("logs/log", &format_records(5..6));
    let read_files = || ["state", "out"].map(|name| fs::read(directory.path(name)).unwrap());
    let [state, output] = read_files();
    directory.assert_fails(
        &format!("{ENRICH} --site a.com"),
        2,
        "--site is a.com in this run and not set in the state",
    );
    directory.assert_fails(COUNT, 2, "the command is count in this run and enrich in the state");
    directory.assert_fails("merge state", 2, "holds no total");
    directory.assert_fails("enrich logs --state state -o out.parquet", 2, "cannot be appended");
    directory.assert_fails("count --state state", 2, "a pipe cannot be read again");
    let lock = File::create(directory.path(".state.lock")).unwrap();
    lock.lock().unwrap();
    directory.assert_fails(ENRICH, 2, "another process is using the state");
    drop(lock);
    assert_eq!(read_files(), [state.clone(), output.clone()]);
    directory.write("state", &state[..state.len() - 1]);
    directory.assert_fails(ENRICH, 1, "cannot resume from state: it is damaged");
    assert_eq!(read_files(), [state[..state.len() - 1].to_vec(), output]);
}

#[test]
fn a_failed_input_is_read_by_a_later_run_and_the_others_are_not_repeated() {
    let archive = compress(&format_records(100..20_000));
    let directory = TestDirectory::with(&[("logs/a", &format_records(0..5)), ("logs/c", "not a log\n")]);
    directory.write("logs/b.gz", &archive[..archive.len() / 2]);
    set_age(&directory, "logs/b.gz", Duration::from_hours(1));
    directory.assert_fails(COUNT, 1, "cut short");
    directory.assert_fails(COUNT, 1, "logs/c");
    directory.write("logs/b.gz", &archive);
    directory.write("logs/c", format_records(5..7));
    assert_eq!(count_records(&directory, COUNT), 19_907);
}

#[test]
fn a_record_that_fails_its_input_rolls_the_run_back() {
    let directory = TestDirectory::with(&[("logs/log", &format_records(0..3))]);
    directory.output(ENRICH);
    let committed = directory.read("out");
    directory.append("logs/log", &(format_records(3..5) + "{\n"));
    directory.assert_fails(&format!("{ENRICH} --strict"), 1, "line 6 is malformed");
    assert_eq!(directory.read("out"), committed);
    assert_contains!(directory.run(ENRICH).stderr, "logs/log:6 is malformed");
    assert_eq!(directory.read("out").lines().count(), 6);
}

#[test]
fn what_another_writer_appends_to_the_output_is_kept() {
    let directory = TestDirectory::with(&[("logs/log", "a.com\n"), ("out", "first\n")]);
    directory.output(ENRICH);
    directory.append("out", "second\n");
    directory.append("logs/log", "b.com\n");
    directory.output(ENRICH);
    let expected = "first\na.com\ta.com\nsecond\nb.com\tb.com\n";
    assert_eq!(directory.read("out"), expected);

    // A killed run that meant to append two bytes.
    directory.write(".state.lock", (expected.len() as u64 + 2).to_le_bytes());
    directory.append("out", "c.third\n");
    directory.assert_fails(ENRICH, 2, "may not all be its own");
    directory.write("out", format!("{expected}c."));
    directory.output(ENRICH);
    assert_eq!(directory.read("out"), expected);
}

#[test]
fn a_list_update_is_recorded() {
    let list = fs::read_to_string("data/public_suffix_list.dat").unwrap();
    let directory =
        TestDirectory::with(&[("logs/log", "a.com\n"), ("list", &list.replacen("VERSION: 2", "VERSION: 3", 1))]);
    directory.output(COUNT);
    directory.append("logs/log", "b.com\n");
    let document: serde_json::Value =
        serde_json::from_str(&directory.output(&format!("{COUNT} --list list --to json"))).unwrap();
    assert_eq!(document["records"], 2);
    assert_contains!(document["list_version"].as_str().unwrap(), " and 3");
}

#[test]
fn deleted_files_do_not_grow_the_state() {
    let directory = TestDirectory::with(&[]);
    let mut state_sizes = Vec::new();
    for run in 0..6 {
        let names: Vec<_> = (600 * run..600 * (run + 1)).map(|number| format!("logs/s{number}.com")).collect();
        names.iter().for_each(|name| directory.write(name, format!("{}\n", &name[5..])));
        assert_eq!(count_records(&directory, &format!("{COUNT} --by section")), 600 * (run + 1));
        names.iter().for_each(|name| fs::remove_file(directory.path(name)).unwrap());
        state_sizes.push(fs::metadata(directory.path("state")).unwrap().len());
    }
    assert!(state_sizes[5] < state_sizes[2] * 12 / 10, "{state_sizes:?}");
}

#[test]
fn a_merge_refuses_overlapping_content_and_accepts_disjoint_times() {
    let log = fs::read_to_string("samples/access.json").unwrap();
    let directory = TestDirectory::with(&[("log", &log[..=log[..log.len() / 2].rfind('\n').unwrap()])]);
    directory.output("count log --save half");
    directory.write("moved.gz", compress(&log));
    directory.output("count moved.gz --save whole");
    directory.assert_fails("merge half whole", 2, "moved.gz");
    assert!(count_records(&directory, "merge half whole --allow-overlap") > log.lines().count());

    let ranges = [
        "--until 2026-09-01T09:00Z",
        "--since 2026-09-01T10:00Z",
        "--since 2026-09-01T09:00Z --until 2026-09-01T10:00Z",
    ];
    for (index, range) in ranges.iter().enumerate() {
        assert_ne!(count_records(&directory, &format!("count moved.gz {range} --save {index}")), 0);
    }
    directory.output("merge 0 1 --save ends");
    assert_eq!(directory.output("merge ends 2"), directory.output("merge whole"));
    directory.assert_fails("merge ends 1", 2, "would count twice");
    directory.assert_fails("merge whole 1", 2, "--since");
}

/// `.ci/run` installs strace, and sets `SITEFOLD_REQUIRE_STRACE`.
#[test]
fn a_kill_at_any_write_or_rename_loses_and_repeats_nothing() {
    if !Command::new("strace").args(["-o", "/dev/null", "true"]).status().is_ok_and(|status| status.success()) {
        return assert_eq!(std::env::var_os("SITEFOLD_REQUIRE_STRACE"), None, "strace cannot run");
    }
    let arguments = "enrich -q logs --add site --threads 1 --state state -o out --counts counts";
    for call in ["write", "fsync", "fdatasync", "linkat", "/^rename", "ftruncate", "/^unlink"] {
        for (call_number, is_first_run) in (1..).flat_map(|number| [(number, true), (number, false)]) {
            let directory = TestDirectory::with(&[("logs/log", &format_records(0..10))]);
            if !is_first_run {
                directory.output(arguments);
            }
            directory.append("logs/log", &format_records(10..10_000));
            let mut strace = Command::new("strace");
            strace.args([
                "-f",
                "-o",
                "/dev/null",
                "-e",
                &format!("inject={call}:signal=KILL:when={call_number}"),
                BINARY,
            ]);
            let status = strace.args(arguments.split(' ')).current_dir(directory.path("")).status().unwrap();
            directory.output(arguments);
            assert!(directory.read("out") == directory.output("enrich logs --add site"), "{call} {call_number}");
            assert_eq!(directory.read("counts"), directory.output("count logs"), "{call} {call_number}");
            if status.success() && is_first_run {
                assert_ne!(call_number, 1, "no {call} was interrupted");
                break;
            }
        }
    }
}
