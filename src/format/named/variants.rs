//! The parts of named formats that depend on the software that wrote a log, or on its configuration.

use super::Variant;
use crate::{
    format::{ValueType, detect::InferredSchema, roles::REQUEST_TARGET},
    record::Role,
};

/// The W3C draft defines `time-taken` in seconds, but IIS and most proxies write whole milliseconds.
pub(super) fn detect_w3c_duration_unit(schema: &InferredSchema, sample: &[u8]) -> Option<Variant> {
    let software = sample.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"#Software:"));
    let software = String::from_utf8_lossy(software.unwrap_or_default());
    let has_fraction = schema.get("time-taken")?.value_type == Some(ValueType::Float);
    if has_fraction || software.contains("Tomcat") || software.contains("WebLogic") {
        Some(Variant::Role(Role::Duration, "time-taken in s else TimeTakenMS in ms"))
    } else if software.contains("Oracle") && software.contains("Web Cache") {
        Some(Variant::Role(Role::Duration, "time-taken in us"))
    } else {
        None
    }
}

/// Seconds have a fraction. `duration_format` writes both `ms` and `ns` as integers, so their unit is unknown.
pub(super) fn detect_caddy_duration_unit(schema: &InferredSchema, _: &[u8]) -> Option<Variant> {
    (schema.get("duration")?.value_type == Some(ValueType::Integer))
        .then_some(Variant::Role(Role::Duration, "duration"))
}

/// HAProxy logs an absolute URL for HTTP/2 but a path for HTTP/1, so without the SNI of `option httpslog`, the URLs
/// give the host only if every request has one.
pub(super) fn detect_haproxy_host(schema: &InferredSchema, _: &[u8]) -> Option<Variant> {
    let has_sni = schema.get("sni").is_some_and(|sni| sni.values > 0);
    let has_only_urls = schema.get(REQUEST_TARGET).is_some_and(|target| target.values > 0 && target.paths == 0);
    (!has_sni && !has_only_urls).then_some(Variant::Role(Role::Host, ""))
}

/// A merged stream also has the records of `conn`, `files` and other logs, which are not requests.
pub(super) fn detect_merged_zeek_logs(schema: &InferredSchema, _: &[u8]) -> Option<Variant> {
    // Every record of `http`, `dns` and `ssl` has one of these.
    let fields = ["request_body_len", "trans_id", "established"].into_iter().filter_map(|name| schema.get(name));
    let request_count: usize = fields.map(|field| field.records).sum();
    let requests = "request_body_len | trans_id | established | query | server_name | method host";
    (1..schema.records).contains(&request_count).then_some(Variant::Requests(requests))
}
