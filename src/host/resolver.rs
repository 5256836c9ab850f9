//! Normalizes a raw value to a host, and matches it against the list.

use std::{borrow::Cow, fmt, io::Write};

use fearless_simd::{Level, dispatch, prelude::*};
use percent_encoding::percent_decode;

use super::{
    authority::{self, Authority},
    ipv4,
    query_name::QueryName,
    resolution::{HostKind, PackedResolution, Resolution},
};
use crate::{
    bytes::{Chunk, PADDING, Padded, VectorWidth, keep_first, low_bits_mask},
    list::{
        Problem, Sections, SuffixList,
        label::{MAX_LABEL, MAX_NAME, check_name, international_to_ascii},
    },
};

/// The longest name, with a leading `*.` and a trailing dot.
const MAX_RAW_NAME_LEN: usize = MAX_NAME + 3;

/// Resolves hosts and URLs against a list. It allocates nothing for ASCII values.
///
/// A resolver is cheap to make; give each thread its own.
///
/// ```
/// use sitefold::{Resolver, SuffixList};
///
/// let mut resolver = Resolver::new(SuffixList::bundled());
/// let resolution = resolver.resolve("https://WWW.Example.co.uk:8443/basket");
/// assert_eq!(resolution.registrable_domain(), Some("example.co.uk"));
/// assert_eq!(resolution.subdomain(), Some("www"));
/// ```
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct Resolver<'list> {
    /// The last normalized host, always ASCII, and its padding.
    normalized: [u8; MAX_RAW_NAME_LEN + PADDING],
    /// The last query name that has escapes, and its padding.
    escaped_host: Vec<u8>,
    list: &'list SuffixList,
    pub(crate) sections: Sections,
    level: Level,
}

impl<'list> Resolver<'list> {
    /// A resolver that uses both of the list's sections.
    pub fn new(list: &'list SuffixList) -> Self {
        Self { normalized: [0; _], escaped_host: Vec::new(), list, sections: Sections::All, level: Level::new() }
    }

    /// Chooses the sections that apply.
    #[must_use]
    pub fn sections(self, sections: Sections) -> Self {
        Self { sections, ..self }
    }

    /// Limits the vector instructions in use, to compare them.
    #[must_use]
    pub fn vector_width(self, width: VectorWidth) -> Self {
        Self { level: width.level(), ..self }
    }

    #[cfg(feature = "pipeline")]
    pub(crate) fn level(&self) -> Level {
        self.level
    }

