//! logfmt and LTSV.

use crate::support::*;

#[test]
fn a_name_counts_only_where_a_pair_starts() {
    for start in ["", "xhost=c.net ", "msg=\"say host=c.net\" ", r#"msg="\" host=c.net \\" "#, "size=5\" ", "a= "] {
        for padding in 0..70 {
            let line = format!("pad={} {start}host=\"a.com\" host=c.net\n", "x".repeat(padding));
            assert_eq!(run_count(&job(), &line).unwrap(), "a.com=1", "{line}");
        }
    }
    assert_eq!(
        run_count(&job(), "host=a.com n=1\nhost=b.org msg=\"cut\nn=2\nhost=a.com\n").unwrap(),
        "a.com=2 missing=1 malformed=1"
    );
}

#[test]
fn pairs_gain_pairs() {
    let mut options = build_enrich_options("site");
    assert_eq!(enriched(&job(), "host=x.a.com\nhost= n=1\n", &options), "host=x.a.com site=a.com\nhost= n=1 site=\n");
    // In LTSV, `host` is the client.
    assert_eq!(
        enriched(&job(), "host:192.0.2.1\tvhost:a.com:80\n", &options),
        "host:192.0.2.1\tvhost:a.com:80\tsite:a.com\n"
    );
    options.replace = true;
    assert_eq!(enriched(&job(), "site=\"an old\" host=a.com\n", &options), "site=a.com host=a.com\n");
}
