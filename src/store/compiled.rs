//! Caches the compiled form of the stored list, since compiling it takes as long as a small job.

use std::{fs, path::Path};

use crate::{
    bytes::{stable_hash, verify_checksum},
    list::{Arrays, SuffixList},
    sink::replace_file,
};

/// Loads the cached form of `text`, the list at `path`, or else calls `compile` and caches the result. Errors on the
/// cache file are ignored.
pub(super) fn load_or_compile<E>(
    path: &Path,
    text: &str,
    compile: impl FnOnce() -> Result<SuffixList, E>,
) -> Result<SuffixList, E> {
    // The bundled arrays change with their layout or their hash.
    let [edges, ..] = SuffixList::bundled().arrays().0;
    let key = [text.as_bytes(), &edges[..4096], env!("CARGO_PKG_VERSION").as_bytes()].map(stable_hash);
    let path = path.with_extension("compiled");
    let load = |bytes: Vec<u8>| {
        let (stored_key, arrays): ([u64; 3], Arrays<'_>) = postcard::from_bytes(verify_checksum(&bytes)?).ok()?;
        (stored_key == key).then(|| SuffixList::from_arrays(arrays))
    };
    if let Some(list) = fs::read(&path).ok().and_then(load) {
        return Ok(list);
    }
    let list = compile()?;
    if let Ok(body) = postcard::to_vec(&(key, list.arrays())) {
        let _ = replace_file(&path, &[&body[..], &stable_hash(&body).to_le_bytes()].concat());
    }
    Ok(list)
}
