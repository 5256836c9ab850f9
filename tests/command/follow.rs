//! `--follow`, through rotation and up to a signal.

#![cfg(unix)]

use std::{
    fs,
    io::{Read, Write},
    process::Stdio,
};

use crate::support::{FollowProcess, TestDirectory};

#[test]
fn records_are_appended_through_renames_truncation_and_half_lines() {
    let directory = TestDirectory::with(&[("log", "www.a.com\nwww.b"), ("out", "earlier")]);
    let following = FollowProcess::start(&directory, "enrich --follow log --add site -o out");
    let mut expected = "earlier\n".to_owned();
    let mut expect = |site: &str| {
        expected += &format!("www.{site}\t{site}\n");
        directory.wait_for("out", &expected);
    };
    expect("a.com");
    directory.append("log", ".com\n");
    expect("b.com");
    fs::rename(directory.path("log"), directory.path("log.1")).unwrap();
    directory.append("log", "www.c.com\n");
    expect("c.com");
    directory.append("log.1", "www.late.com\n");
    expect("late.com");
    directory.write("log", "www.longer-than-before.com\n");
    expect("longer-than-before.com");
    directory.append("log", "www.last.com\nwww.half.co");
    following.end_with("INT");
    assert_eq!(directory.read("out"), expected + "www.last.com\tlast.com\n");
}

#[test]
fn counts_are_replaced_whole_and_finished_on_a_signal() {
    let directory = TestDirectory::with(&[("log.1", "a.com\n"), ("log", ""), ("log-2", "b.com\n")]);
    let following = FollowProcess::start(&directory, "count --follow log.1 log log-2 -o sites.csv --save state");
    directory.wait_for("sites.csv", "site,host_kind,records\na.com,domain,1\nb.com,domain,1\n");
    directory.append("log", "b.com\n");
    directory.wait_for("sites.csv", "site,host_kind,records\nb.com,domain,2\na.com,domain,1\n");
    directory.append("log-2", "b.com\n");
    following.end_with("TERM");
    assert_eq!(directory.read("sites.csv"), "site,host_kind,records\nb.com,domain,3\na.com,domain,1\n");
    assert_eq!(directory.output("merge state --to csv"), directory.read("sites.csv"));
}

#[test]
fn a_table_is_followed_until_its_columns_change() {
    let directory = TestDirectory::with(&[("log", "host,n\na.com,1\nb.com,2\n")]);
    let mut following = FollowProcess::start(&directory, "filter --follow log --site a.com");
    directory.wait_for("stdout", "host,n\na.com,1\n");
    directory.write("log", "a.com,3\n");
    directory.wait_for("stdout", "host,n\na.com,1\na.com,3\n");
    directory.write("log", "n,host\n4,a.com\n");
    assert_eq!(following.0.wait().unwrap().code(), Some(1));
    assert_contains!(directory.read("stderr"), "its columns differ");
}

#[test]
fn an_input_failure_stops_follow_mode() {
    let directory =
        TestDirectory::with(&[("log", "{\"host\":\"a.com\"}\n{\"host\":\"a.com\"}\n{\n"), ("hosts", "a.com\n")]);
    directory.assert_fails("count --follow log absent", 1, "absent");
    directory.assert_fails("count --follow log --strict", 1, "line 3 is malformed");
    directory.assert_fails("count --follow hosts --metrics bytes", 2, "no known bytes field");
}

#[test]
fn a_restart_repeats_no_record_until_the_output_is_removed() {
    let directory = TestDirectory::with(&[("log", "")]);
    let mut expected = String::new();
    for (site, is_removed) in [("a.com", false), ("b.com", false), ("c.com", true)] {
        if is_removed {
            fs::remove_file(directory.path("out")).unwrap();
        }
        directory.append("log", &format!("{site}\n"));
        expected += &format!("{site}\t{site}\n");
        let following = FollowProcess::start(&directory, "enrich --follow log --add site -o out");
        directory.wait_for("out", &expected);
        following.end_with("TERM");
        assert_eq!(directory.read("out"), expected);
    }
}

#[test]
fn a_restart_keeps_the_saved_rollup() {
    let directory = TestDirectory::with(&[]);
    for (site, rows) in [("a.com", "a.com,domain,1\n"), ("b.com", "a.com,domain,1\nb.com,domain,1\n")] {
        directory.write("log", format!("{site}\n"));
        let following = FollowProcess::start(&directory, "count --follow log --save state -o sites.csv");
        directory.wait_for("sites.csv", &format!("site,host_kind,records\n{rows}"));
        following.end_with("TERM");
    }
    directory.output("count log --save whole");
    directory.assert_fails("count --follow log --save whole", 2, "without a checkpoint");
}

