//! The JSON scanner against a full parser, on seeded random records.

use fastrand::Rng;
use simd_json::{prelude::*, tape::Value};
use sitefold::{Resolver, SuffixList, VectorWidth};

use crate::support::*;

fn pick(rng: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[rng.usize(..choices.len())]
}

fn string(rng: &mut Rng) -> String {
    let traps =
        [r#"\""#, r"\\", r#"\"host\":\"decoy.org\""#, "{", "}", "[", "]", "|", ":", ",", "é", r"\u0022", "host"];
    match rng.u8(..3) {
        0 => format!("\"{}{}.com\"", pick(rng, &["", r"https:\/\/", r"\u0061."]), rng.lowercase()),
        _ => {
            let pieces: String = (0..rng.usize(..6)).map(|_| "x".repeat(rng.usize(..40)) + pick(rng, &traps)).collect();
            format!("\"{pieces}\"")
        }
    }
}

fn object(rng: &mut Rng, depth: usize) -> String {
    let member = |rng: &mut Rng| {
        let key = pick(rng, &["host", "req", "hosts", "hoot", r"ho\u0073t", r#"\"host"#, "", "h"]);
        let value = match rng.u8(..8) {
            0..3 if depth < 3 => object(rng, depth + 1),
            3 if depth < 3 && !matches!(key, "host" | r"ho\u0073t") => {
                format!("[{},{}]", string(rng), object(rng, depth + 1))
            }
            4 => pick(rng, &["null", "true", "-1.5e+3"]).to_owned(),
            _ => string(rng),
        };
        let [before, after, around] = [(); 3].map(|()| pick(rng, &["", "", "", " ", "\t "]));
        format!("{around}\"{key}\"{before}:{after}{value}{around}")
    };
    format!("{{{}}}", (0..rng.usize(..5)).map(|_| member(rng)).collect::<Vec<_>>().join(","))
}

/// The site of the string at a path, by simd-json.
fn parse_site(record: &str, path: &str) -> String {
    let mut copy = record.as_bytes().to_vec();
    let tape = simd_json::to_tape(&mut copy).unwrap();
    let value = path.split('.').try_fold(tape.as_value(), |value: Value<'_, '_>, key| value.as_object()?.get(key));
    let text = value.map(|value| value.as_str().or(value.as_bool().map(|_| "true")).unwrap_or("").to_owned());
    Resolver::new(SuffixList::bundled()).resolve(text.unwrap_or_default()).site().unwrap_or("").to_owned()
}

#[test]
fn scanner_finds_what_a_parser_finds() {
    let mut rng = Rng::with_seed(1);
    let records: Vec<String> = (0..6000).map(|_| object(&mut rng, 0)).collect();
    for path in ["host", "req.host"] {
        let expected: Vec<String> = records.iter().map(|record| parse_site(record, path)).collect();
        let site_count = expected.iter().filter(|site| !site.is_empty()).count();
        assert!(site_count > 20, "{site_count}");
        for width in [VectorWidth::Widest, VectorWidth::Bits256, VectorWidth::Bits128] {
            let mut job = job_on(path);
            job.vector_width = width;
            job.format = Some("json".into());
            let output = enriched(&job, &records.join("\n"), &build_enrich_options("site"));
            assert_eq!(output.lines().count(), records.len());
            for (line, expected) in output.lines().zip(&expected) {
                let record: serde_json::Value = serde_json::from_str(line).unwrap();
                assert_eq!(record.get("site").unwrap().as_str().unwrap_or(""), expected, "{path} in {line}");
            }
        }
    }
}

#[test]
fn the_object_shape_fast_path_equals_the_scanner() {
    let mut rng = Rng::with_seed(3);
    let shapes = [
        r#"{"time":"S","host":"H","status":N,"req":{"host":"H","tags":["S",N]},"agent":"S"}"#,
        r#" { "a key of more than thirty-two bytes": N, "req.host": "H", "host": "H", "host": "H", "status": N } "#,
    ];
    let pieces = ["\"", "\\", "\\\"", "{", "}", "[", "]", ",", ":", " ", "null", "\"host\":\"x.org\",", "-", ""];
    let mut line = |shape: &str| {
        let mut fill = |letter| match letter {
            'S' => "x".repeat(rng.usize(..90)),
            'H' => format!("{}.com", rng.lowercase()),
            'N' => rng.u16(100..600).to_string(),
            _ => letter.to_string(),
        };
        let mut line: String = shape.chars().map(&mut fill).collect();
        if rng.u8(..7) == 0 {
            let at = rng.usize(..line.len());
            line.replace_range(at..line.len().min(at + rng.usize(..5)), pick(&mut rng, &pieces));
        }
        line + "\n"
    };
    let log: String = (0..24_000).map(|number| line(shapes[number / 6000 % 2])).collect();
    // No shape is copied from blocks of a line or two.
    let [scanned, shaped] = [100, 1 << 20].map(|block_size| {
        let mut job = job_on("host");
        job.block_size = block_size;
        job.threads = 1;
        job.format = Some("json".into());
        let counts = run_rollup(&job, &log, &build_count_options("site,req.host,status", "records,4xx")).unwrap();
        job.fields.push("req.host".into());
        (counts, enriched(&job, &log, &build_enrich_options("site")))
    });
    assert_contains!(scanned.0, "malformed");
    assert_contains!(scanned.0, "a.com domain b.com");
    assert_eq!(scanned, shaped);
}

#[test]
fn a_truncated_record_is_malformed() {
    let mut rng = Rng::with_seed(2);
    let records: Vec<String> = (0..200).map(|_| object(&mut rng, 0)).collect();
    let starts = records.iter().flat_map(|record| (1..record.len()).map(|len| &record.as_bytes()[..len]));
    let starts: Vec<&[u8]> = starts.collect();
    let mut job = job_on("host");
    job.format = Some("json".into());
    let log = [&b"{\"host\":\"a.com\"}\n"[..], &starts.join(&b'\n')].concat();
    assert_eq!(run_count(&job, log).unwrap(), format!("malformed={} a.com=1", starts.len()));
}

#[test]
fn paths_reach_dotted_keys_lists_and_bytes_that_are_not_utf8() {
    let log = "{\"a\":{\"b\":{\"c\":\"x.com\"}}}\n{\"a.b\":{\"c\":[\"x.com\"]}}\n{\"a.b.c\":\"x.com\"}\n";
    assert_eq!(run_count(&job_on("a.b.c"), log).unwrap(), "x.com=3");
    assert_eq!(run_count(&job_on("a[1].b"), r#"{"a":[0,{"b":"x.com"}]}"#).unwrap(), "x.com=1");
    assert_eq!(run_count(&job(), b"{\"agent\":\"\xff\\x22\",\"host\":\"x.com\"}").unwrap(), "x.com=1");
}
