//! The tests that a plugin must pass before it sees live snapshots.

use crate::cases::Case;
use crate::input::{Document, Documents, InputError, quote, same_name};
use crate::json::{Answer, AnyPlugin, Failure, Kind};
use crate::setup::Labelling;
use crate::{Cause, Setup, Timestamp};
use serde::Serialize;
use std::cell::OnceCell;
use std::fmt;
use std::time::{Duration, Instant};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);
/// After the active plugin has run to a limit so often, it is asked no more. It must not delay its own replacement.
const MAX_ACTIVE_RUNAWAYS: u32 = 3;

type Check<'a> = Box<dyn Fn(&AnyPlugin) -> Result<(), String> + 'a>;

/// What a plugin must pass before it sees live snapshots. It must decide, with no fault and no refusal by the guard or
/// its rules, every snapshot of the built-in cases and the recorded ones. It may decide them
/// differently: that is why one swaps.
pub struct Gate<'a> {
    cases: Vec<Case>,
    recorded: Vec<Document<'a>>,
    checks: Vec<Check<'a>>,
    setup: Setup,
    time_limit: Duration,
}

/// Why the gate kept a plugin out.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    message: String,
    /// The candidate's failure on a snapshot, if that is the reason.
    failure: Option<Box<Failure>>,
}

/// How a candidate's decisions compare with the active plugin's.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The snapshots that the candidate was tried on.
    pub snapshots: u64,
    /// The team's own cases that passed.
    pub cases: u64,
    /// In the order in which they first came up.
    pub differences: Vec<Difference>,
    /// Snapshots that the candidate decided and the active plugin was too slow to be asked about.
    pub not_compared: u64,
    /// Recorded snapshots that were left when the time ran out.
    pub not_tried: u64,
}

/// Snapshots that are decided differently in the same way.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The active plugin's reason, or the kind of its error.
    pub was: String,
    /// The candidate's reason.
    pub now: String,
    /// The decision's fields that differ.
    pub fields: Vec<String>,
    /// How many snapshots.
    pub count: u64,
    /// The first of them.
    pub example: String,
}

impl Default for Gate<'_> {
    fn default() -> Self {
        Self {
            cases: Vec::new(),
            recorded: Vec::new(),
            checks: Vec::new(),
            setup: Setup::default(),
            time_limit: DEFAULT_TIME_LIMIT,
        }
    }
}

impl<'a> Gate<'a> {
    /// The team's own cases. Those of the candidate's policy must pass.
    pub fn cases(mut self, cases: impl IntoIterator<Item = Case>) -> Self {
        self.cases.extend(cases);
        self
    }

    pub(super) fn without_cases(self) -> Self {
        Self { cases: Vec::new(), ..self }
    }

    /// Snapshots from live calls, the most telling first.
    pub fn recorded(mut self, snapshots: impl IntoIterator<Item = Document<'a>>) -> Self {
        self.recorded.extend(snapshots);
        self
    }

    /// Labels, instants and custom values for the snapshots of the built-in cases. Each of those is then tried under
    /// every variation, at every instant. The team's cases and recorded snapshots stay as they are.
    pub fn setup(mut self, setup: Setup) -> Self {
        self.setup = setup;
        self
    }

    /// A further check, run last and under a time limit of its own. `rollgate_model::gate_check` is one.
    pub fn check(mut self, check: impl Fn(&AnyPlugin) -> Result<(), String> + 'a) -> Self {
        self.checks.push(Box::new(check));
        self
    }

    /// The candidate's time for all cases and snapshots together, 60 s by default. The active plugin gets a quarter
    /// as much again, and is then asked no more.
    ///
    /// A candidate that cannot finish the cases in it is refused. Recorded snapshots come last, and those that are
    /// left count as [`Report::not_tried`].
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// Tests `candidate`, and compares its decisions with those of `active`.
    ///
    /// # Errors
    /// At the first reason to refuse, so a candidate that spins costs one call's limit.
    pub fn examine(&self, candidate: &AnyPlugin, active: &AnyPlugin) -> Result<Report, Refusal> {
        self.run(candidate, Some(active))
    }