#[test]
fn new_files_copies_and_files_that_leave_the_directory_are_read() {
    let directory = TestDirectory::with(&[("logs/log", "a.com\n")]);
    let following = FollowProcess::start(&directory, "filter --follow logs --kind domain");
    directory.wait_for("stdout", "a.com\n");
    directory.write("logs/new/log", "b.com\n");
    directory.wait_for("stdout", "a.com\nb.com\n");
    fs::rename(directory.path("logs/new/log"), directory.path("elsewhere")).unwrap();
    directory.append("elsewhere", "c.com\n");
    directory.wait_for("stdout", "a.com\nb.com\nc.com\n");
    directory.write("copy", "a.com\nd.com\n");
    directory.write("logs/log", "");
    fs::rename(directory.path("copy"), directory.path("logs/log.1")).unwrap();
    following.end_with("TERM");
    assert_eq!(directory.read("stdout"), "a.com\nb.com\nc.com\nd.com\n");
}

#[test]
fn a_file_that_rotates_during_a_backlog_is_read() {
    let directory = TestDirectory::with(&[("backlog", &"a.com\n".repeat(1_000_000)), ("log", "old.org\n")]);
    let mut command = directory.command("filter --follow backlog log --kind domain");
    let mut following = FollowProcess(command.stdout(Stdio::piped()).spawn().unwrap());
    let mut stdout = following.0.stdout.take().unwrap();
    // The full pipe holds the run in the backlog.
    stdout.read_exact(&mut [0; 6]).unwrap();
    fs::rename(directory.path("log"), directory.path("log.1")).unwrap();
    directory.write("log", "new.org\n");
    let mut rest = vec![0; 6 * 999_999 + 16];
    stdout.read_exact(&mut rest).unwrap();
    assert_ends_with!(String::from_utf8_lossy(&rest[rest.len() - 30..]), "a.com\nold.org\nnew.org\n");
}

#[test]
fn an_unclosed_quote_does_not_hold_back_later_rows() {
    let directory = TestDirectory::with(&[("log", "host,agent\na.com,curl\n")]);
    let _following = FollowProcess::start(&directory, "filter --follow log --site b.com");
    directory.wait_for("stdout", "host,agent\n");
    let rows = "b.com,curl\n".repeat(200);
    directory.append("log", &format!("a.com,\"Mozilla\n{rows}"));
    directory.wait_for("stdout", &format!("host,agent\n{rows}"));
}

#[test]
fn a_pipe_is_followed_until_it_is_closed() {
    let directory = TestDirectory::with(&[]);
    let mut following = FollowProcess::start(&directory, "enrich --follow --add site");
    let mut stdin = following.0.stdin.take().unwrap();
    stdin.write_all(b"host,n\na.com,1\nb.c").unwrap();
    directory.wait_for("stdout", "host,n,site\na.com,1,a.com\n");
    stdin.write_all(b"om,2\nc.com,3").unwrap();
    drop(stdin);
    assert_eq!(following.0.wait().unwrap().code(), Some(0));
    assert_eq!(directory.read("stdout"), "host,n,site\na.com,1,a.com\nb.com,2,b.com\nc.com,3,c.com\n");
}

#[test]
fn a_signal_that_is_sent_twice_at_once_still_gives_the_final_output() {
    let directory = TestDirectory::with(&[("log", "a.com\n")]);
    let mut following = FollowProcess::start(&directory, "count --follow log --save state");
    directory.wait_until("log", |_| directory.path("state").exists());
    let script = format!("kill {0}; kill -INT {0}", following.0.id());
    std::process::Command::new("sh").args(["-c", &script]).status().unwrap();
    assert_eq!(following.0.wait().unwrap().code(), Some(0));
    assert_eq!(directory.read("stdout"), "site\thost_kind\trecords\na.com\tdomain\t1\n");
}

#[cfg(target_os = "linux")]
#[test]
fn idle_files_take_no_thread_and_little_memory_each() {
    let directory = TestDirectory::with(&[]);
    (0..2000).for_each(|number| directory.write(&format!("logs/{number}"), "a.com\n"));
    let following = FollowProcess::start(&directory, "count --follow logs --threads 2 -o sites.csv");
    directory.wait_for("sites.csv", "site,host_kind,records\na.com,domain,2000\n");
    let status = fs::read_to_string(format!("/proc/{}/status", following.0.id())).unwrap();
    let read_number =
        |name| status.split_whitespace().skip_while(|word| *word != name).nth(1).unwrap().parse::<u64>().unwrap();
    assert!(read_number("Threads:") < 10 && read_number("VmRSS:") < 150_000, "{status}");
}
