//! Counts a generated log of every format, and compares its bytes per second with those of `combined`.
//!
//! Each log is its sample's lines in random order, with `example` replaced by one of 50,000 names in skewed
//! traffic. `SITEFOLD_LOGS` names a directory in which to keep the logs; arguments narrow the formats.

use std::{env, fs, path::Path};

use sitefold::{Input, Job, SuffixList};

/// The command's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LOG_BYTES: usize = 250 << 20;
const ROUNDS: usize = 7;

fn generate(name: &str, sample: &str) -> String {
    let is_header = |(index, line): &(usize, &str)| line.starts_with('#') || *index == 0 && name.ends_with("sv");
    let (header, body): (Vec<_>, Vec<_>) = sample.split_inclusive('\n').enumerate().partition(is_header);
    let mut log: String = header.into_iter().map(|(_, line)| line).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut next = 0;
    while log.len() < LOG_BYTES {
        // The pieces of a container's line have to stay in order.
        next = if name.contains('.') { (next + 1) % body.len() } else { rng.usize(..body.len()) };
        log += &body[next].1.replace("example", &format!("site{}", 50_000f64.powf(rng.f64()) as u32));
    }
    log
}

fn bytes_per_second(name: &str, directory: &Path) -> f64 {
    let sample = Path::new("samples/formats").join(format!("{name}.log"));
    let path = directory.join(format!("{name}.log"));
    if !path.exists() {
        fs::write(&path, generate(name, &fs::read_to_string(&sample).unwrap())).unwrap();
    }
    let mut job = Job::new(SuffixList::bundled());
    job.log_format = fs::read_to_string(sample.with_extension("conf")).ok();
    job.fields.extend(name.starts_with("haproxy").then(|| "capture.1".to_owned()));
    job.fields.extend((name == "common").then(|| "client".to_owned()));
    let round = |_| {
        let (counts, summary) = job.counts(vec![Input::path(&path)], &Default::default()).unwrap();
        assert!(summary.is_complete() && counts.len() > 1, "{summary:?}");
        summary.stats.bytes as f64 / summary.stats.seconds
    };
    let mut rates: Vec<f64> = (0..ROUNDS).map(round).collect();
    rates.sort_by(f64::total_cmp);
    rates[ROUNDS / 2]
}

fn main() {
    let temporary = tempfile::tempdir().unwrap();
    let directory = env::var_os("SITEFOLD_LOGS").map_or(temporary.path().to_owned(), Into::into);
    let filters: Vec<String> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let files = fs::read_dir("samples/formats").unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = files.filter_map(|file| Some(file.strip_suffix(".log")?.to_owned())).collect();
    names.retain(|name| filters.is_empty() || filters.iter().any(|filter| name.contains(filter)));
    names.sort();
    for name in names {
        // The machine's speed drifts, so each format has its own baseline.
        let rate = bytes_per_second(&name, &directory);
        let baseline = bytes_per_second("combined", &directory);
        println!("{name:26} {:6.0} MB/s  {:.2} of combined", rate / 1e6, rate / baseline);
        if directory == temporary.path() && name != "combined" {
            fs::remove_file(directory.join(format!("{name}.log"))).unwrap();
        }
    }
}
