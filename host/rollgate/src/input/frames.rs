//! Finds where one JSON document ends and the next begins, without parsing either.
//!
//! After a broken document, reading resumes at the next line that starts with `{`.

mod bytes;
mod scanner;

use super::encoding::{BOM, Source};
use super::error::{InputError, Malformed};
use super::limits::{MAX_DEPTH, MAX_DOCUMENT_BYTES};
use bytes::Bytes;
use scanner::{Scanned, Scanner};
use std::io;

/// How much of a refused document is skipped in search of the next. The input may be endless.
const MAX_SKIPPED_BYTES: usize = 256 << 20;

/// The JSON of each document in a source.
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
    /// The rest of a value, whose end the scanner can still find.
    Nested(Scanner),
    /// Everything up to the next line that starts with `{`.
    Lines,
}

impl<'a> Frames<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { bytes: Bytes::new(source), line: 1, array: Array::Outside, leftover: None, ended: false }
    }

    /// The line, from 1, on which the latest document began.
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
            self.line = self.bytes.line();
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
                // The parser names a comment, and gives its place.
                (_, b'/') => {
                    let comment = self.value()?;
                    self.lose_track();
                    return Ok(Some(comment));
                }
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
        let in_array = self.array != Array::Outside;
        let mut scanner = Scanner::new(in_array);
        if in_array {
            self.array = Array::AfterElement;
        }
        let mut value = Vec::new();
        // Where the next document began, if this one turns out to be a line cut short.
        let mut swallowed = None;
        loop {
            let next = self.bytes.peek()?;
            let opens_line = next == Some(b'{') && self.bytes.at_line_start() && !value.is_empty();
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
                Scanned::More if scanner.depth() > MAX_DEPTH => {
                    self.leftover = Some(Leftover::Nested(scanner.refused()));
                    return Err(Malformed::too_deep().into());
                }
                Scanned::More if value.len() > MAX_DOCUMENT_BYTES => {
                    self.leftover = Some(Leftover::Nested(scanner.refused()));
                    return Err(InputError::TooLarge);
                }
                Scanned::More => {}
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
            let opens_line = next == Some(b'{') && self.bytes.at_line_start();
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
