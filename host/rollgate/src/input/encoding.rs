//! Byte order marks and UTF-16, which is what PowerShell's `>` writes.

use encoding_rs_io::DecodeReaderBytesBuilder;
use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

/// The byte order mark, in UTF-8.
pub const BOM: &[u8] = b"\xEF\xBB\xBF";
const BUFFER_BYTES: usize = 64 << 10;

/// Text as UTF-8. Bytes that were no text are left for the parser to refuse, since it can name the field.
pub type Source<'a> = Box<dyn BufRead + 'a>;

pub fn decode<'a>(input: impl Read + 'a) -> io::Result<Source<'a>> {
    let mut input = BufReader::new(input);
    let is_utf16 = matches!(input.fill_buf()?.first(), Some(0xFE | 0xFF));
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    Ok(if is_utf16 {
        Box::new(BufReader::new(NoReplacement(decoder)))
    } else {
        Box::new(BufReader::with_capacity(BUFFER_BYTES, decoder))
    })
}

/// As [`decode`], but bytes with no byte order mark are not copied.
pub fn to_utf8(bytes: Cow<[u8]>) -> Cow<[u8]> {
    if !matches!(bytes.first(), Some(0xEF | 0xFE | 0xFF)) {
        return bytes;
    }
    let mut text = Vec::new();
    decode(&*bytes).and_then(|mut source| source.read_to_end(&mut text)).expect("reading from memory cannot fail");
    text.into()
}

/// The decoder turns broken UTF-16 into U+FFFD, which would change a name in silence. This makes it no UTF-8.
struct NoReplacement<R>(R);

impl<R: Read> Read for NoReplacement<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        for start in 0..length {
            if buffer[start..length].starts_with("\u{FFFD}".as_bytes()) {
                buffer[start] = 0xFF;
            }
        }
        Ok(length)
    }
}
