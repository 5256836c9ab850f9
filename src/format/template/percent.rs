//! Apache's and Squid's notations for templates. Their codes become fields under nginx's names.

use super::{Class, Field, Piece, times::TimeSource};

const APACHE_CODES: &str = "a=remote_addr h=remote_addr A=server_addr l=ident u=remote_user r=request s=status \
    b=body_bytes_sent B=body_bytes_sent O=bytes_sent I=request_length S=transferred_bytes D=request_time_us \
    T=request_time v=server_name V=host p=server_port P=pid m=request_method U=uri q=query_string H=server_protocol \
    f=request_filename k=keepalive_count L=log_id R=handler X=connection_status ^FB=first_byte_us";
/// The codes whose argument completes the name.
const APACHE_FAMILIES: &str = "i=http_ o=sent_http_ C=cookie_ e=env_ n=note_ x= c=ssl_ ^ti=trailer_ ^to=sent_trailer_";

/// The layout of Apache's `%t` and Squid's `%tl`.
const COMMON_TIME_LAYOUT: &str = "%d/%b/%Y:%T %z";
/// The name of Apache's `%s` where `%>s` is logged too. They differ after an internal redirect.
const ORIGINAL_STATUS: &str = "original_status";

const SQUID_CODES: &str = ">a=remote_addr >A=remote_host >p=remote_port la=server_addr lp=server_port <a=peer_addr \
    <A=peer_name <p=peer_port ts=epoch_seconds tu=fraction_ms tS=start_time tr=request_time_ms dt=dns_ms <pt=peer_ms \
    <tt=peers_ms un=remote_user ul=login ui=ident rm=request_method >rm=request_method ru=url >ru=url >rd=domain \
    rp=uri >rp=uri >rs=scheme rv=http_version >rv=http_version >Hs=status Hs=status <Hs=peer_status <st=bytes_sent \
    >st=request_length st=transferred_bytes Ss=result Sh=hierarchy mt=content_type >sni=sni >h=request_headers \
    <h=reply_headers <ru=request_url <rd=domain_name";
const SQUID_FAMILIES: &str = ">h=http_ >ha=adapted_http_ <h=sent_http_ note=note_";

fn find_code_name<'a>(table: &'a str, code: &str) -> Option<&'a str> {
    table
        .split_whitespace()
        .filter_map(|entry| entry.split_once('='))
        .find(|entry| entry.0 == code)
        .map(|entry| entry.1)
}

/// Whether a format has one of Squid's usual codes. None of them is Apache's.
pub(super) fn is_squid(text: &str) -> bool {
    let codes =
        ["%>a", "%>A", "ts.%", "%tl", "%tg", "%ru", "%>ru", "%>rd", "%rm", "%Ss", "Hs", "%<st", "}>h", "%>h", "::"];
    text.contains('%') && codes.iter().any(|code| text.contains(code))
}

/// Tokenizes `text`. `directive` parses what follows each `%`, and returns the remainder.
fn tokenize(
    mut text: &str,
    directive: impl for<'a> Fn(&'a str, &mut Vec<Piece>) -> Option<&'a str>,
) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    while let Some((before, rest)) = text.split_once('%') {
        pieces.push(Piece::Text(before.to_owned()));
        text = match rest.strip_prefix('%') {
            Some(rest) => {
                pieces.push(Piece::Text("%".to_owned()));
                rest
            }
            None => directive(rest, &mut pieces).ok_or_else(|| {
                format!(
                    "%{} is not a known code; correct it, or write %% for a literal percent sign",
                    rest.split(' ').next().unwrap_or_default()
                )
            })?,
        };
    }
    pieces.push(Piece::Text(text.to_owned()));
    Ok(pieces)
}

fn split_argument(text: &str) -> (Option<&str>, &str) {
    let split = text.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    split.map_or((None, text), |(argument, rest)| (Some(argument), rest))
}

fn create_family_field(prefix: &str, argument: &str) -> Field {
    Field::from_name(&format!("{prefix}{}", argument.to_ascii_lowercase().replace('-', "_")))
}

fn create_common_time_field(source: TimeSource) -> Field {
    Field { name: "time_local".to_owned(), ..Field::from_time_layout(COMMON_TIME_LAYOUT, source) }
}

