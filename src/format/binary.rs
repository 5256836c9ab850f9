//! Identifies input that is not text, so that an error can name it instead of quoting it.

use super::FormatError;

const SAMPLE_BYTES: usize = 4096;
const PARQUET_ADVICE: &str = "read it in Python: sitefold.resolve(pyarrow.parquet.read_table(PATH)[COLUMN])";
const EXPORT_ADVICE: &str = "export it as CSV or JSON lines";
const EXTRACT_ADVICE: &str = "extract the logs from it";

/// The first bytes, a description, and what to do.
const SIGNATURES: [(&[u8], &str, &str); 15] = [
    (b"PAR1", "a Parquet file", PARQUET_ADVICE),
    (b"ARROW1", "an Arrow file", EXPORT_ADVICE),
    (b"ORC", "an ORC file", EXPORT_ADVICE),
    (b"Obj\x01", "an Avro file", EXPORT_ADVICE),
    (b"SQLite format 3\0", "an SQLite database", EXPORT_ADVICE),
    (b"\xd0\xcf\x11\xe0", "an xls workbook or another Office document", EXPORT_ADVICE),
    (b"PK\x03\x04", "a zip archive", EXTRACT_ADVICE),
    (b"7z\xbc\xaf", "a 7z archive", EXTRACT_ADVICE),
    (b"\x04\x22\x4d\x18", "LZ4 data", "pipe it through `lz4 -dc`"),
    (b"LPKSHHRH", "a systemd journal", "pipe it through `journalctl --file PATH -o cat`"),
    (b"ElfFile\0", "a Windows event log", EXPORT_ADVICE),
    (b"\xd4\xc3\xb2\xa1", "a packet capture", "make a log from it with Zeek or tshark"),
    (b"\x0a\x0d\x0d\x0a", "a packet capture", "make a log from it with Zeek or tshark"),
    (b"\x7fELF", "a program", "check the path"),
    (b"\x89PNG", "an image", "check the path"),
];

/// Counts the bytes that no text log uses as a separator or for colour.
fn count_control_bytes(sample: &[u8]) -> usize {
    sample.iter().filter(|byte| matches!(byte, 0..=8 | 0x0e..=0x1a)).count()
}

/// The error for an input that starts with a binary format's signature.
pub(crate) fn identify_binary_format(head: &[u8]) -> Option<FormatError> {
    let sample = &head[..head.len().min(SAMPLE_BYTES)];
    let &(_, mut kind, mut advice) = SIGNATURES.iter().find(|(signature, ..)| sample.starts_with(signature))?;
    if sample.starts_with(b"PK") && memchr::memmem::find(sample, b"xl/").is_some() {
        (kind, advice) = ("an xlsx workbook", "save the sheet as CSV");
    }
    // A list of hosts may start with `PAR1` or `ORC`.
    (count_control_bytes(sample) > 0).then_some(FormatError::Binary { kind, advice })
}

/// Replaces a detection `error` if the input is binary. A log with some binary lines is detected, and never gets here.
pub(crate) fn explain_detection_error(error: FormatError, head: &[u8]) -> FormatError {
    let sample = &head[..head.len().min(SAMPLE_BYTES)];
    // Random bytes have twice this share.
    if 25 * count_control_bytes(sample) > sample.len() { FormatError::UNKNOWN_BINARY } else { error }
}

impl FormatError {
    pub(crate) const UNKNOWN_BINARY: Self =
        Self::Binary { kind: "binary data", advice: "check the path, and that the file is in UTF-8" };
}
