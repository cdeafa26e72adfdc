//! The one deserializer. The type being read says what to expect, so a single pass is both
//! tolerant and as fast as a strict one.

use super::absent::Absent;
use super::reader::{Cursor, Reader};
use super::{Document, Malformed};
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};
use std::collections::HashSet;
use std::fmt;

type Result<T> = std::result::Result<T, Malformed>;
/// A type's name and the name of one of its fields.
type Field = (&'static str, &'static str);

pub fn parse<T: DeserializeOwned>(document: &Document, remembered: &'static [Field]) -> Result<T> {
    let mut optional_enums = Vec::new();
    loop {
        let reader = document.reader();
        let mut tolerant = Tolerant { reader, remembered, optional_enums: &optional_enums, option: None, found: None };
        let value = T::deserialize(&mut tolerant);
        match tolerant.found {
            Some(field) if !optional_enums.contains(&field) => optional_enums.push(field),
            _ => {
                let whole = value.and_then(|value| tolerant.reader.finish().map(|()| value));
                return whole.map_err(|error| error.located(&document.json));
            }
        }
    }
}

struct Tolerant<'a> {
    reader: Reader<'a>,
    remembered: &'static [Field],
    /// `""` is none for an optional enum alone, and serde reveals an option's inner type only once
    /// it is too late to say none. So the first such field is `found`, and reading starts again.
    optional_enums: &'a [Field],
    /// The field being read, for as long as it may be an optional enum.
    option: Option<(Field, bool)>,
    found: Option<Field>,
}

impl de::Error for Malformed {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Self::new(problem.to_string())
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.reader.whole(<$type>::MIN.into()..=<$type>::MAX.into())? as $type)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Tolerant<'_> {
    type Error = Malformed;

    integers!(
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16,
        deserialize_i32 visit_i32 i32, deserialize_i64 visit_i64 i64
    );

    serde::forward_to_deserialize_any!(char str string identifier byte_buf unit unit_struct tuple_struct ignored_any);

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_string(self.reader.text()?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(self.reader.boolean()?)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(self.reader.float()?)
    }

    /// For [`Raw`].
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bytes(self.reader.raw()?)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Some((_, optional)) = &mut self.option {
            *optional = true;
        }
        if self.reader.null()? { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.reader.null()? {
            return Absent::Required.deserialize_seq(visitor);
        }
        visitor.visit_seq(&mut Elements { tolerant: self, cursor: Cursor::default(), index: 0 })
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        let mut elements = Elements { tolerant: self, cursor: Cursor::default(), index: 0 };
        let tuple = visitor.visit_seq(&mut elements)?;
        let too_long = elements.tolerant.reader.element(&mut elements.cursor)?;
        if too_long { Err(Malformed::new(format!("expected {length} elements"))) } else { Ok(tuple) }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(Entries {
            tolerant: self,
            cursor: Cursor::default(),
            keys: HashSet::new(),
            key: String::new(),
        })
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        record: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_map(Fields::new(self, record, names))
    }

    #[inline(always)]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        variant: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.reader.is_at_string() {
            if let Some((field, true)) = self.option
                && self.reader.is_at_empty_string()
            {
                self.found = Some(field);
            }
            let name = names[self.reader.case(names)?];
            return visitor.visit_enum(StrDeserializer::new(name));
        }
        if !self.reader.is_at_object() {
            return Err(self.reader.unexpected(&format!("one of {}", names.join(", "))));
        }
        let mut fields = Fields::new(self, variant, names);
        fields.fill_in = false;
        let value = visitor.visit_enum(MapAccessDeserializer::new(&mut fields));
        if fields.seen == 0 && fields.ended || value.is_ok() && fields.next_given()?.is_some() {
            return Err(Malformed::new(format!("expected exactly one of {}", names.join(", "))));
        }
        value
    }
}

struct Elements<'t, 'a> {
    tolerant: &'t mut Tolerant<'a>,
    cursor: Cursor,
    index: usize,
}

