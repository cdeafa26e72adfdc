//! Whoever decides in a world, and what comes of one call to it.

use crate::effects::{EffectLists, EffectsId};
use crate::memories::{Memories, MemoryId};
use crate::property::{Breach, Kind};
use rollgate::policy::Keeper;
use rollgate::{CompartmentError, Correction, Invalid, Plugin, Policy, StepError, Timestamp};
use std::hash::Hash;
use std::rc::Rc;

/// The property of a finding in which the plugin traps, hits a limit or calls a snapshot invalid.
const ALWAYS_DECIDES: &str = "always_decides";
/// The same for the team's rules. With its dot, it is the id of none of them.
const RULES_ANSWER: &str = "rules.always_answer";

/// The snapshots of one call, each with the name of its compartment.
pub type Compartments<P> = Vec<(String, <P as Policy>::Snapshot)>;

/// Gives every decision that may be taken on a snapshot. The search tries each.
pub type Choices<P> = Box<dyn Fn(&<P as Policy>::Snapshot) -> Result<Vec<<P as Policy>::Decision>, StepError>>;

pub enum Decider<P: Policy> {
    /// The path that a controller takes: [`Plugin::apply_all`].
    Guarded(Plugin<P>),
    /// The same path without the host's corrections, the guard and the team's rules.
    Unguarded {
        choices: Choices<P>,
        /// As in [`Self::honours`].
        not_honoured: &'static [&'static str],
    },
}

/// The answer for one compartment.
#[derive(Debug)]
#[non_exhaustive]
pub struct Answer<P: Policy> {
    /// What was decided.
    pub decision: Rc<P::Decision>,
    /// What the controller is to do. The memory is committed already.
    pub effects: EffectsId,
}

impl<P: Policy> Answer<P> {
    fn new(decision: P::Decision, effects: EffectsId) -> Self {
        Self { decision: Rc::new(decision), effects }
    }
}

impl<P: Policy> Clone for Answer<P> {
    fn clone(&self) -> Self {
        Self { decision: self.decision.clone(), effects: self.effects }
    }
}

/// One way in which a call can end.
pub struct CallResult<P: Policy> {
    /// In the order of the compartments. For a call that is refused, these only serve to show what was asked.
    pub answers: Vec<Answer<P>>,
    pub memory: MemoryId,
    pub corrections: Vec<Correction>,
    /// Why nothing may be stored or done. Empty if the answers stand.
    pub refusals: Vec<Breach>,
}

/// What the ids in a world's states refer to.
pub struct Tables<P: Policy> {
    pub memories: Memories,
    pub effects: EffectLists<P>,
}

impl<P: Policy<Effect: Hash + Eq>> Tables<P> {
    pub fn new() -> Self {
        Self { memories: Memories::default(), effects: EffectLists::new() }
    }
}

impl<P: Policy<Effect: Hash + Eq>> Decider<P> {
    pub fn plugin(plugin: &Plugin<P>, guard: bool) -> Self {
        // A report must not depend on the machine's load.
        let plugin = plugin.without_deadline();
        if guard {
            return Self::Guarded(plugin);
        }
        let not_honoured = plugin.contract().not_honoured;
        Self::Unguarded { choices: Box::new(move |snapshot| Ok(vec![plugin.ask(snapshot)??])), not_honoured }
    }

    /// A policy that is no component, and sees the whole snapshot.
    pub fn function(choices: Choices<P>) -> Self {
        Self::Unguarded { choices, not_honoured: &[] }
    }

    /// Whether a field or setting of this name has any effect under the decider's contract.
    pub fn honours(&self, field: &str) -> bool {
        let not_honoured = match self {
            Self::Guarded(plugin) => plugin.contract().not_honoured,
            Self::Unguarded { not_honoured, .. } => not_honoured,
        };
        !not_honoured.contains(&field)
    }

