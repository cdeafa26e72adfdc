//! Reads one JSON value at a time as the type that is expected there.

use super::error::{Malformed, quote};
use super::format::Format;
use super::limits::MAX_DEPTH;
use super::names::find;
use super::number;
use jiter::{Jiter, JiterResult, Peek};
use std::borrow::Cow;
use std::ops::RangeInclusive;

/// Punctuation and names that are spelt as in the contract are matched as bytes, which is quicker than
/// decoding them. Everything else, and so every syntax error, is left to `jiter`.
#[derive(Clone)]
pub struct Reader<'a> {
    rest: &'a [u8],
    format: Format,
}

/// Progress through an object or an array.
#[derive(Default)]
pub struct Cursor {
    opened: bool,
    /// A bit for each field that has been read.
    seen: u128,
}

impl Cursor {
    /// The index of the first field that has not been read.
    #[inline(always)]
    pub fn first_unseen(&self) -> usize {
        self.seen.trailing_ones() as usize
    }

    #[inline(always)]
    pub fn mark_seen(&mut self, index: usize) {
        self.seen |= 1 << index;
    }

    /// Marks the field of each bit that is set.
    #[inline(always)]
    pub fn mark_all_seen(&mut self, fields: u128) {
        self.seen |= fields;
    }

    #[inline(always)]
    fn has_seen(&self, index: usize) -> bool {
        self.seen & (1 << index) != 0
    }
}

type Result<T> = std::result::Result<T, Malformed>;

impl<'a> Reader<'a> {
    pub(super) fn new(json: &'a [u8], format: Format) -> Self {
        Self { rest: json, format }
    }

    /// Consumes what `step` reads.
    #[inline(never)]
    fn scan<T>(&mut self, step: impl FnOnce(&mut Jiter<'a>) -> JiterResult<T>) -> Result<T> {
        let mut json = Jiter::new(self.rest);
        let value = step(&mut json)
            .map_err(|error| Malformed::syntax(error.error_type, self.rest.len().saturating_sub(error.index)))?;
        self.rest = &self.rest[json.current_index()..];
        Ok(value)
    }

    /// Consumes white space, and says what kind of value follows.
    #[inline]
    fn peek(&mut self) -> Result<Peek> {
        match self.rest {
            [byte, ..] if *byte > b' ' => Ok(Peek::new(*byte)),
            _ => self.scan(Jiter::peek),
        }
    }

    #[inline]
    fn expect(&mut self, kind: Peek, expected: &str) -> Result<()> {
        if self.peek()? == kind { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// Checks that nothing but white space is left.
    pub fn finish(&mut self) -> Result<()> {
        self.scan(Jiter::finish)
    }

    /// Consumes a null, if that is next.
    #[inline]
    pub fn null(&mut self) -> Result<bool> {
        let is_null = self.peek()? == Peek::Null;
        if is_null {
            self.scan(Jiter::known_null)?;
        }
        Ok(is_null)
    }

    pub fn is_at_empty_string(&mut self) -> bool {
        self.peek().is_ok() && self.rest.starts_with(b"\"\"")
    }

    /// Consumes `""`, if that is next.
    pub fn empty_string(&mut self) -> bool {
        let is_empty = self.is_at_empty_string();
        if is_empty {
            self.rest = &self.rest[2..];
        }
        is_empty
    }

    pub fn is_at_number(&mut self) -> bool {
        self.peek().is_ok_and(Peek::is_num)
    }

    pub fn is_at_boolean(&mut self) -> bool {
        matches!(self.peek(), Ok(Peek::True | Peek::False))
    }

    #[inline]
    pub fn is_at_string(&mut self) -> bool {
        matches!(self.peek(), Ok(Peek::String))
    }

    pub fn is_at_object(&mut self) -> bool {
        matches!(self.peek(), Ok(Peek::Object))
    }

    pub fn text(&mut self) -> Result<String> {
        self.with_text(str::to_owned)
    }

    /// Lends a string to `read`, which need not copy it.
    #[inline]
    pub fn with_text<T>(&mut self, read: impl FnOnce(&str) -> T) -> Result<T> {
        self.expect(Peek::String, "text in quotes")?;
        self.scan(|json| json.known_str().map(read))
    }

    pub fn boolean(&mut self) -> Result<bool> {
        match self.peek()? {
            peek @ (Peek::True | Peek::False) => self.scan(|json| json.known_bool(peek)),
            Peek::String if self.format == Format::Yaml => {
                let text = self.text()?;
                let refusal = || Malformed::new(format!("expected true or false, found {}", quote(&text)));
                yaml_boolean(&text).ok_or_else(refusal)
            }
            _ => Err(self.unexpected("true or false")),
        }
    }

    /// A number as it is written, with or without quotes.
    pub fn numeral(&mut self) -> Result<Cow<'a, str>> {
        match self.peek()? {
            Peek::String => self.text().map(Cow::Owned),
            peek if peek.is_num() => self.spelling(),
            _ => Err(self.unexpected("a number")),
        }
    }

    /// A number or a boolean as it is written.
    pub fn spelling(&mut self) -> Result<Cow<'a, str>> {
        self.raw().map(String::from_utf8_lossy)
    }

    pub fn whole(&mut self, range: RangeInclusive<i128>) -> Result<i128> {
        number::parse_whole(&self.numeral()?, range)
    }

    pub fn float(&mut self) -> Result<f64> {
        let text = self.numeral()?;
        let finite = text.parse().ok().filter(|number: &f64| number.is_finite());
        finite.ok_or_else(|| Malformed::new(format!("{} is not a number", quote(&text))))
    }

    /// The index of an enum's case.
    #[inline(always)]
    pub fn case(&mut self, names: &[&str]) -> Result<usize> {
        for (index, name) in names.iter().enumerate() {
            if let Some(rest) = after_quoted(self.rest, name) {
                self.rest = rest;
                return Ok(index);
            }
        }
        self.respelt_case(names)
    }

    fn respelt_case(&mut self, names: &[&str]) -> Result<usize> {
        match self.peek()? {
            Peek::String => self.scan(|json| Ok(find(json.known_str()?, names, "value")))?,
            _ => Err(self.unexpected(&format!("one of {}", names.join(", ")))),
        }
    }

    /// An object's next key, as it is written.
    pub fn key(&mut self, cursor: &mut Cursor) -> Result<Option<String>> {
        self.key_as(cursor, str::to_owned)
    }

    /// Lends an object's next key to `read`, which need not copy it.
    pub fn key_as<T>(&mut self, cursor: &mut Cursor, read: impl FnOnce(&str) -> T) -> Result<Option<T>> {
        let opened = std::mem::replace(&mut cursor.opened, true);
        if !opened {
            self.expect(Peek::Object, "an object")?;
        }
        self.scan(|json| {
            let key = if opened { json.next_key()? } else { json.known_object()? };
            Ok(key.map(read))
        })
    }

    /// The index of an object's next field among `names`. One that is unknown or repeated is an error.
    #[inline(always)]
    pub fn field(&mut self, cursor: &mut Cursor, names: &[&str]) -> Result<Option<usize>> {
        let inside = match (cursor.opened, self.rest) {
            (true, [b'}', rest @ ..]) => {
                self.rest = rest;
                return Ok(None);
            }
            (false, [b'{', rest @ ..]) | (true, [b',', rest @ ..]) => rest.strip_prefix(b" ").unwrap_or(rest),
            _ => return self.any_field(cursor, names),
        };
        // Programs write fields in the contract's order, and leave some out.
        for (index, name) in names.iter().enumerate().skip(cursor.first_unseen()) {
            if let Some([b':', rest @ ..]) = after_quoted(inside, name)
                && !cursor.has_seen(index)
            {
                self.rest = rest;
                cursor.opened = true;
                cursor.mark_seen(index);
                return Ok(Some(index));
            }
        }
        self.any_field(cursor, names)
    }

    fn any_field(&mut self, cursor: &mut Cursor, names: &[&str]) -> Result<Option<usize>> {
        let found = self.key_as(cursor, |key| find(key, names, "field").map_err(|error| error.inside(key)))?;
        let Some(index) = found.transpose()? else { return Ok(None) };
        if cursor.has_seen(index) {
            return Err(Malformed::new("the field is given twice").inside(names[index]));
        }
        cursor.mark_seen(index);
        Ok(Some(index))
    }

    /// Whether an array has another element.
    #[inline]
    pub fn element(&mut self, cursor: &mut Cursor) -> Result<bool> {
        if !std::mem::replace(&mut cursor.opened, true) {
            self.expect(Peek::Array, "a list")?;
            return Ok(self.scan(Jiter::known_array)?.is_some());
        }
        if self.rest.starts_with(b",{") {
            self.rest = &self.rest[1..];
            return Ok(true);
        }
        Ok(self.scan(Jiter::array_step)?.is_some())
    }

    /// Skips a value and returns its JSON.
    pub fn raw(&mut self) -> Result<&'a [u8]> {
        let peek = self.peek()?;
        self.scan(|json| json.known_skip(peek).map(|()| json.slice_to_current(0)))
    }

