//! A resolver behind a worker's cache of whole resolutions.

use fearless_simd::Simd;

use super::{
    HostKind, Resolution, Resolver,
    lru::{CacheStats, Lru},
    resolution::PackedResolution,
};
use crate::bytes::{Chunk, PADDING, Padded};

/// The maximum length of a normalized host that is cached separately from its key.
const MAX_REWRITTEN_LEN: usize = 64;

/// A resolution fits in the key's cache line, because its normalized host is usually part of the value.
#[derive(Clone, Copy)]
struct Stored {
    packed: PackedResolution,
    /// The offset of the normalized host in the value. `None` if the host is stored in `rewritten`.
    host_start: Option<u8>,
}

/// A value from a log's host field.
#[derive(Clone, Copy)]
pub(crate) struct HostValue<'a> {
    /// The cache key. That of a query name is [`UNCACHED_PREFIX`](super::lru::UNCACHED_PREFIX) and then the name.
    pub(crate) text: Padded<'a>,
    /// Set only for a query name that would resolve differently as a URL.
    pub(crate) is_query_name: bool,
}

pub(crate) struct CachedResolver<'list> {
    resolver: Resolver<'list>,
    cache: Lru<Stored>,
    /// The hosts that differ from their value, by entry index; then padding.
    rewritten: Vec<u8>,
}

impl<'list> CachedResolver<'list> {
    pub(crate) fn new(resolver: Resolver<'list>, capacity: usize) -> Self {
        let sentinel = Stored { packed: PackedResolution::unnamed(HostKind::Missing, 0), host_start: None };
        Self { resolver, cache: Lru::new(capacity, sentinel), rewritten: Vec::new() }
    }

    /// Prefetches the entries of `values`, as [`Lru::prepare`] does.
    #[inline(always)]
    pub(crate) fn prepare<'v, S: Simd>(&mut self, simd: S, values: impl ExactSizeIterator<Item = Padded<'v>> + Clone) {
        self.cache.prepare(simd, values);
    }

    /// Resolves `host`, which had index `position` in the last [`Self::prepare`] call.
    #[inline(always)]
    pub(crate) fn resolve<'a, S: Simd>(&'a mut self, simd: S, position: usize, host: HostValue<'a>) -> Resolution<'a> {
        let value = host.text;
        let mut hit = self.cache.get(simd, position).map(|(number, stored)| (number, *stored));
        if hit.is_none() {
            self.cache.refresh(position);
            hit = self.cache.get(simd, position).map(|(number, stored)| (number, *stored));
        }
        if let Some((number, Stored { packed, host_start })) = hit {
            let text = match host_start {
                Some(start) => &value.window[start.into()..],
                None => &self.rewritten[number * MAX_REWRITTEN_LEN..],
            };
            return self.resolver.unpack_resolution(packed, text);
        }
        let probe = self.cache.record_miss(simd, position, value);
        if host.is_query_name {
            return self.resolver.resolve_host(host);
        }
        let packed = self.resolver.resolve_packed(simd, value.bytes(), Chunk::of(simd, value));
        let resolution = self.resolver.resolution(packed);
        let (host, Some(key_len)) = (resolution.padded_host(), probe.key_len()) else { return resolution };
        let is_at = |&start: &usize| start + host.len <= key_len && value.slice(start, start + host.len).equals(host);
        let host_start = [0, "https://".len(), "http://".len()].into_iter().find(is_at).map(|start| start as u8);
        if host.len <= MAX_REWRITTEN_LEN
            && let Some((number, _)) = self.cache.insert(simd, (value, probe), Stored { packed, host_start })
            && host_start.is_none()
        {
            let start = number * MAX_REWRITTEN_LEN;
            self.rewritten.resize(self.rewritten.len().max(start + MAX_REWRITTEN_LEN + PADDING), 0);
            Chunk::at(simd, host.window, 0).store(&mut self.rewritten[start..]);
        }
        resolution
    }

    pub(crate) fn cache_stats(&self) -> CacheStats {
        self.cache.stats()
    }
}

impl Resolver<'_> {
    pub(crate) fn resolve_host(&mut self, host: HostValue<'_>) -> Resolution<'_> {
        let text = host.text.bytes();
        if host.is_query_name { self.resolve_query_name(&text[1..]) } else { self.resolve(text) }
    }

    /// [`Self::resolve_host`] for callers that have already chosen the instruction set.
    #[inline(always)]
    pub(crate) fn resolve_host_value<S: Simd>(&mut self, simd: S, host: HostValue<'_>) -> Resolution<'_> {
        if host.is_query_name {
            return self.resolve_host(host);
        }
        let packed = self.resolve_packed(simd, host.text.bytes(), Chunk::of(simd, host.text));
        self.resolution(packed)
    }
}
