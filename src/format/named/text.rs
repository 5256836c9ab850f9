//! The formats whose lines follow templates.

use super::{DEFAULT_DEFINITION, Named, NamedSyntax, TEXT, Text, variants};
use crate::{format::escape::Escaping, record::Role::*};

macro_rules! common {
    ($before:literal $(, $after:literal)*) => {
        concat!($before, r#"[$time_local] "$request" $status $body_bytes_sent"#, $($after),*)
    };
}

/// Formats that extend this one put their `$!` later.
macro_rules! combined {
    ($before:literal $(, $after:literal)*) => {
        concat!($before, r#"[$time_local] "$request" $status$! $body_bytes_sent "$http_referer" "$http_user_agent""#, $($after),*)
    };
}

macro_rules! proxy_manager {
    ($statuses:literal, $upstream:literal) => {
        concat!(
            "[$time_local] ",
            $statuses,
            r#" - $request_method $scheme $host "$request_uri" [Client $remote_addr$|] "#,
            "[Length $body_bytes_sent] [Gzip $gzip_ratio] ",
            $upstream,
            r#""$http_user_agent" "$http_referer""#
        )
    };
}

macro_rules! load_balancer {
    ($before:literal, $after:literal) => {
        concat!(
            $before,
            "${time:iso} ${elb:word} ${client:address}:$client_port ${target:word} ${request_processing_time:number}$| ",
            "${target_processing_time:number} ${response_processing_time:number} $status ${target_status:number} ",
            r#"$received_bytes $sent_bytes "$request"$! "$user_agent" ${ssl_cipher:word} ${ssl_protocol:word}"#,
            $after
        )
    };
}

macro_rules! s3 {
    ($request:literal, $referer_and_agent:literal) => {
        concat!(
            "$bucket_owner ${bucket:word} [$time_local] ${remote_ip:word} ${requester:word} ${request_id:word} ",
            "${operation:capitals} ${key:word} ",
            $request,
            " $status$| ${error_code:word} $bytes_sent ${object_size:number} ",
            "$total_time_ms $turn_around_time_ms ",
            $referer_and_agent,
            " ${version_id:word} ${host_id:word} ",
            "${signature_version:word} ${cipher_suite:word} ${authentication_type:word} ${host_header:word} ",
            "${tls_version:word} ${access_point_arn:word} ${acl_required:word}"
        )
    };
}

macro_rules! envoy {
    ($details:literal, $after:literal) => {
        concat!(
            r#"[${start_time:iso}] "$request" $status ${response_flags:word} "#,
            $details,
            "${bytes_received:number} $bytes_sent ${duration:number} ${upstream_service_time:number} ",
            r#""$forwarded_for"$| "$user_agent" "$request_id" "$authority" "$upstream_host""#,
            $after
        )
    };
}

macro_rules! istio {
    ($details:literal) => {
        envoy!($details, " ${upstream_cluster:word} ${upstream_local_address:word} ${downstream_local_address:word} ${downstream_remote_address:word} ${requested_server_name:word} ${route_name:word}")
    };
}

macro_rules! haproxy_http {
    ($($after:literal),*) => {
        concat!(
            r#"${client:word}:$client_port [$time_local] ${frontend:word} ${backend:word}/${server:word} $request_ms/$queue_ms/$connect_ms/$response_ms/$total_ms $status$| ${bytes_read:number} ${request_cookie:word} ${response_cookie:word} ${termination_state:word} ${connections:word} ${queues:word} ${capture:captures}"$request""#,
            $($after),*
        )
    };
}

/// `log-queries=extra` adds a serial number and a source, and `log-queries=proto` a protocol too.
/// `$tag` precedes them on standard error.
macro_rules! dnsmasq {
    ($(($tag:literal, $label:literal)),*) => {
        &[$(
            concat!($tag, $label, "[$type] $name from ${client:address}"),
            concat!($tag, "${serial:number} ${source:word} ", $label, "[$type] $name from ${client:address}$|"),
            concat!(
                $tag,
                "${protocol:capitals} ${serial:number} ${source:word} ",
                $label,
                "[$type] $name from ${client:address}$|"
            ),
        )*]
    };
}

macro_rules! unbound {
    ($policy:literal) => {
        concat!(
            "${_program}[$pid:${thread:word}] ${_level:word}: ",
            $policy,
            "${client:address} ${name:word} ${type:word} ",
            "${class:capitals}$| ${rcode:word} $resolve_seconds ${from_cache:number} ${size:number}"
        )
    };
}

const UNBOUND: Text = Text {
    templates: &[unbound!(""), unbound!("${policy:word} ")],
    others: &["$_"],
    marker: " IN",
    escaping: Escaping::None,
    ..TEXT
};

pub(super) static FORMATS: &[Named] = &[
    Named {
        names: "common",
        about: "Common Log Format",
        syntax: NamedSyntax::Text(Text {
            templates: &[common!("$remote_addr $ident $remote_user ", "$!"), common!("$remote_addr ", "$!")],
            ..TEXT
        }),
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "ovh",
        about: "OVH hosting: combined, with the host in place of ident",
        syntax: NamedSyntax::Text(Text {
            templates: &[combined!("${remote_addr:address} ${vhost:name} $remote_user ")],
            parse_only_templates: &[combined!("$remote_addr $vhost $remote_user ")],
            ..TEXT
        }),
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "combined nginx apache",
        about: "nginx's and Apache's default",
        syntax: NamedSyntax::Text(Text {
            templates: &[combined!("$remote_addr $ident $remote_user "), combined!("$remote_addr ")],
            parse_only_templates: &[combined!("$remote_addr $remote_user ")],
            ..TEXT
        }),
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "vhost_combined",
        about: "Combined, after the virtual host",
        syntax: NamedSyntax::Text(Text {
            templates: &[
                combined!("$vhost $remote_addr $ident $remote_user "),
                r#"$vhost $remote_addr $ident $remote_user [$time_local] (${request_time} s) "$request" $status$! $body_bytes_sent "$http_referer" "$http_user_agent""#,
                combined!("${host:lone} ${remote_addr:address} $ident $remote_user "),
            ],
            parse_only_templates: &[
                combined!("${host:lone} $remote_addr $ident $remote_user "),
                combined!("$remote_addr $ident $remote_user "),
                combined!("$remote_addr $remote_user "),
            ],
            ..TEXT
        }),
        roles: &[(Host, "vhost|host")],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "forward_proxy_clf forward_proxy",
        about: "Common or combined, with absolute URLs and CONNECT",
        syntax: NamedSyntax::Text(Text {
            parse_only_templates: &[combined!("$remote_addr $ident $remote_user "), combined!("$remote_addr ")],
            ..TEXT
        }),
        roles: &[(Host, "request.target")],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "ingress_nginx",
        about: "Kubernetes ingress-nginx",
        syntax: NamedSyntax::Text(Text {
            templates: &[combined!(
                "$remote_addr $ident $remote_user ",
                " $request_length $request_time [$proxy_upstream_name]$! [$proxy_alternative_upstream_name] $upstream_addr ",
                "$upstream_response_length $upstream_response_time $upstream_status ${req_id:word}"
            )],
            others: &["${_:capitals} $_.go:${_:number}]$|"],
            marker: "] \"",
            ..TEXT
        }),
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "traefik_clf",
        about: "Traefik's default",
        syntax: NamedSyntax::Text(Text {
            templates: &[
                combined!(
                    "$remote_addr $ident $remote_user ",
                    r#" $request_count "$router" "$backend" ${duration:number}$!"#
                ),
                common!(
                    "$remote_addr $ident $remote_user ",
                    r#" ${http_referer:number} "$http_user_agent" $request_count "$router" "$backend" ${duration:number}$!"#
                ),
                combined!(
                    "$remote_addr $ident $remote_user ",
                    " $request_count ${router:number} ${backend:number} ${duration:number}$!"
                ),
                common!(
                    "$remote_addr $ident $remote_user ",
                    " ${http_referer:number} ${http_user_agent:number} $request_count $router $backend ${duration:number}$!"
                ),
            ],
            marker: "] \"",
            ..TEXT
        }),
        roles: &[(Duration, "duration in ms")],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "nginx_proxy_manager",
        about: "Nginx Proxy Manager",
        syntax: NamedSyntax::Text(Text {
            templates: &[
                proxy_manager!("${cache_status:word} $upstream_status $status", "[Sent-to $server] "),
                proxy_manager!("$status", ""),
            ],
            parse_only_templates: &[combined!("$remote_addr $ident $remote_user ")],
            ..TEXT
        }),
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "squid",
        about: "Squid's native format",
        syntax: NamedSyntax::Text(Text {
            templates: &[
                "$msec $request_time_ms ${remote_addr:word} ${result:capitals}/$status$| $bytes_sent $request_method ${url:word}$! ${remote_user:word} ${hierarchy:word}/${peer:word} ${content_type:word}",
            ],
            escaping: Escaping::None,
            is_padded: true,
            ..TEXT
        }),
        roles: &[(Host, "url")],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "alb",
        about: "AWS Application Load Balancer",
        syntax: NamedSyntax::Text(Text {
            templates: &[load_balancer!(
                "${type:word} ",
                r#" ${target_group_arn:word} "$trace_id" "$domain_name" "$chosen_cert_arn" ${matched_rule_priority:word} ${request_creation_time:word} "$actions_executed" "$redirect_url" "$error_reason" "$target_list" "$target_status_list" "$classification" "$classification_reason" ${conn_trace_id:word} "$transformed_host" "$transformed_uri" "$request_transform_status" ${ip_address:word} ${target_error_code:word} ${elb_error_code:word}"#
            )],
            ..TEXT
        }),
        roles: LOAD_BALANCER_ROLES,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "elb_classic elb",
        about: "AWS Classic Load Balancer",
        syntax: NamedSyntax::Text(Text { templates: &[load_balancer!("", "")], ..TEXT }),
        roles: LOAD_BALANCER_ROLES,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "s3_access s3",
        about: "Amazon S3 server access",
        syntax: NamedSyntax::Text(Text {
            templates: &[
                s3!(r#""$request""#, r#""$referer" "${user_agent:greedy}""#),
                s3!(r#""$request""#, r#"${referer:number} "${user_agent:greedy}""#),
                s3!(r#""$request""#, r#""$referer" ${user_agent:number}"#),
                s3!(r#""$request""#, "${referer:number} ${user_agent:number}"),
                s3!("${request:number}", r#""$referer" "${user_agent:greedy}""#),
                s3!("${request:number}", "${referer:number} ${user_agent:number}"),
            ],
            escaping: Escaping::None,
            ..TEXT
        }),
        roles: &[(Host, "host_header"), (Duration, "total_time_ms in ms")],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "envoy",
        about: "Envoy's default",
        syntax: NamedSyntax::Text(Text {
            templates: &[envoy!("", "")],
            marker: "] \"",
            escaping: Escaping::None,
            ..TEXT
        }),
        roles: &[(Client, "forwarded_for"), (Duration, "duration in ms")],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "istio",
        about: "Istio's default",
        syntax: NamedSyntax::Text(Text {
            templates: &[
                istio!(r#"$response_code_details ${termination_details:word} "$transport_failure" "#),
                istio!(r#"$response_code_details{$reason} ${termination_details:word} "$transport_failure" "#),
                istio!(r#""$mixer_status" "$transport_failure" "#),
                istio!(r#""$transport_failure" "#),
            ],
            parse_only_templates: &[envoy!("", "")],
            marker: "] \"",
            escaping: Escaping::None,
            ..TEXT
        }),
        roles: &[
            (Host, "authority|requested_server_name"),
            (Client, "forwarded_for|downstream_remote_address"),
            (Duration, "duration in ms"),
        ],
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "haproxy",
        about: "HAProxy's httplog, httpslog and tcplog",
        syntax: NamedSyntax::Text(Text {
            templates: &[
                haproxy_http!(
                    " ${fc_err:number}/${ssl_fc_err:word}/${ssl_c_err:word}/${ssl_c_ca_err:word}/${ssl_resumed:word} ",
                    "${sni:word}/${ssl_version:word}/${ssl_cipher:word}"
                ),
                haproxy_http!(),
                "${client:word}:$client_port [$time_local] ${frontend:word} ${backend:word}/${server:word} $queue_ms/$connect_ms/${total_ms:timer} ${bytes_read:number}$| ${termination_state:word} ${connections:word} ${queues:word}",
            ],
            others: &["${_:word} [$_time_local] ${_:word}: $_$|", "[${_:capitals}]$|"],
            marker: "] ",
            escaping: Escaping::Hash,
            ..TEXT
        }),
        roles: &[
            (Host, "request.target if request.target=http | request.method=CONNECT else sni"),
            (Bytes, "bytes_read"),
            (Duration, "total_ms in ms"),
        ],
        detect_variant: variants::detect_haproxy_host,
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "dnsmasq pihole",
        about: "dnsmasq and Pi-hole queries",
        syntax: NamedSyntax::Text(Text {
            templates: dnsmasq![("", "query"), ("dnsmasq${_}: ", "query"), ("", "auth"), ("dnsmasq${_}: ", "auth")],
            // A name may contain ` from `.
            parse_only_templates: &[
                "${_}query[$type] ${name:greedy} from ${client:address}",
                "${_}auth[$type] ${name:greedy} from ${client:address}",
            ],
            others: &["$_"],
            marker: " from ",
            escaping: Escaping::None,
            ..TEXT
        }),
        roles: &[(Host, "name")],
        query_name_field: "name",
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "unbound",
        about: "Unbound queries",
        syntax: NamedSyntax::Text(UNBOUND),
        requests: "!rcode",
        roles: &[(Host, "name"), (Status, ""), (Bytes, "")],
        query_name_field: "name",
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "unbound_replies",
        about: "Unbound replies, where queries are not logged",
        syntax: NamedSyntax::Text(UNBOUND),
        requests: "rcode",
        superseded_by: "unbound",
        roles: &[(Host, "name"), (Duration, "resolve_seconds in s")],
        query_name_field: "name",
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "bind",
        about: "BIND queries",
        syntax: NamedSyntax::Text(Text {
            templates: &[
                "${category}client @${client_object:word} ${client:address}#${port:number} ${context}query: ${name:word} ${class:capitals}$| ${type:word} ${flags:word} ($server)",
                "${category}client ${client:address}#${port:number} ${context}query: ${name:word} ${class:capitals}$| ${type:word} ${flags:word} ($server)",
            ],
            marker: " query: ",
            escaping: Escaping::Digits(10),
            ..TEXT
        }),
        roles: &[(Host, "name")],
        query_name_field: "name",
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "coredns",
        about: "CoreDNS's log plugin",
        syntax: NamedSyntax::Text(Text {
            templates: &[
                r#"[INFO] ${client:address} - ${id:number} "${type:word} ${class:capitals} ${name:word} ${protocol:word}$| ${request_size:number} ${dnssec:word} $buffer_size" ${rcode:word} ${flags:word} ${size:number} ${duration:number}"#,
                r#"${client:address} - [$time_local] ${id:number} "${type:word} ${class:capitals} ${name:word} ${protocol:word}$| ${request_size:number} ${dnssec:word} $buffer_size" ${rcode:word} ${flags:word} ${size:number} ${duration:number}"#,
            ],
            marker: " - ",
            escaping: Escaping::Digits(10),
            ..TEXT
        }),
        roles: &[(Host, "name"), (Duration, "duration in s")],
        query_name_field: "name",
        ..DEFAULT_DEFINITION
    },
    Named {
        names: "route53_public route53",
        about: "Route 53 public DNS queries",
        syntax: NamedSyntax::Text(Text {
            templates: &[
                "1.0 ${time:iso} ${zone_id:word} ${name:word} ${type:word} ${rcode:capitals}$| ${protocol:word} ${edge_location:word} ${client:word} ${client_subnet:word}",
            ],
            escaping: Escaping::Digits(8),
            ..TEXT
        }),
        roles: &[(Host, "name")],
        query_name_field: "name",
        ..DEFAULT_DEFINITION
    },
];

const LOAD_BALANCER_ROLES: &[(crate::record::Role, &str)] = &[
    (Host, "request.target"),
    (Bytes, "sent_bytes"),
    // A timer is -1 after a timeout, and where the load balancer answers itself.
    (
        Duration,
        "request_processing_time + target_processing_time + response_processing_time in s \
         else time - request_creation_time",
    ),
];
