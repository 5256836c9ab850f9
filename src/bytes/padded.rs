//! Slices that may be read past their end, so that short values need no loop over their length.

use std::cmp::Ordering;

/// The number of readable bytes after every [`Padded`] value. Their content is unspecified.
pub(crate) const PADDING: usize = 192;

/// 64 ones, then 64 zeros: a window into it keeps a value's bytes and clears what follows them.
static KEEP: [u8; 128] = {
    let mut mask = [0; 128];
    mask.split_at_mut(64).0.copy_from_slice(&[0xff; 64]);
    mask
};

/// A mask whose first `len` bytes are set.
#[inline(always)]
pub(crate) fn keep_first<const N: usize>(len: usize) -> &'static [u8; N] {
    array_at(&KEEP, 64 - len.min(64))
}

#[inline(always)]
pub(crate) fn array_at<const N: usize>(bytes: &[u8], at: usize) -> &[u8; N] {
    bytes[at..at + N].try_into().expect("the range has N bytes")
}

#[inline(always)]
pub(crate) fn word_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(*array_at(bytes, at))
}

/// Multiplies to 128 bits and folds the halves together, which mixes every input bit into the result.
#[inline(always)]
fn fold(left: u64, right: u64) -> u64 {
    let product = u128::from(left) * u128::from(right);
    product as u64 ^ (product >> 64) as u64
}

/// The four secret words of [`Padded::hash`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct HashKey([u64; 4]);

impl HashKey {
    pub(crate) const fn from_seed(seed: u64) -> Self {
        let mut words = [0; 4];
        let mut state = seed;
        let mut index = 0;
        while index < 4 {
            state = (state ^ (state >> 29)).wrapping_add(GOLDEN).wrapping_mul(GOLDEN);
            words[index] = state ^ (state >> 32);
            index += 1;
        }
        Self(words)
    }

    #[inline(always)]
    pub(crate) fn hash_word(&self, word: u64) -> u64 {
        fold(word ^ self.0[0], self.0[1])
    }

    #[inline(always)]
    pub(crate) fn hash_words(&self, [first, second]: [u64; 2]) -> u64 {
        fold(first ^ self.0[2], second ^ self.0[3])
    }

    /// A random key, which prevents hash flooding through log content.
    pub(crate) fn random() -> Self {
        use std::hash::{BuildHasher, RandomState};
        Self::from_seed(RandomState::new().hash_one(0))
    }
}

/// 2^64 divided by the golden ratio: an odd multiplier with evenly spread bits.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// A value followed by at least [`PADDING`] readable bytes.
#[derive(Clone, Copy)]
pub(crate) struct Padded<'a> {
    /// The value, then the padding.
    pub(crate) window: &'a [u8],
    pub(crate) len: usize,
}

impl<'a> Padded<'a> {
    /// The value `buffer[start..start + len]`.
    #[inline(always)]
    pub(crate) fn within(buffer: &'a [u8], start: usize, len: usize) -> Self {
        Self { window: &buffer[start..start + len + PADDING], len }
    }

    /// Replaces the content of `buffer` with `value` and its padding.
    pub(crate) fn copied(value: &[u8], buffer: &'a mut Vec<u8>) -> Self {
        buffer.clear();
        buffer.extend_from_slice(value);
        Self::pad(buffer)
    }

    /// The whole of `buffer`, after adding the padding to it.
    pub(crate) fn pad(buffer: &'a mut Vec<u8>) -> Self {
        let len = buffer.len();
        buffer.extend_from_slice(&[0; PADDING]);
        Self { window: buffer, len }
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> &'a [u8] {
        &self.window[..self.len]
    }

    #[inline(always)]
    pub(crate) fn slice(self, start: usize, end: usize) -> Self {
        Self::within(self.window, start, end - start)
    }

    /// The first eight bytes, little-endian, with zeros past the value's end.
    #[inline(always)]
    pub(crate) fn head(self) -> u64 {
        word_at(self.window, 0) & u64::from_le_bytes(*keep_first(self.len))
    }

    /// Compares without a branch on the length up to 32 bytes.
    #[inline(always)]
    pub(crate) fn equals(self, other: Padded<'_>) -> bool {
        let [ours, theirs, keep] = [array_at::<32>(self.window, 0), array_at(other.window, 0), keep_first(self.len)];
        // The compiler does not always inline a `fold`.
        let mut differences = 0;
        for at in 0..32 {
            differences |= (ours[at] ^ theirs[at]) & keep[at];
        }
        self.len == other.len && differences == 0 && (self.len <= 32 || self.bytes() == other.bytes())
    }

