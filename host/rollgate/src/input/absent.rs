//! What a field that was left out is read as.

use super::error::Malformed;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};

type Result<T> = std::result::Result<T, Malformed>;

/// A value that was left out. An option is none, and a list or a map is empty.
#[derive(Clone, Copy, PartialEq)]
pub enum Absent {
    /// Anything else is missing.
    Required,
    /// A number is 0, and a record has all its fields left out.
    Zero,
}

impl<'de> IntoDeserializer<'de, Malformed> for Absent {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Absent {
    type Error = Malformed;

    serde::forward_to_deserialize_any!(
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct enum identifier ignored_any
    );

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self == Self::Zero { visitor.visit_u8(0) } else { Err(Malformed::new("a required field is missing")) }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_none()
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(SeqDeserializer::new(std::iter::empty::<Self>()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(MapDeserializer::new(std::iter::empty::<(Self, Self)>()))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self {
            Self::Zero => visitor.visit_map(MapDeserializer::new(names.iter().map(|&name| (name, Self::Required)))),
            Self::Required => self.deserialize_any(visitor),
        }
    }
}
