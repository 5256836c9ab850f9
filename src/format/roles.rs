//! The conventional field names of each role.

use crate::record::Role;

/// The middle of a request line, which names the host in a forward proxy's log.
pub(super) const REQUEST_TARGET: &str = "request.target";

impl Role {
    /// Whether a column of this name is likely to hold a host.
    pub(super) fn is_conventional_name(name: &str) -> bool {
        [Self::Host, Self::Referer].iter().any(|role| role.find_among([name].into_iter(), |_| true).is_some())
    }

    /// Returns the index of the usable field whose name ranks highest for this role, and the unit that the name
    /// implies, in the form ` in ms`.
    pub(super) fn find_among<'a>(
        self,
        fields: impl Iterator<Item = &'a str>,
        is_usable: impl Fn(usize) -> bool,
    ) -> Option<(usize, &'static str)> {
        let usable = fields.enumerate().filter(|(index, _)| is_usable(*index));
        // Merged fields use the first field's name.
        let fields: Vec<_> = usable
            .map(|(index, name)| {
                (index, name, normalize_name(name.split('+').next().unwrap_or(name)).collect::<Vec<u8>>())
            })
            .collect();
        self.conventional_names().iter().find_map(|&(names, unit)| {
            names.split_ascii_whitespace().find_map(|conventional| {
                let exact = fields.iter().find(|(_, name, _)| *name == conventional);
                let similar =
                    || fields.iter().find(|(.., plain)| normalize_name(conventional).eq(plain.iter().copied()));
                exact.or_else(similar).map(|(index, ..)| (*index, unit))
            })
        })
    }

    /// In descending priority. URL fields rank below host fields, and so does the SNI, which plain HTTP lacks.
    fn conventional_names(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Host => &[(
                "x-host-header host http_host request_host req_host vhost virtual_host authority cs-host server_name domain \
                 domain_name fqdn request.headers.host req.headers.host headers.host request.hostname req.hostname \
                 http.hostname url.domain url.host qname query_name hostname website site hosts \
                 domains url request_url req_url http_url full_url page_url url.full url.original link href urls \
                 sni ssl_server_name ssl_preread_server_name ssl_tls_sni request.target",
                "",
            )],
            Self::Referer => &[(
                "referer referrer http_referer http_referrer request_referer request_referrer referer_url referrer_url \
                 http.request.referrer request.headers.referer req.headers.referer headers.referer cs-referer",
                "",
            )],
            Self::Client => &[(
                "remote_addr client_ip client remote_ip remote_address client_addr client_address remote_host \
                 src_ip source_ip request.remote_ip req.remote_address c-ip ip ip_address proxy_protocol_addr",
                "",
            )],
            Self::Status => &[(
                "status status_code response_status http_status response_code res.status_code response.status \
                 http.status_code sc-status rcode",
                "",
            )],
            Self::Bytes => &[(
                "bytes body_bytes_sent bytes_sent response_bytes response_size resp_bytes bytes_out sc-bytes size length",
                "",
            )],
            Self::Duration => &[
                ("request_time_ns duration_ns latency_ns elapsed_ns", " in ns"),
                ("request_time_us duration_us latency_us elapsed_us response_time_us", " in us"),
                ("request_time_ms duration_ms latency_ms elapsed_ms response_time_ms time_taken_ms took_ms", " in ms"),
                ("request_time reqtime duration_s duration_sec duration_seconds latency_seconds", " in s"),
                ("duration latency elapsed response_time time_taken took", ""),
                ("session_time", " in s"),
            ],
            Self::Time => &[(
                "timestamp time_iso8601 time_local time datetime ts msec start_time event_time created_at epoch_seconds date",
                "",
            )],
        }
    }
}

/// `httpHost`, `HTTP-Host` and `http.host` are all `httphost`.
fn normalize_name(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).map(|byte| byte.to_ascii_lowercase())
}