    /// Orders by bytes, without a call where the first 16 differ.
    #[inline(always)]
    pub(crate) fn compare(self, other: Padded<'_>) -> Ordering {
        let get_prefix = |value: Padded<'_>| {
            u128::from_be_bytes(*array_at(value.window, 0)) & u128::from_be_bytes(*keep_first(value.len))
        };
        get_prefix(self).cmp(&get_prefix(other)).then_with(|| self.bytes().cmp(other.bytes()))
    }

    /// Whether every byte passes `test`, which should be branchless so that the fixed-length loop vectorizes.
    #[inline(always)]
    pub(crate) fn all(self, test: impl Fn(u8) -> bool) -> bool {
        let mut failures = 0;
        for start in (0..self.len).step_by(16) {
            let run = array_at::<16>(self.window, start);
            let mask = keep_first::<16>(self.len - start);
            for index in 0..16 {
                failures |= u8::from(!test(run[index])) & mask[index];
            }
        }
        failures == 0
    }

    /// The index of the first byte below `limit`, which is at most 128.
    #[inline(always)]
    pub(crate) fn position_below(self, limit: u8) -> Option<usize> {
        const EACH: u64 = u64::MAX / 0xff;
        for start in (0..self.len).step_by(8) {
            let word = word_at(self.window, start);
            let matches = word.wrapping_sub(EACH * u64::from(limit)) & !word & (EACH << 7);
            if matches != 0 {
                return Some(start + matches.trailing_zeros() as usize / 8).filter(|&index| index < self.len);
            }
        }
        None
    }

    /// Writes the value at the start of `target`, and may overwrite its first 32 bytes.
    #[inline(always)]
    pub(crate) fn copy_to(self, target: &mut [u8]) {
        target[..32].copy_from_slice(array_at::<32>(self.window, 0));
        if self.len > 32 {
            target[..self.len].copy_from_slice(self.bytes());
        }
    }

    /// Appends the value to `out`. A fixed-length copy is much faster than a variable-length one.
    #[inline(always)]
    pub(crate) fn push_to(self, out: &mut Vec<u8>) {
        let end = out.len() + self.len;
        if self.len <= 32 {
            out.extend_from_slice(array_at::<32>(self.window, 0));
            out.truncate(end);
        } else {
            out.extend_from_slice(self.bytes());
        }
    }

    /// Hashes the value, without a branch on its length up to 32 bytes.
    #[inline(always)]
    pub(crate) fn hash(self, key: &HashKey) -> u64 {
        self.hash_after(0, key)
    }

    /// Hashes the value, chained to the preceding hash `before`.
    #[inline(always)]
    pub(crate) fn hash_after(self, before: u64, HashKey(key): &HashKey) -> u64 {
        // Loads that stay within the value benefit from store forwarding.
        let start = array_at::<32>(self.window, 0);
        let keep = u64::from_le_bytes(*keep_first(self.len));
        let last = self.len.saturating_sub(8).min(24);
        let word = |index: usize| (word_at(start, last.min(index * 8)) & keep) ^ key[index];
        let mut hash = fold(word(0), word(1) ^ before) ^ fold(word(2), word(3) ^ self.len as u64);
        let mut done = 32;
        while done < self.len {
            let at = done.min(self.len - 16);
            hash = fold(word_at(self.window, at) ^ hash, word_at(self.window, at + 8) ^ key[1]);
            done += 16;
        }
        hash
    }
}

/// An owned value with its padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PaddedBuf(Box<[u8]>);

impl PaddedBuf {
    pub(crate) fn new(value: &[u8]) -> Self {
        Self([value, &[0; PADDING]].concat().into())
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Padded<'_> {
        Padded { window: &self.0, len: self.0.len() - PADDING }
    }
}

/// An owned value that is replaced often. It keeps its padding, so that need not be written each time.
pub(crate) struct ReusableBuf {
    bytes: Vec<u8>,
    len: usize,
}

impl Default for ReusableBuf {
    fn default() -> Self {
        Self { bytes: vec![0; PADDING], len: 0 }
    }
}

impl ReusableBuf {
    #[inline(always)]
    pub(crate) fn set(&mut self, value: Padded<'_>) {
        if self.bytes.len() < value.len + PADDING {
            self.bytes.resize(value.len + PADDING, 0);
        }
        value.copy_to(&mut self.bytes);
        self.len = value.len;
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Padded<'_> {
        Padded { window: &self.bytes, len: self.len }
    }
}
