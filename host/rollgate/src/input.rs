//! Reads input as people and their programs really write it.
//!
//! [`Documents`] splits a file or a pipe into documents, and [`Document::parse`] reads one into a
//! typed value. Names may be in any letter case, with `_`, `-` or neither; lists, options and
//! `settings` may be null or absent; whole numbers may be floats or strings. Free text is never changed.

mod absent;
mod encoding;
mod frames;
mod number;
mod reader;
mod tolerant;
mod yaml;

pub(crate) use reader::{Cursor, Reader, near_name, same_name};
pub(crate) use tolerant::Raw;

use serde::de::DeserializeOwned;
use std::borrow::Cow;
use std::io::{self, BufRead, Read};

/// The most that one document may take.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 64;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("a document is over the limit of 64 MiB")]
    TooLarge,
    #[error("cannot read the input: {0}")]
    Io(#[from] io::Error),
}

/// Input that does not have the expected shape.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{}{}", .0.field, if .0.field.is_empty() { "" } else { ": " }, .0.problem)]
pub struct Malformed(Box<Place>);

#[derive(Clone, Debug)]
struct Place {
    field: String,
    problem: String,
    /// How far a syntax error is from the document's end.
    bytes_left: Option<usize>,
}

impl Malformed {
    /// The path of the field at fault, such as `instances[1].id`. Empty for the document as a whole.
    pub fn field(&self) -> &str {
        &self.0.field
    }

    pub(crate) fn new(problem: impl Into<String>) -> Self {
        Self(Box::new(Place { field: String::new(), problem: problem.into(), bytes_left: None }))
    }

    #[cold]
    fn syntax(problem: impl std::fmt::Display, bytes_left: usize) -> Self {
        let mut error = Self::new(format!("not valid JSON: {problem}"));
        error.0.bytes_left = Some(bytes_left);
        error
    }

    /// Says where in `json` a syntax error is.
    fn located(mut self, json: &[u8]) -> Self {
        if let Some(byte) = self.0.bytes_left.take().map(|left| json.len() - left) {
            self.0.problem += &format!(", at byte {byte} of the document");
            let breaks = json.iter().take(byte).filter(|&&byte| byte == b'\n').count();
            if breaks > 0 {
                self.0.problem += &format!(", on its line {}", breaks + 1);
            }
        }
        self
    }

    /// The same error, seen from the parent of `step`, which is a key or an `[index]`.
    #[cold]
    pub(crate) fn inside(mut self, step: &str) -> Self {
        self.0.field = join_path(clip(step), &self.0.field);
        self
    }

    fn too_deep() -> Self {
        Self::new(format!("nested deeper than {MAX_DEPTH} levels"))
    }
}

pub(crate) fn join_path(parent: &str, child: &str) -> String {
    format!("{parent}{}{child}", if child.is_empty() || child.starts_with('[') { "" } else { "." })
}

fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(256)]
}

/// Someone's text, fit for a message: quoted, escaped and of bounded length.
pub(crate) fn quote(text: &str) -> String {
    format!("{:?}{}", clip(text), if clip(text).len() < text.len() { "…" } else { "" })
}

/// One snapshot, case or scenario, not yet typed.
#[derive(Clone, Debug)]
pub struct Document<'a> {
    json: Cow<'a, [u8]>,
    /// YAML leaves the type of a scalar to its reader, so here each has become a JSON string.
    from_yaml: bool,
}

impl<'a> Document<'a> {
    /// One JSON document: UTF-8, or UTF-16 with a byte order mark.
    pub fn json(bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { json: encoding::to_utf8(bytes.into()), from_yaml: false }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Malformed> {
        self.parse_without(&[])
    }

    /// As [`parse`](Self::parse), where the given (type, field) pairs must be left out, null, zero or empty.
    pub(crate) fn parse_without<T: DeserializeOwned>(
        &self,
        remembered: &'static [(&'static str, &'static str)],
    ) -> Result<T, Malformed> {
        tolerant::parse(self, remembered)
    }

    pub(crate) fn reader(&self) -> Reader<'_> {
        Reader::new(&self.json, self.from_yaml)
    }

    /// A value that was captured from this document.
    pub(crate) fn part(&self, raw: Raw) -> Document<'static> {
        Document { json: raw.0.into(), from_yaml: self.from_yaml }
    }
}

/// The documents of a file or a pipe, each as soon as it has arrived: one JSON document, an array
/// of them, JSON Lines, or YAML with one or more documents. A broken one is an error, and the next follows.
pub struct Documents<'a>(Format<'a>);

enum Format<'a> {
    Json(frames::Frames<'a>),
    Yaml(yaml::Stream<'a>),
}

type Source<'a> = Box<dyn BufRead + 'a>;

impl<'a> Documents<'a> {
    /// Reads just enough to tell the encoding and the format.
    pub fn new(input: impl Read + 'a) -> io::Result<Self> {
        let mut source = encoding::decode(input)?;
        let mut head = Vec::new();
        let is_yaml = sniff_yaml(&mut source, &mut head)?;
        let source: Source = Box::new(io::Cursor::new(head).chain(source));
        Ok(Self(if is_yaml {
            Format::Yaml(yaml::Stream::new(source))
        } else {
            Format::Json(frames::Frames::new(source))
        }))
    }

    /// The line, from 1, on which the latest document began.
    pub fn line(&self) -> u64 {
        match &self.0 {
            Format::Json(frames) => frames.line(),
            Format::Yaml(stream) => stream.line(),
        }
    }
}

impl Iterator for Documents<'_> {
    type Item = Result<Document<'static>, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        let (json, from_yaml) = match &mut self.0 {
            Format::Json(frames) => (frames.next()?, false),
            Format::Yaml(stream) => (stream.next()?, true),
        };
        Some(json.map(|json| Document { json: json.into(), from_yaml }))
    }
}

/// YAML begins with a marker, a comment or an unquoted key. Anything else is taken for JSON, so
/// that a stray first line does not cost the JSON lines behind it.
fn sniff_yaml(source: &mut Source, head: &mut Vec<u8>) -> io::Result<bool> {
    let first = loop {
        let Some(&byte) = source.fill_buf()?.first().filter(|_| head.len() < 1 << 16) else { return Ok(false) };
        if !b" \t\r\n[{".contains(&byte) {
            break byte;
        }
        head.push(byte);
        source.consume(1);
    };
    let bracketed = head.iter().any(|byte| b"[{".contains(byte));
    if bracketed && b"\"]}".contains(&first) {
        return Ok(false);
    }
    let start = head.len();
    source.take(4096).read_until(b'\n', head)?;
    let line = &head[start..];
    let has_key = line.iter().take_while(|byte| !b"[{".contains(byte)).any(|&byte| byte == b':');
    Ok(has_key || first == b'#' || !bracketed && b"-%&".contains(&first))
}
