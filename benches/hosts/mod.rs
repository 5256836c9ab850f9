//! The hosts that the benchmarks look up.

use std::{env, fs};

use fastrand::Rng;

/// The names in the file at `SITEFOLD_HOSTS`, or else generated ones, shuffled by a fixed seed.
pub fn load() -> Vec<String> {
    let mut rng = Rng::with_seed(1);
    let mut hosts: Vec<String> = match env::var_os("SITEFOLD_HOSTS") {
        Some(path) => fs::read_to_string(path).expect("a readable list of hosts").lines().map(str::to_owned).collect(),
        None => generate(&mut rng),
    };
    rng.shuffle(&mut hosts);
    // Copies lie in memory in their new order, so that reading them does not dominate.
    hosts.to_vec()
}

/// Most are under a few common suffixes, and the rest under any rule of the list.
fn generate(rng: &mut Rng) -> Vec<String> {
    let lines = include_str!("../../data/public_suffix_list.dat").lines();
    let rules: Vec<&str> = lines.filter(|line| line.is_ascii() && line.starts_with(char::is_alphanumeric)).collect();
    let common = ["com", "com", "com", "com", "org", "net", "de", "io", "co.uk", "github.io"];
    let mut host = || {
        let suffix = if rng.u8(..5) == 0 { rules[rng.usize(..rules.len())] } else { common[rng.usize(..common.len())] };
        let name: String = (0..rng.usize(4..16)).map(|_| rng.lowercase()).collect();
        format!("{}{name}.{suffix}", ["", "", "www.", "www.", "blog.", "cdn.eu."][rng.usize(..6)])
    };
    (0..60_000).map(|_| host()).collect()
}
