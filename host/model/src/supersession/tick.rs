//! The controller's tick, up to its decision: announce the term, read the store, then read the rest.

use super::state::{self, Attempts, Instance, MAX_INSTANCES, Objects, Release, Stage, State};
use super::step::Step;
use super::{CAPACITY, CLUSTER, CONTROLLER, GATEWAY, MAX_BLOCKED_TICKS, OPERATOR, Pool};
use crate::plans::Plan;
use crate::run::Run;
use rollgate::supersession::{self as contract, Attempt, Decision, Member, Reply, Resources, Settings, Snapshot};

impl Pool {
    /// The controller's next step, as it is or as a fault makes it. None if that fault does not befall it.
    pub(super) fn tick(&self, state: &mut State, step: Step, run: &mut Run<Self>) -> Option<()> {
        let term = state.term;
        state.stage = match (state.stage, step) {
            (Stage::Announce, Step::Freeze) if !state.frozen => {
                run.say_fault(OPERATOR, || "freezes the pool for one tick".into());
                state.frozen = true;
                Stage::Announce
            }
            (Stage::Announce, Step::Proceed) => {
                if state.known_fence < term && term > 1 {
                    run.say(GATEWAY, || format!("confirms term {term}"));
                }
                state.raise_fence();
                state.known_fence = state.fence;
                Stage::ReadPool
            }
            (Stage::Announce, Step::FenceCallLost) => {
                run.say_fault(GATEWAY, || format!("never hears of term {term}"));
                Stage::ReadPool
            }
            (Stage::Announce, Step::FenceReplyLost) => {
                run.say_fault(GATEWAY, || format!("confirms term {term}, but the reply is lost"));
                state.raise_fence();
                Stage::ReadPool
            }
            (Stage::ReadPool, Step::Proceed) => Stage::ReadMembers { desired: Some(state.desired) },
            (Stage::ReadPool, Step::DesiredReadFails) => {
                run.say_fault(CONTROLLER, || "cannot read the desired spec".into());
                Stage::ReadMembers { desired: None }
            }
            (Stage::ReadMembers { desired }, Step::Proceed) => {
                Stage::Decide { desired, members: state.instances.map(|it| it.map_or(Member::Unknown, |it| it.member)) }
            }
            (Stage::ReadMembers { desired }, Step::MemberReadFails) => {
                run.say_fault(GATEWAY, || "does not answer the read of its members".into());
                Stage::Decide { desired, members: [Member::Unknown; MAX_INSTANCES] }
            }
            (Stage::Decide { desired, members }, Step::Proceed | Step::ResourceReadFails) => {
                let blind = step == Step::ResourceReadFails;
                if blind {
                    run.say_fault(CLUSTER, || "does not answer the read of its resources".into());
                }
                let answers = run.answers(snapshot(state, desired, members, blind));
                state.frozen = false;
                applying(run.hear(&answers, describe).map_or(Plan::DONE, |index| answers[index].plan))
            }
            (Stage::Apply(plan), _) => {
                let ending = self.perform(state, &*run.plans.current(plan)?, step, run)?;
                // A term that is over leaves its effects undone.
                applying(if state.term == term { run.plans.after(plan, ending) } else { Plan::DONE })
            }
            _ => return None,
        };
        Some(())
    }
}

fn applying(plan: Plan) -> Stage {
    if plan == Plan::DONE { Stage::Announce } else { Stage::Apply(plan) }
}

fn snapshot(state: &State, desired: Option<Release>, members: [Member; MAX_INSTANCES], blind: bool) -> Snapshot {
    let instance = |(index, it): (usize, Instance)| contract::Instance {
        id: state::id(index).into(),
        phase: it.phase,
        spec: it.release.spec(),
        registered: it.registered,
        member: members[index],
        resources: match it.objects {
            _ if blind => Resources::Unknown,
            Objects::None => Resources::Absent,
            Objects::Ready => Resources::Ready,
            Objects::Partial | Objects::Starting | Objects::Terminating => Resources::Unready,
        },
        attempts: attempts(it.attempts, state.term),
        blocked_ticks: it.blocked_ticks,
    };
    Snapshot {
        settings: Settings { max_blocked_ticks: Some(MAX_BLOCKED_TICKS), ..Settings::default() },
        desired: desired.map(Release::spec).unwrap_or_default(),
        frozen: state.frozen,
        capacity: CAPACITY,
        term: state.term.into(),
        fence: state.known_fence.into(),
        instances: state.instances().map(instance).collect(),
    }
}

fn attempts(recorded: Attempts, latest_term: u8) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    for term in 1..=latest_term {
        if recorded.unanswered_terms & Attempts::of(term) != 0 {
            attempts.push(Attempt { term: term.into(), reply: None });
        }
        if recorded.refused_terms & Attempts::of(term) != 0 {
            let reply = Reply { status: 400, code: "POOL_VALIDATION".into() };
            attempts.push(Attempt { term: term.into(), reply: Some(reply) });
        }
    }
    attempts
}

fn describe(decision: &Decision) -> String {
    let verdicts = decision.verdicts.iter().map(|it| format!("{} {} ({})", it.action, it.id, it.reason));
    let flags = [(decision.may_create, "may create"), (decision.end_term, "end the term")];
    let parts: Vec<_> = verdicts.chain(flags.iter().filter(|it| it.0).map(|it| it.1.into())).collect();
    if parts.is_empty() { "nothing to do".into() } else { parts.join("; ") }
}
