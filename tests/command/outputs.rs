//! The permissions of output files, and their commit.

#![cfg(target_os = "linux")]

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
    process::{Command, Stdio},
};

use crate::support::{BINARY, TestDirectory};

const RECORD: &str = "{\"host\":\"www.a.com\",\"client\":\"192.0.2.1\"}\n";

fn set_mode(directory: &TestDirectory, name: &str, mode: u32) {
    fs::set_permissions(directory.path(name), Permissions::from_mode(mode)).unwrap();
}

fn get_mode(directory: &TestDirectory, name: &str) -> String {
    format!("{:o}", fs::metadata(directory.path(name)).unwrap().mode() & 0o777)
}

/// Moves a file to a group other than the default one. `None` if this user cannot.
fn change_group(directory: &TestDirectory, name: &str) -> Option<u32> {
    let default_id = fs::metadata(directory.path(name)).unwrap().gid();
    let own_ids = String::from_utf8(Command::new("id").arg("-G").output().unwrap().stdout).unwrap();
    let mut ids = own_ids.split_whitespace().map(|id| id.parse().unwrap()).chain([default_id + 1]);
    ids.find(|&id| id != default_id && chown(directory.path(name), None, Some(id)).is_ok())
}

#[test]
fn outputs_with_log_fields_are_no_more_readable_than_the_inputs() {
    let directory = TestDirectory::with(&[("public", RECORD), ("private", RECORD)]);
    set_mode(&directory, "private", 0o600);
    for arguments in [
        "enrich -o",
        "filter --kind domain -o",
        "enrich --field client --counts",
        "count --field client -o",
        "count --by client -o",
        "count --save",
    ] {
        directory.output(&format!("{arguments} out public private"));
        assert_eq!(get_mode(&directory, "out"), "600", "{arguments}");
        set_mode(&directory, "out", 0o644);
        directory.output(&format!("{arguments} out public private"));
        assert_eq!(get_mode(&directory, "out"), "600", "{arguments}, replacing");
        fs::remove_file(directory.path("out")).unwrap();
    }
}

#[test]
fn a_summary_that_quotes_a_log_is_no_more_readable_than_it() {
    let directory = TestDirectory::with(&[("private", "not a log, but a secret\n")]);
    set_mode(&directory, "private", 0o600);
    directory.assert_fails("count private --summary summary.json", 1, "not recognised");
    assert_eq!(get_mode(&directory, "summary.json"), "600");
}

#[test]
fn a_file_that_is_appended_to_is_no_more_readable_than_the_inputs() {
    let directory = TestDirectory::with(&[("private", RECORD), ("out", "")]);
    set_mode(&directory, "private", 0o600);
    set_mode(&directory, "out", 0o644);
    // The absent input ends the run.
    directory.assert_fails("enrich --follow private absent -o out", 1, "absent");
    assert_eq!(get_mode(&directory, "out"), "600");
}

#[test]
fn a_replaced_file_keeps_its_group_and_mode() {
    let directory = TestDirectory::with(&[("log", RECORD), ("out", "old")]);
    set_mode(&directory, "log", 0o444);
    let group_id = change_group(&directory, "out").unwrap_or(fs::metadata(directory.path("out")).unwrap().gid());
    for (arguments, mode) in [("count", 0o640), ("enrich", 0o664), ("enrich", 0o440)] {
        set_mode(&directory, "out", mode);
        directory.output(&format!("{arguments} log -o out"));
        assert_eq!(get_mode(&directory, "out"), format!("{mode:o}"));
        assert_eq!(fs::metadata(directory.path("out")).unwrap().gid(), group_id);
    }
}

#[test]
fn group_permission_carries_over_only_to_the_same_group() {
    let directory = TestDirectory::with(&[("log", RECORD), ("out", "old")]);
    set_mode(&directory, "log", 0o640);
    set_mode(&directory, "out", 0o644);
    directory.output("enrich log -o out");
    assert_eq!(get_mode(&directory, "out"), "640");
    if change_group(&directory, "log").is_some() {
        directory.output("enrich log -o out");
        assert_eq!(get_mode(&directory, "out"), "600");
    }
}

#[test]
fn a_failed_output_leaves_every_other_one_unchanged() {
    let directory = TestDirectory::with(&[("log", RECORD), ("out", "old")]);
    directory.output("count log --save state");
    for arguments in [
        "count log --save out -o /dev/full",
        "count log -o out --save /dev/full",
        "count log -o out --summary /dev/full",
        "enrich log -o out --counts /dev/full",
        "enrich log --counts out -o /dev/full",
        "merge state --save out -o /dev/full",
    ] {
        directory.assert_fails(arguments, 1, "/dev/full");
        assert_eq!(directory.read("out"), "old", "{arguments}");
        assert_eq!(fs::read_dir(directory.path("")).unwrap().count(), 3, "{arguments}");
    }
}

/// `.ci/run` installs strace, and sets `SITEFOLD_REQUIRE_STRACE`.
#[test]
fn a_saved_rollup_is_flushed_to_the_disk_before_the_rename() {
    let directory = TestDirectory::with(&[("log", RECORD)]);
    let mut strace = Command::new("strace");
    strace.args(["-f", "-o", "trace", "-e", "trace=fsync,/^rename", BINARY, "count", "-q", "log", "--save", "state"]);
    let status = strace.current_dir(directory.path("")).stdout(Stdio::null()).status();
    if !status.is_ok_and(|status| status.success()) {
        return assert_eq!(std::env::var_os("SITEFOLD_REQUIRE_STRACE"), None, "strace cannot run");
    }
    let trace = directory.read("trace");
    let calls = trace.lines().filter_map(|line| ["fsync", "rename"].into_iter().find(|call| line.contains(call)));
    assert_eq!(Vec::from_iter(calls), ["fsync", "rename", "fsync"]);
}
