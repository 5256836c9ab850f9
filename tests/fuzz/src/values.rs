//! Any value resolves alike at every vector width, to a host that the formal algorithm splits the same way.

#![no_main]

use std::{collections::HashMap, sync::LazyLock};

use sitefold::{Field, Resolver, Sections, SuffixList, VectorWidth};
use sitefold_fuzz::reference;

static RULES: LazyLock<HashMap<String, bool>> = LazyLock::new(reference::rules);

libfuzzer_sys::fuzz_target!(|value: &[u8]| {
    let mut resolver = Resolver::new(SuffixList::bundled());
    let mut narrow = resolver.clone().vector_width(VectorWidth::Bits128);
    let mut again = resolver.clone();
    let explanation = resolver.explain(value);
    let result = explanation.resolution();
    let other = narrow.resolve(value);
    for field in Field::all() {
        assert_eq!(result.get(field), other.get(field), "{field:?}");
    }
    // These two are names in a URL or before a port, but alone they mean that there is none.
    if let Some(host) = result.ascii_host().filter(|host| !matches!(*host, "-" | "_")) {
        assert_eq!(again.resolve(host).ascii_host(), Some(host));
    }
    if let Some((host, suffix)) = result.ascii_host().zip(result.public_suffix()) {
        let ours = (result.rule().unwrap(), suffix.to_owned(), result.registrable_domain().map(str::to_owned));
        assert_eq!(ours, reference::reference_lookup(&RULES, host, Sections::All));
    }
    assert!(explanation.details().iter().all(|(_, text)| !text.contains(char::is_control)));
    let mut json = Vec::new();
    explanation.push_json(&mut json);
    assert!(simd_json::to_tape(&mut json).is_ok());
});
