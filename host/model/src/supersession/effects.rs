//! What each of the library's effects does to the store, the Gateway and the cluster.

use super::state::{self, Attempts, Instance, Objects, Release, State};
use super::step::{Call, Step};
use super::{CLUSTER, CONTROLLER, Flaw, GATEWAY, Pool, properties};
use crate::run::Run;
use rollgate::policy::Ending;
use rollgate::supersession::{Effect, Member, Phase, Spec};

impl Pool {
    /// None if `step` is a fault that does not befall this effect.
    pub(super) fn perform(
        &self,
        state: &mut State,
        effect: &Effect,
        step: Step,
        run: &mut Run<Self>,
    ) -> Option<Ending> {
        let call = call_of(effect);
        let befalls = match step {
            Step::Proceed => true,
            Step::TimesOut(which) => call == Some(which),
            Step::CrashDuringCall => call.is_some(),
            Step::RegistrationRefused => call == Some(Call::Register),
            Step::CreateUnrecorded => matches!(effect, Effect::CreateResources { .. }),
            _ => false,
        };
        befalls.then_some(())?;

        let Some(target) = effect.target() else {
            match effect {
                Effect::Plan { spec, .. } => plan(state, spec, run),
                _ => end_term(state, run),
            }
            return Some(Ending::Done);
        };
        let index = state::index_of(&target.id)?;
        let (term, instance) = (state.term, state.instances[index].as_mut()?);
        Some(match call {
            Some(call) => self.call(state, call, index, step, run)?,
            None if instance.phase != target.phase => Ending::Failed,
            None => self.act(instance, effect, term, step, run),
        })
    }

    /// The effects that cannot stay in flight.
    fn act(&self, instance: &mut Instance, effect: &Effect, term: u8, step: Step, run: &mut Run<Self>) -> Ending {
        let id = effect.target().map_or("", |target| &target.id);
        match *effect {
            Effect::StoreBlockedTicks { blocked_ticks, .. } => {
                let rises_past_cap = blocked_ticks >= instance.blocked_ticks && instance.blocked_ticks >= self.cap;
                instance.blocked_ticks = if rises_past_cap { instance.blocked_ticks } else { blocked_ticks };
            }
            Effect::CreateResources { .. } if self.flaw(instance.release) == Flaw::Uncreatable => {
                run.say(CLUSTER, || format!("creates only some objects of {id}"));
                instance.objects = Objects::Partial;
                return Ending::Failed;
            }
            Effect::CreateResources { .. } => {
                if instance.objects == Objects::None {
                    instance.objects = Objects::Starting;
                }
                if step == Step::CreateUnrecorded {
                    run.say_fault(CLUSTER, || format!("creates the objects of {id}, but the reply is lost"));
                    return Ending::Failed;
                }
                run.say(CLUSTER, || format!("creates the objects of {id}"));
            }
            Effect::RecordAttempt(_) => {
                run.say(CONTROLLER, || format!("records an attempt to register {id}"));
                instance.attempts.under_way = true;
            }
            Effect::RecordReply(_) => {
                instance.attempts.under_way = false;
                instance.attempts.refused_terms |= Attempts::of(term);
                run.say(CONTROLLER, || format!("records the refusal of {id}"));
            }
            Effect::Adopt(_) => {
                run.say(CONTROLLER, || format!("adopts the member; {id} is preparing"));
                (instance.registered, instance.phase, instance.attempts) =
                    (true, Phase::Preparing, Attempts::default());
            }
            Effect::Validate(_) if instance.objects != Objects::Ready => {
                run.say(CONTROLLER, || format!("finds that {id} fails its checks"));
                return Ending::Failed;
            }
            Effect::WritePhase { to, .. } => {
                run.say(CONTROLLER, || format!("records {id} as {to}"));
                instance.phase = to;
            }
            _ => {}
        }
        Ending::Done
    }

