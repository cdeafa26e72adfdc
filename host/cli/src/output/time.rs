//! Times in RFC 3339, as people read them.

use std::time::{Duration, SystemTime};

/// As in `2026-03-09 11:02:41`, which is in UTC.
pub fn to_the_second(time: &str) -> String {
    format!("{:.19}", time.replace('T', " "))
}

/// The epoch if it is no time.
pub fn parse(time: &str) -> SystemTime {
    humantime::parse_rfc3339(time).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// How long ago it was.
pub fn age(time: &str) -> String {
    span(parse(time).elapsed().unwrap_or_default())
}

/// As in `40s`, `12m`, `3h 5m` or `2d 7h`.
pub fn span(span: Duration) -> String {
    let seconds = span.as_secs();
    let (days, hours, minutes) = (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60);
    match (days, hours, minutes) {
        (0, 0, 0) => format!("{seconds}s"),
        (0, 0, _) => format!("{minutes}m"),
        (0, _, _) => format!("{hours}h {minutes}m"),
        _ => format!("{days}d {hours}h"),
    }
}