/// Appends the pieces of `%{argument}t`.
fn push_apache_time(argument: &str, pieces: &mut Vec<Piece>) {
    let (source, layout) = match argument.split_once(':').unwrap_or((argument, "")) {
        ("begin", layout) => (TimeSource::RequestStart, layout),
        ("end", layout) => (TimeSource::RequestEnd, layout),
        _ => (TimeSource::RequestStart, argument),
    };
    let field = match layout {
        "" => {
            let field = Piece::Field(create_common_time_field(source));
            return pieces.extend([Piece::Text("[".into()), field, Piece::Text("]".into())]);
        }
        "sec" => Field::from_epoch_layout("%s", source),
        "msec" | "usec" => Field::from_epoch_layout("%s%f", source),
        "msec_frac" | "usec_frac" => Field::from_time_layout("%f", source),
        _ => Field::from_time_layout(layout, source),
    };
    pieces.push(Piece::Field(field));
}

pub(super) fn apache(text: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = tokenize(text, |text, pieces| {
        let modifiers = ['<', '>', '!', ',', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9'];
        let (argument, rest) = split_argument(text.trim_start_matches(modifiers));
        let rest = rest.trim_start_matches(modifiers);
        let is_final_request = text[..text.len() - rest.len()].contains('>');
        let (code, rest) = rest.split_at_checked(if rest.starts_with('^') { 3 } else { 1 })?;
        let field = match (code, argument.map(str::to_ascii_lowercase).as_deref()) {
            ("t", _) => {
                push_apache_time(argument.unwrap_or_default(), pieces);
                return Some(rest);
            }
            ("s", _) if !is_final_request => Field { class: Some(Class::Number), ..Field::from_name(ORIGINAL_STATUS) },
            ("T", Some(unit @ ("ms" | "us"))) => Field::from_name(&format!("request_time_{unit}")),
            ("p", Some("remote")) => Field::from_name("remote_port"),
            ("a" | "h", Some("c")) => Field::from_name("peer_addr"),
            _ => match find_code_name(APACHE_FAMILIES, code).zip(argument) {
                Some((prefix, argument)) => create_family_field(prefix, argument),
                None => Field::from_name(find_code_name(APACHE_CODES, code)?),
            },
        };
        pieces.push(Piece::Field(field));
        Some(rest)
    })?;
    rename_if_unique(&mut pieces, ORIGINAL_STATUS, "status");
    Ok(pieces)
}

/// Renames the fields called `old_name`, unless a field is already called `new_name`.
fn rename_if_unique(pieces: &mut [Piece], old_name: &str, new_name: &str) {
    if pieces.iter().any(|piece| matches!(piece, Piece::Field(field) if field.name == new_name)) {
        return;
    }
    for piece in pieces {
        if let Piece::Field(field) = piece
            && field.name == old_name
        {
            new_name.clone_into(&mut field.name);
        }
    }
}

pub(super) fn squid(text: &str) -> Result<Vec<Piece>, String> {
    tokenize(text, |text, pieces| {
        let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || "\"'[#/-.".contains(letter));
        let (before, rest) = split_argument(rest);
        let is_module = |(module, _): &(&str, &str)| module.bytes().all(|byte| byte.is_ascii_alphabetic());
        let (module, rest) = rest.split_once("::").filter(is_module).unwrap_or(("http", rest));
        let name = rest.strip_prefix(['<', '>']).unwrap_or(rest);
        let name_len = name.find(|letter: char| !letter.is_ascii_alphabetic() && letter != '_').unwrap_or(name.len());
        let name_len = name[..name_len].trim_end_matches('_').len();
        let (code, rest) = rest.split_at(rest.len() - name.len() + Some(name_len).filter(|&len| len > 0)?);
        let (after, rest) = split_argument(rest);
        let field = match (code, before.or(after)) {
            // These modules reuse HTTP's codes for their own transactions.
            _ if matches!(module, "icap" | "adapt") => {
                Field::from_name(&format!("{module}_{}", code.trim_start_matches(['<', '>'])))
            }
            ("tl", None) => create_common_time_field(TimeSource::RequestStart),
            ("tl", Some(layout)) => Field::from_time_layout(layout, TimeSource::RequestStart),
            ("tg", layout) => Field::from_time_layout(layout.unwrap_or("%d/%b/%Y:%T"), TimeSource::Utc),
            (_, argument) => match find_code_name(SQUID_FAMILIES, code).zip(argument) {
                Some((prefix, argument)) => create_family_field(prefix, argument),
                None => {
                    Field::from_name(find_code_name(SQUID_CODES, code).unwrap_or(code.trim_start_matches(['<', '>'])))
                }
            },
        };
        pieces.push(Piece::Field(field));
        Some(rest)
    })
}
