//! Keeps text from logs from controlling a terminal.

use std::io::{self, Write};

use crate::text::{escape_control_chars, for_each_utf8_byte, is_hidden};

/// Escapes control characters other than tabs and line ends, and bytes that are not UTF-8.
pub(super) struct Terminal<W>(pub(super) W);

impl<W: Write> Write for Terminal<W> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let mut utf8 = Vec::with_capacity(data.len());
        for_each_utf8_byte(data, |byte| utf8.push(byte));
        let mut escaped = String::with_capacity(utf8.len());
        for character in String::from_utf8_lossy(&utf8).replace("\r\n", "\n").chars() {
            if is_hidden(character) && !matches!(character, '\t' | '\n') {
                escaped += &escape_control_chars(character.encode_utf8(&mut [0; 4]));
            } else {
                escaped.push(character);
            }
        }
        self.0.write_all(escaped.as_bytes()).map(|()| data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
