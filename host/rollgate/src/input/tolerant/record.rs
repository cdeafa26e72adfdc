//! Reads a record.

use super::{Place, Result, Tolerant};
use crate::input::absent::Absent;
use crate::input::error::Malformed;
use crate::input::names::is_named_value;
use crate::input::reader::Cursor;
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, MapAccess};

/// A record's fields as they are given, then those that are not, as [`Absent`].
pub(super) struct Fields<'t, 'a> {
    tolerant: &'t mut Tolerant<'a>,
    record: &'static str,
    names: &'static [&'static str],
    cursor: Cursor,
    /// The field whose value is next.
    name: &'static str,
    /// Whether the object has ended, so that every further field is absent.
    ended: bool,
}

impl<'t, 'a> Fields<'t, 'a> {
    #[inline]
    pub fn new(tolerant: &'t mut Tolerant<'a>, record: &'static str, names: &'static [&'static str]) -> Self {
        Self { tolerant, record, names, cursor: Cursor::default(), name: "", ended: false }
    }

    #[inline(always)]
    fn next_index(&mut self) -> Result<Option<usize>> {
        if !self.ended {
            if let Some(given) = self.tolerant.reader.field(&mut self.cursor, self.names)? {
                return Ok(Some(given));
            }
            self.ended = true;
        }
        let absent = self.cursor.first_unseen();
        if absent >= self.names.len() {
            return Ok(None);
        }
        self.cursor.mark_seen(absent);
        Ok(Some(absent))
    }

    #[inline(always)]
    fn value<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let field = (self.record, self.name);
        let Tolerant { reader, remembered, optional_enums, .. } = self.tolerant;
        if remembered.contains(&field) {
            if !self.ended && !reader.blank()? {
                return Err(Malformed::new("`apply` remembers this field, so leave it out"));
            }
            return seed.deserialize(Absent::Zero);
        }
        if self.name == "settings" && (self.ended || reader.null()?) {
            return seed.deserialize(Absent::Zero);
        }
        if self.ended || (optional_enums.contains(&field) && reader.empty_string()) {
            return seed.deserialize(Absent::Required);
        }
        let is_named = self.name == "value" && is_named_value(self.names);
        self.tolerant.read(if is_named { Place::NamedValue } else { Place::Field(field) }, seed)
    }
}

impl<'de> MapAccess<'de> for Fields<'_, '_> {
    type Error = Malformed;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(index) = self.next_index()? else { return Ok(None) };
        self.name = self.names[index];
        seed.deserialize(StrDeserializer::new(self.name)).map(Some)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.value(seed).map_err(|error| error.inside(self.name))
    }
}
