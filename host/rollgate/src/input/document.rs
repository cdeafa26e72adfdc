//! One document, before its type is known.

use super::error::Malformed;
use super::format::Format;
use super::names::same_name;
use super::raw::Raw;
use super::reader::{Cursor, Reader};
use super::tolerant::{self, Field};
use super::{encoding, syntax};
use serde::de::DeserializeOwned;
use std::borrow::Cow;

/// One snapshot, case or scenario, not yet typed.
#[derive(Clone, Debug)]
pub struct Document<'a> {
    json: Cow<'a, [u8]>,
    /// What it was written in. YAML leaves the type of a scalar to its reader, so each has become a JSON string.
    format: Format,
}

impl<'a> Document<'a> {
    /// One JSON document: UTF-8, or UTF-16 with a byte order mark.
    pub fn json(bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { json: encoding::to_utf8(bytes.into()), format: Format::Json }
    }

    pub(super) fn new(json: Vec<u8>, format: Format) -> Self {
        Self { json: json.into(), format }
    }

    /// Reads the whole document as a `T`, in any of the spellings that [the module](super) lists.
    ///
    /// # Errors
    /// If the JSON is broken, or a field is unknown, repeated, missing or of another type. The error names the field.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Malformed> {
        self.parse_without(&[])
    }

    /// As [`parse`](Self::parse), where the `remembered` fields must be left out, null, zero or empty.
    pub(crate) fn parse_without<T: DeserializeOwned>(&self, remembered: &'static [Field]) -> Result<T, Malformed> {
        tolerant::parse(&self.reader(), remembered).map_err(|error| syntax::explain(error, &self.json))
    }

    /// Whether this is an object that names the field in any spelling, even with no value.
    pub fn has_field(&self, name: &str) -> bool {
        let (mut reader, mut cursor) = (self.reader(), Cursor::default());
        while let Ok(Some(key)) = reader.key(&mut cursor) {
            if same_name(&key, name) {
                return true;
            }
            if reader.raw().is_err() {
                break;
            }
        }
        false
    }

    /// The JSON of this object with one more field. None if it has that field already, or is no JSON object.
    pub(crate) fn with_default(&self, name: &str, value: u64) -> Option<Vec<u8>> {
        let mut json = format!("{{\"{name}\":{value}").into_bytes();
        let (mut reader, mut cursor) = (self.reader(), Cursor::default());
        while let Some(key) = reader.key(&mut cursor).ok()? {
            let given = reader.raw().ok()?;
            if !same_name(&key, name) {
                json.extend_from_slice(format!(",{}:", serde_json::Value::from(key)).as_bytes());
                json.extend_from_slice(given);
            } else if given != b"null" {
                return None;
            }
        }
        json.push(b'}');
        Some(json)
    }

    pub(crate) fn reader(&self) -> Reader<'_> {
        Reader::new(&self.json, self.format)
    }

    /// A value that was captured from this document.
    pub(crate) fn part(&self, raw: Raw) -> Document<'static> {
        Document::new(raw.0, self.format)
    }
}
