//! The one deserializer. The type being read says what to expect, so a single pass is both
//! tolerant and as fast as a strict one.

mod collections;
mod record;
mod variant;

use super::absent::Absent;
use super::error::Malformed;
use super::reader::Reader;
use super::{number, time};
use collections::{Elements, Entries, EntriesAsList};
use record::{Fields, KnownOptions};
use serde::de::value::U64Deserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Visitor};
use std::ops::RangeInclusive;

type Result<T> = std::result::Result<T, Malformed>;

/// A type's name and the name of one of its fields, as in `Policy::REMEMBERED`.
pub type Field = (&'static str, &'static str);

/// The fields and cases that hold a percentage, and so may carry its sign.
const PERCENTAGES: [&str; 3] = ["percent", "batch_threshold", "safety_limit"];

/// Reads all that `start` has left.
///
/// `""` is none for an optional enum alone, and serde reveals an option's inner type only once it is too
/// late to say none. So when such a field is met, it is noted and reading starts again.
pub fn parse<T: DeserializeOwned>(start: &Reader, remembered: &'static [Field]) -> Result<T> {
    let mut optional_enums = Vec::new();
    loop {
        let mut tolerant = Tolerant {
            reader: start.clone(),
            remembered,
            optional_enums: &optional_enums,
            empty_optional_enum: None,
            place: Place::Elsewhere,
            known_options: KnownOptions::default(),
            elements: 0,
            entries: 0,
        };
        let value = T::deserialize(&mut tolerant);
        match tolerant.empty_optional_enum {
            Some(field) if !optional_enums.contains(&field) => optional_enums.push(field),
            _ => return value.and_then(|value| tolerant.reader.finish().map(|()| value)),
        }
    }
}

struct Tolerant<'a> {
    reader: Reader<'a>,
    /// The fields that must be left out.
    remembered: &'static [Field],
    /// The fields that earlier passes found to be optional enums.
    optional_enums: &'a [Field],
    /// The optional enum in which this pass met `""`.
    empty_optional_enum: Option<Field>,
    place: Place,
    known_options: KnownOptions,
    /// Of all the lists read so far.
    elements: usize,
    /// Of all the maps read so far.
    entries: usize,
}

/// Where the value that is being read stands.
#[derive(Clone, Copy)]
enum Place {
    /// In a field of a record, or a case of a variant.
    Field(Field),
    /// In a field that has turned out to be an option.
    OptionalField(Field),
    /// Under a name of the writer's choice, as a label or a tunable is.
    NamedValue,
    Elsewhere,
}

impl Tolerant<'_> {
    #[inline(always)]
    fn read<'de, S: DeserializeSeed<'de>>(&mut self, place: Place, seed: S) -> Result<S::Value> {
        self.place = place;
        seed.deserialize(self)
    }

    fn whole(&mut self, range: RangeInclusive<i128>) -> Result<i128> {
        let text = self.reader.numeral()?;
        match (number::strip_percent_sign(&text), self.place) {
            (Some(digits), Place::Field((_, name)) | Place::OptionalField((_, name)))
                if PERCENTAGES.contains(&name) =>
            {
                number::parse_whole(digits, range)
            }
            _ => number::parse_whole(&text, range),
        }
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.whole(<$type>::MIN.into()..=<$type>::MAX.into())? as $type)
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

    serde::forward_to_deserialize_any!(char identifier byte_buf unit unit_struct tuple_struct ignored_any);

    /// For a type that takes several kinds of scalar. From YAML, each comes as text.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.reader.is_at_boolean() {
            return self.deserialize_bool(visitor);
        }
        if !self.reader.is_at_number() {
            return self.deserialize_str(visitor);
        }
        match self.reader.clone().whole(i64::MIN.into()..=u64::MAX.into()) {
            Ok(0..) => self.deserialize_u64(visitor),
            Ok(_) => self.deserialize_i64(visitor),
            Err(_) => self.deserialize_f64(visitor),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        // A program that writes a name or a release as a number may already have changed it, so those are refused.
        if matches!(self.place, Place::NamedValue) && (self.reader.is_at_number() || self.reader.is_at_boolean()) {
            return visitor.visit_str(&self.reader.spelling()?);
        }
        self.reader.with_text(|text| visitor.visit_str(text))?
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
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

    /// For [`Raw`](super::Raw).
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bytes(self.reader.raw()?)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Place::Field(field) = self.place {
            self.place = Place::OptionalField(field);
        }
        if self.reader.null()? { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value> {
        if name == time::TYPE_NAME {
            let seconds = time::parse_seconds(&self.reader.numeral()?)?;
            return visitor.visit_newtype_struct(U64Deserializer::new(seconds));
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.reader.null()? {
            Absent::Required.deserialize_seq(visitor)
        } else if self.reader.is_at_object() {
            visitor.visit_seq(EntriesAsList::new(self))
        } else {
            visitor.visit_seq(&mut Elements::new(self))
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        let mut elements = Elements::new(self);
        let tuple = visitor.visit_seq(&mut elements)?;
        if elements.has_next()? { Err(Malformed::new(format!("expected {length} elements"))) } else { Ok(tuple) }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.reader.null()? {
            return Absent::Required.deserialize_map(visitor);
        }
        visitor.visit_map(Entries::new(self))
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
        cases: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        variant::read(self, variant, cases, visitor)
    }
}
