//! Finds where one JSON document ends and the next begins, without parsing either.
//!
//! After a broken document, reading resumes at the next line that starts with `{`.

use super::encoding::BOM;
use super::{InputError, MAX_DEPTH, MAX_DOCUMENT_BYTES, Malformed, Source};
use std::io::{self, BufRead};

/// How much of a refused document is skipped in search of the next. The input may be endless.
const MAX_SKIPPED_BYTES: usize = 256 << 20;

pub struct Frames<'a> {
    bytes: Bytes<'a>,
    line: u64,
    array: Array,
    /// What is left of a refused document. It is skipped after the error has been reported.
    leftover: Option<Leftover>,
    ended: bool,
}

/// Where reading stands in an array of documents.
#[derive(Clone, Copy, PartialEq)]
enum Array {
    Outside,
    Opened,
    AfterElement,
    AfterComma,
}

enum Leftover {
    Nested(Scanner),
    Lines,
}

impl<'a> Frames<'a> {
    pub fn new(source: Source<'a>) -> Self {
        let bytes = Bytes { source, pending: Vec::new(), next: 0, line: 1, at_line_start: true };
        Self { bytes, line: 1, array: Array::Outside, leftover: None, ended: false }
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn next(&mut self) -> Option<Result<Vec<u8>, InputError>> {
        if self.ended {
            return None;
        }
        let frame = self.frame().transpose();
        self.ended = matches!(frame, None | Some(Err(InputError::Io(_))));
        frame
    }

    fn frame(&mut self) -> Result<Option<Vec<u8>>, InputError> {
        self.skip_leftover()?;
        loop {
            self.line = self.bytes.line;
            let Some(byte) = self.bytes.peek()? else {
                let unclosed = std::mem::replace(&mut self.array, Array::Outside) != Array::Outside;
                return if unclosed { Err(Malformed::new("the array is not closed").into()) } else { Ok(None) };
            };
            self.array = match (self.array, byte) {
                // Files that were joined end to end each bring their own mark.
                (array, _) if byte.is_ascii_whitespace() || BOM.contains(&byte) => array,
                (Array::Outside, b'[') => Array::Opened,
                (Array::Opened | Array::AfterElement, b']') => Array::Outside,
                (Array::AfterElement, b',') => Array::AfterComma,
                (Array::AfterElement, _) | (Array::Opened | Array::AfterComma, b']' | b',') => {
                    self.lose_track();
                    return Err(Malformed::new("a comma is missing or out of place in the array").into());
                }
                _ => match self.value()? {
                    marker if marker.trim_ascii_end() == b"---" => continue,
                    value => return Ok(Some(value)),
                },
            };
            self.bytes.advance();
        }
    }

    /// A broken value is returned as it is, for the parser to say what is wrong and where.
    fn value(&mut self) -> Result<Vec<u8>, InputError> {
        let mut scanner = Scanner { in_array: self.array != Array::Outside, ..Scanner::default() };
        if scanner.in_array {
            self.array = Array::AfterElement;
        }
        let mut value = Vec::new();
        // Where the next document began, if this one turns out to be a line cut short.
        let mut swallowed = None;
        loop {
            let next = self.bytes.peek()?;
            let opens_line = next == Some(b'{') && self.bytes.at_line_start && !value.is_empty();
            if opens_line {
                swallowed.get_or_insert(value.len());
            }
            let scanned = scanner.scan(next, opens_line);
            if let (Scanned::More | Scanned::Last, Some(byte)) = (scanned, next) {
                value.push(byte);
                self.bytes.advance();
            }
            match scanned {
                Scanned::Last | Scanned::Past => return Ok(value),
                Scanned::Broken => {
                    self.bytes.give_back(value.split_off(swallowed.unwrap_or(value.len())));
                    self.lose_track();
                    return Ok(value);
                }
                Scanned::More if scanner.depth <= MAX_DEPTH && value.len() <= MAX_DOCUMENT_BYTES => {}
                Scanned::More => {
                    let error =
                        if scanner.depth > MAX_DEPTH { Malformed::too_deep().into() } else { InputError::TooLarge };
                    self.leftover = Some(Leftover::Nested(Scanner { refused: true, ..scanner }));
                    return Err(error);
                }
            }
        }
    }

    fn lose_track(&mut self) {
        self.array = Array::Outside;
        self.leftover = Some(Leftover::Lines);
    }

    fn skip_leftover(&mut self) -> io::Result<()> {
        for _ in 0..MAX_SKIPPED_BYTES {
            let Some(leftover) = &mut self.leftover else { return Ok(()) };
            let next = self.bytes.peek()?;
            let opens_line = next == Some(b'{') && self.bytes.at_line_start;
            let scanned = match leftover {
                Leftover::Nested(scanner) => scanner.scan(next, opens_line),
                Leftover::Lines if opens_line || next.is_none() => Scanned::Past,
                Leftover::Lines => Scanned::More,
            };
            if matches!(scanned, Scanned::More | Scanned::Last) {
                self.bytes.advance();
            }
            match scanned {
                Scanned::More => {}
                Scanned::Last | Scanned::Past => self.leftover = None,
                Scanned::Broken => self.lose_track(),
            }
        }
        Err(io::Error::other("no further document begins within 256 MiB, so the rest is not read"))
    }
}

#[derive(Clone, Copy)]
enum Scanned {
    More,
    /// The byte ends the value.
    Last,
    /// The value ended before this byte.
    Past,
    Broken,
}

#[derive(Default)]
struct Scanner {
    in_array: bool,
    /// Nothing is being kept, so a line that was swallowed could not be given back.
    refused: bool,
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The latest byte outside strings that is not white space.
    last: u8,
}

impl Scanner {
    #[inline]
    fn scan(&mut self, byte: Option<u8>, opens_line: bool) -> Scanned {
        let Some(byte) = byte else { return if self.depth == 0 { Scanned::Past } else { Scanned::Broken } };
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return if byte == b'\n' { Scanned::Broken } else { Scanned::More };
        }
        match byte {
            b'{' if opens_line && (!b"[,:".contains(&self.last) || self.refused && !self.in_array) => {
                return Scanned::Broken;
            }
            // Not an object or an array: it reaches to the end of its line or element.
            b'\n' if self.depth == 0 => return Scanned::Past,
            b',' | b']' if self.depth == 0 && self.in_array => return Scanned::Past,
            _ if byte.is_ascii_whitespace() => return Scanned::More,
            b'"' => self.in_string = true,
            b'{' | b'[' if self.depth > 0 || self.last == 0 => self.depth += 1,
            b'}' | b']' if self.depth == 1 => return Scanned::Last,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.last = byte;
        Scanned::More
    }
}

/// A source that counts lines and takes bytes back.
struct Bytes<'a> {
    source: Source<'a>,
    pending: Vec<u8>,
    next: usize,
    line: u64,
    at_line_start: bool,
}

impl Bytes<'_> {
    #[inline]
    fn peek(&mut self) -> io::Result<Option<u8>> {
        if self.next == self.pending.len() {
            self.pending = self.source.fill_buf()?.to_vec();
            self.source.consume(self.pending.len());
            self.next = 0;
        }
        Ok(self.pending.get(self.next).copied())
    }

    /// Past the byte that `peek` gave.
    #[inline]
    fn advance(&mut self) {
        self.at_line_start = self.pending[self.next] == b'\n';
        self.line += u64::from(self.at_line_start);
        self.next += 1;
    }

    /// The bytes must begin a line.
    fn give_back(&mut self, mut bytes: Vec<u8>) {
        if !bytes.is_empty() {
            self.line -= bytes.iter().filter(|&&byte| byte == b'\n').count() as u64;
            bytes.extend(&self.pending[self.next..]);
            (self.pending, self.next, self.at_line_start) = (bytes, 0, true);
        }
    }
}
