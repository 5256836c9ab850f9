//! The time codes of Apache and Squid. Several codes may make one timestamp, and a line may have several timestamps.

use super::{Class, Field, Piece};

const YEAR: u8 = 1;
const MONTH: u8 = 1 << 1;
const DAY: u8 = 1 << 2;
const HOUR: u8 = 1 << 3;
const MINUTE: u8 = 1 << 4;
const SECOND: u8 = 1 << 5;
const FRACTION: u8 = 1 << 6;
const ZONE: u8 = 1 << 7;
const DATE: u8 = YEAR | MONTH | DAY;
const TIME_OF_DAY: u8 = HOUR | MINUTE | SECOND;

/// The codes that depend on the locale, as the C locale expands them.
const LOCALE_CODES: [(&str, &str); 4] =
    [("%c", "%a %b %e %H:%M:%S %Y"), ("%x", "%m/%d/%y"), ("%X", "%H:%M:%S"), ("%r", "%I:%M:%S %p")];

/// The instant that a code writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TimeSource {
    RequestStart,
    /// Apache's `end:`.
    RequestEnd,
    /// Squid's `%tg`.
    Utc,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct TimeCode {
    /// In `strftime` notation, with `%f` for a fraction of a second.
    layout: String,
    source: TimeSource,
}

impl TimeCode {
    /// Returns the bit set of the components that `layout` writes.
    fn get_components(&self) -> u8 {
        let get_code_components = |code: &str| match code.trim_start_matches(['-', '_', '0', '^']).bytes().next() {
            Some(b'Y' | b'y') => YEAR,
            Some(b'm' | b'b' | b'B' | b'h') => MONTH,
            Some(b'd' | b'e') => DAY,
            Some(b'j') => MONTH | DAY,
            Some(b'F' | b'D') => DATE,
            Some(b'H' | b'I' | b'k' | b'l') => HOUR,
            Some(b'M') => MINUTE,
            Some(b'S') => SECOND,
            Some(b'R') => HOUR | MINUTE,
            Some(b'T') => TIME_OF_DAY,
            Some(b's') => DATE | TIME_OF_DAY | ZONE,
            Some(b'f') => FRACTION,
            Some(b'z') => ZONE,
            _ => 0,
        };
        self.layout.split('%').skip(1).fold(0, |components, code| components | get_code_components(code))
    }

    /// Appends `next` if it continues this timestamp, and returns whether it does.
    fn try_append(&mut self, separator: &str, next: &Self) -> bool {
        let is_continuation = self.source == next.source
            && self.get_components() & next.get_components() == 0
            && (!self.layout.contains("%s") || matches!(separator, "" | "."));
        if is_continuation {
            self.layout = [&self.layout, &*separator.replace('%', "%%"), &next.layout].concat();
        }
        is_continuation
    }
}

impl Field {
    pub(super) fn from_time_layout(layout: &str, source: TimeSource) -> Self {
        let layout = LOCALE_CODES.iter().fold(layout.to_owned(), |layout, (code, full)| layout.replace(code, full));
        Self { time: Some(TimeCode { layout, source }), ..Self::from_name("time") }
    }

    /// A Unix time, in seconds or in a smaller unit.
    pub(super) fn from_epoch_layout(layout: &str, source: TimeSource) -> Self {
        Self { class: Some(Class::Number), ..Self::from_time_layout(layout, source) }
    }
}

/// How to read the time role of a format string.
pub(super) struct TimeRole {
    /// The fields whose values, joined by spaces, are the timestamp.
    pub(super) fields: Vec<String>,
    code: TimeCode,
}

impl TimeRole {
    /// The suffix of the role's definition.
    pub(super) fn get_unit(&self) -> &'static str {
        if self.code.source == TimeSource::Utc { " in utc" } else { "" }
    }

    /// `None` for a Unix time, whose unit follows from its length.
    pub(super) fn get_layout(&self) -> Option<&str> {
        // A zone's name cannot be parsed by a layout, so it is left as trailing text.
        let layout = self.code.layout.strip_suffix("%Z").unwrap_or(&self.code.layout);
        (!layout.contains("%s")).then_some(layout)
    }
}

/// Merges adjacent codes that make one timestamp, names each timestamp, and returns the one that has the time role.
pub(super) fn resolve_time_codes(pieces: &mut Vec<Piece>) -> Option<TimeRole> {
    merge_adjacent_codes(pieces);
    let mut fields: Vec<&mut Field> = (pieces.iter_mut())
        .filter_map(|piece| if let Piece::Field(field) = piece { Some(field) } else { None })
        .filter(|field| field.time.is_some())
        .collect();
    let is_end = |field: &Field| field.time.as_ref().is_some_and(|code| code.source == TimeSource::RequestEnd);
    let has_start = fields.iter().any(|field| !is_end(field));
    let mut role: Option<TimeRole> = None;
    let mut has_common_time = false;
    for field in &mut fields {
        let code = field.time.clone()?;
        if field.name == "time" {
            field.spaces = Some(code.layout.split(' ').filter(|word| !word.is_empty()).count().saturating_sub(1));
        }
        if has_start && is_end(field) {
            field.class = field.class.or(Some(Class::of(&field.name)));
            field.name = "end_time".to_owned();
        } else if field.name != "time" {
            has_common_time = true;
        } else if let Some(role) = &mut role {
            if role.code.try_append(" ", &code) {
                field.name = format!("time_part_{}", role.fields.len() + 1);
                role.fields.push(field.name.clone());
            }
        } else {
            role = Some(TimeRole { fields: vec![field.name.clone()], code });
        }
    }
    // `time_local` is complete, and has the role by its name.
    role.filter(|role| !has_common_time && role.code.get_components() & DAY != 0)
}

fn merge_adjacent_codes(pieces: &mut Vec<Piece>) {
    for piece in std::mem::take(pieces) {
        if let Piece::Field(Field { time: Some(next), name, .. }) = &piece
            && let [.., Piece::Field(previous), Piece::Text(separator)] = &mut pieces[..]
            && separator.len() <= 1
            && *name == previous.name
            && previous.time.as_mut().is_some_and(|code| code.try_append(separator, next))
        {
            pieces.pop();
        } else {
            pieces.push(piece);
        }
    }
}
