use crate::cases::Case;
use crate::input::{Document, Documents, quote};
use crate::json::{Answer, AnyPlugin, Failure, Kind};
use serde::Serialize;
use std::fmt;

type Check<'a> = Box<dyn Fn(&AnyPlugin) -> Result<(), String> + 'a>;

/// What a plugin must pass before it sees live snapshots. It must decide, with no fault and no
/// guard refusal, every snapshot of the built-in cases and every recorded one. It may decide
/// them differently: that is why one swaps.
#[derive(Default)]
pub struct Gate<'a> {
    cases: Vec<Case>,
    recorded: Vec<Document<'a>>,
    checks: Vec<Check<'a>>,
}

/// Why the gate kept a plugin out.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

/// How a candidate's decisions compare with the active plugin's.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub snapshots: u64,
    /// The team's own cases that passed.
    pub cases: u64,
    pub differences: Vec<Difference>,
}

/// Snapshots that are decided differently in the same way.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The reason before, or the kind of error.
    pub was: String,
    pub now: String,
    /// The decision's fields that differ.
    pub fields: Vec<String>,
    pub count: u64,
    /// The first of them.
    pub example: String,
}

impl<'a> Gate<'a> {
    /// The team's own cases. Those of the candidate's policy must pass.
    pub fn cases(mut self, cases: impl IntoIterator<Item = Case>) -> Self {
        self.cases.extend(cases);
        self
    }

    /// Snapshots from live calls.
    pub fn recorded(mut self, snapshots: impl IntoIterator<Item = Document<'a>>) -> Self {
        self.recorded.extend(snapshots);
        self
    }

    /// A further check, run last. `rollgate_model::gate_check` is one.
    pub fn check(mut self, check: impl Fn(&AnyPlugin) -> Result<(), String> + 'a) -> Self {
        self.checks.push(Box::new(check));
        self
    }

    /// Stops at the first reason to refuse, so a plugin that spins costs one call's limit.
    pub fn examine(&self, candidate: &AnyPlugin, active: &AnyPlugin) -> Result<Report, Refusal> {
        let policy = candidate.policy();
        let mut report = Report::default();
        let mut builtin = None;
        let builtin_cases =
            read_cases(policy.cases).map_err(|e| Refusal(format!("the built-in cases are broken: {e}")))?;
        let of_cases = builtin_cases.iter().map(|case| (format!("built-in case {}", case.name), &case.snapshot));
        let recorded = self.recorded.iter().map(|snapshot| ("a recorded snapshot".into(), snapshot));

        for (source, snapshot) in of_cases.chain(recorded) {
            match candidate.decide(snapshot) {
                Ok(answer) => report.compare(&source, active.decide(snapshot), &answer),
                Err(failure) => {
                    // What even the built-in cannot decide, an invalid snapshot for one, is not held against it.
                    let builtin = builtin.get_or_insert_with(|| policy.load(candidate.sandbox(), policy.builtin));
                    let excused = |it: &AnyPlugin| it.decide(snapshot).is_err_and(|theirs| theirs.kind == failure.kind);
                    if failure.kind == Kind::Forbidden || !builtin.as_ref().is_ok_and(excused) {
                        return Err(Refusal(format!("on {source}: {failure}")));
                    }
                }
            }
            report.snapshots += 1;
        }
        for case in self.cases.iter().filter(|case| crate::input::same_name(&case.policy, policy.name)) {
            candidate.test(case).map_err(|finding| Refusal(format!("case {} fails: {finding}", quote(&case.name))))?;
            report.cases += 1;
        }
        self.checks.iter().try_for_each(|check| check(candidate)).map_err(Refusal)?;
        Ok(report)
    }
}

fn read_cases(file: &[u8]) -> Result<Vec<Case>, crate::input::InputError> {
    let documents = Documents::new(file)?.collect::<Result<Vec<_>, _>>()?;
    Ok(documents.iter().flat_map(Case::parse_all).collect::<Result<_, _>>()?)
}

impl Report {
    fn compare(&mut self, source: &str, before: Result<Answer, Failure>, answer: &Answer) {
        let (was, fields) = match before {
            Ok(before) => match answer.differences(&before.json) {
                fields if fields.is_empty() => return,
                fields => (before.reason, fields),
            },
            Err(failure) => (failure.kind.to_string(), Vec::new()),
        };
        let now = answer.reason.clone();
        match self.differences.iter_mut().find(|it| (&it.was, &it.now, &it.fields) == (&was, &now, &fields)) {
            Some(known) => known.count += 1,
            None => self.differences.push(Difference { was, now, fields, count: 1, example: source.into() }),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} x {} -> {}", self.count, self.was, self.now)?;
        if !self.fields.is_empty() {
            write!(f, ", in {}", self.fields.join(", "))?;
        }
        write!(f, " (first on {})", self.example)
    }
}
