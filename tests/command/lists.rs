//! `list`, `--list` and `--extra-rules`. Downloads come from a server on loopback.

use std::{
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    net::TcpListener,
    process::Output,
    thread,
};

use crate::support::TestDirectory;

const BUNDLED: &str = include_str!("../../data/public_suffix_list.dat");
const STORED: &str = ".data/public_suffix_list.dat";

/// The bundled list under another version, with the private rule `shops.test` and without `github.io`.
fn list(version: &str) -> String {
    BUNDLED.replace(sitefold::SuffixList::bundled().version(), version).replace("\ngithub.io\n", "\nshops.test\n")
}

fn ok(body: &str) -> String {
    format!("HTTP/1.1 200 OK\r\nETag: \"tag\"\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

struct Mirror(TcpListener);

impl Mirror {
    fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn update(&self, options: &str) -> String {
        format!("list update --url http://user:secret@{}/list.dat{options}", self.0.local_addr().unwrap())
    }

    /// Runs `list update` with `variable` as the only proxy setting.
    fn update_with_proxy(&self, variable: &str, proxy_url: &str) -> Output {
        let directory = TestDirectory::with(&[]);
        let mut command = directory.command(&self.update(""));
        for name in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        command.env(variable, proxy_url).output().unwrap()
    }

    #[track_caller]
    fn assert_no_connection(&self) {
        self.0.set_nonblocking(true).unwrap();
        assert_eq!(self.0.accept().map(drop).map_err(|error| error.kind()), Err(ErrorKind::WouldBlock));
    }

    /// Gives one response while `run` runs, and returns the request in lower case.
    fn serve_during(&self, response: String, run: impl FnOnce()) -> String {
        let listener = self.0.try_clone().unwrap();
        let server = thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let request: String =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            // The client closes the connection on a body that is too large.
            let _ = stream.write_all(response.as_bytes());
            request.to_lowercase()
        });
        run();
        server.join().unwrap()
    }
}

#[test]
fn an_update_is_used_and_requested_once_a_day() {
    let directory = TestDirectory::with(&[("hosts", "www.a.shops.test\n")]);
    let mirror = Mirror::new();
    mirror.serve_during(ok(&list("2999-01-01_UTC")), || {
        assert_contains!(directory.output(&mirror.update("")), "to 2999-01-01_UTC")
    });
    assert_eq!(
        directory.output("enrich hosts --add site,list_version"),
        "www.a.shops.test\ta.shops.test\t2999-01-01_UTC\n"
    );
    assert_eq!(directory.output("enrich hosts --add site --list bundled"), "www.a.shops.test\tshops.test\n");
    assert_contains!(directory.output("list info"), "from http://127.0.0.1");
    assert_not_contains!(directory.read(STORED), "secret@");

    assert_contains!(directory.output(&mirror.update("")), "within a day");
    let unchanged = || assert_contains!(directory.output(&mirror.update(" --force")), "up to date");
    assert_contains!(
        mirror.serve_during("HTTP/1.1 304 Not Modified\r\n\r\n".into(), unchanged),
        "if-none-match: \"tag\""
    );
}

#[test]
fn a_bad_download_leaves_the_good_copy() {
    let directory = TestDirectory::with(&[]);
    let mirror = Mirror::new();
    let newer = list("2999-02-02_UTC");
    mirror.serve_during(ok(&list("2999-01-01_UTC")), || drop(directory.output(&mirror.update(""))));
    let good = directory.read(STORED);
    let before = |mark: &str| &newer[..newer.find(mark).unwrap()];
    let cases = [
        ("HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n".to_owned(), "503"),
        (ok("<html>Sign in</html>"), "not a whole suffix list"),
        (ok(&newer)[..100_000 + newer[100_000..].find('\n').unwrap()].to_owned(), "download failed"),
        (ok(before("shops.test")), "truncated"),
        (ok(before("// ===BEGIN PRIVATE")), "lacks the ICANN or the private section"),
        (ok(&newer.replace("VERSION", "")), "no VERSION line"),
        (ok(&list("2998-01-01_UTC")), "older than 2999-01-01_UTC"),
        (
            ok(&(before("\nac\n").to_owned() + "\nac\n" + &newer[newer.find("// ===END ICANN").unwrap()..])),
            "it has only",
        ),
        (ok(&newer.repeat(60)), "larger than 16 MiB"),
    ];
    for (response, cause) in cases {
        mirror.serve_during(response, || directory.assert_fails(&mirror.update(" --force"), 1, cause));
        assert_eq!(directory.read(STORED), good);
    }
}

#[test]
fn a_damaged_stored_list_is_refused_until_it_is_fetched_again() {
    let directory = TestDirectory::with(&[]);
    let mirror = Mirror::new();
    let update = || mirror.serve_during(ok(&list("2999-01-01_UTC")), || drop(directory.output(&mirror.update(""))));
    update();
    // The compiled form is made again.
    let compiled = directory.path(STORED).with_extension("compiled");
    let intact = std::fs::read(&compiled).unwrap();
    std::fs::write(&compiled, &intact[..intact.len() / 2]).unwrap();
    assert_contains!(directory.output("lookup a.shops.test"), "private");
    assert_eq!(std::fs::read(&compiled).unwrap(), intact);
    directory.write(STORED, directory.read(STORED).replace("\nco.uk\n", "\nco.uj\n"));
    directory.assert_fails("lookup a.co.uk", 1, "it is damaged; run `sitefold list update`");
    directory.assert_fails("wildcard *.com", 2, "it is damaged");
    directory.output("lookup a.co.uk --list bundled");
    assert_not_contains!(update(), "if-none-match");
    directory.output("lookup a.co.uk");
}

