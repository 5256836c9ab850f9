//! Any rows under a header of each dialect, beyond the lines that detection reads.

#![no_main]

use sitefold_fuzz::{check_log, job};

const STARTS: [(&str, &str); 5] = [
    ("time,host,bytes\n", "1,a.com,1\n"),
    ("host;note\r\n", "a.com;\"x\"\r\n"),
    ("bytes\thost\n", "1\ta.com\n"),
    ("#Fields: date cs-host sc-bytes\n", "2026-09-01 a.com 1\n"),
    ("#separator \\x09\n#fields\tts\thost\n", "1\ta.com\n"),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, rows)) = input.split_first() else { return };
    let (header, row) = STARTS[usize::from(choice) % STARTS.len()];
    let mut job = job();
    job.fields = vec!["host".to_owned()];
    check_log(job, &[header.as_bytes(), row.repeat(if choice < 128 { 64 } else { 0 }).as_bytes(), rows].concat());
});
