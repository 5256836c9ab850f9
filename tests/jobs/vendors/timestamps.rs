use parquet::{
    file::reader::{FileReader, SerializedFileReader},
    record::Field,
};

use super::*;

fn set_log_zone(mut job: Job<'static>) -> Job<'static> {
    job.log_time_zone = Some("America/New_York".to_owned());
    job
}

#[test]
fn squid_tg_is_utc_and_tl_is_local() {
    for (code, timestamp, expected) in [
        ("%tg", "10/Oct/2026:13:00:00", "2026-10-10T13:00:00Z"),
        ("%{%F %T}tg", "2026-10-10 13:00:00", "2026-10-10T13:00:00Z"),
        ("%{%F %T}tl", "2026-10-10 13:00:00", "2026-10-10T17:00:00Z"),
    ] {
        let job = set_log_zone(build_format_job(&format!("{code} %>a %ru")));
        assert_eq!(
            compute_total(&job, &format!("{timestamp} ::1 http://a.com/\n"), "first_seen").unwrap(),
            expected,
            "{code}"
        );
    }
}

#[test]
fn caddy_wall_time_is_utc_unless_assigned_as_local() {
    let line = build_caddy_line(r#""2026/10/10 13:00:00""#, "0.5");
    let mut job = set_log_zone(job());
    assert_eq!(compute_total(&job, &line, "first_seen").unwrap(), "2026-10-10T13:00:00Z");
    job.roles.push("time=ts:local".to_owned());
    assert_eq!(compute_total(&job, &line, "first_seen").unwrap(), "2026-10-10T17:00:00Z");
}

#[test]
fn w3c_time_is_utc_and_time_local_is_local() {
    for (names, values) in [
        ("date time", "2026-10-10 17:00:00"),
        ("date-local time-local", "2026-10-10 13:00:00.000"),
        ("date date-local time-local", "2026-10-10 2026-10-10 13:00:00"),
        ("date-local time-local date time", "2026-10-10 09:00:00 2026-10-10 17:00:00"),
    ] {
        let log = format!("#Fields: {names} cs(Host)\n{values} a.com\n");
        assert_eq!(compute_total(&set_log_zone(job()), &log, "first_seen").unwrap(), "2026-10-10T17:00:00Z", "{names}");
    }
}

#[test]
fn cloudfront_may_have_a_unix_timestamp() {
    for (log, expected) in [
        (r#"{"timestamp(ms)":"1791637200123","x-host-header":"a.com"}"#, "2026-10-10T13:00:00.123Z"),
        (r#"{"timestamp":"1791637200","x-edge-location":"LHR1","x-host-header":"a.com"}"#, "2026-10-10T13:00:00Z"),
        ("#Fields: timestamp(ms) x-host-header\n1791637200123\ta.com\n", "2026-10-10T13:00:00.123Z"),
    ] {
        assert_eq!(compute_total(&job(), log, "first_seen").unwrap(), expected, "{log}");
    }
}

#[test]
fn a_separate_date_and_time_make_a_parquet_timestamp() {
    for log in [
        "#Fields: date time cs(Host)\n2026-10-10 13:00:00 a.com\n2026-10-11 13:00:00 a.com\n",
        "#Fields: date time x-host-header\n2026-10-10\t13:00:00\ta.com\n2026-10-11\t13:00:00\ta.com\n",
        "date,time,host\n2026-10-10,13:00:00,a.com\n2026-10-11,13:00:00,a.com\n",
    ] {
        let mut options = build_enrich_options("site");
        options.to = "parquet".parse().ok();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, enrich(&job(), log, &options).0).unwrap();
        let reader = SerializedFileReader::new(file.reopen().unwrap()).unwrap();
        let rows = reader.get_row_iter(None).unwrap().map(|row| row.unwrap().into_columns());
        let times: Vec<Field> = rows.flatten().filter(|(name, _)| name == "time").map(|(_, value)| value).collect();
        assert_eq!(times, [1_791_637_200_000_000, 1_791_723_600_000_000].map(Field::TimestampMicros), "{log}");
    }
}
