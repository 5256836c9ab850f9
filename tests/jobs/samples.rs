//! Every format's sample, against the values in `samples.tsv`, which were derived independently of the code.

use std::{fs, path::Path};

use sitefold::{Input, Job, Resolver, SuffixList};

use crate::support::*;

fn samples() -> impl Iterator<Item = (&'static str, Vec<&'static str>, Job<'static>, Vec<u8>)> {
    include_str!("samples.tsv").lines().skip(1).map(|row| {
        let (file, expected) = row.split_once('\t').unwrap();
        let path = Path::new("samples/formats").join(file);
        let mut job = job_on(if file.starts_with("haproxy") {
            "capture.1"
        } else if file == "common.log" {
            "client"
        } else {
            ""
        });
        job.log_format = fs::read_to_string(path.with_extension("conf")).ok();
        (file.trim_end_matches(".log"), expected.split('\t').collect(), job, fs::read(path).unwrap())
    })
}

fn sorted(counts: &str) -> Vec<&str> {
    let mut rows: Vec<_> = counts.split(' ').collect();
    rows.sort_unstable();
    rows
}

#[test]
fn every_format_has_a_sample() {
    for format in sitefold::formats().filter(|format| !["json", "lines"].contains(&format.name)) {
        assert!(samples().any(|(name, ..)| name == format.name), "{}", format.name);
    }
}

#[test]
fn every_sample_is_detected_with_its_roles_and_sites() {
    let mut resolver = Resolver::new(SuffixList::bundled());
    let mut mismatches = Vec::new();
    for (name, expected, mut job, log) in samples() {
        let mut check = |what: &str, actual: &str, expected_value: &str| {
            mismatches.extend(
                (sorted(actual) != sorted(expected_value))
                    .then(|| format!("{name} {what}: {actual:?}, not {expected_value:?}")),
            );
        };
        let detection = job.detect(vec![Input::reader(&log[..])]).unwrap().remove(0);
        let title = if job.log_format.is_some() { "log-format".to_owned() } else { name.replace('.', " in ") };
        // Some servers write a prefix of their own.
        let format = detection.format.unwrap_or_default();
        check("format", if name.contains('.') { &format } else { format.split(' ').next().unwrap() }, &title);
        for (role, expected_value) in
            ["host", "referer", "client", "status", "bytes", "duration", "time"].iter().zip(&expected)
        {
            let value = detection.roles.iter().find(|sample| sample.role == *role).map_or("", |sample| &sample.value);
            let actual = match *role {
                "host" if name.starts_with("haproxy") => continue,
                "host" | "referer" | "client" => resolver.resolve(value).site().unwrap_or_default().to_owned(),
                "time" if value.len() >= 19 => {
                    format!("{}{}Z", if expected_value.starts_with('Y') { "YYYY" } else { &value[..4] }, &value[4..19])
                }
                _ => value.trim_end_matches(" ms").to_owned(),
            };
            check(role, &actual, expected_value);
        }
        check("sites", &run_count(&job, &log).unwrap(), expected[7]);
        if job.log_format.is_none() {
            job.format = name.split('.').next().map(str::to_owned);
            check("sites by name", &run_count(&job, &log).unwrap(), expected[7]);
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn an_enriched_sample_keeps_its_lines_and_reads_as_before() {
    for (name, _, job, log) in samples() {
        let before = String::from_utf8_lossy(&log);
        let after = enriched(&job, &String::from_utf8_lossy(&log), &build_enrich_options("added=site"));
        assert_eq!(after.lines().count(), before.lines().count(), "{name}");
        assert!(
            before.lines().zip(after.lines()).all(|(old, new)| new.starts_with(old.trim_end().trim_end_matches('}'))),
            "{name}"
        );
        assert_ne!(after, before, "{name}");
        assert_eq!(run_count(&job, &after).unwrap(), run_count(&job, &log).unwrap(), "{name}");
    }
}

#[test]
fn a_converted_sample_has_the_same_sites() {
    let with_site = |counts: String| counts.split(' ').filter(|row| row.contains('.')).collect::<Vec<_>>().join(" ");
    for (name, _, job, log) in samples() {
        for target in ["jsonl", "csv", "tsv"] {
            let mut options = build_enrich_options("added=site");
            options.to = target.parse().ok();
            let mut reader = job_on("added");
            reader.format = Some(target.to_owned());
            let converted = enriched(&job, &String::from_utf8_lossy(&log), &options);
            // A target in the sample's own syntax leaves its plain messages as they are.
            assert_eq!(
                with_site(run_count(&reader, &converted).unwrap()),
                with_site(run_count(&job, &log).unwrap()),
                "{name} {target}"
            );
        }
    }
}

#[test]
fn every_role_serves_as_a_metric_and_as_a_key_at_once() {
    let roles = [(2, "client", "clients"), (3, "status", "2xx"), (5, "duration", "p0"), (6, "time", "first_seen")];
    for (name, expected, mut job, log) in samples() {
        // Google does not state this unit.
        job.roles.extend((name == "gcp_dns_json").then(|| "duration=jsonPayload.serverLatency:ms".to_owned()));
        for (_, role, metric) in roles.into_iter().filter(|&(at, ..)| !expected[at].is_empty()) {
            let count = |by: &str, metrics: &str| run_rollup(&job, &log, &build_count_options(by, metrics)).unwrap();
            let together = count(role, &format!("records,{metric}"));
            let keys = count(role, "records");
            let (rows, values): (Vec<_>, Vec<_>) =
                together.split(" | ").map(|row| row.rsplit_once(' ').unwrap()).unzip();
            assert_eq!(rows.join(" | "), keys, "{name} {role}");
            let total = count("", metric);
            match role {
                "client" | "status" => assert_eq!(
                    values.iter().map(|it| it.parse::<u64>().unwrap()).sum::<u64>().to_string(),
                    total,
                    "{name} {role}"
                ),
                _ => {
                    assert_contains!(values, &total.as_str(), "{name} {role}: {total} among {values:?}");
                    assert_ne!(total, "-", "{name} {role}: {total} among {values:?}")
                }
            }
        }
    }
}