    /// Tests the [rules](AnyPlugin::with_rules) of `plugin` together with it. A snapshot counts against them only if
    /// they forbid the plugin's decision or fault on it, so a plugin that has other flaws does not keep rules out.
    ///
    /// # Errors
    /// At the first such snapshot, or a case or a check that fails.
    pub fn examine_rules(&self, plugin: &AnyPlugin) -> Result<Report, Refusal> {
        self.run(plugin, None)
    }

    fn run(&self, candidate: &AnyPlugin, active: Option<&AnyPlugin>) -> Result<Report, Refusal> {
        let policy = candidate.policy();
        let builtin_cases = read_cases(policy.cases)
            .map_err(|error| Refusal::new(format!("the built-in cases are broken: {error}")))?;
        let mut trial = Trial::new(candidate, active, self.time_limit);

        if self.setup.is_empty() {
            for case in &builtin_cases {
                trial.ensure_time_left()?;
                trial.try_snapshot(&case.snapshot, Case::TIME, Origin::BuiltinCase(&case.name))?;
            }
        } else {
            trial.try_with_setup(&builtin_cases, &self.setup)?;
        }
        for case in self.cases.iter().filter(|case| same_name(&case.policy, policy.name)) {
            trial.ensure_time_left()?;
            candidate
                .test_while(case, &|| trial.has_time_left())
                .map_err(|finding| Refusal::new(format!("case {} fails: {finding}", quote(&case.name))))?;
            // A case that ran out of time between two ticks has not passed.
            trial.ensure_time_left()?;
            trial.report.cases += 1;
        }
        for snapshot in &self.recorded {
            if trial.has_time_left() {
                trial.try_snapshot(snapshot, Case::TIME, Origin::Recorded)?;
            } else {
                trial.report.not_tried += 1;
            }
        }
        for check in &self.checks {
            check(candidate).map_err(Refusal::new)?;
        }
        Ok(trial.report)
    }
}

fn read_cases(file: &[u8]) -> Result<Vec<Case>, InputError> {
    let documents = Documents::new(file)?.collect::<Result<Vec<_>, _>>()?;
    Ok(documents.iter().flat_map(Case::parse_all).collect::<Result<_, _>>()?)
}

/// Where a snapshot comes from.
#[derive(Clone, Copy)]
enum Origin<'a> {
    BuiltinCase(&'a str),
    Recorded,
}

/// One run of the gate.
struct Trial<'a> {
    candidate: &'a AnyPlugin,
    /// None if only the candidate's rules are on trial.
    active: Option<&'a AnyPlugin>,
    /// Loaded when the candidate first fails. None if it does not load.
    builtin: OnceCell<Option<AnyPlugin>>,
    began: Instant,
    time_limit: Duration,
    time_in_active: Duration,
    active_runaways: u32,
    report: Report,
}

impl<'a> Trial<'a> {
    fn new(candidate: &'a AnyPlugin, active: Option<&'a AnyPlugin>, time_limit: Duration) -> Self {
        Self {
            candidate,
            active,
            builtin: OnceCell::new(),
            began: Instant::now(),
            time_limit,
            time_in_active: Duration::ZERO,
            active_runaways: 0,
            report: Report::default(),
        }
    }

    fn has_time_left(&self) -> bool {
        self.began.elapsed().saturating_sub(self.time_in_active) < self.time_limit
    }

    fn ensure_time_left(&self) -> Result<(), Refusal> {
        if self.has_time_left() {
            return Ok(());
        }
        Err(Refusal::new(format!("the cases took longer than the gate's time limit of {:?}", self.time_limit)))
    }

    fn try_with_setup(&mut self, cases: &[Case], setup: &Setup) -> Result<(), Refusal> {
        let labelling = Labelling::of(self.candidate.policy());
        for variation in setup.variations_for(self.candidate) {
            let instants = if variation.instants.is_empty() { &[Case::TIME] } else { variation.instants.as_slice() };
            for case in cases {
                let labelled = labelling.apply(&variation, &case.snapshot);
                let snapshot = labelled.as_ref().unwrap_or(&case.snapshot);
                for &now in instants {
                    self.ensure_time_left()?;
                    let is_stamped = self.candidate.policy().stamped(snapshot, now).is_some();
                    let given = variation.describe(&[], (is_stamped && !variation.instants.is_empty()).then_some(now));
                    let name = if given.is_empty() { case.name.clone() } else { format!("{} ({given})", case.name) };
                    self.try_snapshot(snapshot, now, Origin::BuiltinCase(&name))?;
                }
            }
        }
        Ok(())
    }

