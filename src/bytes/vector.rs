//! Vector helpers. Every kernel is written once, over 64 bytes, and compiled for each instruction set.

use fearless_simd::{Level, prelude::*, u8x32, u8x64, u64x4};

use super::{Padded, array_at, keep_first, word_at};

/// The widest vector instructions to use. Every width gives the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum VectorWidth {
    /// The widest that this processor has, found at run time.
    #[default]
    Widest,
    /// At most 256 bits (AVX2).
    Bits256,
    /// 128 bits (SSE2 or NEON).
    Bits128,
}

impl VectorWidth {
    pub(crate) fn level(self) -> Level {
        let widest = Level::new();
        match self {
            Self::Widest => widest,
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Bits256 => widest.as_avx2().map_or(widest, Level::Avx2),
            _ => Level::baseline(),
        }
    }
}

/// 64 bytes in vector registers. Its tests give one bit for each byte, lowest first.
#[derive(Clone, Copy)]
pub(crate) struct Chunk<S: Simd>(pub(crate) u8x64<S>);

impl<S: Simd> Chunk<S> {
    #[inline(always)]
    pub(crate) fn at(simd: S, bytes: &[u8], at: usize) -> Self {
        Self(u8x64::from_slice(simd, array_at::<64>(bytes, at)))
    }

    /// The start of `value`, with zeros past its end.
    #[inline(always)]
    pub(crate) fn of(simd: S, value: Padded<'_>) -> Self {
        Self(Self::at(simd, value.window, 0).0 & u8x64::from_slice(simd, keep_first::<64>(value.len)))
    }

    /// Calls `callback` with the first bytes of the unpadded `value`, zero-filled. `callback` is inlined for each load
    /// strategy, so that the compiler drops half of its work for a short value.
    #[inline(always)]
    pub(crate) fn with_unpadded<T>(simd: S, value: &[u8], callback: impl FnOnce(Self) -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if simd.level().as_avx512().is_some() {
            #[allow(unsafe_code)]
            // SAFETY: the token proves AVX-512BW, and a masked load touches only the bytes that its mask
            // selects, which all lie within `value`. Any 64 bytes are a valid array.
            let bytes: [u8; 64] = unsafe {
                let loaded =
                    std::arch::x86_64::_mm512_maskz_loadu_epi8(low_bits_mask(value.len()), value.as_ptr().cast());
                std::mem::transmute(loaded)
            };
            return callback(Self(u8x64::from_slice(simd, &bytes)));
        }
        // A variable-length copy would mispredict, and then stall the next load. Instead each word is loaded in bounds,
        // and shifted to drop the bytes that overlap the previous word.
        if (8..=32).contains(&value.len()) {
            let word = |start: usize| {
                let at = start.min(value.len() - 8);
                word_at(value, at).wrapping_shr(8 * (start - at) as u32)
            };
            let words: u8x32<S> = u64x4::from_slice(simd, &[word(0), word(8), word(16), word(24)]).bitcast();
            let half = words & u8x32::from_slice(simd, keep_first::<32>(value.len()));
            return callback(Self(half.combine(u8x32::splat(simd, 0))));
        }
        let mut bytes = [0; 64];
        let len = value.len().min(64);
        bytes[..len].copy_from_slice(&value[..len]);
        callback(Self(u8x64::from_slice(simd, &bytes)))
    }

    #[inline(always)]
    pub(crate) fn equal(self, byte: u8) -> u64 {
        self.0.simd_eq(byte).to_bitmask()
    }

    #[inline(always)]
    pub(crate) fn any_of<const N: usize>(self, bytes: [u8; N]) -> u64 {
        let mut matches = self.0.simd_eq(bytes[0]);
        for byte in &bytes[1..] {
            matches |= self.0.simd_eq(*byte);
        }
        matches.to_bitmask()
    }

    #[inline(always)]
    pub(crate) fn to_ascii_lowercase(self) -> Self {
        Self((self.0 - b'A').simd_le(25).select(self.0 | 0x20, self.0))
    }

    #[inline(always)]
    pub(crate) fn store(self, target: &mut [u8]) {
        self.0.store_slice(&mut target[..64]);
    }
}

/// Compiles `work` as a separate function. A tight loop that is inlined into a large function spills registers.
#[inline(never)]
pub(crate) fn call_outlined<S: Simd, T>(simd: S, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

/// The bits below position `count`; all of them from 64 on.
#[inline(always)]
pub(crate) fn low_bits_mask(count: usize) -> u64 {
    if count < 64 { (1 << count) - 1 } else { u64::MAX }
}

/// Prefetches `value` into the CPU cache.
#[inline(always)]
pub(crate) fn prefetch<T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(value.cast());
    }
    #[cfg(target_arch = "aarch64")]
    #[allow(unsafe_code)]
    // SAFETY: a prefetch never faults, whatever the address, and changes no state.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) value, options(nostack, readonly, preserves_flags));
    }
    let _ = value;
}

/// Returns the offset of the first of `needles` in `text` at or after `from`, or the length of `text`.
#[cfg(feature = "pipeline")]
#[inline(always)]
pub(crate) fn find_any<S: Simd, const N: usize>(simd: S, text: Padded<'_>, mut from: usize, needles: [u8; N]) -> usize {
    while from < text.len {
        let matches = Chunk::at(simd, text.window, from).any_of(needles);
        if matches != 0 {
            return text.len.min(from + matches.trailing_zeros() as usize);
        }
        from += 64;
    }
    text.len
}
