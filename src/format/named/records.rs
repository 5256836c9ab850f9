//! The formats whose fields are named in the log: tables, pairs and JSON.

use super::{DEFAULT_DEFINITION, Named, NamedSyntax, variants};
use crate::{
    format::{Dialect, Pairs},
    record::Role::{self, *},
};

const CLOUDFRONT_HEADER: &str = "#Fields: date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem \
    sc-status cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header \
    cs-protocol cs-bytes time-taken x-forwarded-for ssl-protocol ssl-cipher x-edge-response-result-type \
    cs-protocol-version fle-status fle-encrypted-fields c-port time-to-first-byte x-edge-detailed-result-type \
    sc-content-type sc-content-len sc-range-start sc-range-end";

/// `cs(Host)` is the distribution's name, not the one that the visitor asked for.
const CLOUDFRONT_ROLES: &[(Role, &str)] = &[
    (Host, "x-host-header"),
    (Referer, "cs(Referer)"),
    (Client, "c-ip"),
    (Status, "sc-status"),
    (Bytes, "sc-bytes"),
    (Duration, "time-taken in s"),
    (Time, "timestamp(ms) else date + time in utc else timestamp"),
];

/// A CONNECT request may have its target only in `uri`.
const ZEEK_ROLES: &[(Role, &str)] = &[
    (Host, "host|query|server_name|uri"),
    (Referer, "referrer"),
    (Client, "id.orig_h"),
    (Status, "status_code|rcode_name"),
    (Bytes, "response_body_len"),
    (Duration, "rtt in s"),
    (Time, "ts"),
];

const SURICATA_ROLES: &[(Role, &str)] = &[
    (Host, "http.hostname|tls.sni|quic.sni|dns.rrname|dns.queries[0].rrname|dns.query[0].rrname"),
    (Referer, "http.http_refer"),
    // Alerts and version 3 DNS responses have the packet's direction. Other events have the flow's.
    (Client, "dest_ip if dns.type=response | direction=to_client else src_ip"),
    (Status, "http.status"),
    (Bytes, "http.length"),
];

