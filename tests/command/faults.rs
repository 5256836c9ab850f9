//! Faults end with the right output, or with a clear message and status.

#![cfg(target_os = "linux")]

use std::{
    fs::{self, File},
    io::{Read, Write},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::support::{BINARY, TIMEOUT, TestDirectory};

const RECORD: &str = "{\"host\":\"www.a.com\"}\n";
const ONE_SITE: &str = "site\thost_kind\trecords\na.com\tdomain\t";

/// Returns the status, and both outputs together.
fn shell(directory: &TestDirectory, script: &str) -> (i32, String) {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec 2>&1; {script}")]).current_dir(directory.path("")).stdin(Stdio::null());
    let output = shell.env("SITEFOLD", BINARY).env("SITEFOLD_DATA", directory.path(".data")).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn files(directory: &TestDirectory) -> usize {
    fs::read_dir(directory.path("")).unwrap().count()
}

#[test]
fn a_full_disk_is_reported_and_the_old_file_survives() {
    let directory = TestDirectory::with(&[("log", &RECORD.repeat(50_000)), ("out", "old")]);
    for arguments in
        ["enrich log -o", "enrich log --to parquet -o", "count log -o", "count log --to html -o", "count log --save"]
    {
        directory.assert_fails(&format!("{arguments} /dev/full"), 1, "cannot write /dev/full: No space left");
    }
    let (status, text) = shell(&directory, "trap '' XFSZ; ulimit -f 100; $SITEFOLD enrich log -o out");
    assert_eq!(status, 1, "{text}");
    assert_contains!(text, "cannot write out");
    assert_eq!(directory.read("out").as_str(), "old");
    assert_eq!(files(&directory), 2);
}

#[test]
fn a_closed_pipe_ends_every_command_quietly() {
    let directory =
        TestDirectory::with(&[("hosts", &(0..200_000).map(|n| format!("site{n}.com\n")).collect::<String>())]);
    for arguments in
        ["enrich hosts", "count hosts", "count hosts --to parquet", "filter hosts --kind domain", "lookup < hosts"]
    {
        assert_eq!(
            shell(&directory, &format!("{{ $SITEFOLD {arguments}; echo $? >&2; }} | head -c 1 > /dev/null")),
            (0, "0\n".into()),
            "{arguments}"
        );
    }
}

#[test]
fn a_damaged_file_that_the_output_never_reaches_is_no_failure() {
    let directory = TestDirectory::with(&[("logs/1", &RECORD.repeat(1_000_000))]);
    let whole = zstd::encode_all(RECORD.repeat(50_000).as_bytes(), 1).unwrap();
    directory.write("logs/2", &whole[..whole.len() - 1]);
    let script = "{ $SITEFOLD enrich logs --threads 2; echo $? >&2; } | head -c 9000000 > /dev/null";
    assert_eq!(shell(&directory, script), (0, "0\n".into()));
    directory.assert_fails("enrich logs --threads 2", 1, "cut short");
}

#[test]
fn a_signal_leaves_the_old_file_and_no_temporary_one() {
    for signal in ["INT", "TERM", "HUP", "USR1", "ALRM", "XCPU", "RTMIN", "KILL"] {
        let directory = TestDirectory::with(&[("out", "old")]);
        let mut child = directory.command("enrich -o out").stdin(Stdio::piped()).spawn().unwrap();
        // The output is opened before the input is read, and this is more than a pipe holds.
        child.stdin.as_mut().unwrap().write_all(RECORD.repeat(50_000).as_bytes()).unwrap();
        let _open_input = child.stdin.take();
        shell(&directory, &format!("kill -s {signal} {}", child.id()));
        assert!(!child.wait().unwrap().success(), "{signal}");
        assert_eq!(directory.read("out").as_str(), "old", "{signal}");
        assert_eq!(files(&directory), 1, "{signal}");
    }
}

#[test]
fn a_second_signal_ends_a_followed_run_and_leaves_no_temporary_file() {
    let directory =
        TestDirectory::with(&[("log", &(0..100_000).map(|n| format!("site{n}.com\n")).collect::<String>())]);
    let mut child = directory.command("count -q --follow log --save state").stdout(Stdio::piped()).spawn().unwrap();
    let started = Instant::now();
    while !directory.path("state").exists() && started.elapsed() < TIMEOUT {
        thread::sleep(Duration::from_millis(5));
    }
    shell(&directory, &format!("kill {}", child.id()));
    // The rows are written after the state and before the commit. The full pipe holds the process there.
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 1]).unwrap();
    // A signal right after the first counts as the same one.
    while child.try_wait().unwrap().is_none() && started.elapsed() < TIMEOUT {
        shell(&directory, &format!("kill {}", child.id()));
    }
    assert_eq!(child.wait().unwrap().code(), None);
    assert_eq!(files(&directory), 2);
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let script = "mkfifo log; trap '' HUP; $SITEFOLD count -q log & exec 3> log; kill -HUP $!; echo a.com >&3; exec 3>&-; wait $!";
    assert_eq!(shell(&TestDirectory::with(&[]), script), (0, format!("{ONE_SITE}1\n")));
}

