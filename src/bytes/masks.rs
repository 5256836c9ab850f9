//! Operations on 64-bit masks that have one bit per input byte.

/// The maximum length of text whose offsets fit in [`Positions`].
pub(crate) const STRIDE: usize = 2048;

/// Turns masks into a list of positions.
pub(crate) struct Positions {
    pub(crate) slots: [u32; STRIDE + 64],
}

impl Positions {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { slots: [0; _] }
    }

    /// Appends the offsets of the set `bits`, plus `start`, after the first `count` slots. Returns the new count.
    ///
    /// It writes `UNROLL` slots at a time regardless of the bit count, since an exact loop mispredicts on most masks.
    #[inline(always)]
    pub(crate) fn put<const UNROLL: usize>(&mut self, count: usize, start: u32, mut bits: u64) -> usize {
        let total = count + bits.count_ones() as usize;
        // The modulo has no effect on the value, but eliminates the bounds checks.
        for slots in self.slots[count % STRIDE..][..64].chunks_mut(UNROLL) {
            for slot in slots {
                *slot = start + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
            if bits == 0 {
                break;
            }
        }
        total
    }
}

/// Carries the open-quote state across consecutive masks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Quotes(u64);

impl Quotes {
    /// Returns the mask of bytes from each opening quote up to, but excluding, its closing quote.
    #[inline(always)]
    pub(crate) fn inside(&mut self, quotes: u64) -> u64 {
        let inside = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, shift| bits ^ bits << shift) ^ self.0;
        self.0 = (inside as i64 >> 63) as u64;
        inside
    }

    #[inline(always)]
    pub(crate) fn is_open(self) -> bool {
        self.0 != 0
    }
}

/// Shifts a mask by one byte position, with a carry across consecutive masks.
#[derive(Clone, Copy)]
pub(crate) struct Following(pub(crate) u64);

impl Following {
    #[inline(always)]
    pub(crate) fn of(&mut self, bits: u64) -> u64 {
        bits << 1 | std::mem::replace(&mut self.0, bits >> 63)
    }
}
