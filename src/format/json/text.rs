//! A non-validating JSON tokenizer.

use crate::format::{
    escape::{Escaping, closing_quote},
    fields::{Fields, ValueKind},
};

/// Objects nested deeper than this are one value, not several fields.
const MAX_FLATTENED_DEPTH: usize = 16;

/// The offsets of a line's outer braces.
#[inline(always)]
pub(super) fn object_bounds(line: &[u8]) -> Option<(usize, usize)> {
    if let [b'{', .., b'}'] = line {
        return Some((0, line.len() - 1));
    }
    // Concatenated files keep their byte order marks.
    let start = skip_space(line, if line.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
    let object = line[start..].trim_ascii_end();
    matches!(object, [b'{', .., b'}']).then(|| (start, start + object.len() - 1))
}

#[inline(always)]
pub(super) fn skip_space(text: &[u8], mut at: usize) -> usize {
    while text.get(at).is_some_and(|&byte| byte <= b' ') {
        at += 1;
    }
    at
}

/// Returns the offset of the value, if the next token at `at` is a colon.
#[inline(always)]
pub(super) fn after_colon(text: &[u8], at: usize) -> Option<usize> {
    let colon = skip_space(text, at);
    (text.get(colon) == Some(&b':')).then(|| skip_space(text, colon + 1))
}

pub(super) fn value_end(text: &[u8], start: usize) -> usize {
    let mut at = start;
    let mut depth = 0usize;
    while let Some(&byte) = text.get(at) {
        match byte {
            b',' | b'}' | b']' | ..=b' ' if depth == 0 => break,
            b'"' => at = closing_quote(text, at + 1).unwrap_or(text.len() - 1),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}

/// Lists an object's members, with nested objects under dotted names. `path` is the object's own, with its dot.
pub(super) fn flatten(object: &[u8], path: &mut Vec<u8>, depth: usize, fields: &mut Fields) -> Option<()> {
    let prefix = path.len();
    let mut at = skip_space(object, 1);
    while *object.get(at)? == b'"' {
        let key_end = closing_quote(object, at + 1)?;
        path.truncate(prefix);
        Escaping::Backslash.decode(&object[at + 1..key_end], path);
        let start = after_colon(object, key_end + 1)?;
        let end = value_end(object, start);
        match &object[start..end] {
            inner @ [b'{', rest @ ..] if depth < MAX_FLATTENED_DEPTH && rest.trim_ascii() != b"}" => {
                path.push(b'.');
                flatten(inner, path, depth + 1, fields)?;
            }
            [b'"', text @ .., b'"'] => fields.push(path, ValueKind::Text, |to| Escaping::Backslash.decode(text, to)),
            b"null" | b"" => fields.push(path, ValueKind::Null, |_| {}),
            literal => fields.push(path, ValueKind::Literal, |to| to.extend_from_slice(literal)),
        }
        at = skip_space(object, end);
        if object.get(at) == Some(&b',') {
            at = skip_space(object, at + 1);
        }
    }
    (object[at..] == *b"}").then_some(())
}
