//! Behaviour in a pipeline.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
    sync::mpsc,
    thread,
};

use crate::support::{TIMEOUT, TestDirectory};

#[test]
fn each_record_is_flushed_before_the_next_is_read() {
    let combined = "192.0.2.1 - - [10/Oct/2026:13:55:36 +0000] \"GET / HTTP/1.1\" 200 5 \"http://www.a.com/\" \"-\"";
    let syslog = format!("Oct 10 13:55:36 edge nginx: {combined}");
    let unnamed = "{\"referer\":\"//a.com\"}";
    for line in ["www.a.com", "{\"host\":\"www.a.com\"}", unnamed, "n=1 host=a.com", combined, &syslog] {
        let directory = TestDirectory::with(&[]);
        let mut child = directory.command("enrich -q").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        for _ in 0..3 {
            writeln!(input, "{line}").unwrap();
            assert_contains!(lines.recv_timeout(TIMEOUT).unwrap(), "domain");
        }
        drop(input);
        assert_eq!(child.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn a_closed_output_pipe_is_not_a_failure() {
    let directory = TestDirectory::with(&[("hosts", &"www.a.com\n".repeat(500_000))]);
    let mut child = directory.command("enrich hosts").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    assert_eq!(&*output.stderr, &b""[..]);
}