#[test]
fn a_plain_copy_can_be_updated() {
    let directory = TestDirectory::with(&[("copy.dat", BUNDLED)]);
    let mirror = Mirror::new();
    let newer = list("2999-01-01_UTC");
    mirror.serve_during(ok(&newer), || drop(directory.output(&mirror.update(" -o copy.dat"))));
    assert_eq!(directory.read("copy.dat"), newer);
    assert!(!directory.path(STORED).exists());
}

#[test]
fn the_summary_mentions_an_old_list() {
    let directory =
        TestDirectory::with(&[("old", &list("2020-01-01_UTC").replace('\n', "\r")), ("new", &list("2999-01-01_UTC"))]);
    assert_contains!(directory.run("count --list old").stderr, "days old");
    assert_not_contains!(directory.run("count --list new").stderr, "days old");
    directory.assert_fails("count --list old -o old", 2, "both an input and an output");
}

#[test]
fn extra_rules_apply_with_any_sections_and_are_recorded_in_saved_rollups() {
    let rules = "\u{feff}# ours\r\nShops.test // since May\r\n*.dev.bücher.de\r\n!www.dev.bücher.de\r\n";
    let hosts = "w.a.shops.test\nw.b.c.dev.xn--bcher-kva.de\nwww.dev.xn--bcher-kva.de\n";
    let directory = TestDirectory::with(&[
        ("rules", rules),
        ("hosts", hosts),
        ("dots", "a.com\n\nb..com\n"),
        ("words", "a.com b.com"),
    ]);
    assert_eq!(
        directory.output("count hosts --by site,section --icann-only --extra-rules rules --unicode --to csv"),
        "site,host_kind,section,records\na.shops.test,domain,extra,1\nb.c.dev.bücher.de,domain,extra,1\nwww.dev.bücher.de,domain,extra,1\n"
    );
    directory.assert_fails("lookup a.com --extra-rules dots", 2, "dots as extra rules: line 3");
    directory.assert_fails("lookup a.com --extra-rules words", 2, "line 1 has more than one word");
    directory.output("count hosts --save plain");
    directory.output("count dots --extra-rules rules --save extended");
    directory.assert_fails("merge plain extended", 2, "--extra-rules is rules-");
}

#[test]
fn a_diff_shows_rules_and_the_records_that_would_move() {
    let hosts = "a.github.io\nwww.a.github.io\nb.github.io\nx.shops.test\nx.shops.test\nshops.test\na.com\n-\n";
    let directory = TestDirectory::with(&[("new", &list("2999-01-01_UTC")), ("hosts", hosts)]);
    assert_eq!(
        directory.output("list diff bundled new --to csv"),
        "change,rule,section\nremoved,github.io,private\nadded,shops.test,private\n"
    );
    assert_eq!(
        directory.output("list diff bundled new hosts --to csv"),
        "change,from,to,hosts,records\njoin,a.github.io,github.io,2,2\nsplit,shops.test,x.shops.test,1,2\njoin,b.github.io,github.io,1,1\n"
    );
    assert_ends_with!(
        directory.output("list diff new icann hosts"),
        "2 of 8 records would move: 0 sites would split, and 1 would join another\n"
    );
    assert_contains!(directory.run("list diff bundled new hosts --format squid").stderr, "8 malformed");
    directory.assert_fails("list diff bundled new absent", 1, "absent");
}

#[test]
fn an_update_goes_through_a_socks_proxy() {
    let mirror = Mirror::new();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy_url = format!("socks5://{}", proxy.local_addr().unwrap());
    // This proxy answers the request itself, and returns the port that it was asked to connect to.
    let server = thread::spawn(move || {
        let (mut stream, _) = proxy.accept().unwrap();
        let mut greeting = [0; 2];
        stream.read_exact(&mut greeting).unwrap();
        stream.read_exact(&mut vec![0; greeting[1].into()]).unwrap();
        stream.write_all(&[5, 0]).unwrap();
        let mut request = [0; 10];
        stream.read_exact(&mut request).unwrap();
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).for_each(drop);
        stream.write_all(ok(&list("2999-01-01_UTC")).as_bytes()).unwrap();
        u16::from_be_bytes([request[8], request[9]])
    });
    let output = mirror.update_with_proxy("ALL_PROXY", &proxy_url);
    assert!(output.status.success(), "{output:?}");
    mirror.assert_no_connection();
    assert_eq!(server.join().unwrap(), mirror.0.local_addr().unwrap().port());
}

#[test]
fn an_invalid_proxy_url_fails_the_update() {
    let mirror = Mirror::new();
    let address = mirror.0.local_addr().unwrap();
    for (variable, prefix) in [("HTTPS_PROXY", "ftp://user:hunter2@"), ("all_proxy", "http:// ")] {
        let output = mirror.update_with_proxy(variable, &format!("{prefix}{address}"));
        let stderr = String::from_utf8(output.stderr).unwrap().to_lowercase();
        assert_eq!(output.status.code(), Some(1), "{stderr}");
        assert_contains!(stderr, &format!("{} is not a valid proxy url", variable.to_lowercase()));
        assert_not_contains!(stderr, "hunter2");
        mirror.assert_no_connection();
    }
}
