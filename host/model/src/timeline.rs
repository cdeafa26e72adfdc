//! What happened when a scenario was played.

use crate::Kind;
use crate::run::{Breach, PLUGIN};
use crate::text::printable;
use serde::Serialize;
use std::fmt;

/// One plugin's way through a scenario, and on from its end with no further fault.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Timeline {
    pub policy: String,
    /// The plugin's digest.
    pub plugin: String,
    /// The heading: `built-in`, or the start of the digest. Set it to a file's name if there is one.
    pub label: String,
    pub guard: bool,
    /// The properties and guard rules that broke, in order.
    pub broken: Vec<String>,
    /// Why it is not known whether the work settles.
    pub cut_short: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) start: String,
    pub(crate) lanes: &'static [&'static str],
    pub(crate) steps: Vec<Played>,
    pub(crate) afterwards: Vec<Event>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Played {
    pub step: String,
    /// It was not possible with this plugin.
    pub skipped: bool,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Event {
    pub lane: &'static str,
    pub mark: Mark,
    pub text: String,
    /// A decision's reason, or the name of a property.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Plain,
    Fault,
    Decision,
    Refused,
    Broken,
    Settled,
}

/// The lane of what the checker itself has to say.
pub const CHECKER: &str = "checker";
/// The heading of what follows the last step.
pub const AFTERWARDS: &str = "then, with no faults";

impl Event {
    pub fn new(lane: &'static str, mark: Mark, text: String) -> Self {
        Self { lane, mark, text, code: None, message: None }
    }
}

impl From<Breach> for Event {
    fn from(Breach { kind, property, description }: Breach) -> Self {
        let (lane, mark) = if kind == Kind::Refusal { (PLUGIN, Mark::Refused) } else { (CHECKER, Mark::Broken) };
        Self { code: Some(property.into()), ..Self::new(lane, mark, description) }
    }
}

impl Timeline {
    /// Whether nothing broke, no decision was refused, and the work settles.
    pub fn passed(&self) -> bool {
        self.broken.is_empty() && self.cut_short.is_none()
    }

    pub(crate) fn verdict(&self) -> String {
        match &self.cut_short {
            _ if !self.broken.is_empty() => format!("FAILED: {}", self.broken.join(", ")),
            Some(reason) => format!("NOT JUDGED: cut short because {reason}"),
            None => "passed".into(),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { lane, text, .. } = self;
        let code = self.code.as_deref().unwrap_or_default();
        let line = match self.mark {
            Mark::Plain => format!("{lane}: {text}"),
            Mark::Fault => format!("{lane}: {text} (fault)"),
            Mark::Decision => format!("{lane}: {text} [{code}]"),
            Mark::Refused => format!("REFUSED {code}: {text}"),
            Mark::Broken => format!("BROKEN {code}: {text}"),
            Mark::Settled => format!("SETTLED {code}: {text}"),
        };
        f.write_str(&printable(&line))
    }
}

impl fmt::Display for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let story = |f: &mut fmt::Formatter, events: &[Event]| {
            events.iter().try_for_each(|event| match event.message.as_deref() {
                None | Some("") => writeln!(f, "      {event}"),
                Some(message) => writeln!(f, "      {event} {}", printable(message)),
            })
        };
        writeln!(f, "{} {}, guard {}", self.policy, printable(&self.label), if self.guard { "on" } else { "off" })?;
        self.description.iter().chain([&self.start]).try_for_each(|line| writeln!(f, "{}", printable(line)))?;
        writeln!(f)?;
        for (Played { step, skipped, events }, number) in self.steps.iter().zip(1..) {
            writeln!(
                f,
                "{number:>3} {}{}",
                printable(step),
                if *skipped { " (skipped: not possible here)" } else { "" }
            )?;
            story(f, events)?;
        }
        if !self.afterwards.is_empty() {
            writeln!(f, "    {AFTERWARDS}")?;
            story(f, &self.afterwards)?;
        }
        write!(f, "\n{}", self.verdict())
    }
}
