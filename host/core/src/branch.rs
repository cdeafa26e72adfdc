//! Which effects run after one goes wrong. This is data, so that one executor serves every policy,
//! in Rust and in a client of the sidecar.

use schemars::JsonSchema;
use serde::Serialize;
use std::collections::VecDeque;

/// How an effect ended. [`Setback`](crate::Setback) explains the last three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ending {
    /// It was performed.
    Done,
    /// It may or may not have happened.
    Failed,
    /// The other side said no.
    Rejected,
    /// The controller has lost its term or its lease.
    Fenced,
}

/// What an effect belongs to, when it runs, and what its setback costs.
/// By default all effects are one group, which the first setback abandons.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(inline)]
#[non_exhaustive]
pub struct Branch<'a, E> {
    /// What the effect belongs to, such as an instance's id. Empty for the decision as a whole.
    pub group: &'a str,
    /// When it runs.
    pub when: When,
    /// What is given up if it goes wrong.
    pub on_setback: OnSetback,
    /// The effect that replaces all that is left, if this one shows that the controller is fenced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_fenced: Option<E>,
}

/// When an effect runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum When {
    /// When the executor reaches it, unless its group was abandoned.
    InTurn,
    /// Only if the effect just before it was rejected.
    IfRejected,
}

/// What is given up when an effect goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnSetback {
    /// The remaining effects of its group.
    AbandonGroup,
    /// Nothing.
    GoOn,
}

impl<E> Default for Branch<'_, E> {
    fn default() -> Self {
        Self { group: "", when: When::InTurn, on_setback: OnSetback::AbandonGroup, if_fenced: None }
    }
}

impl<E> Branch<'_, E> {
    /// The same branch, for another type of effect.
    #[doc(hidden)]
    pub fn convert<F>(self, group: &str, effect: fn(E) -> F) -> Branch<'_, F> {
        Branch { group, when: self.when, on_setback: self.on_setback, if_fenced: self.if_fenced.map(effect) }
    }

    /// Whether this is the default, which the JSON leaves out.
    pub fn is_default(&self) -> bool {
        self.group.is_empty()
            && self.when == When::InTurn
            && self.on_setback == OnSetback::AbandonGroup
            && self.if_fenced.is_none()
    }
}

/// Changes the effects that remain, after `performed` has ended so.
pub(crate) fn take<E>(branch_of: fn(&E) -> Branch<'_, E>, performed: &E, ending: Ending, remaining: &mut VecDeque<E>) {
    let branch = branch_of(performed);
    if let (Ending::Fenced, Some(last_effect)) = (ending, branch.if_fenced) {
        *remaining = [last_effect].into();
        return;
    }
    let on_rejection = remaining.pop_front_if(|next| branch_of(next).when == When::IfRejected);
    if ending != Ending::Done && branch.on_setback == OnSetback::AbandonGroup {
        remaining.retain(|effect| branch_of(effect).group != branch.group);
    }
    if let (Ending::Rejected, Some(effect)) = (ending, on_rejection) {
        remaining.push_front(effect);
    }
}
