//! Saved rollups, and their merge.

use std::fs;

use sitefold::{CountOptions, Error, Input, Job, MergeOptions, Output, Sections, StateError, SuffixList};

use crate::support::*;

fn save_rollup(job: &Job<'_>, log: &str, options: &CountOptions) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let mut options = options.clone();
    let path = directory.path().join("state");
    options.rows.save = Some(path.clone());
    options.rows.top = Some(1);
    job.counts(vec![Input::reader(log.as_bytes())], &options).unwrap();
    fs::read(path).unwrap()
}

fn merge_rollups(states: &[impl AsRef<[u8]>], options: &MergeOptions) -> Result<String, Error> {
    let inputs = states.iter().map(|state| Input::reader(state.as_ref()));
    let mut output = Vec::new();
    job().merge(inputs.collect(), Output::Writer(&mut output), options)?;
    Ok(String::from_utf8(output).unwrap())
}

#[test]
fn merging_any_split_equals_one_run() {
    let lines = generate_log_lines(30_000);
    let mut rng = fastrand::Rng::with_seed(5);
    let mut hourly = build_count_options("site,party", ALL_METRICS);
    hourly.every = "6h".parse().ok();
    for options in [CountOptions::default(), build_count_options("site", ALL_METRICS), hourly] {
        let log = lines.concat();
        let mut whole = Vec::new();
        job().count(vec![Input::reader(log.as_bytes())], Output::Writer(&mut whole), &options).unwrap();
        for count in [1, 2, 9] {
            let mut parts = vec![String::new(); count + 1];
            lines.iter().for_each(|line| parts[rng.usize(..count).min(rng.usize(..count))] += line);
            let states: Vec<_> = parts.iter().rev().map(|part| save_rollup(&job(), part, &options)).collect();
            assert_eq!(
                merge_rollups(&states, &MergeOptions::default()).unwrap().as_bytes(),
                whole,
                "{count} of {options:?}"
            );
        }
    }
}

#[test]
fn states_that_differ_are_refused_with_the_difference() {
    let log = generate_log_lines(5).concat();
    let plain = CountOptions::default();
    let list = SuffixList::parse("// VERSION: other\ncom\n").unwrap();
    let mut icann = job();
    let mut filtered_job = job();
    let mut hourly = plain.clone();
    icann.sections = Sections::IcannOnly;
    filtered_job.filter.exclude_sites = vec!["WWW.a.com".into()];
    hourly.every = "60m".parse().ok();
    let cases = [
        (icann, &plain, "sections is icann in this rollup and all in input"),
        (job_on("referer"), &plain, "--field is referer in this rollup and host in input"),
        (filtered_job, &plain, "--exclude-site is a.com in this rollup and not set in input"),
        (job(), &hourly, "--every is 1h in this rollup"),
        (job(), &build_count_options("site,status", "records"), "--by is site,status in this rollup and site in input"),
        (job(), &build_count_options("site", "bytes"), "--metrics is bytes in this rollup and records in input"),
        (Job::new(&list), &plain, "the list is other in this rollup"),
    ];
    let mut mixing = MergeOptions::default();
    mixing.mix_lists = true;
    for (other, options, difference) in cases {
        let states = [save_rollup(&job(), &log, &plain), save_rollup(&other, &log, options)];
        let error = merge_rollups(&states, &MergeOptions::default()).unwrap_err();
        assert!(error.is_usage(), "{error}");
        assert_contains!(error.to_string(), difference, "{error}");
        assert_eq!(merge_rollups(&states, &mixing).is_ok(), difference.contains("list"));
    }
}

#[test]
fn a_damaged_or_repeated_state_is_refused() {
    let state = save_rollup(&job(), &generate_log_lines(3).concat(), &build_count_options("site", ALL_METRICS));
    let cause = |states: &[&[u8]]| match merge_rollups(states, &MergeOptions::default()) {
        Err(Error::State { source, .. }) => source,
        other => panic!("{other:?}"),
    };
    assert_eq!(cause(&[&state, &state]), StateError::Repeats("input".into()));
    assert_eq!(cause(&[b"site,records\n"]), StateError::Foreign);
    assert_eq!(cause(&[b"sitefold\x03\0\0\0"]), StateError::Newer(3));
    for position in 12..state.len() {
        let mut changed = state.clone();
        changed[position] ^= 1;
        assert_eq!([cause(&[&changed]), cause(&[&state[..position]])], [StateError::Damaged, StateError::Damaged]);
    }
}

/// The fixture is never written again: it stands for what users have stored.
#[test]
fn version_1_opens_whole_and_merges_with_new_states() {
    let fixture = include_bytes!("version1.sitefold");
    let mut options = MergeOptions::default();
    assert_eq!(merge_rollups(&[fixture], &options).unwrap(), include_str!("version1.tsv"));

    // The same clients and hosts again add only records, which holds only if their hashes are as they were.
    let mut job = job();
    let mut daily = build_count_options("site", ALL_METRICS);
    job.time_zone = Some("Europe/Paris".into());
    daily.every = "1d".parse().ok();
    options.mix_lists = true;
    let again = save_rollup(&job, &fixture_log(), &daily);
    let distinct = |rows: &str| -> Vec<String> { rows.lines().map(|row| row.split('\t').skip(9).collect()).collect() };
    // With twice the records, the sketch's estimate is no longer capped by them.
    let expected = include_str!("version1.tsv").replace("\t3\t5000\t", "\t3\t5049\t");
    assert_eq!(distinct(&merge_rollups(&[&fixture[..], &again], &options).unwrap()), distinct(&expected));
}

/// One site has enough clients and durations for a sketch and a histogram, and the others have few.
fn fixture_log() -> String {
    let record = |n: u32| {
        let host = if n < 5000 {
            format!("h{}.example.com", n % 3)
        } else {
            ["bücher.example.org", "192.0.2.7", "-"][n as usize % 3].into()
        };
        let time = 1_792_879_200 + n * 18;
        let client = std::net::Ipv4Addr::from(0x0a00_0000 + n);
        let status = 200 + n % 4 * 100;
        format!("{time},{client},{host},{status},{n},{}\n", n * 7 % 3001)
    };
    "time,client,host,status,bytes,duration_ms\n".to_owned() + &(0..5030).map(record).collect::<String>()
}
