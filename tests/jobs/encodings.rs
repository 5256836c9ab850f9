//! Compression, text encodings and line ends.

use std::io::{self, Read, Write};

use sitefold::Input;

use crate::support::*;

fn gzip(data: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

fn bzip2(data: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

fn xz(data: &[u8]) -> Vec<u8> {
    liblzma::encode_all(data, 0).unwrap()
}

fn log() -> String {
    (0..6000).map(|number| format!("{{\"host\":\"ü{}.example.com\",\"n\":{number}}}\n", number % 977)).collect()
}

#[test]
fn every_way_to_save_a_log_reads_the_same() {
    let log = log();
    let utf16 =
        |order: fn(u16) -> [u8; 2]| format!("\u{feff}{log}").encode_utf16().flat_map(order).collect::<Vec<u8>>();
    let members: Vec<u8> = log.as_bytes().chunks(50_001).chain([&b""[..]]).flat_map(gzip).collect();
    let frames: Vec<u8> = log.as_bytes().chunks(50_001).flat_map(|part| zstd::encode_all(part, 1).unwrap()).collect();
    let padded = [gzip(log.as_bytes()), vec![0; 100]].concat();
    let expected = enriched(&job(), &log, &build_enrich_options("site"));
    let [bzip2, xz] = [bzip2, xz].map(|compress| log.as_bytes().chunks(50_001).flat_map(compress).collect());
    let encoded_logs = [
        members,
        frames,
        bzip2,
        xz,
        padded,
        utf16(u16::to_le_bytes),
        gzip(&utf16(u16::to_be_bytes)),
        log.trim_end().into(),
    ];
    for (index, bytes) in encoded_logs.iter().enumerate() {
        for block_size in [100, 10_000, 1 << 20] {
            let mut job = job();
            job.block_size = block_size;
            let (output, summary) = enrich(&job, bytes, &build_enrich_options("site"));
            assert!(summary.is_complete(), "variant {index}, blocks of {block_size}");
            assert_eq!(output, expected.as_bytes(), "variant {index}, blocks of {block_size}");
        }
    }
    for line_end in ["\r\n", "\r"] {
        let output =
            enriched(&job(), &format!("\u{feff}{}", log.replace('\n', line_end)), &build_enrich_options("site"));
        assert_eq!(output, format!("\u{feff}{}", expected.replace('\n', line_end)));
    }
}

#[test]
fn gzip_may_arrive_split_anywhere() {
    let bytes = gzip(log().as_bytes());
    for split in (0..12).chain(bytes.len() - 12..bytes.len()) {
        let pieces = bytes[..split].chain(&bytes[split..]).chain(&bytes[..]);
        let (_, summary) = job().counts(vec![Input::reader(pieces)], &Default::default()).unwrap();
        assert!(summary.is_complete(), "split at {split}: {summary:?}");
        assert_eq!(summary.records, 12_000, "split at {split}");
    }
}

#[test]
fn damaged_compression_fails_after_giving_what_it_has() {
    let log = log().repeat(4);
    let gzipped = gzip(log.as_bytes());
    let zstd = zstd::encode_all(log.as_bytes(), 1).unwrap();
    let mut wrong_checksum = gzipped.clone();
    wrong_checksum[gzipped.len() - 6] ^= 1;
    let expected = enriched(&job(), &log, &build_enrich_options("site"));
    for bytes in
        [&gzipped[..gzipped.len() / 2], &gzipped[..gzipped.len() - 1], &zstd[..zstd.len() - 5], &wrong_checksum]
    {
        let (output, summary) = enrich(&job(), bytes, &build_enrich_options("site"));
        let whole_lines = output[..output.len() - 1].iter().rposition(|&byte| byte == b'\n').unwrap();
        assert!(!summary.is_complete(), "{summary:?}");
        assert!(summary.records > 5000, "{:?}", summary.records);
        assert_starts_with!(expected.as_bytes(), &output[..whole_lines]);
    }
}

#[test]
fn bzip2_and_xz_that_are_cut_short_or_corrupt_fail() {
    for whole in [bzip2, xz].map(|compress| compress(log().as_bytes())) {
        let mut corrupt = whole.clone();
        corrupt[whole.len() / 2] ^= 4;
        for damaged in [&whole[..whole.len() / 2], &whole[..whole.len() - 1], &corrupt] {
            let (_, summary) = job().counts(vec![Input::reader(damaged)], &Default::default()).unwrap();
            assert!(!summary.is_complete(), "{summary:?}");
        }
    }
}

fn zstd(data: &[u8]) -> Vec<u8> {
    zstd::encode_all(data, 1).unwrap()
}

fn read_input_error(reader: impl Read + Send) -> String {
    let (_, summary) = job().counts(vec![Input::reader(reader)], &Default::default()).unwrap();
    summary.inputs[0].error.as_ref().expect("the input fails").to_string()
}

#[test]
fn only_a_decoder_reports_truncated_compression() {
    struct FailingReader;
    impl Read for FailingReader {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::new(io::ErrorKind::UnexpectedEof, "connection closed"))
        }
    }
    assert_eq!(read_input_error(log().as_bytes().chain(FailingReader)), "connection closed");
    for compressed in [gzip, zstd, bzip2, xz].map(|compress| compress(log().as_bytes())) {
        let half = &compressed[..compressed.len() / 2];
        assert_eq!(read_input_error(half), "the compressed data is cut short");
        assert_eq!(read_input_error(half.chain(FailingReader)), "connection closed");
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn zstd_windows_open_up_to_the_limit() {
    let build_frame = |window_log: u8| {
        // RFC 8878: the magic number, a header with only a window descriptor, and one raw block of 6 bytes.
        let header = [0x28, 0xb5, 0x2f, 0xfd, 0, (window_log - 10) << 3];
        [&header[..], &[6 << 3 | 1, 0, 0], b"a.com\n"].concat()
    };
    for window_log in [27, 28, 31] {
        assert_eq!(run_count(&job(), build_frame(window_log)).unwrap(), "a.com=1", "window_log {window_log}");
    }
    assert_eq!(read_input_error(&build_frame(32)[..]), "the zstd window exceeds the limit of 2 GiB (--long=31)");
}