    /// Consumes a value, or as much as shows that it is not null, zero or empty all through.
    pub fn blank(&mut self) -> Result<bool> {
        self.blank_at(0)
    }

    /// `[]` is blank only as a field of a blank object.
    fn blank_at(&mut self, depth: usize) -> Result<bool> {
        let mut cursor = Cursor::default();
        let is_field = depth > 0;
        Ok(match self.peek()? {
            Peek::Null => self.null()?,
            Peek::True | Peek::False => !self.boolean()?,
            Peek::Array => !self.element(&mut cursor)? && is_field,
            Peek::Object if depth > MAX_DEPTH => false,
            Peek::Object => {
                while self.key(&mut cursor)?.is_some() {
                    if !self.blank_at(depth + 1)? {
                        return Ok(false);
                    }
                }
                true
            }
            _ => {
                let text = self.numeral()?;
                let is_false = self.format == Format::Yaml && yaml_boolean(&text) == Some(false);
                text.is_empty() || number::is_zero(&text) || is_false
            }
        })
    }

    /// The error for a value of the wrong kind, which it consumes.
    #[cold]
    pub fn unexpected(&mut self, expected: &str) -> Malformed {
        let found = match self.raw().map(<[u8]>::first) {
            Err(error) => return error,
            Ok(Some(b'{')) => "an object",
            Ok(Some(b'[')) => "a list",
            Ok(Some(b'"')) => "text",
            Ok(Some(b'n')) => "null",
            Ok(Some(b't' | b'f')) => "true or false",
            Ok(_) => "a number",
        };
        Malformed::new(format!("expected {expected}, found {found}"))
    }
}

/// What follows `"name"`, if `json` begins with that.
#[inline]
fn after_quoted<'a>(json: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let (text, rest) = json.strip_prefix(b"\"")?.split_at_checked(name.len())?;
    rest.strip_prefix(b"\"").filter(|_| text == name.as_bytes())
}

/// The words of YAML 1.1, which Kubernetes and Helm still read.
fn yaml_boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "y" | "on" => Some(true),
        "false" | "no" | "n" | "off" => Some(false),
        _ => None,
    }
}
