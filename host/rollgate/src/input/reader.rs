//! Reads one JSON value at a time as the type that is expected there.

use super::number::{self, NotWhole};
use super::{Malformed, quote};
use jiter::{Jiter, JiterResult, Peek};
use std::borrow::Cow;
use std::ops::RangeInclusive;

/// Punctuation and names that are spelt as in the contract are matched as bytes, which is quicker than
/// decoding them. Everything else, and so every syntax error, is left to `jiter`.
pub struct Reader<'a> {
    rest: &'a [u8],
    from_yaml: bool,
}

/// Progress through an object or an array.
#[derive(Default)]
pub struct Cursor {
    opened: bool,
}

type Result<T> = std::result::Result<T, Malformed>;

impl<'a> Reader<'a> {
    pub fn new(json: &'a [u8], from_yaml: bool) -> Self {
        Self { rest: json, from_yaml }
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

    #[inline]
    pub fn is_at_string(&mut self) -> bool {
        matches!(self.peek(), Ok(Peek::String))
    }

    pub fn is_at_object(&mut self) -> bool {
        matches!(self.peek(), Ok(Peek::Object))
    }

    #[inline]
    pub fn text(&mut self) -> Result<String> {
        self.expect(Peek::String, "text in quotes")?;
        self.scan(|json| json.known_str().map(str::to_owned))
    }

    pub fn boolean(&mut self) -> Result<bool> {
        match self.peek()? {
            peek @ (Peek::True | Peek::False) => self.scan(|json| json.known_bool(peek)),
            Peek::String if self.from_yaml => {
                let text = self.text()?;
                let refusal = |_| Malformed::new(format!("expected true or false, found {}", quote(&text)));
                text.to_ascii_lowercase().parse().map_err(refusal)
            }
            _ => Err(self.unexpected("true or false")),
        }
    }

    fn numeral(&mut self) -> Result<Cow<'a, str>> {
        match self.peek()? {
            Peek::String => self.text().map(Cow::Owned),
            peek if peek.is_num() => self.raw().map(String::from_utf8_lossy),
            _ => Err(self.unexpected("a number")),
        }
    }

    pub fn whole(&mut self, range: RangeInclusive<i128>) -> Result<i128> {
        let text = self.numeral()?;
        let problem = match number::whole(&text) {
            Ok(number) if range.contains(&number) => return Ok(number),
            Ok(_) | Err(NotWhole::OutOfRange) => format!("is out of range ({} to {})", range.start(), range.end()),
            Err(NotWhole::Fraction) => "has a fraction, and a whole number is needed".into(),
            Err(NotWhole::NotANumber) => "is not a whole number".into(),
        };
        Err(Malformed::new(format!("{} {problem}", quote(&text))))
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

    fn key_as<T>(&mut self, cursor: &mut Cursor, read: impl FnOnce(&str) -> T) -> Result<Option<T>> {
        let opened = std::mem::replace(&mut cursor.opened, true);
        if !opened {
            self.expect(Peek::Object, "an object")?;
        }
        self.scan(|json| Ok(if opened { json.next_key() } else { json.known_object() }?.map(read)))
    }

    /// The index of an object's next field, which is then marked in `seen`.
    #[inline(always)]
    pub fn field(&mut self, cursor: &mut Cursor, names: &[&str], seen: &mut u128) -> Result<Option<usize>> {
        let next = seen.trailing_ones() as usize;
        match (cursor.opened, self.rest) {
            (true, [b'}', rest @ ..]) => {
                self.rest = rest;
                Ok(None)
            }
            (false, [b'{', rest @ ..]) | (true, [b',', rest @ ..])
                if let Some(name) = names.get(next)
                    && let Some([b':', rest @ ..]) = after_quoted(rest.strip_prefix(b" ").unwrap_or(rest), name) =>
            {
                (self.rest, cursor.opened) = (rest, true);
                *seen |= 1 << next;
                Ok(Some(next))
            }
            _ => self.any_field(cursor, names, seen),
        }
    }

    fn any_field(&mut self, cursor: &mut Cursor, names: &[&str], seen: &mut u128) -> Result<Option<usize>> {
        let found = self.key_as(cursor, |key| find(key, names, "field").map_err(|error| error.inside(key)))?;
        let Some(index) = found.transpose()? else { return Ok(None) };
        if *seen & 1 << index != 0 {
            return Err(Malformed::new("the field is given twice").inside(names[index]));
        }
        *seen |= 1 << index;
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
    pub fn blank(&mut self, depth: usize) -> Result<bool> {
        let mut cursor = Cursor::default();
        Ok(match self.peek()? {
            Peek::Null => self.null()?,
            Peek::True | Peek::False => !self.boolean()? && depth > 0,
            Peek::Array => !self.element(&mut cursor)? && depth > 0,
            Peek::Object if depth > super::MAX_DEPTH => false,
            Peek::Object => {
                while self.key(&mut cursor)?.is_some() {
                    if !self.blank(depth + 1)? {
                        return Ok(false);
                    }
                }
                true
            }
            _ => {
                let text = self.numeral()?;
                text.is_empty()
                    || matches!(number::whole(&text), Ok(0))
                    || self.from_yaml && depth > 0 && text == "false"
            }
        })
    }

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

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase())
}

/// Whether two names differ only in letter case, `_` and `-`.
pub fn same_name(one: &str, other: &str) -> bool {
    folded(one).eq(folded(other))
}

#[inline]
fn find(given: &str, names: &[&str], what: &str) -> Result<usize> {
    let exact = names.iter().position(|name| *name == given);
    exact.or_else(|| names.iter().position(|name| same_name(name, given))).ok_or_else(|| unknown(given, names, what))
}

fn distance(given: &str, name: &str) -> usize {
    strsim::damerau_levenshtein(&folded(given).take(64).collect::<String>(), &folded(name).collect::<String>())
}

/// Whether `given` is `name`, but for a slip or two.
pub fn near_name(given: &str, name: &str) -> bool {
    distance(given, name) <= 2
}

#[cold]
fn unknown(given: &str, names: &[&str], what: &str) -> Malformed {
    let distances = names.iter().map(|name| (distance(given, name), name));
    let hint = match distances.min() {
        Some((distance, name)) if distance <= name.len().div_ceil(3) => format!("did you mean `{name}`?"),
        _ => format!("expected one of {}", names.join(", ")),
    };
    Malformed::new(format!("unknown {what} {}; {hint}", quote(given)))
}
