//! In any object that simd-json accepts, the scanner finds the same host.

#![no_main]

use simd_json::prelude::*;
use sitefold::{CountOptions, Input, Resolver, SuffixList};
use sitefold_fuzz::{check_log, job};

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    let mut job = job();
    job.format = Some("json".to_owned());
    job.fields = vec!["host".to_owned()];
    let log = [b"{\"host\":null}\n", line].concat();
    let mut copy = line.to_vec();
    let is_one_line = line.len() <= job.max_line && !line.contains(&b'\n');
    let tape = simd_json::to_tape(&mut copy).ok().filter(|tape| is_one_line && tape.as_value().is_object());
    let host =
        tape.as_ref().and_then(|tape| tape.as_value().get("host")).and_then(|host| Some(host.as_str()?.to_owned()));
    let Some(host) = host else { return check_log(job, &log) };
    let (rollup, _) = job.counts(vec![Input::reader(&log[..])], &CountOptions::default()).unwrap();
    let mut resolver = Resolver::new(SuffixList::bundled());
    let result = resolver.resolve(host);
    assert!(rollup.iter().any(|row| row.site() == Some((result.site().unwrap_or(""), result.host_kind().into()))));
});
