//! An instant as a setup has it.

use crate::Timestamp;
use crate::input::parse_seconds;
use schemars::JsonSchema;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;

/// The start of 1980. An earlier instant is an hour, a year or a date that was taken for seconds.
const EARLIEST_SECOND: u64 = 315_532_800;

// Unlike a `Timestamp`, it is written as RFC 3339, since people read and edit the scenarios that hold one.
#[derive(Clone, Copy, Debug, PartialEq, JsonSchema)]
pub struct Instant(pub Timestamp);

impl Instant {
    /// With jiff's `strftime`.
    pub fn format(self, format: &str) -> String {
        let time = i64::try_from(self.0.seconds()).ok().and_then(|second| jiff::Timestamp::from_second(second).ok());
        time.map_or_else(|| self.0.seconds().to_string(), |time| time.strftime(format).to_string())
    }
}

impl Serialize for Instant {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(&self.format("%FT%TZ"))
    }
}

impl<'de> Deserialize<'de> for Instant {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(TextOrNumber)
    }
}

struct TextOrNumber;

impl Visitor<'_> for TextOrNumber {
    type Value = Instant;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a time such as 2026-01-31T22:00:00Z")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Instant, E> {
        match parse_seconds(text).map_err(E::custom)? {
            seconds @ EARLIEST_SECOND.. => Ok(Instant(Timestamp::from_seconds(seconds))),
            seconds => Err(E::custom(format!(
                "{seconds} seconds since the epoch is before 1980; write a time such as 2026-01-31T22:00:00Z"
            ))),
        }
    }

    fn visit_u64<E: de::Error>(self, seconds: u64) -> Result<Instant, E> {
        self.visit_str(&seconds.to_string())
    }

    fn visit_f64<E: de::Error>(self, seconds: f64) -> Result<Instant, E> {
        self.visit_str(&seconds.to_string())
    }
}
