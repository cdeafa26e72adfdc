//! Reads one JSON value at a time as the type that is expected there.

use super::number::{self, NotWhole};
use super::{Malformed, quote};
use jiter::{Jiter, JiterError, Peek};
use std::ops::RangeInclusive;

pub struct Reader<'a> {
    json: Jiter<'a>,
    /// What `json` reads: the document without its first `skipped` bytes.
    bytes: &'a [u8],
    pub(super) skipped: usize,
    from_yaml: bool,
}

/// Progress through an object or an array.
#[derive(Default)]
pub struct Cursor {
    opened: bool,
}

type Result<T> = std::result::Result<T, Malformed>;

impl From<JiterError> for Malformed {
    #[cold]
    fn from(error: JiterError) -> Self {
        Self::syntax(error.error_type, error.index)
    }
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], from_yaml: bool) -> Self {
        Self { json: Jiter::new(bytes), bytes, skipped: 0, from_yaml }
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.json.current_index()..]
    }

    /// Most names are spelt as the contract spells them, and comparing bytes is quicker than decoding a string.
    #[inline]
    fn shortcut_to(&mut self, rest: &'a [u8]) {
        self.skipped += self.bytes.len() - rest.len();
        (self.json, self.bytes) = (Jiter::new(rest), rest);
    }

    pub fn finish(&mut self) -> Result<()> {
        Ok(self.json.finish()?)
    }

    /// Consumes a null, if that is next.
    #[inline]
    pub fn null(&mut self) -> Result<bool> {
        let is_null = self.json.peek()? == Peek::Null;
        if is_null {
            self.json.known_null()?;
        }
        Ok(is_null)
    }

    pub fn is_at_empty_string(&mut self) -> bool {
        self.json.peek().is_ok() && self.rest().starts_with(b"\"\"")
    }

    pub fn is_at_string(&mut self) -> bool {
        self.json.peek().is_ok_and(|peek| peek == Peek::String)
    }

    pub fn is_at_object(&mut self) -> bool {
        self.json.peek().is_ok_and(|peek| peek == Peek::Object)
    }

    #[inline]
    pub fn text(&mut self) -> Result<&str> {
        match self.json.peek()? {
            Peek::String => Ok(self.json.known_str()?),
            _ => Err(self.unexpected("text in quotes")),
        }
    }

    pub fn boolean(&mut self) -> Result<bool> {
        match self.json.peek()? {
            peek @ (Peek::True | Peek::False) => Ok(self.json.known_bool(peek)?),
            Peek::String if self.from_yaml => {
                let text = self.json.known_str()?;
                let refusal = |_| Malformed::new(format!("expected true or false, found {}", quote(text)));
                text.to_ascii_lowercase().parse().map_err(refusal)
            }
            _ => Err(self.unexpected("true or false")),
        }
    }

    fn numeral(&mut self) -> Result<&str> {
        match self.json.peek()? {
            Peek::String => Ok(self.json.known_str()?),
            peek if peek.is_num() => Ok(str::from_utf8(self.json.known_number_bytes(peek)?).unwrap_or_default()),
            _ => Err(self.unexpected("a number")),
        }
    }

    pub fn whole(&mut self, range: RangeInclusive<i128>) -> Result<i128> {
        let text = self.numeral()?;
        let problem = match number::whole(text) {
            Ok(number) if range.contains(&number) => return Ok(number),
            Ok(_) | Err(NotWhole::OutOfRange) => format!("is out of range ({} to {})", range.start(), range.end()),
            Err(NotWhole::Fraction) => "has a fraction, and a whole number is needed".into(),
            Err(NotWhole::NotANumber) => "is not a whole number".into(),
        };
        Err(Malformed::new(format!("{} {problem}", quote(text))))
    }

    pub fn float(&mut self) -> Result<f64> {
        let text = self.numeral()?;
        let finite = text.parse().ok().filter(|number: &f64| number.is_finite());
        finite.ok_or_else(|| Malformed::new(format!("{} is not a number", quote(text))))
    }

    /// The index of an enum's case.
    #[inline]
    pub fn case(&mut self, names: &[&str]) -> Result<usize> {
        let rest = self.rest();
        if let Some((index, rest)) = names.iter().enumerate().find_map(|(i, name)| Some((i, after_quoted(rest, name)?)))
        {
            self.shortcut_to(rest);
            return Ok(index);
        }
        match self.json.peek()? {
            Peek::String => find(self.json.known_str()?, names, "value"),
            _ => Err(self.unexpected(&format!("one of {}", names.join(", ")))),
        }
    }

    /// An object's next key, as it is written.
    #[inline]
    pub fn key(&mut self, cursor: &mut Cursor) -> Result<Option<&str>> {
        if std::mem::replace(&mut cursor.opened, true) {
            return Ok(self.json.next_key()?);
        }
        match self.json.peek()? {
            Peek::Object => Ok(self.json.known_object()?),
            _ => Err(self.unexpected("an object")),
        }
    }

    /// The index of an object's next field, which is then marked in `seen`.
    #[inline]
    pub fn field(&mut self, cursor: &mut Cursor, names: &[&str], seen: &mut u128) -> Result<Option<usize>> {
        let next = seen.trailing_ones() as usize;
        if let [first, rest @ ..] = self.rest()
            && *first == if cursor.opened { b',' } else { b'{' }
            && let Some(name) = names.get(next)
            && let Some([b':', rest @ ..]) = after_quoted(rest.strip_prefix(b" ").unwrap_or(rest), name)
        {
            self.shortcut_to(rest);
            cursor.opened = true;
            *seen |= 1 << next;
            return Ok(Some(next));
        }
        let Some(key) = self.key(cursor)? else { return Ok(None) };
        let index = find(key, names, "field").map_err(|error| error.inside(key))?;
        if *seen & 1 << index != 0 {
            return Err(Malformed::new("the field is given twice").inside(names[index]));
        }
        *seen |= 1 << index;
        Ok(Some(index))
    }

    /// Whether an array has another element.
    #[inline]
    pub fn element(&mut self, cursor: &mut Cursor) -> Result<bool> {
        if std::mem::replace(&mut cursor.opened, true) {
            return Ok(self.json.array_step()?.is_some());
        }
        match self.json.peek()? {
            Peek::Array => Ok(self.json.known_array()?.is_some()),
            _ => Err(self.unexpected("a list")),
        }
    }

    /// Skips a value and returns its JSON.
    pub fn raw(&mut self) -> Result<&'a [u8]> {
        let peek = self.json.peek()?;
        let start = self.json.current_index();
        self.json.known_skip(peek)?;
        Ok(self.json.slice_to_current(start))
    }

    /// Consumes a value, or as much as shows that it is not null, zero or empty all through.
    pub fn blank(&mut self, depth: usize) -> Result<bool> {
        let mut cursor = Cursor::default();
        let from_yaml = self.from_yaml;
        Ok(match self.json.peek()? {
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
                text.is_empty() || matches!(number::whole(text), Ok(0)) || from_yaml && depth > 0 && text == "false"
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
