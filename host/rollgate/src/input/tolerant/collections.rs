//! Reads a list or a map.

use super::{Place, Result, Tolerant};
use crate::input::error::Malformed;
use crate::input::names::is_named_value;
use crate::input::reader::Cursor;
use indexmap::IndexSet;
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

/// An array.
pub(super) struct Elements<'t, 'a> {
    tolerant: &'t mut Tolerant<'a>,
    cursor: Cursor,
    count: usize,
}

impl<'t, 'a> Elements<'t, 'a> {
    pub fn new(tolerant: &'t mut Tolerant<'a>) -> Self {
        Self { tolerant, cursor: Cursor::default(), count: 0 }
    }

    /// Moves to the next element, or past the array's end.
    #[inline]
    pub fn has_next(&mut self) -> Result<bool> {
        self.tolerant.reader.element(&mut self.cursor)
    }
}

impl<'de> SeqAccess<'de> for Elements<'_, '_> {
    type Error = Malformed;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if !self.has_next()? {
            return Ok(None);
        }
        let index = self.count;
        self.count += 1;
        self.tolerant.read(Place::Elsewhere, seed).map(Some).map_err(|error| error.inside(&format!("[{index}]")))
    }
}

/// An object whose keys are free text.
pub(super) struct Entries<'t, 'a> {
    tolerant: &'t mut Tolerant<'a>,
    cursor: Cursor,
    keys: IndexSet<String>,
}

impl<'t, 'a> Entries<'t, 'a> {
    pub fn new(tolerant: &'t mut Tolerant<'a>) -> Self {
        Self { tolerant, cursor: Cursor::default(), keys: IndexSet::new() }
    }

    /// Moves to the next entry, or past the object's end.
    fn has_next(&mut self) -> Result<bool> {
        let Some(key) = self.tolerant.reader.key(&mut self.cursor)? else { return Ok(false) };
        match self.keys.replace(key) {
            Some(repeated) => Err(Malformed::new("the name is given twice").inside(&repeated)),
            None => Ok(true),
        }
    }

    fn key(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }
}

impl<'de> MapAccess<'de> for Entries<'_, '_> {
    type Error = Malformed;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.has_next()? { seed.deserialize(StrDeserializer::new(self.key())).map(Some) } else { Ok(None) }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.tolerant.read(Place::NamedValue, seed).map_err(|error| error.inside(self.key()))
    }
}

/// An object that stands for a list of named values: `{"a": 1}` for `[{"name": "a", "value": 1}]`.
///
/// Serde reveals the type of a list's elements only by asking for one. So this is also the deserializer
/// of each element, and moves on only once it has been asked for a named value.
pub(super) struct EntriesAsList<'t, 'a> {
    entries: Entries<'t, 'a>,
    ended: bool,
}

impl<'t, 'a> EntriesAsList<'t, 'a> {
    pub fn new(tolerant: &'t mut Tolerant<'a>) -> Self {
        Self { entries: Entries::new(tolerant), ended: false }
    }
}

impl<'de> SeqAccess<'de> for EntriesAsList<'_, '_> {
    type Error = Malformed;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let element = seed.deserialize(&mut *self);
        if self.ended { Ok(None) } else { element.map(Some) }
    }
}

impl<'de> Deserializer<'de> for &mut EntriesAsList<'_, '_> {
    type Error = Malformed;

    serde::forward_to_deserialize_any!(
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    );

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Malformed::new("expected a list, found an object"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if !is_named_value(fields) {
            return self.deserialize_any(visitor);
        }
        if self.entries.has_next()? {
            return visitor.visit_seq(NameAndValue { entries: &mut self.entries, name_was_read: false });
        }
        let keys = &self.entries.keys;
        if keys.len() == fields.len() && fields.iter().all(|&field| keys.contains(field)) {
            return Err(Malformed::new("this is one entry of a list; put it in brackets, or write NAME: VALUE"));
        }
        self.ended = true;
        Err(Malformed::new("the list has ended"))
    }
}

/// The current entry, as the two fields of a record.
struct NameAndValue<'e, 't, 'a> {
    entries: &'e mut Entries<'t, 'a>,
    name_was_read: bool,
}

impl<'de> SeqAccess<'de> for NameAndValue<'_, '_, '_> {
    type Error = Malformed;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.name_was_read {
            return self.entries.next_value_seed(seed).map(Some);
        }
        self.name_was_read = true;
        seed.deserialize(StrDeserializer::new(self.entries.key())).map(Some)
    }
}
