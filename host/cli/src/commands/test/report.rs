//! How one case went, and how that reads.

use super::transcript::Transcript;
use crate::case_files::Place;
use crate::output::{Output, Style, plain};
use rollgate::cases::{Case, Finding};
use std::io;
use std::time::Duration;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Outcome {
    Passed,
    Failed,
    /// The fault of the case, and not of a plugin.
    #[default]
    Malformed,
    /// It did not run, because the plugin under test is of another policy.
    OtherPolicy,
}

/// None of its text is escaped yet.
#[derive(Default)]
pub struct Report {
    pub place: Place,
    /// None for a case that could not be read.
    pub name: Option<String>,
    pub outcome: Outcome,
    /// What went wrong, in one line.
    pub problem: String,
    /// The same at length, each line with its colour.
    pub details: Vec<(Option<Style>, String)>,
    pub transcript: Transcript,
    pub time: Duration,
}

impl Report {
    pub fn new(place: Place, case: &Case, outcome: Outcome) -> Self {
        Self { place, name: Some(case.name.clone()), outcome, ..Self::default() }
    }

    pub fn of_unreadable(place: Place, error: anyhow::Error) -> Self {
        let problem = format!("malformed case: {error}");
        Self { place, outcome: Outcome::Malformed, details: vec![(None, problem.clone())], problem, ..Self::default() }
    }

    pub fn of_result(place: Place, case: &Case, result: Result<(), Finding>) -> Self {
        let Err(finding) = result else { return Self::new(place, case, Outcome::Passed) };
        let outcome = if matches!(finding, Finding::Malformed(_)) { Outcome::Malformed } else { Outcome::Failed };
        let why = case.why.iter().map(|why| (None, format!("why: {why}")));
        let details = why.chain(explain(&finding, "")).collect();
        Self { problem: finding.to_string(), details, ..Self::new(place, case, outcome) }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed | Outcome::Malformed)
    }

    /// A case that passed is printed only for its debug lines, and only if they are wanted.
    pub fn print(&self, out: Output, wants_debug_lines: bool) -> io::Result<()> {
        let verdict = if self.has_failed() {
            out.paint(Style::Bad, "FAIL")
        } else if wants_debug_lines && self.transcript.has_debug_lines() {
            out.paint(Style::Good, "PASS")
        } else {
            return Ok(());
        };
        out.text(match &self.name {
            Some(name) => {
                format!("{verdict} {}  {}", out.paint(Style::Strong, name), out.paint(Style::Faint, &self.place))
            }
            None => format!("{verdict} {}", plain(&self.place)),
        })?;
        for (style, line) in &self.details {
            out.text(format!("  {}", style.map_or_else(|| plain(line), |style| out.paint(style, line))))?;
        }
        for line in self.transcript.lines() {
            out.text(out.paint(Style::Faint, format!("  | {line}")))?;
        }
        out.text("")
    }
}

fn explain(finding: &Finding, prefix: &str) -> Vec<(Option<Style>, String)> {
    match finding {
        Finding::AtTick { number, finding, .. } => explain(finding, &format!("tick {number}: ")),
        Finding::Differs(mismatches) => {
            let mut lines = Vec::new();
            for mismatch in mismatches {
                lines.push((None, format!("{prefix}{}", mismatch.path)));
                lines.push((Some(Style::Good), format!("  - expected {}", mismatch.expected)));
                lines.push((Some(Style::Bad), format!("  + actual   {}", mismatch.actual)));
            }
            lines
        }
        other => vec![(None, format!("{prefix}{other}"))],
    }
}