#[test]
fn a_truncated_input_fails_and_a_rotated_one_is_read_whole() {
    for truncates in [true, false] {
        let directory = TestDirectory::with(&[("log", &RECORD.repeat(1_000_000))]);
        let mut child =
            directory.command("enrich log --threads 2").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // Once it is well past detection, the full pipe holds it up.
        let mut start = vec![0; 1 << 20];
        child.stdout.as_mut().unwrap().read_exact(&mut start).unwrap();
        if truncates {
            File::options().write(true).open(directory.path("log")).unwrap().set_len(10_000_010).unwrap();
        } else {
            fs::rename(directory.path("log"), directory.path("log.1")).unwrap();
            directory.write("log", "other");
        }
        let output = child.wait_with_output().unwrap();
        let expected = if truncates { (1, "truncated while it was read") } else { (0, "1,000,000 domain") };
        assert_eq!(output.status.code(), Some(expected.0));
        assert_contains!(String::from_utf8_lossy(&output.stderr), expected.1);
    }
}

#[test]
fn every_compression_fails_when_it_is_cut_short_or_corrupt() {
    let directory = TestDirectory::with(&[("log", &(0..30_000).map(|n| format!("site{n}.com\n")).collect::<String>())]);
    for name in ["log.gz", "log.zst", "log.bz2", "log.xz"] {
        directory.output(&format!("filter log --kind domain -o {name}"));
        let mut bytes = fs::read(directory.path(name)).unwrap();
        let middle = bytes.len() / 2;
        for len in [12, middle, bytes.len() - 1] {
            directory.write("cut", &bytes[..len]);
            directory.assert_fails("count cut", 1, "sitefold: cut: ");
        }
        bytes[middle] ^= 0x55;
        directory.write("corrupt", bytes);
        directory.assert_fails("count corrupt", 1, "sitefold: corrupt: ");
    }
}

#[test]
fn a_huge_line_and_a_compression_bomb_pass_through_little_memory() {
    let directory = TestDirectory::with(&[]);
    let mut line = File::create(directory.path("line")).unwrap();
    line.write_all(format!("{RECORD}x").as_bytes()).and_then(|()| line.set_len(1 << 30)).unwrap();
    let megabyte = zstd::encode_all(&vec![b'a'; 1 << 20][..], 1).unwrap();
    directory.write("bomb", [zstd::encode_all(RECORD.as_bytes(), 1).unwrap(), megabyte.repeat(2000)].concat());
    let limited = |arguments| shell(&directory, &format!("ulimit -v 700000; $SITEFOLD {arguments}"));
    for arguments in ["count -q --threads 2 line", "count -q --threads 2 bomb"] {
        assert_eq!(limited(arguments), (0, "site\thost_kind\trecords\n\toversized\t1\na.com\tdomain\t1\n".into()));
    }
    assert_eq!(
        limited("filter -q --threads 2 --kind oversized line | wc -c"),
        (0, format!("{}\n", (1 << 30) - RECORD.len() + 1))
    );
}

