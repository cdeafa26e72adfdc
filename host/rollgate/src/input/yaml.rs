//! Splits YAML into its documents. Each is converted alone, which keeps its errors from the others.

mod convert;
mod events;

use super::encoding::{BOM, Source};
use super::error::{InputError, Malformed};
use super::limits::MAX_DOCUMENT_BYTES;
use convert::{Converted, convert};
use std::collections::VecDeque;
use std::io::{BufRead, Read};

/// The JSON of each document in a source.
pub struct Stream<'a> {
    source: Source<'a>,
    lines_read: u64,
    /// The `---` line that ended the previous document and begins the next.
    marker: Vec<u8>,
    ready: VecDeque<Converted>,
    line: u64,
    ended: bool,
}

impl<'a> Stream<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { source, lines_read: 0, marker: Vec::new(), ready: VecDeque::new(), line: 1, ended: false }
    }

    /// The line, from 1, on which the latest document began.
    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn next(&mut self) -> Option<Result<Vec<u8>, InputError>> {
        while self.ready.is_empty() && !self.ended {
            self.line = if self.marker.is_empty() { self.lines_read + 1 } else { self.lines_read };
            match self.read_to_marker().and_then(|text| convert(&text, self.line)) {
                Ok(documents) => self.ready = documents.into(),
                Err(error) => return Some(Err(error)),
            }
        }
        let Converted { line, json } = self.ready.pop_front()?;
        self.line = line;
        Some(Ok(json))
    }

    fn read_to_marker(&mut self) -> Result<String, InputError> {
        let mut text = std::mem::take(&mut self.marker);
        loop {
            let start = text.len();
            self.read_line(&mut text).inspect_err(|_| self.ended = true)?;
            // Files that were joined end to end each bring their own mark.
            if text[start..].starts_with(BOM) {
                text.drain(start..start + BOM.len());
            }
            let line = &text[start..];
            if is_marker(line, b"---") {
                self.marker = text.split_off(start);
                break;
            } else if self.ended || is_marker(line, b"...") {
                break;
            } else if line.starts_with(b"%YAML") {
                // The parser would miss the `---` that must follow, so this becomes a comment.
                text[start] = b'#';
            }
        }
        String::from_utf8(text).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = self.line + valid.iter().filter(|&&byte| byte == b'\n').count() as u64;
            Malformed::new(format!("the text is not UTF-8 at line {line}")).into()
        })
    }

    fn read_line(&mut self, text: &mut Vec<u8>) -> Result<(), InputError> {
        let room = (MAX_DOCUMENT_BYTES + 1).saturating_sub(text.len());
        self.ended = self.source.by_ref().take(room as u64).read_until(b'\n', text)? == 0;
        self.lines_read += 1;
        if text.len() > MAX_DOCUMENT_BYTES { Err(InputError::TooLarge) } else { Ok(()) }
    }
}

fn is_marker(line: &[u8], marker: &[u8]) -> bool {
    line.strip_prefix(marker).is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
}
