use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_sitefold");

/// Only a hang reaches this.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// A temporary working directory.
pub struct TestDirectory(tempfile::TempDir);

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl TestDirectory {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| directory.write(name, content));
        directory
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn append(&self, name: &str, text: &str) {
        File::options().append(true).create(true).open(self.path(name)).unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// Waits until the file has exactly this content.
    #[track_caller]
    pub fn wait_for(&self, name: &str, expected: &str) {
        self.wait_until(name, |content| content == expected);
    }

    #[track_caller]
    pub fn wait_until(&self, name: &str, is_expected: impl Fn(&str) -> bool) {
        let started = Instant::now();
        let read = || fs::read_to_string(self.path(name)).unwrap_or_default();
        while !is_expected(&read()) {
            assert!(started.elapsed() < TIMEOUT, "{name} holds {:?}", read());
            thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The arguments are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split(' ')).current_dir(&self.0).stdin(Stdio::null());
        command.env("SITEFOLD_DATA", self.path(".data")).env("NO_PROXY", "*");
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: output.status.code().unwrap(), stdout, stderr }
    }

    /// The standard output of a run that has to succeed.
    #[track_caller]
    pub fn output(&self, arguments: &str) -> String {
        let run = self.run(arguments);
        assert_eq!(run.status, 0, "{arguments}: {}", run.stderr);
        run.stdout
    }

    #[track_caller]
    pub fn assert_fails(&self, arguments: &str, status: i32, message: &str) {
        let run = self.run(arguments);
        assert_eq!(run.status, status, "{arguments}: {}: {}", run.status, run.stderr);
        assert_contains!(run.stderr, message, "{arguments}: {}: {}", run.status, run.stderr);
    }
}

/// A run whose standard output and error go to files of those names. It does not outlive a test that fails.
pub struct FollowProcess(pub Child);

impl FollowProcess {
    pub fn start(directory: &TestDirectory, arguments: &str) -> Self {
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| File::create(directory.path(name)).unwrap());
        Self(directory.command(arguments).stdin(Stdio::piped()).stdout(stdout).stderr(stderr).spawn().unwrap())
    }

    pub fn end_with(mut self, signal: &str) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{signal} {}", self.0.id())]).status().unwrap().success(),
            "kill -{signal}"
        );
        assert_eq!(self.0.wait().unwrap().code(), Some(0));
    }
}

impl Drop for FollowProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
    }
}