impl<'de> de::SeqAccess<'de> for Elements<'_, '_> {
    type Error = Malformed;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if !self.tolerant.reader.element(&mut self.cursor)? {
            return Ok(None);
        }
        self.index += 1;
        self.tolerant.option = None;
        seed.deserialize(&mut *self.tolerant).map(Some).map_err(|error| error.inside(&format!("[{}]", self.index - 1)))
    }
}

/// An object whose keys are free text.
struct Entries<'t, 'a> {
    tolerant: &'t mut Tolerant<'a>,
    cursor: Cursor,
    keys: HashSet<String>,
    key: String,
}

impl<'de> de::MapAccess<'de> for Entries<'_, '_> {
    type Error = Malformed;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(key) = self.tolerant.reader.key(&mut self.cursor)? else { return Ok(None) };
        if !self.keys.insert(key.clone()) {
            return Err(Malformed::new("the name is given twice").inside(&key));
        }
        self.key = key;
        seed.deserialize(StrDeserializer::new(&self.key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.tolerant.option = None;
        seed.deserialize(&mut *self.tolerant).map_err(|error| error.inside(&self.key))
    }
}

/// A record's fields as they are given, then those that are not, as [`Absent`].
struct Fields<'t, 'a> {
    tolerant: &'t mut Tolerant<'a>,
    record: &'static str,
    names: &'static [&'static str],
    cursor: Cursor,
    seen: u128,
    name: &'static str,
    ended: bool,
    fill_in: bool,
}

impl<'t, 'a> Fields<'t, 'a> {
    #[inline]
    fn new(tolerant: &'t mut Tolerant<'a>, record: &'static str, names: &'static [&'static str]) -> Self {
        Self { tolerant, record, names, cursor: Cursor::default(), seen: 0, name: "", ended: false, fill_in: true }
    }

    #[inline(always)]
    fn next_given(&mut self) -> Result<Option<usize>> {
        let index =
            if self.ended { None } else { self.tolerant.reader.field(&mut self.cursor, self.names, &mut self.seen)? };
        self.ended = index.is_none();
        Ok(index)
    }

    #[inline(always)]
    fn value<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let field = (self.record, self.name);
        let Tolerant { reader, remembered, optional_enums, .. } = self.tolerant;
        if remembered.contains(&field) {
            if !self.ended && !reader.blank(0)? {
                return Err(Malformed::new("`apply` remembers this field, so leave it out"));
            }
            return seed.deserialize(Absent::Zero);
        }
        if self.name == "settings" && (self.ended || reader.null()?) {
            return seed.deserialize(Absent::Zero);
        }
        if self.ended || optional_enums.contains(&field) && reader.is_at_empty_string() && reader.blank(0)? {
            return seed.deserialize(Absent::Required);
        }
        self.tolerant.option = Some((field, false));
        seed.deserialize(&mut *self.tolerant)
    }
}

impl<'de> de::MapAccess<'de> for Fields<'_, '_> {
    type Error = Malformed;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let index = match self.next_given()? {
            Some(index) => index,
            None if self.fill_in && (self.seen.trailing_ones() as usize) < self.names.len() => {
                let index = self.seen.trailing_ones() as usize;
                self.seen |= 1 << index;
                index
            }
            None => return Ok(None),
        };
        self.name = self.names[index];
        seed.deserialize(StrDeserializer::new(self.name)).map(Some)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.value(seed).map_err(|error| error.inside(self.name))
    }
}

/// A value kept as JSON until its type is known.
pub struct Raw(pub(super) Vec<u8>);

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct Capture;

        impl Visitor<'_> for Capture {
            type Value = Raw;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("any value")
            }

            fn visit_bytes<E>(self, json: &[u8]) -> std::result::Result<Raw, E> {
                Ok(Raw(json.to_vec()))
            }
        }

        deserializer.deserialize_bytes(Capture)
    }
}
