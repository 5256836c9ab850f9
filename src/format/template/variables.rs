//! nginx's notation for templates, which the named formats use too.

use super::{Class, Field, Piece};

/// Accepts `$name` and `${name}` between fixed text.
///
/// Named formats add to this. A name that starts with `_` is not a field, but is matched like the field without
/// it. `${name:class}` sets the class, `$|` marks the anchor and `$!` the end of the evidence.
pub(super) fn pieces(mut text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some((before, rest)) = text.split_once('$') {
        pieces.push(Piece::Text(before.to_owned()));
        let bare_end = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(rest.len());
        let (name, after) =
            rest.strip_prefix('{').and_then(|rest| rest.split_once('}')).unwrap_or_else(|| rest.split_at(bare_end));
        let piece;
        (piece, text) = match (name, name.split_once(':')) {
            ("", _) if after.starts_with('|') => (Piece::Anchor, &after[1..]),
            ("", _) if after.starts_with('!') => (Piece::Evidence, &after[1..]),
            ("", _) => (Piece::Text("$".to_owned()), after),
            (_, Some((name, class))) => {
                (Piece::Field(Field { class: Class::from_name(class), ..Field::from_name(name) }), after)
            }
            _ => (Piece::Field(Field::from_name(name)), after),
        };
        pieces.push(piece);
    }
    pieces.push(Piece::Text(text.to_owned()));
    pieces
}
