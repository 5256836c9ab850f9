//! Inputs, outputs, messages and exit statuses.

use std::{fs, io::Read};

use crate::support::TestDirectory;

const COMBINED: &str = "192.0.2.1 - - [10/Oct/2026:13:55:36 +0000] \"GET / HTTP/1.1\" 200 5 \"http://r.org/\" \"-\"\n";

#[test]
fn counts_come_in_every_format() {
    let directory = TestDirectory::with(&[("hosts", "b.com\nwww.b.com\n-a.com\n-\n")]);
    let count = |options: &str| directory.output(&format!("count hosts {options}"));
    assert_eq!(count("-q"), "site\thost_kind\trecords\nb.com\tdomain\t2\n\tmissing\t1\n-a.com\tdomain\t1\n");
    assert_eq!(count("--to csv"), "site,host_kind,records\nb.com,domain,2\n,missing,1\n'-a.com,domain,1\n");
    assert_eq!(count("--to jsonl --top 1"), "{\"site\":\"b.com\",\"host_kind\":\"domain\",\"records\":2}\n");
    let json: serde_json::Value = serde_json::from_str(&count("--to json")).unwrap();
    assert_eq!(json["records"], 4);
    assert_eq!(&json["sites"][1]["site"], &serde_json::Value::Null);
    assert_contains!(count("--to table"), " 50.0%  ████");
}

#[test]
fn a_directory_is_read_in_natural_order_without_the_output() {
    let directory = TestDirectory::with(&[("logs/a.10", "ten.com\n"), ("logs/a.2", "two.com"), ("logs/b", "b.com\n")]);
    for _ in 0..2 {
        directory.output("enrich logs --glob a.* --add host_kind -o logs/a.out");
        assert_eq!(directory.read("logs/a.out"), "two.com\tdomain\nten.com\tdomain\n");
    }
}

#[test]
fn output_is_compressed_by_extension_and_counted_in_the_same_pass() {
    let directory = TestDirectory::with(&[("hosts", &"www.a.com\n".repeat(200_000))]);
    directory.output("enrich hosts --add site -o out.gz --counts sites.csv.zst");
    let mut text = String::new();
    flate2::read::MultiGzDecoder::new(fs::File::open(directory.path("out.gz")).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    assert_eq!(text, "www.a.com\ta.com\n".repeat(200_000));
    let counts = zstd::decode_all(fs::File::open(directory.path("sites.csv.zst")).unwrap()).unwrap();
    assert_eq!(counts, b"site,host_kind,records\na.com,domain,200000\n");
}

#[test]
fn a_failed_input_leaves_the_old_output() {
    let directory = TestDirectory::with(&[("good", "a.com\n"), ("out", "old")]);
    directory.write("cut.gz", [0x1f, 0x8b, 8, 0]);
    directory.assert_fails(
        "enrich absent cut.gz good --add site -o out",
        1,
        "cut.gz: the compressed data is cut short",
    );
    assert_eq!(&*directory.read("out"), "old");
    assert_eq!(&*directory.read("out.partial"), "a.com\ta.com\n");
}

#[test]
fn bad_usage_says_what_to_do() {
    let directory =
        TestDirectory::with(&[("a.json", "{\"host\":\"a.com\"}\n"), ("b.log", COMBINED), ("page", "<html>\n")]);
    directory.assert_fails("enrich a.json -o ./a.json", 2, "both an input and an output");
    directory.assert_fails("enrich a.json -o same --counts same", 2, "two outputs");
    directory.assert_fails("count a.json --field hots", 2, "Its fields are host");
    directory.assert_fails("count a.json --format nope", 2, "the formats are");
    directory.assert_fails("count a.json --list page", 2, "Give a copy of");
    directory.assert_fails("count a.json b.log", 2, "--field referer");
    directory.assert_fails("enrich a.json --add host=site", 2, "--prefix");
    directory.assert_fails("count a.json --threads 0", 2, "must be from 1");
    directory.assert_fails("count a.json -o absent/out", 1, "cannot write absent/out");
    assert_eq!(directory.read("a.json"), "{\"host\":\"a.com\"}\n");
}

#[test]
fn the_summary_accounts_for_every_line() {
    let directory = TestDirectory::with(&[("log", &format!("{COMBINED}\nnoise\n{COMBINED}"))]);
    let run = directory.run("count log --stats --summary summary.json");
    for part in
        ["as combined", "the referrer", "3: 2 domain, 1 malformed; 1 other line", "log:3 is malformed", "hit rate"]
    {
        assert_eq!(run.status, 0, "{part}: {}", run.stderr);
        assert_contains!(run.stderr, part, "{part}: {}", run.stderr);
    }
    let summary: serde_json::Value = serde_json::from_str(&directory.read("summary.json")).unwrap();
    assert_eq!(summary["kinds"]["domain"], 2);
    assert_eq!(summary["bad_lines"][0]["line"], 3);
    assert_eq!(directory.run("count log --quiet").stderr, "");
    directory.assert_fails("count log --strict", 1, "line 3 is malformed");
}

#[test]
fn the_list_and_its_sections_can_be_chosen() {
    let directory = TestDirectory::with(&[("own.dat", "// VERSION: mine\nio\nb.github.io\n")]);
    let site = |options: &str| {
        let detection: serde_json::Value =
            serde_json::from_str(&directory.output(&format!("lookup a.b.github.io {options}"))).unwrap();
        detection["site"].as_str().unwrap().to_owned()
    };
    assert_eq!(
        ["--to jsonl", "--to jsonl --icann-only", "--to jsonl --list own.dat"].map(site),
        ["b.github.io", "github.io", "a.b.github.io"]
    );
}

#[cfg(unix)]
#[test]
fn a_file_counts_once_however_it_is_named() {
    let directory = TestDirectory::with(&[("logs/a", "a.com\n"), ("logs/copy", "a.com\n")]);
    std::os::unix::fs::symlink("logs/a", directory.path("symlink")).unwrap();
    fs::hard_link(directory.path("logs/a"), directory.path("logs/hard-link")).unwrap();
    for inputs in ["logs", "logs logs", "logs/a ./logs/../logs/a logs/copy", "symlink logs", "logs/hard-link logs"] {
        assert_eq!(
            directory.output(&format!("count {inputs}")),
            "site\thost_kind\trecords\na.com\tdomain\t2\n",
            "{inputs}"
        );
    }
    let stdin = fs::File::open(directory.path("logs/a")).unwrap();
    assert_eq!(directory.command("filter --kind domain - symlink").stdin(stdin).output().unwrap().stdout, b"a.com\n");
}

#[test]
fn an_extension_of_an_unsupported_format_is_refused() {
    let directory = TestDirectory::with(&[("log", "a.com\n")]);
    for arguments in
        ["count log -o a.xlsx", "enrich log -o a.XML.gz", "enrich log --counts a.zip", "count log --to csv -o a.xls"]
    {
        directory.assert_fails(arguments, 2, "use .csv");
    }
    assert_eq!(fs::read_dir(directory.path("")).unwrap().count(), 1);
}

#[test]
fn a_large_directory_keeps_its_natural_order() {
    let directory = TestDirectory::with(&[]);
    let hosts: Vec<_> = (0..3500).map(|number| format!("s{number}.com\n")).collect();
    hosts
        .iter()
        .enumerate()
        .for_each(|(number, host)| directory.write(&format!("logs/{}/f{number}", number / 900), host));
    assert!(directory.output("filter logs --kind domain") == hosts.concat(), "the order differs");
}
