//! Reads a source byte by byte.

use crate::input::encoding::Source;
use std::io::{self, BufRead};

/// A source that counts lines and takes bytes back.
pub struct Bytes<'a> {
    source: Source<'a>,
    /// Taken from the source, and read up to `next`.
    pending: Vec<u8>,
    next: usize,
    line: u64,
    at_line_start: bool,
}

impl<'a> Bytes<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { source, pending: Vec::new(), next: 0, line: 1, at_line_start: true }
    }

    /// The line, from 1, of the next byte.
    pub fn line(&self) -> u64 {
        self.line
    }

    #[inline]
    pub fn at_line_start(&self) -> bool {
        self.at_line_start
    }

    #[inline]
    pub fn peek(&mut self) -> io::Result<Option<u8>> {
        if self.next == self.pending.len() {
            self.pending = self.source.fill_buf()?.to_vec();
            self.source.consume(self.pending.len());
            self.next = 0;
        }
        Ok(self.pending.get(self.next).copied())
    }

    /// Moves past the byte that `peek` gave.
    #[inline]
    pub fn advance(&mut self) {
        self.at_line_start = self.pending[self.next] == b'\n';
        self.line += u64::from(self.at_line_start);
        self.next += 1;
    }

    /// Puts back the bytes that were read last. They must begin a line.
    pub fn give_back(&mut self, mut bytes: Vec<u8>) {
        if !bytes.is_empty() {
            self.line -= bytes.iter().filter(|&&byte| byte == b'\n').count() as u64;
            bytes.extend(&self.pending[self.next..]);
            self.pending = bytes;
            self.next = 0;
            self.at_line_start = true;
        }
    }
}
