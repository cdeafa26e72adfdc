//! Reads a record.

use super::{Place, Result, Tolerant};
use crate::input::absent::Absent;
use crate::input::error::Malformed;
use crate::input::names::is_named_value;
use crate::input::reader::Cursor;
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};

/// The fields of a fleet's members that were left out and turned out to be options. Serde fills those in by itself,
/// and much faster, so for the rest of the fleet they are not offered again.
#[derive(Default)]
pub(super) struct KnownOptions {
    names: &'static [&'static str],
    /// A bit for each of `names`.
    fields: u128,
}

impl KnownOptions {
    #[inline(always)]
    fn among(&self, names: &[&str]) -> u128 {
        if std::ptr::eq(self.names, names) { self.fields } else { 0 }
    }

    fn add(&mut self, names: &'static [&'static str], index: usize) {
        *self = Self { names, fields: self.among(names) | 1 << index };
    }
}

/// A record's fields as they are given, then those that are not, as [`Absent`].
pub(super) struct Fields<'t, 'a> {
    tolerant: &'t mut Tolerant<'a>,
    record: &'static str,
    names: &'static [&'static str],
    cursor: Cursor,
    /// The field whose value is next.
    index: usize,
    /// Whether the object has ended, so that every further field is absent.
    ended: bool,
}

impl<'t, 'a> Fields<'t, 'a> {
    #[inline]
    pub fn new(tolerant: &'t mut Tolerant<'a>, record: &'static str, names: &'static [&'static str]) -> Self {
        Self { tolerant, record, names, cursor: Cursor::default(), index: 0, ended: false }
    }

    /// Other records, such as a team's own, may have options that serde would fill in with something else than none.
    fn is_fleet_member(&self) -> bool {
        self.record == "Member" && ["previous", "resumed", "missing"].iter().all(|name| self.names.contains(name))
    }

    #[inline(always)]
    fn next_index(&mut self) -> Result<Option<usize>> {
        if !self.ended {
            if let Some(given) = self.tolerant.reader.field(&mut self.cursor, self.names)? {
                return Ok(Some(given));
            }
            self.ended = true;
            self.cursor.mark_all_seen(self.tolerant.known_options.among(self.names));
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
        let name = self.names[self.index];
        let field = (self.record, name);
        let Tolerant { reader, remembered, optional_enums, .. } = self.tolerant;
        if self.ended {
            let absent =
                if name == "settings" || remembered.contains(&field) { Absent::Zero } else { Absent::Required };
            return seed.deserialize(LeftOut { absent, fields: self });
        }
        if remembered.contains(&field) {
            if !reader.blank()? {
                return Err(Malformed::new("`apply` remembers this field, so leave it out"));
            }
            return seed.deserialize(Absent::Zero);
        }
        if name == "settings" && reader.null()? {
            return seed.deserialize(Absent::Zero);
        }
        if optional_enums.contains(&field) && reader.empty_string() {
            return seed.deserialize(Absent::Required);
        }
        let is_named = name == "value" && is_named_value(self.names);
        self.tolerant.read(if is_named { Place::NamedValue } else { Place::Field(field) }, seed)
    }
}

/// [`Absent`], which also notes whether the field is an option.
struct LeftOut<'f, 't, 'a> {
    absent: Absent,
    fields: &'f mut Fields<'t, 'a>,
}

impl<'de> Deserializer<'de> for LeftOut<'_, '_, '_> {
    type Error = Malformed;

    serde::forward_to_deserialize_any!(
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct enum identifier ignored_any
    );

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.fields.is_fleet_member() {
            self.fields.tolerant.known_options.add(self.fields.names, self.fields.index);
        }
        visitor.visit_none()
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.absent.deserialize_any(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.absent.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.absent.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        record: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.absent.deserialize_struct(record, names, visitor)
    }
}

impl<'de> MapAccess<'de> for Fields<'_, '_> {
    type Error = Malformed;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(index) = self.next_index()? else { return Ok(None) };
        self.index = index;
        seed.deserialize(StrDeserializer::new(self.names[index])).map(Some)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.value(seed).map_err(|error| error.inside(self.names[self.index]))
    }
}
