//! Any log, detected or under any format string, which comes before a NUL.

#![no_main]

use sitefold_fuzz::{check_log, job};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut job = job();
    let end = input.iter().position(|&byte| byte == 0);
    job.log_format = end.map(|end| String::from_utf8_lossy(&input[..end]).into_owned());
    check_log(job, &input[end.map_or(0, |end| end + 1)..]);
});
