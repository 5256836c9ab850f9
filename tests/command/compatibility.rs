//! The files in `version2` stand for the states that users have saved. They are never written again.

use std::fs;

use crate::support::TestDirectory;

const COUNT: &str = "count logs --every 1d --metrics records,bytes,hosts,first_seen";

/// The logs that the states were made from, in new files at other paths, and with one more record each.
fn create_directory() -> TestDirectory {
    let format_row = |number| format!("{},h{}.example.com,{number}\n", 1_792_800_000 + 60 * number, number % 3);
    let table = ["time,host,bytes\n".to_owned()].into_iter().chain((0..=2000).map(format_row)).collect::<String>();
    let w3c = "#Fields: date time cs-host sc-bytes\n2026-10-24 10:00:00 a.org 1\n\
               #Fields: cs-host sc-bytes date time\nb.org 2 2026-10-24 11:00:00\nc.org 3 2026-10-24 12:00:00\n";
    let directory = TestDirectory::with(&[("logs/table.1", &table), ("logs/w3c.1", w3c)]);
    for entry in fs::read_dir("tests/command/version2").unwrap().map(Result::unwrap) {
        directory.write(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    directory
}

#[test]
fn a_version_2_count_opens_whole_and_resumes() {
    let directory = create_directory();
    for name in ["saved.sitefold", "count.sitefold"] {
        assert_eq!(directory.output(&format!("merge {name}")), directory.read("rows.tsv"));
    }
    directory.output(&format!("{COUNT} --save new.sitefold"));
    directory.assert_fails("merge saved.sitefold new.sitefold --mix-lists", 2, "table.1");
    assert_eq!(directory.output(&format!("{COUNT} --state count.sitefold")), directory.output(COUNT));
}

#[test]
fn a_version_2_output_is_continued() {
    let directory = create_directory();
    let expected = directory.read("records.csv") + "12:00:00,,,2026-10-24,c.org,3,,,\n";
    directory.output("filter logs --site b.org,c.org --state filter.sitefold -o records.csv");
    assert_eq!(directory.read("records.csv"), expected);
}
