//! A format string as it stands in a server's configuration, with or without its directive and quotes.

use std::sync::Arc;

use super::{
    Piece, Template, Templates, percent,
    times::{TimeRole, resolve_time_codes},
    variables,
};
use crate::{
    bytes::Padded,
    format::{Fields, FormatError, Syntax, escape::Escaping},
    record::Role,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Server {
    Nginx,
    Apache,
    Squid,
}

/// A parsed server format string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::format) struct LogFormat {
    pub(in crate::format) syntax: Syntax,
    pub(in crate::format) roles: Vec<(Role, String)>,
    pub(in crate::format) time_layout: Option<Arc<str>>,
}

impl LogFormat {
    pub(in crate::format) fn parse(config: &str) -> Result<Self, FormatError> {
        let config = config.trim_matches(['\r', '\n']).replace("\\\r\n", "").replace("\\\n", "");
        let (server, text, is_escaped) = parse_format_string(&config).map_err(FormatError::BadLogFormat)?;
        let pieces = match server {
            Server::Nginx => Ok(variables::pieces(&text)),
            Server::Apache => percent::apache(&text),
            Server::Squid => percent::squid(&text),
        };
        let mut pieces = pieces.map_err(FormatError::BadLogFormat)?;
        if !pieces.iter().any(|piece| matches!(piece, Piece::Field(_))) {
            let cause = "it has no $variable or %code. In a shell, put it in single quotes";
            return Err(FormatError::BadLogFormat(cause.to_owned()));
        }
        let time = resolve_time_codes(&mut pieces);
        let time_layout = time.as_ref().and_then(TimeRole::get_layout).map(Arc::from);
        if let Some(roles) = infer_json_roles(&pieces, time.as_ref()) {
            return Ok(Self { syntax: Syntax::Json, roles, time_layout });
        }
        let escaping = if is_escaped { Escaping::Backslash } else { Escaping::None };
        let records = vec![Template::compile(pieces, escaping, server == Server::Squid)];
        Ok(Self {
            syntax: Syntax::Templates(Arc::new(Templates { records, ..Templates::default() })),
            roles: time.iter().map(|time| (Role::Time, time.fields.join(" + ") + time.get_unit())).collect(),
            time_layout,
        })
    }
}

/// Returns the server, its format string, and whether it escapes values.
fn parse_format_string(config: &str) -> Result<(Server, String, bool), String> {
    let (directive, rest) = config.trim().split_once(char::is_whitespace).unwrap_or_default();
    let after_name = || rest.trim_start().split_once(char::is_whitespace).unwrap_or_default().1;
    let unclosed = "a quote is not closed; add the closing quote";
    let no_format_string = "the directive has no format string; pass the whole directive";
    let (server, words) = match directive.to_ascii_lowercase().as_str() {
        "log_format" => (Server::Nginx, split_words(after_name()).ok_or(unclosed)?),
        "customlog" | "globallog" => {
            (Server::Apache, split_words(rest).ok_or(unclosed)?.drain(..).skip(1).take(1).collect())
        }
        "logformat" if rest.trim_start().starts_with(['"', '\'']) => {
            (Server::Apache, split_words(rest).ok_or(unclosed)?.drain(..1).collect())
        }
        "logformat" => return Ok((Server::Squid, unescape_text(after_name().trim()), true)),
        _ => {
            let server = match config.matches('$').count() >= config.matches('%').count() {
                true => Server::Nginx,
                false if percent::is_squid(config) => Server::Squid,
                false => Server::Apache,
            };
            // Quotes at the ends may be the log's own: `"$host" "$request"`.
            let is_quoted = |words: &Vec<(bool, String)>| match (config.trim_start().as_bytes(), &words[..]) {
                ([b'\'', ..], _) if words.iter().all(|(is_quoted, _)| *is_quoted) => true,
                ([b'"' | b'\'', ..], [(_, format)] | [(_, format), (false, _)]) => {
                    format.matches(['$', '%']).count() > 1
                        && !words[1..].iter().any(|(_, name)| name.contains(['$', '%']))
                }
                _ => config.trim_start().starts_with("escape="),
            };
            let words = split_words(config).filter(is_quoted).unwrap_or_else(|| vec![(true, unescape_text(config))]);
            (server, words.into_iter().filter(|(is_quoted, word)| *is_quoted || word.starts_with("escape=")).collect())
        }
    };
    let (options, strings): (Vec<_>, Vec<_>) =
        words.into_iter().partition(|(is_quoted, word)| !is_quoted && word.starts_with("escape="));
    let text: String = strings.into_iter().map(|(_, word)| word).collect();
    if text.is_empty() {
        Err(no_format_string.to_owned())
    } else {
        Ok((server, text, options.iter().all(|(_, word)| word != "escape=none")))
    }
}

/// The words of a directive, up to its semicolon, each with whether it was quoted.
fn split_words(mut text: &str) -> Option<Vec<(bool, String)>> {
    let mut words = Vec::new();
    loop {
        text = text.trim_start();
        let len = match text.chars().next() {
            None | Some(';') => return Some(words),
            Some('#') => text.find('\n').unwrap_or(text.len()),
            Some(quote @ ('"' | '\'')) => {
                let mut is_escaped = false;
                let len = text[1..].find(|letter| {
                    let closes = letter == quote && !is_escaped;
                    is_escaped = letter == '\\' && !is_escaped;
                    closes
                })?;
                words.push((true, unescape_text(&text[1..=len])));
                len + 2
            }
            _ => {
                let len = text.find(|letter: char| letter.is_whitespace() || letter == ';').unwrap_or(text.len());
                words.push((false, unescape_text(&text[..len])));
                len
            }
        };
        text = &text[len..];
    }
}

fn unescape_text(text: &str) -> String {
    let unescape = |part: &str| part.replace("\\\"", "\"").replace("\\'", "'").replace("\\t", "\t");
    text.split("\\\\").map(unescape).collect::<Vec<_>>().join("\\")
}

/// If the format writes JSON, assigns each role to the key of its variable.
fn infer_json_roles(pieces: &[Piece], time: Option<&TimeRole>) -> Option<Vec<(Role, String)>> {
    let format_piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        // The colon ends the name, since fixed text such as a time's `Z` may follow.
        Piece::Field(field) => format!("${}:", field.name),
        _ => String::new(),
    };
    let text = pieces.iter().map(format_piece).collect::<String>();
    let mut members = Fields::default();
    let is_object =
        Syntax::Json.parser(&[], false).fields(0, Padded::copied(text.as_bytes(), &mut Vec::new()), &mut members);
    if !is_object {
        return None;
    }
    let variable = |value: &[u8]| {
        let value = String::from_utf8_lossy(value);
        let mut names = value.split('$').skip(1).filter_map(|rest| rest.split(':').next());
        names.find(|name| *name != "scheme").unwrap_or_default().to_owned()
    };
    let variables: Vec<String> = members.iter().map(|member| variable(member.value)).collect();
    let get_key = |index: usize| String::from_utf8_lossy(members.at(index).name);
    let assign = |role: Role| {
        if let Some(time) = time.filter(|_| role == Role::Time) {
            let find_key = |field: &String| variables.iter().position(|variable| variable == field).map(get_key);
            let keys: Vec<_> = time.fields.iter().filter_map(find_key).collect();
            return Some((role, keys.join(" + ") + time.get_unit()));
        }
        let (index, unit) = role.find_among(variables.iter().map(String::as_str), |_| true)?;
        Some((role, format!("{}{unit}", get_key(index))))
    };
    Some(Role::ALL.into_iter().filter_map(assign).collect())
}