#[test]
fn json_may_be_nested_a_million_deep() {
    for (open, close) in [("[", "]"), ("{\"a\":", "}")] {
        let log = format!("{{\"a\":{}1{},\"host\":\"a.com\"}}\n", open.repeat(1_000_000), close.repeat(1_000_000));
        let directory = TestDirectory::with(&[("log", &log)]);
        assert_eq!(directory.output("count log"), format!("{ONE_SITE}1\n"));
        assert_ends_with!(directory.output("enrich log --to csv"), ",a.com,a.com,com,domain,,,\n");
        directory.assert_fails("count log --strict", 1, "line 1 is malformed");
    }
}

#[test]
fn a_binary_file_is_refused_and_an_empty_one_is_not() {
    let directory = TestDirectory::with(&[("empty", "")]);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut generate_bytes = |len| (0..len).map(|_| rng.u8(..)).collect::<Vec<u8>>();
    let cases = [
        (generate_bytes(1 << 20), "binary data"),
        (vec![0; 1 << 20], "binary data"),
        (b"\x01\x02,\x03\x04,\x05\n".repeat(100), "binary data"),
        ([b"\x7fELF".to_vec(), generate_bytes(1000)].concat(), "a program"),
        (b"PK\x03\x04\x14\0xl/workbook.xml".to_vec(), "an xlsx workbook"),
        (b"PK\x03\x04\x14\0access.log\na.com\nb.com\n".to_vec(), "a zip archive"),
    ];
    for (content, kind) in cases {
        directory.write("input", content);
        for command in ["count input", "detect input"] {
            directory.assert_fails(command, 1, &format!("the input is {kind}, not a text log"));
        }
    }
    directory.write("hosts", "PAR1.a.com\n");
    directory.output("count hosts -o sites.parquet");
    directory.assert_fails("count sites.parquet", 1, "a Parquet file, not a text log; read it in Python");
    assert_eq!([directory.output("enrich empty"), directory.output("count empty")], ["", "site\thost_kind\trecords\n"]);
}

#[test]
fn nul_bytes_are_kept_and_make_no_site() {
    let log = format!("{RECORD}{{\"note\":\"\0\",\"host\":\"a.com\"}}\n{{\"host\":\"b.com\0.a.com\"}}\nx\0\0\n");
    let directory = TestDirectory::with(&[("log", &log)]);
    assert_eq!(directory.output("count log"), format!("{ONE_SITE}2\n\tinvalid\t1\n\tmalformed\t1\n"));
    assert_eq!(directory.output("filter log --exclude-site c.com"), log);
}

#[test]
fn links_that_loop_are_not_followed() {
    let directory = TestDirectory::with(&[("logs/log", RECORD)]);
    for (link, target) in [("logs/up", ".."), ("logs/here", "."), ("logs/itself", "itself"), ("logs/again", "log")] {
        std::os::unix::fs::symlink(target, directory.path(link)).unwrap();
    }
    assert_eq!(directory.output("count logs"), format!("{ONE_SITE}1\n"));
    directory.assert_fails("count logs/itself", 1, "symbolic links");
}

#[test]
fn a_damaged_rollup_is_refused() {
    let directory = TestDirectory::with(&[("log", RECORD)]);
    directory.output("count log --save state");
    directory.write("state", &fs::read(directory.path("state")).unwrap()[..60]);
    directory.assert_fails("merge state", 1, "cannot merge state: it is damaged or cut short");
}

#[test]
fn a_worker_that_cannot_start_fails_the_run() {
    let directory = TestDirectory::with(&[("log", &RECORD.repeat(50_000)), ("out", "old")]);
    // The address space limit fits only some of these stacks.
    let (status, text) =
        shell(&directory, "ulimit -v 4000000; RUST_MIN_STACK=1000000000 $SITEFOLD enrich log --threads 8 -o out");
    assert_eq!(status, 1, "{text}");
    assert_starts_with!(text, "sitefold: stopped by an internal failure: failed to spawn");
    assert_eq!(directory.read("out").as_str(), "old");
    assert_eq!(files(&directory), 2);
}
