//! Any header and rows, which a NUL separates, under a right checksum. What is accepted saves and loads again.

#![no_main]

use std::num::NonZeroUsize;

use sitefold::{Input, MergeOptions, Output, OutputFormat};
use sitefold_fuzz::job;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut state = b"sitefold\x01\0\0\0".to_vec();
    for content in input.splitn(2, |&byte| byte == 0) {
        let frame = zstd::bulk::compress(content, 1).unwrap();
        state.extend((frame.len() as u32).to_le_bytes().into_iter().chain(frame));
    }
    state.extend(twox_hash::XxHash3_64::oneshot(&state).to_le_bytes());
    let written = |state: &[u8], to| {
        let mut options = MergeOptions::default();
        let mut output = Vec::new();
        options.rows.to = Some(to);
        job().merge(vec![Input::reader(state)], Output::Writer(&mut output), &options).ok().map(|_| output)
    };
    let Ok((rollup, _)) = job().merged(vec![Input::reader(&state[..])], &MergeOptions::default()) else {
        return;
    };
    let again = rollup.split(NonZeroUsize::MIN).next().unwrap().unwrap();
    assert_eq!(written(&again, OutputFormat::Tsv), written(&state, OutputFormat::Tsv));
    assert!(simd_json::to_tape(&mut written(&state, OutputFormat::Json).unwrap()).is_ok());
    written(&state, [OutputFormat::Table, OutputFormat::Html, OutputFormat::Parquet][input.len() % 3]);
});
