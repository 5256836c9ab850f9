//! When the system's time zone applies.

use jiff::{Timestamp, tz};

use crate::support::*;

/// Runs `count` at UTC-8, on one syslog line that has `timestamp`.
fn count_in_system_zone(timestamp: &str, arguments: &str) -> String {
    let directory =
        TestDirectory::with(&[("dns.log", &format!("{timestamp} dnsmasq[1]: query[A] a.com from 192.0.2.1\n"))]);
    let output = directory.command(&format!("count dns.log {arguments}")).env("TZ", "Etc/GMT+8").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().lines().skip(1).collect()
}

#[test]
fn a_relative_time_reads_zoneless_timestamps_in_the_system_zone() {
    let now = tz::offset(-8).to_datetime(Timestamp::now()).strftime("%b %e %T").to_string();
    assert_eq!(count_in_system_zone(&now, "--since 1h"), "a.com\tdomain\t1");
    assert_eq!(count_in_system_zone(&now, "--until 1h"), "");
    assert_eq!(count_in_system_zone(&now, "--since 1h --tz UTC"), "");
    assert_eq!(count_in_system_zone(&now, "--since 1h --log-tz UTC"), "");
}

#[test]
fn other_runs_ignore_the_system_zone() {
    let output = count_in_system_zone("Oct 10 13:00:00", "--year 2025 --since 2025-01-01 --metrics first_seen");
    assert_eq!(output, "a.com\tdomain\t2025-10-10T13:00:00Z");
}
