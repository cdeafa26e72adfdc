//! Reads a list or a map.

use super::{Place, Result, Tolerant};
use crate::input::error::Malformed;
use crate::input::limits::{MAX_ELEMENTS, MAX_ENTRIES, MAX_ENTRIES_IN_ALL};
use crate::input::names::is_named_value;
use crate::input::reader::{Cursor, Reader};
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use std::collections::HashSet;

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
        self.tolerant.elements += 1;
        if self.tolerant.elements > MAX_ELEMENTS {
            return Err(Malformed::too_many("list elements in one document", MAX_ELEMENTS));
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
    /// At the object's start.
    start: Reader<'a>,
    /// The key of the current entry.
    key: String,
    count: usize,
    /// Every key so far, once they have stopped ascending. Programs sort their keys, and then none can repeat.
    unsorted_keys: Option<HashSet<String>>,
}

impl<'t, 'a> Entries<'t, 'a> {
    pub fn new(tolerant: &'t mut Tolerant<'a>) -> Self {
        let start = tolerant.reader.clone();
        Self {
            tolerant,
            cursor: Cursor::default(),
            start,
            key: String::with_capacity(64),
            count: 0,
            unsorted_keys: None,
        }
    }

    /// Moves to the next entry, or past the object's end.
    fn has_next(&mut self) -> Result<bool> {
        let ascends = self.tolerant.reader.key_as(&mut self.cursor, |key| {
            let ascends = self.count == 0 || key > self.key.as_str();
            key.clone_into(&mut self.key);
            ascends
        })?;
        let Some(ascends) = ascends else { return Ok(false) };
        if !ascends && self.unsorted_keys.is_none() {
            self.unsorted_keys = Some(self.keys_so_far()?);
        }
        if self.unsorted_keys.as_mut().is_some_and(|keys| !keys.insert(self.key.clone())) {
            return Err(Malformed::new("the name is given twice").inside(&self.key));
        }
        self.count += 1;
        self.tolerant.entries += 1;
        if self.count > MAX_ENTRIES {
            return Err(Malformed::too_many("entries in one map", MAX_ENTRIES));
        }
        if self.tolerant.entries > MAX_ENTRIES_IN_ALL {
            return Err(Malformed::too_many("labels and other entries in one document", MAX_ENTRIES_IN_ALL));
        }
        Ok(true)
    }

    /// Reads the keys of the entries that were counted again.
    fn keys_so_far(&self) -> Result<HashSet<String>> {
        let (mut reader, mut cursor) = (self.start.clone(), Cursor::default());
        let mut keys = HashSet::new();
        for _ in 0..self.count {
            keys.extend(reader.key(&mut cursor)?);
            reader.raw()?;
        }
        Ok(keys)
    }

    fn key(&self) -> &str {
        &self.key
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
        let keys = self.entries.keys_so_far()?;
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
