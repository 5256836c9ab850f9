//! The Rust libraries, by the protocol in `../lookups.py`.

use std::{env, fs, time::Instant};

use publicsuffix::Psl;
use sitefold::{Resolver, SuffixList};

const RUN: usize = 64;
const PASSES: usize = 4;

/// The timed passes only take each answer's length, which spares every library a copy.
fn run_benchmark(values: &[&str], mut find: impl FnMut(&[&str], &mut Answers)) {
    let mut answers = Answers { total_len: 0, kept: None };
    for _ in 0..PASSES {
        let time = |run| {
            let start = Instant::now();
            find(run, &mut answers);
            start.elapsed().as_nanos().to_string()
        };
        println!("{}", Vec::from_iter(values.chunks(RUN).map(time)).join(" "));
    }
    std::hint::black_box(answers.total_len);
    answers.kept = Some(Vec::new());
    find(values, &mut answers);
    print!("{}", String::from_utf8_lossy(&answers.kept.unwrap_or_default()));
}

struct Answers {
    total_len: usize,
    kept: Option<Vec<u8>>,
}

impl Answers {
    #[inline(always)]
    fn take(&mut self, domain: Option<impl AsRef<[u8]>>) {
        let domain = domain.as_ref().map_or(&[][..], AsRef::as_ref);
        self.total_len += domain.len();
        if let Some(kept) = &mut self.kept {
            kept.extend(domain.iter().chain(b"\n"));
        }
    }
}

fn main() {
    let [name, path, list_path] =
        <[String; 3]>::try_from(Vec::from_iter(env::args().skip(1))).expect("three arguments");
    let text = fs::read_to_string(path).unwrap();
    let list = fs::read_to_string(list_path).unwrap();
    let values = Vec::from_iter(text.lines());
    let mut resolver = Resolver::new(SuffixList::bundled());
    let list: publicsuffix::List = list.parse().unwrap();
    match name.as_str() {
        "batch" => run_benchmark(&values, |run, out| {
            resolver.resolve_batch(run, |resolution| out.take(resolution.registrable_domain()))
        }),
        "single" => run_benchmark(&values, |run, out| {
            run.iter().for_each(|it| out.take(resolver.resolve(it).registrable_domain()))
        }),
        "psl" => run_benchmark(&values, |run, out| {
            run.iter().for_each(|it| out.take(psl::domain(it.as_bytes()).map(|it| it.as_bytes())))
        }),
        "publicsuffix" => run_benchmark(&values, |run, out| {
            run.iter().for_each(|it| out.take(list.domain(it.as_bytes()).map(|it| it.as_bytes())))
        }),
        "psl2" => run_benchmark(&values, |run, out| run.iter().for_each(|it| out.take(psl2::registrable_domain(it)))),
        _ => panic!("there is no peer {name}"),
    }
}
