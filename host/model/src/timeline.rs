//! What happened when a scenario was played.

use crate::event::Event;
use crate::text::{on_or_off, printable};
use serde::Serialize;
use std::fmt;

/// The heading of what follows the last step.
pub const AFTERWARDS: &str = "then, with no faults";

/// One plugin's way through a scenario, and on from its end with no further fault.
/// `Display` gives what `rollgate simulate` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Timeline {
    /// The policy's name.
    pub policy: String,
    /// The plugin's digest.
    pub plugin: String,
    /// The heading: `built-in`, or the start of the digest. Set it to a file's name if there is one.
    pub label: String,
    /// Whether the guard, the host's corrections and the team's rules were on.
    pub guard: bool,
    /// The properties that broke, and the rules of the guard's or the team's, in order.
    pub broken: Vec<String>,
    /// Why it is not known whether the work settles.
    pub cut_short: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) start: String,
    /// What the variation that was played gives, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) setup: Option<String>,
    pub(crate) lanes: &'static [&'static str],
    pub(crate) steps: Vec<Played>,
    pub(crate) afterwards: Vec<Event>,
}

/// One step of the scenario.
#[derive(Clone, Debug, Serialize)]
pub struct Played {
    pub step: String,
    /// It was not possible with this plugin.
    pub skipped: bool,
    pub events: Vec<Event>,
}

impl Timeline {
    /// Whether nothing broke, no decision was refused, and the work settles.
    pub fn passed(&self) -> bool {
        self.broken.is_empty() && self.cut_short.is_none()
    }

    pub(crate) fn conclusion(&self) -> String {
        if !self.broken.is_empty() {
            format!("FAILED: {}", self.broken.join(", "))
        } else if let Some(reason) = &self.cut_short {
            format!("NOT JUDGED: cut short because {reason}")
        } else {
            "passed".into()
        }
    }

    /// The lines that come before the first step, and are the same for every plugin.
    pub(crate) fn preface(&self) -> impl Iterator<Item = &String> {
        self.description.iter().chain([&self.start])
    }
}

impl fmt::Display for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{} {}, guard {}", self.policy, printable(&self.label), on_or_off(self.guard))?;
        for line in self.preface().chain(&self.setup) {
            writeln!(f, "{}", printable(line))?;
        }
        writeln!(f)?;
        for (played, number) in self.steps.iter().zip(1..) {
            let note = if played.skipped { " (skipped: not possible here)" } else { "" };
            writeln!(f, "{number:>3} {}{note}", printable(&played.step))?;
            write_events(f, &played.events)?;
        }
        if !self.afterwards.is_empty() {
            writeln!(f, "    {AFTERWARDS}")?;
            write_events(f, &self.afterwards)?;
        }
        write!(f, "\n{}", self.conclusion())
    }
}

fn write_events(f: &mut fmt::Formatter, events: &[Event]) -> fmt::Result {
    for event in events {
        match event.message.as_deref() {
            None | Some("") => writeln!(f, "      {event}")?,
            Some(message) => writeln!(f, "      {event} {}", printable(message))?,
        }
    }
    Ok(())
}
