//! What a search found, and how far it went.

use crate::options::Preset;
use crate::property::Kind;
use crate::scenario::Scenario;
use crate::text::{on_or_off, printable};
use rollgate::setup::Variation;
use rollgate::{Setup, Tunable};
use serde::{Deserialize, Serialize};
use std::fmt;

const REASONS_PER_LINE: usize = 6;

/// The result of a search. `Display` gives what `rollgate verify` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The policy's name.
    pub policy: String,
    /// The plugin's digest.
    pub plugin: String,
    /// The `settings.custom` entries that the plugin was given.
    pub tunables: Vec<Tunable>,
    /// The labels, instants and custom values that it was given.
    #[serde(default, skip_serializing_if = "Setup::is_empty")]
    pub setup: Setup,
    /// A line for each variation of the setup's labels and custom values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variations: Vec<String>,
    /// The bounds that were asked for.
    pub preset: Preset,
    /// Whether the guard, the host's corrections and the team's rules were on.
    pub guard: bool,
    /// What was checked.
    pub properties: Vec<Property>,
    /// A line for each configuration that was searched.
    pub bounds: Vec<String>,
    /// In all configurations together.
    pub states: u64,
    /// Whether every state of every configuration was checked for every kind of finding.
    pub complete: bool,
    /// Why it is not complete.
    pub cut_short: Option<String>,
    /// One for each property or rule that breaks, the gravest kind first.
    pub findings: Vec<Finding>,
    /// The reason codes of the decisions that were reached, and of their verdicts, sorted.
    /// A branch of the plugin whose reason is missing has not been checked.
    #[serde(default)]
    pub reasons: Vec<String>,
    /// The ids of the corrections that the host made to the plugin's answers. They are no findings.
    #[serde(default)]
    pub corrections: Vec<String>,
}

/// Something that the world requires of every plugin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Property {
    /// Safety or liveness.
    pub kind: Kind,
    /// A stable snake_case id.
    pub name: String,
    /// What is true while it holds.
    pub meaning: String,
}

/// A broken property or rule, with a shortest way to break it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// How grave it is.
    pub kind: Kind,
    /// One of the report's properties, the id of a rule of the guard's or the team's, `always_decides`, or
    /// `rules.always_answer`.
    pub property: String,
    /// What went wrong, in a sentence.
    pub description: String,
    /// The start, then one line for each thing that happens.
    pub trace: Vec<String>,
    /// Leads [`Worlds::simulate`](crate::Worlds::simulate) to the same finding.
    pub scenario: Scenario,
}

impl Report {
    /// Whether there is no finding. A search that was cut short never passes.
    pub fn passed(&self) -> bool {
        self.complete && self.findings.is_empty()
    }

    fn standing_of(&self, property: &Property) -> &'static str {
        if self.findings.iter().any(|finding| finding.kind == property.kind && finding.property == property.name) {
            "BROKEN"
        } else if self.complete {
            "holds"
        } else {
            "unknown"
        }
    }

    fn write_setup(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.setup.is_empty() {
            return Ok(());
        }
        writeln!(f, "\nsetup")?;
        for variation in &self.variations {
            writeln!(f, "  {}", printable(variation))?;
        }
        let instants: Vec<_> = self.setup.instants().into_iter().map(Variation::describe_instant).collect();
        if !instants.is_empty() {
            writeln!(f, "  the clock shows {}", instants.join(", then "))?;
        }
        Ok(())
    }

    fn conclusion(&self) -> String {
        let result = match self.findings.len() {
            0 if self.complete => "passed".into(),
            0 => "NOT VERIFIED".into(),
            1 => "FAILED with 1 finding".into(),
            count => format!("FAILED with {count} findings"),
        };
        match &self.cut_short {
            None => format!("{result}: {} states, search complete", self.states),
            Some(reason) => format!("{result}: {} states, search cut short because {reason}", self.states),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} finding, {}: {}", self.kind, printable(&self.property), printable(&self.description))?;
        for (number, line) in self.trace.iter().enumerate() {
            write!(f, "\n  {number:>2}  {}", printable(line))?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.policy, self.plugin)?;
        for tunable in &self.tunables {
            write!(f, " {}={}", printable(&tunable.name), printable(&tunable.value))?;
        }
        writeln!(f, "\npreset {}, guard {}", self.preset, on_or_off(self.guard))?;

        self.write_setup(f)?;
        writeln!(f, "\nproperties")?;
        for property in &self.properties {
            writeln!(f, "  {:<8}{}: {}", self.standing_of(property), property.name, property.meaning)?;
        }
        writeln!(f, "\nbounds")?;
        for line in &self.bounds {
            writeln!(f, "  {line}")?;
        }
        if !self.reasons.is_empty() {
            writeln!(f, "\nreasons reached")?;
            for line in self.reasons.chunks(REASONS_PER_LINE) {
                writeln!(f, "  {}", printable(&line.join(", ")))?;
            }
        }
        if !self.corrections.is_empty() {
            writeln!(f, "\nanswers that the host corrected\n  {}", self.corrections.join("\n  "))?;
        }
        for finding in &self.findings {
            writeln!(f, "\n{finding}")?;
        }
        write!(f, "\n{}", self.conclusion())
    }
}
