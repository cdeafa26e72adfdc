//! What a search found, and how far it went.

use crate::text::printable;
use crate::world::{Promise, World};
use crate::{Options, Preset, Scenario};
use rollgate::{Policy, Tunable};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    pub policy: String,
    /// The plugin's digest.
    pub plugin: String,
    pub tunables: Vec<Tunable>,
    pub preset: Preset,
    pub guard: bool,
    pub properties: Vec<Property>,
    /// A line for each configuration that was searched.
    pub bounds: Vec<String>,
    pub states: u64,
    /// Whether every state of every configuration was checked for every kind of finding.
    pub complete: bool,
    /// Why it is not complete.
    pub cut_short: Option<String>,
    /// One for each property or guard rule that breaks, the gravest kind first.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Property {
    pub kind: Kind,
    pub name: String,
    pub meaning: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// Harm is done.
    Safety,
    /// A call yields no decision: the guard refuses it, or the plugin faults or calls the snapshot invalid.
    Refusal,
    /// The work never settles, even once faults stop.
    Liveness,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    pub kind: Kind,
    /// One of the report's properties, the id of a guard rule, or `always_decides`.
    pub property: String,
    pub description: String,
    /// The start, then one line for each thing that happens.
    pub trace: Vec<String>,
    /// Leads [`simulate`](crate::simulate) to the same finding.
    pub scenario: Scenario,
}

impl Report {
    /// A search that was cut short never passes.
    pub fn passed(&self) -> bool {
        self.complete && self.findings.is_empty()
    }

    pub(crate) fn empty<W: World>(options: &Options) -> Self {
        let property = |kind, it: &Promise| Property { kind, name: it.name.into(), meaning: it.meaning.into() };
        let safety = W::SAFETY.iter().map(|promise| property(Kind::Safety, promise));
        Self {
            policy: W::Policy::NAME.into(),
            plugin: String::new(),
            tunables: Vec::new(),
            preset: options.preset,
            guard: options.guard,
            properties: safety.chain([property(Kind::Liveness, &W::LIVENESS)]).collect(),
            bounds: Vec::new(),
            states: 0,
            complete: false,
            cut_short: None,
            findings: Vec::new(),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} finding, {}: {}", self.kind, printable(&self.property), printable(&self.description))?;
        self.trace.iter().enumerate().try_for_each(|(i, line)| write!(f, "\n  {i:>2}  {}", printable(line)))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.policy, self.plugin)?;
        self.tunables.iter().try_for_each(|it| write!(f, " {}={}", printable(&it.name), printable(&it.value)))?;
        writeln!(f, "\npreset {}, guard {}\n\nproperties", self.preset, if self.guard { "on" } else { "off" })?;
        for Property { name, meaning, .. } in &self.properties {
            let broken = self.findings.iter().any(|finding| finding.property == *name);
            let unbroken = if self.complete { "holds" } else { "unknown" };
            writeln!(f, "  {:<8}{name}: {meaning}", if broken { "BROKEN" } else { unbroken })?;
        }
        writeln!(f, "\nbounds")?;
        self.bounds.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        self.findings.iter().try_for_each(|finding| writeln!(f, "\n{finding}"))?;

        match self.findings.len() {
            0 if self.complete => write!(f, "\npassed"),
            0 => write!(f, "\nNOT VERIFIED"),
            1 => write!(f, "\nFAILED with 1 finding"),
            count => write!(f, "\nFAILED with {count} findings"),
        }?;
        match &self.cut_short {
            None => write!(f, ": {} states, search complete", self.states),
            Some(reason) => write!(f, ": {} states, search cut short because {reason}", self.states),
        }
    }
}
