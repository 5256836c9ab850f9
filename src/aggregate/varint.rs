//! LEB128 integers and length-prefixed bytes, as in postcard's wire format. Saved rollups hold them.

#[inline(always)]
pub(crate) fn push_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// `None` if the input ends first, or the value overflows.
#[inline(always)]
pub(crate) fn take_varint(input: &mut &[u8]) -> Option<u64> {
    let first = *input.split_off_first()?;
    if first < 0x80 {
        return Some(first.into());
    }
    let mut value = u64::from(first & 0x7f);
    for shift in (7..64).step_by(7) {
        let byte = *input.split_off_first()?;
        value |= u64::from(byte & 0x7f).checked_mul(1 << shift)?;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// Zigzag encoding.
pub(crate) fn push_signed(out: &mut Vec<u8>, value: i64) {
    push_varint(out, (value << 1 ^ value >> 63) as u64);
}

pub(crate) fn take_signed(input: &mut &[u8]) -> Option<i64> {
    take_varint(input).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

#[inline]
pub(crate) fn push_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    push_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

#[inline]
pub(crate) fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = take_varint(input)?.try_into().ok()?;
    input.split_off(..len)
}

/// Consumes one byte, which has to be `expected`.
#[inline]
pub(crate) fn take_tag(input: &mut &[u8], expected: u8) -> Option<()> {
    input.split_off_first().filter(|&&tag| tag == expected).map(drop)
}
