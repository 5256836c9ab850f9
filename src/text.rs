//! Escapes bytes from logs into valid UTF-8 for JSON, CSV, TSV and terminals.

#![cfg_attr(not(feature = "pipeline"), allow(dead_code, reason = "some of these only serve the pipeline"))]

use std::io::Write;

/// Whether every byte passes `test`. The last fixed-length chunk overlaps the others, which avoids a remainder loop.
#[inline(always)]
fn are_all(text: &[u8], test: impl Fn(u8) -> bool + Copy) -> bool {
    #[inline(always)]
    fn in_runs<const N: usize>(text: &[u8], test: impl Fn(u8) -> bool) -> Option<bool> {
        let mut passed = text.last_chunk::<N>()?.map(|byte| u8::from(test(byte)));
        for run in text.as_chunks::<N>().0 {
            for at in 0..N {
                passed[at] &= u8::from(test(run[at]));
            }
        }
        Some(passed == [1; N])
    }
    in_runs::<16>(text, test)
        .or_else(|| in_runs::<8>(text, test))
        .unwrap_or_else(|| text.iter().all(|&byte| test(byte)))
}

/// The text `\xHH`, which is how servers write a byte that is not UTF-8.
fn escape_byte(byte: u8) -> [u8; 4] {
    let get_digit = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble)];
    [b'\\', b'x', get_digit(byte >> 4), get_digit(byte & 15)]
}

/// Calls `on_byte` for each byte of `text`, with invalid UTF-8 escaped as `\xHH`.
pub(crate) fn for_each_utf8_byte(text: &[u8], mut on_byte: impl FnMut(u8)) {
    for chunk in text.utf8_chunks() {
        chunk.valid().bytes().for_each(&mut on_byte);
        chunk.invalid().iter().copied().flat_map(escape_byte).for_each(&mut on_byte);
    }
}

/// For a fragment that may split a character: calls `on_byte` with every non-ASCII byte escaped as `\xHH`.
pub(crate) fn for_each_ascii_byte(text: &[u8], mut on_byte: impl FnMut(u8)) {
    for &byte in text {
        if byte.is_ascii() { on_byte(byte) } else { escape_byte(byte).into_iter().for_each(&mut on_byte) }
    }
}

pub(crate) fn push_json_string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    if are_all(text, is_plain_in_json) {
        out.extend_from_slice(text);
    } else {
        for_each_utf8_byte(text, |byte| if byte.is_ascii() { push_json_byte(out, byte) } else { out.push(byte) });
    }
    out.push(b'"');
}

/// Returns `before`, the quoted `name` and a colon.
pub(crate) fn build_json_field_prefix(before: &[u8], name: &str) -> Vec<u8> {
    let mut prefix = before.to_vec();
    push_json_string(&mut prefix, name.as_bytes());
    prefix.push(b':');
    prefix
}

#[inline(always)]
fn is_plain_in_json(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\')
}

/// One ASCII byte inside a JSON string.
pub(crate) fn push_json_byte(out: &mut Vec<u8>, byte: u8) {
    match byte {
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
        b'\n' => out.extend_from_slice(b"\\n"),
        b'\r' => out.extend_from_slice(b"\\r"),
        b'\t' => out.extend_from_slice(b"\\t"),
        b' '..=b'~' => out.push(byte),
        _ => drop(write!(out, "\\u{byte:04x}")),
    }
}

/// A cell of CSV or TSV, in quotes if it needs them. Only CSV is guarded against formulas, since TSV is for programs.
pub(crate) fn push_delimited(out: &mut Vec<u8>, text: &[u8], separator: u8) {
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != separator);
    let guard = (separator == b',' && needs_formula_guard(text)).then_some(b'\'');
    if are_all(text, is_plain) {
        out.extend(guard);
        return out.extend_from_slice(text);
    }
    if are_all(text, |byte| is_plain(byte) | (byte == separator)) {
        out.push(b'"');
        out.extend(guard);
        out.extend_from_slice(text);
        return out.push(b'"');
    }
    // Many TSV readers do not support quoting, and the others treat a quote inside a cell as a literal.
    let needs_quotes = |byte: &u8| [b'\n', b'\r', separator].contains(byte) || *byte == b'"' && separator == b',';
    let quote = (text.starts_with(b"\"") || text.iter().any(needs_quotes)).then_some(b'"');
    out.extend(quote.into_iter().chain(guard));
    for_each_utf8_byte(
        text,
        |byte| if byte == 0 || quote.is_some() { push_quoted_byte(out, byte) } else { out.push(byte) },
    );
    out.extend(quote);
}

/// One byte of UTF-8 inside a quoted cell. Many readers stop at a NUL.
pub(crate) fn push_quoted_byte(out: &mut Vec<u8>, byte: u8) {
    match byte {
        b'"' => out.extend_from_slice(b"\"\""),
        0 => out.extend(escape_byte(byte)),
        _ => out.push(byte),
    }
}

/// Whether a whole CSV cell needs a leading apostrophe. A signed number and a lone dash are not formulas.
#[inline(always)]
pub(crate) fn needs_formula_guard(text: &[u8]) -> bool {
    is_formula(text) && text != b"-" && !is_signed_number(text)
}

/// Accepts either decimal mark, digit grouping and an exponent.
fn is_signed_number(text: &[u8]) -> bool {
    let [b'-' | b'+', unsigned @ ..] = text else { return false };
    let mantissa_len = unsigned.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',')).count();
    let (mantissa, exponent) = unsigned.split_at(mantissa_len);
    let is_exponent = match exponent {
        [] => true,
        [b'e' | b'E', b'-' | b'+', digits @ ..] | [b'e' | b'E', digits @ ..] => {
            !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
        }
        _ => false,
    };
    is_exponent && mantissa.iter().any(u8::is_ascii_digit)
}

/// Whether this is a control or bidirectional override character, which a terminal would interpret.
pub(crate) fn is_hidden(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes the control characters of `text` for a terminal.
pub(crate) fn escape_control_chars(text: &str) -> String {
    text.chars()
        .map(|character| if is_hidden(character) { character.escape_default().to_string() } else { character.into() })
        .collect()
}

/// Whether a cell starts as a spreadsheet formula does.
pub(crate) fn is_formula(text: &[u8]) -> bool {
    matches!(text, [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', ..])
}
