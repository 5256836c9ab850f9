//! Numbered records under random appends, half-written lines, rotations, reruns and kills.
//!
//! `SITEFOLD_SEEDS` sets the number of simulations.

#![cfg(unix)]

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    process::Child,
    thread,
    time::Duration,
};

use fastrand::Rng;
use flate2::{Compression, write::GzEncoder};

use crate::support::TestDirectory;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Naming {
    Numbered,
    Dated,
    KeptExtension,
    OldDirectory,
}

/// A server that writes a log, and the program that rotates it.
struct Server {
    live_path: PathBuf,
    naming: Naming,
    is_csv: bool,
    /// A writer that does not append leaves NUL bytes after `copytruncate`.
    appends: bool,
    file: File,
    /// The rest of a half-written line.
    unwritten: Vec<u8>,
    /// Newest first, each with whether it is compressed.
    rotated: Vec<(PathBuf, bool)>,
    needs_reopen: bool,
}

impl Server {
    fn new(live_path: PathBuf, naming: Naming, is_csv: bool, appends: bool) -> Self {
        fs::create_dir_all(live_path.with_file_name("old")).unwrap();
        let file = File::create(&live_path).unwrap();
        let mut server = Self {
            live_path,
            naming,
            is_csv,
            appends,
            file,
            unwritten: Vec::new(),
            rotated: Vec::new(),
            needs_reopen: true,
        };
        server.reopen();
        server
    }

    fn finish_line(&mut self) {
        self.file.write_all(&std::mem::take(&mut self.unwritten)).unwrap();
    }

    fn reopen(&mut self) {
        self.finish_line();
        if std::mem::take(&mut self.needs_reopen) {
            self.file = File::options().write(true).append(self.appends).open(&self.live_path).unwrap();
            self.file.write_all(if self.is_csv { b"host,n\n" } else { b"" }).unwrap();
        }
    }

    fn write_records(&mut self, numbers: std::ops::Range<usize>, unwritten_len: usize) {
        self.finish_line();
        let format_line = |number| match self.is_csv {
            true => format!("www.s{number}.com,{number}\n"),
            false => format!("{{\"host\":\"www.s{number}.com\",\"n\":{number}}}\n"),
        };
        let mut text = numbers.map(format_line).collect::<String>().into_bytes();
        self.unwritten = text.split_off(text.len() - unwritten_len);
        self.file.write_all(&text).unwrap();
    }

    fn get_rotated_path(&self, number: usize, is_compressed: bool) -> PathBuf {
        let name = match self.naming {
            Naming::Numbered => format!("access.log.{number}"),
            Naming::Dated => format!("access.log-2027{:04}", self.rotated.len() + 1 - number),
            Naming::KeptExtension => format!("access.{number}.log"),
            Naming::OldDirectory => format!("old/access.log.{number}"),
        };
        self.live_path.with_file_name(name + if is_compressed { ".gz" } else { "" })
    }

    /// Renames the rotated files, and returns the path for the newest.
    fn shift_rotated_files(&mut self) -> PathBuf {
        self.reopen();
        self.rotated.insert(0, (PathBuf::new(), false));
        for index in (0..self.rotated.len()).rev() {
            let path = self.get_rotated_path(index + 1, self.rotated[index].1);
            if index > 0 {
                fs::rename(&self.rotated[index].0, &path).unwrap();
            }
            self.rotated[index].0 = path;
        }
        self.rotated[0].0.clone()
    }

    fn rotate_by_rename(&mut self) {
        let path = self.shift_rotated_files();
        fs::rename(&self.live_path, path).unwrap();
        File::create(&self.live_path).unwrap();
        self.needs_reopen = true;
    }

    fn rotate_by_copy(&mut self, rng: &mut Rng, mut pause: impl FnMut(&mut Rng)) {
        let path = self.shift_rotated_files();
        write_in_two_parts(&path, &fs::read(&self.live_path).unwrap(), rng, &mut pause);
        File::options().write(true).open(&self.live_path).unwrap().set_len(0).unwrap();
        if self.is_csv && rng.bool() {
            self.file.write_all(b"host,n\n").unwrap();
        }
    }

    fn compress_oldest(&mut self, rng: &mut Rng, mut pause: impl FnMut(&mut Rng)) {
        self.reopen();
        let Some(index) = self.rotated.iter().rposition(|(_, is_compressed)| !is_compressed) else { return };
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&fs::read(&self.rotated[index].0).unwrap()).unwrap();
        let path = self.get_rotated_path(index + 1, true);
        write_in_two_parts(&path, &encoder.finish().unwrap(), rng, &mut pause);
        fs::remove_file(std::mem::replace(&mut self.rotated[index], (path, true)).0).unwrap();
    }
}