    /// Resolves a host, `host:port` or URL. The result borrows this resolver.
    #[inline]
    pub fn resolve(&mut self, value: impl AsRef<[u8]>) -> Resolution<'_> {
        let packed = self.resolve_packed_dispatched(value.as_ref());
        self.resolution(packed)
    }

    /// Resolves each value in turn and passes the result to `each`. It chooses the vector instructions once.
    ///
    /// ```
    /// # use sitefold::{Resolver, SuffixList};
    /// let mut sites = Vec::new();
    /// Resolver::new(SuffixList::bundled())
    ///     .resolve_batch(["a.example.org", "192.0.2.7:80"], |resolution| sites.push(resolution.site().map(str::to_owned)));
    /// assert_eq!(sites, [Some("example.org".to_owned()), Some("192.0.2.7".to_owned())]);
    /// ```
    pub fn resolve_batch<V: AsRef<[u8]>>(
        &mut self,
        values: impl IntoIterator<Item = V>,
        mut each: impl FnMut(Resolution<'_>),
    ) {
        dispatch!(self.level, simd => for value in values {
            let value = value.as_ref();
            let packed = self.resolve_packed_unpadded(simd, value);
            each(self.resolution(packed));
        });
    }

    /// Resolves the name in a DNS query, which is not a URL: any byte may be part of a label, and `\DDD` and `\.` are
    /// escapes. Only the registrable domain has to be a valid host. Other bytes left of it are given as `\DDD`.
    ///
    /// ```
    /// # use sitefold::{Resolver, SuffixList};
    /// let mut resolver = Resolver::new(SuffixList::bundled());
    /// let resolution = resolver.resolve_query_name("example.com/x.example.net.");
    /// assert_eq!(resolution.site(), Some("example.net"));
    /// assert_eq!(resolution.subdomain(), Some(r"example.com\047x"));
    /// ```
    pub fn resolve_query_name(&mut self, name: impl AsRef<[u8]>) -> Resolution<'_> {
        self.escaped_host.clear();
        let packed = self.match_query_name(name.as_ref().trim_ascii()).unwrap_or_else(PackedResolution::invalid);
        match self.escaped_host.len().checked_sub(PADDING) {
            Some(len) => self.resolution(packed).with_escaped_host(Padded::within(&self.escaped_host, 0, len)),
            None => self.resolution(packed),
        }
    }

    fn match_query_name(&mut self, text: &[u8]) -> Result<PackedResolution, Problem> {
        if authority::is_missing_host(text) {
            return Ok(PackedResolution::unnamed(HostKind::Missing, 0));
        }
        let mut name = QueryName::parse(text)?;
        // Some logs show an international domain in Unicode.
        self.match_labels(&name).or_else(|problem| {
            if name.convert_international_labels() { self.match_labels(&name) } else { Err(problem) }
        })
    }

    /// For a name that needs escapes, fills `escaped_host` and returns the resolution of the site alone.
    fn match_labels(&mut self, name: &QueryName) -> Result<PackedResolution, Problem> {
        let masked_host = name.to_masked_host();
        let escaped_host = name.to_escaped_host();
        let packed = self.match_normal_name(&masked_host, false)?;
        if escaped_host == masked_host {
            return Ok(packed);
        }
        let site_len = self.resolution(packed).registrable_domain().ok_or(Problem::Character)?.len();
        let dot_and_site = masked_host.get(masked_host.len().wrapping_sub(site_len + 1)..).ok_or(Problem::Character)?;
        if !escaped_host.ends_with(dot_and_site) {
            return Err(Problem::Character);
        }
        Padded::copied(&escaped_host, &mut self.escaped_host);
        self.match_normal_name(&dot_and_site[1..], false)
    }

    fn resolve_packed_dispatched(&mut self, value: &[u8]) -> PackedResolution {
        dispatch!(self.level, simd => self.resolve_packed_unpadded(simd, value))
    }

    #[inline(always)]
    fn resolve_packed_unpadded<S: Simd>(&mut self, simd: S, value: &[u8]) -> PackedResolution {
        Chunk::with_unpadded(
            simd,
            value,
            #[inline(always)]
            |start| self.resolve_packed(simd, value, start),
        )
    }

    /// `start` holds the first bytes of `value`.
    #[inline(always)]
    pub(super) fn resolve_packed<S: Simd>(&mut self, simd: S, value: &[u8], start: Chunk<S>) -> PackedResolution {
        match self.match_plain_name(start, value.len()) {
            Some(packed) => packed,
            None => self.match_other_value(simd, value).unwrap_or_else(PackedResolution::invalid),
        }
    }

    /// Unpacks the resolution of the last value.
    #[inline(always)]
    pub(super) fn resolution(&self, packed: PackedResolution) -> Resolution<'_> {
        self.unpack_resolution(packed, &self.normalized)
    }

    /// `text` starts with the normalized host of `packed`.
    #[inline(always)]
    pub(super) fn unpack_resolution<'a>(&'a self, packed: PackedResolution, text: &'a [u8]) -> Resolution<'a> {
        Resolution::new(Padded::within(text, 0, packed.len.into()), packed, self.list)
    }

    /// The fast path: an ASCII name of under 64 bytes that needs only lower-casing.
    #[inline(always)]
    fn match_plain_name<S: Simd>(&mut self, name: Chunk<S>, len: usize) -> Option<PackedResolution> {
        if !(2..64).contains(&len) {
            return None;
        }
        // Testing the original bytes keeps lower-casing off the critical path of the label search.
        let (allowed, dots) = allowed_and_dots(name);
        let label_starts = dots << 1 | 1;
        let label_ends = dots | 1 << len;
        if allowed != low_bits_mask(len) || label_starts & label_ends != 0 {
            return None;
        }
        name.to_ascii_lowercase().store(&mut self.normalized);
        // A last label that starts with a digit may make the name an address.
        if self.normalized[label_starts.ilog2() as usize] < b'a' {
            return None;
        }
        Some(PackedResolution::name(
            len,
            self.list.trie.find_short(Padded::within(&self.normalized, 0, len), dots, self.sections),
        ))
    }

    /// The fast path for such a name followed by a path. `rest` holds the first of `len` bytes.
    #[inline(always)]
    fn match_plain_authority<S: Simd>(&mut self, simd: S, rest: Chunk<S>, len: usize) -> Option<PackedResolution> {
        let len = len.min(rest.equal(b'/').trailing_zeros() as usize);
        self.match_plain_name(Chunk(rest.0 & Chunk::at(simd, keep_first::<64>(len), 0).0), len)
    }

    /// The fast path for a name of 64 bytes or more.
    #[inline(always)]
    fn match_long_plain_name<S: Simd>(&mut self, simd: S, name: &[u8]) -> Option<PackedResolution> {
        let last_chunk = name.len().checked_sub(64).filter(|_| name.len() <= MAX_NAME)?;
        let mut label_start = 0;
        for start in (0..name.len()).step_by(64) {
            // The last chunk overlaps the one before.
            let at = start.min(last_chunk);
            let chunk = Chunk::at(simd, name, at);
            let (allowed, dots) = allowed_and_dots(chunk);
            if allowed != u64::MAX || dots & dots << 1 != 0 {
                return None;
            }
            let new_dots = dots >> (start - at);
            if new_dots != 0 {
                if !(1..=MAX_LABEL).contains(&(start + new_dots.trailing_zeros() as usize - label_start)) {
                    return None;
                }
                label_start = start + new_dots.ilog2() as usize + 1;
            }
            chunk.to_ascii_lowercase().store(&mut self.normalized[at..]);
        }
        if !(1..=MAX_LABEL).contains(&(name.len() - label_start)) || self.normalized[label_start] < b'a' {
            return None;
        }
        Some(PackedResolution::name(
            name.len(),
            self.list.trie.find(Padded::within(&self.normalized, 0, name.len()), self.sections),
        ))
    }

    #[inline(never)]
    fn match_other_value<S: Simd>(&mut self, simd: S, value: &[u8]) -> Result<PackedResolution, Problem> {
        let plain = simd.vectorize(
            #[inline(always)]
            || match value.strip_prefix(b"https://").or_else(|| value.strip_prefix(b"http://")) {
                Some(rest) => Chunk::with_unpadded(
                    simd,
                    rest,
                    #[inline(always)]
                    |start| self.match_plain_authority(simd, start, rest.len()),
                ),
                None => self.match_long_plain_name(simd, value),
            },
        );
        if let Some(packed) = plain {
            return Ok(packed);
        }
        match authority::find(value)? {
            Authority::Missing => Ok(PackedResolution::unnamed(HostKind::Missing, 0)),
            Authority::Ipv6(address) => self.store_formatted(HostKind::Ip, format_args!("{address}")),
            Authority::App { scheme, id } => self.app(scheme, id),
            Authority::Name { name, in_url } => {
                let undotted = name.strip_suffix(b".").unwrap_or(name);
                let plain = simd.vectorize(
                    #[inline(always)]
                    || {
                        if undotted.len() >= 64 {
                            return self.match_long_plain_name(simd, undotted);
                        }
                        Chunk::with_unpadded(
                            simd,
                            undotted,
                            #[inline(always)]
                            |start| self.match_plain_name(start, undotted.len()),
                        )
                    },
                );
                plain.map_or_else(|| self.match_other_name(name, in_url), Ok)
            }
        }
    }

    fn match_other_name(&mut self, name: &[u8], in_url: bool) -> Result<PackedResolution, Problem> {
        let mut buffer = [0; MAX_RAW_NAME_LEN];
        let has_escapes = name.contains(&b'%');
        let (unicode, mapped): (Cow<'_, [u8]>, Cow<'_, str>);
        let name = if name.is_ascii() && (!has_escapes || percent_decode(name).all(|byte| byte.is_ascii())) {
            let len = if has_escapes { percent_decode(name).count() } else { name.len() };
            let copy = buffer.get_mut(..len).ok_or(Problem::LongName)?;
            if has_escapes {
                copy.iter_mut().zip(percent_decode(name)).for_each(|(slot, byte)| *slot = byte);
            } else {
                copy.copy_from_slice(name);
            }
            copy.make_ascii_lowercase();
            &*copy
        } else {
            unicode = if has_escapes { percent_decode(name).into() } else { name.into() };
            mapped = international_to_ascii(&unicode)?;
            mapped.as_bytes()
        };
        let name = name.strip_suffix(b".").unwrap_or(name);
        self.match_normal_name(name.strip_prefix(b"*.").unwrap_or(name), in_url)
    }

    /// `name` is in lower case, and has no trailing dot.
    fn match_normal_name(&mut self, name: &[u8], in_url: bool) -> Result<PackedResolution, Problem> {
        check_name(name)?;
        if ipv4::ends_in_number(name) {
            let address = ipv4::parse(name, in_url).ok_or(Problem::Ipv4)?;
            return self.store_formatted(HostKind::Ip, format_args!("{address}"));
        }
        self.normalized[..name.len()].copy_from_slice(name);
        Ok(PackedResolution::name(
            name.len(),
            self.list.trie.find(Padded::within(&self.normalized, 0, name.len()), self.sections),
        ))
    }

    fn app(&mut self, scheme: &str, id: &[u8]) -> Result<PackedResolution, Problem> {
        if id.is_empty() {
            return Err(Problem::EmptyLabel);
        }
        if !id.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-')) {
            return Err(Problem::Character);
        }
        let packed = self.store_formatted(HostKind::App, format_args!("{scheme}://{}", id.escape_ascii()))?;
        self.normalized[..packed.len.into()].make_ascii_lowercase();
        Ok(packed)
    }

    /// `text` must be ASCII.
    fn store_formatted(&mut self, kind: HostKind, text: fmt::Arguments<'_>) -> Result<PackedResolution, Problem> {
        let mut remaining = &mut self.normalized[..MAX_NAME];
        remaining.write_fmt(text).map_err(|_| Problem::LongName)?;
        Ok(PackedResolution::unnamed(kind, MAX_NAME - remaining.len()))
    }
}

/// Returns the mask of bytes that are valid in a name, in either case, and the mask of dots.
#[inline(always)]
fn allowed_and_dots<S: Simd>(Chunk(bytes): Chunk<S>) -> (u64, u64) {
    let dots = bytes.simd_eq(b'.');
    let is_digit = (bytes - b'0').simd_le(9);
    let is_allowed = ((bytes | 0x20) - b'a').simd_le(25) | is_digit | dots | bytes.simd_eq(b'-') | bytes.simd_eq(b'_');
    (is_allowed.to_bitmask(), dots.to_bitmask())
}