    fn call(&self, state: &mut State, call: Call, index: usize, step: Step, run: &mut Run<Self>) -> Option<Ending> {
        let (id, term) = (state::id(index), state.term);
        let heard = call == Call::Delete || term == state.fence;
        let instance = state.instances[index].as_mut()?;
        match step {
            Step::RegistrationRefused => {
                run.say_fault(GATEWAY, || format!("refuses to register {id}, this once"));
                return Some(Ending::Rejected);
            }
            Step::Proceed if heard => return Some(self.serve(instance, call, id, run)),
            Step::Proceed => {
                run.say(GATEWAY, || format!("ignores the {call} call for {id}: term {term} is unconfirmed"))
            }
            Step::CrashDuringCall => {
                run.say_fault(CONTROLLER, || format!("crashes with the {call} call for {id} in flight"))
            }
            _ => run.say_fault(lane_of(call), || format!("the {call} call for {id} times out, and stays in flight")),
        }
        instance.in_flight[call as usize] |= heard;
        if call == Call::Register {
            instance.attempts.leave_unanswered(term);
            state.unanswered = true;
        }
        if step == Step::CrashDuringCall {
            state.restart();
        }
        Some(Ending::Failed)
    }

    pub(super) fn land(&self, state: &mut State, call: Call, index: usize, run: &mut Run<Self>) -> Option<()> {
        let (id, instance) = (state::id(index), state.instances[index].as_mut()?);
        std::mem::take(&mut instance.in_flight[call as usize]).then_some(())?;
        run.say_fault(lane_of(call), || format!("the {call} call in flight for {id} arrives late"));
        self.serve(instance, call, id, run);
        Some(())
    }

    /// A call reaches the Gateway or the cluster. Repeating one changes nothing more.
    fn serve(&self, instance: &mut Instance, call: Call, id: &str, run: &mut Run<Self>) -> Ending {
        use Member::{Active, NotFound, Preparing, Retired, Retiring};
        let flaw = self.flaw(instance.release);
        let member = match (call, instance.member) {
            (Call::Delete, _) => {
                run.say(CLUSTER, || format!("deletes the objects of {id}"));
                instance.deleted = true;
                if instance.objects != Objects::None {
                    instance.objects = Objects::Terminating;
                }
                return Ending::Done;
            }
            (Call::Register, NotFound) => (flaw != Flaw::RegistrationRefused).then_some(Preparing),
            (Call::Register, existing) => Some(existing),
            (Call::Admit, Preparing | Active) => (flaw != Flaw::AdmissionRefused).then_some(Active),
            (Call::Claim, Preparing | Retiring) => Some(Retiring),
            (Call::Claim, Retired) | (Call::Report, Retiring | Retired) => Some(Retired),
            _ => None,
        };
        let Some(member) = member else {
            run.say(GATEWAY, || format!("refuses the {call} call for {id}"));
            return Ending::Rejected;
        };
        run.say(GATEWAY, || format!("takes the {call} call; member {id} is {member}"));
        instance.member = member;
        Ending::Done
    }
}

fn call_of(effect: &Effect) -> Option<Call> {
    Some(match effect {
        Effect::Register(_) => Call::Register,
        Effect::Admit(_) => Call::Admit,
        Effect::ClaimRetirement(_) => Call::Claim,
        Effect::DeleteResources(_) => Call::Delete,
        Effect::ReportGone(_) => Call::Report,
        _ => return None,
    })
}

fn lane_of(call: Call) -> &'static str {
    if call == Call::Delete { CLUSTER } else { GATEWAY }
}

/// The planner wants one admitted instance, and can make nothing of an incomplete spec.
fn plan(state: &mut State, spec: &Spec, run: &mut Run<Pool>) {
    let needed = !state.instances().any(|(_, it)| it.phase == Phase::Admitted);
    let Some(release) = [Release::A, Release::B].into_iter().find(|it| needed && it.spec() == *spec) else { return };
    match state.instances.iter().position(Option::is_none) {
        Some(index) => {
            run.say(CONTROLLER, || format!("records instance {} of spec {release:?}", state::id(index)));
            state.instances[index] = Some(Instance::new(release));
        }
        None => run.overflow = Some("instance after instance is started"),
    }
}

fn end_term(state: &mut State, run: &mut Run<Pool>) {
    run.say(CONTROLLER, || format!("ends term {}", state.term));
    properties::check_handoff(state, run);
    state.next_term();
}
