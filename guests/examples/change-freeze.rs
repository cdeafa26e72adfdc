//! Creates nothing on the dates of a change freeze, in UTC: `--set freeze=2026-11-27,2026-12-21..2027-01-03`.
//! Obsolete candidates are still retired.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use std::ops::RangeInclusive;
use std::str::FromStr;
use supersession::contract::{Action, Decision, Invalid, Snapshot};

const DAY: u64 = 24 * 60 * 60;

supersession::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let expected = "dates or ranges, such as 2026-11-27,2026-12-21..2027-01-03";
    let freeze: Option<Freeze> = rollgate_sdk::tunable(&snapshot.settings.custom, "freeze", expected)?;
    let now = snapshot.now;
    let mut decision = supersession::decide(snapshot)?;
    // Without the time, the freeze may be on.
    if !freeze.is_some_and(|freeze| now.and_then(date_of).is_none_or(|today| freeze.covers(today))) {
        return Ok(decision);
    }

    let mut is_held = std::mem::take(&mut decision.may_create);
    for verdict in decision.verdicts.iter_mut().filter(|verdict| verdict.action == Action::Create) {
        verdict.action = Action::Wait;
        verdict.reason = "change_freeze".into();
        is_held = true;
    }
    if is_held {
        decision.reason = "change_freeze".into();
        decision.message = "Nothing is created during the change freeze.".into();
        let until_tomorrow = now.map(|now| (DAY - now % DAY) as u32);
        decision.recheck_after_seconds = decision.recheck_after_seconds.into_iter().chain(until_tomorrow).min();
    }
    Ok(decision)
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
