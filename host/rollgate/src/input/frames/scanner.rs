//! Follows brackets and strings, to find where a JSON value ends.

/// What a byte means for the value.
#[derive(Clone, Copy)]
pub enum Scanned {
    /// The byte belongs to the value, and more follows.
    More,
    /// The byte ends the value.
    Last,
    /// The value ended before this byte.
    Past,
    /// The value was cut short before this byte.
    Broken,
}

#[derive(Default)]
pub struct Scanner {
    /// Whether the value is an element of an array of documents.
    in_array: bool,
    /// Nothing is being kept, so a line that was swallowed could not be given back.
    refused: bool,
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The latest byte outside strings that is not white space.
    last: Option<u8>,
}

impl Scanner {
    pub fn new(in_array: bool) -> Self {
        Self { in_array, ..Self::default() }
    }

    /// The same scanner, for skipping the rest of a value that was refused.
    pub fn refused(self) -> Self {
        Self { refused: true, ..self }
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// `byte` is none at the end of the input. `opens_line` says that it is a `{` in the first column.
    #[inline]
    pub fn scan(&mut self, byte: Option<u8>, opens_line: bool) -> Scanned {
        let Some(byte) = byte else { return if self.depth == 0 { Scanned::Past } else { Scanned::Broken } };
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return if byte == b'\n' { Scanned::Broken } else { Scanned::More };
        }
        match byte {
            b'{' if opens_line && self.next_object_is_a_document() => return Scanned::Broken,
            // Not an object or an array: it reaches to the end of its line or element.
            b'\n' if self.depth == 0 => return Scanned::Past,
            b',' | b']' if self.depth == 0 && self.in_array => return Scanned::Past,
            _ if byte.is_ascii_whitespace() => return Scanned::More,
            b'"' => self.in_string = true,
            b'{' | b'[' if self.depth > 0 || self.last.is_none() => self.depth += 1,
            b'}' | b']' if self.depth == 1 => return Scanned::Last,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.last = Some(byte);
        Scanned::More
    }

    fn next_object_is_a_document(&self) -> bool {
        let awaits_value = matches!(self.last, Some(b'[' | b',' | b':'));
        !awaits_value || (self.refused && !self.in_array)
    }
}
