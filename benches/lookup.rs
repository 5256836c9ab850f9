//! An uncached lookup of the registrable domain, beside the other Rust implementations.
//!
//! sitefold also validates and lower-cases each host, which `psl` and `publicsuffix` leave to their callers.

#![allow(missing_docs, reason = "criterion's macros define undocumented functions")]

mod hosts;

use criterion::{BenchmarkGroup, Criterion, Throughput, criterion_group, criterion_main, measurement::WallTime};
use publicsuffix::Psl;
use sitefold::{Resolver, SuffixList};

/// `domain_len` gives the length of a host's registrable domain, which identifies it, or 0.
fn benchmark_lookup(
    group: &mut BenchmarkGroup<'_, WallTime>,
    name: &str,
    (hosts, expected): (&[String], &[usize]),
    mut domain_len: impl FnMut(&str) -> usize,
) {
    let differing = hosts.iter().zip(expected).filter(|&(host, &len)| domain_len(host) != len).count();
    println!("{name} differs from sitefold's batch on {differing} of {} hosts", hosts.len());
    group.bench_function(name, |bencher| bencher.iter(|| hosts.iter().map(|host| domain_len(host)).sum::<usize>()));
}

fn lookup(criterion: &mut Criterion) {
    let hosts = hosts::load();
    let mut resolver = Resolver::new(SuffixList::bundled());
    let mut expected = Vec::new();
    resolver.resolve_batch(&hosts, |resolution| expected.push(resolution.registrable_domain().map_or(0, str::len)));
    let list: publicsuffix::List = include_str!("../data/public_suffix_list.dat").parse().expect("a valid list");

    let group = &mut criterion.benchmark_group("lookup");
    let data = (&hosts[..], &expected[..]);
    group.throughput(Throughput::Elements(hosts.len() as u64));
    group.bench_function("sitefold-batch", |bencher| {
        bencher.iter(|| {
            let mut total = 0;
            resolver.resolve_batch(&hosts, |resolution| total += resolution.registrable_domain().map_or(0, str::len));
            total
        })
    });
    benchmark_lookup(group, "sitefold", data, |host| resolver.resolve(host).registrable_domain().map_or(0, str::len));
    benchmark_lookup(group, "psl", data, |host| {
        psl::domain(host.as_bytes()).map_or(0, |domain| domain.as_bytes().len())
    });
    benchmark_lookup(group, "publicsuffix", data, |host| {
        list.domain(host.as_bytes()).map_or(0, |domain| domain.as_bytes().len())
    });
    benchmark_lookup(group, "psl2", data, |host| {
        psl2::lookup(host).and_then(|resolution| resolution.registrable_domain()).map_or(0, str::len)
    });
}

criterion_group!(benches, lookup);
criterion_main!(benches);