    /// A plugin's call ends in one way, and an adversary's in many.
    ///
    /// With an `instant`, the decider sees that as `now`, and the memory still goes by the snapshots' own.
    pub fn call(
        &self,
        memory: MemoryId,
        compartments: Compartments<P>,
        instant: Option<Timestamp>,
        tables: &mut Tables<P>,
    ) -> Vec<CallResult<P>> {
        let results = match (self, instant) {
            (Self::Guarded(plugin), None) => {
                apply_guarded(plugin, memory, compartments, tables).map(|result| vec![result])
            }
            (Self::Guarded(plugin), Some(instant)) => {
                apply_guarded_at(plugin, instant, memory, compartments, tables).map(|result| vec![result])
            }
            (Self::Unguarded { choices, .. }, None) => apply_every_choice(choices, memory, compartments, tables),
            (Self::Unguarded { choices, .. }, Some(instant)) => {
                apply_every_choice(&|snapshot| choices(&at::<P>(snapshot, instant)), memory, compartments, tables)
            }
        };
        results.unwrap_or_else(|error| vec![CallResult::unstorable(&error)])
    }
}

fn apply_guarded<P: Policy<Effect: Hash + Eq>>(
    plugin: &Plugin<P>,
    before: MemoryId,
    mut compartments: Compartments<P>,
    tables: &mut Tables<P>,
) -> serde_json::Result<CallResult<P>> {
    let mut memory = tables.memories.load::<P>(before)?;
    let approved = match plugin.apply_all(&mut memory, &mut compartments) {
        Ok(approved) => approved,
        Err(CompartmentError { error, .. }) => {
            let asked = compartments.iter().map_while(|(_, snapshot)| plugin.ask(snapshot).ok()?.ok());
            let answers = asked.map(|decision| Answer::new(decision, EffectsId::NONE)).collect();
            return Ok(CallResult { answers, ..CallResult::failed(error) });
        }
    };
    let mut result = CallResult::new(tables.memories.store::<P>(&memory)?);
    for part in &approved {
        let effects = tables.effects.insert(part.effects().to_vec());
        result.answers.push(Answer::new(part.decision().clone(), effects));
        result.corrections.extend(part.corrections());
    }
    Ok(result)
}

/// The steps of `apply`, with the time changed between recalling and deciding. A memory holds instants, so under a
/// clock that cycles it would otherwise give ages that run backwards.
fn apply_guarded_at<P: Policy<Effect: Hash + Eq>>(
    plugin: &Plugin<P>,
    instant: Timestamp,
    before: MemoryId,
    compartments: Compartments<P>,
    tables: &mut Tables<P>,
) -> serde_json::Result<CallResult<P>> {
    let mut corrections = Vec::new();
    let mut asked = Vec::new();
    let mut result = apply_unguarded(before, compartments, tables, |snapshot| {
        let snapshot = at::<P>(snapshot, instant);
        let approved = plugin.decide(&snapshot);
        asked.push(snapshot);
        let approved = approved?;
        corrections.extend(approved.corrections());
        Ok(approved.decision().clone())
    })?;
    if !result.refusals.is_empty() {
        let decisions = asked.iter().map_while(|snapshot| plugin.ask(snapshot).ok()?.ok());
        result.answers = decisions.map(|decision| Answer::new(decision, EffectsId::NONE)).collect();
    }
    Ok(CallResult { corrections, ..result })
}

fn at<P: Policy>(snapshot: &P::Snapshot, instant: Timestamp) -> P::Snapshot {
    let mut snapshot = snapshot.clone();
    if let Some(now) = P::now_mut(&mut snapshot) {
        *now = Some(instant);
    }
    snapshot
}