pub(super) static FORMATS: &[Named] = &[
    Named {
        names: "iis_w3c iis w3c",
        about: "IIS and other W3C extended logs",
        syntax: NamedSyntax::Table { dialect: Dialect::W3c, separators: b" \t", header: "" },
        roles: &[
            (Host, "cs-host|cs(Host)|cs-uri"),
            (Referer, "cs(Referer)|cs(Referrer)"),
            (Client, "c-ip"),
            (Status, "sc-status"),
            (Bytes, "sc-bytes|bytes"),
            (Duration, "time-taken|TimeTakenMS in ms"),
            (Time, "date + time in utc else date-local + time-local else date + time-local"),
        ],
        detect_variant: variants::detect_w3c_duration_unit,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "cloudfront",
        about: "Amazon CloudFront, with or without its header",
        syntax: NamedSyntax::Table { dialect: Dialect::W3c, separators: b"\t", header: CLOUDFRONT_HEADER },
        signature: "date=2 time~: x-edge-location x-host-header cs(Host)~.cloudfront.",
        roles: CLOUDFRONT_ROLES,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "zeek_tsv zeek",
        about: "Zeek's http, dns and ssl logs",
        syntax: NamedSyntax::Table { dialect: Dialect::Zeek, separators: b"\t", header: "" },
        roles: ZEEK_ROLES,
        detect_variant: variants::detect_merged_zeek_logs,
        query_name_field: "query",
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "logfmt_heroku heroku",
        about: "Heroku's router",
        syntax: NamedSyntax::Pairs(Pairs::Logfmt),
        signature: "at path host fwd",
        requests: "fwd host",
        roles: &[
            (Host, "host"),
            (Client, "fwd"),
            (Status, "status"),
            (Bytes, "bytes"),
            (Duration, "connect + service in ms"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "ltsv",
        about: "Labelled tab-separated values",
        syntax: NamedSyntax::Pairs(Pairs::Ltsv),
        roles: &[
            (Host, "vhost|virtualhost|server_name|http_host"),
            (Client, "remote_addr|host"),
            (Duration, "reqtime_microsec in us else reqtime|request_time|apptime in s"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "caddy_json caddy",
        about: "Caddy",
        signature: "logger=http.log.access | ts msg logger=admin | ts msg logger=tls | ts msg logger=http.auto_https",
        requests: "logger=http.log.access",
        roles: &[
            (Host, "request.host"),
            (Referer, "request.headers.Referer"),
            (Client, "request.client_ip|request.remote_ip|request.remote_addr"),
            (Status, "status"),
            (Bytes, "size"),
            (Duration, "duration in s"),
            (Time, "ts in utc"),
        ],
        detect_variant: variants::detect_caddy_duration_unit,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "traefik_json",
        about: "Traefik",
        signature: "RequestHost DownstreamStatus",
        requests: "RequestHost | DownstreamStatus",
        roles: &[
            (Host, "RequestHost"),
            (Referer, "request_Referer"),
            (Client, "ClientHost"),
            (Status, "DownstreamStatus"),
            (Bytes, "DownstreamContentSize"),
            (Duration, "Duration in ns"),
            (Time, "StartUTC|StartLocal"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "envoy_json",
        about: "Envoy and Istio",
        signature: "response_flags upstream_host authority | response_flags upstream_host :authority",
        requests: "response_flags",
        roles: &[
            (Host, "authority|:authority|requested_server_name"),
            (Client, "x_forwarded_for|x-forwarded-for|downstream_remote_address"),
            (Status, "response_code"),
            (Bytes, "bytes_sent"),
            (Duration, "duration in ms"),
            (Time, "start_time"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "cloudflare_json cloudflare",
        about: "Cloudflare HTTP requests",
        signature: "ClientRequestHost",
        // A request has one firewall event for each rule that it matches.
        requests: "!MatchIndex | MatchIndex=0",
        roles: &[
            (Host, "ClientRequestHost"),
            (Referer, "ClientRequestReferer"),
            (Client, "ClientIP"),
            (Status, "EdgeResponseStatus"),
            (Bytes, "EdgeResponseBytes"),
            (Duration, "EdgeEndTimestamp - EdgeStartTimestamp else EdgeTimeToFirstByteMs in ms"),
            (Time, "EdgeStartTimestamp|Datetime"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "cloudflare_dns_json",
        about: "Cloudflare DNS and Gateway DNS",
        signature: "QueryName",
        roles: &[
            (Host, "QueryName"),
            (Client, "SourceIP|SrcIP"),
            (Status, "ResponseCode|RCode"),
            (Time, "Timestamp|Datetime"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "cloudflare_gateway_json",
        about: "Cloudflare Gateway HTTP",
        signature: "HTTPHost",
        roles: &[
            (Host, "HTTPHost"),
            (Referer, "Referer"),
            (Client, "SourceIP"),
            (Status, "HTTPStatusCode"),
            (Time, "Datetime"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "cloudfront_json",
        about: "Amazon CloudFront",
        signature: "x-host-header x-edge-location | x-host-header cs(Host) | x-host-header timestamp(ms) | x-host-header time-taken",
        roles: CLOUDFRONT_ROLES,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "gcp_lb_json",
        about: "Google Cloud load balancer",
        signature: "httpRequest.requestUrl",
        roles: &[
            (Host, "httpRequest.requestUrl"),
            (Referer, "httpRequest.referer"),
            (Client, "httpRequest.remoteIp"),
            (Status, "httpRequest.status"),
            (Bytes, "httpRequest.responseSize"),
            (Duration, "httpRequest.latency in s"),
            (Time, "timestamp"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "gcp_dns_json",
        about: "Google Cloud DNS",
        signature: "jsonPayload.queryName",
        roles: &[
            (Host, "jsonPayload.queryName"),
            (Client, "jsonPayload.sourceIP"),
            (Status, "jsonPayload.responseCode"),
            (Duration, "jsonPayload.serverLatency"),
            (Time, "timestamp"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "route53_resolver_json route53_resolver",
        about: "Route 53 Resolver",
        signature: "query_name vpc_id | query_name query_timestamp",
        roles: &[(Host, "query_name"), (Client, "srcaddr"), (Status, "rcode"), (Time, "query_timestamp")],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "coredns_json",
        about: "CoreDNS's log plugin",
        requests: "plugin=log qname",
        roles: &[
            (Host, "qname"),
            (Client, "client_ip"),
            (Status, "rcode"),
            (Bytes, "response_size"),
            (Duration, "duration_seconds in s"),
            (Time, "time"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "zeek_json",
        about: "Zeek's http, dns and ssl logs",
        signature: "ts uid id.orig_h",
        roles: ZEEK_ROLES,
        detect_variant: variants::detect_merged_zeek_logs,
        query_name_field: "query",
        ..DEFAULT_DEFINITION
    },
    // Alerts, answers and file events repeat the name of a request that has its own event. Of a QUIC handshake's
    // events, only the client's has an SNI.
    Named {
        names: "suricata_eve suricata",
        about: "Suricata's http, tls, quic and dns query events",
        signature: "flow_id event_type=http | flow_id event_type=tls | flow_id event_type=quic quic.sni | flow_id event_type=dns dns.type=query | flow_id event_type=dns dns.type=request",
        requests: "event_type=http | event_type=tls | event_type=quic quic.sni | event_type=dns dns.type=query | event_type=dns dns.type=request",
        roles: SURICATA_ROLES,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "suricata_alerts",
        about: "Suricata's alerts and dns answers, where requests are not logged",
        signature: "flow_id event_type",
        requests: "event_type=alert | event_type=dns",
        superseded_by: "suricata_eve",
        roles: SURICATA_ROLES,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "ecs_json ecs",
        about: "Elastic Common Schema",
        signature: "ecs.version | @timestamp url.domain | @timestamp dns.question.name | @timestamp destination.domain",
        roles: &[
            (Host, "url.domain|dns.question.name|destination.domain|url.full|url.original"),
            (Referer, "http.request.referrer"),
            (Client, "client.ip|source.ip|client.address|source.address"),
            (Status, "http.response.status_code|dns.response_code"),
            (Bytes, "http.response.bytes|http.response.body.bytes"),
            (Duration, "event.duration in ns"),
            (Time, "@timestamp"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named { names: "json jsonl", about: "One JSON object a line", is_generic: true, ..DEFAULT_DEFINITION },
    Named {
        names: "logfmt",
        about: "name=value pairs",
        syntax: NamedSyntax::Pairs(Pairs::Logfmt),
        is_generic: true,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "csv",
        about: "Values separated by commas, semicolons or bars",
        syntax: NamedSyntax::Table { dialect: Dialect::Spreadsheet, separators: b";,|", header: "" },
        is_generic: true,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "tsv",
        about: "Values separated by tabs",
        syntax: NamedSyntax::Table { dialect: Dialect::Spreadsheet, separators: b"\t", header: "" },
        is_generic: true,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "lines",
        about: "One host or URL a line",
        syntax: NamedSyntax::Lines,
        roles: &[(Host, "value")],
        is_generic: true,
        ..DEFAULT_DEFINITION
    },
];
