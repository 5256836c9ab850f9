//! Threads, block size, cache size, vector width and the kind of input never change the output.

use std::{collections::BTreeMap, fs};

use fastrand::Rng;
use sitefold::{CountOptions, Input, Job, Output, Resolver, SuffixList, VectorWidth};

use crate::support::*;

fn values(count: usize) -> Vec<String> {
    let mut rng = Rng::with_seed(3);
    let mut value = || {
        let rank = rng.usize(1..40_000);
        let suffix = ["com", "co.uk", "github.io", "a.kobe.jp", "рф"][rank % 5];
        let host = format!("{}longprefix{}.{suffix}", "sub.".repeat(rng.usize(..3).pow(4)), rng.usize(..rank));
        match rng.u8(..12) {
            0..3 => format!("https://{host}/{}", rng.u32(..)),
            3 => format!("http://{}:80", host.to_uppercase()),
            4 => {
                ["-", "a..b", "192.0.2.1", "[::1]", "http://a.com/@b.org", "http://a.com@b.org"][rng.usize(..6)].into()
            }
            _ => host,
        }
    };
    (0..count).map(|_| value()).collect()
}

fn strategies() -> impl Iterator<Item = Job<'static>> {
    let settings = [
        (1, 1 << 20, 0, VectorWidth::Bits128),
        (2, 61, 2, VectorWidth::Widest),
        (3, 4096, 500, VectorWidth::Bits256),
        (8, 1000, 1 << 16, VectorWidth::Widest),
    ];
    settings.into_iter().map(|setting| {
        let mut job = job();
        (job.threads, job.block_size, job.cache_entries, job.vector_width) = setting;
        job.max_line = 700;
        job
    })
}

/// Every strategy, from a file and from a stream, has to give the same records, counts and bad lines.
pub fn assert_same_output(log: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, log).unwrap();
    let mut first = None;
    for job in strategies() {
        for from_file in [true, false] {
            let inputs = || vec![if from_file { Input::path(file.path()) } else { Input::reader(log) }];
            let mut records = Vec::new();
            let mut counts = Vec::new();
            let enriched = job
                .enrich(inputs(), Output::Writer(&mut records), &build_enrich_options("site,ascii_host,rule"))
                .unwrap();
            let run_count = job.count(inputs(), Output::Writer(&mut counts), &CountOptions::default()).unwrap();
            assert!(enriched.is_complete(), "{enriched:?}");
            assert!(enriched.records > 0, "{enriched:?}");
            assert_eq!(enriched.kinds, run_count.kinds);
            let bad_lines: Vec<u64> = run_count.bad_lines.iter().map(|bad| bad.line).collect();
            let result = (records, counts, bad_lines, run_count.other_lines);
            assert_eq!(*first.get_or_insert_with(|| result.clone()), result, "{job:?}, from a file: {from_file}");
        }
    }
}

#[test]
fn every_strategy_gives_the_same_bytes() {
    let host_variants: [fn(&str) -> String; 3] = [
        |value| format!("{value}\n"),
        |value| format!("{{\"host\":\"{value}\"}}\r\n"),
        |value| combined(value, "curl"),
    ];
    for build_variant in host_variants {
        let line = |(index, value): (usize, &String)| match index % 499 {
            100 => "\n".to_owned(),
            200 => "not a record\n".to_owned(),
            300 => build_variant(&"x".repeat(index)),
            _ => build_variant(value),
        };
        assert_same_output(values(5000).iter().enumerate().map(line).collect::<String>().trim_end().as_bytes());
    }
}

