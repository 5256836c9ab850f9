//! The tokens that logs write for an absent value.

/// What servers write for a field that has no value.
pub(crate) const NULL_MARKER: &[u8] = b"-";

/// What Zeek writes for an empty string or set.
pub(super) const ZEEK_EMPTY_MARKER: &[u8] = b"(empty)";

#[inline(always)]
pub(crate) fn is_null_marker(text: &[u8]) -> bool {
    matches!(text, NULL_MARKER)
}

/// The null test for free text, in which a word such as `NULL` or `NA` may be a value.
#[inline(always)]
pub(crate) fn is_empty_or_null_marker(text: &[u8]) -> bool {
    matches!(text, b"" | NULL_MARKER)
}

/// The null test for a field that has a role. It adds the tokens of databases and data frame libraries.
///
/// `Span::may_be_null_token` requires that no token is longer than four bytes.
#[inline]
pub(crate) fn is_null_token(text: &[u8]) -> bool {
    is_empty_or_null_marker(text)
        || matches!(
            text,
            b"null"
                | b"NULL"
                | b"Null"
                | b"None"
                | b"NA"
                | b"<NA>"
                | b"N/A"
                | b"n/a"
                | b"#N/A"
                | b"NaN"
                | b"nan"
                | b"\\N"
        )
}

/// The null test for a number. Servers write -1 for a request phase that did not occur.
#[inline]
pub(super) fn is_null_number(text: &[u8]) -> bool {
    is_null_token(text) || text == b"-1"
}
