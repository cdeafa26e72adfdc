use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::time::SystemTime;

/// An instant, in whole seconds since the Unix epoch. The host reads no clock: the caller says what time it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename = "rollgate::Timestamp")] // The tolerant reader knows it by this name.
pub struct Timestamp(u64);

impl Timestamp {
    /// The instant this many seconds after the epoch.
    pub const fn from_seconds(seconds: u64) -> Self {
        Self(seconds)
    }

    /// Seconds since the epoch.
    pub const fn seconds(self) -> u64 {
        self.0
    }

    /// The age of what began at `start`. A clock that stepped back gives 0.
    pub(crate) fn seconds_since(self, start: Self) -> u32 {
        self.0.saturating_sub(start.0).try_into().unwrap_or(u32::MAX)
    }

    /// The start of what is now this old. What has no known age starts now.
    pub(crate) fn start_of(self, age_seconds: Option<u32>) -> Self {
        Self(self.0.saturating_sub(age_seconds.unwrap_or(0).into()))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs()))
    }
}

impl JsonSchema for Timestamp {
    fn schema_name() -> Cow<'static, str> {
        "Timestamp".into()
    }

    /// The text is for the tolerant reader of the `rollgate` crate. Plain serde takes the number.
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "integer", "minimum": 0}, {"type": "string", "format": "date-time"}]})
    }
}
