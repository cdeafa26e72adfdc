//! The setting `freeze`, which change-freeze, leaky-freeze and freeze-rules read: dates in UTC, and ranges of them.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use rollgate_sdk::{Invalid, Tunable};
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Without the time, a freeze may be on.
pub fn is_frozen(custom: &[Tunable], now: Option<u64>) -> Result<bool, Invalid> {
    let expected = "dates or ranges, such as 2026-11-27,2026-12-21..2027-01-03";
    let freeze: Option<Freeze> = rollgate_sdk::tunable(custom, "freeze", expected)?;
    Ok(freeze.is_some_and(|freeze| now.and_then(date_of).is_none_or(|today| freeze.covers(today))))
}

fn date_of(seconds: u64) -> Option<Date> {
    Some(Offset::UTC.to_datetime(Timestamp::from_second(seconds.try_into().ok()?).ok()?).date())
}

struct Freeze(Vec<RangeInclusive<Date>>);

impl Freeze {
    fn covers(&self, date: Date) -> bool {
        self.0.iter().any(|dates| dates.contains(&date))
    }
}

impl FromStr for Freeze {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let ranges = text.split(',').map(|range| {
            let (first, last) = range.split_once("..").unwrap_or((range, range));
            let dates = first.trim().parse().ok()?..=last.trim().parse().ok()?;
            // A range that runs backwards would freeze nothing.
            (!dates.is_empty()).then_some(dates)
        });
        ranges.collect::<Option<_>>().map(Self).ok_or(())
    }
}
