//! A value that is read later.

use serde::de::{Deserialize, Deserializer, Visitor};
use std::fmt;

/// A value kept as JSON until its type is known.
pub struct Raw(pub Vec<u8>);

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Capture;

        impl Visitor<'_> for Capture {
            type Value = Raw;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("any value")
            }

            fn visit_bytes<E>(self, json: &[u8]) -> Result<Raw, E> {
                Ok(Raw(json.to_vec()))
            }
        }

        deserializer.deserialize_bytes(Capture)
    }
}
