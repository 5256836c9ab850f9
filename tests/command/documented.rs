//! Runs the `console` examples of the README and the manual. A line `...` stands for any number of lines.

#![cfg(unix)]

use std::{env, fs, path::Path, process::Command};

use crate::support::{BINARY, TestDirectory};

fn matches(expected: &[&str], actual: &[&str]) -> bool {
    match expected {
        [] => actual.is_empty(),
        ["...", rest @ ..] => (0..=actual.len()).any(|skipped| matches(rest, &actual[skipped..])),
        [first, rest @ ..] => {
            actual.first().is_some_and(|line| line.split_whitespace().eq(first.split_whitespace()))
                && matches(rest, &actual[1..])
        }
    }
}

#[test]
fn examples_print_what_the_docs_show() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), env::var("PATH").unwrap());
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut examples = 0;
    for page in pages.chain([root.join("README.md")]).filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        let directory = TestDirectory::with(&[]);
        std::os::unix::fs::symlink(root.join("samples"), directory.path("samples")).unwrap();
        let blocks = text.split("```console").skip(1).map(|rest| rest.split_once("```").unwrap().0);
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let lines: Vec<&str> = example.lines().collect();
            let mut shell = Command::new("sh");
            let output = shell
                .args(["-c", lines[0]])
                .env("PATH", &path)
                .env("SITEFOLD_DATA", directory.path(".data"))
                .current_dir(directory.path(""))
                .output()
                .unwrap();
            let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            assert!(output.status.success(), "{}: {}\n{printed}{errors}", page.display(), lines[0]);
            assert!(
                matches(&lines[1..], &printed.lines().collect::<Vec<_>>()),
                "{}: {}\n{printed}{errors}",
                page.display(),
                lines[0]
            );
            examples += 1;
        }
    }
    assert!(examples > 3, "{:?}", examples);
}
