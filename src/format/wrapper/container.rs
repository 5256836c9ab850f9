//! Container runtimes' log files, which split long lines into pieces.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::prefix::iso_time_len;
use crate::format::Fields;

/// Where lines disagree, the greatest applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::format) enum Container {
    /// Docker's json-file, or a Kubernetes shipper's JSON.
    Json {
        /// Whether a whole line ends in a line feed, so that one without it continues.
        splits: bool,
        key: &'static str,
    },
    Cri,
}

/// Standard output and standard error are split apart, and their pieces may alternate.
#[derive(Clone, Copy)]
pub(in crate::format) struct Piece {
    pub(in crate::format) stream: usize,
    pub(in crate::format) continues: bool,
}

static STREAM_KEY: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br#"","stream":"std"#));

impl Container {
    pub(super) fn name(self) -> &'static str {
        if self == Self::Cri { "cri" } else { "docker" }
    }

    /// A shipper's object with a `message` key may itself be the log record.
    pub(in crate::format) fn is_docker(self) -> bool {
        matches!(self, Self::Json { key: "log", .. })
    }

    /// Returns the container type of a JSON `line` with these `fields`, and the wrapped text. Many logs have a
    /// `message`, so that key alone is not enough.
    pub(super) fn from_json<'a>(line: &[u8], fields: &'a Fields) -> Option<(Self, &'a [u8])> {
        let key = ["log", "message"].into_iter().find(|key| fields.get(key).is_some())?;
        let is_runtime_key = |name: &[u8]| name.starts_with(b"kubernetes.") || name.starts_with(b"container");
        let has_stream = matches!(fields.get("stream"), Some(b"stdout" | b"stderr"));
        if !has_stream && !fields.iter().any(|field| is_runtime_key(field.name)) {
            return None;
        }
        let splits = key == "log" && parse_docker_piece(line).is_some_and(|piece| !piece.continues);
        Some((Self::Json { splits, key }, fields.get(key)?))
    }

    /// The length of `2026-10-10T13:55:36.1Z stdout F `.
    #[inline]
    pub(super) fn cri_prefix(line: &[u8]) -> Option<usize> {
        parse_cri_piece(line).map(|(len, _)| len)
    }

    /// Whether a line is the start of a longer one, if this container splits lines at all.
    pub(in crate::format) fn may_continue(self, line: &[u8]) -> bool {
        (if self.is_docker() { parse_docker_piece(line) } else { self.piece(line) })
            .is_some_and(|piece| piece.continues)
    }

    #[inline]
    pub(in crate::format) fn piece(self, line: &[u8]) -> Option<Piece> {
        match self {
            Self::Json { splits: false, .. } => None,
            Self::Json { .. } => parse_docker_piece(line),
            Self::Cri => parse_cri_piece(line).map(|(_, piece)| piece),
        }
    }
}

fn parse_docker_piece(line: &[u8]) -> Option<Piece> {
    let (before, after) = line.split_at(STREAM_KEY.find(line)?);
    let backslashes = |text: &[u8]| text.iter().rev().take_while(|&&byte| byte == b'\\').count();
    let ends_line = before.strip_suffix(b"n").is_some_and(|text| backslashes(text) % 2 == 1);
    Some(Piece { stream: usize::from(after[STREAM_KEY.needle().len()..].starts_with(b"err")), continues: !ends_line })
}

#[inline]
fn parse_cri_piece(line: &[u8]) -> Option<(usize, Piece)> {
    let time = iso_time_len(line)?;
    match &line[time..] {
        [b' ', b's', b't', b'd', stream @ (b'o' | b'e'), _, _, b' ', tag @ (b'F' | b'P'), rest @ ..] => {
            let piece = Piece { stream: usize::from(*stream == b'e'), continues: *tag == b'P' };
            Some((line.len() - rest.strip_prefix(b" ").unwrap_or(rest).len(), piece))
        }
        _ => None,
    }
}
