//! DNS query names. They are not URLs: a label may hold any byte, and `\DDD` and `\X` are escapes (RFC 1035).

use std::io::Write;

use crate::list::{Problem, label::international_to_ascii};

/// An escape takes four bytes, and a valid name has at most 253 labels and dots.
const MAX_PRESENTATION_LEN: usize = 1024;

/// The labels of a query name, unescaped and in lower case.
pub(super) struct QueryName {
    labels: Vec<Vec<u8>>,
}

fn is_host_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_')
}

impl QueryName {
    /// Drops one trailing dot and one leading `*` label.
    pub(super) fn parse(mut text: &[u8]) -> Result<Self, Problem> {
        if text.len() > MAX_PRESENTATION_LEN {
            return Err(Problem::LongName);
        }
        let mut labels = Vec::new();
        let mut label = Vec::new();
        while let Some(&byte) = text.split_off_first() {
            match byte {
                b'.' => labels.push(std::mem::take(&mut label)),
                b'\\' => label.push(take_escaped_byte(&mut text).to_ascii_lowercase()),
                _ => label.push(byte.to_ascii_lowercase()),
            }
        }
        if !label.is_empty() {
            labels.push(label);
        }
        if labels.len() > 1 && labels[0] == b"*" {
            labels.remove(0);
        }
        Ok(Self { labels })
    }

    /// Converts the labels that are valid international ones to punycode. Returns whether there were any.
    pub(super) fn convert_international_labels(&mut self) -> bool {
        let mut has_changed = false;
        for label in self.labels.iter_mut().filter(|label| !label.is_ascii()) {
            if let Ok(converted) = international_to_ascii(label).map(|ascii| ascii.as_bytes().to_vec()) {
                *label = converted;
                has_changed = true;
            }
        }
        has_changed
    }

    /// The name with `_` for each byte that a host cannot have, so that the list can be applied to it.
    pub(super) fn to_masked_host(&self) -> Vec<u8> {
        self.join_labels(|_, host| host.push(b'_'))
    }

    /// The name with `\DDD` for each byte that a host cannot have. It is ASCII.
    pub(super) fn to_escaped_host(&self) -> Vec<u8> {
        self.join_labels(|byte, host| drop(write!(host, "\\{byte:03}")))
    }

    fn join_labels(&self, push_other_byte: impl Fn(u8, &mut Vec<u8>)) -> Vec<u8> {
        let mut host = Vec::new();
        for label in &self.labels {
            for &byte in label {
                if is_host_byte(byte) { host.push(byte) } else { push_other_byte(byte, &mut host) }
            }
            host.push(b'.');
        }
        host.pop();
        host
    }
}

/// Consumes what follows a backslash. One that ends the name stands for itself. Zeek and Suricata write `\xHH`.
fn take_escaped_byte(text: &mut &[u8]) -> u8 {
    let code = match text.get(..3) {
        Some([b'x', digits @ ..]) => parse_byte(digits, 16),
        Some(digits) => parse_byte(digits, 10),
        None => None,
    };
    match code {
        Some(byte) => {
            *text = &text[3..];
            byte
        }
        None => text.split_off_first().copied().unwrap_or(b'\\'),
    }
}

fn parse_byte(digits: &[u8], radix: u32) -> Option<u8> {
    digits.iter().try_fold(0, |sum, &digit| Some(sum * radix + char::from(digit).to_digit(radix)?))?.try_into().ok()
}
