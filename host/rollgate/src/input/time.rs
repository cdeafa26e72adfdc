//! Reads an instant.

use super::error::{Malformed, quote};

/// The name under which `Timestamp` asks serde for its seconds.
pub const TYPE_NAME: &str = "rollgate::Timestamp";
/// The end of the year 9999. A count of milliseconds is far beyond it.
const LAST_SECOND: f64 = 253_402_300_799.0;

/// The whole seconds since the epoch, of RFC 3339 or of a number of seconds.
pub fn parse_seconds(text: &str) -> Result<u64, Malformed> {
    let text = text.trim();
    let seconds = text.parse::<f64>().or_else(|_| text.parse::<jiff::Timestamp>().map(|time| time.as_second() as f64));
    let problem = match seconds {
        Ok(seconds @ 0.0..=LAST_SECOND) => return Ok(seconds as u64),
        Ok(..0.0) => "is before 1970; leave an unknown time out",
        Ok(LAST_SECOND..) => "is after the year 9999; give seconds, not milliseconds or nanoseconds",
        _ => "is not a time; write RFC 3339 with its offset, as in 2026-01-31T22:00:00Z, or seconds since the epoch",
    };
    Err(Malformed::new(format!("{} {problem}", quote(text))))
}
