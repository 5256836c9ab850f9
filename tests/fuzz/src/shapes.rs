//! JSON lines read the same after many copies of the first, whose shape is then used, as after one.

#![no_main]

use sitefold_fuzz::{enriched, job};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // A field is also found in another letter case, by the first lines, which differ between the two runs.
    let input = input.to_ascii_lowercase();
    let lines: Vec<&[u8]> = input.split_inclusive(|&byte| byte == b'\n').take(8).collect();
    // Other first lines may be taken for a wrapper or for another line end.
    if !lines.first().is_some_and(|first| first.starts_with(b"{\"host\":") && first.ends_with(b"}\n")) {
        return;
    }
    let mut job = job();
    job.format = Some("json".to_owned());
    job.fields = vec!["host".to_owned(), "a.b".to_owned()];
    let [scanned, shaped] =
        [0, 64].map(|copies| enriched(&job, &[lines[0].repeat(copies), lines.concat()].concat(), None));
    if let Some(((scanned, _), (shaped, _))) = scanned.zip(shaped) {
        assert!(shaped.ends_with(&scanned), "{}", shaped.escape_ascii());
    }
});
