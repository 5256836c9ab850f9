//! Rollups' files, messages and statuses.

use crate::support::TestDirectory;

#[test]
fn a_running_total_can_replace_itself_but_cannot_take_a_file_twice() {
    let directory = TestDirectory::with(&[("monday", "a.com\nb.com\n"), ("tuesday", "a.com\nb.com\n")]);
    directory.output("count monday --save total.sitefold");
    directory.output("count tuesday --save today.sitefold.gz");
    directory.output("merge total.sitefold today.sitefold.gz --save total.sitefold --top 0");
    assert_eq!(
        directory.output("merge total.sitefold --to csv"),
        "site,host_kind,records\na.com,domain,2\nb.com,domain,2\n"
    );
    directory.output("count tuesday --save again.sitefold");
    directory.assert_fails("merge total.sitefold again.sitefold", 2, "which would count twice");
    directory.assert_fails("merge total.sitefold absent", 1, "cannot read absent");
    directory.assert_fails("merge total.sitefold -o total.sitefold", 2, "both an input and an output");
}

#[test]
fn a_failed_input_leaves_the_old_state_alone() {
    let directory = TestDirectory::with(&[("hosts", "a.com\n"), ("state", "old")]);
    directory.assert_fails("count hosts absent --save state", 1, "state.partial");
    assert_eq!(directory.read("state"), "old");
    directory.assert_fails("count hosts --save hosts", 2, "both an input and an output");
    directory.assert_fails("count hosts --save nowhere/state", 1, "cannot write nowhere/state");
}

#[test]
fn invalid_rollup_options_are_rejected() {
    let directory = TestDirectory::with(&[("hosts", "a.com\nb.com\n"), ("sites", "a.com\n")]);
    directory.assert_fails("filter hosts", 2, "a filter needs a selection");
    directory.assert_fails("filter hosts --sites-from sites -o sites", 2, "both an input and an output");
    directory.assert_fails("filter hosts --sites-from absent", 2, "cannot read --sites-from absent");
    directory.assert_fails("count hosts --metrics bytes", 2, "no known bytes field");
    directory.assert_fails("count hosts --max-groups 1", 1, "exceeds --max-groups=1");
    directory.assert_fails("enrich hosts -o report.html", 2, "jsonl, csv, tsv or parquet");
    directory.assert_fails("enrich hosts --follow -o hosts.parquet", 2, "cannot be appended");
}

#[test]
fn a_key_may_have_an_escaped_comma() {
    let directory = TestDirectory::with(&[("log", "{\"host\":\"a.com\",\"a,b\":\"x\"}\n")]);
    assert_eq!(directory.output(r"count log --by a\,b,host"), "a,b\thost\trecords\nx\ta.com\t1\n");
}