/// A result for each way to choose one decision in every compartment.
fn apply_every_choice<P: Policy<Effect: Hash + Eq>>(
    choices: &impl Fn(&P::Snapshot) -> Result<Vec<P::Decision>, StepError>,
    before: MemoryId,
    compartments: Compartments<P>,
    tables: &mut Tables<P>,
) -> serde_json::Result<Vec<CallResult<P>>> {
    // The choices depend on what `apply` recalls, so they are learnt while the first of them is applied.
    let mut choices_by_compartment = Vec::new();
    let first = apply_unguarded(before, compartments.clone(), tables, |snapshot| {
        let decisions = choices(snapshot)?;
        let first = decisions.first().cloned();
        choices_by_compartment.push(decisions);
        first.ok_or_else(no_choice)
    })?;
    let mut results = vec![first];
    for decisions in product(choices_by_compartment).into_iter().skip(1) {
        let mut decisions = decisions.into_iter();
        results
            .push(apply_unguarded(before, compartments.clone(), tables, |_| decisions.next().ok_or_else(no_choice))?);
    }
    Ok(results)
}

fn no_choice() -> StepError {
    Invalid::new("", "no decision is possible").into()
}

fn apply_unguarded<P: Policy<Effect: Hash + Eq>>(
    before: MemoryId,
    mut compartments: Compartments<P>,
    tables: &mut Tables<P>,
    decide: impl FnMut(&P::Snapshot) -> Result<P::Decision, StepError>,
) -> serde_json::Result<CallResult<P>> {
    let mut memory = tables.memories.load::<P>(before)?;
    let snapshots = compartments.iter_mut().map(|(name, snapshot)| (name.as_str(), snapshot)).collect();
    let decisions = match rollgate::apply_unguarded::<P>(&mut memory, snapshots, decide) {
        Ok(decisions) => decisions,
        Err(CompartmentError { error, .. }) => return Ok(CallResult::failed(error)),
    };
    let mut result = CallResult::new(tables.memories.store::<P>(&memory)?);
    for ((_, snapshot), decision) in compartments.iter().zip(decisions) {
        let effects = tables.effects.insert(P::effects(snapshot, &decision, Keeper::Memory));
        result.answers.push(Answer::new(decision, effects));
    }
    Ok(result)
}

/// Every way to take one item from each list.
pub fn product<T: Clone>(lists: impl IntoIterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    let mut ways = vec![Vec::new()];
    for list in lists {
        let extend = |way: &Vec<T>, item: &T| way.iter().chain([item]).cloned().collect();
        ways = ways.iter().flat_map(|way| list.iter().map(move |item| extend(way, item))).collect();
    }
    ways
}

impl<P: Policy> CallResult<P> {
    fn new(memory: MemoryId) -> Self {
        Self { answers: Vec::new(), memory, corrections: Vec::new(), refusals: Vec::new() }
    }

    fn failed(error: StepError) -> Self {
        let refusals = match error {
            StepError::Forbidden(violations) => violations
                .iter()
                .map(|violation| Breach {
                    kind: Kind::Refusal,
                    property: violation.rule.into(),
                    description: match violation.remedy {
                        "" => format!("the guard refuses the decision: {}", violation.demand),
                        remedy => {
                            format!("the guard refuses the decision: {}. To satisfy it, {remedy}", violation.demand)
                        }
                    },
                })
                .collect(),
            StepError::BreaksRules(violations) => violations
                .into_iter()
                .map(|violation| Breach {
                    kind: Kind::Rules,
                    description: format!("the team's rules refuse the decision: {}", violation.message),
                    property: violation.rule.into(),
                })
                .collect(),
            StepError::RulesFault(fault) => {
                vec![Breach { kind: Kind::Rules, property: RULES_ANSWER.into(), description: fault.to_string() }]
            }
            StepError::Invalid(invalid) => vec![no_decision(format!("the snapshot is called invalid ({invalid})"))],
            other => vec![no_decision(other.to_string())],
        };
        Self { refusals, ..Self::new(MemoryId::NEW) }
    }

    fn unstorable(error: &serde_json::Error) -> Self {
        Self { refusals: vec![unstorable_memory(error)], ..Self::new(MemoryId::NEW) }
    }
}

/// The sidecar would fail such a call too.
pub fn unstorable_memory(error: &serde_json::Error) -> Breach {
    no_decision(format!("the policy's memory does not survive as JSON: {error}"))
}

fn no_decision(description: String) -> Breach {
    Breach { kind: Kind::Refusal, property: ALWAYS_DECIDES.into(), description }
}