#[test]
fn counts_equal_a_reference_count_in_order() {
    let values = values(100_000);
    let mut resolver = Resolver::new(SuffixList::bundled());
    let mut tally = BTreeMap::new();
    for value in &values {
        let resolution = resolver.resolve(value);
        *tally.entry((resolution.site().unwrap_or("").to_owned(), resolution.host_kind())).or_insert(0) += 1;
    }
    let mut expected: Vec<_> =
        tally.iter().map(|((site, kind), &records)| (&**site, (*kind).into(), records)).collect();
    expected.sort_by_key(|&(.., records)| std::cmp::Reverse(records));
    let log = values.join("\n");
    for job in strategies().filter(|job| job.block_size > 100) {
        let (counts, _) = job.counts(vec![Input::reader(log.as_bytes())], &Default::default()).unwrap();
        let rows = counts.iter().filter_map(|row| row.site().map(|(site, kind)| (site, kind, row.records())));
        assert_eq!(Vec::from_iter(rows), expected);
    }
}

#[test]
fn sites_that_repeat_after_many_new_ones_have_one_row_each() {
    // Repeats come first among new sites, and then alone.
    let sites = (0..200_000).flat_map(|site| [Some(site), (site % 20 == 0).then_some(site / 2)]).flatten();
    let sites: Vec<usize> = sites.chain(100_000..200_000).collect();
    let mut expected = vec![0; 200_000];
    sites.iter().for_each(|&site| expected[site] += 1);
    let log: String = sites.iter().map(|site| format!("{site}.com\n")).collect();
    let mut job = job();
    job.threads = 1;
    job.cache_entries = 100;
    job.max_groups = expected.len();
    let (counts, _) = job.counts(vec![Input::reader(log.as_bytes())], &Default::default()).unwrap();
    let site = |row: &sitefold::Row<'_>| row.site().unwrap().0.trim_end_matches(".com").parse::<usize>().unwrap();
    assert_eq!(counts.len(), expected.len());
    for row in counts.iter() {
        assert_eq!(row.records(), expected[site(&row)], "site {}", site(&row));
    }
}

#[test]
fn rollups_do_not_depend_on_the_strategy() {
    let log = generate_log_lines(20_000).concat() + "{broken\n" + &"x".repeat(3000) + "\n";
    // Rows by site alone have a cache of their own.
    for (by, every, row) in [("site,party", "12h", "site0.com domain first"), ("site", "", "site0.com domain ")] {
        let mut options = build_count_options(by, ALL_METRICS);
        options.every = every.parse().ok();
        let mut results = strategies().map(|mut job| {
            job.filter.exclude_sites.push("site1.co.uk".to_owned());
            run_rollup(&job, &log, &options).unwrap()
        });
        let first = results.next().unwrap();
        assert_contains!(first, row);
        assert_contains!(first, "- oversized ");
        assert_not_contains!(first, "site1.co.uk");
        for result in results {
            assert_eq!(result, first);
        }
    }
}

#[test]
fn hosts_of_every_kind_are_counted_alike_with_and_without_a_cache() {
    let log = values(20_000).join("\n");
    let results: Vec<String> = strategies()
        .map(|job| run_rollup(&job, &log, &build_count_options("site", "records,hosts")).unwrap())
        .collect();
    assert_contains!(results[0], "192.0.2.1 ip ");
    for result in &results {
        assert_eq!(*result, results[0]);
    }
}

#[test]
fn compressed_files_that_are_decoded_ahead_keep_their_order() {
    let directory = tempfile::tempdir().unwrap();
    let values = values(9000);
    let mut log = String::new();
    // Some are longer than what is decoded ahead, and some shorter.
    for (number, part) in
        [0..4000, 4000..4400, 4400..4401, 4401..8000, 8000..9000].map(|part| &values[part]).iter().enumerate()
    {
        let text: String = part.iter().map(|value| combined(value, "curl")).collect();
        fs::write(directory.path().join(format!("{number}.zst")), zstd::encode_all(text.as_bytes(), 1).unwrap())
            .unwrap();
        log += &text;
    }
    for job in strategies() {
        let mut records = Vec::new();
        job.enrich(vec![Input::path(directory.path())], Output::Writer(&mut records), &build_enrich_options("site"))
            .unwrap();
        assert_eq!(records, enriched(&job, &log, &build_enrich_options("site")).as_bytes());
    }
}
