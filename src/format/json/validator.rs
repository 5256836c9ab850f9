//! The full JSON parser, for validation and array indexing.

use simd_json::{Buffers, prelude::*, tape::Tape};

#[derive(Default)]
pub(crate) struct Validator {
    /// simd-json rewrites its input, even when it then fails.
    copy: Vec<u8>,
    buffers: Option<Box<Buffers>>,
    tape: Option<Tape<'static>>,
}

impl Validator {
    pub(crate) fn is_valid(&mut self, json: &[u8]) -> bool {
        self.parse(json, |_| ()).is_some()
    }

    /// Calls `on_value` with the value at the path `steps`, which are array indexes and keys.
    pub(super) fn follow(&mut self, json: &[u8], steps: &[String], on_value: impl FnOnce(&[u8])) {
        self.parse(json, |tape| {
            let value = steps.iter().try_fold(tape.as_value(), |value, step| match step.parse() {
                Ok(index) if value.is_array() => value.as_array()?.get(index),
                _ => value.as_object()?.get(step.as_str()),
            })?;
            match value.as_str() {
                Some(text) => on_value(text.as_bytes()),
                None if value.is_null() => on_value(b""),
                None => on_value(value.encode().as_bytes()),
            }
            Some(())
        });
    }

    fn parse<T>(&mut self, json: &[u8], read: impl FnOnce(&Tape<'_>) -> T) -> Option<T> {
        self.copy.clear();
        // Servers copy invalid UTF-8 into strings, which does not make a record malformed.
        self.copy.extend_from_slice(String::from_utf8_lossy(json).as_bytes());
        let mut tape = self.tape.take().map_or_else(Tape::null, Tape::reset);
        let parsed = simd_json::fill_tape(&mut self.copy, self.buffers.get_or_insert_default(), &mut tape);
        let result = parsed.is_ok().then(|| read(&tape));
        self.tape = Some(tape.reset());
        result
    }
}
