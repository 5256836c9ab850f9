//! Formats as their vendors write them, in each version and configuration.

mod codes;
mod durations;
mod prefixes;
mod records;
mod timestamps;

use sitefold::Job;

use crate::support::*;

fn compute_total(job: &Job<'_>, log: &str, metric: &str) -> Result<String, CountError> {
    run_rollup(job, log, &build_count_options("", metric))
}

fn count_clients(job: &Job<'_>, log: &str) -> String {
    run_rollup(job, log, &build_count_options("client", "records")).unwrap()
}

fn build_format_job(log_format: &str) -> Job<'static> {
    let mut job = job();
    job.log_format = Some(log_format.to_owned());
    job
}

/// Returns the value of `role` in the first record: a duration in milliseconds, or a time in UTC.
#[track_caller]
fn detect_value(job: &Job<'_>, log: &str, role: &str) -> String {
    let detection = job.detect(vec![sitefold::Input::reader(log.as_bytes())]).unwrap().remove(0);
    let sample = detection.roles.iter().find(|sample| sample.role == role);
    sample.unwrap_or_else(|| panic!("no {role} in {detection:?}")).value.clone()
}

fn build_alb_line(timers: &str, trailing_fields: &str) -> String {
    format!(
        "https 2026-10-10T13:01:00.001000Z app/lb/01 203.0.113.7:40001 192.0.2.10:80 {timers} 504 - 120 300 \
         \"GET https://www.example.com:443/a HTTP/1.1\" \"curl/8\" AES TLSv1.3 arn:tg \"Root=1\" \"www.example.com\" \
         \"arn:cert\" 0 2026-10-10T13:00:00.000000Z \"forward\" \"-\" \"-\" \"192.0.2.10:80\" \"-\" \"-\" \"-\" \
         TID_00{trailing_fields}\n"
    )
}

fn build_caddy_line(timestamp: &str, duration: &str) -> String {
    format!(r#"{{"ts":{timestamp},"logger":"http.log.access","request":{{"host":"a.com"}},"duration":{duration}}}"#)
        + "\n"
}

fn build_haproxy_line(request: &str, trailing_fields: &str) -> String {
    format!(
        "203.0.113.7:40001 [10/Oct/2026:13:00:00.123] fe~ be/s1 0/0/1/16/17 200 300 - - ---- 1/1/0/0/0 0/0 \
         \"{request}\"{trailing_fields}\n"
    )
}
