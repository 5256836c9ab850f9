//! The stable hash and checksum of stored files.

/// Identical on every platform and in every release, since saved rollups store its results.
pub(crate) fn stable_hash(bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(bytes)
}

/// Returns `bytes` without its last eight bytes, if those equal the [`stable_hash`] of the rest.
pub(crate) fn verify_checksum(bytes: &[u8]) -> Option<&[u8]> {
    let (body, checksum) = bytes.split_last_chunk()?;
    (stable_hash(body).to_le_bytes() == *checksum).then_some(body)
}