    /// `now` is for a snapshot that has none.
    fn try_snapshot(&mut self, snapshot: &Document, now: Timestamp, origin: Origin) -> Result<(), Refusal> {
        match self.candidate.at(now).decide(snapshot) {
            Ok(_) if self.active.is_none() => {}
            Ok(answer) => match self.ask_active(snapshot, now) {
                Some(before) => self.report.compare(origin, before, &answer),
                None => self.report.not_compared += 1,
            },
            Err(failure) if self.is_excused(snapshot, origin, &failure) => {}
            Err(failure) => {
                return Err(Refusal { message: format!("on {origin}: {failure}"), failure: Some(Box::new(failure)) });
            }
        }
        self.report.snapshots += 1;
        Ok(())
    }

    /// None once the active plugin has had its share of the time.
    fn ask_active(&mut self, snapshot: &Document, now: Timestamp) -> Option<Result<Answer, Failure>> {
        if self.active_runaways >= MAX_ACTIVE_RUNAWAYS || self.time_in_active >= self.time_limit / 4 {
            return None;
        }
        let began = Instant::now();
        let result = self.active?.at(now).decide(snapshot);
        self.time_in_active += began.elapsed();
        if let Err(failure) = &result
            && matches!(failure.cause(), Some(Cause::OutOfFuel | Cause::Deadline))
        {
            self.active_runaways += 1;
        }
        Some(result)
    }

    /// What even the built-in plugin cannot decide, such as an invalid snapshot, is not held against the candidate.
    fn is_excused(&self, snapshot: &Document, origin: Origin, failure: &Failure) -> bool {
        match (failure.kind, origin) {
            _ if failure.comes_from_rules() => return false,
            _ if self.active.is_none() => return true,
            (Kind::Forbidden, _) => return false,
            // Under limits that no plugin can meet, the built-in would excuse everything.
            (Kind::Fault, Origin::BuiltinCase(_)) => return false,
            _ => {}
        }
        let policy = self.candidate.policy();
        let builtin = self.builtin.get_or_init(|| policy.load(self.candidate.sandbox(), policy.builtin).ok());
        builtin.as_ref().is_some_and(|builtin| {
            builtin.at(Case::TIME).decide(snapshot).is_err_and(|theirs| theirs.kind == failure.kind)
        })
    }
}

impl Refusal {
    pub(super) fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), failure: None }
    }

    /// The candidate's failure on a snapshot, if that is why it was refused.
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_deref()
    }
}

impl Report {
    fn compare(&mut self, origin: Origin, before: Result<Answer, Failure>, answer: &Answer) {
        let (was, fields) = match before {
            Ok(before) => match answer.differences(&before.json) {
                fields if fields.is_empty() => return,
                fields => (before.reason, fields),
            },
            Err(failure) => (failure.kind.to_string(), Vec::new()),
        };
        let now = answer.reason.clone();
        let is_alike = |known: &&mut Difference| known.was == was && known.now == now && known.fields == fields;
        match self.differences.iter_mut().find(is_alike) {
            Some(known) => known.count += 1,
            None => self.differences.push(Difference { was, now, fields, count: 1, example: origin.to_string() }),
        }
    }
}

impl fmt::Debug for Gate<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Gate")
            .field("cases", &self.cases.len())
            .field("recorded", &self.recorded.len())
            .field("checks", &self.checks.len())
            .field("setup", &self.setup)
            .field("time_limit", &self.time_limit)
            .finish()
    }
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BuiltinCase(name) => write!(formatter, "built-in case {name}"),
            Self::Recorded => formatter.write_str("a recorded snapshot"),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} x {} -> {}", self.count, self.was, self.now)?;
        if !self.fields.is_empty() {
            write!(formatter, ", in {}", self.fields.join(", "))?;
        }
        write!(formatter, " (first on {})", self.example)
    }
}