fn write_in_two_parts(path: &PathBuf, bytes: &[u8], rng: &mut Rng, pause: &mut impl FnMut(&mut Rng)) {
    let mut file = File::create(path).unwrap();
    let (first, second) = bytes.split_at(rng.usize(..=bytes.len()));
    for part in [first, second] {
        file.write_all(part).unwrap();
        pause(rng);
    }
}

/// One sitefold job, which is run again and again.
struct Reader<'a> {
    directory: &'a TestDirectory,
    arguments: String,
    /// A run that goes on while the servers do.
    background: Option<Child>,
}

impl Reader<'_> {
    fn kill(&mut self) {
        if let Some(mut child) = self.background.take() {
            child.kill().unwrap();
            let output = child.wait_with_output().unwrap();
            let is_failure = output.status.code().is_some_and(|code| code != 0);
            assert!(!is_failure, "{}: {}", self.arguments, String::from_utf8_lossy(&output.stderr));
        }
    }

    fn run_to_end(&mut self) {
        self.kill();
        self.directory.output(&self.arguments);
    }

    fn act(&mut self, rng: &mut Rng) {
        match rng.u8(..8) {
            0 | 1 => self.run_to_end(),
            2 | 3 => {
                self.kill();
                let arguments = format!("{}{}", self.arguments, if rng.bool() { " --follow" } else { "" });
                self.background = self.directory.command(&arguments).stderr(std::process::Stdio::piped()).spawn().ok();
                thread::sleep(Duration::from_micros(rng.u64(..12_000)));
            }
            4 => self.kill(),
            _ => {}
        }
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        _ = self.background.as_mut().map(Child::kill);
    }
}

fn simulate(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let directory = TestDirectory::with(&[]);
    let naming = [Naming::Numbered, Naming::Dated, Naming::KeptExtension, Naming::OldDirectory][rng.usize(..4)];
    let is_csv = rng.u8(..3) == 0;
    let create_server =
        |name| Server::new(directory.path(&format!("logs/{name}/access.log")), naming, is_csv, rng.u8(..4) > 0);
    let mut servers = ["a", "b"].map(create_server);
    let names_files = rng.bool();
    let inputs = if names_files { "logs/a/access.log logs/b/access.log" } else { "logs" };
    let command = ["count --to tsv", "enrich --add site"][rng.usize(..2)];
    let mut reader = Reader {
        directory: &directory,
        arguments: format!("{command} -q {inputs} --state state -o out"),
        background: None,
    };
    reader.run_to_end();
    // File times lag the clock by up to a tick, and later files have to be newer than the first run.
    thread::sleep(Duration::from_millis(20));

    let mut record_count = 0;
    for _ in 0..40 {
        let server = &mut servers[rng.usize(..2)];
        match rng.u8(..10) {
            0 => server.rotate_by_rename(),
            1 => {
                // A table whose header has not been read cannot be continued without one.
                if is_csv {
                    server.reopen();
                    reader.run_to_end();
                }
                server.rotate_by_copy(&mut rng, |rng| reader.act(rng));
            }
            2 => server.compress_oldest(&mut rng, |rng| reader.act(rng)),
            3 => server.reopen(),
            _ => {
                let count = 1 + (rng.usize(..3000) >> rng.u32(..14));
                server.write_records(record_count..record_count + count, if rng.bool() { rng.usize(..12) } else { 0 });
                record_count += count;
            }
        }
        reader.act(&mut rng);
    }
    servers.iter_mut().for_each(Server::finish_line);
    reader.run_to_end();

    let output = directory.read("out");
    let is_count = command.starts_with("count");
    let mut lines = output.lines();
    if is_count || is_csv {
        assert_eq!(lines.next(), Some(if is_count { "site\thost_kind\trecords" } else { "host,n,site" }));
    }
    let format_line = |number| match (is_count, is_csv) {
        (true, _) => format!("s{number}.com\tdomain\t1"),
        (false, true) => format!("www.s{number}.com,{number},s{number}.com"),
        (false, false) => format!("{{\"host\":\"www.s{number}.com\",\"n\":{number},\"site\":\"s{number}.com\"}}"),
    };
    let mut expected: Vec<_> = (0..record_count).map(format_line).collect();
    let mut actual: Vec<_> = lines.collect();
    expected.sort();
    actual.sort();
    let difference = actual.iter().zip(&expected).find(|(actual, expected)| actual != expected);
    assert_eq!((actual.len(), difference), (expected.len(), None), "{naming:?}, {}", reader.arguments);
}

#[test]
fn no_record_is_lost_or_repeated() {
    let seed_count = std::env::var("SITEFOLD_SEEDS").map_or(12, |count| count.parse().unwrap());
    thread::scope(|scope| {
        for first_seed in 0..4 {
            let spawn_named = |seed| thread::Builder::new().name(format!("seed {seed}")).spawn(move || simulate(seed));
            scope.spawn(move || {
                (first_seed..seed_count).step_by(4).for_each(|seed| spawn_named(seed).unwrap().join().unwrap())
            });
        }
    });
}
