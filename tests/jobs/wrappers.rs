//! Syslog, Docker, CRI and Compose around other formats.

use fastrand::Rng;

use crate::{strategies::assert_same_output, support::*};

const TIME: &str = "2026-10-10T13:55:36.123456789Z";

fn docker(stream: &str, text: &str) -> String {
    format!("{{\"log\":{},\"stream\":\"{stream}\",\"time\":\"{TIME}\"}}\n", serde_json::to_string(text).unwrap())
}

fn cri(stream: &str, text: &str) -> String {
    format!("{TIME} {stream} {} {}\n", if text.ends_with('\n') { "F" } else { "P" }, text.trim_end_matches('\n'))
}

#[test]
fn any_wrapper_goes_around_any_syntax() {
    let prefixes = [
        "Oct  4 13:55:36 edge.example.net app[7]: ",
        "<30>Oct 10 13:55:36 app: ",
        "2026-10-10T13:55:36+02:00 edge app: ",
        "99 <30>1 2026-10-10T13:55:36Z edge app 7 - [origin ip=\"192.0.2.1\"] ",
        "<30>1 2026-10-10T13:55:36Z edge app - - - ",
        "web.1   | ",
        "proxy  | nginx.1   | ",
        "[pod/web-1/nginx] ",
        "Oct 10 13:55:36 edge (squid-1): ",
        "\x1b[36mweb_1  |\x1b[0m 2026-10-10T13:55:36.1Z ",
    ];
    let logs = [
        combined("https://a.com/", "curl"),
        "{\"host\":\"a.com\"}\n".to_owned(),
        "host=a.com n=1\n".to_owned(),
        "n,host\n1,a.com\n".to_owned(),
        "#Fields: date cs-host\n2026-10-10 a.com\n".to_owned(),
    ];
    for log in &logs {
        let wrap = |wrapper: &dyn Fn(&str) -> String| log.split_inclusive('\n').map(wrapper).collect::<String>();
        let prefixed = prefixes.map(|prefix| wrap(&|line| format!("{prefix}{line}")));
        let contained = [docker, cri].map(|container| wrap(&|line| container("stdout", line)));
        let both = wrap(&|line| docker("stderr", &format!("{}{line}", prefixes[0])));
        for wrapped in prefixed.iter().chain(&contained).chain([&both]) {
            assert_eq!(run_count(&job(), wrapped).unwrap(), "a.com=1", "{wrapped}");
        }
    }
}

#[test]
fn a_split_line_counts_once_and_gains_its_fields_at_its_end() {
    let pieces =
        [("stdout", "{\"host\":\"x."), ("stderr", "{\"host\":\"b.org\"}\n"), ("stdout", "a.com\"}"), ("stdout", "\n")];
    let [in_cri, in_docker] = [cri, docker].map(|container| pieces.map(|(stream, text)| container(stream, text)));
    let added = |line: &String, site: &str| line.replace("}\n", &format!(",\"site\":\"{site}\"}}\n"));
    let right = [&in_cri[0], &added(&in_cri[1], "b.org"), &added(&in_cri[2], "a.com"), &in_cri[3]];
    assert_eq!(enriched(&job(), &in_cri.concat(), &build_enrich_options("site")), right.map(String::as_str).concat());
    let right = [&in_docker[0], &added(&in_docker[1], "b.org"), &in_docker[2], &added(&in_docker[3], "a.com")];
    assert_eq!(
        enriched(&job(), &in_docker.concat(), &build_enrich_options("site")),
        right.map(String::as_str).concat()
    );
    assert_eq!(run_count(&job(), in_cri[..3].concat()).unwrap(), "malformed=1 b.org=1");
}

#[test]
fn a_conversion_keeps_what_the_wrapper_says() {
    let mut options = build_enrich_options("site");
    options.to = "csv".parse().ok();
    let right = format!("host,_stream,_time,site,_extra,_raw,_error\na.com,stdout,{TIME},a.com,,,\n");
    assert_eq!(enriched(&job(), &docker("stdout", "host=a.com\n"), &options), right);
    options.to = "jsonl".parse().ok();
    let right = r#"{"host":"a.com","_time":"Oct 10 13:55:36","_prefix":"Oct 10 13:55:36 edge app:","site":"a.com"}"#;
    assert_eq!(enriched(&job(), "Oct 10 13:55:36 edge app: host=a.com\n", &options).trim_end(), right);
}

#[test]
fn blocks_do_not_change_split_lines() {
    for container in [docker, cri] {
        let mut rng = Rng::with_seed(8);
        let mut record = |number: usize| {
            let line =
                format!("{{\"host\":\"x.site{}.com\",\"pad\":\"{}\"}}\n", number % 50, "\\\\n".repeat(rng.usize(..30)));
            let size = [1000, 1000, 60, 9][rng.usize(..if number < 100 { 2 } else { 4 })];
            let pieces = line.as_bytes().chunks(size).map(|piece| container("stdout", str::from_utf8(piece).unwrap()));
            pieces
                .map(|piece| piece + &container("stderr", "{}\n").repeat(usize::from(rng.u8(..9) == 0)))
                .collect::<String>()
        };
        assert_same_output((0..1500).map(&mut record).collect::<String>().as_bytes());
    }
}
