//! Byte order marks and UTF-16, which is what PowerShell's `>` writes.

use super::Source;
use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Cursor, Read};

pub const BOM: &[u8] = b"\xEF\xBB\xBF";
const BUFFER: usize = 64 << 10;

pub fn decode<'a>(mut input: impl Read + 'a) -> io::Result<Source<'a>> {
    let mut head = Vec::new();
    input.by_ref().take(2).read_to_end(&mut head)?;
    let unit = match head[..] {
        [0xFF, 0xFE] => u16::from_le_bytes,
        [0xFE, 0xFF] => u16::from_be_bytes,
        _ => {
            if head == BOM[..2] {
                input.by_ref().take(1).read_to_end(&mut head)?;
            }
            head.drain(..if head == BOM { BOM.len() } else { 0 });
            return Ok(Box::new(Cursor::new(head).chain(BufReader::with_capacity(BUFFER, input))));
        }
    };
    Ok(Box::new(BufReader::new(Utf16 { input: BufReader::new(input), unit, decoded: VecDeque::new() })))
}

pub fn to_utf8(bytes: Cow<[u8]>) -> Cow<[u8]> {
    if !matches!(bytes.first(), Some(0xEF | 0xFE | 0xFF)) {
        return bytes;
    }
    let mut text = Vec::new();
    match decode(&*bytes).and_then(|mut source| source.read_to_end(&mut text)) {
        Ok(_) => text.into(),
        Err(_) => bytes,
    }
}

struct Utf16<R> {
    input: BufReader<R>,
    unit: fn([u8; 2]) -> u16,
    decoded: VecDeque<u8>,
}

impl<R: Read> Utf16<R> {
    fn unit(&mut self) -> io::Result<u16> {
        let mut bytes = [0; 2];
        self.input.read_exact(&mut bytes)?;
        Ok((self.unit)(bytes))
    }
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.decoded.is_empty() {
            self.input.fill_buf()?;
        }
        // Only what has arrived is decoded, so that a live pipe gets its answers.
        while self.decoded.len() < out.len() && !self.input.buffer().is_empty() {
            let first = self.unit()?;
            let second = if (0xD800..0xDC00).contains(&first) { self.unit()? } else { 0 };
            match char::decode_utf16([first, second]).next() {
                Some(Ok(character)) => self.decoded.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                // Not U+FFFD, which would change a name in silence. The parser refuses this byte.
                _ => self.decoded.push_back(0xFF),
            }
        }
        self.decoded.read(out)
    }
}
