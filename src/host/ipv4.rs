//! IPv4 addresses as the URL Standard reads them: one to four parts, in decimal, octal or hexadecimal.

use std::net::Ipv4Addr;

/// Whether a checked name has to be an address.
pub(super) fn ends_in_number(name: &[u8]) -> bool {
    let last = name.rsplit(|&byte| byte == b'.').next().unwrap_or(name);
    match last.strip_prefix(b"0x") {
        Some(digits) => digits.iter().all(u8::is_ascii_hexdigit),
        None => last.iter().all(u8::is_ascii_digit),
    }
}

/// Outside a URL only four parts make an address: `200` and `0.003` come from the wrong column.
pub(super) fn parse(name: &[u8], in_url: bool) -> Option<Ipv4Addr> {
    let mut parts = [0; 4];
    let mut count = 0;
    for part in name.split(|&byte| byte == b'.') {
        *parts.get_mut(count)? = parse_part(part)?;
        count += 1;
    }
    if count < 4 && !in_url {
        return None;
    }
    // The last part fills all the bytes that the others leave.
    let (&last, leading) = parts[..count].split_last()?;
    let mut bytes = last.to_be_bytes();
    for (byte, &part) in bytes.iter_mut().zip(leading) {
        *byte = u8::try_from(part).ok().filter(|_| *byte == 0)?;
    }
    Some(bytes.into())
}

fn parse_part(part: &[u8]) -> Option<u32> {
    let (digits, radix) = match part {
        [b'0', b'x', digits @ ..] => (digits, 16),
        [b'0', digits @ ..] => (digits, 8),
        digits => (digits, 10),
    };
    digits.iter().try_fold(0u32, |sum, &digit| sum.checked_mul(radix)?.checked_add(char::from(digit).to_digit(radix)?))
}
